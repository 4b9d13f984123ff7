//! The MySQL and MariaDB driver of subset.
//!
//! ```no_run
//! use subset_executor::Database;
//! use subset_mysql::MySql;
//!
//! # async fn example() -> subset_executor::Result<()> {
//! let shop = MySql::from_url("mysql://reader@db.example.com/shop?ssl-mode=VERIFY_IDENTITY")?;
//! let schema = shop.source().await?.schema().await?;
//! # Ok(())
//! # }
//! ```
//!
//! It needs a Tokio runtime with I/O and timers. A URL names one database, so tables have no schema.

mod address;
mod catalog;
mod decode;
mod definition;
mod error;
mod lexer;
mod session;
mod source;
mod target;
mod tuples;
mod wire;

use std::{fmt, sync::Arc};

use subset_core::Dialect;
use subset_executor::{
    Database, Result,
    driver::{Source, Target, async_trait},
};

use crate::{address::Address, source::MySqlSource, target::MySqlTarget, wire::Wire};

const SQL: Dialect = Dialect::MySql;

/// A database on a MySQL 8 or MariaDB 10.6 server, or a later one.
#[derive(Clone)]
pub struct MySql {
    address: Arc<Address>,
}

impl MySql {
    /// Reads `mysql://USER:PASSWORD@HOST:PORT/DATABASE?PARAMETERS`, or the same with `mariadb://`.
    /// This does not connect.
    ///
    /// | parameter | meaning |
    /// |---|---|
    /// | `ssl-mode` | `DISABLED`, `PREFERRED` (the default), `REQUIRED`, `VERIFY_CA` or `VERIFY_IDENTITY` |
    /// | `ssl-ca` | a file with the authorities to trust; it makes `VERIFY_CA` the default |
    /// | `ssl-cert`, `ssl-key` | the client's certificate and key |
    /// | `socket` | a Unix socket to use in place of the host |
    /// | `connect-timeout` | seconds, 15 by default |
    /// | `enable-cleartext-plugin` | `true` for PAM, LDAP or IAM passwords |
    ///
    /// With no password in the URL, `MYSQL_PWD` is used.
    ///
    /// # Errors
    ///
    /// [`Error::Url`](subset_executor::Error::Url), which never repeats the password.
    pub fn from_url(url: &str) -> Result<Self> {
        Ok(Self { address: Arc::new(Address::parse(url)?) })
    }

    /// Another database on the same server, reached in the same way.
    #[must_use]
    pub fn with_database(&self, name: &str) -> Self {
        Self { address: Arc::new(self.address.with_database(name)) }
    }

    /// Runs statements separated by semicolons, under the server's default settings. `DELIMITER`
    /// belongs to the `mysql` client, and is not needed: the server finds the end of a routine.
    ///
    /// # Errors
    ///
    /// The first statement that fails ends the script.
    pub async fn execute_script(&self, sql: &str) -> Result<()> {
        if sql.trim().is_empty() {
            return Ok(());
        }
        Wire::connect(&self.address).await?.execute("running a script", sql).await.map(drop)
    }
}

impl fmt::Debug for MySql {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("MySql").field(&self.describe()).finish()
    }
}

#[async_trait]
impl Database for MySql {
    fn describe(&self) -> String {
        self.address.to_string()
    }

    async fn source(&self) -> Result<Box<dyn Source>> {
        Ok(Box::new(MySqlSource::open(&self.address).await?))
    }

    async fn target(&self) -> Result<Box<dyn Target>> {
        Ok(Box::new(MySqlTarget::open(&self.address).await?))
    }
}

//! The SQL Server driver of subset, for SQL Server 2016 and later.
//!
//! ```
//! use subset_executor::Database;
//! use subset_sqlserver::SqlServer;
//!
//! let shop = SqlServer::from_url("Server=db,1433; Database=shop; User Id=jane; Password=secret")?;
//! assert_eq!(shop.describe(), "sqlserver://jane@db:1433/shop");
//! # Ok::<(), subset_executor::Error>(())
//! ```
//!
//! A source is one connection in a snapshot transaction. A target is one connection whose single
//! transaction holds the DDL too, so a run that fails or is killed leaves nothing to clear away.

mod catalog;
mod connection;
mod decode;
mod definition;
mod error;
mod session;
mod settings;
mod source;
mod statements;
mod target;
mod types;
mod words;

use std::fmt;

use subset_core::Dialect;
use subset_executor::{
    Database, Result,
    driver::{Source, Target, async_trait},
};

use crate::{connection::Connection, session::SqlServerSession, settings::Settings};

const SQL: Dialect = Dialect::SqlServer;

/// A database on a SQL Server.
#[derive(Clone)]
pub struct SqlServer {
    settings: Settings,
}

impl SqlServer {
    /// Reads `sqlserver://USER:PASSWORD@HOST:PORT/DATABASE?SETTING=VALUE`, the JDBC form
    /// `sqlserver://HOST:PORT;SETTING=VALUE`, or an ADO.NET string. It does not connect.
    ///
    /// # Errors
    ///
    /// [`Error::Url`](subset_executor::Error::Url), which never repeats any part of the text.
    pub fn from_url(url: &str) -> Result<Self> {
        Ok(Self { settings: Settings::parse(url)? })
    }

    /// Another database on the same server, with the same login.
    #[must_use]
    pub fn with_database(&self, name: &str) -> Self {
        let mut other = self.clone();
        other.settings.database = Some(name.to_owned());
        other
    }

    /// Runs a script outside any transaction, as `sqlcmd` would: a line `GO` ends a batch.
    ///
    /// # Errors
    ///
    /// The first that the server reports. Later batches do not run.
    pub async fn execute_script(&self, sql: &str) -> Result<()> {
        let mut connection = Connection::open(&self.settings).await?;
        let lines: Vec<_> = sql.trim_start_matches('\u{feff}').split_inclusive('\n').collect();
        for batch in lines.split(|line| line.trim().eq_ignore_ascii_case("go")) {
            connection.run("running a script", &batch.concat()).await?;
        }
        Ok(())
    }
}

impl fmt::Debug for SqlServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("SqlServer").field(&self.describe()).finish()
    }
}

#[async_trait]
impl Database for SqlServer {
    fn describe(&self) -> String {
        self.settings.describe()
    }

    async fn source(&self) -> Result<Box<dyn Source>> {
        let mut session = SqlServerSession::open(&self.settings).await?;
        session.start_reading().await?;
        Ok(Box::new(session))
    }

    async fn target(&self) -> Result<Box<dyn Target>> {
        Ok(Box::new(SqlServerSession::open(&self.settings).await?))
    }
}

//! What the suite needs from a driver's author, and the same for the built-in drivers.

use std::sync::Arc;

use async_trait::async_trait;
use subset_core::Dialect;
use subset_executor::{Database, Result};
use url::Url;

use crate::Server;

/// Makes throwaway databases for the suite, and runs set-up SQL in them.
///
/// The suite picks the names, which are unique and need no quotes. A name must mean the same
/// database in another process, since one case restarts the test binary in order to kill it.
#[async_trait]
pub trait Harness: Send + Sync + 'static {
    /// The SQL that the engine speaks.
    fn dialect(&self) -> Dialect;

    /// Creates a database with no tables.
    async fn create(&self, name: &str) -> Result<()>;

    /// The driver under test, pointed at that database with full rights.
    fn connect(&self, name: &str) -> Result<Arc<dyn Database>>;

    /// Runs statements, separated by semicolons, on a new connection in autocommit mode.
    async fn execute(&self, name: &str, sql: &str) -> Result<()>;

    /// Removes the database, and any role made for it.
    async fn remove(&self, name: &str) -> Result<()>;

    /// As [`connect`](Self::connect), by an address that is spelled differently.
    fn connect_by_alias(&self, name: &str) -> Result<Arc<dyn Database>> {
        self.connect(name)
    }

    /// Connects as a new role that has only these rights, on the tables that exist now. With
    /// `None`, for an engine that has no roles, the cases that need one show as ignored.
    async fn connect_with(&self, _name: &str, _: Rights) -> Result<Option<Arc<dyn Database>>> {
        Ok(None)
    }
}

/// The rights of a role that owns nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rights {
    /// `SELECT`.
    Read,
    /// `SELECT`, `INSERT` and `UPDATE`, and moving the tables' counters.
    Load,
}

impl Rights {
    fn role(self, database: &str) -> String {
        format!("{database}_{}", if self == Self::Read { 'r' } else { 'w' })
    }
}

#[async_trait]
impl Harness for Server {
    fn dialect(&self) -> Dialect {
        self.dialect()
    }

    async fn create(&self, name: &str) -> Result<()> {
        self.create(name).await
    }

    fn connect(&self, name: &str) -> Result<Arc<dyn Database>> {
        self.connect(name)
    }

    async fn execute(&self, name: &str, sql: &str) -> Result<()> {
        self.execute(name, sql).await
    }

    async fn remove(&self, name: &str) -> Result<()> {
        self.remove(name).await?;
        let roles = format!("{}, {}", Rights::Read.role(name), Rights::Load.role(name));
        match self.dialect() {
            Dialect::Postgres | Dialect::MySql => {
                self.administer(&format!("DROP USER IF EXISTS {roles}")).await
            }
            _ => Ok(()),
        }
    }

    fn connect_by_alias(&self, name: &str) -> Result<Arc<dyn Database>> {
        let url = self.url(name);
        subset_drivers::connect(&match self.dialect() {
            Dialect::Sqlite => url.replace(name, &format!("./{name}")),
            _ if url.contains("@localhost") => url.replace("@localhost", "@127.0.0.1"),
            _ => url.replace("@127.0.0.1", "@localhost"),
        })
    }

    async fn connect_with(&self, name: &str, rights: Rights) -> Result<Option<Arc<dyn Database>>> {
        let (role, password) = (rights.role(name), crate::server::unique_name());
        let (on_tables, on_sequences) = match rights {
            Rights::Read => ("SELECT", "SELECT"),
            Rights::Load => ("SELECT, INSERT, UPDATE", "SELECT, UPDATE, USAGE"),
        };
        let grants = match self.dialect() {
            Dialect::Postgres => format!(
                "CREATE USER {role} PASSWORD '{password}';
                 GRANT {on_tables} ON ALL TABLES IN SCHEMA public TO {role};
                 GRANT {on_sequences} ON ALL SEQUENCES IN SCHEMA public TO {role}"
            ),
            Dialect::MySql => format!(
                "CREATE USER {role} IDENTIFIED BY '{password}';
                 GRANT {on_tables} ON {name}.* TO {role}"
            ),
            _ => return Ok(None),
        };
        self.execute(name, &grants).await?;
        let mut url = Url::parse(&self.url(name)).expect("it was made from a URL");
        if url.set_username(&role).and(url.set_password(Some(&password))).is_err() {
            return Ok(None);
        }
        subset_drivers::connect(url.as_str()).map(Some)
    }
}

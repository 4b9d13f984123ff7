//! A caller's own connection, as a source or a target.

use std::{fmt, sync::Arc};

use rusqlite::Connection;
use subset_executor::{
    Database, Error, Failure, Result,
    driver::{Source, Target, async_trait},
};
use tokio::sync::Mutex;

use crate::{link::Link, session::SqliteSession, worker::Worker};

/// A connection of your own, with its functions, collations and extensions, lent to one run at a time.
///
/// If it has a transaction open, a load is a savepoint in it: it commits or rolls back with your
/// work, and a failed load undoes only itself. Otherwise the load is a transaction of its own. The
/// connection comes back with the settings that it had.
///
/// ```no_run
/// use subset_sqlite::{LentConnection, rusqlite::Connection};
///
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let connection = Connection::open_in_memory()?;
/// connection.execute_batch("BEGIN")?;
/// let target = LentConnection::new(connection);
/// // Copy into `&target` here.
/// target.into_inner().await.execute_batch("COMMIT")?;
/// # Ok(())
/// # }
/// ```
pub struct LentConnection {
    connection: Arc<Mutex<Connection>>,
    description: String,
}

impl LentConnection {
    /// Lends `connection`. Runs work on its `main` database.
    pub fn new(connection: Connection) -> Self {
        let path = connection.path().filter(|path| !path.is_empty()).unwrap_or(":memory:");
        Self { description: format!("sqlite:{path}"), connection: Arc::new(Mutex::new(connection)) }
    }

    /// Gives the connection back, once every session on it has ended.
    pub async fn into_inner(self) -> Connection {
        let mut shared = self.connection;
        loop {
            drop(shared.lock().await);
            // A session's thread unlocks a moment before it lets go of its share.
            match Arc::try_unwrap(shared) {
                Ok(connection) => return connection.into_inner(),
                Err(still_shared) => shared = still_shared,
            }
        }
    }

    async fn worker(&self) -> Result<Worker> {
        let connection = self.connection.clone().try_lock_owned().map_err(|_| {
            Error::database(
                format!("opening {}", self.description),
                Failure::Busy,
                "the connection is in use; it serves one side of one run at a time",
            )
        })?;
        Worker::start(move || Ok(Link::lent(connection))).await
    }
}

impl fmt::Debug for LentConnection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("LentConnection").field(&self.description).finish()
    }
}

#[async_trait]
impl Database for LentConnection {
    fn describe(&self) -> String {
        self.description.clone()
    }

    async fn source(&self) -> Result<Box<dyn Source>> {
        SqliteSession::source(self.worker().await?).await
    }

    async fn target(&self) -> Result<Box<dyn Target>> {
        Ok(Box::new(SqliteSession { worker: self.worker().await? }))
    }
}

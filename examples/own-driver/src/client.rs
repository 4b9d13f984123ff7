//! One blocking connection behind async calls, and its errors in subset's terms.

use std::{collections::HashMap, fs, path::Path, sync::Arc, time::Duration};

use rusqlite::{Connection, ErrorCode, InterruptHandle, OpenFlags, ffi};
use subset_core::TableName;
use subset_executor::{Error, Failure, Result};
use tokio::{sync::Mutex, task::spawn_blocking};

const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// Dropping it closes the connection, which rolls back.
pub struct Client {
    pub real_path: String,
    /// The statements that wait for the rows of a load.
    pub after_rows: Mutex<Vec<String>>,
    /// The last key that was drawn for each table.
    pub drawn: Mutex<HashMap<TableName, i64>>,
    connection: Arc<Mutex<Connection>>,
    interrupt: InterruptHandle,
}

impl Client {
    pub fn open(path: &Path, flags: OpenFlags) -> Result<Self> {
        let open = || -> Result<_, Box<dyn std::error::Error>> {
            let connection = Connection::open_with_flags(path, flags)?;
            connection.busy_timeout(LOCK_TIMEOUT)?;
            Ok(Self {
                real_path: fs::canonicalize(path)?.display().to_string(),
                after_rows: Mutex::default(),
                drawn: Mutex::default(),
                interrupt: connection.get_interrupt_handle(),
                connection: Arc::new(Mutex::new(connection)),
            })
        };
        open().map_err(|error| Error::Connection {
            database: path.display().to_string(),
            problem: error.to_string(),
        })
    }

    /// A job holds the lock until it ends, even if its caller is dropped. So a rollback comes last.
    pub async fn call<T: Send + 'static>(
        &self,
        action: &str,
        job: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let connection = self.connection.clone().lock_owned().await;
        match spawn_blocking(move || job(&connection)).await {
            Ok(outcome) => outcome.map_err(|error| refusal(action, error)),
            Err(panic) => Err(Error::database(action, Failure::Other, panic)),
        }
    }

    pub async fn run(&self, action: &str, script: String) -> Result<()> {
        self.call(action, move |connection| connection.execute_batch(&script)).await
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.interrupt.interrupt();
    }
}

fn refusal(action: &str, error: rusqlite::Error) -> Error {
    let (error, message) = match error {
        // Its own text quotes the whole statement, which may hold keys.
        rusqlite::Error::SqlInputError { error, msg, .. } => (error, msg),
        rusqlite::Error::SqliteFailure(error, message) => {
            (error, message.unwrap_or_else(|| error.to_string()))
        }
        other => return Error::database(action, Failure::Data, other),
    };
    let failure = match (error.code, error.extended_code) {
        (_, ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_PRIMARYKEY) => Failure::Unique,
        (_, ffi::SQLITE_ERROR) => Failure::Statement,
        (ErrorCode::ConstraintViolation, _) => Failure::Check,
        (ErrorCode::TypeMismatch | ErrorCode::TooBig, _) => Failure::Data,
        (ErrorCode::DatabaseBusy, _) => Failure::Busy,
        (ErrorCode::ReadOnly, _) => Failure::Permission,
        _ => Failure::Other,
    };
    Error::database(action, failure, message)
}

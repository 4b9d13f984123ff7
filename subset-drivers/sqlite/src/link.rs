//! A session's connection: how it is opened, its one transaction, and how it is left.

use std::{
    fs,
    ops::Deref,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, ErrorCode, OpenFlags, config::DbConfig};
use subset_executor::{Error, Failure, Result};
use tokio::sync::OwnedMutexGuard;

use crate::{
    error::{Outcome, explain},
    load::LoadState,
    worker::Interruptible,
};

/// `Connection::busy_timeout` would not link with a system library older than 3.44.
const SETTINGS: &str =
    "PRAGMA busy_timeout = 10000; PRAGMA foreign_keys = OFF; PRAGMA cache_size = -16384";

/// Dropping it rolls back, and removes a file that it created.
pub(crate) struct Link {
    connection: Held,
    /// The target's file, if this session opens it.
    file: Option<TargetFile>,
    scope: Option<Scope>,
    /// Settings to put back when the transaction ends.
    changed: Vec<(DbConfig, bool)>,
    made_query_only: bool,
    pub(crate) is_source: bool,
    pub(crate) load: LoadState,
}

enum Held {
    Own(Connection),
    Lent(OwnedMutexGuard<Connection>),
}

struct TargetFile {
    path: PathBuf,
    /// The file that the connection has open. With none, an empty database in memory stands in.
    opened: Option<String>,
    created: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Snapshot,
    Transaction,
    /// Inside the transaction of the connection's owner.
    Savepoint,
}

impl Deref for Link {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        match &self.connection {
            Held::Own(connection) => connection,
            Held::Lent(connection) => connection,
        }
    }
}

impl Link {
    fn new(connection: Held, file: Option<TargetFile>) -> Self {
        let load = LoadState::default();
        Self {
            connection,
            file,
            scope: None,
            changed: Vec::new(),
            made_query_only: false,
            is_source: false,
            load,
        }
    }

    pub(crate) fn lent(connection: OwnedMutexGuard<Connection>) -> Self {
        Self::new(Held::Lent(connection), None)
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(Held::Own(open(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?), None))
    }

    pub(crate) fn create(path: &Path) -> Result<Self> {
        Ok(Self::new(Held::Own(open_or_create(path)?), None))
    }

    /// Opens a target, but does not create it.
    pub(crate) fn write(path: &Path) -> Result<Self> {
        let opened = file_identity(path);
        let connection = match opened {
            Some(_) => open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?,
            None => Connection::open_in_memory().map_err(|error| unreachable(path, error))?,
        };
        let file = TargetFile { path: path.to_owned(), opened, created: false };
        Ok(Self::new(Held::Own(connection), Some(file)))
    }

    pub(crate) fn identity(&self) -> String {
        let path = match &self.file {
            Some(file) => &file.path,
            None => Path::new(self.path().unwrap_or_default()),
        };
        match (file_identity(path), &self.file) {
            (Some(file), _) => format!("sqlite file {file}"),
            (None, Some(_)) => format!("sqlite path {}", path.display()),
            (None, None) => format!("sqlite memory {:p}", &**self),
        }
    }

    /// A lent connection's writes are never interrupted: that could roll back its owner's
    /// transaction, or leave one that only closing the connection ends.
    pub(crate) fn interruptible(&self) -> Option<Interruptible> {
        match (&self.connection, self.scope) {
            (Held::Lent(_), None) if !self.is_autocommit() => None,
            (_, None | Some(Scope::Snapshot)) => Some(Interruptible::AtOnce),
            (Held::Own(_), _) => Some(Interruptible::AtTheEnd),
            (Held::Lent(_), _) => None,
        }
    }

    /// Changes a setting until the transaction ends. Unlike a pragma, this works inside one.
    pub(crate) fn configure(&mut self, setting: DbConfig, value: bool) -> Outcome<()> {
        self.changed.push((setting, self.db_config(setting)?));
        self.set_db_config(setting, value)?;
        Ok(())
    }

    /// Pins a snapshot and forbids writes.
    pub(crate) fn start_reading(&mut self) -> Outcome<()> {
        self.is_source = true;
        // Otherwise a mistyped "column" in a predicate is a string, and matches nothing in silence.
        self.configure(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        self.made_query_only = !self.query_row("PRAGMA query_only", [], |row| row.get(0))?;
        self.execute_batch("PRAGMA query_only = ON")?;
        if self.is_autocommit() {
            self.execute_batch("BEGIN")?;
            self.scope = Some(Scope::Snapshot);
        }
        self.is_blank()?;
        Ok(())
    }

    /// Takes the write lock, creating the file if need be.
    pub(crate) fn start_writing(&mut self) -> Outcome<()> {
        if self.scope.is_some() {
            return Ok(());
        }
        if !self.is_autocommit() {
            self.execute_batch("SAVEPOINT subset_load")?;
            self.scope = Some(Scope::Savepoint);
            return Ok(());
        }
        loop {
            if let Some(file) = self.file.as_mut().filter(|file| !file.is_open()) {
                file.created = !file.path.exists();
                self.connection = Held::Own(open_or_create(&file.path)?);
                file.opened = file_identity(&file.path);
            }
            let locked = self.execute_batch("BEGIN IMMEDIATE");
            // The run that held the lock may have failed, and removed the file that it created.
            if self.file.as_ref().is_none_or(TargetFile::is_open) {
                locked?;
                self.scope = Some(Scope::Transaction);
                return Ok(());
            }
        }
    }

    /// Fails if a write would commit by itself: SQLite ends a transaction on some errors.
    pub(crate) fn check_writing(&self) -> Outcome<()> {
        if self.scope.is_none() || self.is_autocommit() {
            let message = "the load's transaction is not open";
            return Err(Error::database("writing to the target", Failure::Other, message).into());
        }
        Ok(())
    }

    /// Whether the database has no object at all.
    pub(crate) fn is_blank(&self) -> rusqlite::Result<bool> {
        self.query_row("SELECT NOT EXISTS (SELECT 1 FROM main.sqlite_schema)", [], |row| row.get(0))
    }

    pub(crate) fn commit(&mut self) -> Outcome<()> {
        let nested = self.scope == Some(Scope::Savepoint);
        self.execute_batch(if nested { "RELEASE subset_load" } else { "COMMIT" })?;
        self.scope = None;
        if let Some(file) = &mut self.file {
            file.created = false;
        }
        self.reset()
    }

    pub(crate) fn rollback(&mut self) -> Outcome<()> {
        match self.scope.filter(|_| !self.is_autocommit()) {
            Some(Scope::Savepoint) => {
                self.execute_batch("ROLLBACK TO subset_load; RELEASE subset_load")?;
            }
            Some(_) => match (self.execute_batch("ROLLBACK"), &self.file) {
                // An interrupt may still be in force. Closing the file rolls back too.
                (Err(_), Some(file)) => {
                    self.connection = Held::Own(Connection::open_in_memory()?);
                    self.connection =
                        Held::Own(open(&file.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?);
                }
                (outcome, _) => outcome?,
            },
            None => {}
        }
        self.scope = None;
        self.reset()?;
        self.remove_created_file()
    }

    fn reset(&mut self) -> Outcome<()> {
        self.load = LoadState::default();
        while let Some((setting, value)) = self.changed.pop() {
            self.set_db_config(setting, value)?;
        }
        if std::mem::take(&mut self.made_query_only) {
            self.execute_batch("PRAGMA query_only = OFF")?;
        }
        Ok(())
    }

    /// Removes the file under its lock, unless another run has taken it over or filled it.
    fn remove_created_file(&mut self) -> Outcome<()> {
        let Some(file) = self.file.as_ref().filter(|file| file.created && file.is_open()) else {
            return Ok(());
        };
        let Ok(path) = fs::canonicalize(&file.path) else { return Ok(()) };
        self.execute_batch("PRAGMA busy_timeout = 0")?;
        // A journal on disk would be deleted by name, and by then it may be another run's.
        let unused = self.execute_batch("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE").is_ok()
            && self.is_blank()?;
        let still_there = unused && fs::remove_file(&path).is_err();
        self.connection = Held::Own(Connection::open_in_memory()?);
        if let Some(file) = &mut self.file {
            file.opened = None;
        }
        if still_there {
            // Windows removes no open file.
            fs::remove_file(&path).map_err(|error| Error::File {
                place: path.display().to_string(),
                problem: format!("cannot remove the empty file: {error}"),
            })?;
        }
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.rollback();
    }
}

impl TargetFile {
    fn is_open(&self) -> bool {
        self.opened.is_some() && self.opened == file_identity(&self.path)
    }
}

fn open_or_create(path: &Path) -> Result<Connection> {
    open(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)
}

fn open(path: &Path, flags: OpenFlags) -> Result<Connection> {
    // SQLite gives `:memory:` and `file:...` a meaning of their own, but not in an absolute path.
    let absolute = std::path::absolute(path).map_err(|error| unreachable(path, error))?;
    let connect = || {
        let connection =
            Connection::open_with_flags(&absolute, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.execute_batch(SETTINGS)?;
        Ok(connection)
    };
    connect().map_err(|error: rusqlite::Error| match error.sqlite_error_code() {
        _ if absolute.is_dir() => unreachable(path, "it is a folder; name a file"),
        Some(ErrorCode::NotADatabase) => {
            unreachable(path, "it is not a SQLite database, or it is encrypted; check the path")
        }
        Some(ErrorCode::CannotOpen) => unreachable(
            path,
            if !absolute.parent().is_some_and(Path::is_dir) {
                "its folder does not exist; check the path"
            } else if !absolute.exists() && !flags.contains(OpenFlags::SQLITE_OPEN_CREATE) {
                "there is no such file; check the path"
            } else {
                "it cannot be opened; check the rights on the file and its folder"
            },
        ),
        _ => explain(&format!("opening {}", path.display()), error),
    })
}

fn unreachable(path: &Path, problem: impl ToString) -> Error {
    Error::Connection {
        database: format!("sqlite:{}", path.display()),
        problem: problem.to_string(),
    }
}

/// What every path and link to one file share. It must not open the file: closing any descriptor
/// drops all of a process's POSIX locks on it.
#[cfg(unix)]
fn file_identity(path: &Path) -> Option<String> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).ok().map(|file| format!("{}:{}", file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn file_identity(path: &Path) -> Option<String> {
    fs::canonicalize(path).ok().map(|path| path.display().to_string())
}

//! SQLite's errors as the runner's, without the statement text, which may hold keys.

use rusqlite::{ErrorCode, ffi};
use subset_executor::{Error, Failure};

pub(crate) type Outcome<T> = Result<T, Fault>;

/// An error on the connection's thread, which may not yet say what the run was doing.
pub(crate) enum Fault {
    Sqlite(rusqlite::Error),
    Explained(Error),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Explained(error)
    }
}

impl Fault {
    pub(crate) fn during(self, action: &str) -> Error {
        match self {
            Self::Sqlite(error) => explain(action, error),
            Self::Explained(error) => error,
        }
    }
}

pub(crate) fn explain(action: &str, error: rusqlite::Error) -> Error {
    let (code, message) = match error {
        rusqlite::Error::SqliteFailure(code, Some(message))
        | rusqlite::Error::SqlInputError { error: code, msg: message, .. } => (code, message),
        rusqlite::Error::SqliteFailure(code, None) => (code, code.to_string()),
        other => return Error::database(action, Failure::Statement, other),
    };
    // `SQLITE_CONSTRAINT_DATATYPE`, which the oldest bindings lack.
    const WRONG_TYPE_FOR_STRICT: i32 = ffi::SQLITE_CONSTRAINT | (12 << 8);
    // Its type differs between releases of rusqlite.
    let extended: i32 = code.extended_code.into();
    let (failure, remedy) = match (code.code, extended) {
        (_, ffi::SQLITE_CONSTRAINT_FOREIGNKEY) => (Failure::ForeignKey, ""),
        (
            _,
            ffi::SQLITE_CONSTRAINT_UNIQUE
            | ffi::SQLITE_CONSTRAINT_PRIMARYKEY
            | ffi::SQLITE_CONSTRAINT_ROWID,
        ) => (Failure::Unique, ""),
        (_, WRONG_TYPE_FOR_STRICT) | (ErrorCode::TypeMismatch | ErrorCode::TooBig, _) => {
            (Failure::Data, "")
        }
        (ErrorCode::ConstraintViolation, _) => (Failure::Check, ""),
        (ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked, _) => {
            (Failure::Busy, "; another run or program holds the file, so try again once it is done")
        }
        (ErrorCode::ReadOnly | ErrorCode::PermissionDenied | ErrorCode::CannotOpen, _) => {
            (Failure::Permission, "; check the rights on the file and its folder")
        }
        (ErrorCode::Unknown, _) if lacks_extension(&message) => (
            Failure::Statement,
            "; if your application defines it, lend its connection with `LentConnection`",
        ),
        (ErrorCode::Unknown, _) => (Failure::Statement, ""),
        _ => (Failure::Other, ""),
    };
    Error::database(action, failure, message + remedy)
}

fn lacks_extension(message: &str) -> bool {
    ["no such collation", "no such function", "no such module", "unknown function"]
        .iter()
        .any(|start| message.starts_with(start))
}

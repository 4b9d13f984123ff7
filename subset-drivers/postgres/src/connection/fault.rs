//! Turns the client library's errors into ours, with a remedy and without row values.

use std::error::Error as _;

use subset_executor::{Error, Failure};
use tokio_postgres::error::{DbError, Severity, SqlState};

/// Why a request failed.
pub enum Fault {
    Client(tokio_postgres::Error),
    /// The caller has taken their connection back.
    Returned,
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Client(error)
    }
}

pub const RETURNED: &str = "it can be used only for its own database, inside Postgres::with_client";

impl Fault {
    /// The server's error, unless it ends the connection.
    fn statement_error(&self) -> Option<&DbError> {
        let Self::Client(error) = self else { return None };
        error.as_db_error().filter(|error| error.parsed_severity() == Some(Severity::Error))
    }

    /// The SQLSTATE, or nothing if the connection failed.
    pub fn code(&self) -> &str {
        self.statement_error().map_or("", |error| error.code().code())
    }

    /// Whether the statement is at fault, rather than locks, resources or the connection.
    pub fn is_refusal(&self) -> bool {
        let code = self.code();
        !code.is_empty()
            && !["08", "40", "53", "55P03", "57", "XX"].iter().any(|class| code.starts_with(class))
    }

    pub fn message(&self) -> String {
        match (self.statement_error(), self) {
            (Some(error), _) => without_values(error),
            (None, Self::Client(error)) => causes(error),
            (None, Self::Returned) => RETURNED.to_owned(),
        }
    }

    pub(super) fn explain(&self, action: &str, database: String, loss: Option<&str>) -> Error {
        let Some(error) = self.statement_error() else {
            if matches!(self, Self::Client(error) if error.to_string().contains("encoding message"))
            {
                let problem = "the statement holds a NUL character, which PostgreSQL cannot take";
                return Error::database(action, Failure::Data, problem);
            }
            let cause = loss.map_or_else(|| self.message(), str::to_owned);
            let problem = format!("the connection was lost while {action}: {cause}");
            return Error::Connection { database, problem };
        };
        let (failure, remedy) = match error.code().code() {
            "42501" => (Failure::Permission, "grant the right, or connect as another role"),
            "25006" => {
                (Failure::Permission, "a source is only read, and a target must be writable")
            }
            "23503" | "23001" => (Failure::ForeignKey, ""),
            "23505" => (Failure::Unique, ""),
            "55P03" | "40P01" => {
                (Failure::Busy, "another session holds a lock; try again once it has ended")
            }
            "40001" => (Failure::Busy, "try again; on a standby, turn on hot_standby_feedback"),
            code => match code.get(..2) {
                Some("22") => (Failure::Data, ""),
                Some("23") => (Failure::Check, ""),
                Some("42" | "0A" | "3F") => (Failure::Statement, ""),
                _ => (Failure::Other, ""),
            },
        };
        let mut message = not_a_condition(error).unwrap_or_else(|| self.message());
        let hint = error.hint().filter(|_| failure != Failure::Data).unwrap_or(remedy);
        if !hint.is_empty() {
            message = format!("{message}; {hint}");
        }
        Error::database(action, failure, message)
    }
}

/// The server names the `AND` or `WHERE` around a filter, which the user did not write.
fn not_a_condition(error: &DbError) -> Option<String> {
    let rest = error.message().strip_prefix("argument of ")?;
    let (_, type_name) = rest.split_once(" must be type boolean, not type ")?;
    Some(format!(
        "a condition must be true or false, as `id = 1` is, but this one is of type {type_name}"
    ))
}

/// A data error quotes the value, which stays out unless it is a literal of the statement. In the
/// errors about encodings, the quotes hold those encodings' names.
fn without_values(error: &DbError) -> String {
    let mut message = error.message().to_owned();
    if error.code().code().starts_with("22")
        && *error.code() != SqlState::UNTRANSLATABLE_CHARACTER
        && *error.code() != SqlState::CHARACTER_NOT_IN_REPERTOIRE
        && error.position().is_none()
        && let (Some(first), Some(last)) = (message.find('"'), message.rfind('"'))
    {
        message.replace_range(first..=last, "(value hidden)");
    }
    // The context reads: COPY orders, line 7, column total: "value".
    let context =
        error.where_().and_then(|context| context.lines().find(|line| line.starts_with("COPY ")));
    let place = context.and_then(|context| context.split(':').next()?.split_once(", column "));
    match place {
        Some((_, column)) => format!("column {column}: {message}"),
        None => message,
    }
}

pub fn causes(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(error), _) => error.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Why a server took no connection, and whether it might with encryption turned on or off.
pub fn refused_connection(error: &tokio_postgres::Error) -> (String, bool) {
    let cause = causes(error);
    let (remedy, may_be_encryption) = match error.code().map(|code| code.code()) {
        Some("28P01") => ("check the user and the password", false),
        Some("28000") => ("check the user, sslmode and the server's pg_hba.conf", true),
        Some("3D000") => ("check the name, or create it with createdb", false),
        Some(_) => return (cause, false),
        None if cause.contains("TLS") => ("check sslmode, sslrootcert and the host's name", true),
        None if cause.contains("password missing") => {
            ("give one in the URL, in PGPASSWORD, or in a ~/.pgpass that only you can read", false)
        }
        None => ("check the host and the port, and that the server is running", false),
    };
    (format!("{cause}; {remedy}"), may_be_encryption)
}

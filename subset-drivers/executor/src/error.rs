//! Why a run failed.

use subset_core::TableName;

/// The result of a run or of a driver's call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The ways in which rows that were intact in the source can dangle in the target.
pub(crate) const DANGLING: &str = "if only the target declares this reference, declare it in the spec too; if the source matches keys that differ in case or accents, spell them alike";

/// Why a run failed. No message holds a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The spec does not fit the schema, or contradicts itself.
    #[error(transparent)]
    Spec(#[from] subset_core::Error),
    /// A URL cannot be read.
    #[error("invalid database URL: {problem}")]
    Url {
        /// What is wrong with it, and the form to use.
        problem: String,
    },
    /// A database cannot be opened, or the connection to it was lost.
    #[error("cannot reach {database}: {problem}")]
    Connection {
        /// Its URL, with no password.
        database: String,
        /// The cause, and what to check.
        problem: String,
    },
    /// A database refused a statement.
    #[error("{action}: {message}")]
    Database {
        /// What the run was doing, such as `loading public.orders`.
        action: String,
        /// The class of the refusal.
        failure: Failure,
        /// The database's message, without the detail that quotes row values, and any remedy.
        message: String,
    },
    /// Source and target are one database.
    #[error("the source and the target are the same database; name another target")]
    SameDatabase,
    /// Source and target are a standby and its primary, or physical clones.
    #[error(
        "the source and the target are replicas or physical clones of one database; if the target is a separate clone, pass --allow-clone"
    )]
    SameLineage,
    /// Tables of the target have rows already.
    #[error("the target already has rows in {}; empty it, or set --existing to replace, skip or update", list(.tables))]
    NotEmpty {
        /// The tables.
        tables: Vec<TableName>,
    },
    /// A column of the target is missing or does not suit the source's.
    #[error("target column {table}.{column}: {problem}")]
    Column {
        /// The target's table.
        table: TableName,
        /// The column.
        column: String,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// One value does not fit its column in the target.
    #[error(
        "{table}.{column}, in the row with {key}: {problem}; leave the row out, or widen the target's column (in a table that you create first)"
    )]
    Value {
        /// The table.
        table: TableName,
        /// The column.
        column: String,
        /// The row's key, as `id = 7`.
        key: String,
        /// Why it does not fit.
        problem: String,
    },
    /// A row does not fit the type that the caller reads it into.
    #[error("a row of {table}: {problem}; change the type, or filter that row out")]
    Row {
        /// The table.
        table: TableName,
        /// What does not fit.
        problem: String,
    },
    /// The target has triggers or rules that this role cannot hold off.
    #[error(
        "the target would fire {}, which may change or add rows; drop or disable them for the load, or accept them with triggers = \"fire\"",
        list(.triggers)
    )]
    Triggers {
        /// Each as `name on table`.
        triggers: Vec<String>,
    },
    /// Rows would refer to a parent that is not there.
    #[error(
        "{reference}: {rows} row(s) refer to a parent that {missing}{}; {remedy}",
        .example.as_ref().map(|it| format!(", such as {it}")).unwrap_or_default()
    )]
    Violation {
        /// The reference, as `orders(customer_id) -> customers`.
        reference: String,
        /// How many rows.
        rows: u64,
        /// The values in one of them, as `customer_id = 7`, where the run knows them.
        example: Option<String>,
        /// Where the parent is missing from.
        missing: &'static str,
        /// What to change.
        remedy: &'static str,
    },
    /// The subset is larger than `max_rows`.
    #[error("the subset has more than max_rows = {max_rows} rows; {cause}")]
    TooManyRows {
        /// The limit.
        max_rows: u64,
        /// The reference or table that brought the most rows, and what to change.
        cause: String,
    },
    /// A file cannot be read or written, or its content is broken.
    #[error("{place}: {problem}")]
    File {
        /// The path, followed by `:line:column` where the content is at fault.
        place: String,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// The rows of a table cannot be merged as its settings ask.
    #[error("{table}: {problem}; {remedy}")]
    Merge {
        /// The table.
        table: TableName,
        /// What is wrong.
        problem: String,
        /// What to change.
        remedy: String,
    },
    /// The caller cancelled the run.
    #[error("the run was cancelled, and the target is as it was")]
    Cancelled,
    /// The run needs something that this database, role or machine lacks.
    #[error("{problem}; {remedy}")]
    Unsupported {
        /// What is lacking.
        problem: String,
        /// What to do about it.
        remedy: String,
    },
}

/// The class of a database's refusal, the same on every engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// The role lacks a right, or the session is read-only.
    Permission,
    /// The statement is invalid: its syntax, a name or a type.
    Statement,
    /// A value does not fit its type.
    Data,
    /// A foreign key would dangle.
    ForeignKey,
    /// A unique key would repeat.
    Unique,
    /// A `NOT NULL`, check or exclusion constraint would break.
    Check,
    /// A lock was not granted in time, or another run holds the target.
    Busy,
    /// Anything else, such as a full disk.
    Other,
}

impl Error {
    /// An [`Error::Database`].
    pub fn database(action: impl Into<String>, failure: Failure, message: impl ToString) -> Self {
        Self::Database { action: action.into(), failure, message: message.to_string() }
    }

    /// An [`Error::Unsupported`].
    pub fn unsupported(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Unsupported { problem: problem.into(), remedy: remedy.into() }
    }

    /// An [`Error::Violation`] found among the rows of the target.
    pub fn dangling(reference: impl ToString, rows: u64) -> Self {
        Self::Violation {
            reference: reference.to_string(),
            rows,
            example: None,
            missing: "the target would not have",
            remedy: DANGLING,
        }
    }

    /// Says more exactly what a database's refusal interrupted.
    pub(crate) fn during(self, action: String) -> Self {
        match self {
            Self::Database { failure, message, .. } => Self::Database { action, failure, message },
            other => other,
        }
    }

    /// Whether the call or the spec is at fault, rather than the run.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::Spec(_) | Self::Url { .. })
    }
}

pub(crate) fn list(items: &[impl ToString]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = items.iter().take(SHOWN).map(ToString::to_string).collect();
    match items.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

//! Why a schema or a spec cannot be planned.

use crate::TableName;

/// The result of planning.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in the spec or the schema. Each message names the place and a remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text of a spec or a schema cannot be read.
    #[error("{file}:{line}:{column}: {problem}")]
    Syntax {
        /// The file's name, as the caller gave it.
        file: String,
        /// The line, from 1.
        line: usize,
        /// The column, from 1.
        column: usize,
        /// What is wrong there.
        problem: String,
    },
    /// No table has this name.
    #[error("no table is named {name}; {}", remedy(.nearest, "`subset schema` lists the tables"))]
    UnknownTable {
        /// The name or pattern, as given.
        name: String,
        /// The table with the most similar name.
        nearest: Option<String>,
    },
    /// Several tables have this name.
    #[error("{name} could mean any of {}; write one of those", .candidates.join(", "))]
    AmbiguousTable {
        /// The name, as given.
        name: String,
        /// The tables that it fits.
        candidates: Vec<String>,
    },
    /// The table has no such column.
    #[error("table {table} has no column {name}; {}", remedy(.nearest, "`subset schema` lists its columns"))]
    UnknownColumn {
        /// The table.
        table: TableName,
        /// The name, as given.
        name: String,
        /// The column with the most similar name.
        nearest: Option<String>,
    },
    /// SQL text in the spec is not what its setting takes.
    #[error("`{setting}` of {table}: {problem}")]
    Predicate {
        /// The table that the text is about.
        table: TableName,
        /// The setting that holds it, such as `where`.
        setting: &'static str,
        /// What is wrong, and where in the text.
        problem: String,
    },
    /// A setting is invalid, or contradicts another or the schema.
    #[error("{place}: {problem}; {remedy}")]
    Conflict {
        /// The table, reference or setting.
        place: String,
        /// What is wrong.
        problem: String,
        /// What to change.
        remedy: String,
    },
}

impl Error {
    /// An [`Error::Conflict`].
    pub fn conflict(
        place: impl ToString,
        problem: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self::Conflict { place: place.to_string(), problem: problem.into(), remedy: remedy.into() }
    }
}

fn remedy(nearest: &Option<String>, otherwise: &str) -> String {
    nearest.as_ref().map_or_else(|| otherwise.to_owned(), |name| format!("did you mean {name}?"))
}

/// The candidate most like `name`, if any is like it at all.
pub(crate) fn nearest<'a, T>(
    name: &str,
    candidates: impl IntoIterator<Item = (&'a str, T)>,
) -> Option<T> {
    let name: String = name.chars().take(200).flat_map(char::to_lowercase).collect();
    candidates
        .into_iter()
        .map(|(candidate, item)| (strsim::jaro_winkler(&name, &candidate.to_lowercase()), item))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, item)| item)
}

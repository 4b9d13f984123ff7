//! References from a child table to a parent.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{TableName, is_default, strings};

/// A foreign key, declared in the database or in the spec.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Reference {
    /// The constraint's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The table that refers.
    pub child: TableName,
    /// The child's columns.
    pub columns: Vec<String>,
    /// The table that is referred to.
    pub parent: TableName,
    /// The parent's columns, in the order of `columns`. Empty means its primary key.
    #[serde(default)]
    pub parent_columns: Vec<String>,
    /// A predicate on the child: the reference exists only in the rows that match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// `MATCH FULL`: its columns are all NULL or none is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub match_full: bool,
    /// How far the database vouches for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub enforcement: Enforcement,
    /// What a delete of the parent does, unless it is refused: `CASCADE`, `SET NULL`, `SET DEFAULT`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_delete: Option<String>,
    /// What a change of the parent's key does, in the same words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_update: Option<String>,
}

impl Reference {
    /// A foreign key that every row is known to satisfy.
    pub fn new(
        child: impl Into<TableName>,
        columns: impl IntoIterator<Item = impl Into<String>>,
        parent: impl Into<TableName>,
        parent_columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            name: None,
            child: child.into(),
            columns: strings(columns),
            parent: parent.into(),
            parent_columns: strings(parent_columns),
            when: None,
            match_full: false,
            enforcement: Enforcement::Trusted,
            on_delete: None,
            on_update: None,
        }
    }
}

/// `orders(customer_id) -> customers`.
impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}({}) -> {}", self.child, self.columns.join(", "), self.parent)
    }
}

/// How far a database vouches for a reference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Enforcement {
    /// Every row satisfies it.
    #[default]
    Trusted,
    /// It is declared, but orphans may exist: it is `NOT VALID`, it covers only some partitions,
    /// or the engine lets a session turn it off and keeps no record (MySQL, SQLite).
    Untrusted,
    /// The database does not declare it.
    Undeclared,
}

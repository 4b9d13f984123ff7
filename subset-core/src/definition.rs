//! The DDL that creates tables and what belongs with them, as plain data that an archive can keep.

use serde::{Deserialize, Serialize};

use crate::{Dialect, TableName};

/// Statements that create a set of tables, in an order that works.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Definition {
    /// The dialect of the statements.
    pub dialect: Dialect,
    /// The statements, sorted by phase.
    pub statements: Vec<Statement>,
    /// What the source has and these statements do not create, one readable entry each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
}

impl Definition {
    /// A definition with no statements.
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, statements: Vec::new(), left_out: Vec::new() }
    }

    /// The statements of one phase.
    pub fn phase(&self, phase: Phase) -> impl Iterator<Item = &Statement> {
        self.statements.iter().filter(move |statement| statement.phase == phase)
    }
}

/// When a statement runs, relative to the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// Before any row: schemas, types, functions, bare tables.
    BeforeRows,
    /// Once its own table is loaded: keys and indexes.
    Indexes,
    /// Once every table has its indexes: foreign keys.
    References,
    /// Last: triggers, rules, and whatever reads the rows.
    AfterRows,
}

/// One DDL statement, and the object that it makes or alters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statement {
    /// When it runs.
    pub phase: Phase,
    /// The type of the object, in the engine's own upper-case word: `TABLE`, `INDEX`, `VIEW`.
    pub object: String,
    /// The object's name, as the dialect's driver knows it.
    pub name: String,
    /// The table that the object is or belongs to. The statement runs only if that table is missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub table: Option<TableName>,
    /// The statement, with no delimiter.
    pub sql: String,
}

impl Statement {
    /// A statement that belongs to no table.
    pub fn new(
        phase: Phase,
        object: impl Into<String>,
        name: impl Into<String>,
        sql: impl Into<String>,
    ) -> Self {
        Self { phase, object: object.into(), name: name.into(), table: None, sql: sql.into() }
    }

    /// Says which table the statement belongs to.
    #[must_use]
    pub fn of(mut self, table: TableName) -> Self {
        self.table = Some(table);
        self
    }
}

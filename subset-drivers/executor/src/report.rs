//! What a copy did, or in a dry run would do.

use serde::{Deserialize, Serialize};
use subset_core::{Choice, Reference, Role, TableName, mask::MaskedColumn};

/// The outcome of a copy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether nothing was written.
    pub dry_run: bool,
    /// Every table of the run, by the source's names.
    pub tables: Vec<TableReport>,
    /// Every reference among those tables, and any to another table that was set to NULL.
    pub references: Vec<ReferenceReport>,
    /// The masked columns of the tables that were read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masks: Vec<MaskedColumn>,
    /// What deserves a look, each with a remedy: a table that a reference emptied, a followed
    /// reference with no index.
    pub advice: Vec<String>,
    /// What the source has and the created tables lack, such as views on another engine.
    pub left_out: Vec<String>,
    /// The time that the run took.
    pub seconds: f64,
}

impl Report {
    /// The rows of the subset, in all tables.
    pub fn rows(&self) -> u64 {
        self.tables.iter().map(|table| table.rows).sum()
    }

    /// The entry of a table, named with or without its schema.
    pub fn table(&self, name: &str) -> Option<&TableReport> {
        let wanted = TableName::from(name);
        let exact = self.tables.iter().find(|entry| entry.table == wanted);
        exact.or_else(|| self.tables.iter().find(|entry| entry.table.name == name))
    }
}

/// What became of one table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableReport {
    /// The table.
    pub table: TableName,
    /// Whether the run created it.
    pub created: bool,
    /// Its rows in the subset, those that the target already had included.
    pub rows: u64,
    /// Rows left out under `skip_violations`.
    pub skipped: u64,
    /// Rows whose key the target already had.
    pub existing: u64,
    /// Existing rows whose values differ from the source's. `Existing::Update` rewrites them.
    pub differing: u64,
    /// The engine's guess at its size in the source.
    pub estimated_source_rows: Option<u64>,
    /// How its rows were chosen.
    pub choice: Choice,
    /// Why it has these rows.
    pub reason: String,
    /// The `SELECT` that `plan` prints for it, when the run was asked to explain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    /// The time spent on its rows.
    pub seconds: f64,
}

/// What one reference did to the subset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReferenceReport {
    /// The reference.
    pub reference: Reference,
    /// What it does in the plan.
    pub role: Role,
    /// Rows in which it was set to NULL.
    pub nulled: u64,
    /// Parent rows that came only because it points at them.
    pub parents_brought: u64,
    /// Child rows that came by it. `None` if they were not counted.
    pub children_brought: Option<u64>,
    /// Child rows that another reference would have brought, but that it points outside the
    /// subset. `None` if they were not counted.
    pub children_kept_out: Option<u64>,
}

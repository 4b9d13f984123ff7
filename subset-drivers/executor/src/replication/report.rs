//! What a replication did, or in a dry run would do.

use std::{fmt, iter::Sum};

use serde::{Deserialize, Serialize};
use subset_core::{Reference, TableName, Value};

/// The outcome of a replication.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReplicationReport {
    /// Whether nothing was written.
    pub dry_run: bool,
    /// Every table of the run, by the target's names.
    pub tables: Vec<MergedTable>,
    /// The references that `skip_violations` acted on.
    pub violations: Vec<SkippedViolation>,
    /// What deserves a look, each with a remedy.
    pub advice: Vec<String>,
    /// The time that the run took.
    pub seconds: f64,
}

impl ReplicationReport {
    /// The counts of all tables together.
    pub fn total(&self) -> Counts {
        self.tables.iter().map(|table| table.counts).sum()
    }

    /// The entry of a table, named with or without its schema.
    pub fn table(&self, name: &str) -> Option<&MergedTable> {
        let wanted = TableName::from(name);
        let exact = self.tables.iter().find(|entry| entry.table == wanted);
        exact.or_else(|| self.tables.iter().find(|entry| entry.table.name == name))
    }

    /// The key that a source row has in the target, for a table whose key is one column. `None` if
    /// the row was skipped, or the run was not asked for the [mapping](super::ReplicateOptions::mapping).
    pub fn new_key<'a>(&self, table: &str, old: impl Into<Value<'a>>) -> Option<&Value<'static>> {
        self.table(table)?.mapping.as_ref()?.get(&[old.into()])?.first()
    }
}

/// What became of one table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MergedTable {
    /// The table.
    pub table: TableName,
    /// The columns by which its rows were found. Empty if they were not looked for.
    pub key: Vec<String>,
    /// How many rows met each fate.
    #[serde(flatten)]
    pub counts: Counts,
    /// In a dry run, the first changes of each sort.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<RowChange>,
    /// Old and new keys, if they were asked for and the table has a key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mapping: Option<KeyMapping>,
}

/// Numbers of rows. Each source row is one of created, updated, unchanged and skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Rows in the source.
    pub rows: u64,
    /// Rows found in the target.
    pub matched: u64,
    /// Rows inserted.
    pub created: u64,
    /// Found rows that were given other values.
    pub updated: u64,
    /// Found rows that were equal already, or that the settings leave alone.
    pub unchanged: u64,
    /// Rows that the settings do not create, and rows left out under `skip_violations`.
    pub skipped: u64,
    /// Rows of the target deleted by `delete_missing`.
    pub deleted: u64,
}

impl Counts {
    /// The rows created, updated or deleted.
    pub fn changed(&self) -> u64 {
        self.created + self.updated + self.deleted
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |left, right| Self {
            rows: left.rows + right.rows,
            matched: left.matched + right.matched,
            created: left.created + right.created,
            updated: left.updated + right.updated,
            unchanged: left.unchanged + right.unchanged,
            skipped: left.skipped + right.skipped,
            deleted: left.deleted + right.deleted,
        })
    }
}

/// What was done about the rows whose parent is missing, for one reference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SkippedViolation {
    /// The reference.
    pub reference: Reference,
    /// Rows left out because of it.
    pub skipped: u64,
    /// Rows in which it was set to NULL.
    pub nulled: u64,
}

/// The keys that a table's found and created rows have on the two sides.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KeyMapping {
    /// The key's columns.
    pub columns: Vec<String>,
    /// One entry for each row, in the source's order.
    pub keys: Vec<MappedKey>,
}

impl KeyMapping {
    /// The target's key for this key of the source, by a linear search.
    pub fn get(&self, old: &[Value<'_>]) -> Option<&[Value<'static>]> {
        self.keys.iter().find(|key| key.old == old).map(|key| &key.new[..])
    }
}

/// Shows the shape only: row values stay out of logs.
impl fmt::Debug for KeyMapping {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "KeyMapping({} keys of {:?})", self.keys.len(), self.columns)
    }
}

/// One row's key on the two sides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MappedKey {
    /// In the source.
    pub old: Vec<Value<'static>>,
    /// In the target. In a dry run, a generated key is a guess.
    pub new: Vec<Value<'static>>,
}

/// One row that a dry run would write. It displays as one line, such as
/// `~ id = 7: title 'Kind of blue' -> 'Kind of Blue'`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RowChange {
    /// What would happen to it.
    pub action: Action,
    /// Its key in the target, as `id = 7`. Empty for a new row of a table with no key.
    pub key: String,
    /// The other columns of a created or deleted row, or the changed ones of an updated row.
    pub columns: Vec<ColumnChange>,
}

/// What happens to a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// It is inserted.
    Create,
    /// Some of its values change.
    Update,
    /// It is deleted.
    Delete,
}

/// One value before and after. Each is written for reading: quoted, escaped and cut short.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnChange {
    /// The column.
    pub column: String,
    /// The target's value, unless the row is new.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// The value to be stored, unless the row is deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
}

impl fmt::Display for RowChange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = match self.action {
            Action::Create => '+',
            Action::Update => '~',
            Action::Delete => '-',
        };
        let describe = |change: &ColumnChange| {
            let values: Vec<&str> = change.old.iter().chain(&change.new).map(|it| &**it).collect();
            format!("{} {}", change.column, values.join(" -> "))
        };
        let columns = self.columns.iter().map(describe).collect::<Vec<_>>().join(", ");
        let colon = if self.key.is_empty() || columns.is_empty() { "" } else { ": " };
        write!(formatter, "{sign} {}{colon}{columns}", self.key)
    }
}

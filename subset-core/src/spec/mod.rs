//! What the user asks for: plain data, made with a builder or read from TOML.

mod reference;
mod table;

use std::collections::BTreeMap;

pub use reference::{Follow, ReferenceSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use table::{StartKey, TableRows, TableSpec};

use crate::{
    Error, Mask, Result,
    replication::ReplicateSpec,
    schema::{is_default, strings},
    synthetic::GenerateSpec,
};

/// Which rows to copy.
///
/// ```
/// use subset_core::{Mode, Spec};
///
/// let text = "mode = 'related'\n[tables.customers]\nwhere = 'id = 7'";
/// let built = Spec::new().mode(Mode::Related).filter("customers", "id = 7");
/// assert_eq!(Spec::from_toml(text, "subset.toml")?, built);
/// # Ok::<(), subset_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Spec {
    /// How filters spread to other tables.
    #[serde(skip_serializing_if = "is_default")]
    pub mode: Mode,
    /// How several filters combine.
    #[serde(skip_serializing_if = "is_default")]
    pub filters: Filters,
    /// Skip rows whose required parent is missing, and set such optional references to NULL,
    /// rather than fail.
    #[serde(skip_serializing_if = "is_default")]
    pub skip_violations: bool,
    /// The seed of `percent` and of generated rows.
    #[serde(skip_serializing_if = "is_default")]
    pub seed: u64,
    /// Stop, with the target unchanged, if the subset has more rows than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_rows: Option<u64>,
    /// What to do about the target's triggers.
    #[serde(skip_serializing_if = "is_default")]
    pub triggers: Triggers,
    /// Fail if a table that gets rows has a column that is neither masked nor listed as safe.
    #[serde(skip_serializing_if = "is_default")]
    pub strict_masks: bool,
    /// The schemas whose tables take part. Empty means all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub schemas: Vec<String>,
    /// Settings by table name, or by a pattern with `*` and `?`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tables: BTreeMap<String, TableSpec>,
    /// References that the database does not declare, and controls on any reference.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<ReferenceSpec>,
    /// How the replicator merges each table, by table name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub replicate: BTreeMap<String, ReplicateSpec>,
    /// How `generate` fills each table, by table name or pattern.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub generate: BTreeMap<String, GenerateSpec>,
}

impl Spec {
    /// The longest spec that [`from_toml`](Self::from_toml) reads, in bytes.
    pub const MAX_BYTES: usize = 64 << 20;

    /// A spec that copies everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a spec file's text. `file` names it in errors.
    ///
    /// # Errors
    ///
    /// [`Error::Syntax`], with the line and column, for invalid TOML or an unknown key.
    pub fn from_toml(text: &str, file: &str) -> Result<Self> {
        if text.len() > Self::MAX_BYTES {
            return Err(Error::conflict(
                file,
                "a spec may be 64 MiB at most",
                "choose rows with `where` instead of listing them",
            ));
        }
        toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or("");
            Error::Syntax {
                file: file.to_owned(),
                line: before.matches('\n').count() + 1,
                column: before.chars().rev().take_while(|&character| character != '\n').count() + 1,
                problem: error
                    .message()
                    .replace("expected u64", "expected a whole number, with no quotes")
                    .replace("expected f64", "expected a number, with no quotes"),
            }
        })
    }

    /// Writes the spec as TOML.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if it holds a value that TOML cannot, such as a NULL start key.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self)
            .map_err(|error| Error::conflict("the spec", error.to_string(), "remove that value"))
    }

    /// Sets the mode.
    #[must_use]
    pub fn mode(mut self, mode: Mode) -> Self {
        self.mode = mode;
        self
    }

    /// Sets how several filters combine.
    #[must_use]
    pub fn filters(mut self, filters: Filters) -> Self {
        self.filters = filters;
        self
    }

    /// Filters a table by a SQL predicate. A second one for the same table must hold as well.
    #[must_use]
    pub fn filter(mut self, table: impl Into<String>, predicate: impl Into<String>) -> Self {
        let settings = self.tables.entry(table.into()).or_default();
        *settings = std::mem::take(settings).filter(predicate);
        self
    }

    /// Gives a table, or the tables that match a pattern, these settings in place of earlier ones.
    /// Earlier masks and safe columns stay.
    #[must_use]
    pub fn table(mut self, table: impl Into<String>, mut settings: TableSpec) -> Self {
        let entry = self.tables.entry(table.into()).or_default();
        let TableSpec { mask, safe, .. } = std::mem::take(entry);
        settings.mask = mask.into_iter().chain(settings.mask).collect();
        settings.safe.extend(safe);
        *entry = settings;
        self
    }

    /// Masks a column of a table, or of the tables that match a pattern and have that column.
    #[must_use]
    pub fn mask(mut self, table: impl Into<String>, column: impl Into<String>, mask: Mask) -> Self {
        self.tables.entry(table.into()).or_default().mask.insert(column.into(), mask);
        self
    }

    /// Lists columns as needing no mask.
    #[must_use]
    pub fn safe(
        mut self,
        table: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.tables.entry(table.into()).or_default().safe.extend(strings(columns));
        self
    }

    /// Turns on [`strict_masks`](Self#structfield.strict_masks).
    #[must_use]
    pub fn strict_masks(mut self) -> Self {
        self.strict_masks = true;
        self
    }

    /// Sets how `generate` fills a table, or the tables that match a pattern.
    #[must_use]
    pub fn generate(mut self, table: impl Into<String>, settings: GenerateSpec) -> Self {
        self.generate.insert(table.into(), settings);
        self
    }

    /// Declares or controls a reference.
    #[must_use]
    pub fn reference(mut self, reference: ReferenceSpec) -> Self {
        self.references.push(reference);
        self
    }

    /// Sets how the replicator merges a table.
    #[must_use]
    pub fn replicate(mut self, table: impl Into<String>, settings: ReplicateSpec) -> Self {
        self.replicate.insert(table.into(), settings);
        self
    }

    /// Turns on [`skip_violations`](Self#structfield.skip_violations).
    #[must_use]
    pub fn skip_violations(mut self) -> Self {
        self.skip_violations = true;
        self
    }

    /// Sets the seed.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Sets the most rows that a run may copy.
    #[must_use]
    pub fn max_rows(mut self, max_rows: u64) -> Self {
        self.max_rows = Some(max_rows);
        self
    }

    /// Sets what to do about the target's triggers.
    #[must_use]
    pub fn triggers(mut self, triggers: Triggers) -> Self {
        self.triggers = triggers;
        self
    }

    /// Limits the run to these schemas.
    #[must_use]
    pub fn schemas(mut self, schemas: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.schemas = strings(schemas);
        self
    }
}

/// How filters spread to other tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Mode {
    /// A filter narrows every table below it. Other tables come whole.
    #[default]
    TopDown,
    /// The filtered rows, all that belongs to them, and only what those refer to.
    Related,
    /// Each filter applies to its own table. Other tables come whole.
    Independent,
}

/// How several filters combine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Filters {
    /// A row must belong to every filter that judges it.
    #[default]
    All,
    /// Each filter runs by itself, and the results are united.
    Any,
}

/// What to do about triggers on the target's existing tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Triggers {
    /// Keep them from firing, and stop before any write where that cannot be done.
    #[default]
    HoldOff,
    /// Let them fire.
    Fire,
}

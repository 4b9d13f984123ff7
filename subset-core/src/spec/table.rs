//! The settings of one table.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Mask, Value, schema::strings};

/// The settings of one table. It is *filtered* if it has `where`, `keys`, `limit` or `percent`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TableSpec {
    /// A SQL predicate on the table's own columns.
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// Keep only the rows with these primary keys. A composite key is a list of its values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<Vec<StartKey>>,
    /// Keep at most this many rows: the first by `order_by`, then by key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// The SQL ordering that `limit` goes by, such as `created_at DESC`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_by: Option<String>,
    /// Keep this share of the rows, rounded up, chosen by key and `seed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percent: Option<f64>,
    /// Copy all of the table's rows or none, whatever the filters say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<TableRows>,
    /// The columns that identify a row, for a table that declares no primary key.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub primary_key: Vec<String>,
    /// The masks of its columns, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mask: BTreeMap<String, Mask>,
    /// The columns that need no mask, for `strict_masks`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub safe: Vec<String>,
}

/// The primary key of one row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a key's value, or a list of them (with dates in quotes)")]
pub enum StartKey {
    /// The values of a composite key, in the key's order.
    Composite(Vec<Value<'static>>),
    /// The value of a key of one column.
    Single(Value<'static>),
}

impl StartKey {
    pub(crate) fn values(&self) -> &[Value<'static>] {
        match self {
            Self::Composite(values) => values,
            Self::Single(value) => std::slice::from_ref(value),
        }
    }
}

impl<T: Into<Value<'static>>> From<T> for StartKey {
    fn from(value: T) -> Self {
        Self::Single(value.into())
    }
}

impl TableSpec {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a SQL predicate. Earlier ones must hold as well.
    #[must_use]
    pub fn filter(mut self, predicate: impl Into<String>) -> Self {
        let predicate = predicate.into();
        self.filter = Some(match self.filter {
            Some(earlier) => format!("({earlier}\n) AND ({predicate}\n)"),
            None => predicate,
        });
        self
    }

    /// Keeps only the rows with these primary keys.
    #[must_use]
    pub fn keys(mut self, keys: impl IntoIterator<Item = impl Into<StartKey>>) -> Self {
        self.keys = Some(keys.into_iter().map(Into::into).collect());
        self
    }

    /// Keeps at most this many rows.
    #[must_use]
    pub fn limit(mut self, limit: u64) -> Self {
        self.limit = Some(limit);
        self
    }

    /// Sets the ordering that the limit goes by.
    #[must_use]
    pub fn order_by(mut self, ordering: impl Into<String>) -> Self {
        self.order_by = Some(ordering.into());
        self
    }

    /// Keeps this share of the rows.
    #[must_use]
    pub fn percent(mut self, percent: f64) -> Self {
        self.percent = Some(percent);
        self
    }

    /// Copies all rows or none.
    #[must_use]
    pub fn rows(mut self, rows: TableRows) -> Self {
        self.rows = Some(rows);
        self
    }

    /// Declares the columns that identify a row.
    #[must_use]
    pub fn primary_key(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.primary_key = strings(columns);
        self
    }

    pub(crate) fn chooses_rows(&self) -> bool {
        self.is_filtered() || self.rows.is_some() || self.order_by.is_some()
    }

    /// Whether the table is filtered.
    pub fn is_filtered(&self) -> bool {
        self.filter.is_some()
            || self.keys.is_some()
            || self.limit.is_some()
            || self.percent.is_some()
    }
}

/// A fixed choice of a table's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TableRows {
    /// Every row, as for lookup and migration tables.
    All,
    /// No row: the table is only created, as for logs.
    None,
}

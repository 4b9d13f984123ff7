//! What a spec says about one table's generated rows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Value;

/// How `generate` fills one table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GenerateSpec {
    /// The number of rows. With 0 the table is left as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    /// The values of columns, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, Values>,
}

impl GenerateSpec {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of rows.
    #[must_use]
    pub fn rows(mut self, rows: u64) -> Self {
        self.rows = Some(rows);
        self
    }

    /// Sets the values of a column.
    #[must_use]
    pub fn values(mut self, column: impl Into<String>, values: impl Into<Values>) -> Self {
        self.values.insert(column.into(), values.into());
        self
    }
}

/// The values that one column gets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a list of values, { min = .., max = .. } (with dates in quotes), or one of \"null\", \"default\", \"email\", \"name\", \"first_name\", \"last_name\", \"phone\", \"address\", \"city\" and \"text\""
)]
#[non_exhaustive]
pub enum Values {
    /// Any of these.
    OneOf(Vec<Value<'static>>),
    /// Numbers, dates or times in a range.
    Between {
        /// The least.
        min: Value<'static>,
        /// The greatest.
        max: Value<'static>,
    },
    /// What a maker gives.
    Made(Maker),
}

impl Values {
    /// Any of these values.
    pub fn one_of(values: impl IntoIterator<Item = impl Into<Value<'static>>>) -> Self {
        Self::OneOf(values.into_iter().map(Into::into).collect())
    }

    /// Numbers, dates or times from `min` to `max`.
    pub fn between(min: impl Into<Value<'static>>, max: impl Into<Value<'static>>) -> Self {
        Self::Between { min: min.into(), max: max.into() }
    }
}

impl From<Maker> for Values {
    fn from(maker: Maker) -> Self {
        Self::Made(maker)
    }
}

/// A named source of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Maker {
    /// NULL.
    Null,
    /// The column's own default.
    Default,
    /// Addresses at example.com.
    Email,
    /// First and last names.
    Name,
    /// First names.
    FirstName,
    /// Last names.
    LastName,
    /// Fictional phone numbers.
    Phone,
    /// House numbers and streets.
    Address,
    /// Names of towns.
    City,
    /// Filler words.
    Text,
}

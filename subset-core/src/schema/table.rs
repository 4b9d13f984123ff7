//! Tables, with their keys, indexes and checks.

use serde::{Deserialize, Serialize};

use super::{Column, Feed, TableName, is_default, same_but_for_case, strings};
use crate::{Error, Result, error::nearest};

/// A table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Table {
    /// Its name.
    pub name: TableName,
    /// Its columns, in order.
    pub columns: Vec<Column>,
    /// The columns of its primary key, if it has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub primary_key: Vec<String>,
    /// Its other indexes and unique constraints that cover whole, plain columns in every row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<Index>,
    /// Its other rules on values: checks, exclusions, and partial or expression unique indexes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// Where its triggers copy its values to, which a mask must cover too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub feeds: Vec<Feed>,
    /// Hidden columns that tell its rows apart within one snapshot, such as `ctid` or `rowid`.
    /// Only a table with no [key](Self::key) needs them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub row_address: Vec<Column>,
    /// Whether other tables inherit from it, so that a plain `SELECT` would show their rows too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inherited: bool,
    /// The engine's guess at its size. It affects speed, never the result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimated_rows: Option<u64>,
}

impl Table {
    /// A table with no columns.
    pub fn new(name: impl Into<TableName>) -> Self {
        Self {
            name: name.into(),
            columns: Vec::new(),
            primary_key: Vec::new(),
            indexes: Vec::new(),
            checks: Vec::new(),
            feeds: Vec::new(),
            row_address: Vec::new(),
            inherited: false,
            estimated_rows: None,
        }
    }

    /// Adds a column.
    #[must_use]
    pub fn column(mut self, column: Column) -> Self {
        self.columns.push(column);
        self
    }

    /// Sets the primary key.
    #[must_use]
    pub fn primary_key(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.primary_key = strings(columns);
        self
    }

    /// Adds an index.
    #[must_use]
    pub fn index(mut self, index: Index) -> Self {
        self.indexes.push(index);
        self
    }

    /// The column, visible or hidden, with exactly this name.
    pub fn get(&self, name: &str) -> Option<&Column> {
        self.columns.iter().chain(&self.row_address).find(|column| column.name == name)
    }

    /// The column that a user means by `name`: letter case is ignored unless it tells two apart.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownColumn`].
    pub fn find(&self, name: &str) -> Result<&Column> {
        if let Some(column) = self.columns.iter().find(|column| column.name == name) {
            return Ok(column);
        }
        let mut alike = self.columns.iter().filter(|column| same_but_for_case(&column.name, name));
        match (alike.next(), alike.next()) {
            (Some(column), None) => Ok(column),
            _ => Err(Error::UnknownColumn {
                table: self.name.clone(),
                name: name.to_owned(),
                nearest: nearest(
                    name,
                    self.columns.iter().map(|column| (&*column.name, &column.name)),
                )
                .cloned(),
            }),
        }
    }

    /// Each set of columns that is unique, the primary key first.
    pub fn unique_keys(&self) -> impl Iterator<Item = &[String]> {
        let unique =
            self.indexes.iter().filter(|index| index.unique).map(|index| &index.columns[..]);
        [&self.primary_key[..]].into_iter().chain(unique).filter(|columns| !columns.is_empty())
    }

    /// The columns that identify a row: the primary key, or else a unique key that is NOT NULL.
    pub fn key(&self) -> Option<&[String]> {
        self.unique_keys().find(|key| {
            key.iter().all(|name| self.get(name).is_some_and(|column| !column.nullable))
        })
    }

    /// Whether an index starts with one of these columns, so that a lookup by them needs no scan.
    pub fn is_indexed(&self, columns: &[String]) -> bool {
        let indexes = self.indexes.iter().map(|index| &index.columns).chain([&self.primary_key]);
        indexes.filter_map(|index| index.first()).any(|first| columns.contains(first))
    }
}

/// An index or a unique constraint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Index {
    /// Its name.
    #[serde(default)]
    pub name: String,
    /// Its key columns, in order.
    pub columns: Vec<String>,
    /// Whether two rows cannot share its values.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unique: bool,
    /// Whether two NULLs collide in it, as in SQL Server or under `NULLS NOT DISTINCT`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub nulls_collide: bool,
}

impl Index {
    /// An index that allows duplicates.
    pub fn new(
        name: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { name: name.into(), columns: strings(columns), unique: false, nulls_collide: false }
    }

    /// Makes it unique.
    #[must_use]
    pub fn unique(mut self) -> Self {
        self.unique = true;
        self
    }
}

/// A rule on a row's values that the planner does not interpret. It never holds back a column
/// that such a rule reads, since the passing NULL might break it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Check {
    /// Its name.
    pub name: String,
    /// The columns that it reads.
    pub columns: Vec<String>,
    /// The rule as the engine prints it.
    #[serde(default)]
    pub definition: String,
}

impl Check {
    /// A rule that reads these columns.
    pub fn new(
        name: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<String>>,
        definition: impl Into<String>,
    ) -> Self {
        Self { name: name.into(), columns: strings(columns), definition: definition.into() }
    }
}

//! Columns by position, and which of them references join.

use std::collections::HashMap;

use super::{Column, Reference, Schema, Table};
use crate::{Error, Result};

/// The position of a table in its schema, and of a column in that table.
pub(crate) type ColumnId = (usize, usize);

/// References, column by column.
pub(crate) struct Links {
    /// For each reference, its pairs of a child's column and a parent's.
    pub pairs: Vec<Vec<(ColumnId, ColumnId)>>,
    parents: HashMap<ColumnId, Vec<ColumnId>>,
    children: HashMap<ColumnId, Vec<ColumnId>>,
}

impl Links {
    pub fn new<'a>(
        schema: &Schema,
        references: impl IntoIterator<Item = &'a Reference>,
    ) -> Result<Self> {
        let tables: HashMap<_, _> =
            schema.tables.iter().map(|table| &table.name).zip(0..).collect();
        let id = |table, column: &String| {
            let unknown = || Error::UnknownTable { name: format!("{table}"), nearest: None };
            let position = *tables.get(table).ok_or_else(unknown)?;
            Ok::<_, Error>(schema.columns_named(&[position], column)?[0])
        };
        let mut links =
            Self { pairs: Vec::new(), parents: HashMap::new(), children: HashMap::new() };
        for reference in references {
            let mut pairs = Vec::new();
            for (own, theirs) in reference.columns.iter().zip(&reference.parent_columns) {
                let (child, parent) = (id(&reference.child, own)?, id(&reference.parent, theirs)?);
                links.parents.entry(child).or_default().push(parent);
                links.children.entry(parent).or_default().push(child);
                pairs.push((child, parent));
            }
            links.pairs.push(pairs);
        }
        Ok(links)
    }

    /// The columns that this one refers to.
    pub fn parents(&self, id: ColumnId) -> &[ColumnId] {
        self.parents.get(&id).map_or(&[], Vec::as_slice)
    }

    /// The columns that refer to this one.
    pub fn children(&self, id: ColumnId) -> &[ColumnId] {
        self.children.get(&id).map_or(&[], Vec::as_slice)
    }
}

impl Schema {
    pub(crate) fn column_at(&self, (table, column): ColumnId) -> &Column {
        &self.tables[table].columns[column]
    }

    /// `customers.email`.
    pub(crate) fn column_name(&self, id: ColumnId) -> String {
        format!("{}.{}", self.tables[id.0].name, self.column_at(id).name)
    }

    /// The column that a user means by `name` in each of these tables that has one. One must.
    pub(crate) fn columns_named(&self, tables: &[usize], name: &str) -> Result<Vec<ColumnId>> {
        let (mut found, mut failure) = (Vec::new(), None);
        for &position in tables {
            let table = &self.tables[position];
            match table.find(name) {
                Ok(column) => {
                    let at = table.columns.iter().position(|it| it.name == column.name);
                    found.extend(at.map(|at| (position, at)));
                }
                Err(error @ Error::UnknownColumn { nearest: Some(_), .. }) => failure = Some(error),
                Err(error) => _ = failure.get_or_insert(error),
            }
        }
        failure.filter(|_| found.is_empty()).map_or(Ok(found), Err)
    }
}

impl Table {
    /// Whether a column is part of a unique key, or of a partial or expression unique index.
    pub(crate) fn must_differ(&self, column: &String) -> bool {
        let loose = self.checks.iter().filter(|check| check.is_uniqueness());
        self.unique_keys().chain(loose.map(|it| &it.columns[..])).any(|key| key.contains(column))
    }
}

impl super::Check {
    /// Whether the rule compares rows with one another, as a unique index or an exclusion does.
    pub(crate) fn is_uniqueness(&self) -> bool {
        let mut opening = self.definition.split([' ', '\n', ',', '(']).filter(|it| !it.is_empty());
        let word = opening.find(|word| !word.eq_ignore_ascii_case("CREATE")).unwrap_or_default();
        word.eq_ignore_ascii_case("UNIQUE") || word.eq_ignore_ascii_case("EXCLUDE")
    }
}

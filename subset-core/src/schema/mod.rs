//! What the planner knows of a database: plain data, built by hand, read from JSON or introspected.

mod check;
mod column;
mod feed;
pub(crate) mod links;
mod name;
mod reference;
mod table;

pub use column::{Column, Generation, Kind};
pub use feed::Feed;
pub use name::TableName;
pub use reference::{Enforcement, Reference};
use serde::{Deserialize, Serialize};
pub use table::{Check, Index, Table};

use crate::{Dialect, Error, Result, error::nearest};

/// Tables and the references between them.
///
/// ```
/// use subset_core::{Column, Kind, Reference, Schema, Table};
///
/// let id = Column::new("id", Kind::BIGINT);
/// let schema = Schema::new()
///     .table(Table::new("customers").column(id.clone()).primary_key(["id"]))
///     .table(Table::new("orders").column(id).column(Column::new("customer_id", Kind::BIGINT)))
///     .reference(Reference::new("orders", ["customer_id"], "customers", ["id"]));
/// assert_eq!(schema.find("Orders")?.columns.len(), 2);
/// # Ok::<(), subset_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Schema {
    /// The engine whose type names, collations and defaults the columns use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    /// Where a table with no schema of its own belongs: `public`, `dbo`. None in MySQL and SQLite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_schema: Option<String>,
    /// The tables that hold rows. A partitioned table is one entry, and its partitions have none.
    pub tables: Vec<Table>,
    /// The foreign keys.
    pub references: Vec<Reference>,
    /// Views, triggers and routines, as `view sales_by_store`: what another engine will not get.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_objects: Vec<String>,
}

impl Schema {
    /// A schema with no tables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a table.
    #[must_use]
    pub fn table(mut self, table: Table) -> Self {
        self.tables.push(table);
        self
    }

    /// Adds a foreign key.
    #[must_use]
    pub fn reference(mut self, reference: Reference) -> Self {
        self.references.push(reference);
        self
    }

    /// Reads the JSON that `subset schema --json` prints. `file` names the text in errors.
    ///
    /// # Errors
    ///
    /// [`Error::Syntax`], with the line and column.
    pub fn from_json(text: &str, file: &str) -> Result<Self> {
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            let message = error.to_string();
            Error::Syntax {
                file: file.to_owned(),
                line: error.line(),
                column: error.column(),
                problem: message
                    .rsplit_once(" at line ")
                    .map_or(&*message, |(problem, _)| problem)
                    .to_owned(),
            }
        })
    }

    /// The table with exactly this name.
    pub fn get(&self, name: &TableName) -> Option<&Table> {
        self.tables.iter().find(|table| table.name == *name)
    }

    /// The table that a user means by `name`. The schema may be left out, and letter case is
    /// ignored unless it tells two tables apart.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownTable`] or [`Error::AmbiguousTable`].
    pub fn find(&self, name: &str) -> Result<&Table> {
        self.position(name).map(|position| &self.tables[position])
    }

    pub(crate) fn position(&self, name: &str) -> Result<usize> {
        let wanted = TableName::from(name);
        let comparisons: [fn(&str, &str) -> bool; 2] = [|a, b| a == b, same_but_for_case];
        for same in comparisons {
            let fits = |table: &TableName| match (
                &wanted.schema,
                table.schema.as_ref().or(self.default_schema.as_ref()),
            ) {
                (Some(wanted_schema), Some(schema)) if same(wanted_schema, schema) => {
                    same(&wanted.name, &table.name)
                }
                // The dot may be part of the table's own name.
                (Some(_), _) => same(name, &table.name),
                (None, _) => same(&wanted.name, &table.name),
            };
            let found: Vec<_> =
                (0..self.tables.len()).filter(|&index| fits(&self.tables[index].name)).collect();
            match found[..] {
                [] => {}
                [only] => return Ok(only),
                _ => {
                    let candidates =
                        found.iter().map(|&index| self.tables[index].name.to_string()).collect();
                    return Err(Error::AmbiguousTable { name: name.to_owned(), candidates });
                }
            }
        }
        let is_it = |object: &&String| {
            object.split_once("view ").is_some_and(|(_, view)| {
                same_but_for_case(&TableName::from(view).name, &wanted.name)
            })
        };
        if let Some(view) = self.other_objects.iter().find(is_it) {
            return Err(Error::conflict(view, "it is not a table", "name the table that it reads"));
        }
        let names = self.tables.iter().map(|table| (table.name.name.as_str(), &table.name));
        Err(Error::UnknownTable {
            name: name.to_owned(),
            nearest: nearest(&wanted.name, names).map(ToString::to_string),
        })
    }
}

pub(crate) fn same_but_for_case(left: &str, right: &str) -> bool {
    left.chars().flat_map(char::to_lowercase).eq(right.chars().flat_map(char::to_lowercase))
}

pub(crate) fn strings(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

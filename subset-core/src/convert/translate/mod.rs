//! A schema in the types and DDL of another engine.
//!
//! The passes run in order: choose the foreign keys that the engine can declare, choose each
//! column's kind, name its type, default and counter, and write the statements.

mod columns;
mod defaults;
mod kinds;
mod names;
mod references;
mod statements;
#[cfg(test)]
mod tests;

use crate::{Definition, Dialect, Schema};

/// A schema as another engine will have it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Translation {
    /// The same tables, columns and references, in the same order and under the same names, with the
    /// engine's types. A reference that the engine cannot declare is marked undeclared.
    pub schema: Schema,
    /// The statements that create it, and what they leave out.
    pub definition: Definition,
}

/// Translates a schema from any engine, or one built by hand, for the engine `to`.
///
/// Tables, keys, indexes, counters, portable defaults and foreign keys carry over. Computed columns
/// become plain ones. [`Definition::left_out`] lists the rest.
///
/// ```
/// use subset_core::{Column, Dialect, Kind, Schema, Table, convert::translate};
///
/// let schema = Schema::new().table(Table::new("tags").column(Column::new("id", Kind::Uuid)));
/// let translation = translate(&schema, Dialect::SqlServer);
/// assert!(translation.definition.statements[0].sql.contains("[id] uniqueidentifier NOT NULL"));
/// ```
pub fn translate(schema: &Schema, to: Dialect) -> Translation {
    let mut work =
        Work { from: schema.dialect, to, schema: schema.clone(), definition: Definition::new(to) };
    work.schema.dialect = Some(to);
    work.definition.left_out = std::mem::take(&mut work.schema.other_objects);
    work.choose_references();
    work.choose_kinds();
    work.finish_columns();
    work.choose_actions();
    work.write_statements();
    Translation { schema: work.schema, definition: work.definition }
}

/// A translation under way.
struct Work {
    from: Option<Dialect>,
    to: Dialect,
    schema: Schema,
    definition: Definition,
}

/// Whether two lists hold the same names, in any order.
fn same_columns(left: &[String], right: &[String]) -> bool {
    left.len() == right.len() && left.iter().all(|name| right.contains(name))
}

impl Work {
    /// Each table's position by its name.
    fn positions(&self) -> std::collections::HashMap<crate::TableName, usize> {
        self.schema.tables.iter().map(|table| table.name.clone()).zip(0..).collect()
    }
}

//! The SQL that looks a database over for faults, beside [`Dialect::count_orphans`](crate::Dialect::count_orphans).

mod counters;
mod strays;

use std::collections::HashSet;

pub use counters::{Counter, CounterCheck, Lag};
pub use strays::{stray_checks, strays_query};

use crate::{Result, Schema, Spec, TableName, plan::settings::included};

/// The tables that are in the spec's `schemas`.
///
/// # Errors
///
/// [`Error::Conflict`](crate::Error::Conflict) if one of those has no table.
pub fn covered_tables(schema: &Schema, spec: &Spec) -> Result<HashSet<TableName>> {
    let tables = schema.tables.iter().zip(included(schema, spec)?);
    Ok(tables.filter(|(_, included)| *included).map(|(table, _)| table.name.clone()).collect())
}

//! Finds the keys of the chosen rows.

use rusqlite::{Connection, types::ValueRef};
use subset_core::{Plan, Rows, Selection, Value};

use crate::{Result, SQL};

/// Answers the selector's queries until it has none. It goes round a cycle until no key is new.
pub fn choose<'a>(plan: &'a Plan, source: &Connection) -> Result<Selection<'a>> {
    // On its own, a mistyped column in a filter cannot bind to another table.
    for check in plan.text_checks(SQL)? {
        source.prepare(&check.query.sql)?;
    }
    let mut selector = plan.selector(SQL)?;
    while let Some((_table, query)) = selector.next_query() {
        let mut batch = Rows::new(query.columns.clone());
        let mut statement = source.prepare(&query.sql)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            for position in 0..query.columns.len() {
                batch.push(value(row.get_ref(position)?)?);
            }
            if batch.is_full() {
                selector.feed(&batch.take())?;
            }
        }
        selector.feed(&batch)?;
    }
    Ok(selector.finish()?)
}

fn value(stored: ValueRef<'_>) -> Result<Value<'_>> {
    Ok(match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => str::from_utf8(text)?.into(),
        ValueRef::Blob(bytes) => bytes.into(),
    })
}

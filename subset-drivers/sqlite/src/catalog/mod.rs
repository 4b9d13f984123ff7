//! Reads `sqlite_schema` and the pragmas into the schema model.

mod object;
mod table;

use std::collections::HashMap;

pub(crate) use object::{Object, Role, objects};
use rusqlite::{Connection, Params, Row};
use subset_core::{Enforcement, Reference, Schema, Table};

use crate::{
    SQL,
    error::{Fault, Outcome},
    link::Link,
};

pub(crate) fn schema(connection: &Link) -> Outcome<Schema> {
    let objects = objects(connection)?;
    let mut schema = Schema::new();
    schema.dialect = Some(SQL);
    let index_sql: HashMap<_, _> = objects
        .iter()
        .filter(|object| object.role == Role::Index)
        .map(|object| (&*object.name, &*object.sql))
        .collect();
    for object in &objects {
        match object.role {
            Role::Table | Role::VirtualTable => {
                let table = table::read(connection, object, &index_sql).map_err(|error| {
                    Fault::from(error).during(&format!("reading the schema of {}", object.name))
                })?;
                schema.tables.push(table);
            }
            Role::Index => {}
            _ => schema.other_objects.push(object.to_string()),
        }
    }
    schema.tables.sort_by(|left, right| left.name.cmp(&right.name));
    let by_name: HashMap<_, _> =
        schema.tables.iter().map(|table| (table.name.name.to_ascii_lowercase(), table)).collect();
    for index in objects.iter().filter(|object| object.role == Role::Index) {
        let Some(table) = by_name.get(&index.owner.to_ascii_lowercase()) else { continue };
        let plain = table.indexes.iter().map(|it| &it.name);
        if !plain.chain(table.checks.iter().map(|it| &it.name)).any(|name| *name == index.name) {
            schema.other_objects.push(format!("{index} on {}", index.owner));
        }
    }
    schema.other_objects.sort();
    for child in &schema.tables {
        schema.references.extend(references(connection, child, &by_name)?);
    }
    for trigger in objects.iter().filter(|object| object.role == Role::Trigger) {
        let mut names = schema.tables.iter().map(|table| &table.name);
        if let Some(owner) = names.find(|it| it.name.eq_ignore_ascii_case(&trigger.owner)).cloned()
        {
            schema.note_trigger(&owner, &trigger.name, &trigger.sql);
        }
    }
    Ok(schema)
}

/// One column of a foreign key, with names as the DDL spelled them.
struct Pair {
    key: i64,
    parent: String,
    column: String,
    parent_column: Option<String>,
    on_update: String,
    on_delete: String,
}

/// SQLite accepts a foreign key to a table or column that is not there. Those are left out.
fn references(
    connection: &Connection,
    child: &Table,
    tables: &HashMap<String, &Table>,
) -> Outcome<Vec<Reference>> {
    let sql = "SELECT id, `table`, `from`, `to`, on_update, on_delete
               FROM pragma_foreign_key_list(?, 'main') ORDER BY id, seq";
    let pairs = collect(connection, sql, [&child.name.name], |row| {
        Ok(Pair {
            key: row.get(0)?,
            parent: row.get(1)?,
            column: row.get(2)?,
            parent_column: row.get(3)?,
            on_update: row.get(4)?,
            on_delete: row.get(5)?,
        })
    })?;
    let resolve = |pairs: &[Pair]| {
        let first = pairs.first()?;
        let parent = tables.get(&first.parent.to_ascii_lowercase())?;
        let columns: Vec<_> =
            pairs.iter().map(|pair| spelled(child, &pair.column)).collect::<Option<_>>()?;
        let parent_columns: Vec<_> = match first.parent_column {
            None => parent.primary_key.clone(),
            Some(_) => pairs
                .iter()
                .map(|pair| spelled(parent, pair.parent_column.as_ref()?))
                .collect::<Option<_>>()?,
        };
        let action = |words: &String| {
            Some(words.clone()).filter(|words| words != "NO ACTION" && words != "RESTRICT")
        };
        let mut reference =
            Reference::new(child.name.clone(), columns, parent.name.clone(), parent_columns);
        reference.enforcement = Enforcement::Untrusted;
        reference.on_update = action(&first.on_update);
        reference.on_delete = action(&first.on_delete);
        (reference.columns.len() == reference.parent_columns.len()).then_some(reference)
    };
    let mut found: Vec<_> =
        pairs.chunk_by(|left, right| left.key == right.key).filter_map(resolve).collect();
    let order = |it: &Reference| (it.parent.clone(), it.columns.clone(), it.parent_columns.clone());
    found.sort_by_cached_key(order);
    found.dedup_by_key(|reference| order(reference));
    Ok(found)
}

/// The column's name as its own table spells it.
fn spelled(table: &Table, name: &str) -> Option<String> {
    table
        .columns
        .iter()
        .map(|column| &column.name)
        .find(|it| it.eq_ignore_ascii_case(name))
        .cloned()
}

fn collect<T>(
    connection: &Connection,
    sql: &str,
    parameters: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    connection.prepare_cached(sql)?.query_map(parameters, read)?.collect()
}

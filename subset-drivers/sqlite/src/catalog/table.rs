//! One table's columns, keys and rules.

use std::collections::HashMap;

use rusqlite::{Connection, Result};
use subset_core::{Check, Column, Generation, Index, Kind, Table, TableName};

use super::{Object, Role, collect, spelled};
use crate::{SQL, ddl::Clause, link::Link, types};

pub(super) fn read(
    connection: &Link,
    object: &Object,
    index_sql: &HashMap<&str, &str>,
) -> Result<Table> {
    let mut table = Table::new(TableName::bare(&object.name));
    if object.role == Role::VirtualTable {
        read_columns(connection, &mut table, &[])?;
        key_virtual_table(&mut table, &Clause::parse(&object.sql));
        return Ok(table);
    }
    let statement = Clause::parse(&object.sql);
    read_columns(connection, &mut table, statement.items())?;
    for (name, rule) in statement.items().iter().flat_map(|item| item.expressions_after("CHECK")) {
        let name =
            name.unwrap_or_else(|| format!("{}_check{}", object.name, table.checks.len() + 1));
        let definition = format!("CHECK ({rule})");
        table.checks.push(Check::new(name, mentioned(&table, rule), definition));
    }
    let key_has_index = read_indexes(connection, &mut table, index_sql)?;
    let quoted = SQL.quote(&object.name);
    for column in table.columns.iter_mut().filter(|it| table.primary_key.contains(&it.name)) {
        if !key_has_index {
            // Only an alias of the rowid needs no index.
            column.nullable = false;
            column.generation = Generation::Counter;
        } else if column.nullable {
            // SQLite lets a primary key hold NULL, which few schemas intend. Taken at its word, it
            // would identify no row, and a reference in it could be set to NULL.
            let holds = |condition: &str| {
                let sql = format!("SELECT EXISTS (SELECT 1 FROM main.{quoted} WHERE {condition})");
                connection.query_row(&sql, [], |row| row.get::<_, bool>(0))
            };
            // An empty target has to take whatever its source holds.
            column.nullable = holds(&format!("{} IS NULL", SQL.quote(&column.name)))?
                || !connection.is_source && !holds("1")?;
        }
    }
    if let Some(rowid) = rowid_name(&table).filter(|_| !object.without_rowid) {
        if table.key().is_none() {
            table.row_address.push(Column::new(rowid, Kind::BIGINT).type_name("INTEGER"));
        }
        table.estimated_rows = Some(estimate_rows(connection, &quoted, rowid)?);
    }
    Ok(table)
}

/// `clauses` are the items of the table's DDL, where columns come first and in order.
fn read_columns(connection: &Connection, table: &mut Table, clauses: &[Clause]) -> Result<()> {
    // `hidden` is 1 for a module's own columns, and 2 or 3 for generated ones.
    let sql = "SELECT cid, name, type, `notnull`, dflt_value, pk, hidden > 1
               FROM pragma_table_xinfo(?, 'main') WHERE hidden <> 1 ORDER BY cid";
    let mut key = Vec::new();
    table.columns = collect(connection, sql, [&table.name.name], |row| {
        let clause = clauses.get(usize::from(row.get::<_, u16>(0)?));
        let declared: String = row.get(2)?;
        let mut column = Column::new(row.get::<_, String>(1)?, types::kind(&declared));
        column.nullable = !row.get::<_, bool>(3)?;
        column.default = row.get(4)?;
        column.collation = clause.and_then(|clause| clause.name_after("COLLATE"));
        if let position @ 1.. = row.get::<_, u16>(5)? {
            key.push((position, column.name.clone()));
        }
        if row.get(6)? {
            let found = clause.and_then(|clause| clause.expressions_after("AS").next());
            let expression = found.map_or_else(|| declared.clone(), |(_, it)| it.to_string());
            column.generation = Generation::Computed { expression };
        }
        column.type_name = Some(declared);
        Ok(column)
    })?;
    key.sort();
    table.primary_key = key.into_iter().map(|(_, name)| name).collect();
    Ok(())
}

/// Returns whether the primary key has an index.
fn read_indexes(
    connection: &Connection,
    table: &mut Table,
    index_sql: &HashMap<&str, &str>,
) -> Result<bool> {
    let sql = "SELECT name, `unique`, origin, partial FROM pragma_index_list(?, 'main') ORDER BY 1";
    let indexes: Vec<(String, bool, String, bool)> =
        collect(connection, sql, [&table.name.name], |row| row.try_into())?;
    for (name, unique, origin, partial) in indexes.iter().filter(|index| index.2 != "pk") {
        let sql = "SELECT name, coll FROM pragma_index_xinfo(?, 'main') WHERE key ORDER BY seqno";
        let parts: Vec<(Option<String>, String)> =
            collect(connection, sql, [name], |row| row.try_into())?;
        let columns: Vec<_> = parts.iter().filter_map(|(name, _)| name.clone()).collect();
        let plain = parts.iter().all(|(name, collation)| {
            name.as_ref().and_then(|name| table.get(name)).is_some_and(|column| {
                column.collation.as_deref().unwrap_or("BINARY").eq_ignore_ascii_case(collation)
            })
        });
        let statement = index_sql.get(&**name);
        // A constraint's index has a name that only SQLite may give.
        let name = match &**origin {
            "u" => format!("{}_{}_key", table.name.name, columns.join("_")),
            _ => name.clone(),
        };
        if plain && !partial {
            let index = Index::new(name, columns);
            table.indexes.push(if *unique { index.unique() } else { index });
        } else if *unique {
            table.checks.push(match statement {
                Some(sql) => Check::new(name, mentioned(table, &Clause::parse(sql)), *sql),
                None => Check::new(name, columns, "UNIQUE, under a collation of its own"),
            });
        }
    }
    Ok(indexes.iter().any(|index| index.2 == "pk"))
}

/// An R*Tree's key is its first column. A full-text table's is its rowid, which applications join
/// on, so it is copied like any column.
fn key_virtual_table(table: &mut Table, statement: &Clause) {
    let module = statement.name_after("USING").unwrap_or_default().to_ascii_lowercase();
    if let Some(rowid) = rowid_name(table).filter(|_| module.starts_with("fts")) {
        table.columns.insert(0, Column::new(rowid, Kind::BIGINT).type_name("INTEGER"));
    }
    if let Some(key) = table.columns.first_mut().filter(|column| column.kind.is_integer()) {
        key.nullable = false;
        key.generation = Generation::Counter;
        table.primary_key = vec![key.name.clone()];
    }
}

fn rowid_name(table: &Table) -> Option<&'static str> {
    ["rowid", "_rowid_", "oid"].into_iter().find(|name| spelled(table, name).is_none())
}

fn mentioned(table: &Table, rule: &Clause) -> Vec<String> {
    table
        .columns
        .iter()
        .map(|column| &column.name)
        .filter(|it| rule.mentions(it))
        .cloned()
        .collect()
}

/// The span of the rowids, which takes no scan, but no more rows than the file has room for.
fn estimate_rows(connection: &Connection, table: &str, rowid: &str) -> Result<u64> {
    let sql = format!(
        "SELECT CAST(min(
             coalesce((SELECT max({rowid}) FROM main.{table}) + 1.0
                    - (SELECT min({rowid}) FROM main.{table}), 0),
             (SELECT page_count * page_size / 8 FROM pragma_page_count, pragma_page_size)
         ) AS INTEGER)"
    );
    connection.query_row(&sql, [], |row| row.get(0)).map(i64::unsigned_abs)
}

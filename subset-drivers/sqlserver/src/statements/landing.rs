//! Statements on a landing table: the temporary table through which rows reach a real one.
//!
//! Its column `cN` carries the values of the Nth column. `shape` says which of the columns the row
//! has values for.

use subset_core::{Column, TableName};
use tiberius::ColumnData;

use super::{collate, counted, is_identity};
use crate::{
    SQL,
    types::{self, Carrier},
};

pub fn create(landing: &str, columns: &[Column]) -> String {
    let define = |(position, column): (usize, &Column)| {
        let carrier = match Carrier::of(column) {
            Carrier::Bit => "bit",
            Carrier::Integer => "bigint",
            Carrier::Float => "float",
            // tiberius names no collation in INSERT BULK, so the server expects the database's.
            Carrier::Spelled => "nvarchar(64) COLLATE DATABASE_DEFAULT",
            Carrier::Text => "nvarchar(max) COLLATE DATABASE_DEFAULT",
            Carrier::Bytes => "varbinary(max)",
        };
        format!(", c{position} {carrier} NULL")
    };
    let columns: String = columns.iter().enumerate().map(define).collect();
    format!("CREATE TABLE {landing} (shape int NULL{columns})")
}

pub fn drop(landing: &str) -> String {
    format!("DROP TABLE {landing}")
}

/// An `INSERT` of these rows, and its parameters. NULLs are written in, so they need no type.
pub fn insert_values<'a, 'b>(
    landing: &str,
    rows: &'a [Vec<ColumnData<'b>>],
) -> (String, Vec<&'a ColumnData<'b>>) {
    let mut parameters = Vec::new();
    let mut lists = Vec::new();
    for row in rows {
        let mark = |cell: &'a ColumnData<'b>| {
            use ColumnData::{Binary, Bit, F64, I64};
            if matches!(
                cell,
                Bit(None) | I64(None) | F64(None) | Binary(None) | ColumnData::String(None)
            ) {
                return "NULL".to_owned();
            }
            parameters.push(cell);
            format!("@P{}", parameters.len())
        };
        lists.push(format!("({})", row.iter().map(mark).collect::<Vec<_>>().join(", ")));
    }
    (format!("INSERT INTO {landing} VALUES {}", lists.join(", ")), parameters)
}

/// The landed value as its column takes it. Text and bytes get no cast: a cast would cut a value
/// that is too long, where an assignment refuses it.
fn stored(columns: &[Column], position: usize) -> String {
    let (column, landed) = (&columns[position], format!("s.c{position}"));
    match Carrier::of(column) {
        Carrier::Float | Carrier::Spelled => {
            format!("CAST({landed} AS {})", types::type_name(column))
        }
        _ => SQL.storable(&landed, column),
    }
}

/// Moves the rows of one shape, which have the columns at `positions`, and answers with their number.
pub fn insert(
    landing: &str,
    table: &TableName,
    columns: &[Column],
    shape: usize,
    positions: &[usize],
) -> String {
    let values: Vec<_> = positions.iter().map(|&position| stored(columns, position)).collect();
    let filled: Vec<_> = positions.iter().map(|&position| &columns[position]).collect();
    let select =
        format!("SELECT {} FROM {landing} AS s WHERE s.shape = {shape}", values.join(", "));
    super::insert(table, &filled, &select)
}

/// Answers with the number of rows that match on the key. An identity cannot be set, so one outside
/// the key has to match too.
pub fn update(landing: &str, table: &TableName, columns: &[Column], key_columns: usize) -> String {
    let (mut matches, mut assignments) = (Vec::new(), Vec::new());
    for (position, column) in columns.iter().enumerate() {
        let (name, value) = (SQL.quote(&column.name), stored(columns, position));
        if position >= key_columns && !is_identity(column) {
            assignments.push(format!("{name} = {value}"));
        } else if types::is_narrow(column) {
            // Compared as nvarchar, the key would lose its index.
            matches.push(format!("t.{name} = CAST({value}{} AS varchar(8000))", collate(column)));
        } else {
            matches.push(format!("t.{name} = {value}{}", collate(column)));
        }
    }
    let table = SQL.quote_table(table);
    let rows = format!("FROM {table} AS t JOIN {landing} AS s ON {}", matches.join(" AND "));
    if assignments.is_empty() {
        return format!("SELECT COUNT_BIG(*) AS answer {rows}");
    }
    counted(&format!("UPDATE t SET {} {rows}", assignments.join(", ")))
}

/// Answers with the key of a row whose text at `position` has a character that the column's code
/// page lacks. The server would store a look-alike or `?` and say nothing.
pub fn first_lossy(landing: &str, columns: &[Column], position: usize, key: &[usize]) -> String {
    let part = |&position: &usize| {
        let label = super::text(&format!(", {} = ", columns[position].name));
        let value = format!("CAST(s.c{position} AS nvarchar(200))");
        format!(", {label}, {value}")
    };
    format!(
        "SELECT TOP (1) CONCAT(N'', N''{}) AS answer FROM {landing} AS s \
         WHERE CAST(CAST(s.c{position}{} AS varchar(max)) AS nvarchar(max)) COLLATE Latin1_General_BIN2 <> s.c{position}",
        key.iter().map(part).collect::<String>(),
        collate(&columns[position])
    )
}

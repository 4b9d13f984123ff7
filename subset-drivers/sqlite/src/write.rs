//! Batches of rows as prepared statements.

use rusqlite::{Statement, types::Null};
use subset_core::{Rows, TableName, Value};
use subset_executor::{Error, Failure};

use crate::{SQL, error::Outcome, link::Link};

/// Enough to spread the cost of starting a statement. SQLite allows 32,766.
const PARAMETERS_PER_INSERT: usize = 512;

pub(crate) fn insert(link: &Link, table: &TableName, rows: &Rows) -> Outcome<()> {
    link.check_writing()?;
    if rows.is_empty() {
        return Ok(());
    }
    let width = rows.columns().len();
    let start = format!(
        "INSERT{} INTO {} ({}) VALUES",
        link.load.on_conflict(),
        SQL.quote_table(table),
        SQL.quote_list(rows.columns().iter().map(|column| &column.name))
    );
    let tuple = format!("({})", vec!["?"; width].join(","));
    let mut next = 0;
    // Two shapes of statement serve every batch, so each is prepared once.
    for count in [(PARAMETERS_PER_INSERT / width).max(1), 1] {
        if next + count > rows.len() {
            continue;
        }
        let sql = format!("{start} {}", vec![&*tuple; count].join(","));
        let mut statement = link.prepare_cached(&sql)?;
        while next + count <= rows.len() {
            for offset in 0..count {
                bind(&mut statement, offset * width, table, rows, next + offset)?;
            }
            statement.raw_execute()?;
            next += count;
        }
    }
    Ok(())
}

/// One statement for each row, which costs no round trip here.
pub(crate) fn update(link: &Link, table: &TableName, key_width: usize, rows: &Rows) -> Outcome<()> {
    link.check_writing()?;
    let terms = |operator: &str| -> Vec<_> {
        let columns = rows.columns().iter().zip(1..);
        columns
            .map(|(it, number)| format!("{} {operator} ?{number}", SQL.quote(&it.name)))
            .collect()
    };
    if key_width >= rows.columns().len() {
        return Ok(());
    }
    let mut statement = link.prepare_cached(&format!(
        "UPDATE{} {} SET {} WHERE {}",
        link.load.on_conflict(),
        SQL.quote_table(table),
        terms("=")[key_width..].join(", "),
        terms("IS")[..key_width].join(" AND ")
    ))?;
    for row in 0..rows.len() {
        bind(&mut statement, 0, table, rows, row)?;
        statement.raw_execute()?;
    }
    Ok(())
}

/// Binds one row to the parameters after the first `skipped`.
fn bind(
    statement: &mut Statement<'_>,
    skipped: usize,
    table: &TableName,
    rows: &Rows,
    row: usize,
) -> Outcome<()> {
    for (position, value) in rows.row(row).enumerate() {
        let number = skipped + position + 1;
        match value {
            Value::Null => statement.raw_bind_parameter(number, Null)?,
            Value::Bool(flag) => statement.raw_bind_parameter(number, flag)?,
            Value::Int(integer) => statement.raw_bind_parameter(number, integer)?,
            Value::Float(float) if float.is_nan() => {
                let column = &rows.columns()[position].name;
                let message = format!(
                    "column {column} holds NaN, which SQLite would store as NULL; leave the row out"
                );
                return Err(
                    Error::database(format!("loading {table}"), Failure::Data, message).into()
                );
            }
            Value::Float(float) => statement.raw_bind_parameter(number, float)?,
            Value::Text(text) => statement.raw_bind_parameter(number, &*text)?,
            Value::Bytes(bytes) => statement.raw_bind_parameter(number, &*bytes)?,
        }
    }
    Ok(())
}

//! Rows inside a statement, for the writes that `COPY` cannot do.
//!
//! They travel as one JSON literal of strings. `json_to_recordset` reads each with its type's input
//! function, which refuses a value that is too long where a cast would cut it short.

use std::borrow::Cow;

use subset_core::{Column, Dialect, Kind, Rows, Table, Value};
use subset_executor::{Error, Failure, Result};

use crate::sql;

/// Rows with the same columns, as JSON objects with the keys `c0`, `c1` and so on.
#[derive(Default)]
pub struct Inline(String);

impl Inline {
    pub fn push<'a>(&mut self, fields: impl Iterator<Item = Option<Cow<'a, str>>>) {
        self.0.push_str(if self.0.is_empty() { "{" } else { ",{" });
        let members = fields.enumerate().filter_map(|(index, field)| {
            Some(format!("\"c{index}\":{}", serde_json::Value::from(field?)))
        });
        self.0 += &sql::join(members, ",");
        self.0.push('}');
    }

    pub fn push_rows(&mut self, rows: &Rows) {
        for row in rows.iter() {
            self.push(row.map(|value| match value {
                Value::Null => None,
                Value::Text(text) => Some(text),
                other => Some(other.to_string().into()),
            }));
        }
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// A `SELECT` whose outputs have the names and types of `columns`.
    pub fn select(&self, columns: &[Column]) -> String {
        let (outputs, fields): (Vec<_>, Vec<_>) = columns
            .iter()
            .enumerate()
            .map(|(index, column)| {
                let (name, type_name) = (sql::name(&column.name), type_name(column));
                match column.kind {
                    // A JSON field would keep the string's quotes.
                    Kind::Json => {
                        (format!("c{index}::{type_name} AS {name}"), format!("c{index} text"))
                    }
                    _ => (format!("c{index} AS {name}"), format!("c{index} {type_name}")),
                }
            })
            .unzip();
        format!(
            "SELECT {} FROM json_to_recordset({}) AS given ({})",
            outputs.join(", "),
            sql::text(&format!("[{}]", self.0)),
            fields.join(", ")
        )
    }
}

/// A column that the runner made up has only a kind.
pub fn type_name(column: &Column) -> &str {
    column.type_name.as_deref().unwrap_or(match column.kind {
        Kind::Boolean => "boolean",
        Kind::Integer { .. } => "bigint",
        Kind::Decimal { .. } => "numeric",
        Kind::Float { .. } => "double precision",
        Kind::Binary { .. } => "bytea",
        _ => "text",
    })
}

/// One `UPDATE` that gives the rows of `table` that match on the first `key_columns` the others.
pub fn update(table: &Table, key_columns: usize, rows: &Rows) -> Result<String> {
    let own = |column: &Column| {
        let missing = || {
            Error::database(
                format!("updating {}", table.name),
                Failure::Statement,
                format!("it has no column {}", column.name),
            )
        };
        table.get(&column.name).cloned().ok_or_else(missing)
    };
    let columns = rows.columns().iter().map(own).collect::<Result<Vec<_>>>()?;
    let (keys, others) = columns.split_at(key_columns.min(columns.len()));
    if rows.is_empty() || others.is_empty() {
        return Ok(String::new());
    }
    let mut inline = Inline::default();
    inline.push_rows(rows);
    let pair =
        |prefix: &str, column: &Column| format!("{prefix}{0} = given.{0}", sql::name(&column.name));
    Ok(format!(
        "UPDATE {} AS stored SET {} FROM ({}) AS given WHERE {}",
        Dialect::Postgres.own_rows(table),
        sql::join(others.iter().map(|column| pair("", column)), ", "),
        inline.select(&columns),
        sql::join(keys.iter().map(|column| pair("stored.", column)), " AND ")
    ))
}

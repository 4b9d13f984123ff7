//! Rows as the tuples of an `INSERT`, one to a line: what a target sends, and the format in which
//! a source hands rows to a target with the same columns.
//!
//! The literals assume this driver's session settings: backslash escapes, utf8mb4 and UTC.

use std::{io::Write, sync::Arc};

use mysql_async::Row;
use subset_core::{Column, Kind, Rows, Value};
use subset_executor::driver::Batch;

use crate::decode::{Collector, decode};

pub(crate) const FORMAT: &str = "mysql-tuples";

pub(crate) fn from_rows(rows: &Rows) -> Vec<u8> {
    let mut lines = Vec::new();
    for row in rows.iter() {
        for (position, (value, column)) in row.zip(rows.columns().iter()).enumerate() {
            lines.push(if position == 0 { b'(' } else { b',' });
            write_value(&mut lines, &value, &column.kind);
        }
        lines.extend_from_slice(b")\n");
    }
    lines
}

pub(crate) fn write_value(sql: &mut Vec<u8>, value: &Value<'_>, kind: &Kind) {
    match value {
        Value::Null => sql.extend_from_slice(b"NULL"),
        Value::Bool(flag) => sql.push(b'0' + u8::from(*flag)),
        Value::Int(number) => sql.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes()),
        Value::Float(number) if number.is_finite() => drop(write!(sql, "{number:e}")),
        // The server refuses it, and names the column.
        Value::Float(number) => drop(write!(sql, "'{number}'")),
        Value::Bytes(bytes) => write_bytes(sql, bytes),
        // Quoted digits would be compared as a float, and stored in a BIT column as characters.
        Value::Text(text) if kind.is_exact_number() && !text.contains('\n') => {
            sql.extend_from_slice(crate::SQL.literal(value, kind).as_bytes());
        }
        // MariaDB takes no offset.
        Value::Text(text) if matches!(kind, Kind::Instant { .. }) => {
            write_string(sql, text.strip_suffix("+00:00").unwrap_or(text).as_bytes());
        }
        Value::Text(text) => write_string(sql, text.as_bytes()),
    }
}

fn write_bytes(sql: &mut Vec<u8>, bytes: &[u8]) {
    sql.extend_from_slice(b"_binary");
    write_string(sql, bytes);
}

/// Escaping keeps a large value near its own size, where hexadecimal would double it.
fn write_string(sql: &mut Vec<u8>, mut bytes: &[u8]) {
    sql.push(b'\'');
    while let Some(at) = bytes.iter().position(|byte| matches!(byte, b'\'' | b'\\' | b'\n')) {
        sql.extend_from_slice(&bytes[..at]);
        sql.extend_from_slice(&[b'\\', if bytes[at] == b'\n' { b'n' } else { bytes[at] }]);
        bytes = &bytes[at + 1..];
    }
    sql.extend_from_slice(bytes);
    sql.push(b'\'');
}

/// The character set of a text column.
pub(crate) fn character_set(column: &Column) -> Option<&str> {
    let name = column.collation.as_deref()?.split('_').next()?;
    Some(if name == "utf8" { "utf8mb3" } else { name })
}

/// Makes tuples straight from the wire. Text in a character set other than UTF-8 keeps its stored
/// bytes, which a conversion there and back does not always restore.
pub(crate) struct Encoder {
    columns: Arc<[Column]>,
    as_stored: Vec<bool>,
    lines: Vec<u8>,
    rows: u64,
    scratch: String,
}

impl Encoder {
    pub(crate) fn new(columns: Arc<[Column]>) -> Self {
        let is_foreign = |column| character_set(column).is_some_and(|it| !it.starts_with("utf8"));
        let as_stored = columns.iter().map(is_foreign).collect();
        Self { columns, as_stored, lines: Vec::new(), rows: 0, scratch: String::new() }
    }
}

impl Collector for Encoder {
    type Batch = Batch;

    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn wants_stored_bytes(&self) -> bool {
        self.as_stored.contains(&true)
    }

    fn push(&mut self, row: &Row) -> Result<Option<Batch>, String> {
        for (position, column) in self.columns.iter().enumerate() {
            self.lines.push(if position == 0 { b'(' } else { b',' });
            match (row.as_ref(position), &column.kind) {
                (Some(mysql_async::Value::Bytes(bytes)), _) if self.as_stored[position] => {
                    write_bytes(&mut self.lines, bytes);
                }
                (
                    Some(mysql_async::Value::Bytes(bytes)),
                    Kind::Text { .. } | Kind::Decimal { .. },
                ) => {
                    write_string(&mut self.lines, bytes);
                }
                _ => {
                    let value = decode(row, position, column, &mut self.scratch)?;
                    write_value(&mut self.lines, &value, &column.kind);
                }
            }
        }
        self.lines.extend_from_slice(b")\n");
        self.rows += 1;
        Ok(if self.lines.len() >= Rows::FULL_BYTES { self.finish() } else { None })
    }

    fn finish(&mut self) -> Option<Batch> {
        let rows = std::mem::take(&mut self.rows);
        (rows > 0).then(|| Batch::Encoded { bytes: std::mem::take(&mut self.lines).into(), rows })
    }
}

/// Joins lines into as few statements as `longest` allows: `start`, then lines with `separator`
/// between them. Each comes with its number of lines. A line that is too long stands alone.
pub(crate) fn pack(
    start: &str,
    separator: u8,
    lines: &[u8],
    longest: usize,
) -> Vec<(Vec<u8>, u64)> {
    let mut statements: Vec<(Vec<u8>, u64)> = Vec::new();
    for line in lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
        match statements.last_mut() {
            Some((sql, count)) if sql.len() + 1 + line.len() <= longest => {
                sql.push(separator);
                sql.extend_from_slice(line);
                *count += 1;
            }
            _ => statements.push(([start.as_bytes(), line].concat(), 1)),
        }
    }
    statements
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_stay_within_the_limit_and_text_stays_text() {
        let mut rows = Rows::new([Column::new("note", Kind::TEXT)]);
        rows.extend(["a\n'\\", "b", "c"].map(Value::from));
        let statements = pack("V", b',', &from_rows(&rows), 18);
        assert_eq!(statements, [(br"V('a\n\'\\'),('b')".to_vec(), 2), (b"V('c')".to_vec(), 1)]);
    }
}

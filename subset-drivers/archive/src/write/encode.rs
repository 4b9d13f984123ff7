//! Rows as lines of JSON from which the reader restores every value exactly.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Serialize, de::IgnoredAny};
use subset_core::{Column, Dialect, Kind, Rows, Value, convert::admit};

use crate::{LONGEST_LINE, is_too_deep, typed_as};

/// Writes one table's rows.
pub(super) struct Encoder {
    engine: Option<Dialect>,
    /// The columns with a value that the reader would refuse or respell.
    pub verbatim: Vec<String>,
}

impl Encoder {
    /// For values as `engine` holds them.
    pub(super) fn new(engine: Option<Dialect>) -> Self {
        Self { engine, verbatim: Vec::new() }
    }

    /// Appends a line for each row.
    pub(super) fn encode(&mut self, rows: &Rows, output: &mut Vec<u8>) -> Result<(), String> {
        let key = |(position, column): (usize, &Column)| {
            let mut key = vec![if position == 0 { b'{' } else { b',' }];
            json(&mut key, &column.name);
            key.push(b':');
            key
        };
        let keys: Vec<_> = rows.columns().iter().enumerate().map(key).collect();
        self.note_irregular_columns(rows);
        for row in rows.iter() {
            let start = output.len();
            for ((value, column), key) in row.zip(rows.columns().iter()).zip(&keys) {
                output.extend_from_slice(key);
                write_value(output, &value, &column.kind);
            }
            output.extend_from_slice(b"}\n");
            if output.len() - start > LONGEST_LINE {
                return Err(format!(
                    "a row takes more than {} MiB as JSON; leave it out",
                    LONGEST_LINE >> 20
                ));
            }
        }
        Ok(())
    }

    fn note_irregular_columns(&mut self, rows: &Rows) {
        let Some(engine) = self.engine else { return };
        for (position, column) in rows.columns().iter().enumerate() {
            let is_regular = |row: usize| match (rows.get(row, position), &column.kind) {
                (Value::Null, _) | (Value::Int(_), Kind::Integer { .. }) => true,
                // NaN equals nothing.
                (Value::Float(number), Kind::Float { .. }) if number.is_nan() => true,
                (value, kind) => admit(value.borrowed(), typed_as(kind), column, engine)
                    .is_ok_and(|admitted| admitted == value),
            };
            if !self.verbatim.contains(&column.name) && !(0..rows.len()).all(is_regular) {
                self.verbatim.push(column.name.clone());
            }
        }
    }
}

fn write_value(output: &mut Vec<u8>, value: &Value<'_>, kind: &Kind) {
    match value {
        Value::Float(number) if !number.is_finite() => tagged(output, "$float", &value.to_string()),
        Value::Float(number) if *kind == (Kind::Float { bits: 32 }) && has_short_form(*number) => {
            json(output, &(*number as f32))
        }
        Value::Text(text) if *kind == Kind::Json && can_stand_in_line(text) => {
            output.extend_from_slice(text.as_bytes())
        }
        Value::Text(text) if *kind == Kind::Json => tagged(output, "$json", text),
        Value::Bytes(bytes) => {
            output.extend_from_slice(br#"{"$binary":{"base64":""#);
            let start = output.len();
            output.resize(start + bytes.len().div_ceil(3) * 4, 0);
            BASE64_STANDARD
                .encode_slice(bytes, &mut output[start..])
                .expect("the room was just made");
            output.extend_from_slice(br#""}}"#);
        }
        plain => json(output, plain),
    }
}

/// Whether the digits of the 32-bit float lead back to it, even by way of a 64-bit one.
fn has_short_form(number: f64) -> bool {
    let mut digits = std::io::Cursor::new([0; 32]);
    let written = serde_json::to_writer(&mut digits, &(number as f32));
    let read = serde_json::from_slice::<f64>(&digits.get_ref()[..digits.position() as usize]);
    written.and(read).is_ok_and(|read| f64::from(read as f32) == number)
}

/// Whether a JSON document can be part of its row, and be read back with the very same text.
fn can_stand_in_line(document: &str) -> bool {
    let Some(inside) = document.strip_prefix(['{', '[']) else { return false };
    document.ends_with(['}', ']'])
        && !inside.trim_ascii_start().starts_with("\"$")
        && memchr::memchr2(b'\n', b'\r', document.as_bytes()).is_none()
        && !is_too_deep(document)
        && serde_json::from_str::<IgnoredAny>(document).is_ok()
}

fn tagged(output: &mut Vec<u8>, tag: &str, text: &str) {
    output.push(b'{');
    json(output, tag);
    output.push(b':');
    json(output, text);
    output.push(b'}');
}

fn json(output: &mut Vec<u8>, scalar: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(output, scalar).expect("a scalar can be written to memory");
}

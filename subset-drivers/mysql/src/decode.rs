//! Rows from the wire as values.

use std::{fmt::Write, sync::Arc};

use mysql_async::{Row, consts::ColumnType};
use subset_core::{Column, Kind, Rows, Value};

/// The collation id of byte strings.
const BINARY: u16 = 63;

/// Gathers rows into batches.
pub(crate) trait Collector: Send + 'static {
    type Batch: Send + 'static;

    fn columns(&self) -> &[Column];

    /// Whether text is to come in its column's own character set.
    fn wants_stored_bytes(&self) -> bool {
        false
    }

    /// Adds a row, and returns the batch if that fills it. An error says what is wrong with a value.
    fn push(&mut self, row: &Row) -> Result<Option<Self::Batch>, String>;

    /// The last batch, unless it is empty.
    fn finish(&mut self) -> Option<Self::Batch>;
}

pub(crate) struct Decoder {
    columns: Arc<[Column]>,
    rows: Rows,
    scratch: String,
}

impl Decoder {
    pub(crate) fn new(columns: Arc<[Column]>) -> Self {
        Self { rows: Rows::new(columns.clone()), columns, scratch: String::new() }
    }
}

impl Collector for Decoder {
    type Batch = Rows;

    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn push(&mut self, row: &Row) -> Result<Option<Rows>, String> {
        for (position, column) in self.columns.iter().enumerate() {
            self.rows.push(decode(row, position, column, &mut self.scratch)?);
        }
        Ok(self.rows.is_full().then(|| self.rows.take()))
    }

    fn finish(&mut self) -> Option<Rows> {
        (!self.rows.is_empty()).then(|| self.rows.take())
    }
}

/// One cell, in the form that its column's kind has. Text that the wire lacks is made in `scratch`.
pub(crate) fn decode<'a>(
    row: &'a Row,
    position: usize,
    column: &Column,
    scratch: &'a mut String,
) -> Result<Value<'a>, String> {
    use mysql_async::Value as Sent;
    let (Some(sent), Some(described)) = (row.as_ref(position), row.columns_ref().get(position))
    else {
        return Err(format!("the query returns nothing for column {}", column.name));
    };
    let kind = &column.kind;
    scratch.clear();
    match *sent {
        Sent::NULL => return Ok(Value::Null),
        Sent::Int(number) => return Ok(integer(number.into(), kind, scratch)),
        Sent::UInt(number) => return Ok(integer(number.into(), kind, scratch)),
        Sent::Float(number) => return Ok(Value::Float(number.into())),
        Sent::Double(number) => return Ok(Value::Float(number)),
        Sent::Bytes(ref bytes) if described.column_type() == ColumnType::MYSQL_TYPE_BIT => {
            let number = bytes.iter().fold(0, |high, &low| high << 8 | u64::from(low));
            return Ok(integer(number.into(), kind, scratch));
        }
        Sent::Bytes(ref bytes) if is_binary(described, kind) => return Ok(bytes[..].into()),
        Sent::Bytes(ref bytes) => {
            let text = str::from_utf8(bytes).map_err(|_| {
                format!(
                    "column {} holds text that is not valid UTF-8; repair it, or leave the row out",
                    column.name
                )
            })?;
            // An expression such as a sum or a union may make a decimal of any number.
            return Ok(match kind {
                Kind::Integer { .. } | Kind::Boolean => {
                    text.parse().map_or(text.into(), |number| integer(number, kind, scratch))
                }
                Kind::Float { .. } => text.parse().map_or(text.into(), Value::Float),
                _ => text.into(),
            });
        }
        Sent::Date(year, month, day, hours, minutes, seconds, micros) => {
            let _ = write!(scratch, "{year:04}-{month:02}-{day:02}");
            if described.column_type() != ColumnType::MYSQL_TYPE_DATE {
                scratch.push(' ');
                clock(scratch, hours.into(), minutes, seconds, micros);
                // The session's time zone is UTC. A zero date is no instant, and has no offset.
                if matches!(kind, Kind::Instant { .. }) && month != 0 {
                    scratch.push_str("+00:00");
                }
            }
        }
        Sent::Time(negative, days, hours, minutes, seconds, micros) => {
            scratch.push_str(if negative { "-" } else { "" });
            clock(scratch, days * 24 + u32::from(hours), minutes, seconds, micros);
        }
    }
    Ok(scratch.as_str().into())
}

fn is_binary(described: &mysql_async::Column, kind: &Kind) -> bool {
    match kind {
        Kind::Binary { .. } => true,
        // Numbers and JSON are labelled as bytes too.
        Kind::Other | Kind::Any => {
            described.character_set() == BINARY
                && !matches!(
                    described.column_type(),
                    ColumnType::MYSQL_TYPE_NEWDECIMAL | ColumnType::MYSQL_TYPE_JSON
                )
        }
        _ => false,
    }
}

fn integer<'a>(number: i128, kind: &Kind, scratch: &'a mut String) -> Value<'a> {
    match (kind, i64::try_from(number)) {
        (Kind::Boolean, Ok(flag @ (0 | 1))) => Value::Bool(flag == 1),
        (Kind::Decimal { .. } | Kind::Text { .. }, _) | (_, Err(_)) => {
            scratch.push_str(itoa::Buffer::new().format(number));
            scratch.as_str().into()
        }
        (_, Ok(number)) => Value::Int(number),
    }
}

fn clock(text: &mut String, hours: u32, minutes: u8, seconds: u8, micros: u32) {
    let _ = write!(text, "{hours:02}:{minutes:02}:{seconds:02}");
    if micros != 0 {
        let _ = write!(text, ".{micros:06}");
        text.truncate(text.trim_end_matches('0').len());
    }
}

//! Values in the form that every driver reads and writes, and batches of them.

use std::{borrow::Cow, fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::Column;

/// One cell. Its column's [`Kind`](crate::Kind) decides the variant and, for text, the spelling.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected a number, a string or a boolean (with dates in quotes)")]
pub enum Value<'a> {
    /// SQL `NULL`.
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A floating-point number.
    Float(f64),
    /// Text, and every kind that is spelled as text: decimals, dates, UUIDs, JSON, arrays.
    Text(Cow<'a, str>),
    /// Binary data.
    Bytes(Cow<'a, [u8]>),
}

impl Value<'_> {
    /// Whether this is SQL `NULL`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The same value, borrowing its text or bytes from this one.
    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            Self::Bytes(bytes) => Value::Bytes(Cow::Borrowed(bytes)),
            plain => plain.clone(),
        }
    }

    /// The same value, owning its text or bytes.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(flag),
            Self::Int(number) => Value::Int(number),
            Self::Float(number) => Value::Float(number),
            Self::Text(text) => Value::Text(Cow::Owned(text.into_owned())),
            Self::Bytes(bytes) => Value::Bytes(Cow::Owned(bytes.into_owned())),
        }
    }
}

/// The value as PostgreSQL reads it from text: `true`, `1.5`, `-Infinity`, `\x00ff`.
impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => formatter.write_str("NULL"),
            Self::Bool(flag) => flag.fmt(formatter),
            Self::Int(number) => number.fmt(formatter),
            Self::Float(f64::INFINITY) => formatter.write_str("Infinity"),
            Self::Float(f64::NEG_INFINITY) => formatter.write_str("-Infinity"),
            Self::Float(number) => write!(formatter, "{number:?}"),
            Self::Text(text) => formatter.write_str(text),
            Self::Bytes(bytes) => write!(formatter, "\\x{}", hex::encode(bytes)),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl<'a> From<$source> for Value<'a> {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i32 => Int, u32 => Int, i64 => Int, f64 => Float);
value_from!(&'a str => Text, String => Text, &'a [u8] => Bytes, Vec<u8> => Bytes);

/// A batch of rows, held in three buffers so that a cell costs no allocation.
///
/// ```
/// use subset_core::{Column, Kind, Rows, Value};
///
/// let mut rows = Rows::new([Column::new("id", Kind::BIGINT), Column::new("name", Kind::TEXT)]);
/// rows.extend([Value::Int(1), "Jane".into()]);
/// assert_eq!((rows.len(), rows.get(0, 1)), (1, "Jane".into()));
/// ```
#[derive(Clone)]
pub struct Rows {
    columns: Arc<[Column]>,
    cells: Vec<Cell>,
    text: String,
    bytes: Vec<u8>,
}

#[derive(Clone, Copy)]
enum Cell {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(usize, usize),
    Bytes(usize, usize),
}

impl Rows {
    /// The size at which [`is_full`](Self::is_full) asks for the batch to be sent on.
    pub const FULL_BYTES: usize = 512 * 1024;

    /// An empty batch with these columns.
    pub fn new(columns: impl Into<Arc<[Column]>>) -> Self {
        Self { columns: columns.into(), cells: Vec::new(), text: String::new(), bytes: Vec::new() }
    }

    /// The columns of each row, in order.
    pub fn columns(&self) -> &Arc<[Column]> {
        &self.columns
    }

    /// Appends one cell. A row is complete once it has a cell for each column.
    pub fn push(&mut self, value: Value<'_>) {
        self.cells.push(match value {
            Value::Null => Cell::Null,
            Value::Bool(flag) => Cell::Bool(flag),
            Value::Int(number) => Cell::Int(number),
            Value::Float(number) => Cell::Float(number),
            Value::Text(text) => {
                self.text.push_str(&text);
                Cell::Text(self.text.len() - text.len(), self.text.len())
            }
            Value::Bytes(bytes) => {
                self.bytes.extend_from_slice(&bytes);
                Cell::Bytes(self.bytes.len() - bytes.len(), self.bytes.len())
            }
        });
    }

    /// The number of complete rows.
    pub fn len(&self) -> usize {
        self.cells.len().checked_div(self.columns.len()).unwrap_or(0)
    }

    /// Whether there is no complete row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the batch is large enough to send on. Ask between rows.
    pub fn is_full(&self) -> bool {
        self.cells.len() * size_of::<Cell>() + self.text.len() + self.bytes.len()
            >= Self::FULL_BYTES
    }

    /// Moves the rows out, and leaves an empty batch with the same columns.
    pub fn take(&mut self) -> Self {
        let empty = Self::new(self.columns.clone());
        std::mem::replace(self, empty)
    }

    /// The same cells under other columns, of which there must be as many.
    #[must_use]
    pub fn with_columns(self, columns: Arc<[Column]>) -> Self {
        Self { columns, ..self }
    }

    /// A batch of these rows and columns, each by position.
    ///
    /// # Panics
    ///
    /// If the batch has no such row or column.
    #[must_use]
    pub fn select(&self, rows: impl IntoIterator<Item = usize>, columns: &[usize]) -> Self {
        let mut selected = Self::new(
            columns.iter().map(|&column| self.columns[column].clone()).collect::<Vec<_>>(),
        );
        selected.extend(
            rows.into_iter()
                .flat_map(|row| columns.iter().map(move |&column| self.get(row, column))),
        );
        selected
    }

    /// One cell.
    ///
    /// # Panics
    ///
    /// If the batch has no such row.
    pub fn get(&self, row: usize, column: usize) -> Value<'_> {
        self.value(self.cells[row * self.columns.len() + column])
    }

    /// The cells of one row.
    ///
    /// # Panics
    ///
    /// If the batch has no such row.
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = Value<'_>> + Clone {
        let width = self.columns.len();
        self.cells[row * width..][..width].iter().map(|cell| self.value(*cell))
    }

    /// Each row's cells.
    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = impl ExactSizeIterator<Item = Value<'_>> + Clone> {
        (0..self.len()).map(|row| self.row(row))
    }

    fn value(&self, cell: Cell) -> Value<'_> {
        match cell {
            Cell::Null => Value::Null,
            Cell::Bool(flag) => Value::Bool(flag),
            Cell::Int(number) => Value::Int(number),
            Cell::Float(number) => Value::Float(number),
            Cell::Text(start, end) => self.text[start..end].into(),
            Cell::Bytes(start, end) => self.bytes[start..end].into(),
        }
    }
}

impl<'a> Extend<Value<'a>> for Rows {
    fn extend<I: IntoIterator<Item = Value<'a>>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

/// Shows the shape only: row values stay out of logs.
impl fmt::Debug for Rows {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Rows({} x {})", self.len(), self.columns.len())
    }
}

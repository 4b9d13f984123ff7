//! Rows on their way in: by the bulk protocol into a temporary table, and from there by one
//! statement into the real one.
//!
//! A bulk load straight into the table would check a self-reference batch by batch, and lacks
//! encoders for several types. One `INSERT … SELECT` has neither fault and keeps constraints
//! trusted, and the connection is free for queries between batches.

use std::sync::Arc;

use subset_core::{Column, Rows, TableName, Value};
use subset_executor::{Error, Result};
use tiberius::{ColumnData, TokenRow};

use super::Insert;
use crate::{
    session::SqlServerSession,
    statements::landing as sql,
    types::{self, Carrier},
};

/// Longer values go as parameters. In a bulk load tiberius refuses any over 64 KiB, and servers are
/// reported to refuse large ones: <https://github.com/tiberius-rs/tiberius/issues/322>.
const MOST_BULK_BYTES: usize = 8000;
/// A request has at most 2,100 parameters, and `sp_executesql` takes some for itself. With two or
/// more in a row, this also keeps a `VALUES` list within its 1,000 rows.
const MOST_PARAMETERS: usize = 2000;

/// The rows that have values for the same columns.
struct Shape {
    positions: Vec<usize>,
    rows: u64,
}

pub struct Landing<'a> {
    session: &'a SqlServerSession,
    name: String,
    table: TableName,
    columns: Arc<[Column]>,
    carriers: Vec<Carrier>,
    /// Empty until the temporary table is made, so that a table with no rows costs no round trip.
    shapes: Vec<Shape>,
    /// For each column, whether it has had text beyond ASCII.
    beyond_ascii: Vec<bool>,
}

impl<'a> Landing<'a> {
    pub async fn new(
        session: &'a SqlServerSession,
        table: TableName,
        columns: Arc<[Column]>,
    ) -> Self {
        let number = session.loader.lock().await.next_number();
        Self {
            session,
            name: format!("#subset_landing_{number}"),
            table,
            carriers: columns.iter().map(Carrier::of).collect(),
            shapes: Vec::new(),
            beyond_ascii: vec![false; columns.len()],
            columns,
        }
    }

    fn action(&self) -> String {
        format!("loading {}", self.table)
    }

    fn column_error(&self, column: &str, problem: &str) -> Error {
        Error::Column {
            table: self.table.clone(),
            column: column.to_owned(),
            problem: problem.to_owned(),
        }
    }

    /// Counts a batch under its shape, and returns the shape's number.
    fn shape_of(&mut self, rows: &Rows) -> Result<usize> {
        let position = |column: &Column| {
            let found = self.columns.iter().position(|known| known.name == column.name);
            found.ok_or_else(|| {
                self.column_error(&column.name, "it is not among the columns being loaded")
            })
        };
        let positions = rows.columns().iter().map(position).collect::<Result<Vec<_>>>()?;
        let known = self.shapes.iter().position(|shape| shape.positions == positions);
        let number = known.unwrap_or_else(|| {
            self.shapes.push(Shape { positions, rows: 0 });
            self.shapes.len() - 1
        });
        self.shapes[number].rows += rows.len() as u64;
        Ok(number)
    }

    pub async fn send(&mut self, rows: &Rows) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let action = self.action();
        let mut connection = self.session.connection.lock().await;
        if self.shapes.is_empty() {
            connection.run(&action, &sql::create(&self.name, &self.columns)).await?;
        }
        let shape = self.shape_of(rows)?;
        let mut blank = vec![ColumnData::I32(Some(shape as i32))];
        blank.extend(self.carriers.iter().filter_map(|&carrier| encode(Value::Null, carrier)));
        let (mut bulk, mut long) = (Vec::with_capacity(rows.len()), Vec::new());
        for row in rows.iter() {
            let mut cells = blank.clone();
            for (value, &position) in row.zip(&self.shapes[shape].positions) {
                self.beyond_ascii[position] |=
                    matches!(&value, Value::Text(text) if !text.is_ascii());
                cells[position + 1] = encode(value, self.carriers[position]).ok_or_else(|| {
                    self.column_error(&self.columns[position].name, "a value is not of its type")
                })?;
            }
            if cells.iter().any(is_too_long_for_bulk) {
                long.push(cells);
            } else {
                let mut token = TokenRow::with_capacity(cells.len());
                cells.into_iter().for_each(|cell| token.push(cell));
                bulk.push(token);
            }
        }
        if !bulk.is_empty() {
            connection.bulk_load(&action, &self.name, bulk).await?;
        }
        for chunk in long.chunks((MOST_PARAMETERS / blank.len()).max(1)) {
            let (insert, parameters) = sql::insert_values(&self.name, chunk);
            connection.run_with(&action, &insert, &parameters).await?;
        }
        Ok(())
    }

    /// Fails if a column's code page lacks a character of its text.
    pub async fn check_text(&self) -> Result<()> {
        for (position, column) in self.columns.iter().enumerate() {
            if !self.beyond_ascii[position] || !types::is_narrow(column) {
                continue;
            }
            let query = sql::first_lossy(&self.name, &self.columns, position, &self.key().await);
            let action = self.action();
            let found: Vec<String> =
                self.session.connection.lock().await.answers(&action, &query).await?;
            if let Some(key) = found.first() {
                return Err(Error::Value {
                    table: self.table.clone(),
                    column: column.name.clone(),
                    key: key.strip_prefix(", ").unwrap_or("no key").to_owned(),
                    problem: "the column's code page lacks one of its characters, which nvarchar would hold"
                        .to_owned(),
                });
            }
        }
        Ok(())
    }

    async fn key(&self) -> Vec<usize> {
        let loader = self.session.loader.lock().await;
        let key = loader.tables.get(&self.table).and_then(|table| table.key()).unwrap_or_default();
        key.iter()
            .filter_map(|name| self.columns.iter().position(|column| column.name == *name))
            .collect()
    }

    /// The statements that move the rows, each with the number that it should store. Rows that bring
    /// their identity go first, so that the server does not hand it to a row that has none.
    pub fn inserts(&self) -> Vec<(Insert<'_>, u64)> {
        let mut shapes: Vec<_> = self.shapes.iter().enumerate().collect();
        shapes.sort_by_key(|(_, shape)| {
            !shape.positions.iter().any(|&position| self.columns[position].generation.is_counter())
        });
        let insert = |(number, shape): (usize, &Shape)| {
            let sql = sql::insert(&self.name, &self.table, &self.columns, number, &shape.positions);
            (Insert { table: &self.table, sql }, shape.rows)
        };
        shapes.into_iter().map(insert).collect()
    }

    pub fn update(&self, key_columns: usize) -> String {
        sql::update(&self.name, &self.table, &self.columns, key_columns)
    }

    pub fn row_count(&self) -> u64 {
        self.shapes.iter().map(|shape| shape.rows).sum()
    }

    pub async fn remove(&self) -> Result<()> {
        if self.shapes.is_empty() {
            return Ok(());
        }
        self.session.run(&self.action(), &sql::drop(&self.name)).await
    }
}

fn encode(value: Value<'_>, carrier: Carrier) -> Option<ColumnData<'_>> {
    Some(match (carrier, value) {
        (Carrier::Bit, Value::Null) => ColumnData::Bit(None),
        (Carrier::Bit, Value::Bool(flag)) => ColumnData::Bit(Some(flag)),
        (Carrier::Integer, Value::Null) => ColumnData::I64(None),
        (Carrier::Integer, Value::Int(number)) => ColumnData::I64(Some(number)),
        (Carrier::Float, Value::Null) => ColumnData::F64(None),
        (Carrier::Float, Value::Float(number)) => ColumnData::F64(Some(number)),
        (Carrier::Bytes, Value::Null) => ColumnData::Binary(None),
        (Carrier::Bytes, Value::Bytes(bytes)) => ColumnData::Binary(Some(bytes)),
        (Carrier::Spelled | Carrier::Text, Value::Null) => ColumnData::String(None),
        (Carrier::Spelled | Carrier::Text, Value::Text(text)) => ColumnData::String(Some(text)),
        (Carrier::Spelled | Carrier::Text, Value::Int(number)) => {
            ColumnData::String(Some(number.to_string().into()))
        }
        _ => return None,
    })
}

fn is_too_long_for_bulk(cell: &ColumnData<'_>) -> bool {
    match cell {
        // UTF-16 takes at most two bytes for each of UTF-8.
        ColumnData::String(Some(text)) => text.len() * 2 > MOST_BULK_BYTES,
        ColumnData::Binary(Some(bytes)) => bytes.len() > MOST_BULK_BYTES,
        _ => false,
    }
}

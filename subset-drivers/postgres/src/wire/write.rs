//! Streams batches into a table through `COPY … FROM STDIN`.

use std::{pin::Pin, sync::Arc};

use bytes::Bytes;
use futures::{SinkExt, StreamExt, TryStreamExt, stream};
use subset_core::{Column, TableName};
use subset_executor::{
    Result,
    driver::{Batch, Input},
};
use tokio_postgres::CopyInSink;

use super::{format, text};
use crate::{
    connection::{Connection, Fault},
    sql,
};

/// The server reports a bad row only when the `COPY` ends, so a long one is ended now and then.
const BYTES_PER_COPY: usize = 256 << 20;
/// Client and server each hold a whole message in memory, so a huge row is sent in pieces.
const BYTES_PER_MESSAGE: usize = 1 << 20;

/// Where the rows go.
pub struct Destination {
    /// The quoted name of the table.
    pub table: String,
    /// Whether this transaction has truncated it, so that rows can be written as already vacuumed.
    pub freeze: bool,
}

impl Destination {
    pub fn new(table: &TableName) -> Self {
        Self { table: sql::table(table), freeze: false }
    }
}

pub fn same_names(left: &[Column], right: &[Column]) -> bool {
    left.iter().map(|column| &column.name).eq(right.iter().map(|column| &column.name))
}

struct Writer {
    sink: Pin<Box<CopyInSink<Bytes>>>,
    columns: Arc<[Column]>,
    binary: bool,
    sent: usize,
}

impl Writer {
    async fn start(
        connection: &Connection,
        destination: &Destination,
        columns: Arc<[Column]>,
        format: Option<&str>,
    ) -> Result<Self, Fault> {
        let Destination { table, freeze } = destination;
        let (names, option) = (sql::column_list(&columns), format::option(format));
        let statement = format!("COPY {table} ({names}) FROM STDIN ({option}, FREEZE {freeze})");
        let mut sink = connection.copy_in(statement).await?;
        let binary = format == Some(format::BINARY);
        if binary {
            sink.feed(Bytes::from_static(format::BINARY_HEADER)).await?;
        }
        Ok(Self { sink, columns, binary, sent: 0 })
    }

    async fn finish(writer: Option<Self>, connection: &Connection) -> Result<u64, Fault> {
        let Some(Self { mut sink, binary, .. }) = writer else { return Ok(0) };
        if binary {
            sink.feed(Bytes::from_static(format::BINARY_TRAILER)).await?;
        }
        let stored = sink.as_mut().finish().await;
        connection.answered();
        Ok(stored?)
    }
}

/// Whether the rows may be spread over several statements.
#[derive(Clone, Copy, PartialEq)]
pub enum Statements {
    Several,
    /// They may refer to one another under a live foreign key. All batches have the same columns.
    One,
}

/// Returns the number of rows. An input with none costs no round trip.
pub async fn copy(
    connection: &Connection,
    destination: &Destination,
    mut input: Input<'_>,
    statements: Statements,
) -> Result<u64> {
    let action = format!("loading {}", input.table);
    let explain = |fault: Fault| connection.explain(&action, &fault);
    let (mut current, mut given, mut stored) = (None::<Writer>, 0, 0);
    while let Some(batch) = input.batches.try_next().await? {
        if batch.row_count() == 0 {
            continue;
        }
        given += batch.row_count();
        let (bytes, columns, format) = match batch {
            Batch::Rows(rows) => (text::encode(&rows).into(), rows.columns().clone(), None),
            Batch::Encoded { bytes, .. } => (bytes, input.columns.clone(), input.format.as_deref()),
        };
        let ended = current.take_if(|writer| {
            !same_names(&writer.columns, &columns)
                || writer.binary != (format == Some(format::BINARY))
                || statements == Statements::Several && writer.sent > BYTES_PER_COPY
        });
        stored += Writer::finish(ended, connection).await.map_err(explain)?;
        let writer = match &mut current {
            Some(writer) => writer,
            None => current.insert(
                Writer::start(connection, destination, columns, format).await.map_err(explain)?,
            ),
        };
        writer.sent += bytes.len();
        for piece in bytes.chunks(BYTES_PER_MESSAGE) {
            writer
                .sink
                .send(bytes.slice_ref(piece))
                .await
                .map_err(|error| explain(error.into()))?;
        }
    }
    stored += Writer::finish(current, connection).await.map_err(explain)?;
    if stored != given {
        tracing::debug!(table = %input.table, given, stored, "a trigger turned rows away");
    }
    Ok(given)
}

/// Waits for the input's first row, and leaves it there.
pub async fn has_rows(input: &mut Input<'_>) -> Result<bool> {
    while let Some(batch) = input.batches.try_next().await? {
        if batch.row_count() > 0 {
            let rest = std::mem::replace(&mut input.batches, stream::empty().boxed());
            input.batches = stream::iter([Ok(batch)]).chain(rest).boxed();
            return Ok(true);
        }
    }
    input.batches = stream::empty().boxed();
    Ok(false)
}

//! A session, and its reading half.

use std::sync::Arc;

use futures::{FutureExt, StreamExt, TryStreamExt, future, stream};
use rusqlite::{Connection, types::ValueRef};
use subset_core::{Column, Definition, Dialect, Kind, Query, Rows, Schema, TableName, Value};
use subset_executor::{
    Error, Failure, Result,
    driver::{Batch, Identity, Read, Session, Source, Stream, async_trait},
};
use tokio::sync::mpsc;

use crate::{SQL, catalog, definition, error::Outcome, link::Link, worker::Worker};

const BATCHES_AHEAD: usize = 4;

pub(crate) struct SqliteSession {
    pub(crate) worker: Worker,
}

impl SqliteSession {
    pub(crate) async fn source(worker: Worker) -> Result<Box<dyn Source>> {
        worker.call("opening the source", Link::start_reading).await?;
        Ok(Box::new(Self { worker }))
    }

    fn stream(
        &self,
        action: String,
        statements: Vec<String>,
        columns: Arc<[Column]>,
    ) -> Stream<'_, Rows> {
        let (sender, mut receiver) = mpsc::channel(BATCHES_AHEAD);
        let reading = async move {
            let named = action.clone();
            let job = move |link: &mut Link| {
                select(link, &named, statements, Rows::new(columns), &sender)
            };
            self.worker.call(&action, job).await
        };
        let failure = reading.into_stream().filter_map(|end| future::ready(end.err().map(Err)));
        let batches = stream::poll_fn(move |context| receiver.poll_recv(context)).map(Ok);
        stream::select(failure, batches).boxed()
    }
}

/// Sends the statements' rows in batches, until they end or nobody listens.
fn select(
    connection: &Connection,
    action: &str,
    statements: Vec<String>,
    mut batch: Rows,
    sender: &mpsc::Sender<Rows>,
) -> Outcome<()> {
    let columns = batch.columns().clone();
    let refuse = |failure, message: String| Err(Error::database(action, failure, message).into());
    for sql in statements {
        if sender.is_closed() {
            return Ok(());
        }
        let mut statement = connection.prepare(&sql)?;
        drop(sql);
        // SQLite counts `COMMIT` and `ATTACH` as read-only too, but they return no columns.
        if !statement.readonly() || statement.column_count() == 0 {
            return refuse(Failure::Permission, "a query may only read".to_owned());
        }
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            for (position, column) in columns.iter().enumerate() {
                batch.push(match row.get_ref(position)? {
                    ValueRef::Null => Value::Null,
                    ValueRef::Integer(flag @ (0 | 1)) if matches!(column.kind, Kind::Boolean) => {
                        Value::Bool(flag == 1)
                    }
                    ValueRef::Integer(number) => Value::Int(number),
                    ValueRef::Real(number) => Value::Float(number),
                    ValueRef::Blob(bytes) => bytes.into(),
                    ValueRef::Text(bytes) => match str::from_utf8(bytes) {
                        Ok(text) => text.into(),
                        Err(_) => return refuse(Failure::Data, not_utf8(column)),
                    },
                });
            }
            if batch.is_full() && sender.blocking_send(batch.take()).is_err() {
                return Ok(());
            }
        }
    }
    if !batch.is_empty() {
        let _ = sender.blocking_send(batch);
    }
    Ok(())
}

fn not_utf8(column: &Column) -> String {
    format!(
        "column {} holds text that is not valid UTF-8; repair it, store it as a BLOB, or leave the row out",
        column.name
    )
}

#[async_trait]
impl Session for SqliteSession {
    fn dialect(&self) -> Option<Dialect> {
        Some(SQL)
    }

    async fn identity(&self) -> Result<Identity> {
        self.worker.call("identifying the file", |link| Ok(Identity::new(link.identity()))).await
    }

    async fn schema(&self) -> Result<Schema> {
        self.worker.call("reading the schema", |link| catalog::schema(link)).await
    }

    fn query(&self, query: Query) -> Stream<'_, Rows> {
        self.stream("running a query".to_owned(), vec![query.sql], query.columns)
    }
}

#[async_trait]
impl Source for SqliteSession {
    /// SQLite has no rights, but a table may need a function or collation that this connection lacks.
    async fn check_readable(&self, tables: &[TableName]) -> Result<()> {
        let tables = tables.to_vec();
        let check = move |link: &mut Link| {
            for table in tables {
                link.prepare(&format!("SELECT 1 FROM {}", SQL.quote_table(&table)))
                    .map_err(|error| crate::error::explain(&format!("reading {table}"), error))?;
            }
            Ok(())
        };
        self.worker.call("checking the tables", check).await
    }

    async fn definition(&self, tables: &[TableName]) -> Result<Option<Definition>> {
        let tables = tables.to_vec();
        let read = move |link: &mut Link| definition::read(link, &tables).map(Some);
        self.worker.call("reading the tables' definitions", read).await
    }

    fn read(&self, read: Read) -> Stream<'_, Batch> {
        let action = format!("reading {}", read.table);
        self.stream(action, read.statements, read.columns).map_ok(Batch::Rows).boxed()
    }
}

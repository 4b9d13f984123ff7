//! Reading: the schema, the DDL and rows.

use futures::{FutureExt, StreamExt, future, stream};
use rusqlite::{Connection, types::ValueRef};
use subset_core::{Definition, Dialect, Kind, Query, Rows, Schema, TableName, Value};
use subset_executor::{
    Result,
    driver::{Identity, Session, Source, Stream, async_trait},
};
use tokio::sync::mpsc;

use crate::{SQL, catalog, client::Client};

#[async_trait]
impl Session for Client {
    fn dialect(&self) -> Option<Dialect> {
        Some(SQL)
    }

    async fn identity(&self) -> Result<Identity> {
        Ok(Identity::new(&self.real_path))
    }

    async fn schema(&self) -> Result<Schema> {
        self.call("reading the schema", catalog::schema).await
    }

    fn query(&self, query: Query) -> Stream<'_, Rows> {
        let (sender, mut receiver) = mpsc::channel(2);
        let job = self.call("running a query", move |it| send_rows(it, &query, &sender));
        let failure = job.into_stream().filter_map(|end| future::ready(end.err().map(Err)));
        let batches = stream::poll_fn(move |context| receiver.poll_recv(context));
        stream::select(failure, batches.map(Ok)).boxed()
    }
}

#[async_trait]
impl Source for Client {
    /// Whoever can open the file can read all of it.
    async fn check_readable(&self, _tables: &[TableName]) -> Result<()> {
        Ok(())
    }

    /// A file has one schema, so a run takes all of its tables.
    async fn definition(&self, _tables: &[TableName]) -> Result<Option<Definition>> {
        self.call("reading the definitions", catalog::definition).await.map(Some)
    }
}

/// Stops early if the stream is dropped.
fn send_rows(
    connection: &Connection,
    query: &Query,
    sender: &mpsc::Sender<Rows>,
) -> rusqlite::Result<()> {
    let mut batch = Rows::new(query.columns.clone());
    let mut statement = connection.prepare(&query.sql)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        for (position, column) in query.columns.iter().enumerate() {
            batch.push(match row.get_ref(position)? {
                ValueRef::Null => Value::Null,
                ValueRef::Integer(flag @ 0..=1) if column.kind == Kind::Boolean => {
                    (flag == 1).into()
                }
                ValueRef::Integer(number) => number.into(),
                ValueRef::Real(number) => number.into(),
                text @ ValueRef::Text(_) => text.as_str()?.into(),
                ValueRef::Blob(bytes) => bytes.into(),
            });
        }
        if batch.is_full() && sender.blocking_send(batch.take()).is_err() {
            return Ok(());
        }
    }
    if !batch.is_empty() {
        sender.blocking_send(batch).ok();
    }
    Ok(())
}

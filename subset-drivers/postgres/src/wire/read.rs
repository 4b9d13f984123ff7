//! Runs a `SELECT` as `COPY … TO STDOUT`, and gathers its rows, one to a message, into batches.

use std::{pin::Pin, sync::Arc};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use subset_core::{Query, Rows};
use subset_executor::{
    Error, Failure, Result,
    driver::{Batch, Stream},
};
use tokio_postgres::CopyOutStream;

use super::{format, text};
use crate::connection::Lease;

const BATCH_BYTES: usize = 128 * 1024;

/// A `COPY` under way. It gives its connection back at its end.
pub struct Reader {
    copy: Option<(Pin<Box<CopyOutStream>>, Arc<Lease>)>,
    action: String,
}

impl Reader {
    pub async fn start(
        lease: Arc<Lease>,
        action: String,
        select: &str,
        format: Option<&str>,
    ) -> Result<Self> {
        let sql = format!("COPY ({select}\n) TO STDOUT ({})", format::option(format));
        let messages = lease.copy_out(sql).await.map_err(|fault| lease.explain(&action, &fault))?;
        Ok(Self { copy: Some((messages, lease)), action })
    }

    async fn next(&mut self) -> Result<Option<Bytes>> {
        let Some((messages, lease)) = &mut self.copy else { return Ok(None) };
        let message = messages.try_next().await;
        let message = message.map_err(|error| lease.explain(&self.action, &error.into()));
        if !matches!(message, Ok(Some(_))) {
            lease.answered();
            self.copy = None;
        }
        message
    }
}

/// The rows of `query`, decoded.
pub fn rows<'a>(
    lease: impl Future<Output = Result<impl Into<Arc<Lease>> + Send>> + Send + 'a,
    action: String,
    query: Query,
) -> Stream<'a, Rows> {
    let started = async move {
        let reader = Reader::start(lease.await?.into(), action, &query.sql, None).await?;
        Ok(stream::try_unfold((reader, query.columns), |(mut reader, columns)| async move {
            let mut rows = Rows::new(columns.clone());
            while !rows.is_full()
                && let Some(line) = reader.next().await?
            {
                text::decode(&line, &columns, &mut rows).ok_or_else(|| {
                    let problem =
                        format!("a row does not have the {} columns expected", columns.len());
                    Error::database(&reader.action, Failure::Statement, problem)
                })?;
            }
            Ok((!rows.is_empty()).then_some((rows, (reader, columns))))
        }))
    };
    stream::once(started).map(|batches: Result<_>| batches).try_flatten().boxed()
}

/// The rows of a reader that was started in `format`, as they came.
pub fn encoded(reader: Reader, format: &str) -> Stream<'static, Batch> {
    let binary = format == format::BINARY;
    let header = if binary { format::BINARY_HEADER.len() } else { 0 };
    let batches =
        stream::try_unfold((reader, header), move |(mut reader, mut header)| async move {
            let (mut bytes, mut rows) = (Vec::new(), 0);
            while bytes.len() < BATCH_BYTES
                && let Some(message) = reader.next().await?
            {
                let row = message.slice(std::mem::take(&mut header).min(message.len())..);
                if rows == 0 && row.len() >= BATCH_BYTES {
                    // A huge row goes on as it is, to spare a copy of it.
                    return Ok(Some((Batch::Encoded { bytes: row, rows: 1 }, (reader, header))));
                }
                if !(binary && row == format::BINARY_TRAILER) {
                    bytes.extend_from_slice(&row);
                    rows += 1;
                }
            }
            Ok((rows > 0).then(|| (Batch::Encoded { bytes: bytes.into(), rows }, (reader, header))))
        });
    batches.boxed()
}

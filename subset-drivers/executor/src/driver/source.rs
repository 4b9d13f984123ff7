//! The reading half of a driver.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use subset_core::{Column, Definition, Dialect, Query, TableName};

use super::{Batch, Session, Stream};
use crate::{Error, Result};

/// A read-only session on one snapshot. No statement run through it can write, whatever a user's
/// predicate calls.
#[async_trait]
pub trait Source: Session {
    /// Fails unless every row of these tables can be read: a missing right is an error here, and so
    /// is row-level security that would hide rows.
    async fn check_readable(&self, tables: &[TableName]) -> Result<()>;

    /// The engine's own DDL for these tables and for the types, functions, views and triggers that
    /// go with them, with no owners, grants, credentials or links to other servers. It has no
    /// foreign key to a table outside `tables`. `None` if the source keeps no DDL.
    async fn definition(&self, tables: &[TableName]) -> Result<Option<Definition>>;

    /// Where a source of files has a table, or first names one of its columns, as `file` or
    /// `file:line:column`. The runner puts it before an error about that name.
    fn origin(&self, _table: &TableName, _column: Option<&str>) -> Option<String> {
        None
    }

    /// How many streams can be read at once, all on the one snapshot.
    fn readers(&self) -> usize {
        1
    }

    /// The encodings in which [`read`](Self::read) can pass rows on without decoding them, best
    /// first. The runner offers them to the target and does not interpret them.
    fn formats(&self) -> Vec<String> {
        Vec::new()
    }

    /// Streams a table's chosen rows. The default runs the request's statements in turn.
    ///
    /// A source of files may give a batch only some of the columns, for rows that have no value for
    /// the others. The target then uses their defaults.
    fn read(&self, read: Read) -> Stream<'_, Batch> {
        let Read { table, columns, statements, .. } = read;
        let with_table = move |mut error| {
            if let Error::Database { action, .. } = &mut error {
                *action = format!("reading {table}");
            }
            error
        };
        stream::iter(statements)
            .flat_map(move |sql| self.query(Query::new(sql, columns.clone())))
            .map_ok(Batch::Rows)
            .map_err(with_table)
            .boxed()
    }
}

/// A request for rows of one table.
#[derive(Clone)]
#[non_exhaustive]
pub struct Read {
    /// The table.
    pub table: TableName,
    /// The columns to read, as the source has them.
    pub columns: Arc<[Column]>,
    /// The columns that will receive them, in the same order. A source whose files have no types
    /// converts to these, so that its errors can name a line.
    pub destination: Arc<[Column]>,
    /// The engine that `destination` belongs to. `None` if the values keep the source's types.
    pub engine: Option<Dialect>,
    /// `SELECT`s that together return each chosen row once. A source with no dialect gets none,
    /// and returns every row.
    pub statements: Vec<String>,
    /// One of [`Source::formats`], or `None` for [`Batch::Rows`].
    pub format: Option<String>,
    /// What a source of files does about a row that lacks a column.
    pub omissions: Omissions,
}

/// What a source of files does about a row that has no value for a column. By default the column
/// is left out of the row's batch, and it is an error if the target could not fill it in.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Omissions {
    /// Whether a row may lack even a NOT NULL column with no default.
    pub any_column: bool,
    /// The destination's counter columns, each with the highest number that the target keeps. If
    /// other rows go beyond that, the counter could repeat them, so the source numbers on from them.
    pub counters: Vec<(String, i64)>,
}

impl Read {
    /// A request for decoded rows.
    pub fn new(table: TableName, columns: Arc<[Column]>, statements: Vec<String>) -> Self {
        Self {
            table,
            destination: columns.clone(),
            columns,
            engine: None,
            statements,
            format: None,
            omissions: Omissions::default(),
        }
    }
}

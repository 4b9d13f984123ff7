//! What a driver implements. It speaks its wire protocol; the runner decides what happens when.
//!
//! Methods take `&self` and may be called concurrently. A driver with one connection queues the
//! calls: a stream takes the connection when it is first polled, and frees it when it ends or is
//! dropped. The runner never waits on a second call while it holds a half-read stream of the same
//! session, unless [`Source::readers`] allows it.

mod source;
mod staging;
mod target;

use std::{fmt::Debug, ops::Deref, sync::Arc};

pub use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
pub use source::{Omissions, Read, Source};
pub use staging::{InsertSelect, Staging};
use subset_core::{Dialect, Query, Rows, Schema};
pub use target::{Input, Load, LoadTable, Loading, Order, TableState, Target};

use crate::{Error, Result};

/// A stream of batches that borrows its session. It does no work until it is polled, and buffers
/// only a few batches ahead of its reader.
pub type Stream<'a, T> = BoxStream<'a, Result<T>>;

/// A place that holds tables: a database on a server, a file or an archive.
///
/// It holds settings, not connections, so it can serve many runs. Its `Debug` output must not show
/// a password.
#[async_trait]
pub trait Database: Debug + Send + Sync {
    /// Its URL, with no password.
    fn describe(&self) -> String;

    /// Opens a read-only session in which every read sees one snapshot.
    async fn source(&self) -> Result<Box<dyn Source>>;

    /// Opens a session for loading. This writes nothing and creates no file.
    async fn target(&self) -> Result<Box<dyn Target>>;
}

macro_rules! forward_database {
    ($($pointer:ident),*) => {$(
        #[async_trait]
        impl<D: Database + ?Sized> Database for $pointer<D> {
            fn describe(&self) -> String {
                self.deref().describe()
            }

            async fn source(&self) -> Result<Box<dyn Source>> {
                self.deref().source().await
            }

            async fn target(&self) -> Result<Box<dyn Target>> {
                self.deref().target().await
            }
        }
    )*};
}

forward_database!(Arc, Box);

/// What sources and targets have in common. Dropping a session stops its queries on the server.
#[async_trait]
pub trait Session: Send + Sync {
    /// The SQL that [`query`](Self::query) runs. Files that run none have no dialect.
    fn dialect(&self) -> Option<Dialect>;

    /// Which database this is, however its URL was spelled.
    async fn identity(&self) -> Result<Identity>;

    /// Reads the catalogue, in a number of round trips that does not grow with the tables. Tables
    /// and references come sorted by name, and each reference lists its parent's columns.
    async fn schema(&self) -> Result<Schema>;

    /// Runs a `SELECT`. Each batch has the query's columns, decoded as their kinds say. In a target
    /// it sees the rows loaded so far.
    fn query(&self, query: Query) -> Stream<'_, Rows>;
}

/// What tells one database from another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity {
    /// Equal for two sessions exactly when they reach the same database on the same running server.
    pub instance: String,
    /// Marks that a database shares with its replicas and physical clones.
    pub lineage: Vec<String>,
}

impl Identity {
    /// A database that shares nothing with any other.
    pub fn new(instance: impl Into<String>) -> Self {
        Self { instance: instance.into(), lineage: Vec::new() }
    }
}

/// Rows on their way from a source to a target.
#[derive(Clone)]
pub enum Batch {
    /// Decoded values, which every driver reads and writes.
    Rows(Rows),
    /// A piece of a byte stream in a format that both sides agreed on. See [`Source::formats`].
    Encoded {
        /// The bytes.
        bytes: Bytes,
        /// The number of rows in them.
        rows: u64,
    },
}

impl Batch {
    /// The number of rows.
    pub fn row_count(&self) -> u64 {
        match self {
            Self::Rows(rows) => rows.len() as u64,
            Self::Encoded { rows, .. } => *rows,
        }
    }

    /// The decoded rows, for a reader that agreed on no format.
    ///
    /// # Errors
    ///
    /// If the source's driver sent encoded ones all the same.
    pub fn into_rows(self) -> Result<Rows> {
        match self {
            Self::Rows(rows) => Ok(rows),
            Self::Encoded { .. } => Err(Error::unsupported(
                "the source's driver sent encoded rows unasked",
                "report this to its authors",
            )),
        }
    }
}

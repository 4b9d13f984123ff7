//! The loading session.
//!
//! Its first connection holds one transaction from start to end, and in it the lock that shuts out
//! other runs. Most loads happen in that transaction. A large one into tables that are all missing
//! is spread over [workers](parallel), and undone by way of a [journal].

mod create;
mod cycle;
mod existing;
mod hooks;
mod indexes;
mod journal;
mod parallel;
mod rebuild;
mod sequences;
mod serial;
mod staging;
mod values;
mod views;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::FutureExt;
pub use journal::JOURNAL;
use parallel::ParallelLoad;
use serial::SerialLoad;
use subset_core::{Column, Dialect, Query, Rows, Schema, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{Identity, Input, Load, Loading, Order, Session, Staging, Stream, Target},
};

use crate::{
    catalog,
    connection::{Access, Connection, Lease, Origin, Pool, lock},
    wire::{format, read, write},
};

/// The advisory lock that a run holds on its database: "subset" in ASCII.
const RUN_LOCK: i64 = 0x7375_6273_6574;
/// In a load on one connection, one table is written and the others are read ahead.
const TABLES_UNDER_WAY: usize = 3;

pub struct PostgresTarget {
    origin: Origin,
    version: u32,
    connection: Arc<Connection>,
    /// Queues the calls on `connection`.
    queue: Pool,
    state: Mutex<State>,
}

#[derive(Clone)]
enum State {
    Idle,
    Serial(Arc<SerialLoad>),
    Parallel(Arc<ParallelLoad>),
}

fn not_begun() -> Error {
    Error::database("loading", Failure::Other, "no load is under way in this session")
}

impl PostgresTarget {
    pub async fn open(origin: &Origin) -> Result<Self> {
        let connection = Arc::new(origin.connect().await?);
        let version = connection.begin(Access::Write).await?;
        let queue = Pool::new(connection.clone(), Vec::new(), "");
        Ok(Self {
            origin: origin.clone(),
            version,
            connection,
            queue,
            state: Mutex::new(State::Idle),
        })
    }

    fn state(&self) -> State {
        lock(&self.state).clone()
    }

    fn serial(&self) -> Result<Arc<SerialLoad>> {
        match self.state() {
            State::Serial(load) => Ok(load),
            _ => Err(not_begun()),
        }
    }

    /// The session's own connection, inside its transaction.
    async fn main(&self) -> Result<Lease> {
        let lease = self.queue.lease().await;
        if !lease.in_transaction() {
            lease.begin(Access::Write).await?;
        }
        Ok(lease)
    }

    /// A connection that sees the rows loaded so far.
    async fn reader(&self) -> Result<Lease> {
        match self.state() {
            State::Parallel(load) => load.worker().await,
            _ => self.main().await,
        }
    }
}

#[async_trait]
impl Session for PostgresTarget {
    fn dialect(&self) -> Option<Dialect> {
        Some(Dialect::Postgres)
    }

    async fn identity(&self) -> Result<Identity> {
        catalog::identity(&*self.main().await?).await
    }

    async fn schema(&self) -> Result<Schema> {
        catalog::schema(&*self.main().await?, self.version).await
    }

    fn query(&self, query: Query) -> Stream<'_, Rows> {
        read::rows(self.reader().boxed(), "querying the target".to_owned(), query)
    }
}

#[async_trait]
impl Target for PostgresTarget {
    async fn claim(&self) -> Result<()> {
        const ACTION: &str = "claiming the target";
        let connection = self.main().await?;
        let request = format!("SELECT pg_advisory_xact_lock({RUN_LOCK}); {}", journal::find());
        let journals = match connection.select(ACTION, request).await {
            Err(Error::Database { failure: Failure::Busy, .. }) => {
                let problem = "another run is loading this database; try again once it has ended";
                return Err(Error::database(ACTION, Failure::Busy, problem));
            }
            found => found.map(|[journals]| journals)?,
        };
        for found in &journals {
            let journal = journal::Journal::left_behind(found)?;
            // The removal commits step by step, which would give up the lock on this connection.
            match self.origin.is_server() {
                true => journal.undo(&self.origin.connect().await?).await?,
                false => journal.undo(&connection).await?,
            }
        }
        Ok(())
    }

    async fn begin(&self, load: &Load) -> Result<Loading> {
        let connection = self.main().await?;
        if let Some(parallel) = ParallelLoad::prepare(&self.origin, load).await? {
            // Stored first, so that a rollback finds whatever the next step leaves.
            *lock(&self.state) = State::Parallel(parallel.clone());
            return parallel.begin().await;
        }
        let (serial, mut loading) = SerialLoad::begin(&connection, load).await?;
        if loading.order == Order::Any {
            loading.writers = TABLES_UNDER_WAY;
        }
        *lock(&self.state) = State::Serial(Arc::new(serial));
        Ok(loading)
    }

    fn choose_format(
        &self,
        offered: &[String],
        source: &[Column],
        target: &[Column],
    ) -> Option<String> {
        let needs_text = self.serial().is_ok_and(|load| load.inlines_cycles());
        format::choose(
            offered.iter().filter(|name| !needs_text || *name == format::TEXT),
            source,
            target,
        )
    }

    async fn insert(&self, mut inputs: Vec<Input<'_>>) -> Result<Vec<u64>> {
        match self.state() {
            State::Idle => Err(not_begun()),
            State::Serial(load) => {
                // The source starts on this table while another still has the connection.
                if let Some(first) = inputs.first_mut() {
                    write::has_rows(first).await?;
                }
                load.insert(&*self.main().await?, inputs).await
            }
            State::Parallel(load) => load.insert(inputs).await,
        }
    }

    async fn update(&self, table: &TableName, key_columns: usize, rows: Rows) -> Result<()> {
        match self.state() {
            State::Idle => Err(not_begun()),
            State::Serial(load) => {
                load.update(&*self.main().await?, table, key_columns, &rows).await
            }
            State::Parallel(load) => load.update(table, key_columns, &rows).await,
        }
    }

    fn staging(&self) -> Option<&dyn Staging> {
        Some(self)
    }

    async fn commit(&self) -> Result<Vec<String>> {
        let connection = self.main().await?;
        let left_out = match self.state() {
            State::Idle => connection.commit("committing", "").await.map(|()| Vec::new())?,
            State::Serial(load) => load.commit(&connection).await?,
            State::Parallel(load) => load.commit(&connection).await?,
        };
        *lock(&self.state) = State::Idle;
        Ok(left_out)
    }

    async fn rollback(&self) -> Result<()> {
        let undone = match self.state() {
            State::Parallel(load) => load.undo(&self.connection).await,
            _ => Ok(()),
        };
        *lock(&self.state) = State::Idle;
        self.connection.rollback().await;
        undone
    }
}

impl Drop for PostgresTarget {
    fn drop(&mut self) {
        // Without a runtime, the next run's claim does this.
        if let (State::Parallel(load), Ok(runtime)) =
            (self.state(), tokio::runtime::Handle::try_current())
        {
            let connection = self.connection.clone();
            runtime.spawn(async move {
                if let Err(error) = load.undo(&connection).await {
                    tracing::warn!(%error, "the next run will remove this one's unfinished tables");
                }
            });
        }
    }
}

//! The reading session: read-only transactions on one snapshot.
//!
//! Every call runs under a savepoint that is rolled back afterwards. That frees its locks, undoes
//! whatever a predicate has set, and lets the session outlive a failed query.

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use futures::{FutureExt, StreamExt, TryStreamExt, future::ok, stream};
use subset_core::{Definition, Dialect, Query, Rows, Schema, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{Batch, Identity, Read, Session, Source, Stream},
};

use crate::{
    catalog,
    connection::{Access, Connection, Lease, Origin, Pool},
    dump, sql,
    wire::{format, read},
};

const READERS: usize = 4;
const MARK: &str = "SAVEPOINT subset_read";
const RESET: &str = "ROLLBACK TO subset_read";

pub struct PostgresSource {
    pool: Pool,
    readers: usize,
    version: u32,
    pg_dump: Option<PathBuf>,
}

impl PostgresSource {
    pub async fn open(origin: &Origin, pg_dump: Option<PathBuf>) -> Result<Self> {
        let first = origin.connect().await?;
        let version = first.begin(Access::Read(None)).await?;
        let export = if origin.is_server() { "SELECT pg_export_snapshot()" } else { "" };
        let [snapshot] = first.select("taking a snapshot", format!("{export}; {MARK}")).await?;
        let others = snapshot.iter().flat_map(|snapshot| {
            (1..READERS).map(|_| join_snapshot(origin.clone(), snapshot.text(0).to_owned()).boxed())
        });
        let others: Vec<_> = others.collect();
        let readers = 1 + others.len();
        Ok(Self { pool: Pool::new(Arc::new(first), others, RESET), readers, version, pg_dump })
    }
}

async fn join_snapshot(origin: Origin, snapshot: String) -> Result<Connection> {
    let connection = origin.connect().await?;
    connection.begin(Access::Read(Some(&snapshot))).await?;
    connection.run("joining the snapshot", MARK).await?;
    Ok(connection)
}

#[async_trait]
impl Session for PostgresSource {
    fn dialect(&self) -> Option<Dialect> {
        Some(Dialect::Postgres)
    }

    async fn identity(&self) -> Result<Identity> {
        catalog::identity(&*self.pool.lease().await).await
    }

    async fn schema(&self) -> Result<Schema> {
        catalog::schema(&*self.pool.lease().await, self.version).await
    }

    fn query(&self, query: Query) -> Stream<'_, Rows> {
        read::rows(self.pool.lease().map(Ok), "querying the source".to_owned(), query)
    }
}

#[async_trait]
impl Source for PostgresSource {
    async fn check_readable(&self, tables: &[TableName]) -> Result<()> {
        const ACTION: &str = "checking the source's tables";
        let connection = self.pool.lease().await;
        let listed = sql::listed(tables);
        let rights = format!(
            "SELECT relation IS NULL, has_table_privilege(relation, 'SELECT'), row_security_active(relation),
                    (SELECT bool_and(has_column_privilege(relation, attnum, 'SELECT'))
                     FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped),
                    (SELECT relkind = 'p' FROM pg_class WHERE oid = relation)
             FROM {listed} ORDER BY position"
        );
        let [rights] = connection.select(ACTION, rights).await?;
        let mut locks = Vec::new();
        for (table, row) in tables.iter().zip(&rights) {
            let refuse = |failure, problem: &str| {
                Err(Error::database(format!("reading {table}"), failure, problem))
            };
            if row.flag(0) {
                return refuse(Failure::Statement, "the table does not exist");
            } else if row.flag(2) {
                return refuse(
                    Failure::Permission,
                    "row-level security would hide rows from this role; connect as a role with BYPASSRLS",
                );
            } else if row.flag(1) {
                locks.push(format!(
                    "{}{}",
                    if row.flag(4) { "" } else { "ONLY " },
                    sql::table(table)
                ));
            } else if !row.flag(3) {
                return refuse(
                    Failure::Permission,
                    "permission denied; grant this role SELECT on it",
                );
            }
        }
        if locks.is_empty() {
            return Ok(());
        }

        // A table that is truncated or rewritten looks empty to an older snapshot. The locks, kept
        // by a new savepoint, prevent that from now on, and a changed file shows if it is too late.
        let rewritten = format!(
            "LOCK {} IN ACCESS SHARE MODE; {MARK};
             SELECT oid::regclass FROM pg_class
             WHERE relkind = 'r' AND relfilenode <> pg_relation_filenode(oid)
               AND oid >= 16384 AND coalesce(pg_partition_root(oid), oid) IN (SELECT relation FROM {listed})",
            locks.join(", ")
        );
        let [rewritten] = connection.select(ACTION, rewritten).await?;
        rewritten.first().map_or(Ok(()), |row| {
            let problem = "it was truncated or rewritten as the run began; try again";
            Err(Error::database(format!("reading {}", row.text(0)), Failure::Busy, problem))
        })
    }

    async fn definition(&self, tables: &[TableName]) -> Result<Option<Definition>> {
        let lease = self.pool.lease().await;
        // pg_dump keeps this connection busy while the rows are being chosen.
        self.pool.open_another();
        dump::definition(lease, self.version, self.pg_dump.as_deref(), tables).await.map(Some)
    }

    fn readers(&self) -> usize {
        self.readers
    }

    fn formats(&self) -> Vec<String> {
        vec![format::BINARY.to_owned(), format::TEXT.to_owned()]
    }

    fn read(&self, request: Read) -> Stream<'_, Batch> {
        let Read { table, columns, statements, format, .. } = request;
        let batches = move |select: String, lease: Arc<Lease>| {
            let action = format!("reading {table}");
            let Some(format) = format.clone() else {
                let query = Query::new(select, columns.clone());
                return read::rows(ok(lease), action, query).map_ok(Batch::Rows).boxed();
            };
            let started = async move {
                let reader = read::Reader::start(lease, action, &select, Some(&format)).await;
                reader.map(|reader| read::encoded(reader, &format))
            };
            stream::once(started).try_flatten().boxed()
        };
        // One connection serves all the statements. Were it given up between two, a table that is
        // being read ahead could take it, and wait for this one to finish.
        let all = move |lease: Lease| {
            let lease = Arc::new(lease);
            stream::iter(statements).flat_map(move |select| batches(select, lease.clone()))
        };
        self.pool.lease().map(all).flatten_stream().boxed()
    }
}

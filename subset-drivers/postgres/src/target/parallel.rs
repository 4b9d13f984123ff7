//! A large load into tables that are all missing, on several connections.
//!
//! Tables are created bare and committed, so that they can be loaded side by side. Then all indexes
//! are built side by side, and then all foreign keys checked, the largest table's first each time.
//! Indexing small tables earlier would only leave the largest to finish alone.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{FutureExt, future::try_join_all};
use subset_core::{Phase, Rows, Statement, Table, TableName};
use subset_executor::{
    Result,
    driver::{Input, Load, Loading, Order, TableState},
};
use tokio::time::timeout;

use super::{create::Creator, indexes::Builds, journal::Journal, not_begun, sequences, values};
use crate::{
    connection::{Access, Connection, Lease, Origin, Pool, lock},
    sql,
    wire::write::{self, Destination, Statements},
};

const WORKERS: usize = 4;
/// Below this many rows, more connections and commits cost more than they save.
const MANY_ROWS: u64 = 50_000;
/// The guess for a table whose size is not known.
const UNKNOWN_ROWS: u64 = 5_000;
/// The most tables or statements for one transaction, since the server's table of locks is small.
const AT_ONCE: usize = 200;
/// A pooler with no server connection to spare accepts a client, and keeps its first query waiting.
const POOLER_PATIENCE: Duration = Duration::from_secs(3);

pub struct ParallelLoad {
    origin: Origin,
    /// Gone once the load is being undone, which closes the connections and stops their queries.
    workers: Mutex<Option<Arc<Pool>>>,
    journal: Journal,
    creator: Creator,
    tables: HashMap<TableName, Table>,
    partitioned: Mutex<HashSet<TableName>>,
    /// The rows of each table that has any.
    written: Mutex<HashMap<TableName, u64>>,
}

/// A worker inside a new transaction, which is rolled back unless [`finish`] commits it.
async fn start(workers: &Pool, access: Access<'_>) -> Result<Lease> {
    let mut worker = workers.lease().await;
    worker.reset = "ROLLBACK".to_owned();
    worker.begin(access).await?;
    Ok(worker)
}

/// Runs `sql` and commits. The run's last commit makes this one durable, so it waits for no disk.
async fn finish(mut worker: Lease, action: &str, sql: &str) -> Result<()> {
    worker.commit(action, &format!("{sql}\n; SET LOCAL synchronous_commit = off")).await?;
    worker.reset.clear();
    Ok(())
}

async fn transact(workers: &Pool, action: &str, sql: String) -> Result<()> {
    if sql.is_empty() {
        return Ok(());
    }
    finish(start(workers, Access::Write).await?, action, &sql).await
}

fn batch<'a>(statements: impl IntoIterator<Item = &'a Statement>) -> String {
    sql::batch(statements.into_iter().map(|statement| &statement.sql))
}

impl ParallelLoad {
    /// `None` if the load is better done, or can only be done, in one transaction. It writes nothing.
    pub async fn prepare(origin: &Origin, load: &Load) -> Result<Option<Arc<Self>>> {
        let rows = load.tables.iter().map(|table| table.expected_rows.unwrap_or(UNKNOWN_ROWS));
        let is_large =
            rows.fold(0, u64::saturating_add) >= MANY_ROWS || load.tables.len() > AT_ONCE;
        let all_missing = load.tables.iter().all(|table| table.state == TableState::Missing);
        if !(is_large && all_missing && origin.is_server()) {
            return Ok(None);
        }
        let creator = Creator::new(load)?;
        let Ok(first) = origin.connect().await else { return Ok(None) };
        let Ok(place) = timeout(POOLER_PATIENCE, Journal::place(&first)).await else {
            return Ok(None);
        };
        let Some(journal) = place? else { return Ok(None) };

        let connect = |origin: Origin| async move { origin.connect().await }.boxed();
        let others = (1..WORKERS).map(|_| connect(origin.clone())).collect();
        Ok(Some(Arc::new(Self {
            origin: origin.clone(),
            workers: Mutex::new(Some(Arc::new(Pool::new(Arc::new(first), others, "")))),
            journal,
            creator,
            tables: load
                .tables_where(|_| true)
                .map(|table| (table.name.clone(), table.clone()))
                .collect(),
            partitioned: Mutex::default(),
            written: Mutex::default(),
        })))
    }

    fn workers(&self) -> Result<Arc<Pool>> {
        lock(&self.workers).clone().ok_or_else(not_begun)
    }

    pub async fn begin(&self) -> Result<Loading> {
        const ACTION: &str = "creating tables";
        let workers = self.workers()?;
        transact(&workers, ACTION, self.journal.create()).await?;
        self.create(Phase::BeforeRows).await?;
        let request = "SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'p'";
        let [partitioned] = workers.lease().await.select(ACTION, request).await?;
        let name = |row: &crate::connection::Record| TableName::qualified(row.text(0), row.text(1));
        *lock(&self.partitioned) = partitioned.iter().map(name).collect();
        let mut loading = Loading::new(Order::Any);
        loading.writers = WORKERS - 1;
        Ok(loading)
    }

    /// Runs a phase whose statements may make objects of their own, and enters those in the journal.
    async fn create(&self, phase: Phase) -> Result<()> {
        const ACTION: &str = "creating tables";
        for statements in self.creator.phases(|other| other == phase).chunks(AT_ONCE) {
            let worker = start(&*self.workers()?, Access::IsolatedWrite).await?;
            worker.run(ACTION, self.journal.enter(false)).await?;
            self.creator.run(&worker, statements).await?;
            finish(worker, ACTION, &self.journal.enter(true)).await?;
        }
        Ok(())
    }

    pub async fn insert(&self, inputs: Vec<Input<'_>>) -> Result<Vec<u64>> {
        let mut counts = Vec::new();
        for mut input in inputs {
            let (table, action) = (input.table.clone(), format!("loading {}", input.table));
            if !write::has_rows(&mut input).await? {
                counts.push(0);
                continue;
            }
            let is_first = !lock(&self.written).contains_key(&table);
            let freeze = is_first
                && self.tables.contains_key(&table)
                && !lock(&self.partitioned).contains(&table);
            let destination = Destination { table: sql::table(&table), freeze };
            let worker = self.worker().await?;
            if freeze {
                worker.run(&action, format!("TRUNCATE ONLY {}", destination.table)).await?;
            }
            let rows = write::copy(&worker, &destination, input, Statements::Several).await?;
            finish(worker, &action, "").await?;
            *lock(&self.written).entry(table).or_default() += rows;
            counts.push(rows);
        }
        Ok(counts)
    }

    /// A connection that sees the rows loaded so far.
    pub async fn worker(&self) -> Result<Lease> {
        start(&*self.workers()?, Access::Write).await
    }

    pub async fn update(&self, table: &TableName, key_columns: usize, rows: &Rows) -> Result<()> {
        let sql = values::update(self.tables.get(table).ok_or_else(not_begun)?, key_columns, rows)?;
        finish(self.worker().await?, &format!("updating {table}"), &sql).await
    }

    pub async fn commit(&self, connection: &Connection) -> Result<Vec<String>> {
        let workers = self.workers()?;
        self.add_indexes(&workers).await?;
        self.add_references(&workers).await?;

        let written: Vec<_> =
            lock(&self.written).keys().filter_map(|name| self.tables.get(name)).collect();
        let mut last = Vec::new();
        for tables in written.chunks(AT_ONCE) {
            last.push(sequences::moves(&*start(&workers, Access::Write).await?, tables).await?);
        }
        self.create(Phase::AfterRows).await?;
        last.push(self.journal.discard());
        connection.commit("committing", &sql::batch(last)).await?;
        Ok(self.creator.left_out())
    }

    async fn add_indexes(&self, workers: &Pool) -> Result<()> {
        let mut by_table = HashMap::<_, Vec<_>>::new();
        for statement in self.creator.phases(|phase| phase == Phase::Indexes) {
            by_table.entry(statement.table.as_ref()).or_default().push(statement);
        }
        let rows = |table: Option<&TableName>| lock(&self.written).get(table?).copied();
        let mut tables = Vec::from_iter(by_table);
        tables.sort_by_key(|&(table, _)| (Reverse(rows(table)), table));
        let (filled, empty) = tables.split_at(tables.partition_point(|it| rows(it.0).is_some()));

        let mut jobs = Vec::new();
        for (table, statements) in filled {
            let action = sql::join(table.iter().map(|table| format!("indexing {table}")), "");
            jobs.push((action, Builds::new(statements, rows(*table) >= Some(MANY_ROWS))));
        }
        for tables in empty.chunks(AT_ONCE / 8) {
            let statements = tables.iter().flat_map(|(_, statements)| statements).copied();
            jobs.push(("indexing".to_owned(), Builds::new(&Vec::from_iter(statements), false)));
        }
        let build = async |(action, builds): (String, Builds)| {
            let together = builds.together.into_iter().map(|sql| transact(workers, &action, sql));
            try_join_all(together).await?;
            transact(workers, &action, builds.last).await
        };
        try_join_all(jobs.into_iter().map(build)).await.map(drop)
    }

    /// Adding a foreign key locks both tables, but checking one that was added `NOT VALID` does not.
    async fn add_references(&self, workers: &Pool) -> Result<()> {
        const ACTION: &str = "adding foreign keys";
        let has_rows = |statement: &Statement| {
            statement.table.as_ref().is_some_and(|table| lock(&self.written).contains_key(table))
        };
        let can_wait = |statement: &&Statement| {
            let is_partitioned = statement
                .table
                .as_ref()
                .is_some_and(|table| lock(&self.partitioned).contains(table));
            has_rows(statement)
                && !is_partitioned
                && !statement.sql.contains(" NOT VALID")
                && !statement.sql.contains(" NOT ENFORCED")
        };
        let (later, at_once): (Vec<_>, Vec<_>) =
            self.creator.phases(|phase| phase == Phase::References).into_iter().partition(can_wait);
        for statements in later.chunks(AT_ONCE) {
            let unchecked =
                statements.iter().map(|statement| format!("{} NOT VALID", statement.sql));
            transact(workers, ACTION, sql::batch(unchecked)).await?;
        }
        if !later.is_empty() {
            // The constraints for a referenced table's partitions are checked with their parent.
            // With no statistics yet, the server would hash where merging two indexes is far faster.
            let request = format!(
                "SELECT string_agg(format('SET LOCAL enable_hashjoin = %L; ALTER TABLE %s VALIDATE CONSTRAINT %I',
                     NOT EXISTS (SELECT FROM pg_index WHERE indrelid = conrelid AND indpred IS NULL
                                 AND conkey = ARRAY[indkey[0]]),
                     conrelid::regclass, conname), ';')
                 FROM pg_constraint WHERE contype = 'f' AND NOT convalidated AND conparentid = 0
                   AND conrelid IN (SELECT relation FROM {})
                 GROUP BY conrelid ORDER BY pg_relation_size(conrelid) DESC",
                sql::listed(later.iter().filter_map(|statement| statement.table.as_ref()))
            );
            let [checks] = workers.lease().await.select(ACTION, request).await?;
            try_join_all(
                checks.iter().map(|row| transact(workers, ACTION, row.text(0).to_owned())),
            )
            .await?;
        }
        for statements in at_once.chunks(AT_ONCE) {
            transact(workers, ACTION, batch(statements.iter().copied())).await?;
        }
        Ok(())
    }

    /// Stops the workers and removes what the run created. `main` is the session's own connection.
    pub async fn undo(&self, main: &Connection) -> Result<()> {
        lock(&self.workers).take();
        // Whoever claims the target next does the removal, and normally that is this new session.
        main.rollback().await;
        let session = super::PostgresTarget::open(&self.origin).await?;
        subset_executor::driver::Target::claim(&session).await?;
        session.connection.rollback().await;
        Ok(())
    }
}

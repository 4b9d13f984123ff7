//! The writing half of a driver.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use subset_core::{
    Column, Definition, Dialect, Enforcement, Reference, Rows, Schema, Table, TableName, Triggers,
};

use super::{Batch, Session, Staging, Stream};
use crate::{Existing, Result};

/// A session that loads rows, all of them or none.
///
/// The runner calls [`claim`](Self::claim), reads the schema, calls [`begin`](Self::begin), inserts
/// and updates, and ends with [`commit`](Self::commit) or [`rollback`](Self::rollback). Dropping the
/// session before the commit rolls back too. A dry run takes no claim, and writes only to
/// [staging](Self::staging) tables.
#[async_trait]
pub trait Target: Session {
    /// The engine whose types and DDL the target takes. `None` keeps the source's, as an archive does.
    fn engine(&self) -> Option<Dialect> {
        self.dialect()
    }

    /// Shuts out other runs until the session ends, waiting a bounded time for one under way, and
    /// removes what a killed run left unfinished.
    async fn claim(&self) -> Result<()>;

    /// Those of these existing tables that hold a row.
    async fn tables_with_rows(&self, tables: &[&Table]) -> Result<Vec<TableName>> {
        crate::queries::tables_with_rows(self, tables).await
    }

    /// Checks, before any write, that the load can be done (rights, triggers, sequences). Then
    /// creates the missing tables bare, and empties those to be replaced, never by cascade.
    async fn begin(&self, load: &Load) -> Result<Loading>;

    /// Picks, from a source's [formats](super::Source::formats), one in which values of the `source`
    /// columns arrive unchanged in the `target` columns. `None` asks for decoded rows.
    fn choose_format(
        &self,
        _offered: &[String],
        _source: &[Column],
        _target: &[Column],
    ) -> Option<String> {
        None
    }

    /// Stores the rows exactly as given, counter columns included, and returns how many each input
    /// had. The runner calls it once for each table that it writes to, empty or not.
    ///
    /// Under [`Order::ParentsFirst`], the rows of one call may refer to one another in any order,
    /// within a table or across several: the driver loads them by the engine's own means. Read the
    /// inputs one after another.
    async fn insert(&self, inputs: Vec<Input<'_>>) -> Result<Vec<u64>>;

    /// Sets the other columns of the rows that match on the first `key_columns` columns, in a few
    /// statements for the whole batch. No column that the batch lacks may change.
    async fn update(&self, table: &TableName, key_columns: usize, rows: Rows) -> Result<()>;

    /// The means to merge rows by joins, which the replicator needs. Files have none.
    fn staging(&self) -> Option<&dyn Staging> {
        None
    }

    /// Gives created tables their indexes, constraints and triggers, moves counters past the stored
    /// keys (last, and never down) and commits. Returns what it could not create, a readable entry each.
    async fn commit(&self) -> Result<Vec<String>>;

    /// Leaves existing tables with the rows they had, and removes what the run created and nothing
    /// else. It may be called at any point, also after a failed or dropped call.
    async fn rollback(&self) -> Result<()>;
}

/// What a run is about to write. Every name in it is the target's.
#[derive(Clone, Debug)]
pub struct Load {
    /// The target as it will be: all of its own tables and references, and those to be created.
    pub schema: Schema,
    /// The run's tables.
    pub tables: Vec<LoadTable>,
    /// DDL in the target's dialect, if a table is missing and there is any. It may cover existing
    /// tables and objects too: the driver leaves those as they are.
    pub definition: Option<Definition>,
    /// What the caller chose for rows that are there. A target that is written whole shows no
    /// tables, and so decides by this.
    pub existing: Existing,
    /// Whether existing tables' triggers may fire.
    pub triggers: Triggers,
    /// Whether the indexes and foreign keys of existing empty tables may be dropped and rebuilt.
    pub rebuild: bool,
}

impl Load {
    /// The state of each of the run's tables.
    pub fn states(&self) -> HashMap<&TableName, TableState> {
        self.tables.iter().map(|it| (&self.schema.tables[it.position].name, it.state)).collect()
    }

    /// Those of these references that are declared, and that the load could break from either end.
    pub fn may_break(&self, references: &[Reference]) -> Vec<Reference> {
        let states = self.states();
        let may_break = |reference: &&Reference| {
            let parent = states.get(&reference.parent);
            reference.enforcement != Enforcement::Undeclared
                && (states.contains_key(&reference.child)
                    || matches!(parent, Some(TableState::Replaced | TableState::Kept)))
        };
        references.iter().filter(may_break).cloned().collect()
    }

    /// The run's tables that are in a state that `wanted` accepts.
    pub fn tables_where(
        &self,
        wanted: impl Fn(TableState) -> bool,
    ) -> impl Iterator<Item = &Table> {
        self.tables
            .iter()
            .filter(move |entry| wanted(entry.state))
            .map(|entry| &self.schema.tables[entry.position])
    }
}

/// One of the tables of a [`Load`].
#[derive(Clone, Debug)]
pub struct LoadTable {
    /// Its position among the tables of [`Load::schema`].
    pub position: usize,
    /// What it holds now, and what becomes of that.
    pub state: TableState,
    /// A guess at the number of rows to come.
    pub expected_rows: Option<u64>,
}

/// What a table of the run holds before the load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableState {
    /// It does not exist.
    Missing,
    /// It exists with no rows.
    Empty,
    /// It has rows, which [`Target::begin`] deletes.
    Replaced,
    /// It has rows, which stay and may be updated.
    Kept,
}

/// How a target wants the load that it has begun.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loading {
    /// The order that its constraints need.
    pub order: Order,
    /// How many inserts may be under way at once. Above 1 only with [`Order::Any`].
    pub writers: usize,
    /// Whether each table's rows must come in the order of its key.
    pub sorted: bool,
    /// Foreign keys that nothing checks during this load. The runner checks each in one query
    /// before the commit.
    pub unchecked: Vec<Reference>,
}

impl Loading {
    /// One writer, rows in any order, and no check left to the runner.
    pub fn new(order: Order) -> Self {
        Self { order, writers: 1, sorted: false, unchecked: Vec::new() }
    }
}

/// The order in which a target takes tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Any: no foreign key is checked until every row is in.
    Any,
    /// Parents first, with optional references in a cycle held back and then filled in.
    ParentsFirst,
    /// As `ParentsFirst`, but one insert takes a table's references to itself in any order, so
    /// none of those is held back.
    ParentTablesFirst,
}

/// The rows for one table.
pub struct Input<'a> {
    /// The table.
    pub table: TableName,
    /// The target's columns to fill. A batch of [`Batch::Rows`] has these columns, or some of them
    /// if the rest are to take their defaults.
    pub columns: Arc<[Column]>,
    /// The format that [`Target::choose_format`] picked, if the batches are encoded.
    pub format: Option<String>,
    /// The rows. An error in it must fail the insert, and be returned as it is.
    pub batches: Stream<'a, Batch>,
}

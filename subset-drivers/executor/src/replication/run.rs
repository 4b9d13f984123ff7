//! The state of a replication under way, and the calls that its steps share.

use std::collections::{HashMap, HashSet};

use futures::TryStreamExt;
use subset_core::{
    Query, Rows, TableName, Value,
    replication::{MergeSql, ReplicationPlan, Scratch},
};

use super::{Counts, MergedTable, ReplicateOptions, fates::Fate};
use crate::{
    Error, Result,
    driver::{Batch, Input, Staging, Stream, Target},
};

/// A replication between the target's `begin` and its commit.
pub(super) struct Run<'a> {
    pub plan: &'a ReplicationPlan,
    pub sql: MergeSql<'a>,
    pub target: &'a dyn Target,
    pub staging: &'a dyn Staging,
    pub options: &'a ReplicateOptions,
    /// For each table, the fate of each of the source's rows.
    pub fates: Vec<Vec<Fate>>,
    pub reports: Vec<MergedTable>,
    names: HashMap<Scratch, TableName>,
    prepared: HashSet<Scratch>,
}

impl<'a> Run<'a> {
    pub fn new(
        plan: &'a ReplicationPlan,
        sql: MergeSql<'a>,
        target: &'a dyn Target,
        staging: &'a dyn Staging,
        options: &'a ReplicateOptions,
    ) -> Self {
        let reports = plan.tables.iter().map(|merge| MergedTable {
            table: merge.table.name.clone(),
            key: merge.settings.key.clone(),
            counts: Counts::default(),
            changes: Vec::new(),
            mapping: None,
        });
        let (fates, reports) = (vec![Vec::new(); plan.tables.len()], reports.collect());
        let (names, prepared) = Default::default();
        Self { plan, sql, target, staging, options, fates, reports, names, prepared }
    }

    /// The tables that have this sort of staging table.
    pub fn tables_with(&self, sort: fn(usize) -> Scratch) -> Vec<usize> {
        (0..self.plan.tables.len()).filter(|&table| self.sql.has(sort(table))).collect()
    }

    pub fn has_rows(&self, table: usize, fate: Fate) -> bool {
        self.fates[table].contains(&fate)
    }

    pub async fn create(&mut self, scratch: Scratch) -> Result<()> {
        let (columns, keys) = (self.sql.columns(scratch), self.sql.joins(scratch));
        let name = self.staging.create_staging(&scratch.name(), &columns, &keys).await?;
        self.sql.created(scratch, &name);
        self.names.insert(scratch, name);
        Ok(())
    }

    /// Readies a staging table for joins, unless that is done or there is no such table.
    pub async fn prepare(&mut self, scratch: Scratch) -> Result<()> {
        match self.names.get(&scratch) {
            Some(name) if self.prepared.insert(scratch) => {
                self.staging.prepare_joins(name, &self.sql.joins(scratch)).await
            }
            _ => Ok(()),
        }
    }

    /// Sends batches, all with the columns of `shape`, to a staging table that exists.
    pub async fn upload(
        &self,
        scratch: Scratch,
        shape: &Rows,
        rows: Stream<'_, Rows>,
    ) -> Result<()> {
        let input = Input {
            table: self.names[&scratch].clone(),
            columns: shape.columns().clone(),
            format: None,
            batches: Box::pin(rows.map_ok(Batch::Rows)),
        };
        self.target.insert(vec![input]).await.map(drop)
    }

    /// Runs a statement about one table, which an error then names.
    pub async fn execute(&self, table: usize, sql: String) -> Result<u64> {
        self.staging.execute(sql).await.map_err(|error| self.about(table, error))
    }

    pub async fn fetch(&self, table: usize, query: Query) -> Result<Vec<Rows>> {
        self.target.query(query).try_collect().await.map_err(|error| self.about(table, error))
    }

    /// Passes each row of a query of `N` integers to `visit`, with `None` for NULL.
    pub async fn each<const N: usize>(
        &self,
        table: usize,
        query: Query,
        mut visit: impl FnMut([Option<i64>; N]) + Send,
    ) -> Result<()> {
        let mut batches = self.target.query(query);
        while let Some(rows) = batches.try_next().await.map_err(|error| self.about(table, error))? {
            for row in 0..rows.len() {
                visit(std::array::from_fn(|column| match rows.get(row, column) {
                    Value::Null => None,
                    Value::Int(number) => Some(number),
                    // An unsigned number that is out of reach, and has no successor here.
                    _ => Some(i64::MAX),
                }));
            }
        }
        Ok(())
    }

    /// The one row of a query of `N` integers.
    pub async fn one<const N: usize>(
        &self,
        table: usize,
        query: Query,
    ) -> Result<[Option<i64>; N]> {
        let mut only = [None; N];
        self.each(table, query, |row| only = row).await?;
        Ok(only)
    }

    pub async fn count(&self, table: usize, query: Query) -> Result<u64> {
        let [count] = self.one(table, query).await?;
        Ok(count.unwrap_or(0).unsigned_abs())
    }

    /// An error in the rows of a table.
    pub fn refuse(&self, table: usize, problem: String, remedy: impl Into<String>) -> Error {
        let table = self.plan.tables[table].table.name.clone();
        Error::Merge { table, problem, remedy: remedy.into() }
    }

    fn about(&self, table: usize, error: Error) -> Error {
        error.during(format!("merging rows into {}", self.plan.tables[table].table.name))
    }
}

/// A row's place, as a query gives it back.
pub(super) fn place(number: Option<i64>) -> Option<usize> {
    usize::try_from(number?).ok()
}

//! The writing half of a session.

use futures::{TryStreamExt, future};
use subset_core::{Rows, TableName};
use subset_executor::{
    Result,
    driver::{Input, Load, Loading, Order, Staging, Target, async_trait},
};

use crate::{link::Link, load, session::SqliteSession, write};

impl SqliteSession {
    async fn insert_table(&self, mut input: Input<'_>) -> Result<u64> {
        let action = format!("loading {}", input.table);
        let mut count = 0;
        let mut next = input.batches.try_next().await?;
        while let Some(batch) = next {
            let rows = batch.into_rows()?;
            count += rows.len() as u64;
            let table = input.table.clone();
            let stored = self.worker.call(&action, move |link| write::insert(link, &table, &rows));
            ((), next) = future::try_join(stored, input.batches.try_next()).await?;
        }
        self.worker.call(&action, move |link| load::build_indexes(link, &input.table)).await?;
        Ok(count)
    }
}

#[async_trait]
impl Target for SqliteSession {
    /// A killed run leaves only its journal, which SQLite rolls back here.
    async fn claim(&self) -> Result<()> {
        self.worker.call("locking the target", Link::start_writing).await
    }

    async fn begin(&self, load: &Load) -> Result<Loading> {
        let mut loading = Loading::new(Order::Any);
        loading.unchecked = load.may_break(&load.schema.references);
        let load = load.clone();
        self.worker.call("preparing the target", move |link| load::begin(link, &load)).await?;
        Ok(loading)
    }

    async fn insert(&self, inputs: Vec<Input<'_>>) -> Result<Vec<u64>> {
        let mut counts = Vec::new();
        for input in inputs {
            counts.push(self.insert_table(input).await?);
        }
        Ok(counts)
    }

    async fn update(&self, table: &TableName, key_columns: usize, rows: Rows) -> Result<()> {
        let (action, table) = (format!("updating {table}"), table.clone());
        self.worker.call(&action, move |link| write::update(link, &table, key_columns, &rows)).await
    }

    fn staging(&self) -> Option<&dyn Staging> {
        Some(self)
    }

    async fn commit(&self) -> Result<Vec<String>> {
        self.worker.call("committing", load::commit).await
    }

    async fn rollback(&self) -> Result<()> {
        self.worker.give_up();
        self.worker.call("rolling back", Link::rollback).await
    }
}

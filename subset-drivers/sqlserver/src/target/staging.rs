//! Merging by joins, through `#` tables.

use serde::Deserialize;
use subset_core::{Column, Table, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{InsertSelect, Staging, async_trait},
};

use super::Insert;
use crate::{
    session::SqlServerSession,
    statements::{self, counters},
    types,
};

/// The limits of a nonclustered index's key.
const MOST_KEY_BYTES: u32 = 1700;
const MOST_KEY_COLUMNS: usize = 32;

#[derive(Deserialize)]
struct Counter {
    next_key: i64,
    step: i64,
}

#[async_trait]
impl Staging for SqlServerSession {
    async fn create_staging(
        &self,
        name: &str,
        columns: &[Column],
        _keys: &[Vec<String>],
    ) -> Result<TableName> {
        let mut table = Table::new(TableName::bare(format!("#subset_staging_{name}")));
        table.columns = columns.to_vec();
        self.run("creating a staging table", &statements::create_staging(&table.name, columns))
            .await?;
        let name = table.name.clone();
        self.loader.lock().await.tables.insert(name.clone(), table);
        Ok(name)
    }

    /// A key too wide for an index is joined by hashing, from the statistics that the server makes.
    async fn prepare_joins(&self, staging: &TableName, keys: &[Vec<String>]) -> Result<()> {
        let mut loader = self.loader.lock().await;
        let mut indexes = Vec::new();
        for key in keys.iter().filter(|key| (1..=MOST_KEY_COLUMNS).contains(&key.len())) {
            let bytes = |name: &String| types::key_bytes(loader.tables.get(staging)?.get(name)?);
            if key
                .iter()
                .map(bytes)
                .sum::<Option<u32>>()
                .is_some_and(|bytes| bytes <= MOST_KEY_BYTES)
            {
                indexes.push(statements::index_staging(staging, loader.next_number(), key));
            }
        }
        self.run("indexing a staging table", &statements::batch(indexes)).await
    }

    async fn execute(&self, sql: String) -> Result<u64> {
        self.count("merging rows", &statements::counted(&sql)).await
    }

    async fn insert_selected(&self, inserts: Vec<InsertSelect>) -> Result<Vec<u64>> {
        let statements: Vec<_> = inserts
            .iter()
            .map(|InsertSelect { table, columns, select }| {
                let columns: Vec<_> = columns.iter().collect();
                Insert { table, sql: statements::insert(table, &columns, select) }
            })
            .collect();
        self.insert_together(&statements).await
    }

    async fn delete_together(&self, deletes: Vec<(TableName, String)>) -> Result<Vec<u64>> {
        self.delete_in_turn(&deletes).await
    }

    async fn draw_keys(
        &self,
        rows: &InsertSelect,
        column: &Column,
        count: u64,
    ) -> Result<Vec<i64>> {
        let table = &rows.table;
        if count == 0 {
            return Ok(Vec::new());
        }
        let action = format!("drawing keys of {table}");
        let spent =
            || Error::database(&action, Failure::Data, "its counter has too few values left");
        let sql = match &column.sequence {
            Some(sequence) => counters::draw_from_sequence(sequence, count),
            None => counters::reserve_identity(table),
        };
        let mut loader = self.loader.lock().await;
        let counter = self.connection.lock().await.records(&action, &sql).await?.pop();
        let Counter { mut next_key, step } = counter.ok_or_else(spent)?;
        // An identity does not move until the keys are inserted.
        if let Some(&undrawn) = loader.drawn.get(table).filter(|_| column.sequence.is_none()) {
            next_key = if step > 0 { next_key.max(undrawn) } else { next_key.min(undrawn) };
        }
        let count = i64::try_from(count).map_err(|_| spent())?;
        let end = count
            .checked_mul(step)
            .and_then(|span| next_key.checked_add(span))
            .ok_or_else(spent)?;
        if column.sequence.is_none() {
            loader.drawn.insert(table.clone(), end);
        }
        Ok((0..count).map(|position| next_key + position * step).collect())
    }
}

//! What a target offers so that rows can be merged into it by joins, inside its one transaction.

use async_trait::async_trait;
use subset_core::{Column, TableName};

use crate::Result;

/// Set-based writes, between [`Target::begin`](super::Target::begin) and the commit.
#[async_trait]
pub trait Staging: Send + Sync {
    /// Creates a table that only this session sees and that goes with it, and returns the name by
    /// which SQL and [`Target::insert`](super::Target::insert) reach it. Its columns have the given
    /// types and collations, accept NULL, and have no default or counter. `keys` is what
    /// [`prepare_joins`](Self::prepare_joins) will be given, for an engine that must index up front.
    async fn create_staging(
        &self,
        name: &str,
        columns: &[Column],
        keys: &[Vec<String>],
    ) -> Result<TableName>;

    /// Readies a filled staging table for joins on each of these sets of columns, by indexes or
    /// statistics. It must not end the transaction.
    async fn prepare_joins(&self, staging: &TableName, keys: &[Vec<String>]) -> Result<()>;

    /// Runs one `INSERT`, `UPDATE` or `DELETE`, and returns the number of rows that it matched.
    async fn execute(&self, sql: String) -> Result<u64>;

    /// Inserts the results of queries, counter columns included, and returns the count for each.
    /// The rows of one call may refer to one another in any order.
    async fn insert_selected(&self, inserts: Vec<InsertSelect>) -> Result<Vec<u64>>;

    /// Runs `DELETE`s, each given with its table, whose rows may refer to one another in any order,
    /// and returns the count for each.
    async fn delete_together(&self, deletes: Vec<(TableName, String)>) -> Result<Vec<u64>>;

    /// Draws values from a column's own counter, in a few round trips. No other writer gets them.
    /// `rows` names the table, and selects rows like those to be created, with their references
    /// not yet remapped, for an engine whose counter moves only for an insert.
    async fn draw_keys(&self, rows: &InsertSelect, column: &Column, count: u64)
    -> Result<Vec<i64>>;
}

/// `INSERT INTO table (columns) select`.
#[derive(Clone, Debug)]
pub struct InsertSelect {
    /// The table.
    pub table: TableName,
    /// The columns to fill.
    pub columns: Vec<Column>,
    /// A `SELECT` with one output for each column, and no `WITH`.
    pub select: String,
}

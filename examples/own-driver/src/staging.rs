//! Temporary tables and set-based writes, for the replicator.

use rusqlite::Connection;
use subset_core::{Column, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{InsertSelect, Staging, async_trait},
};

use crate::{SQL, client::Client};

#[async_trait]
impl Staging for Client {
    async fn create_staging(
        &self,
        name: &str,
        columns: &[Column],
        _keys: &[Vec<String>],
    ) -> Result<TableName> {
        let define = |column: &Column| {
            let fallback = if column.kind.is_integer() { "INTEGER" } else { "" };
            let type_name = column.type_name.as_deref().unwrap_or(fallback);
            let collation = column.collation.as_deref().unwrap_or("BINARY");
            format!("{} {type_name} COLLATE {collation}", SQL.quote(&column.name))
        };
        // The prefix keeps it from hiding a real table.
        let table = TableName::qualified("temp", format!("staging {name}"));
        let columns = columns.iter().map(define).collect::<Vec<_>>().join(", ");
        self.execute(format!("CREATE TABLE {} ({columns})", SQL.quote_table(&table))).await?;
        Ok(table)
    }

    async fn prepare_joins(&self, staging: &TableName, keys: &[Vec<String>]) -> Result<()> {
        for key in keys.iter().filter(|key| !key.is_empty()) {
            let index = SQL.quote(&format!("{} by {key:?}", staging.name));
            let (table, key) = (SQL.quote(&staging.name), SQL.quote_list(key));
            self.execute(format!("CREATE INDEX IF NOT EXISTS {index} ON {table} ({key})")).await?;
        }
        Ok(())
    }

    async fn execute(&self, sql: String) -> Result<u64> {
        Ok(self.call("merging rows", move |connection| connection.execute(&sql, [])).await? as u64)
    }

    async fn insert_selected(&self, inserts: Vec<InsertSelect>) -> Result<Vec<u64>> {
        let mut counts = Vec::new();
        for InsertSelect { table, columns, select } in inserts {
            let columns = SQL.quote_list(columns.iter().map(|column| &column.name));
            let sql =
                format!("INSERT OR ABORT INTO {} ({columns}) {select}", SQL.quote_table(&table));
            counts.push(self.execute(sql).await?);
        }
        Ok(counts)
    }

    async fn delete_together(&self, deletes: Vec<(TableName, String)>) -> Result<Vec<u64>> {
        let mut counts = Vec::new();
        for (_, sql) in deletes {
            counts.push(self.execute(sql).await?);
        }
        Ok(counts)
    }

    /// The load is the file's only writer, so every key past the highest is free.
    async fn draw_keys(
        &self,
        rows: &InsertSelect,
        column: &Column,
        count: u64,
    ) -> Result<Vec<i64>> {
        let (action, table) = (format!("drawing keys of {}", rows.table), rows.table.clone());
        let (name, column) = (table.name.clone(), column.name.clone());
        let stored = self.call(&action, move |it| highest_key(it, &name, &column)).await?;
        let mut drawn = self.drawn.lock().await;
        let highest = drawn.entry(table).or_default();
        let start = i64::max(*highest, stored);
        *highest = (start.checked_add_unsigned(count))
            .ok_or_else(|| Error::database(action, Failure::Data, "no integer is left"))?;
        Ok((start..*highest).map(|key| key + 1).collect())
    }
}

/// Under `AUTOINCREMENT`, the keys of deleted rows count too.
fn highest_key(connection: &Connection, table: &str, column: &str) -> rusqlite::Result<i64> {
    let mut keys = format!("SELECT {} AS n FROM {}", SQL.quote(column), SQL.quote(table));
    if let (.., true) = connection.column_metadata(None, table, column)? {
        let name = SQL.text_literal(table);
        keys += &format!(" UNION ALL SELECT seq FROM sqlite_sequence WHERE name = {name}");
    }
    connection.query_row(&format!("SELECT coalesce(max(n), 0) FROM ({keys})"), [], |row| row.get(0))
}

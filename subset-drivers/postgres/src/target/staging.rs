//! Temporary tables, and the set-based writes that merge them into a live database.

use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use subset_core::{Column, Dialect, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{InsertSelect, Staging},
};

use super::{PostgresTarget, hooks::Write, values};
use crate::{connection::Connection, sql};

/// The temporary tables of one load.
#[derive(Default)]
pub struct Scratch {
    count: AtomicUsize,
}

fn scratch_name(number: usize) -> TableName {
    TableName::qualified("pg_temp", format!("subset_staging_{number}"))
}

impl Scratch {
    pub async fn create(&self, connection: &Connection, columns: &[Column]) -> Result<TableName> {
        const ACTION: &str = "creating a temporary table";
        // A domain may refuse NULL, so its base type stands in for it.
        let types = sql::join(columns.iter().map(values::type_name).map(sql::text), ",");
        let bases = format!(
            "WITH RECURSIVE chain (position, type, name, depth) AS (
                 SELECT position, to_regtype(name)::oid, name, 0
                 FROM unnest(ARRAY[{types}]::text[]) WITH ORDINALITY AS given (name, position)
                 UNION ALL
                 SELECT position, typbasetype, format_type(typbasetype, typtypmod), depth + 1
                 FROM chain JOIN pg_type ON oid = type AND typtype = 'd')
             SELECT DISTINCT ON (position) name FROM chain ORDER BY position, depth DESC"
        );
        let [bases] = connection.select(ACTION, bases).await?;
        let definitions = columns.iter().zip(&bases).map(|(column, base)| {
            let collation = column.collation.as_ref().map(|name| format!(" COLLATE {name}"));
            format!("{} {}{}", sql::name(&column.name), base.text(0), collation.unwrap_or_default())
        });
        let name = scratch_name(self.count.fetch_add(1, Ordering::Relaxed));
        let create = format!(
            "CREATE TEMPORARY TABLE {} ({})",
            sql::table(&name),
            sql::join(definitions, ", ")
        );
        connection.run(ACTION, create).await.map(|_| name)
    }

    /// The statement that drops them all. `ON COMMIT DROP` would leave them in a caller's transaction.
    pub fn discard(&self) -> Option<String> {
        let names =
            (0..self.count.load(Ordering::Relaxed)).map(|number| sql::table(&scratch_name(number)));
        Some(sql::join(names, ", "))
            .filter(|names| !names.is_empty())
            .map(|names| format!("DROP TABLE {names}"))
    }
}

#[async_trait]
impl Staging for PostgresTarget {
    async fn create_staging(
        &self,
        _: &str,
        columns: &[Column],
        _: &[Vec<String>],
    ) -> Result<TableName> {
        self.serial()?.scratch.create(&*self.main().await?, columns).await
    }

    /// With statistics the server joins by hashing, which beats building an index to use once.
    async fn prepare_joins(&self, staging: &TableName, keys: &[Vec<String>]) -> Result<()> {
        let mut columns: Vec<_> = keys.iter().flatten().collect();
        columns.sort();
        columns.dedup();
        let columns = if columns.is_empty() {
            String::new()
        } else {
            format!("({})", Dialect::Postgres.quote_list(columns))
        };
        let analyze = format!("ANALYZE {} {columns}", sql::table(staging));
        self.main().await?.run("sampling a temporary table", analyze).await.map(drop)
    }

    async fn execute(&self, sql: String) -> Result<u64> {
        self.serial()?.execute(&*self.main().await?, sql).await
    }

    async fn insert_selected(&self, inserts: Vec<InsertSelect>) -> Result<Vec<u64>> {
        self.serial()?.insert_selected(&*self.main().await?, &inserts).await
    }

    async fn delete_together(&self, deletes: Vec<(TableName, String)>) -> Result<Vec<u64>> {
        self.serial()?.write_together(&*self.main().await?, Write::Delete, deletes).await
    }

    async fn draw_keys(
        &self,
        rows: &InsertSelect,
        column: &Column,
        count: u64,
    ) -> Result<Vec<i64>> {
        let action = format!("drawing keys for {}", rows.table);
        let Some(sequence) = &column.sequence else {
            return Err(Error::database(
                action,
                Failure::Statement,
                format!("no sequence feeds {}", column.name),
            ));
        };
        let request = format!(
            "SELECT string_agg(nextval({})::text, ' ') FROM generate_series(0, {count}::bigint - 1) AS draw GROUP BY draw / 100000",
            sql::text(sequence)
        );
        let [lists] = self.main().await?.select(&action, request).await?;
        let mut keys: Vec<i64> =
            lists.iter().flat_map(|list| list.text(0).split(' ')).flat_map(str::parse).collect();
        keys.sort_by_key(|key| key.unsigned_abs());
        Ok(keys)
    }
}

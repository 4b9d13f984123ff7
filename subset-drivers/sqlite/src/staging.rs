//! Merging by joins, through tables in the connection's `temp` database.

use subset_core::{Column, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{InsertSelect, Staging, async_trait},
};

use crate::{SQL, ddl::Clause, error::Outcome, link::Link, session::SqliteSession, types};

impl SqliteSession {
    /// Runs statements in the load's transaction, and returns the rows that each changed.
    async fn write_all(&self, action: &str, statements: Vec<String>) -> Result<Vec<u64>> {
        let job = move |link: &mut Link| statements.iter().map(|sql| write(link, sql)).collect();
        self.worker.call(action, job).await
    }
}

fn write(link: &Link, sql: &str) -> Outcome<u64> {
    link.check_writing()?;
    let changed = match sql.trim_start().split_once(char::is_whitespace) {
        Some((verb @ ("INSERT" | "UPDATE"), rest)) if !rest.starts_with("OR ") => {
            link.execute(&format!("{verb}{} {rest}", link.load.on_conflict()), [])?
        }
        _ => link.execute(sql, [])?,
    };
    Ok(changed as u64)
}

fn column_definition(column: &Column) -> String {
    let fallback = if column.kind.is_integer() { "INTEGER" } else { "" };
    let affinity = types::affinity(column.type_name.as_deref().unwrap_or(fallback));
    let collation = SQL.quote(column.collation.as_deref().unwrap_or("BINARY"));
    format!("{} {affinity} COLLATE {collation}", SQL.quote(&column.name))
}

/// The load holds the file's only write lock, so the keys after the highest one are its own.
fn draw_keys(link: &mut Link, table: TableName, column: &str, count: u64) -> Outcome<Vec<i64>> {
    link.check_writing()?;
    let sql =
        format!("SELECT coalesce(max({}), 0) FROM {}", SQL.quote(column), SQL.quote_table(&table));
    let mut highest: i64 = link.query_row(&sql, [], |row| row.get(0))?;
    highest = highest.max(link.load.drawn.get(&table).copied().unwrap_or(0));
    let sql = "SELECT sql FROM main.sqlite_schema WHERE type = 'table' AND name = ?";
    let statement: String = link.query_row(sql, [&table.name], |row| row.get(0))?;
    // Such a table never gives out the key of a deleted row again.
    let remembers = Clause::parse(&statement).mentions("AUTOINCREMENT");
    if remembers {
        let sql = "SELECT coalesce(max(seq), 0) FROM main.sqlite_sequence WHERE name = ?";
        highest = highest.max(link.query_row(sql, [&table.name], |row| row.get(0))?);
    }
    let Some(last) = highest.checked_add_unsigned(count) else {
        let message = "the new keys would pass the largest 64-bit integer";
        return Err(
            Error::database(format!("drawing keys of {table}"), Failure::Data, message).into()
        );
    };
    if remembers {
        link.execute("DELETE FROM main.sqlite_sequence WHERE name = ?", [&table.name])?;
        link.execute("INSERT INTO main.sqlite_sequence VALUES (?, ?)", (&table.name, last))?;
    }
    link.load.drawn.insert(table, last);
    Ok((highest..last).map(|key| key + 1).collect())
}

#[async_trait]
impl Staging for SqliteSession {
    async fn create_staging(
        &self,
        name: &str,
        columns: &[Column],
        _keys: &[Vec<String>],
    ) -> Result<TableName> {
        // A temporary table hides a real one of the same name.
        let table = TableName::qualified("temp", format!("subset_staging_{name}"));
        let columns: Vec<_> = columns.iter().map(column_definition).collect();
        let sql = format!("CREATE TABLE {} ({})", SQL.quote_table(&table), columns.join(", "));
        let create = move |link: &mut Link| {
            write(link, &sql)?;
            link.load.staging.push(table.clone());
            Ok(table)
        };
        self.worker.call("creating a staging table", create).await
    }

    async fn prepare_joins(&self, staging: &TableName, keys: &[Vec<String>]) -> Result<()> {
        let index = |key: &Vec<String>| {
            format!(
                "CREATE INDEX IF NOT EXISTS temp.{} ON {} ({})",
                SQL.quote(&format!("{} {key:?}", staging.name)),
                SQL.quote(&staging.name),
                SQL.quote_list(key)
            )
        };
        let statements = keys.iter().filter(|key| !key.is_empty()).map(index).collect();
        self.write_all("indexing a staging table", statements).await.map(drop)
    }

    async fn execute(&self, sql: String) -> Result<u64> {
        self.worker.call("merging rows", move |link| write(link, &sql)).await
    }

    async fn insert_selected(&self, inserts: Vec<InsertSelect>) -> Result<Vec<u64>> {
        let statement = |insert: &InsertSelect| {
            let columns = SQL.quote_list(insert.columns.iter().map(|column| &column.name));
            format!("INSERT INTO {} ({columns}) {}", SQL.quote_table(&insert.table), insert.select)
        };
        self.write_all("inserting staged rows", inserts.iter().map(statement).collect()).await
    }

    async fn delete_together(&self, deletes: Vec<(TableName, String)>) -> Result<Vec<u64>> {
        self.write_all("deleting rows", deletes.into_iter().map(|(_, sql)| sql).collect()).await
    }

    async fn draw_keys(
        &self,
        rows: &InsertSelect,
        column: &Column,
        count: u64,
    ) -> Result<Vec<i64>> {
        let action = format!("drawing keys of {}", rows.table);
        let (table, column) = (rows.table.clone(), column.name.clone());
        self.worker.call(&action, move |link| draw_keys(link, table, &column, count)).await
    }
}

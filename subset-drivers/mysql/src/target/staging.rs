//! Merging by joins, through temporary tables. Creating or dropping one does not commit; altering one does.

use subset_core::{Column, Kind, Reference, TableName};
use subset_executor::{
    Result,
    driver::{InsertSelect, Staging, async_trait},
};

use super::MySqlTarget;
use crate::SQL;

/// The characters of four bytes that an index holds, less some for its columns of fixed size.
const INDEX_CHARACTERS: usize = 700;
const INDEX_COLUMNS: usize = 16;

fn create(table: &TableName, columns: &[Column], keys: &[Vec<String>]) -> String {
    let definitions = columns.iter().map(column_definition).chain([own_key(columns)]);
    let items: Vec<_> =
        definitions.chain(keys.iter().filter_map(|key| index(columns, key))).collect();
    format!(
        "CREATE TEMPORARY TABLE {} ({}) ENGINE=InnoDB",
        SQL.quote_table(table),
        items.join(", ")
    )
}

/// Managed services set `sql_require_primary_key`, which holds for temporary tables too. InnoDB
/// would add a hidden key of the same sort.
fn own_key(columns: &[Column]) -> String {
    let mut name = "subset_staging_key".to_owned();
    while columns.iter().any(|column| column.name.eq_ignore_ascii_case(&name)) {
        name.push('_');
    }
    format!("{name} bigint NOT NULL AUTO_INCREMENT PRIMARY KEY")
}

fn column_definition(column: &Column) -> String {
    let type_name = column.type_name.as_deref().unwrap_or(match column.kind {
        Kind::Boolean | Kind::Integer { .. } => "bigint",
        Kind::Binary { .. } => "longblob",
        _ => "longtext CHARACTER SET utf8mb4",
    });
    let collation = column.collation.as_ref().map(|name| format!(" COLLATE {name}"));
    format!("{} {type_name}{} NULL", SQL.quote(&column.name), collation.unwrap_or_default())
}

/// An index on as much of `key` as the engine can index.
fn index(columns: &[Column], key: &[String]) -> Option<String> {
    let key = key.iter().filter_map(|name| columns.iter().find(|column| column.name == *name));
    let key: Vec<_> =
        key.filter(|it| !matches!(it.kind, Kind::Json | Kind::Other)).take(INDEX_COLUMNS).collect();
    let share = INDEX_CHARACTERS.checked_div(key.len())?;
    let part = |column: &&Column| {
        let (name, declared) =
            (SQL.quote(&column.name), column.type_name.as_deref().unwrap_or("text"));
        let needs_prefix = declared.ends_with("text") || declared.ends_with("blob");
        match column.kind {
            Kind::Text { length: Some(length) } | Kind::Binary { length: Some(length) }
                if length as usize > share =>
            {
                format!("{name}({share})")
            }
            // A tinytext has room for 63 characters of four bytes.
            Kind::Text { .. } | Kind::Binary { .. } if needs_prefix => {
                format!(
                    "{name}({})",
                    if declared.starts_with("tiny") { share.min(63) } else { share }
                )
            }
            _ => name,
        }
    };
    Some(format!("KEY ({})", key.iter().map(part).collect::<Vec<_>>().join(", ")))
}

impl MySqlTarget {
    async fn write_each(
        &self,
        verb: &str,
        statements: Vec<(TableName, String)>,
    ) -> Result<Vec<u64>> {
        let mut counts = Vec::new();
        for (table, sql) in statements {
            counts.push(self.write(&self.wire, &format!("{verb} {table}"), sql.into()).await?);
        }
        Ok(counts)
    }
}

#[async_trait]
impl Staging for MySqlTarget {
    async fn create_staging(
        &self,
        name: &str,
        columns: &[Column],
        keys: &[Vec<String>],
    ) -> Result<TableName> {
        // A temporary table hides a real one of the same name, and a name has 64 characters at most.
        let name: String = name.chars().take(32).collect();
        let table =
            TableName::bare(format!("subset_staging_{name}_{}", self.state().staging.len()));
        self.state().staging.push(table.clone());
        self.wire.execute("creating a staging table", create(&table, columns, keys)).await?;
        Ok(table)
    }

    /// The table has had its indexes from the start, and `ANALYZE TABLE` would commit.
    async fn prepare_joins(&self, _staging: &TableName, _keys: &[Vec<String>]) -> Result<()> {
        Ok(())
    }

    async fn execute(&self, sql: String) -> Result<u64> {
        self.write(&self.wire, "merging rows", sql.into()).await
    }

    async fn insert_selected(&self, inserts: Vec<InsertSelect>) -> Result<Vec<u64>> {
        let tables: Vec<_> = inserts.iter().map(|insert| insert.table.clone()).collect();
        let statement = |InsertSelect { table, columns, select }| {
            let columns = SQL.quote_list(columns.iter().map(|column: &Column| &column.name));
            let sql = format!("INSERT INTO {} ({columns}) {select}", SQL.quote_table(&table));
            (table, sql)
        };
        let inserts =
            self.write_each("inserting into", inserts.into_iter().map(statement).collect());
        self.in_any_order(&tables, |reference: &Reference| &reference.child, inserts).await
    }

    async fn delete_together(&self, deletes: Vec<(TableName, String)>) -> Result<Vec<u64>> {
        let tables: Vec<_> = deletes.iter().map(|(table, _)| table.clone()).collect();
        let deletes = self.write_each("deleting from", deletes);
        self.in_any_order(&tables, |reference: &Reference| &reference.parent, deletes).await
    }

    async fn draw_keys(
        &self,
        rows: &InsertSelect,
        column: &Column,
        count: u64,
    ) -> Result<Vec<i64>> {
        self.draw(rows, column, count as usize).await
    }
}

//! Foreign keys that a [`Schema`] leaves out because their parent is not among its tables. SQLite and
//! MySQL let a parent be dropped, and MySQL lets it be in another database.

use crate::{
    Column, Dialect, Enforcement, Kind, Query, Reference, Result, Rows, Schema, Table, TableName,
};

/// Lists the columns of such foreign keys, if the engine can have any.
pub fn strays_query(dialect: Dialect) -> Option<Query> {
    let sql = match dialect {
        Dialect::Sqlite => {
            "SELECT t.name, CAST(k.id AS text), k.`from`, NULL, k.`table`, k.`to` \
             FROM sqlite_master AS t, pragma_foreign_key_list(t.name) AS k \
             WHERE t.type = 'table' \
             AND k.`table` COLLATE NOCASE NOT IN (SELECT name FROM sqlite_master WHERE type = 'table') \
             ORDER BY t.name, k.id, k.seq"
        }
        Dialect::MySql => {
            "SELECT TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, \
             REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME \
             FROM information_schema.KEY_COLUMN_USAGE \
             WHERE TABLE_SCHEMA = DATABASE() AND REFERENCED_TABLE_NAME IS NOT NULL \
             AND (REFERENCED_TABLE_SCHEMA <> DATABASE() OR REFERENCED_TABLE_NAME NOT IN \
             (SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE())) \
             ORDER BY TABLE_NAME, CONSTRAINT_NAME, ORDINAL_POSITION"
        }
        Dialect::Postgres | Dialect::SqlServer => return None,
    };
    let columns = ["child", "key", "column", "parent_schema", "parent", "parent_column"];
    Some(Query::new(sql, columns.map(|name| Column::new(name, Kind::TEXT).nullable())))
}

/// Each foreign key in the rows of [`strays_query`], with the query that counts its orphans.
///
/// In MySQL a parent may only be hidden from the role, so the query asks for it, and fails if it is gone.
///
/// # Errors
///
/// If the rows name a child or a column that `schema` lacks.
pub fn stray_checks(
    schema: &Schema,
    dialect: Dialect,
    listed: &Rows,
) -> Result<Vec<(Reference, Query)>> {
    let cell = |row: usize, column: usize| listed.get(row, column).to_string();
    let rows: Vec<_> = (0..listed.len()).collect();
    let check = |key: &[usize]| {
        let names = |column: usize| {
            key.iter()
                .filter(move |&&row| !listed.get(row, column).is_null())
                .map(move |&row| cell(row, column))
        };
        let child = schema.find(&TableName::bare(cell(key[0], 0)).to_string())?;
        let parent = TableName { schema: names(3).next(), name: cell(key[0], 4) };
        let mut reference = Reference::new(child.name.clone(), names(2), parent.clone(), names(5));
        reference.enforcement = Enforcement::Untrusted;

        let query = if dialect == Dialect::Sqlite {
            let set: Vec<_> =
                names(2).map(|name| format!("{} IS NOT NULL", dialect.quote(&name))).collect();
            Query::integers(
                format!(
                    "SELECT COUNT(*) FROM {} WHERE {}",
                    dialect.own_rows(child),
                    set.join(" AND ")
                ),
                1,
            )
        } else {
            let parent = names(5)
                .fold(Table::new(parent), |table, name| table.column(Column::new(name, Kind::Any)));
            dialect.count_orphans(&Schema::new().table(child.clone()).table(parent), &reference)?
        };
        Ok((reference, query))
    };
    rows.chunk_by(|&left, &right| (0..2).all(|column| cell(left, column) == cell(right, column)))
        .map(check)
        .collect()
}

//! All the T-SQL that the driver writes, but for [definitions](crate::definition).
//!
//! It is kept apart from the connection so that a test can write each statement to a snapshot,
//! which `scripts/tsql-check` gives to Microsoft's parser. Add every new statement to that test.
//! A batch that answers does so in a column named `answer`.

pub mod counters;
pub mod landing;
#[cfg(test)]
mod tests;

use std::time::Duration;

use subset_core::{Column, Generation, Reference, Statement, TableName};

use crate::{SQL, types};

pub const CATALOG: &str = include_str!("catalog.sql");
pub const HIDDEN_DATA: &str = include_str!("hidden_data.sql");
pub const SERVER: &str = include_str!("server.sql");
pub const SOURCES: &str = include_str!("sources.sql");

pub const BEGIN_SNAPSHOT: &str = "SET TRANSACTION ISOLATION LEVEL SNAPSHOT; BEGIN TRANSACTION";
pub const BEGIN_SERIALIZABLE: &str =
    "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; BEGIN TRANSACTION";
/// DDL is not allowed in a snapshot transaction.
pub const BEGIN: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN TRANSACTION";
/// Any error then ends the batch and the transaction, rather than one statement.
pub const ABORT_ON_ERROR: &str = "SET XACT_ABORT ON";
pub const SURVIVE_ERRORS: &str = "SET XACT_ABORT OFF";
/// `XACT_STATE` alone can count the transaction of its own statement.
pub const TRANSACTION_STATE: &str =
    "SELECT CASE WHEN @@TRANCOUNT > 0 AND XACT_STATE() = 1 THEN 1 ELSE 0 END";
pub const SEES_EVERY_TABLE: &str = "SELECT COALESCE(HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DEFINITION'), 0) AS answer";
pub const COMMIT: &str = "COMMIT TRANSACTION";
pub const ROLLBACK: &str = "IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION";

/// Several statements for one round trip.
pub fn batch(statements: impl IntoIterator<Item = String>) -> String {
    statements.into_iter().map(|sql| sql + ";\n").collect()
}

fn text(text: &str) -> String {
    SQL.text_literal(text)
}

/// The language fixes how dates are read and what errors say. The `ON` and `OFF` options are those
/// that filtered indexes and indexes on computed columns demand of a writer.
pub fn session_options(lock_timeout: Duration) -> String {
    format!(
        "SET LANGUAGE us_english; SET TEXTSIZE 2147483647; SET LOCK_TIMEOUT {};
SET ANSI_NULLS, ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL, QUOTED_IDENTIFIER, NOCOUNT ON;
SET NUMERIC_ROUNDABORT, IMPLICIT_TRANSACTIONS, XACT_ABORT OFF",
        lock_timeout.as_millis()
    )
}

/// Answers 1 if the lock was granted. It goes with the session. Its name has the database's in it
/// because Babelfish, unlike SQL Server, keeps one set of names for the whole server.
pub fn claim(wait: Duration) -> String {
    format!(
        "DECLARE @outcome int, @name nvarchar(255) = N'subset ' + DB_NAME();
EXEC @outcome = sys.sp_getapplock @Resource = @name, @LockMode = 'Exclusive', @LockOwner = 'Session', @LockTimeout = {};
SELECT CASE WHEN @outcome >= 0 THEN 1 ELSE 0 END AS answer",
        wait.as_millis()
    )
}

/// Fails if the login may not read every column.
pub fn probe(table: &TableName) -> String {
    format!("SELECT TOP (0) * FROM {}", SQL.quote_table(table))
}

/// Answers with the positions of the rows of `(name, detail)` that meet the condition. A `VALUES`
/// list in `FROM` is free of the limit of 1,000 rows.
fn positions_where<'a>(rows: impl Iterator<Item = (&'a str, &'a str)>, condition: &str) -> String {
    let rows: Vec<_> = rows
        .enumerate()
        .map(|(position, (name, detail))| format!("({position}, {}, {})", text(name), text(detail)))
        .collect();
    if rows.is_empty() {
        return String::new();
    }
    format!(
        "SELECT v.answer FROM (VALUES {}) AS v (answer, name, detail) WHERE {condition} ORDER BY v.answer",
        rows.join(", ")
    )
}

/// Answers with the positions of the `(quoted object, right)` that the login lacks.
pub fn missing_rights(rights: &[(String, &str)]) -> String {
    positions_where(
        rights.iter().map(|(object, right)| (object.as_str(), *right)),
        "COALESCE(HAS_PERMS_BY_NAME(v.name, 'OBJECT', v.detail), 0) = 0",
    )
}

/// Answers with the positions of the statements whose object does not exist.
pub fn missing_objects(statements: &[&Statement]) -> String {
    positions_where(
        statements.iter().map(|statement| (&*statement.name, &*statement.object)),
        "CASE v.detail WHEN N'SCHEMA' THEN SCHEMA_ID(v.name) WHEN N'TYPE' THEN TYPE_ID(v.name) ELSE OBJECT_ID(v.name) END IS NULL",
    )
}

/// Answers with the number of rows that a statement touched. A comment may end the statement.
pub fn counted(sql: &str) -> String {
    format!("{sql}\n;\nSELECT ROWCOUNT_BIG() AS answer;\n")
}

/// Answers with the number of rows inserted. The server moves an identity past the values given.
pub fn insert(table: &TableName, columns: &[&Column], select: &str) -> String {
    let name = SQL.quote_table(table);
    let names = SQL.quote_list(columns.iter().map(|column| &column.name));
    let insert = counted(&format!("INSERT INTO {name} ({names}) {select}"));
    if !is_temporary(table) && columns.iter().any(|column| is_identity(column)) {
        format!("SET IDENTITY_INSERT {name} ON;\n{insert}SET IDENTITY_INSERT {name} OFF;\n")
    } else {
        insert
    }
}

pub fn is_identity(column: &Column) -> bool {
    matches!(column.generation, Generation::Counter | Generation::StrictCounter)
        && column.sequence.is_none()
}

pub fn is_temporary(table: &TableName) -> bool {
    table.schema.is_none() && table.name.starts_with('#')
}

pub fn delete_all(table: &TableName) -> String {
    format!("DELETE FROM {}", SQL.quote_table(table))
}

/// Answers with a row if any row of the child has the reference set.
pub fn any_referrer(reference: &Reference) -> String {
    let set = reference.columns.iter().map(|name| format!("{} IS NOT NULL", SQL.quote(name)));
    format!(
        "SELECT TOP (1) 1 AS answer FROM {} WHERE {}",
        SQL.quote_table(&reference.child),
        set.collect::<Vec<_>>().join(" AND ")
    )
}

fn alter(table: &TableName, action: &str, name: &str) -> String {
    format!("ALTER TABLE {} {action} {}", SQL.quote_table(table), SQL.quote(name))
}

pub fn disable_trigger(table: &TableName, name: &str) -> String {
    alter(table, "DISABLE TRIGGER", name)
}

pub fn enable_trigger(table: &TableName, name: &str) -> String {
    alter(table, "ENABLE TRIGGER", name)
}

pub fn disable_constraint(table: &TableName, name: &str) -> String {
    alter(table, "NOCHECK CONSTRAINT", name)
}

/// Checks every row too, so that the server trusts the constraint again.
pub fn enable_constraint(table: &TableName, name: &str) -> String {
    alter(table, "WITH CHECK CHECK CONSTRAINT", name)
}

pub fn drop_constraint(table: &TableName, name: &str) -> String {
    alter(table, "DROP CONSTRAINT", name)
}

/// A new key is checked against every row, and so is trusted.
pub fn add_foreign_key(reference: &Reference) -> String {
    let action = |event: &str, action: &Option<String>| {
        action.as_ref().map(|action| format!(" ON {event} {action}")).unwrap_or_default()
    };
    format!(
        "ALTER TABLE {} ADD CONSTRAINT {} FOREIGN KEY ({}) REFERENCES {} ({}){}{}",
        SQL.quote_table(&reference.child),
        SQL.quote(reference.name.as_deref().unwrap_or_default()),
        SQL.quote_list(&reference.columns),
        SQL.quote_table(&reference.parent),
        SQL.quote_list(&reference.parent_columns),
        action("DELETE", &reference.on_delete),
        action("UPDATE", &reference.on_update)
    )
}

/// A temporary table would otherwise take tempdb's collation.
fn collate(column: &Column) -> String {
    if !types::is_collated(column) {
        return String::new();
    }
    format!(" COLLATE {}", column.collation.as_deref().unwrap_or("DATABASE_DEFAULT"))
}

pub fn create_staging(table: &TableName, columns: &[Column]) -> String {
    let define = |column: &Column| {
        format!("{} {}{} NULL", SQL.quote(&column.name), types::type_name(column), collate(column))
    };
    let columns: Vec<_> = columns.iter().map(define).collect();
    format!("CREATE TABLE {} ({})", SQL.quote_table(table), columns.join(", "))
}

pub fn index_staging(table: &TableName, number: u64, key: &[String]) -> String {
    format!("CREATE INDEX key_{number} ON {} ({})", SQL.quote_table(table), SQL.quote_list(key))
}

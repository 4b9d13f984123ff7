//! What is particular to SQLite. The conformance suite covers what every driver shares.

mod files;
mod lent;
mod schema;
mod values;

use std::path::Path;

use rusqlite::Connection;
use subset_core::Spec;
use subset_executor::{CopyOptions, Database, Report, Result, copy};
use subset_sqlite::Sqlite;
use tempfile::TempDir;

/// A source and a target in a folder that goes with them.
struct Pair {
    source: Sqlite,
    target: Sqlite,
    folder: TempDir,
}

impl Pair {
    /// The target has no file yet.
    async fn new(source_script: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let source = Sqlite::new(folder.path().join("source.db"));
        source.execute_script(source_script).await.unwrap();
        Self { source, target: Sqlite::new(folder.path().join("target.db")), folder }
    }

    async fn copy(&self, spec: Spec) -> Result<Report> {
        self.copy_to(&self.target, spec).await
    }

    async fn copy_to(&self, target: &dyn Database, spec: Spec) -> Result<Report> {
        copy(&self.source, target, &spec, &CopyOptions::new()).await
    }

    #[track_caller]
    fn assert_same(&self, sql: &str) {
        let expected = rows(self.source.path(), sql);
        assert!(!expected.is_empty(), "{sql}");
        assert_eq!(rows(self.target.path(), sql), expected, "{sql}");
    }

    fn target_text(&self, sql: &str) -> String {
        text(&Connection::open(self.target.path()).unwrap(), sql)
    }

    fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.folder.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// Each cell with its storage class.
fn rows(path: &Path, sql: &str) -> Vec<String> {
    let connection = Connection::open(path).unwrap();
    let mut statement = connection.prepare(sql).unwrap();
    let width = statement.column_count();
    let cells = |row: &rusqlite::Row<'_>| {
        Ok((0..width).map(|at| format!("{:?} ", row.get_ref_unwrap(at))).collect())
    };
    statement.query_map([], cells).unwrap().map(Result::unwrap).collect()
}

fn text(connection: &Connection, sql: &str) -> String {
    let sql = format!("SELECT coalesce(CAST(({sql}) AS TEXT), '')");
    connection.query_row(&sql, [], |row| row.get(0)).unwrap()
}

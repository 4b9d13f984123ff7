//! Runs the tool on a company with two cycles: one with a nullable reference, and one without.

use std::{
    fs,
    process::{Command, Output},
};

use rusqlite::Connection;
use tempfile::TempDir;

const ADA: &str = r#"
    mode = "related"
    tables.people.where = "name = 'Ada'"
    references = [{ child = "teams", columns = ["lead_id"], follow = "always" }]
"#;

/// Runs the tool after `setup` has run on the target, and opens the target.
fn migrate(folder: &TempDir, spec: &str, setup: &str) -> (Output, Connection) {
    let paths = ["spec.toml", "source.db", "target.db"].map(|name| folder.path().join(name));
    fs::write(&paths[0], spec).unwrap();
    let [source, target] = [&paths[1], &paths[2]].map(|path| Connection::open(path).unwrap());
    for (database, script) in [(&source, include_str!("company/rows.sql")), (&target, setup)] {
        database.execute_batch(include_str!("company/tables.sql")).unwrap();
        database.execute_batch(script).unwrap();
    }
    let mut tool = Command::new(env!("CARGO_BIN_EXE_migration-tool"));
    (tool.arg("tests/company/schema.json").args(paths).output().unwrap(), target)
}

fn list(database: &Connection, expression: &str, table: &str) -> String {
    let sql =
        format!("SELECT coalesce(group_concat({expression}, ' ' ORDER BY id), '') FROM {table}");
    database.query_row(&sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn cycles_are_followed_to_their_end_and_loaded() {
    let folder = tempfile::tempdir().unwrap();
    let setup = "CREATE TRIGGER leads_wait BEFORE INSERT ON teams WHEN NEW.lead_id IS NOT NULL
                 BEGIN SELECT raise(ABORT, 'lead_id was not held back'); END";
    let (output, target) = migrate(&folder, ADA, setup);
    assert_eq!(String::from_utf8_lossy(&output.stdout), "copied 8 rows\n", "{output:?}");
    assert_eq!(list(&target, "name", "people"), "Ada Ben Cy");
    assert_eq!(list(&target, "id || '>' || lead_id", "teams"), "1>2 2>3 3>3");
    assert_eq!(list(&target, "id || '>' || headquarters_id", "sites"), "1>3 3>3");
}

#[test]
fn a_refused_row_undoes_the_load() {
    let folder = tempfile::tempdir().unwrap();
    let (output, target) = migrate(&folder, ADA, "CREATE UNIQUE INDEX one_each ON teams (lead_id)");
    assert!(String::from_utf8_lossy(&output.stderr).contains("UNIQUE"), "{output:?}");
    assert_eq!(list(&target, "id", "sites"), "");
}

#[test]
fn a_setting_that_the_tool_would_ignore_is_refused() {
    for spec in ["max_rows = 1", "tables.people.mask.name = 'hash'"] {
        let (output, _) = migrate(&tempfile::tempdir().unwrap(), spec, "");
        assert!(String::from_utf8_lossy(&output.stderr).contains("neither masks"), "{output:?}");
    }
}

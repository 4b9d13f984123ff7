//! Runs on a caller's own connection.

use rusqlite::Connection;
use subset_core::Spec;
use subset_executor::{CopyOptions, Error, copy};
use subset_sqlite::LentConnection;

use crate::{Pair, text};

const NOTES: &str = "CREATE TABLE notes (id INTEGER PRIMARY KEY, body); INSERT INTO notes VALUES (1, 'a'), (2, 'b')";
const TABLES: &str = "SELECT group_concat(name) FROM sqlite_schema";

fn lend(script: &str) -> LentConnection {
    let connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(script).unwrap();
    LentConnection::new(connection)
}

#[tokio::test]
async fn a_load_commits_or_rolls_back_with_the_callers_transaction() {
    let pair = Pair::new(NOTES).await;
    for (end, tables) in [("COMMIT", "own,notes"), ("ROLLBACK", "")] {
        let target = lend("BEGIN; CREATE TABLE own (id)");
        pair.copy_to(&target, Spec::new()).await.unwrap();
        let connection = target.into_inner().await;
        assert_eq!(text(&connection, "SELECT count(*) FROM notes"), "2");
        connection.execute_batch(end).unwrap();
        assert_eq!(text(&connection, TABLES), tables);
    }
}

#[tokio::test]
async fn a_failed_load_undoes_only_itself_and_restores_the_settings() {
    let pair = Pair::new(NOTES).await;
    let target = lend(
        "PRAGMA foreign_keys = ON; BEGIN; CREATE TABLE own (id);
         CREATE TABLE notes (id INTEGER PRIMARY KEY, body CHECK (body <> 'b'));
         CREATE TRIGGER log AFTER INSERT ON notes BEGIN INSERT INTO own VALUES (new.id); END",
    );
    pair.copy_to(&target, Spec::new()).await.unwrap_err();
    let connection = target.into_inner().await;
    connection.execute_batch("INSERT INTO notes VALUES (7, 'c'); COMMIT").unwrap();
    assert_eq!(text(&connection, "SELECT group_concat(id) FROM notes"), "7");
    assert_eq!(text(&connection, "SELECT group_concat(id) FROM own"), "7");
    assert_eq!(text(&connection, "SELECT * FROM pragma_foreign_keys"), "1");
}

#[tokio::test]
async fn a_source_shows_the_callers_uncommitted_rows_and_comes_back_writable() {
    let (source, target) = (lend(&format!("BEGIN; {NOTES}")), lend(""));
    copy(&source, &target, &Spec::new(), &CopyOptions::new()).await.unwrap();
    let (source, target) = (source.into_inner().await, target.into_inner().await);
    assert!(target.is_autocommit());
    assert_eq!(text(&target, "SELECT count(*) FROM notes"), "2");
    source.execute_batch("DELETE FROM notes; COMMIT").unwrap();
}

#[tokio::test]
async fn a_temporary_trigger_cannot_be_held_off() {
    let target = lend(
        "CREATE TABLE notes (id INTEGER PRIMARY KEY, body);
         CREATE TEMP TRIGGER skip BEFORE INSERT ON notes BEGIN SELECT RAISE(IGNORE); END",
    );
    let outcome = Pair::new(NOTES).await.copy_to(&target, Spec::new()).await;
    assert!(matches!(outcome, Err(Error::Triggers { triggers }) if triggers == ["skip on notes"]));
}

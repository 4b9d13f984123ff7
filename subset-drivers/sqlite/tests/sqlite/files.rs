//! Which files a run touches, and what is left when it stops.

use std::{fs, time::Duration};

use futures::TryStreamExt;
use subset_core::{Query, Spec};
use subset_executor::{Database, Error};
use subset_sqlite::Sqlite;

use crate::Pair;

const NOTES: &str =
    "CREATE TABLE notes (id INTEGER PRIMARY KEY, body); INSERT INTO notes VALUES (1, 'a')";

const ENDLESS: &str =
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n";

#[tokio::test]
async fn a_source_is_neither_created_nor_changed() {
    let pair = Pair::new(NOTES).await;
    let error = pair.target.source().await.err().unwrap();
    assert!(error.to_string().contains("there is no such file"), "{error}");
    let before = fs::read(pair.source.path()).unwrap();
    let source = pair.source.source().await.unwrap();
    for sql in ["DELETE FROM notes RETURNING id", "COMMIT", "SELECT 1; DELETE FROM notes"] {
        assert!(source.query(Query::integers(sql, 1)).try_next().await.is_err(), "{sql}");
    }
    drop(source);
    assert_eq!(fs::read(pair.source.path()).unwrap(), before);
    assert_eq!(pair.files(), ["source.db"]);
}

#[tokio::test]
async fn a_wrong_path_is_explained() {
    let pair = Pair::new(NOTES).await;
    let folder = pair.folder.path();
    fs::write(folder.join("dump.sql"), NOTES.repeat(20)).unwrap();
    for (path, expected) in [
        (folder.join("dump.sql"), "not a SQLite database"),
        (folder.join("absent/target.db"), "folder does not exist"),
        (folder.to_owned(), "is a folder"),
    ] {
        let error = pair.copy_to(&Sqlite::new(path), Spec::new()).await.unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert_eq!(fs::read_to_string(folder.join("dump.sql")).unwrap(), NOTES.repeat(20));
}

#[tokio::test]
async fn only_a_file_that_the_session_created_is_removed() {
    let pair = Pair::new(NOTES).await;
    let target = pair.target.target().await.unwrap();
    assert_eq!(pair.files(), ["source.db"]);
    target.claim().await.unwrap();
    assert!(pair.target.path().exists());
    drop(target);
    assert_eq!(pair.files(), ["source.db"]);

    fs::write(pair.target.path(), "").unwrap();
    pair.target.target().await.unwrap().claim().await.unwrap();
    assert_eq!(pair.files(), ["source.db", "target.db"]);
}

#[tokio::test]
async fn a_run_that_waited_for_a_failed_one_writes_to_a_file_that_exists() {
    let pair = Pair::new(NOTES).await;
    let first = pair.target.target().await.unwrap();
    first.claim().await.unwrap();
    let give_up = async {
        tokio::time::sleep(Duration::from_millis(200)).await;
        first.rollback().await.unwrap();
    };
    tokio::join!(pair.copy(Spec::new()), give_up).0.unwrap();
    pair.assert_same("SELECT * FROM notes");
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_to_the_source_is_refused_as_its_target() {
    let pair = Pair::new(NOTES).await;
    let (hard, soft) = (pair.folder.path().join("hard.db"), pair.folder.path().join("soft.db"));
    fs::hard_link(pair.source.path(), &hard).unwrap();
    std::os::unix::fs::symlink("source.db", &soft).unwrap();
    for link in [hard, soft] {
        let outcome = pair.copy_to(&Sqlite::new(link), Spec::new()).await;
        assert!(matches!(outcome, Err(Error::SameDatabase)), "{outcome:?}");
    }
}

#[tokio::test]
async fn dropping_a_stream_stops_its_query_and_keeps_the_snapshot() {
    let pair = Pair::new(&format!("PRAGMA journal_mode = WAL; {NOTES}")).await;
    let source = pair.source.source().await.unwrap();
    let mut stream = source.query(Query::integers(ENDLESS, 1));
    tokio::time::timeout(Duration::from_millis(100), stream.try_next()).await.unwrap_err();
    drop(stream);
    pair.source.execute_script("DELETE FROM notes").await.unwrap();
    let count = source.query(Query::integers("SELECT count(*) FROM notes", 1)).try_next().await;
    assert_eq!(count.unwrap().unwrap().get(0, 0), 1.into());
}

#[tokio::test]
async fn a_load_is_rolled_back_in_the_middle_of_a_statement() {
    let pair = Pair::new(NOTES).await;
    let target = pair.target.target().await.unwrap();
    target.claim().await.unwrap();
    // An R*Tree keeps a cursor open until the transaction ends, and with it the interrupt.
    for sql in
        ["CREATE VIRTUAL TABLE boxes USING rtree(id, a, b)", "INSERT INTO boxes VALUES (1, 2, 3)"]
    {
        target.staging().unwrap().execute(sql.to_owned()).await.unwrap();
    }
    let mut stream = target.query(Query::integers(ENDLESS, 1));
    tokio::time::timeout(Duration::from_millis(100), stream.try_next()).await.unwrap_err();
    drop(stream);
    target.rollback().await.unwrap();
    assert_eq!(pair.files(), ["source.db"]);
}

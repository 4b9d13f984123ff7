//! What is left when a run stops.

use std::time::Duration;

use futures::TryStreamExt;
use subset_core::{Query, Spec};
use subset_executor::{
    CopyOptions, Database, Error, Existing, Failure, copy,
    driver::{Read, TableState},
    replication::{ReplicateOptions, replicate},
};

use crate::support::{Pair, load_all};

const TABLES: &str = "
    CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1);
    CREATE TABLE b (id INT PRIMARY KEY); INSERT INTO b VALUES (1), (2);
    CREATE TABLE c (id INT PRIMARY KEY); CREATE VIEW v AS SELECT * FROM a";

pub async fn a_failed_load_removes_what_it_created(pair: &Pair) {
    pair.source.execute(TABLES).await;
    pair.target.execute("CREATE TABLE b (id INT PRIMARY KEY, CHECK (id < 2))").await;
    let outcome = pair.copy(Spec::new()).await;
    assert!(matches!(outcome, Err(Error::Database { failure: Failure::Check, .. })), "{outcome:?}");
    assert_eq!(pair.target.text("SHOW TABLES").await, "b");
    assert_eq!(pair.target.text("SELECT * FROM b").await, "");
}

pub async fn a_killed_load_is_removed_by_the_next_and_nothing_else(pair: &Pair) {
    pair.source.execute(TABLES).await;
    let source = pair.source.database.source().await.unwrap();
    let mut load = load_all(source.schema().await.unwrap(), TableState::Missing);
    load.definition = source.definition(&["a", "b", "c"].map(Into::into)).await.unwrap();
    let target = pair.target.database.target().await.unwrap();
    target.begin(&load).await.unwrap();
    let id = target.query(Query::integers("SELECT CONNECTION_ID()", 1)).try_next().await;
    // As after a kill, no code of the session runs again.
    std::mem::forget(target);
    pair.target.execute(&format!("KILL {}", id.unwrap().unwrap().get(0, 0))).await;
    pair.target
        .execute(
            "INSERT INTO a VALUES (7); DROP TABLE c; CREATE TABLE c (id INT PRIMARY KEY, own INT)",
        )
        .await;

    let dry_run = ReplicateOptions::new().dry_run();
    replicate(&pair.source.database, &pair.target.database, &Spec::new(), &dry_run).await.unwrap();
    assert_eq!(pair.target.text("SELECT * FROM a").await, "7", "a dry run removes nothing");

    pair.copy(Spec::new()).await.unwrap();
    pair.assert_same("SELECT * FROM v, b").await;
    assert_eq!(pair.target.text("SELECT COUNT(own) FROM c").await, "0");
    let comments = "SELECT TABLE_NAME, TABLE_COMMENT FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() ORDER BY 1";
    pair.assert_same(comments).await;
}

pub async fn a_dropped_stream_stops_its_query_and_keeps_the_snapshot(pair: &Pair) {
    pair.source.execute(TABLES).await;
    let source = pair.source.database.source().await.unwrap();
    pair.source.execute("DELETE FROM b").await;
    let joins: Vec<_> = (0..40).map(|alias| format!("b AS b{alias}")).collect();
    for output in ["COUNT(b0.id + b39.id)", "b0.id"] {
        let endless = format!("SELECT STRAIGHT_JOIN {output} FROM {}", joins.join(", "));
        let mut stream = source.query(Query::integers(endless, 1));
        let _ = tokio::time::timeout(Duration::from_millis(200), stream.try_next()).await;
        drop(stream);
        let count = source.query(Query::integers("SELECT COUNT(*) FROM b", 1)).try_next().await;
        assert_eq!(count.unwrap().unwrap().get(0, 0), 2.into());
    }
}

pub async fn a_write_to_a_table_without_snapshots_stops_the_run(pair: &Pair) {
    pair.source
        .execute("CREATE TABLE hits (id INT) ENGINE=MyISAM; INSERT INTO hits VALUES (1)")
        .await;
    let source = pair.source.database.source().await.unwrap();
    pair.source.execute("UPDATE hits SET id = 2").await;
    let query = Query::integers("SELECT id FROM hits", 1);
    let read = source.read(Read::new("hits".into(), query.columns, vec![query.sql]));
    let error = read.try_collect::<Vec<_>>().await.err().unwrap();
    assert!(error.to_string().contains("written to during the run"), "{error}");
}

pub async fn replacing_rows_that_another_database_needs_fails(pair: &Pair) {
    pair.target.execute("CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (5)").await;
    pair.source
        .execute(&format!(
            "CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1);
             CREATE TABLE outsider (a INT, FOREIGN KEY (a) REFERENCES {}.a (id) ON DELETE CASCADE);
             INSERT INTO outsider VALUES (5)",
            pair.target.name
        ))
        .await;
    let options = CopyOptions::new().existing(Existing::Replace);
    let outcome = copy(&pair.source.database, &pair.target.database, &Spec::new(), &options).await;
    assert!(matches!(outcome, Err(Error::Violation { rows: 1, .. })), "{outcome:?}");
    assert_eq!(pair.target.text("SELECT * FROM a").await, "5");
    assert_eq!(pair.target.text("SHOW TABLES").await, "a");
}

//! Runs on a caller's own client or transaction.

use subset_core::Spec;
use subset_postgres::{
    Postgres,
    tokio_postgres::{self, Client, GenericClient, IsolationLevel, NoTls},
};

use crate::support::*;

async fn client(db: &Db) -> Client {
    let (client, connection) = tokio_postgres::connect(&db.url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

async fn text(client: &impl GenericClient, sql: &str) -> String {
    client.query_one(sql, &[]).await.unwrap().get(0)
}

const SETTINGS: &str = "SELECT string_agg(name || setting, ' ' ORDER BY name) FROM pg_settings";

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_load_commits_or_rolls_back_with_the_callers_work() {
    let source = Db::new(&format!("{SHOPS} {}", shop_rows(60_000)));
    for tables in ["", SHOPS] {
        let target = Db::new(&format!("CREATE TABLE log (id int); {tables}"));
        let (mut client, before) =
            (client(&target).await, target.dump(&["--exclude-table-data=*_seq"]));
        for commits in [false, true] {
            assert_eq!(target.dump(&["--exclude-table-data=*_seq"]), before);
            let transaction = client.transaction().await.unwrap();
            transaction
                .batch_execute("INSERT INTO log VALUES (1); SET LOCAL work_mem = '5MB'")
                .await
                .unwrap();
            let (settings, from) = (text(&transaction, SETTINGS).await, source.admin());
            Postgres::with_client(&transaction, |to| async move { copy_all(&from, &to).await })
                .await
                .unwrap();
            assert_eq!(text(&transaction, SETTINGS).await, settings);
            if commits { transaction.commit().await } else { transaction.rollback().await }
                .unwrap();
        }
        assert_eq!(target.sql("SELECT count(*) FROM log, sales"), "60000");
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn the_callers_transaction_outlives_a_failed_or_dropped_load() {
    let source = Db::new(&format!("{SHOPS} {}", shop_rows(60_000)));
    let target = Db::new(&format!(
        "{SHOPS} CREATE TABLE log (id int); ALTER TABLE sales ADD CHECK (id < 59000)"
    ));
    let (mut client, from) = (client(&target).await, &source.admin());
    let transaction = client.transaction().await.unwrap();
    transaction.batch_execute("INSERT INTO log VALUES (1)").await.unwrap();
    let load =
        || Postgres::with_client(&transaction, |to| async move { copy_all(from, &to).await });
    assert_fails(load().await, "check constraint");
    for milliseconds in [0, 2, 5, 10, 20, 30, 40, 60, 80, 120] {
        let outcome =
            tokio::time::timeout(std::time::Duration::from_millis(milliseconds), load()).await;
        assert!(!matches!(outcome, Ok(Ok(_))));
        assert_eq!(
            text(&transaction, "SELECT count(*) || current_setting('row_security') FROM staff")
                .await,
            "0on"
        );
    }
    transaction.commit().await.unwrap();
    assert_eq!(target.sql("SELECT count(*) FROM log"), "1");
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_source_sees_the_callers_uncommitted_rows_on_one_snapshot() {
    let (source, target) = (Db::new(SHOPS), Db::new(""));
    let (mut reading, writing) = (client(&source).await, client(&target).await);
    for level in [IsolationLevel::ReadCommitted, IsolationLevel::RepeatableRead] {
        let transaction = reading.build_transaction().isolation_level(level).start().await.unwrap();
        transaction
            .batch_execute(&format!(
                "TRUNCATE shops, staff, sales RESTART IDENTITY; {}",
                shop_rows(4)
            ))
            .await
            .unwrap();
        let run = Postgres::with_client(&transaction, |from| {
            Postgres::with_client(&writing, |to| async move {
                copy(&from, &to, &Spec::new().filter("shops", "id = 1")).await
            })
        });
        match level {
            IsolationLevel::ReadCommitted => assert_fails(run.await, "REPEATABLE READ"),
            _ => assert_eq!(run.await.unwrap().rows(), 4),
        }
        transaction.batch_execute("DELETE FROM sales").await.unwrap();
    }
    assert_eq!(target.sql("SELECT count(*) FROM sales"), "2");
}

/// Compiles only if such a run can be spawned.
fn _is_send(client: &'static Client, from: Postgres) -> impl Send {
    Postgres::with_client(client, |to| async move { copy_all(&from, &to).await })
}

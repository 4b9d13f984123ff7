//! Runs that are dropped, killed, cut off or kept waiting.

use std::{process::Command, sync::Arc};

use futures::TryStreamExt;
use subset_core::{Query, Spec};
use subset_executor::{
    CopyOptions, Database, Error, Failure, Progress,
    replication::{ReplicateOptions, replicate},
};
use subset_postgres::Postgres;
use tokio::{runtime::Builder, sync::Notify};

use crate::{cluster::Cluster, definitions::DEFINITIONS, support::*};

const BYSTANDERS: &str = "CREATE TABLE bystander AS SELECT 1 AS id; CREATE SEQUENCE unowned;";
const SESSIONS: &str =
    "FROM pg_stat_activity WHERE datname = :'own' AND application_name = 'subset'";

fn large_source() -> Db {
    Db::new(&format!("{DEFINITIONS} {SHOPS} {}", shop_rows(60_000)))
}

/// Copies until the first rows are in, and drops the run.
async fn interrupt(source: &Db, target: &Db) {
    let loaded = Arc::new(Notify::new());
    let signal = loaded.clone();
    let options = CopyOptions::new().on_progress(move |progress| {
        if matches!(progress, Progress::TableLoaded { .. }) {
            signal.notify_one();
        }
    });
    let (from, to, spec) = (source.admin(), target.admin(), Spec::new());
    tokio::select! {
        outcome = subset_executor::copy(&from, &to, &spec, &options) => panic!("{outcome:?}"),
        () = loaded.notified() => {}
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_dropped_or_failed_large_load_removes_what_it_created() {
    let (source, target) = (large_source(), Db::new(BYSTANDERS));
    let before = target.dump(&[]);
    interrupt(&source, &target).await;
    target
        .until(
            &format!("SELECT to_regclass('subset_unfinished_run') IS NULL, count(*) {SESSIONS}"),
            "t|0",
        )
        .await;
    assert_eq!(target.dump(&[]), before);

    // This index's name is taken, which shows only after the rows are in.
    target.sql("CREATE INDEX sales_seller_idx ON bystander (id)");
    let before = target.dump(&[]);
    assert_fails(copy_all(&source.admin(), &target.admin()).await, "already exists");
    assert_eq!(target.dump(&[]), before);
}

#[test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
fn the_run_after_a_kill_removes_the_unfinished_tables_and_nothing_else() {
    let (source, target) = (large_source(), Db::new(BYSTANDERS));
    let runtime = || Builder::new_current_thread().enable_all().build().unwrap();
    // The runtime ends with the run, so that nothing cleans up, as after a kill.
    runtime().block_on(interrupt(&source, &target));
    assert_eq!(
        target.sql("SELECT to_regclass('sales'), to_regclass('subset_unfinished_run')"),
        "sales|subset_unfinished_run"
    );

    let (before, dry_run) = (target.dump(&[]), ReplicateOptions::new().dry_run());
    let unrelated = Db::new(BYSTANDERS);
    runtime()
        .block_on(replicate(&unrelated.admin(), &target.admin(), &Spec::new(), &dry_run))
        .unwrap();
    assert_eq!(target.dump(&[]), before, "a dry run removes nothing");

    let again = || runtime().block_on(copy_all(&source.admin(), &target.admin()));
    for (create, remove) in [
        ("CREATE VIEW mine AS TABLE sales", "DROP VIEW mine"),
        ("CREATE TABLE mine (size positive)", "DROP TABLE mine"),
        ("CREATE TABLE \"Odd.Schema\".mine ()", "DROP TABLE \"Odd.Schema\".mine"),
        ("CREATE TABLE mine PARTITION OF events FOR VALUES FROM (-9) TO (0)", "DROP TABLE mine"),
    ] {
        target.sql(create);
        assert_fails(again(), "mine");
        target.sql(remove);
    }
    again().unwrap();
    assert_eq!(target.sql("TABLE bystander; DROP TABLE bystander"), "1");
    target.assert_dumps_as(&source);
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_cut_connection_fails_the_run_and_leaves_nothing() {
    let source = large_source();
    for cut_source in [true, false] {
        let target = Db::new(BYSTANDERS);
        let before = target.dump(&[]);
        let victim = if cut_source { source.name.clone() } else { target.name.clone() };
        let options = CopyOptions::new().on_progress(move |progress| {
            if matches!(progress, Progress::Rows { .. }) {
                psql(
                    &Db::server(),
                    &format!("\\set own {victim}\nSELECT pg_terminate_backend(pid) {SESSIONS}"),
                );
            }
        });
        let outcome =
            subset_executor::copy(&source.admin(), &target.admin(), &Spec::new(), &options).await;
        assert!(matches!(outcome, Err(Error::Connection { .. })), "{outcome:?}");
        assert_eq!(target.dump(&[]), before);
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn dropping_a_session_stops_its_query() {
    let db = Db::new("");
    let source = db.admin().source().await.unwrap();
    let sleeping = format!("SELECT count(*) {SESSIONS} AND wait_event = 'PgSleep'");
    let sql =
        "SELECT 1 FROM set_config('client_connection_check_interval', '0', true), pg_sleep(600)";
    tokio::select! {
        _ = source.query(Query::integers(sql, 1)).try_collect::<Vec<_>>() => panic!("the query ended"),
        () = db.until(&sleeping, "1") => {}
    }
    drop(source);
    db.until(&format!("SELECT count(*) {SESSIONS}"), "0").await;
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn another_run_on_the_target_is_waited_for_a_bounded_time() {
    let (source, target) =
        (Db::new(SHOPS), Db::new("ALTER DATABASE :own SET lock_timeout = '200ms'"));
    let other = target.admin().target().await.unwrap();
    other.claim().await.unwrap();
    let outcome = copy_all(&source.admin(), &target.admin()).await;
    assert!(matches!(outcome, Err(Error::Database { failure: Failure::Busy, .. })), "{outcome:?}");
    other.rollback().await.unwrap();
    copy_all(&source.admin(), &target.admin()).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn a_slow_query_is_waited_for_and_a_frozen_server_is_not() {
    let cluster = Cluster::new(|_| {});
    let database = Postgres::from_url(&with(&cluster.0.url(), "connect_timeout=2")).unwrap();
    let source = database.source().await.unwrap();
    let ask = |sql| source.query(Query::integers(sql, 1)).try_collect::<Vec<_>>();
    let backend =
        ask("SELECT pg_backend_pid() FROM pg_sleep(5)").await.unwrap()[0].get(0, 0).to_string();
    let postmaster = std::fs::read_to_string(cluster.0.path("data/postmaster.pid")).unwrap();
    let processes = format!("{backend} {}", postmaster.lines().next().unwrap());
    let signal =
        |name| run(Command::new("sh").arg("-c").arg(format!("kill -{name} {processes}")), "");
    signal("STOP");
    let outcome = ask("SELECT 1").await;
    signal("CONT");
    assert_fails(outcome, "did not answer");
}

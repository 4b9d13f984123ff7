//! Runs that have to wait: for another run, for a lock, or for a slow query of their own.

use std::time::Duration;

use subset_core::{Dialect, Spec};
use subset_executor::{Error, Failure};

use super::{
    faults::end_connections,
    pair::{expect, refusal, run},
    samples::{orgs, top_down},
};
use crate::conformance::{
    Case, cases,
    lab::Lab,
    scratch::{Must, Scratch},
};

pub(super) fn all() -> Vec<Case> {
    cases![
        a_target_that_another_run_holds_is_busy,
        a_locked_table_gives_an_error,
        cancelling_stops_the_query_on_the_server
    ]
}

async fn a_target_that_another_run_holds_is_busy(lab: Lab) {
    let (source, target) = (lab.database(&orgs()).await, lab.database(&orgs().emptied()).await);
    let holder = target.database.target().await.must("connecting");
    holder.claim().await.must("claiming the target");
    let error = refusal(run(&source, &target, &Spec::new()).await, &[]);
    assert!(matches!(error, Error::Database { failure: Failure::Busy, .. }), "{error:?}");
    drop(holder);
    expect(&source, &target, &Spec::new(), &orgs()).await;
}

async fn a_locked_table_gives_an_error(lab: Lab) {
    let lock = match lab.dialect() {
        Dialect::Postgres => "BEGIN; LOCK TABLE users; SELECT pg_sleep(300)",
        Dialect::MySql => "LOCK TABLES users WRITE; SELECT sleep(300)",
        _ => return lab.skip("the suite cannot hold this engine's locks"),
    };
    let (source, target) = (lab.database(&orgs()).await, lab.database(&orgs().emptied()).await);
    let blocked = async {
        wait_for_sleepers(&target, |count| count > 0).await;
        let outcome = run(&source, &target, &Spec::new()).await;
        end_connections(&target).await;
        outcome
    };
    let error = refusal(tokio::join!(target.try_execute(lock), blocked).1, &[]);
    assert!(matches!(error, Error::Database { failure: Failure::Busy, .. }), "{error:?}");
    target.assert_holds(&orgs().emptied()).await;
}

async fn cancelling_stops_the_query_on_the_server(lab: Lab) {
    let slow = match lab.dialect() {
        Dialect::Postgres => "pg_sleep(300)::text = ''",
        Dialect::MySql => "sleep(300) = 0",
        _ => return lab.skip("the suite cannot see this engine's queries"),
    };
    let (source, target) = (lab.database(&orgs()).await, lab.blank().await);
    // One filter is evaluated for its keys, and the other may be left to the read of its rows.
    for spec in [top_down("orgs", slow), top_down("users", slow)] {
        tokio::select! {
            outcome = run(&source, &target, &spec) => panic!("the run ended: {:?}", outcome.err()),
            () = wait_for_sleepers(&source, |count| count > 0) => {}
        }
        wait_for_sleepers(&source, |count| count == 0).await;
    }
}

/// Waits until the number of this database's queries that are asleep is as wanted.
async fn wait_for_sleepers(database: &Scratch, wanted: fn(i64) -> bool) {
    let sleepers = match database.harness.dialect() {
        Dialect::Postgres => {
            "SELECT count(*) FROM pg_stat_activity
             WHERE datname = current_database() AND wait_event = 'PgSleep'"
        }
        _ => {
            "SELECT count(*) FROM information_schema.processlist
             WHERE db = DATABASE() AND state = 'User sleep'"
        }
    };
    for _ in 0..300 {
        if wanted(database.integers(sleepers).await[0]) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("the server still has {:?} sleeping queries", database.integers(sleepers).await);
}

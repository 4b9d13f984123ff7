//! A replication as a whole: its dry run, its one transaction, and its size.

use std::sync::Arc;

use subset_core::{Dialect, Spec, Value};
use subset_executor::{
    Error, Failure, Progress,
    replication::{ReplicateOptions, replicate},
};
use tokio::{runtime::Handle, sync::Notify, task::block_in_place};

use super::merge::{Merge, by, counts, mirror, music};
use crate::conformance::{data::Data, lab::Lab, scratch::Must};

pub async fn a_dry_run_shows_the_difference(lab: Lab) {
    let data =
        |rows| Data::new().table("plans", "id serial, name text, seats null, price decimal", rows);
    let source = data("1, a, 1, 1.25 | 2, b, NULL, 2.25 | 3, c, 3, 3.25 | 4, d, 4, 4.25");
    let merge =
        Merge::new(&lab, &source, &data("7, a, 1, 1.25 | 8, b, 2, 2.25 | 9, z, 9, 9.25")).await;
    let options = ReplicateOptions::new().dry_run().shown_rows(1);
    let report = merge
        .run(&Spec::new().replicate("plans", mirror("name")), &options)
        .await
        .must("the dry run");
    assert_eq!(counts(&report, "plans"), [2, 2, 1, 1, 0, 1]);
    let lines: Vec<_> = report.tables[0].changes.iter().map(ToString::to_string).collect();
    let expected = [
        "+ id = 10: name 'c', seats 3, price 3.25",
        "~ id = 8: seats 2 -> NULL",
        "- id = 9: name 'z', seats 9, price 9.25",
    ];
    assert_eq!(lines, expected);
}

pub async fn a_refused_row_undoes_the_replication(lab: Lab) {
    let target = music("1, old | 2, gone", "1, 1, taken").unique("tracks", "name");
    let merge = Merge::new(&lab, &music("1, old | 2, new", "1, 2, taken"), &target).await;
    let outcome = merge
        .run(&Spec::new().replicate("albums", mirror("title")), &ReplicateOptions::new())
        .await;
    assert!(
        matches!(outcome, Err(Error::Database { failure: Failure::Unique, .. })),
        "{outcome:?}"
    );
    merge.target.assert_holds(&target).await;
}

pub async fn a_stopped_replication_changes_nothing(lab: Lab) {
    let (target, spec) = (music("1, old", ""), Spec::new().replicate("albums", mirror("title")));
    let merge = Merge::new(&lab, &music("1, new", "1, 1, t"), &target).await;
    let reached = Arc::new(Notify::new());
    let signal = reached.clone();
    let options = ReplicateOptions::new().on_progress(move |progress| {
        if matches!(progress, Progress::TableLoaded { table, .. } if table.name == "albums") {
            signal.notify_one();
        }
    });
    tokio::select! {
        biased;
        () = reached.notified() => {}
        outcome = merge.run(&spec, &options) => panic!("the run was not dropped: {outcome:?}"),
    }
    merge.target.assert_holds(&target).await;

    let options = options.cancel_on(async move { reached.notified().await });
    let outcome = merge.run(&spec, &options).await;
    assert!(matches!(outcome, Err(Error::Cancelled)), "{outcome:?}");
    merge.target.assert_holds(&target).await;
    assert_eq!(counts(&merge.rehearse_and_run(&spec).await, "albums"), [0, 1, 0, 0, 0, 1]);
}

pub async fn other_writers_get_other_keys(lab: Lab) {
    if matches!(lab.dialect(), Dialect::Sqlite | Dialect::SqlServer) {
        return lab.skip("other writers wait until the run ends");
    }
    let merge =
        Merge::new(&lab, &music("1, new", "1, 1, a | 2, 1, b"), &music("1, old", "1, 1, own"))
            .await;
    // At this point the tracks' keys are drawn, and their rows are not yet in.
    let other = merge.target.clone();
    let options = ReplicateOptions::new().on_progress(move |progress| {
        if matches!(progress, Progress::TableLoaded { table, .. } if table.name == "albums") {
            let insert = other.execute("INSERT INTO tracks (album_id, name) VALUES (1, 'other')");
            block_in_place(|| Handle::current().block_on(insert));
        }
    });
    merge.run(&Spec::new(), &options).await.must("replicating");
    let tracks = "1, 1, own | 2, 2, a | 3, 2, b | 4, 1, other";
    merge.target.assert_holds(&music("1, old | 2, new", tracks)).await;
}

pub async fn a_database_is_not_merged_into_itself(lab: Lab) {
    let database = lab.database(&music("1, a", "")).await.database;
    let outcome = replicate(&*database, &*database, &Spec::new(), &ReplicateOptions::new()).await;
    assert!(matches!(outcome, Err(Error::SameDatabase)), "{outcome:?}");
}

/// Enough rows for several batches, and for a nested loop over a nullable key to pass for a hang.
pub async fn many_rows_merge_in_sets(lab: Lab) {
    const ROWS: i64 = 20_000;
    let data = |first: i64, shift: i64| {
        let row = move |n: i64| {
            let shelf = if n % 2 == 0 { Value::Null } else { (n % 7).into() };
            vec![(n + shift).into(), shelf, format!("item {n}").into(), (shift * (n % 2)).into()]
        };
        let table = Data::new().table("items", "id serial, shelf null, name text, amount", "");
        table.with_values("items", (first..first + ROWS).map(row))
    };
    let merge = Merge::new(&lab, &data(ROWS / 2, 1), &data(0, 2)).await;
    let spec = Spec::new().replicate("items", by("shelf, name").update(true).delete_missing(true));
    let report = merge.run(&spec, &ReplicateOptions::new()).await.must("replicating");
    assert_eq!(counts(&report, "items"), [10_000, 10_000, 5_000, 5_000, 0, 10_000]);
    assert_eq!(
        merge.target.integers("SELECT COUNT(*) FROM items WHERE amount = 1").await,
        [10_000]
    );
    merge.assert_settled(&spec).await;
}

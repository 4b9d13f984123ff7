//! What production sources are like: read-only, busy, and not always intact.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use subset_core::{Dialect, Spec};
use subset_executor::{CopyOptions, Error, Progress};

use super::{
    faults::wait_for,
    pair::{Pair, expect, reference, refusal, replacing, run, run_with},
    samples::{JANES, janes, related, shop, top_down},
};
use crate::conformance::{Case, Rights, cases, data::Data, lab::Lab, scratch::Must};

pub(super) fn all() -> Vec<Case> {
    cases![
        select_rights_are_enough,
        every_table_is_read_from_one_snapshot,
        a_predicate_cannot_write,
        orphans_are_reported_by_reference,
        orphans_can_be_skipped
    ]
}

async fn select_rights_are_enough(lab: Lab) {
    let Some(source) = lab.database(&shop()).await.with_rights(Rights::Read).await else {
        return lab.skip("the harness makes no roles");
    };
    expect(&source, &lab.blank().await, &janes(), &shop().subset(JANES)).await;
    let rows = shop().subset("addresses: 1 2; customers: 2; orders: 3; payments: 3");
    expect(&source, &lab.database(&shop().emptied()).await, &related("orders", "id = 3"), &rows)
        .await;
}

async fn every_table_is_read_from_one_snapshot(lab: Lab) {
    // After `version` writes, each table has rows 0 to `version`, all stamped with it.
    let state = |version: i64| {
        let rows = || (0..=version).map(|id| vec![id.into(), id.into(), version.into()]);
        Data::new()
            .table("a", "id key, number, stamp", "")
            .table("b", "id key, a_id -> a, stamp", "")
            .table("c", "id key, b_id -> b, stamp", "")
            .table("d", "id key, number, stamp", "")
            .with_values("a", rows())
            .with_values("b", rows())
            .with_values("c", rows())
            .with_values("d", rows())
    };
    let (source, target) = (lab.database(&state(0)).await, lab.blank().await);
    if lab.dialect() == Dialect::Sqlite {
        source.execute("PRAGMA journal_mode = WAL").await;
    }
    let (writer, writes) = (source.clone(), Arc::new(AtomicI64::new(0)));
    let counted = writes.clone();
    let options = replacing().on_progress(move |_: Progress| {
        let next = counted.fetch_add(1, Ordering::SeqCst) + 1;
        let script = ["a", "b", "c", "d"].map(|table| {
            format!(
                "INSERT INTO {table} VALUES ({next}, {next}, 0); UPDATE {table} SET stamp = {next}"
            )
        });
        wait_for(writer.execute(&script.join("; ")));
    });
    for spec in [top_down("a", "id >= 0"), Spec::new()] {
        run_with(&source, &target, &spec, &options).await.must("copying beside a writer");
        let version = target.integers("SELECT max(stamp) FROM a").await[0];
        assert!(version + 4 < writes.load(Ordering::SeqCst), "the writer ran during the copy");
        target.assert_holds(&state(version)).await;
    }
}

async fn a_predicate_cannot_write(lab: Lab) {
    let function = match lab.dialect() {
        Dialect::Postgres => {
            "CREATE FUNCTION touch() RETURNS integer LANGUAGE sql
             AS 'DELETE FROM public.products; SELECT 1'"
        }
        Dialect::MySql => {
            "CREATE FUNCTION touch() RETURNS integer DETERMINISTIC
             BEGIN DELETE FROM products; RETURN 1; END"
        }
        _ => return lab.skip("the engine's functions cannot write"),
    };
    let pair = Pair::new(&lab, shop()).await;
    pair.source.execute(function).await;
    pair.refuse(&top_down("customers", "id = touch()"), &[]).await;
    pair.source.assert_holds(&shop()).await;
}

fn orphans() -> Data {
    Data::new()
        .table("users", "id key", "1 | 2")
        .table("orders", "id key, user_id -> users", "1, 1 | 2, 9")
        .table("items", "id key, order_id -> orders", "1, 1 | 2, 2")
        .table("notes", "id key, user_id null -> users", "1, 2 | 2, 9")
        .with_orphans()
}

async fn orphans_are_reported_by_reference(lab: Lab) {
    let data = orphans().with_rows("notes", "");
    let source = lab.database(&data).await;
    let target = lab.database(&data.emptied()).await;
    for spec in [Spec::new(), related("items", "id = 2")] {
        let error = refusal(run(&source, &target, &spec).await, &["orders(user_id)"]);
        assert!(matches!(error, Error::Violation { rows: 1, .. }), "{error:?}");
        target.assert_holds(&data.emptied()).await;
    }
    // An orphan that is not chosen is no obstacle.
    let rows = data.subset("users: 1; orders: 1; items: 1");
    expect(&source, &target, &related("items", "id = 1"), &rows).await;
}

async fn orphans_can_be_skipped(lab: Lab) {
    let source = lab.database(&orphans()).await;
    let rows = orphans().subset("users: *; orders: 1; items: 1; notes: 1 2~user_id");
    for target in lab.targets(&orphans()).await {
        let spec = Spec::new().skip_violations();
        let dry = run_with(&source, &target, &spec, &CopyOptions::new().dry_run()).await;
        for report in [dry.must("a dry run"), expect(&source, &target, &spec, &rows).await] {
            let skipped = ["orders", "items"].map(|table| report.table(table).unwrap().skipped);
            assert_eq!((skipped, reference(&report, "notes", "user_id").nulled), ([1, 1], 1));
        }
    }
}

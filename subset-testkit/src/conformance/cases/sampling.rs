//! Samples, lists of keys, the limit on size, and dry runs.

use subset_core::{Dialect, Mode, Spec, StartKey, TableSpec, Value};
use subset_executor::{CopyOptions, Error};

use super::{
    pair::{Pair, assert_counts, reference, run_with},
    samples::{JANES, janes, related, shop, top_down},
};
use crate::conformance::{Case, cases, data::Data, lab::Lab, scratch::Must};

pub(super) fn all() -> Vec<Case> {
    cases![
        limit_counts_among_the_rows_left_by_the_filters_above,
        percent_gives_the_same_rows_for_one_seed,
        a_volatile_filter_is_evaluated_once,
        a_list_of_100_000_keys_is_taken,
        start_keys_may_be_composite_and_stay_text,
        max_rows_stops_a_run_and_names_the_cause,
        a_dry_run_counts_exactly_and_writes_nothing,
        the_report_names_the_reference_that_emptied_a_table
    ]
}

/// Tenants 0 and 1 with 100 users each, by the parity of their ids, and a login for each user.
fn crowd() -> Data {
    let rows = |parent: fn(i64) -> i64| (1..=200).map(move |id| vec![id.into(), parent(id).into()]);
    Data::new()
        .table("tenants", "id key", "0 | 1")
        .table("users", "id key, tenant_id -> tenants", "")
        .table("logins", "id key, user_id -> users", "")
        .with_values("users", rows(|id| id % 2))
        .with_values("logins", rows(|id| id))
}

/// The users that a run copies, after checking that exactly their logins came too.
async fn sampled_users(pair: &Pair, spec: &Spec) -> Vec<i64> {
    let report = pair.run(spec).await.must("sampling");
    let users = pair.target.integers("SELECT id FROM users ORDER BY id").await;
    assert_eq!(pair.target.integers("SELECT id FROM logins ORDER BY id").await, users);
    assert_eq!(report.table("users").unwrap().rows, users.len() as u64);
    users
}

async fn limit_counts_among_the_rows_left_by_the_filters_above(lab: Lab) {
    let pair = Pair::new(&lab, crowd()).await;
    let odd = |users| top_down("tenants", "id = 1").table("users", users);
    assert_eq!(sampled_users(&pair, &odd(TableSpec::new().limit(3))).await, [1, 3, 5]);
    let latest = odd(TableSpec::new().filter("id < 100").order_by("id DESC").limit(2));
    assert_eq!(sampled_users(&pair, &latest).await, [97, 99]);
    assert_eq!(sampled_users(&pair, &latest.mode(Mode::Related)).await, [97, 99]);
    let tied = Spec::new().table("users", TableSpec::new().order_by("tenant_id").limit(2));
    assert_eq!(sampled_users(&pair, &tied).await, [2, 4]);
    assert_eq!(sampled_users(&pair, &odd(TableSpec::new().limit(0))).await, [0; 0]);
}

async fn percent_gives_the_same_rows_for_one_seed(lab: Lab) {
    let pair = Pair::new(&lab, crowd()).await;
    let spec = top_down("tenants", "id = 1").table("users", TableSpec::new().percent(10.5));
    let first = sampled_users(&pair, &spec).await;
    assert_eq!(first.len(), 11);
    assert!(first.iter().all(|id| id % 2 == 1), "{first:?}");
    assert_eq!(sampled_users(&pair, &spec).await, first);
    assert_ne!(sampled_users(&pair, &spec.seed(1)).await, first);
}

async fn a_volatile_filter_is_evaluated_once(lab: Lab) {
    let coin = match lab.dialect() {
        Dialect::Postgres => "random() < 0.5",
        Dialect::MySql => "RAND() < 0.5",
        Dialect::SqlServer => "CHECKSUM(NEWID(), id) % 2 = 0",
        _ => "random() % 2 = 0",
    };
    let pair = Pair::new(&lab, crowd()).await;
    for mode in [Mode::TopDown, Mode::Related, Mode::Independent] {
        let users =
            sampled_users(&pair, &top_down("users", coin).mode(mode).skip_violations()).await;
        assert!((1..200).contains(&users.len()), "{mode:?} chose {} users", users.len());
    }
}

async fn a_list_of_100_000_keys_is_taken(lab: Lab) {
    let pair = Pair::new(&lab, crowd()).await;
    let spec = Spec::new().table("users", TableSpec::new().keys(198..100_198));
    assert_eq!(sampled_users(&pair, &spec).await, [198, 199, 200]);
}

async fn start_keys_may_be_composite_and_stay_text(lab: Lab) {
    let data = Data::new().table(
        "cells",
        "id, sheet text key, line key",
        r"1, a, 1 | 2, a, 2 | 3, it's\, 1 | 4, b, 1",
    );
    let keys = [("a", 2), (r"it's\", 1), ("b' OR 'x' = 'x", 1)]
        .map(|(sheet, line)| StartKey::Composite(vec![sheet.into(), Value::Int(line)]));
    let spec = Spec::new().table("cells", TableSpec::new().keys(keys));
    Pair::new(&lab, data).await.expect(&spec, "cells: 2 3").await;
}

async fn max_rows_stops_a_run_and_names_the_cause(lab: Lab) {
    let logins = (1..=200).map(|id| vec![id.into(), (1 + id % 2).into()]);
    let pair = Pair::new(&lab, crowd().with_values("logins", logins)).await;
    let spec = related("users", "id = 1");
    let error = pair.refuse(&spec.clone().max_rows(101), &["logins(user_id)"]).await;
    assert!(matches!(error, Error::TooManyRows { max_rows: 101, .. }), "{error:?}");
    assert_eq!(pair.run(&spec.max_rows(102)).await.must("copying up to the limit").rows(), 102);
    pair.refuse(&Spec::new().max_rows(401), &["max_rows"]).await;
}

async fn a_dry_run_counts_exactly_and_writes_nothing(lab: Lab) {
    let data = shop();
    let source = lab.database(&data).await;
    for target in lab.targets(&data).await {
        let tables = target.table_names().await;
        let options = CopyOptions::new().dry_run();
        let report = run_with(&source, &target, &janes(), &options).await.must("a dry run");
        assert!(report.dry_run);
        assert_counts(&report, &data.subset(JANES));
        assert_eq!(reference(&report, "orders", "customer_id").children_brought, Some(3));
        assert_eq!(target.table_names().await, tables);
        if !tables.is_empty() {
            target.assert_holds(&data.emptied()).await;
        }
    }
}

async fn the_report_names_the_reference_that_emptied_a_table(lab: Lab) {
    let pair = Pair::new(&lab, shop()).await;
    // Address 3 has an order, but its customer lives elsewhere.
    let spec = top_down("addresses", "id = 3");
    let options = CopyOptions::new().dry_run();
    let report = run_with(&pair.source, &pair.target, &spec, &options).await.must("a dry run");
    assert_eq!(reference(&report, "orders", "customer_id").children_kept_out, Some(1));
    let names_it = |line: &String| line.contains("orders(customer_id)") && !line.contains("index");
    assert!(report.advice.iter().any(names_it), "{:?}", report.advice);
}

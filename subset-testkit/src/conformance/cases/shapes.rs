//! Schemas and inputs whose size would break a careless algorithm.

use subset_core::{Dialect, Follow, ReferenceSpec, Value};

use super::{
    pair::{Pair, assert_copied, expect},
    samples::{JANES, related, shop, top_down},
};
use crate::conformance::{Case, cases, data::Data, lab::Lab};

pub(super) fn all() -> Vec<Case> {
    cases![
        forty_diamonds_are_stacked,
        a_dense_cycle_has_200_tables,
        there_are_5000_tables,
        a_chain_is_deeper_than_recursion_limits,
        a_chain_is_100_000_rows_deep,
        a_predicate_of_50_000_ors_runs_or_is_refused
    ]
}

const SLOW: &str = "slow on a server: set SUBSET_TEST_LARGE";

fn takes_large_cases(lab: &Lab) -> bool {
    lab.dialect() == Dialect::Sqlite || std::env::var_os("SUBSET_TEST_LARGE").is_some()
}

/// The first row of every table.
fn first_rows(data: &Data) -> String {
    data.schema.tables.iter().map(|table| format!("{}: 1;", table.name)).collect()
}

async fn forty_diamonds_are_stacked(lab: Lab) {
    let mut data = Data::new().table("tip0", "id key", "1 | 2");
    for level in 1..=40 {
        let side = format!("id key, tip_id -> tip{}", level - 1);
        let tip = format!("id key, left_id -> left{level}, right_id null -> right{level}");
        data = data
            .table(&format!("left{level}"), &side, "1, 1 | 2, 2")
            .table(&format!("right{level}"), &side, "1, 1 | 2, 2")
            .table(&format!("tip{level}"), &tip, "1, 1, 1 | 2, 2, 2");
    }
    let (rows, pair) = (first_rows(&data), Pair::new(&lab, data).await);
    pair.expect(&top_down("tip0", "id = 1"), &rows).await;
    pair.expect(&related("tip40", "id = 1"), &rows).await;
}

async fn a_dense_cycle_has_200_tables(lab: Lab) {
    // A server takes far longer over each foreign key's DDL.
    let strides: &[usize] = match lab.dialect() {
        Dialect::Sqlite => &[1, 2, 3, 5, 8, 13, 21, 34, 55, 89],
        _ => &[1, 8, 55],
    };
    let mut data = Data::new();
    for table in 0..200 {
        let links =
            strides.iter().map(|step| format!(", r{step} null -> t{}", (table + step) % 200));
        let rows = ["1", "2"].map(|id| vec![id; strides.len() + 1].join(", ")).join("|");
        data =
            data.table(&format!("t{table}"), &format!("id key{}", String::from_iter(links)), &rows);
    }
    let (rows, pair) = (first_rows(&data), Pair::new(&lab, data).await);
    pair.expect(&related("t0", "id = 1"), &rows).await;
}

async fn there_are_5000_tables(lab: Lab) {
    if !takes_large_cases(&lab) {
        return lab.skip(SLOW);
    }
    let mut data = Data::new().table("t0", "id key", "1 | 2");
    for table in 1..5000 {
        let columns = format!("id key, parent_id -> t{}", table / 10);
        data = data.table(&format!("t{table}"), &columns, "1, 1 | 2, 2");
    }
    let (rows, pair) = (first_rows(&data), Pair::new(&lab, data).await);
    pair.expect(&top_down("t0", "id = 1"), &rows).await;
}

/// MySQL stops a recursive query after 1,000 levels, and SQL Server after 100.
async fn a_chain_is_deeper_than_recursion_limits(lab: Lab) {
    expect_chain(&lab, 2000).await;
}

async fn a_chain_is_100_000_rows_deep(lab: Lab) {
    if !takes_large_cases(&lab) {
        return lab.skip(SLOW);
    }
    expect_chain(&lab, 100_000).await;
}

/// Follows a self-reference up from the last row, and down from the first.
async fn expect_chain(lab: &Lab, depth: i64) {
    let link = |id: i64| vec![id.into(), if id > 1 { (id - 1).into() } else { Value::Null }];
    let chain = Data::new()
        .table("links", "id key, previous_id null -> links", "")
        .with_values("links", (1..=depth).map(link));
    let with_stray = (1..=depth).map(link).chain([link(0)]);
    let source = lab.database(&chain.clone().with_values("links", with_stray)).await;
    source.execute("CREATE INDEX by_previous ON links (previous_id)").await;
    expect(&source, &lab.blank().await, &related("links", &format!("id = {depth}")), &chain).await;
    let always = ReferenceSpec::new("links", ["previous_id"]).follow(Follow::Always);
    expect(&source, &lab.blank().await, &top_down("links", "id = 1").reference(always), &chain)
        .await;
}

async fn a_predicate_of_50_000_ors_runs_or_is_refused(lab: Lab) {
    let terms: Vec<_> = (0..50_000).map(|term| format!("id = {}", 2 - term)).collect();
    let pair = Pair::new(&lab, shop()).await;
    match pair.run(&top_down("customers", &terms.join(" OR "))).await {
        Ok(report) => assert_copied(&pair.target, &report, &shop().subset(JANES)).await,
        Err(error) => {
            let message = error.to_string();
            assert!(message.contains("customers") && message.len() < 2000, "{message:.2000}");
            assert_eq!(pair.target.table_names().await, [""; 0]);
        }
    }
}

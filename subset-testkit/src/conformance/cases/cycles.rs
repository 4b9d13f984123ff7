//! Cycles of references, into each sort of target.

use subset_core::{Dialect, Spec};

use super::{
    pair::{Pair, expect, expect_everywhere},
    samples::{orgs, related, top_down},
};
use crate::conformance::{Case, cases, data::Data, lab::Lab};

pub(super) fn all() -> Vec<Case> {
    cases![
        one_table_refers_to_itself_twice,
        a_required_self_reference_loads_in_any_order,
        an_optional_cycle_is_filled_in,
        long_cycles_overlap,
        a_required_cycle_loads,
        a_required_cycle_narrows_to_a_fixed_point,
        required_and_optional_cycles_share_tables,
        a_keyless_table_in_a_cycle_keeps_its_duplicates,
        a_check_forbids_holding_a_reference_back,
        a_unique_key_forbids_holding_a_reference_back
    ]
}

/// Stores and their managers, as in Sakila: neither row can exist without the other.
fn stores() -> Data {
    Data::new()
        .table("stores", "id serial, manager_id unique -> staff", "1, 3 | 2, 1 | 3, 4")
        .table("staff", "id serial, store_id -> stores", "1, 2 | 2, 1 | 3, 1 | 4, 2")
        .table("rentals", "id key, staff_id -> staff", "1, 1 | 2, 2")
}

async fn one_table_refers_to_itself_twice(lab: Lab) {
    let data = Data::new().table(
        "people",
        "id key, manager_id null -> people, mentor_id null -> people",
        "1, 2, 3 | 2, 3, 1 | 3, NULL, 3 | 4, 5, 1 | 5, 4, NULL",
    );
    expect_everywhere(&lab, &data, &top_down("people", "id < 5"), "people: 1 2 3 4~manager_id")
        .await;
}

async fn a_required_self_reference_loads_in_any_order(lab: Lab) {
    let rows = "1, 3 | 2, 2 | 3, 2 | 4, 5 | 5, 4 | 6, 7 | 7, 7";
    let data = Data::new().table("nodes", "id key, next_id -> nodes", rows);
    expect_everywhere(&lab, &data, &top_down("nodes", "id < 7"), "nodes: 1 2 3 4 5").await;
}

async fn an_optional_cycle_is_filled_in(lab: Lab) {
    expect_everywhere(&lab, &orgs(), &Spec::new(), "orgs: *; users: *").await;
}

async fn long_cycles_overlap(lab: Lab) {
    let data = Data::new()
        .table("a", "id key, d_id null -> d, c_id null -> c", "1, 1, 2 | 2, 2, 1 | 3, 3, 3")
        .table("b", "id key, a_id -> a, d_id null -> d", "1, 1, 2 | 2, 2, 3 | 3, 3, 1")
        .table("c", "id key, b_id -> b", "1, 1 | 2, 2 | 3, 3")
        .table("d", "id key, c_id -> c, d_id null -> d", "1, 1, 2 | 2, 2, 1 | 3, 3, NULL");
    let rows = "a: 1 2; b: 1 2~d_id; c: 1 2; d: 1 2";
    expect_everywhere(&lab, &data, &top_down("a", "id < 3"), rows).await;
}

async fn a_required_cycle_loads(lab: Lab) {
    let rows = "stores: 1; staff: 2 3; rentals: 2";
    expect_everywhere(&lab, &stores(), &top_down("stores", "id = 1"), rows).await;
}

async fn a_required_cycle_narrows_to_a_fixed_point(lab: Lab) {
    let pair = Pair::new(&lab, stores()).await;
    // Store 3's manager works in store 2.
    pair.expect(&top_down("stores", "id IN (1, 3)"), "stores: 1; staff: 2 3; rentals: 2").await;
    pair.expect(&related("stores", "id = 3"), "stores: 2 3; staff: 1 4").await;
}

async fn required_and_optional_cycles_share_tables(lab: Lab) {
    let data = Data::new()
        .table("a", "id key, b_id -> b, d_id null -> d", "1, 2, 1 | 2, 1, NULL")
        .table("b", "id key, c_id -> c, b_id null -> b", "1, 2, 2 | 2, 1, 1")
        .table("c", "id key, a_id -> a", "1, 1 | 2, 2")
        .table("d", "id key, a_id -> a", "1, 2");
    expect_everywhere(&lab, &data, &Spec::new(), "a: *; b: *; c: *; d: *").await;
}

async fn a_keyless_table_in_a_cycle_keeps_its_duplicates(lab: Lab) {
    if lab.dialect() == Dialect::SqlServer {
        return lab.skip("no foreign key of the engine can point at a column with two NULLs");
    }
    let data =
        Data::new().table("owners", "id key, code null -> tags.code", "1, 10 | 2, 20").table(
            "tags",
            "number, code null unique, owner_id null -> owners",
            "1, 10, 1 | 2, 20, 2 | 3, NULL, 1 | 3, NULL, 1 | 4, NULL, 2",
        );
    expect_everywhere(&lab, &data, &Spec::new(), "owners: *; tags: *").await;
    expect_everywhere(&lab, &data, &related("owners", "id = 1"), "owners: 1; tags: 1 3").await;
}

async fn a_check_forbids_holding_a_reference_back(lab: Lab) {
    let check = match lab.dialect() {
        Dialect::Sqlite => {
            "ALTER TABLE orgs ADD guard INTEGER CHECK (owner_id IS NOT NULL OR id = 3)"
        }
        _ => "ALTER TABLE orgs ADD CONSTRAINT owned CHECK (owner_id IS NOT NULL OR id = 3)",
    };
    expect_under_constraint(&lab, &orgs(), check).await;
}

async fn a_unique_key_forbids_holding_a_reference_back(lab: Lab) {
    let unique = match lab.dialect() {
        Dialect::SqlServer => "ALTER TABLE orgs ADD CONSTRAINT one_each UNIQUE (owner_id)",
        _ => "CREATE UNIQUE INDEX one_each ON orgs ((COALESCE(owner_id, 0)))",
    };
    let data = orgs().with_rows("orgs", "1, 1 | 2, 2 | 3, NULL");
    if lab.database(&data).await.try_execute(unique).await.is_err() {
        return lab.skip("the engine has no index on an expression");
    }
    expect_under_constraint(&lab, &data, unique).await;
}

/// Copies `data` whole, with one more constraint on the source and on the existing targets.
async fn expect_under_constraint(lab: &Lab, data: &Data, constraint: &str) {
    let source = lab.database(data).await;
    source.execute(constraint).await;
    for target in lab.targets(data).await {
        if !target.table_names().await.is_empty() {
            target.execute(constraint).await;
        }
        expect(&source, &target, &Spec::new(), data).await;
    }
}

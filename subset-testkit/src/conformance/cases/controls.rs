//! The spec's controls on references and on tables.

use subset_core::{Follow, ReferenceSpec, TableRows, TableSpec};
use subset_executor::Error;

use super::{
    pair::Pair,
    samples::{janes, related, shop, top_down},
};
use crate::conformance::{Case, cases, data::Data, lab::Lab};

pub(super) fn all() -> Vec<Case> {
    cases![
        never_stops_a_filter,
        always_takes_a_subtree,
        nullify_pulls_no_parent,
        bring_children_follows_a_pulled_parent,
        required_drops_the_row_instead_of_the_value,
        audit_overrides_the_guess_from_a_name,
        rows_all_copies_a_table_whole,
        rows_none_creates_a_table_empty,
        a_patterns_filter_holds_beside_a_tables_own
    ]
}

/// Categories 1 > 2 > 3 and 4, with a product in each and translations of two products.
fn catalogue() -> Data {
    Data::new()
        .table(
            "categories",
            "id key, parent_id null -> categories",
            "1, NULL | 2, 1 | 3, 2 | 4, NULL",
        )
        .table("products", "id key, category_id null -> categories", "1, 1 | 2, 2 | 3, 3 | 4, 4")
        .table("translations", "id key, product_id -> products", "1, 2 | 2, 2 | 3, 4")
        .table("sales", "id key, product_id null -> products", "1, 2 | 2, 4 | 3, 2")
}

async fn never_stops_a_filter(lab: Lab) {
    let pair = Pair::new(&lab, catalogue()).await;
    let never = ReferenceSpec::new("sales", ["product_id"]).follow(Follow::Never);
    let rows = "categories: 4; products: 4; translations: 3";
    pair.expect(&related("products", "id = 4").reference(never.clone()), rows).await;
    let rows = "categories: *; products: 4; translations: 3; sales: 1~product_id 2 3~product_id";
    pair.expect(&top_down("products", "id = 4").reference(never), rows).await;
    // A required reference keeps the subset intact all the same.
    let never = ReferenceSpec::new("translations", ["product_id"]).follow(Follow::Never);
    let rows = "categories: *; products: 4; translations: 3; sales: 2";
    pair.expect(&top_down("products", "id = 4").reference(never), rows).await;
}

async fn always_takes_a_subtree(lab: Lab) {
    let pair = Pair::new(&lab, catalogue()).await;
    let always = ReferenceSpec::new("categories", ["parent_id"]).follow(Follow::Always);
    pair.expect(&top_down("categories", "id = 1"), "categories: 1; products: 1").await;
    let rows = "categories: 1 2 3; products: 1 2 3; translations: 1 2; sales: 1 3";
    pair.expect(&top_down("categories", "id = 1").reference(always.clone()), rows).await;
    // Category 1 comes as a parent, so it brings no product.
    let rows = "categories: 1 2 3; products: 2 3; translations: 1 2; sales: 1 3";
    pair.expect(&related("categories", "id = 2").reference(always), rows).await;
}

async fn nullify_pulls_no_parent(lab: Lab) {
    let pair = Pair::new(&lab, catalogue()).await;
    let spec = related("sales", "id = 1");
    pair.expect(&spec, "categories: 1 2; products: 2; sales: 1").await;
    let nullify = ReferenceSpec::new("products", ["category_id"]).nullify();
    pair.expect(&spec.clone().reference(nullify), "products: 2~category_id; sales: 1").await;
    let required = ReferenceSpec::new("translations", ["product_id"]).nullify();
    let error = pair.refuse(&spec.reference(required), &["translations", "product_id"]).await;
    assert!(matches!(error, Error::Spec(_)), "{error:?}");
}

async fn bring_children_follows_a_pulled_parent(lab: Lab) {
    let bring = ReferenceSpec::new("translations", ["product_id"]).bring_children();
    let rows = "categories: 1 2; products: 2; translations: 1 2; sales: 1";
    let pair = Pair::new(&lab, catalogue()).await;
    pair.expect(&related("sales", "id = 1").reference(bring), rows).await;
}

async fn required_drops_the_row_instead_of_the_value(lab: Lab) {
    let pair = Pair::new(&lab, catalogue()).await;
    let spec = top_down("categories", "id IN (1, 3)");
    pair.expect(&spec, "categories: 1 3~parent_id; products: 1 3").await;
    let required = ReferenceSpec::new("categories", ["parent_id"]).required();
    pair.expect(&spec.reference(required), "categories: 1; products: 1").await;
}

async fn audit_overrides_the_guess_from_a_name(lab: Lab) {
    let data = Data::new().table("users", "id key", "1 | 2").table(
        "tasks",
        "id key, editor_id null -> users, owned_by null -> users",
        "1, 1, 2 | 2, 2, 1",
    );
    let pair = Pair::new(&lab, data).await;
    let spec = top_down("users", "id = 1");
    pair.expect(&spec, "users: 1; tasks: 1~owned_by").await;
    let spec = spec
        .reference(ReferenceSpec::new("tasks", ["editor_id"]).audit(true))
        .reference(ReferenceSpec::new("tasks", ["owned_by"]).audit(false));
    pair.expect(&spec, "users: 1; tasks: 2~editor_id").await;
}

async fn rows_all_copies_a_table_whole(lab: Lab) {
    let pair = Pair::new(&lab, shop()).await;
    let all = TableSpec::new().rows(TableRows::All);
    let rows = "addresses: 1; customers: 3; products: *";
    let spec = related("customers", "id = 3").filter("orders", "id < 0");
    pair.expect(&spec.table("prod*", all.clone()), rows).await;
    let error = pair.refuse(&janes().table("orders", all), &["orders", "customers"]).await;
    assert!(matches!(error, Error::Spec(_)), "{error:?}");
}

async fn rows_none_creates_a_table_empty(lab: Lab) {
    let pair = Pair::new(&lab, catalogue()).await;
    let none = TableSpec::new().rows(TableRows::None);
    let spec = related("products", "id = 4");
    let rows = "products: 4~category_id; translations: 3";
    let emptied = spec.table("categories", none.clone()).table("sa?es", none.clone());
    pair.expect(&emptied, rows).await;
    let required = top_down("sales", "id = 1").table("products", none);
    let error = pair.refuse(&required, &["translations", "products"]).await;
    assert!(matches!(error, Error::Spec(_)), "{error:?}");
}

async fn a_patterns_filter_holds_beside_a_tables_own(lab: Lab) {
    let data = Data::new()
        .table("orders", "id key, tenant, total", "1, 1, 50 | 2, 1, 500 | 3, 2, 500")
        .table("plans", "id key", "1 | 2");
    let spec = top_down("*", "tenant = 1").filter("orders", "total > 100");
    let spec = spec.table("plans", TableSpec::new().rows(TableRows::All));
    Pair::new(&lab, data).await.expect(&spec, "orders: 2; plans: *").await;
}

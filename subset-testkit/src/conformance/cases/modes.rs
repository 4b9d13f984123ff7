//! The three modes, on the manual's example.

use subset_core::{Filters, Spec};
use subset_executor::Error;

use super::{
    pair::{Pair, expect_everywhere, reference},
    samples::{JANES, independent, janes, related, shop, top_down},
};
use crate::conformance::{Case, cases, data::Data, lab::Lab};

pub(super) fn all() -> Vec<Case> {
    cases![
        no_filter_copies_everything,
        top_down_narrows_the_tables_below_a_filter,
        related_takes_what_belongs_and_what_that_needs,
        any_unites_what_each_filter_gives,
        independent_refuses_a_dangling_reference,
        independent_can_skip_and_count_violations,
        top_down_leaves_rows_that_no_filter_reaches,
        a_predicate_that_is_null_leaves_the_row_out
    ]
}

const NEW_YORK: &str = "city = 'New York'";

async fn no_filter_copies_everything(lab: Lab) {
    let everything = "addresses: *; customers: *; orders: *; payments: *; products: *";
    expect_everywhere(&lab, &shop(), &Spec::new(), everything).await;
}

async fn top_down_narrows_the_tables_below_a_filter(lab: Lab) {
    let pair = Pair::new(&lab, shop()).await;
    let new_york = top_down("addresses", NEW_YORK);
    let rows = "addresses: 1 3; customers: 1 3; orders: 1 4; payments: 1 4 6; products: *";
    pair.expect(&new_york, rows).await;
    pair.expect(&janes(), JANES).await;
    let rows = "addresses: *; customers: *; orders: 1 3 5; payments: 1 3 5 6; products: *";
    pair.expect(&top_down("orders", "total > 100"), rows).await;
    let rows = "addresses: 1 3; customers: 1; orders: 1; payments: 1 6; products: *";
    pair.expect(&new_york.filter("customers", "name = 'Jane'"), rows).await;
    pair.expect(&top_down("addresses", "id < 0"), "products: *").await;
}

async fn related_takes_what_belongs_and_what_that_needs(lab: Lab) {
    let pair = Pair::new(&lab, shop()).await;
    let rows = "addresses: 1 2; customers: 1 2; orders: 1 2 3; payments: 1 2 3 6";
    pair.expect(&related("customers", "name = 'Jane'"), rows).await;
    let rows = "addresses: 1 2; customers: 2; orders: 3; payments: 3";
    let report = pair.expect(&related("orders", "id = 3"), rows).await;
    assert_eq!(reference(&report, "orders", "customer_id").parents_brought, 1);
    // Either of an order's references will do, and a pulled-in customer brings no orders.
    let rows = "addresses: *; customers: 1 2 3; orders: 1 2 3 4; payments: 1 2 3 4 6";
    pair.expect(&related("addresses", NEW_YORK), rows).await;
}

async fn any_unites_what_each_filter_gives(lab: Lab) {
    let pair = Pair::new(&lab, shop()).await;
    let spec = related("customers", "id = 3").filter("orders", "id = 5");
    pair.expect(&spec, "addresses: 1; customers: 3").await;
    let rows = "addresses: *; customers: 3 4; orders: 4 5; payments: 4 5";
    pair.expect(&spec.filters(Filters::Any), rows).await;
}

async fn independent_refuses_a_dangling_reference(lab: Lab) {
    let pair = Pair::new(&lab, shop()).await;
    let dangling = independent("customers", "name = 'Jane'");
    pair.refuse(&dangling, &["orders(customer_id)", "customers"]).await;
    let rows = "addresses: *; customers: *; orders: *; payments: 1 6; products: *";
    pair.expect(&independent("payments", "order_id = 1"), rows).await;
    let error = pair.refuse(&dangling, &["orders(customer_id)"]).await;
    assert!(matches!(error, Error::Violation { rows: 2, .. }), "{error:?}");
}

async fn independent_can_skip_and_count_violations(lab: Lab) {
    let data = shop().table("notes", "id key, order_id null -> orders", "1, 1 | 2, 5 | 3, NULL");
    let pair = Pair::new(&lab, data).await;
    let spec = independent("customers", "name = 'Jane'").skip_violations();
    let report = pair.expect(&spec, &format!("{JANES}; notes: 1 2~order_id 3")).await;
    let skipped = ["customers", "orders", "payments", "notes"]
        .map(|table| report.table(table).unwrap().skipped);
    assert_eq!(skipped, [0, 2, 2, 0]);
    assert_eq!(reference(&report, "notes", "order_id").nulled, 1);
}

async fn top_down_leaves_rows_that_no_filter_reaches(lab: Lab) {
    let data = Data::new()
        .table("customers", "id key", "1 | 2")
        .table("orders", "id key, customer_id null -> customers", "1, 1 | 2, 2 | 3, NULL")
        .table("items", "id key, order_id -> orders", "1, 1 | 2, 2 | 3, 3");
    let spec = top_down("customers", "id = 1");
    expect_everywhere(&lab, &data, &spec, "customers: 1; orders: 1; items: 1").await;
}

async fn a_predicate_that_is_null_leaves_the_row_out(lab: Lab) {
    let data = Data::new().table("parents", "id key, size null", "1, 1 | 2, NULL | 3, 3").table(
        "children",
        "id key, parent_id -> parents",
        "1, 1 | 2, 2 | 3, 3",
    );
    let pair = Pair::new(&lab, data).await;
    pair.expect(&top_down("parents", "size <> 3"), "parents: 1; children: 1").await;
    let skipping = independent("parents", "size <> 3").skip_violations();
    let report = pair.expect(&skipping, "parents: 1; children: 1").await;
    assert_eq!(report.table("children").unwrap().skipped, 2);
}

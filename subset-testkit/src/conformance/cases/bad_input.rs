//! Mistakes in a spec or a role, each caught before any write.

use subset_core::{ReferenceSpec, Spec, TableSpec};
use subset_executor::{Error, Failure};

use super::{
    pair::{Pair, refusal, run},
    samples::{JANES, janes, related, shop, top_down},
};
use crate::conformance::{Case, Rights, cases, lab::Lab};

pub(super) fn all() -> Vec<Case> {
    cases![
        unknown_names_get_a_suggestion,
        a_predicate_must_be_one_expression,
        a_predicate_sees_only_its_own_table,
        a_predicate_is_sent_as_typed,
        a_missing_right_is_an_error
    ]
}

async fn unknown_names_get_a_suggestion(lab: Lab) {
    let pair = Pair::new(&lab, shop()).await;
    let error = pair.refuse(&top_down("custmers", "id = 1"), &["custmers", "customers"]).await;
    assert!(error.is_usage(), "{error:?}");
    let reference = ReferenceSpec::new("orders", ["totl"]).parent("products");
    pair.refuse(&Spec::new().reference(reference), &["totl", "total"]).await;
}

async fn a_predicate_must_be_one_expression(lab: Lab) {
    let pair = Pair::new(&lab, shop()).await;
    pair.expect(&janes(), JANES).await;
    for predicate in [
        "",
        "id = ",
        "id = 1; DELETE FROM payments",
        "id = 1) OR (1 = 1",
        "name = 'Jane",
        "1 = 1 /*",
    ] {
        pair.refuse(&top_down("customers", predicate), &["customers"]).await;
    }
    pair.source.assert_holds(&shop()).await;
}

async fn a_predicate_sees_only_its_own_table(lab: Lab) {
    let pair = Pair::new(&lab, shop()).await;
    // `total` is a column of orders, and `city` one of addresses.
    for column in ["nickname", "total", "city"] {
        let predicate = format!("{column} IS NOT NULL");
        pair.refuse(&top_down("customers", &predicate), &["customers", column]).await;
        let below = related("addresses", "id > 0").filter("customers", predicate);
        pair.refuse(&below, &["customers", column]).await;
    }
    let ordered = Spec::new().table("customers", TableSpec::new().limit(1).order_by("nickname"));
    pair.refuse(&ordered, &["customers", "nickname"]).await;
}

async fn a_predicate_is_sent_as_typed(lab: Lab) {
    let pair = Pair::new(&lab, shop()).await;
    for predicate in [
        "name = 'Jane' -- the two of them",
        "name = 'Jane' OR name IN ('a''''b', ');', '?', '$1', '--')",
        "customers.name = 'Jane'",
        "id IN (SELECT customer_id FROM orders WHERE total >= 150)",
        "EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = customers.id AND o.total >= 150)",
    ] {
        pair.expect(&top_down("customers", predicate), JANES).await;
    }
}

async fn a_missing_right_is_an_error(lab: Lab) {
    let empty = shop().emptied();
    let Some(target) = lab.database(&empty).await.with_rights(Rights::Read).await else {
        return lab.skip("the harness makes no roles");
    };
    let error = refusal(run(&lab.database(&shop()).await, &target, &janes()).await, &[]);
    assert!(matches!(error, Error::Database { failure: Failure::Permission, .. }), "{error:?}");
    target.assert_holds(&empty).await;
}

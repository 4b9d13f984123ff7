//! Databases that tenants share, in which no other tenant's row may be copied.

use subset_core::ReferenceSpec;
use subset_executor::Report;

use super::{
    pair::{Pair, expect_everywhere, reference},
    samples::{orgs, related, top_down},
};
use crate::conformance::{Case, cases, data::Data, lab::Lab};

pub(super) fn all() -> Vec<Case> {
    cases![
        nullable_and_audit_references_leak_nothing,
        references_set_to_null_are_counted,
        a_second_filter_only_narrows,
        a_parent_from_another_tenant_brings_none_of_its_rows,
        a_required_audit_reference_does_not_decide,
        an_optional_tenant_outranks_a_required_author,
        an_outranked_owner_is_pointed_out,
        an_owner_does_not_bring_another_org,
        either_of_two_equal_references_will_do,
        an_orphan_does_not_fall_to_another_tenant
    ]
}

/// Every reference is nullable. Roles 1 and 4 are built in, and the tenants edit each other's rows.
fn tenants() -> Data {
    Data::new()
        .table("tenants", "id key", "1 | 2")
        .table("roles", "id key, tenant_id null -> tenants", "1, NULL | 2, 1 | 3, 2 | 4, NULL")
        .table(
            "users",
            "id key, tenant_id null -> tenants, role_id null -> roles, updated_by null -> users",
            "1, 1, 1, NULL | 2, 1, 2, 3 | 3, 2, 3, 1 | 4, 2, 1, NULL",
        )
        .table(
            "documents",
            "id key, tenant_id null -> tenants, owner_id null -> users, updated_by null -> users",
            "1, 1, 1, 3 | 2, 2, 3, 1 | 3, 2, 1, 1 | 4, NULL, 2, NULL | 5, NULL, NULL, NULL |
             6, NULL, 3, 1",
        )
        .table(
            "comments",
            "id key, document_id null -> documents, created_by null -> users",
            "1, 1, 3 | 2, 2, 1 | 3, NULL, 1 | 4, NULL, 3",
        )
}

const FIRST: &str = "tenants: 1; roles: 1 2; users: 1 2~updated_by; documents: 1~updated_by 4;
                     comments: 1~created_by 3";

async fn nullable_and_audit_references_leak_nothing(lab: Lab) {
    expect_everywhere(&lab, &tenants(), &top_down("tenants", "id = 1"), FIRST).await;
}

async fn references_set_to_null_are_counted(lab: Lab) {
    let pair = Pair::new(&lab, tenants()).await;
    let report = pair.expect(&top_down("tenants", "id = 1"), FIRST).await;
    for (child, column) in
        [("users", "updated_by"), ("documents", "updated_by"), ("comments", "created_by")]
    {
        assert_eq!(reference(&report, child, column).nulled, 1, "{child}.{column}");
    }
    assert_eq!(report.references.iter().map(|entry| entry.nulled).sum::<u64>(), 3);
}

async fn a_second_filter_only_narrows(lab: Lab) {
    let pair = Pair::new(&lab, tenants()).await;
    let first = top_down("tenants", "id = 1");
    let rows = "tenants: 1; roles: 1 2; users: 1 2~updated_by; documents: 4; comments: 3";
    pair.expect(&first.clone().filter("documents", "id <> 1"), rows).await;
    let rows =
        "tenants: 1; roles: 1 2; users: 1; documents: 1~updated_by; comments: 1~created_by 3";
    pair.expect(&first.filter("users", "id <> 2"), rows).await;
}

async fn a_parent_from_another_tenant_brings_none_of_its_rows(lab: Lab) {
    let pair = Pair::new(&lab, tenants()).await;
    let spec = related("tenants", "id = 1");
    let rows = "tenants: *; roles: 1 2 3; users: 1 2 3; documents: 1 4; comments: 1 3";
    pair.expect(&spec, rows).await;
    let audits = [("users", "updated_by"), ("documents", "updated_by"), ("comments", "created_by")];
    let sealed = audits.into_iter().fold(spec, |spec, (child, column)| {
        spec.reference(ReferenceSpec::new(child, [column]).nullify())
    });
    pair.expect(&sealed, FIRST).await;
}

async fn a_required_audit_reference_does_not_decide(lab: Lab) {
    let data = Data::new()
        .table("tenants", "id key", "1 | 2")
        .table("users", "id key, tenant_id -> tenants", "1, 1 | 2, 2")
        .table(
            "invoices",
            "id key, tenant_id null -> tenants, ApprovedBy -> users",
            "1, 1, 1 | 2, 2, 1 | 3, 2, 2",
        );
    let pair = Pair::new(&lab, data).await;
    pair.expect(&top_down("tenants", "id = 1"), "tenants: 1; users: 1; invoices: 1").await;
    pair.expect(&related("tenants", "id = 1"), "tenants: 1; users: 1; invoices: 1").await;
}

/// Note 2 is the second tenant's, though a user of the first wrote it. Note 3 has no tenant.
fn notes(owner: &str) -> Data {
    Data::new()
        .table("tenants", "id key", "1 | 2")
        .table("users", "id key, tenant_id -> tenants", "1, 1 | 2, 2")
        .table(
            "notes",
            &format!("id key, {owner} null -> tenants, author_id -> users"),
            "1, 1, 1 | 2, 2, 1 | 3, NULL, 1 | 4, 1, 2",
        )
}

async fn an_optional_tenant_outranks_a_required_author(lab: Lab) {
    let pair = Pair::new(&lab, notes("tenant_id")).await;
    pair.expect(&top_down("tenants", "id = 1"), "tenants: 1; users: 1; notes: 1 3").await;
}

async fn an_outranked_owner_is_pointed_out(lab: Lab) {
    let (pair, spec) = (Pair::new(&lab, notes("org_id")).await, top_down("tenants", "id = 1"));
    let doubts = |report: Report| report.advice.iter().filter(|it| it.contains("required")).count();
    assert_eq!(doubts(pair.expect(&spec, "tenants: 1; users: 1; notes: 1 2~org_id 3").await), 1);
    let spec = spec.reference(ReferenceSpec::new("notes", ["org_id"]).required());
    assert_eq!(doubts(pair.expect(&spec, "tenants: 1; users: 1; notes: 1 3").await), 0);
}

async fn an_owner_does_not_bring_another_org(lab: Lab) {
    let pair = Pair::new(&lab, orgs()).await;
    pair.expect(&top_down("orgs", "id = 1"), "orgs: 1; users: 1 4").await;
    pair.expect(&related("orgs", "id = 1"), "orgs: 1; users: 1 4").await;
    pair.expect(&top_down("orgs", "id = 2"), "orgs: 2~owner_id; users: 2").await;
    pair.expect(&related("users", "id = 1"), "orgs: 1; users: 1").await;
}

async fn either_of_two_equal_references_will_do(lab: Lab) {
    let data = Data::new().table("users", "id key", "1 | 2 | 3").table(
        "messages",
        "id key, sender_id null -> users, recipient_id null -> users",
        "1, 1, 2 | 2, 2, 1 | 3, 2, 3",
    );
    let pair = Pair::new(&lab, data).await;
    let rows = "users: 1; messages: 1~recipient_id 2~sender_id";
    pair.expect(&top_down("users", "id = 1"), rows).await;
    pair.expect(&related("users", "id = 1"), "users: 1 2; messages: 1 2").await;
}

async fn an_orphan_does_not_fall_to_another_tenant(lab: Lab) {
    let data = tenants().with_rows("documents", "1, 1, 1, 3 | 2, 9, 1, 1").with_orphans();
    let rows = FIRST.replace("1~updated_by 4", "1~updated_by");
    Pair::new(&lab, data).await.expect(&top_down("tenants", "id = 1"), &rows).await;
}

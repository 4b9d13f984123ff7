//! References and keys that only the spec declares.

use subset_core::{ReferenceSpec, Spec, TableSpec};

use super::{
    pair::{Pair, expect_everywhere},
    samples::{independent, related, top_down},
};
use crate::conformance::{Case, cases, data::Data, lab::Lab};

pub(super) fn all() -> Vec<Case> {
    cases![
        plain_composite_and_unique_references_are_followed,
        a_polymorphic_column_has_several_parents,
        a_declared_key_stands_in_for_a_primary_key
    ]
}

async fn plain_composite_and_unique_references_are_followed(lab: Lab) {
    let data = Data::new()
        .table("parents", "id key, code text unique, a, b", "1, x, 1, 2 | 2, y, 2, 1")
        .unique("parents", "a, b")
        .table("by_key", "id key, parent_id", "1, 1 | 2, 2")
        .table("by_code", "id key, code text", "1, y | 2, x")
        .table("by_pair", "id key, b, a", "1, 1, 2 | 2, 2, 1");
    let declare = |child, columns: &[&'static str]| {
        ReferenceSpec::new(child, columns.to_vec()).parent("parents")
    };
    let spec = top_down("parents", "id = 1")
        .reference(declare("by_key", &["parent_id"]))
        .reference(declare("by_code", &["code"]).parent_columns(["code"]))
        .reference(declare("by_pair", &["a", "b"]).parent_columns(["a", "b"]));
    expect_everywhere(&lab, &data, &spec, "parents: 1; by_key: 1; by_code: 2; by_pair: 2").await;
}

async fn a_polymorphic_column_has_several_parents(lab: Lab) {
    let data =
        Data::new().table("posts", "id key", "1 | 2").table("photos", "id key", "1 | 2").table(
            "comments",
            "id key, subject_type text, subject_id",
            "1, Post, 1 | 2, Post, 2 | 3, Photo, 1 | 4, Photo, 2 | 5, Video, 1",
        );
    let declared = |spec: Spec| {
        [("posts", "Post"), ("photos", "Photo")].into_iter().fold(spec, |spec, (parent, name)| {
            let reference = ReferenceSpec::new("comments", ["subject_id"]).parent(parent);
            spec.reference(reference.when(format!("subject_type = '{name}'")))
        })
    };
    let pair = Pair::new(&lab, data).await;
    pair.expect(&declared(related("posts", "id = 1")), "posts: 1; comments: 1").await;
    let rows = "posts: 2; photos: 1; comments: 2 3 5";
    pair.expect(&declared(related("comments", "id IN (2, 3, 5)")), rows).await;
    let skipping = declared(independent("posts", "id = 1").skip_violations());
    pair.expect(&skipping, "posts: 1; photos: *; comments: 1 3 4 5").await;
}

async fn a_declared_key_stands_in_for_a_primary_key(lab: Lab) {
    let data = Data::new().table("events", "number, name text", "1, a | 2, b | 3, c").table(
        "details",
        "id key, event_number",
        "1, 1 | 2, 3",
    );
    let spec = Spec::new()
        .table("events", TableSpec::new().primary_key(["number"]).limit(2))
        .reference(ReferenceSpec::new("details", ["event_number"]).parent("events"));
    expect_everywhere(&lab, &data, &spec, "events: 1 2; details: 1").await;
}

//! Targets whose tables have rows already.

use subset_core::Spec;
use subset_executor::{CopyOptions, Error, Existing, Report};

use super::{
    pair::{expect, refusal, replacing, run, run_with},
    samples::{JANES, janes, orgs, shop, top_down},
};
use crate::conformance::{Case, Rights, cases, data::Data, lab::Lab, scratch::Must};

pub(super) fn all() -> Vec<Case> {
    cases![
        a_table_with_rows_stops_the_run,
        missing_and_existing_tables_mix,
        replace_empties_only_the_tables_of_the_run,
        replace_never_cascades,
        skip_adds_only_new_rows,
        update_rewrites_the_rows_that_differ,
        a_null_from_subsetting_never_overwrites_a_reference,
        topping_up_a_cycle_needs_only_plain_rights,
        skip_does_not_hide_a_clash_on_another_key,
        skip_needs_a_key
    ]
}

fn choosing(existing: Existing) -> CopyOptions {
    CopyOptions::new().existing(existing)
}

/// The rows of a table in the subset, those that existed, and those that differed.
fn counts(report: &Report, table: &str) -> (u64, u64, u64) {
    let entry = report.table(table).unwrap();
    (entry.rows, entry.existing, entry.differing)
}

async fn a_table_with_rows_stops_the_run(lab: Lab) {
    let before = shop().emptied().with_rows("products", "7");
    let (source, target) = (lab.database(&shop()).await, lab.database(&before).await);
    let error = refusal(run(&source, &target, &janes()).await, &["products"]);
    assert!(matches!(&error, Error::NotEmpty { tables } if tables.len() == 1), "{error:?}");
    target.assert_holds(&before).await;
}

async fn missing_and_existing_tables_mix(lab: Lab) {
    let source = lab.database(&shop()).await;
    let some = Data::new().table("addresses", "id key, city text", "").table(
        "customers",
        "id key, name text, address_id -> addresses",
        "",
    );
    let target = lab.database(&some).await;
    let report = expect(&source, &target, &janes(), &shop().subset(JANES)).await;
    let created = ["customers", "orders"].map(|table| report.table(table).unwrap().created);
    assert_eq!(created, [false, true]);
}

async fn replace_empties_only_the_tables_of_the_run(lab: Lab) {
    let with_bystander = |data: Data| data.table("settings", "id key", "1 | 2");
    let before = orgs().with_rows("orgs", "1, 9 | 8, 9").with_rows("users", "9, 8");
    let (source, target) =
        (lab.database(&orgs()).await, lab.database(&with_bystander(before)).await);
    run_with(&source, &target, &top_down("orgs", "id = 1"), &replacing()).await.must("replacing");
    target.assert_holds(&with_bystander(orgs().subset("orgs: 1; users: 1 4"))).await;
}

async fn replace_never_cascades(lab: Lab) {
    let data = Data::new().table("users", "id key", "1 | 2");
    let source = lab.database(&data).await;
    for action in ["CASCADE", "SET NULL"] {
        let mut before = data.clone().table("sessions", "id key, user_id null -> users", "1, 2");
        before.schema.references[0].on_delete = Some(action.to_owned());
        let target = lab.database(&before).await;
        refusal(
            run_with(&source, &target, &top_down("users", "id = 1"), &replacing()).await,
            &["sessions"],
        );
        target.assert_holds(&before).await;
        // Where the parent returns, the run may go ahead or refuse. The rows end the same.
        let _ = run_with(&source, &target, &Spec::new(), &replacing()).await;
        target.assert_holds(&before).await;
    }
}

async fn skip_adds_only_new_rows(lab: Lab) {
    let before = shop()
        .subset("addresses: 1 2; orders: 1; products: 1")
        .with_rows("customers", "1, Janet, 1 | 2, Jane, 2 | 9, Local, 1");
    let (source, target) = (lab.database(&shop()).await, lab.database(&before).await);
    let report = run_with(&source, &target, &janes(), &choosing(Existing::Skip)).await.must("skip");
    let after =
        shop().subset(JANES).with_rows("customers", "1, Janet, 1 | 2, Jane, 2 | 9, Local, 1");
    target.assert_holds(&after).await;
    assert_eq!([counts(&report, "customers"), counts(&report, "orders")], [(2, 2, 1), (3, 1, 0)]);
}

async fn update_rewrites_the_rows_that_differ(lab: Lab) {
    let before = shop()
        .subset("addresses: 1 2; orders: 1; products: 1")
        .with_rows("customers", "1, JANE, 1 | 2, Jane, 1 | 9, Local, 1");
    let (source, target) = (lab.database(&shop()).await, lab.database(&before).await);
    let after =
        shop().subset(JANES).with_rows("customers", "1, Jane, 1 | 2, Jane, 2 | 9, Local, 1");
    for differing in [2, 0] {
        let options = choosing(Existing::Update);
        let report = run_with(&source, &target, &janes(), &options).await.must("update");
        target.assert_holds(&after).await;
        assert_eq!(counts(&report, "customers"), (2, 2, differing));
    }
}

async fn a_null_from_subsetting_never_overwrites_a_reference(lab: Lab) {
    let before = orgs().subset("orgs: 1 2; users: 1");
    let (source, target) = (lab.database(&orgs()).await, lab.database(&before).await);
    let (spec, options) = (top_down("orgs", "id = 2"), choosing(Existing::Update));
    let report = run_with(&source, &target, &spec, &options).await.must("update");
    target.assert_holds(&orgs().subset("orgs: 1 2; users: 1 2")).await;
    assert_eq!(counts(&report, "orgs"), (1, 1, 0));

    // A NULL that the source really has does overwrite.
    source.execute("UPDATE orgs SET owner_id = NULL WHERE id = 2").await;
    run_with(&source, &target, &spec, &options).await.must("update");
    target.assert_holds(&orgs().subset("orgs: 1 2~owner_id; users: 1 2")).await;
}

async fn topping_up_a_cycle_needs_only_plain_rights(lab: Lab) {
    let source = lab.database(&orgs()).await;
    for (existing, after) in [
        (Existing::Skip, "orgs: 1~owner_id 2 3; users: *"),
        (Existing::Update, "orgs: *; users: *"),
    ] {
        let target = lab.database(&orgs().subset("orgs: 1~owner_id; users: 4")).await;
        let target = target.with_rights(Rights::Load).await.unwrap_or(target);
        run_with(&source, &target, &Spec::new(), &choosing(existing)).await.must("topping up");
        target.assert_holds(&orgs().subset(after)).await;
    }
}

async fn skip_does_not_hide_a_clash_on_another_key(lab: Lab) {
    let data = Data::new().table("users", "id key, email text unique", "1, a | 2, b");
    let before = data.clone().with_rows("users", "9, b");
    let (source, target) = (lab.database(&data).await, lab.database(&before).await);
    for existing in [Existing::Skip, Existing::Update] {
        refusal(run_with(&source, &target, &Spec::new(), &choosing(existing)).await, &["users"]);
        target.assert_holds(&before).await;
    }
}

async fn skip_needs_a_key(lab: Lab) {
    let data = Data::new().table("visits", "page", "1 | 1");
    let (source, target) = (lab.database(&data).await, lab.database(&data).await);
    let options = choosing(Existing::Skip);
    refusal(run_with(&source, &target, &Spec::new(), &options).await, &["visits"]);
    target.assert_holds(&data).await;
}

//! Filling a schema that has no source.

use subset_core::{Dialect, GenerateSpec, Spec, Values};
use subset_executor::{CopyOptions, Report, Result, generate, verification::verify};

use super::pair::refusal;
use crate::conformance::{
    Case, cases,
    data::Data,
    lab::Lab,
    scratch::{Must, Scratch},
};

pub(super) fn all() -> Vec<Case> {
    cases![
        every_type_and_cycle_is_filled,
        a_seed_gives_the_same_rows,
        checks_of_a_domain_and_keys_on_a_prefix_are_met,
        a_check_that_fails_is_named_and_the_spec_can_meet_it
    ]
}

/// A required cycle, an optional one, a self-reference, and composite and unique keys.
fn shape() -> Data {
    let types =
        "a smallint, b bigint null, c boolean, d decimal, e float, f text unique, g longtext,
        h binary, i date, j time, k timestamp, l uuid unique, m json, n enum";
    Data::new()
        .table("stores", "id serial, manager_id unique -> staff", "")
        .table(
            "staff",
            "id key, store_id -> stores, boss_id null -> staff, desk_id null -> desks",
            "",
        )
        .table("desks", &format!("id key, owner_id -> staff, {types}"), "")
        .table("shifts", "staff_id key -> staff, store_id key -> stores", "")
        .table("breaks", "id key, staff_id, store_id", "")
        .reference("breaks", "staff_id, store_id", "shifts", "staff_id, store_id")
}

async fn fill(target: &Scratch, spec: &Spec) -> Result<Report> {
    generate(&*target.database, 40, spec, &CopyOptions::new()).await
}

async fn every_type_and_cycle_is_filled(lab: Lab) {
    let spec = Spec::new().generate("shifts", GenerateSpec::new().rows(100));
    // The first of these has no tables.
    for target in lab.targets(&shape()).await.into_iter().skip(1) {
        fill(&target, &spec).await.must(target.label);
        let counts: Vec<_> = target.read(&shape()).await.rows.iter().map(Vec::len).collect();
        assert_eq!(counts, [40, 40, 40, 100, 40]);
        let found = verify(&*target.database, &Spec::new()).await.must("verifying");
        assert!(found.dangling.is_empty() && found.lagging.is_empty(), "{found:?}");
    }
}

async fn a_seed_gives_the_same_rows(lab: Lab) {
    let mut filled = Vec::new();
    for seed in [7, 7, 8] {
        let target = lab.database(&shape()).await;
        fill(&target, &Spec::new().seed(seed)).await.must("generating");
        filled.push(target.read(&shape()).await);
    }
    assert_eq!(filled[0].difference(&filled[1]), "");
    assert_ne!(filled[0].difference(&filled[2]), "");
}

async fn a_check_that_fails_is_named_and_the_spec_can_meet_it(lab: Lab) {
    let target = lab.blank().await;
    let script = "CREATE TABLE boxes (id int PRIMARY KEY, size int NOT NULL CHECK (size BETWEEN 500 AND 600));
        CREATE TABLE crates (id int PRIMARY KEY, eggs int NOT NULL, CONSTRAINT by_the_dozen CHECK (eggs % 12 = 0))";
    target.execute(script).await;
    refusal(fill(&target, &Spec::new()).await, &["by_the_dozen", "values"]);
    assert_eq!(target.integers("SELECT count(*) FROM boxes").await, [0]);

    let dozens = GenerateSpec::new().values("eggs", Values::one_of([12, 24]));
    let report = fill(&target, &Spec::new().generate("crates", dozens)).await.must("generating");
    assert_eq!(report.rows(), 80);
}

async fn checks_of_a_domain_and_keys_on_a_prefix_are_met(lab: Lab) {
    let script = match lab.dialect() {
        Dialect::Postgres => {
            "CREATE DOMAIN digit AS int CHECK (VALUE > 0 AND VALUE < 10);
             CREATE DOMAIN high AS digit CHECK (VALUE IS NOT NULL AND VALUE >= 7);
             CREATE DOMAIN size AS varchar(5) CHECK (VALUE IN ('S', 'M'));
             CREATE TABLE things (a digit NOT NULL, b high, c size NOT NULL)"
        }
        Dialect::MySql => {
            "CREATE TABLE things (a varchar(100) NOT NULL, b text NOT NULL, c blob NOT NULL,
             d varchar(50) NOT NULL, e boolean NOT NULL, f varchar(50),
             UNIQUE (a(10)), UNIQUE (b(14)), UNIQUE (c(2)), UNIQUE (d(2), e), PRIMARY KEY (f(3)))"
        }
        _ => return lab.skip("the engine has neither"),
    };
    let target = lab.blank().await;
    target.execute(script).await;
    let spec = Spec::new().generate("things", GenerateSpec::new().rows(700));
    assert_eq!(fill(&target, &spec).await.must("generating").rows(), 700);
}

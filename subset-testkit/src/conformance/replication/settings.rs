//! Finding, updating and creating, and what stops them.

use subset_core::{Dialect, Spec, Value};

use super::merge::{Merge, by, counts, music};
use crate::conformance::{data::Data, lab::Lab};

pub async fn updates_write_only_rows_that_differ(lab: Lab) {
    let data = |teams, people| {
        let columns = "id serial, email text, team null -> teams, age null, note text";
        Data::new().table("teams", "id serial, name text", teams).table("people", columns, people)
    };
    let source = data("1, red | 2, new", "1, a, 1, 30, s | 2, b, 2, 40, s | 3, c, NULL, NULL, s");
    let own = "7, a, 5, 30, t | 8, b, 5, 40, t | 9, c, 5, 50, t";
    let merge = Merge::new(&lab, &source, &data("5, red", own)).await;
    let spec = Spec::new().replicate("teams", by("name"));
    merge
        .expect(&spec.clone().replicate("people", by("email")), &data("5, red | 6, new", own))
        .await;

    let spec = spec.replicate("people", by("EMAIL").update(true).update_except(["note"]));
    let people = "7, a, 5, 30, t | 8, b, 6, 40, t | 9, c, NULL, NULL, t";
    let report = merge.expect_once(&spec, &data("5, red | 6, new", people)).await;
    assert_eq!(counts(&report, "people"), [3, 0, 2, 1, 0, 0]);
}

pub async fn equal_means_stored_alike(lab: Lab) {
    let row = |id: i64, name: &str, document: &str, bytes: &[u8]| -> Vec<Value<'static>> {
        vec![
            id.into(),
            name.to_owned().into(),
            document.to_owned().into(),
            bytes.to_vec().into(),
            0.1.into(),
        ]
    };
    let data = |rows: [Vec<Value<'static>>; 6]| {
        let columns = "id key, name text, document json, content blob, share float";
        Data::new().table("things", columns, "").with_values("things", rows)
    };
    let target = data([1, 2, 3, 4, 5, 6].map(|id| row(id, "e", "[1]", b"x")));
    let source = data([
        row(1, "e", "[1]", b"x"),
        row(2, "E", "[1]", b"x"),
        row(3, "e ", "[1]", b"x"),
        row(4, "é", "[1]", b"x"),
        row(5, "e", "[2]", b"x"),
        row(6, "e", "[1]", b"x\0"),
    ]);
    let merge = Merge::new(&lab, &source, &target).await;
    if lab.dialect() == Dialect::Postgres {
        let change = "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
            ALTER TABLE things ALTER document TYPE json, ALTER name TYPE text COLLATE loose";
        merge.target.execute(change).await;
    }
    let report =
        merge.expect_once(&Spec::new().replicate("things", by("id").update(true)), &source).await;
    assert_eq!(counts(&report, "things"), [6, 0, 5, 1, 0, 0]);
}

pub async fn null_matches_null(lab: Lab) {
    let data =
        |rows| Data::new().table("prices", "id serial, region text null, tier null, amount", rows);
    let source = data("1, NULL, NULL, 1 | 2, NULL, 0, 2 | 3, eu, NULL, 3 | 4, eu, 0, 4");
    let merge = Merge::new(&lab, &source, &data("5, eu, NULL, 0 | 6, NULL, NULL, 0")).await;
    let spec = Spec::new().replicate("prices", by("region, tier").update(true));
    let merged = data("5, eu, NULL, 3 | 6, NULL, NULL, 1 | 7, NULL, 0, 2 | 8, eu, 0, 4");
    merge.expect_once(&spec, &merged).await;
}

pub async fn predicates_choose_rows(lab: Lab) {
    let data = |rows| Data::new().table("items", "id serial, name text, step null", rows);
    let source = data("1, a, 1 | 2, b, 2 | 3, c, 3 | 4, d, 4 | 5, e, NULL");
    let merge = Merge::new(&lab, &source, &data("1, a, 0 | 2, b, 0 | 3, c, 0 | 4, gone, 0")).await;
    let settings = by("name").update(true).delete_missing(true);
    let wrong = Spec::new().replicate("items", settings.clone().update_when("stop = 2"));
    merge.refuse(&wrong, &["update_when", "items", "stop"]).await;

    let settings =
        settings.find_when("step <> 1").update_when("step = 2 -- only b").create_when("step < 5");
    let merged = data("1, a, 0 | 2, b, 2 | 3, c, 0 | 5, a, 1 | 6, d, 4");
    let report = merge.expect(&Spec::new().replicate("items", settings), &merged).await;
    assert_eq!(counts(&report, "items"), [2, 2, 1, 1, 1, 1]);
}

pub async fn a_generated_key_in_the_match_key_is_kept(lab: Lab) {
    let merge = Merge::new(&lab, &music("1, new | 50, far", ""), &music("1, old", "")).await;
    let spec = Spec::new().replicate("albums", by("id").update(true));
    merge.expect_once(&spec, &music("1, new | 50, far", "")).await;
    merge.target.execute("INSERT INTO albums (title) VALUES ('Next')").await;
    let next = merge.target.integers("SELECT id FROM albums WHERE title = 'Next'").await;
    assert!(next[0] > 50, "the counter gave {next:?}");
}

pub async fn an_ambiguous_key_is_refused(lab: Lab) {
    let (twice, spec) =
        (music("1, a | 2, b | 3, b", ""), Spec::new().replicate("albums", by("title")));
    let merge = Merge::new(&lab, &twice, &music("", "")).await;
    merge.refuse(&spec, &["albums", "several source rows", "title = 'b'"]).await;
    let merge = Merge::new(&lab, &music("1, b", ""), &twice).await;
    merge.refuse(&spec, &["albums", "several rows of the target", "title = 'b'"]).await;
}

pub async fn a_missing_parent_is_refused_or_skipped(lab: Lab) {
    let data = |[albums, tracks, plays]: [&str; 3]| {
        let columns = "id serial, name text, track -> tracks, after null -> tracks";
        music(albums, tracks).table("plays", columns, plays)
    };
    let source = data([
        "1, known | 2, unknown",
        "1, 1, k | 2, 2, u | 3, 2, moved",
        "1, p, 1, 2 | 2, q, 2, 1",
    ]);
    let merge = Merge::new(&lab, &source, &data(["2, known", "1, 2, moved", "1, own, 1, 1"])).await;
    let spec = Spec::new()
        .replicate("albums", by("title").create(false))
        .replicate("tracks", by("name").update(true))
        .replicate("plays", by("name").update(true));
    merge.refuse(&spec, &["tracks(album_id)", "2 row(s)", "nor created"]).await;

    let merged = data(["2, known", "1, 2, moved | 2, 2, k", "1, own, 1, 1 | 2, p, 2, NULL"]);
    let report = merge.expect_once(&spec.skip_violations(), &merged).await;
    assert_eq!(counts(&report, "tracks"), [1, 1, 0, 0, 2, 0]);
    let acted =
        report.violations.iter().map(|it| (&*it.reference.columns[0], it.skipped, it.nulled));
    let mut acted: Vec<_> = acted.collect();
    acted.sort_unstable();
    assert_eq!(acted, [("after", 0, 1), ("album_id", 2, 0), ("track", 1, 0)]);
}

pub async fn columns_may_be_named_like_those_of_staging(lab: Lab) {
    let columns = "subset_row serial, subset_round text, subset_shape, subset_finding, \
                   subset_create_when, subset2_row";
    let data = |rows| Data::new().table("items", columns, rows);
    let source = data("1, a, 1, 2, 3, 4 | 2, b, 5, 6, 7, 8 | 3, c, 0, 0, 0, 0");
    let merge = Merge::new(&lab, &source, &data("7, a, 0, 0, 0, 0 | 8, gone, 0, 0, 0, 0")).await;
    let settings = by("subset_round").update(true).delete_missing(true);
    let spec = Spec::new().replicate("items", settings.create_when("subset_create_when > 0"));
    merge.expect_once(&spec, &data("7, a, 1, 2, 3, 4 | 9, b, 5, 6, 7, 8")).await;
}

//! Masks: no real value gets out, and what comes in its place keeps keys and joins.

use std::{collections::HashSet, fs};

use subset_core::{Dialect, Mask, ReferenceSpec, Spec, Value};
use subset_executor::{CopyOptions, Existing, copy};

use super::pair::{Pair, refusal, run_with};
use crate::conformance::{
    Case, cases,
    data::{Data, lines},
    lab::Lab,
    scratch::{Must, Scratch},
};

pub(super) fn all() -> Vec<Case> {
    cases![
        every_mask_hides_its_values_and_keeps_null,
        one_secret_gives_the_same_values_in_every_target,
        a_masked_key_keeps_its_joins,
        a_masked_key_keeps_the_joins_that_only_its_collation_makes,
        a_copy_that_a_trigger_made_must_be_masked_too,
        filters_see_the_real_values,
        with_no_secret_each_run_differs,
        a_masked_copy_can_be_topped_up,
        a_bad_mask_fails_before_any_write,
        strict_masks_name_a_new_column,
        a_computed_column_leaks_nothing,
        an_error_quotes_no_real_value
    ]
}

fn keyed() -> CopyOptions {
    CopyOptions::new().mask_key("a secret for the suite")
}

/// Every real text has "real" in it.
fn people() -> Data {
    Data::new()
        .table(
            "people",
            "id key, email text unique, name text null, boss_id null -> people",
            "101, real.jane@corp.test, Real Jane, NULL | 102, real.ravi@corp.test, NULL, 101
             | 103, real.zoë@corp.test, Real Zoë, 102",
        )
        .table(
            "visits",
            "person_id key -> people, turn key, email text",
            "101, 1, real.jane@corp.test | 101, 2, real.jane@corp.test | 103, 1, real.zoë@corp.test",
        )
        .table("notes", "id key, person_id, turn", "1, 101, 2 | 2, 103, 1")
}

fn hiding_people() -> Spec {
    Spec::new()
        .mask("people", "id", Mask::Hash)
        .mask("people", "email", Mask::Email)
        .mask("people", "name", Mask::Name)
        .reference(
            ReferenceSpec::new("visits", ["email"]).parent("people").parent_columns(["email"]),
        )
        .reference(ReferenceSpec::new("notes", ["person_id", "turn"]).parent("visits"))
}

#[track_caller]
fn assert_hidden(text: &str) {
    assert!(!text.to_lowercase().contains("real"), "a real value got out: {text:.2000}");
}

async fn masked(
    source: &Scratch,
    target: &Scratch,
    spec: &Spec,
    options: &CopyOptions,
    shape: &Data,
) -> Data {
    let report = run_with(source, target, spec, options).await.must(target.label);
    let held = target.read(shape).await;
    assert_hidden(&format!("{:?} {:?}", report.masks, held.rows));
    held
}

async fn every_mask_hides_its_values_and_keeps_null(lab: Lab) {
    let reversed = |value: Value<'_>| value.to_string().chars().rev().collect::<String>().into();
    let masks = [
        ("text", "real", Mask::Null),
        ("text", "real", Mask::Constant("none".into())),
        ("text", "real-17", Mask::Hash),
        ("bigint", "4711", Mask::Hash),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", Mask::Hash),
        ("text", "real@corp.test", Mask::Email),
        ("text", "Real Name", Mask::Name),
        ("text", "+47 22 33 44 55", Mask::Phone),
        ("text", "1 Real Street", Mask::Address),
        ("longtext", "A real complaint", Mask::Text),
        ("date", "1984-02-29", Mask::ShiftDays(30)),
        ("timestamp", "2024-03-01 12:30:00.123456", Mask::ShiftDays(30)),
        ("decimal", "1234.56", Mask::NoisePercent(10.0)),
        ("smallint", "7", Mask::Sql("id + 1".into())),
        ("text", "real", Mask::custom(reversed)),
    ];
    let (mut columns, mut filled, mut empty) =
        ("id key".to_owned(), "1".to_owned(), "2".to_owned());
    let mut spec = Spec::new();
    for (index, (kind, value, mask)) in masks.into_iter().enumerate() {
        columns += &format!(", c{index} {kind} null");
        filled += &format!(", {value}");
        empty += ", NULL";
        spec = spec.mask("things", format!("c{index}"), mask);
    }
    let data = Data::new().table("things", &columns, &format!("{filled} | {empty}"));
    let source = lab.database(&data).await;
    let mut real = source.read(&data).await.rows.remove(0);
    let mut rows = masked(&source, &lab.blank().await, &spec, &keyed(), &data).await.rows.remove(0);
    for rows in [&mut real, &mut rows] {
        rows.sort_by_key(|row| row[0].to_string());
    }
    assert_eq!(rows[1], real[1]);
    for (index, (masked, real)) in rows[0].iter().zip(&real[0]).skip(1).enumerate() {
        assert!(masked != real && masked.is_null() == (index == 0), "c{index} is {masked}");
    }
    assert_eq!(rows[0][2], "none".into());
    assert_eq!(rows[0][14..], [2.into(), "laer".into()]);
}

async fn one_secret_gives_the_same_values_in_every_target(lab: Lab) {
    let (data, spec, folder) = (people(), hiding_people(), tempfile::tempdir().expect("a folder"));
    let source = lab.database(&data).await;
    let first = masked(&source, &lab.blank().await, &spec, &keyed(), &data).await;
    let mut targets = lab.targets(&data).await;
    if cfg!(feature = "sqlite") {
        targets.push(lab.beside(crate::Server::sqlite()).blank().await);
    }
    for target in targets {
        assert_eq!(first.difference(&masked(&source, &target, &spec, &keyed(), &data).await), "");
    }

    // Masks apply on the way into an archive, and on the way out of one.
    let archive = |name: &str| {
        let url = format!("archive:{}", folder.path().join(name).display());
        subset_drivers::connect(&url).must("opening an archive")
    };
    let plain = Spec::new();
    for (name, out, back) in [("masked", &spec, &plain), ("plain", &plain, &spec)] {
        let target = lab.database(&data.emptied()).await;
        copy(&*source.database, &*archive(name), out, &keyed()).await.must("exporting");
        copy(&*archive(name), &*target.database, back, &keyed()).await.must("importing");
        target.assert_holds(&first).await;
    }
    for file in fs::read_dir(folder.path().join("masked")).expect("an archive") {
        assert_hidden(&fs::read_to_string(file.expect("a file").path()).expect("its text"));
    }
}

async fn a_masked_key_keeps_its_joins(lab: Lab) {
    let data = people();
    let (source, target) = (lab.database(&data).await, lab.blank().await);
    let held = masked(&source, &target, &hiding_people(), &keyed(), &data).await;
    let ids: HashSet<_> = held.rows[0].iter().map(|row| row[0].to_string()).collect();
    assert!(ids.len() == 3 && ids != ["101", "102", "103"].map(String::from).into(), "{ids:?}");

    let joins = [
        ("people a JOIN people b ON a.boss_id = b.id", 2),
        ("visits v JOIN people p ON v.person_id = p.id AND v.email = p.email", 3),
        ("notes n JOIN visits v ON n.person_id = v.person_id AND n.turn = v.turn", 2),
    ];
    for (join, rows) in joins {
        assert_eq!(
            target.integers(&format!("SELECT count(*) FROM {join}")).await,
            [rows],
            "{join}"
        );
    }
}

async fn a_masked_key_keeps_the_joins_that_only_its_collation_makes(lab: Lab) {
    let (source, target) = (lab.blank().await, lab.blank().await);
    let collation = match lab.dialect() {
        Dialect::MySql => "utf8mb4_unicode_ci",
        Dialect::SqlServer => "Latin1_General_CI_AI",
        Dialect::Postgres => {
            let loose = "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)";
            if source.try_execute(loose).await.is_err() {
                return lab.skip("the server has no ICU collations");
            }
            "loose"
        }
        _ => return lab.skip("no collation of SQLite ignores accents"),
    };
    let (code, n) = match lab.dialect() {
        Dialect::SqlServer => (format!("code nvarchar(40) COLLATE {collation}"), "N"),
        _ => (format!("code varchar(40) COLLATE {collation}"), ""),
    };
    let script = format!(
        "CREATE TABLE users ({code} PRIMARY KEY);
         CREATE TABLE cards ({code} PRIMARY KEY, FOREIGN KEY (code) REFERENCES users (code));
         CREATE TABLE uses (id int PRIMARY KEY, {code}, FOREIGN KEY (code) REFERENCES cards (code));
         INSERT INTO users VALUES ({n}'José'), ('Ann');
         INSERT INTO cards VALUES ('Jose'), ({n}'Änn');
         INSERT INTO uses VALUES (1, {n}'JÖSE'), (2, 'Ann'), (3, NULL)"
    );
    source.execute(&script).await;
    let shape = Data::new()
        .table("users", "code text key", "")
        .table("cards", "code text key", "")
        .table("uses", "id key, code text null", "");
    let spec = Spec::new().mask("users", "code", Mask::Hash);
    let held = masked(&source, &target, &spec, &keyed(), &shape).await;
    let codes = |table: usize| -> HashSet<_> {
        let codes = held.rows[table].iter().filter_map(|row| row.last());
        codes.filter(|code| !code.is_null()).map(ToString::to_string).collect()
    };
    assert!(codes(0).len() == 2 && !codes(0).contains("Ann"));
    assert_eq!([codes(1), codes(2)], [codes(0), codes(0)]);
}

async fn a_copy_that_a_trigger_made_must_be_masked_too(lab: Lab) {
    const PLAIN: &str = "CREATE TABLE search (words varchar(60))";
    const COPY: &str = "INSERT INTO search VALUES (NEW.body)";
    const TRIGGER: &str = "CREATE TRIGGER indexing AFTER INSERT ON notes FOR EACH ROW";
    let script = match lab.dialect() {
        Dialect::Sqlite => format!("{PLAIN}; {TRIGGER} BEGIN {COPY}; END"),
        Dialect::MySql => format!("{PLAIN}; {TRIGGER} {COPY}"),
        Dialect::Postgres => format!(
            "{PLAIN}; CREATE FUNCTION indexing() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN {COPY}; RETURN NEW; END'; {TRIGGER} EXECUTE FUNCTION indexing()"
        ),
        _ => return lab.skip("the driver does not read what triggers write"),
    };
    let (source, target) = (lab.blank().await, lab.blank().await);
    source.execute("CREATE TABLE notes (id int PRIMARY KEY, body varchar(60))").await;
    source.execute(&script).await;
    source.execute("INSERT INTO notes VALUES (1, 'A real complaint')").await;
    let spec = Spec::new().mask("notes", "body", Mask::Text);
    refusal(run_with(&source, &target, &spec, &keyed()).await, &["indexing", "search.words"]);

    let shape = Data::new().table("notes", "body text", "").table("search", "words text", "");
    let spec = spec.mask("search", "words", Mask::Text);
    let held = masked(&source, &target, &spec, &keyed(), &shape).await;
    assert_eq!(held.rows[1].len(), 1);
}

async fn filters_see_the_real_values(lab: Lab) {
    let (data, spec) = (people(), hiding_people().filter("people", "name = 'Real Jane'"));
    let (source, target) = (lab.database(&data).await, lab.blank().await);
    let held = masked(&source, &target, &spec, &keyed(), &data).await;
    assert_eq!(held.rows.iter().map(Vec::len).collect::<Vec<_>>(), [1, 2, 1]);
}

async fn with_no_secret_each_run_differs(lab: Lab) {
    if std::env::var_os("SUBSET_MASK_KEY").is_some() {
        return lab.skip("SUBSET_MASK_KEY is set");
    }
    let (data, spec, options) = (people(), hiding_people(), CopyOptions::new());
    let source = lab.database(&data).await;
    let first = masked(&source, &lab.blank().await, &spec, &options, &data).await;
    let second = masked(&source, &lab.blank().await, &spec, &options, &data).await;
    assert_ne!(lines(&first.rows[0]), lines(&second.rows[0]));
}

async fn a_masked_copy_can_be_topped_up(lab: Lab) {
    let (data, spec) = (people(), hiding_people());
    let (source, target) = (lab.database(&data).await, lab.blank().await);
    let whole = masked(&source, &lab.blank().await, &spec, &keyed(), &data).await;
    masked(&source, &target, &spec.clone().filter("people", "id = 101"), &keyed(), &data).await;
    masked(&source, &target, &spec, &keyed().existing(Existing::Update), &data).await;
    target.assert_holds(&whole).await;

    if std::env::var_os("SUBSET_MASK_KEY").is_none() {
        let unkeyed = CopyOptions::new().existing(Existing::Skip);
        refusal(run_with(&source, &target, &spec, &unkeyed).await, &["SUBSET_MASK_KEY"]);
    }
}

async fn a_bad_mask_fails_before_any_write(lab: Lab) {
    let pair = Pair::new(&lab, people()).await;
    let bad = [
        ("emial", Mask::Email, "email"),
        ("id", Mask::Name, "does not suit"),
        ("email", Mask::Null, "NOT NULL"),
        ("email", Mask::Constant("a@example.com".into()), "unique key"),
        ("name", Mask::Sql("no_such_column".into()), "no_such_column"),
    ];
    for (column, mask, word) in bad {
        pair.refuse(&Spec::new().mask("people", column, mask), &[word]).await;
    }
}

async fn strict_masks_name_a_new_column(lab: Lab) {
    let pair = Pair::new(&lab, people()).await;
    let spec =
        hiding_people().strict_masks().safe("visits", ["turn"]).safe("notes", ["id", "turn"]);
    pair.run(&spec).await.must("copying");
    pair.source.execute("ALTER TABLE people ADD salary int").await;
    pair.refuse(&spec, &["people.salary", "safe"]).await;
}

async fn a_computed_column_leaks_nothing(lab: Lab) {
    let computed = match lab.dialect() {
        Dialect::SqlServer => "AS upper(name) PERSISTED",
        _ => "varchar(60) GENERATED ALWAYS AS (upper(name)) STORED",
    };
    let source = lab.blank().await;
    let table =
        format!("CREATE TABLE people (id int PRIMARY KEY, name varchar(60), loud {computed})");
    source.execute(&table).await;
    source.execute("INSERT INTO people (id, name) VALUES (1, 'Real Jane')").await;
    let shape = Data::new().table("people", "id key, name text null, loud text null", "");
    let spec = Spec::new().mask("people", "name", Mask::Name);

    let target = lab.blank().await;
    if lab.dialect() == Dialect::Postgres {
        source.execute("CREATE MATERIALIZED VIEW names AS SELECT name FROM people").await;
    }
    let row = &masked(&source, &target, &spec, &keyed(), &shape).await.rows[0][0];
    assert_eq!(row[2].to_string(), row[1].to_string().to_uppercase());
    let folder = tempfile::tempdir().expect("a folder");
    let archive = format!("archive:{}", folder.path().join("people").display());
    let (archive, fresh) = (subset_drivers::connect(&archive).must("opening"), lab.blank().await);
    for (target, mask) in [(&*fresh.database, "recomputed"), (&*archive, "null")] {
        let report = copy(&*source.database, target, &spec, &keyed()).await.must("copying");
        assert_eq!((&*report.masks[1].column, &*report.masks[1].mask), ("loud", mask));
    }
    if lab.dialect() == Dialect::Postgres {
        assert_eq!(
            target.integers("SELECT count(*) FROM names JOIN people USING (name)").await,
            [1]
        );
    }
    if cfg!(feature = "sqlite") {
        masked(
            &source,
            &lab.beside(crate::Server::sqlite()).blank().await,
            &spec,
            &keyed(),
            &shape,
        )
        .await;
    }
}

async fn an_error_quotes_no_real_value(lab: Lab) {
    if lab.dialect() == Dialect::Sqlite {
        return lab.skip("SQLite refuses none of these values");
    }
    let data = Data::new().table("people", "email text key, age", "real@corp.test, 70000");
    let narrow = Data::new().table("people", "email text key, age smallint", "");
    // A server quotes the text that it cannot convert.
    let cast = match lab.dialect() {
        Dialect::MySql => "ST_AsText(ST_GeomFromText(email))",
        Dialect::Postgres => "make_date(1, 1, age)::text",
        _ => "CAST(CAST(email AS integer) AS varchar(9))",
    };
    let failing = [
        (&narrow, Mask::Email),
        (&data, Mask::custom(|value| value.to_string().repeat(9).into())),
        (&data, Mask::Sql(cast.into())),
    ];
    let source = lab.database(&data).await;
    for (shape, mask) in failing {
        let (target, spec) =
            (lab.database(&shape.emptied()).await, Spec::new().mask("people", "email", mask));
        let outcome = run_with(&source, &target, &spec, &keyed()).await;
        assert_hidden(&refusal(outcome, &["people"]).to_string().replace("70000", "real"));
    }
}

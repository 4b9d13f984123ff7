//! Sources written by hand, which have no manifest and may lack tables, columns and keys.

use subset_core::{Dialect, Spec, TableRows, TableSpec, Triggers};
use subset_drivers::archive::Archive;
use subset_executor::{CopyOptions, Existing, copy, replication::ReplicateOptions};

use super::merge::{Merge, by, counts, mirror, music};
use crate::conformance::{data::Data, lab::Lab, scratch::Must};

pub async fn missing_keys_take_defaults_or_stay(lab: Lab) {
    let data = |rows| Data::new().table("plans", "id serial, name text, seats null, price", rows);
    let target = lab.blank().await;
    let id = match lab.dialect() {
        Dialect::Postgres => "int GENERATED ALWAYS AS IDENTITY",
        Dialect::MySql => "int AUTO_INCREMENT",
        Dialect::SqlServer => "int IDENTITY",
        _ => "INTEGER NOT NULL",
    };
    let columns = "name varchar(60) NOT NULL, seats int DEFAULT 5, price int NOT NULL";
    target.execute(&format!("CREATE TABLE plans (id {id} PRIMARY KEY, {columns})")).await;
    target
        .execute("INSERT INTO plans (name, seats, price) VALUES ('a', 1, 10), ('b', 2, 20)")
        .await;
    let lines = r#"{"name": "a", "seats": null}
        {"name": "b", "price": "21"}
        {"Name": "c", "price": 30}
        {"name": "d", "price": 40, "seats": null, "id": null}"#;
    let merge = Merge::from_files(target, &data(""), &[("plans", lines)]);
    let spec = Spec::new().replicate("plans", by("name").update(true));
    let merged = data("1, a, NULL, 10 | 2, b, 2, 21 | 3, c, 5, 30 | 4, d, NULL, 40");
    assert_eq!(counts(&merge.expect_once(&spec, &merged).await, "plans"), [2, 2, 2, 0, 0, 0]);

    merge.refuse(&Spec::new().replicate("plans", by("name, seats")), &["no seats", "`key`"]).await;
    let incomplete = merge.with_files(&[("plans", r#"{"name": "e", "seats": 1}"#)]);
    incomplete.refuse(&spec, &["plans", "price", "NOT NULL"]).await;
}

pub async fn an_outside_parent_must_be_in_the_target(lab: Lab) {
    let lines = r#"{"album_id": 7, "name": "a"}
        {"album_id": 8, "name": "b"}"#;
    let target = music("7, x", "1, 7, own");
    let merge = Merge::from_files(lab.database(&target).await, &target, &[("tracks", lines)]);
    let spec = Spec::new().replicate("tracks", by("album_id, name"));
    merge
        .refuse(&spec, &["tracks(album_id)", "1 row(s)", "the target lacks, such as album_id = 8"])
        .await;
    merge.expect_once(&spec.skip_violations(), &music("7, x", "1, 7, own | 2, 7, a")).await;
}

pub async fn a_parent_file_must_have_the_row_once(lab: Lab) {
    let (target, track) =
        (music("1, x | 2, y", "1, 1, own"), ("tracks", r#"{"album_id": 2, "name": "t"}"#));
    let files = [("albums", r#"{"id": 1, "title": "a"}"#), track];
    let merge = Merge::from_files(lab.database(&target).await, &target, &files);
    merge.refuse(&Spec::new(), &["tracks(album_id)", "the source lacks"]).await;
    for albums in ["", r#"{"title": "no number"}"#] {
        merge
            .with_files(&[("albums", albums), track])
            .refuse(&Spec::new(), &["the source lacks"])
            .await;
    }
    let twice = "{\"id\": 2, \"title\": \"a\"}\n{\"id\": 2, \"title\": \"b\"}";
    merge.with_files(&[("albums", twice), track]).refuse(&Spec::new(), &["albums", "id = 2"]).await;

    // No refusal has used up a key.
    let mended = merge.with_files(&[("albums", r#"{"id": 2, "title": "a"}"#), track]);
    mended.expect(&Spec::new(), &music("1, x | 2, y | 3, a", "1, 1, own | 2, 3, t")).await;
}

pub async fn a_parent_that_is_left_out_lends_no_numbers(lab: Lab) {
    let (source, target) = (music("1, alice", "1, 1, t"), music("1, bob | 2, alice", "1, 1, s"));
    let without = Spec::new().table("albums", TableSpec::new().rows(TableRows::None));
    let words = ["album_id = 1", "leaves out", "`create = false`"];
    let merge = Merge::new(&lab, &source, &target).await;
    merge.refuse(&without, &words).await;
    let files = [
        ("albums", r#"{"id": 1, "title": "alice"}"#),
        ("tracks", r#"{"id": 1, "album_id": 1, "name": "t"}"#),
    ];
    merge.with_files(&files).refuse(&without, &words).await;
    let found = Spec::new().replicate("albums", by("title").create(false));
    merge.expect(&found, &music("1, bob | 2, alice", "1, 1, s | 2, 2, t")).await;

    // A key that is kept means the same row on both sides.
    let coded = |tracks| {
        let albums = Data::new().table("albums", "id text key", "a");
        albums.table("tracks", "id key, album_id text -> albums", tracks)
    };
    Merge::new(&lab, &coded("1, a"), &coded("")).await.expect(&without, &coded("1, a")).await;
}

pub async fn a_date_or_uuid_is_found_in_any_spelling(lab: Lab) {
    if lab.dialect() != Dialect::Sqlite {
        return lab.skip("the engine has one spelling for each value");
    }
    const UUID: &str = "0190C5E27B1A4C3D8E9FA0B1C2D3E4F5";
    let (target, options) = (lab.blank().await, ReplicateOptions::new());
    let script = format!(
        "CREATE TABLE users (id uuid PRIMARY KEY); INSERT INTO users VALUES ('{UUID}');
         CREATE TABLE events (id integer PRIMARY KEY, at datetime(6), user uuid REFERENCES users);
         INSERT INTO events VALUES (1, '2024-01-31 13:05:00.120000', '{UUID}'),
             (2, '2024-01-31T13:05:00.000Z', NULL), (3, '2024-02-01 00:00:00', NULL)"
    );
    target.execute(&script).await;
    let hyphenated = "0190c5e2-7b1a-4c3d-8e9f-a0b1c2d3e4f5";
    for (uuid, created) in [(UUID, 1), (hyphenated, 0)] {
        let events = format!(
            r#"{{"at": "2024-01-31 13:05:00.120000", "user": "{uuid}"}}
               {{"at": "2024-01-31T13:05:00.000Z"}}
               {{"at": "2024-02-01T00:00Z"}}
               {{"at": "2024-01-31T13:05:00.1200010", "user": "{uuid}"}}"#
        );
        let files = [("events", &*events), ("users", &format!(r#"{{"id": "{uuid}"}}"#))];
        let merge = Merge::from_files(target.clone(), &Data::new(), &files);
        let spec = Spec::new().replicate("events", mirror("at"));
        let report = merge.run(&spec, &options).await.must("replicating");
        assert_eq!(counts(&report, "events"), [4 - created, created, 0, 4 - created, 0, 0]);
        assert_eq!(counts(&report, "users"), [1, 0, 0, 1, 0, 0]);
    }
    let new = "SELECT id FROM events WHERE at = '2024-01-31 13:05:00.120001'";
    assert_eq!(target.integers(&format!("{new} AND user = '{UUID}'")).await, [4]);
}

pub async fn a_trigger_may_fill_a_required_column(lab: Lab) {
    let before = "CREATE TRIGGER fill BEFORE INSERT ON albums FOR EACH ROW";
    let script = match lab.dialect() {
        Dialect::Postgres => format!(
            "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN NEW.slug := NEW.title; RETURN NEW; END'; {before} EXECUTE FUNCTION fill()"
        ),
        Dialect::MySql => format!("{before} SET NEW.slug = NEW.title"),
        _ => return lab.skip("the engine's triggers cannot change a row"),
    };
    let data = |rows| Data::new().table("albums", "id serial, title text, slug text", rows);
    let target = lab.database(&data("1, a, a")).await;
    target.execute(&script).await;
    let merge = Merge::from_files(target, &data(""), &[("albums", r#"{"title": "b"}"#)]);
    let mut spec = Spec::new();
    spec.triggers = Triggers::Fire;
    merge.expect(&spec, &data("1, a, a | 2, b, b")).await;
    let mixed = "{\"title\": \"c\", \"slug\": null}\n{\"title\": \"d\"}";
    merge.with_files(&[("albums", mixed)]).rehearse_and_run(&spec).await;
    assert_eq!(merge.target.integers("SELECT COUNT(*) FROM albums WHERE slug = title").await, [4]);
}

pub async fn a_repeated_unique_value_asks_for_a_key(lab: Lab) {
    let data = music("1, a", "").unique("albums", "title");
    let merge = Merge::new(&lab, &data, &data).await;
    let error = merge.run(&Spec::new(), &ReplicateOptions::new()).await.expect_err("a repeat");
    assert!(error.to_string().contains("set its table's `key`"), "{error}");
}

/// An archive of `data` in which `albums` has these lines.
async fn edited(lab: &Lab, data: &Data, albums: &str) -> (tempfile::TempDir, Archive) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (source, archive) = (lab.database(data).await, Archive::new(folder.path()));
    copy(&*source.database, &archive, &Spec::new(), &CopyOptions::new()).await.must("exporting");
    std::fs::write(folder.path().join("albums.jsonl"), albums).expect("a file");
    (folder, archive)
}

pub async fn a_copied_row_with_no_key_gets_a_free_one(lab: Lab) {
    let lines = r#"{"title": "first"}
        {"id": 1, "title": "a"}
        {"id": 2, "title": "b"}
        {"title": "last"}"#;
    let (_folder, archive) = edited(&lab, &music("", ""), lines).await;
    let mut targets = lab.targets(&music("", "")).await;
    targets.push(lab.database(&music("1, a", "")).await);
    for target in targets {
        let options = CopyOptions::new().existing(Existing::Skip);
        copy(&archive, &*target.database, &Spec::new(), &options).await.must("loading");
        target.assert_holds(&music("1, a | 2, b | 3, first | 4, last", "")).await;
    }
    let ahead = lab.database(&music("1, a | 2, b | 3, own", "")).await;
    let options = CopyOptions::new().existing(Existing::Update);
    copy(&archive, &*ahead.database, &Spec::new(), &options).await.must("loading");
    ahead.assert_holds(&music("1, a | 2, b | 3, own | 4, first | 5, last", "")).await;
}

pub async fn a_copied_row_that_exists_may_be_partial(lab: Lab) {
    let data = |rows| Data::new().table("albums", "id key, title text, year", rows);
    let (folder, archive) = edited(&lab, &data(""), r#"{"id": 1, "year": 10}"#).await;
    let (target, spec) = (lab.database(&data("1, a, 5")).await, Spec::new());
    for (existing, rows) in [(Existing::Skip, "1, a, 5"), (Existing::Update, "1, a, 10")] {
        let options = CopyOptions::new().existing(existing);
        for options in [options.clone().dry_run(), options] {
            copy(&archive, &*target.database, &spec, &options).await.must("loading");
        }
        target.assert_holds(&data(rows)).await;
    }
    std::fs::write(folder.path().join("albums.jsonl"), r#"{"id": 2, "year": 1}"#).expect("a file");
    let options = CopyOptions::new().existing(Existing::Update);
    let error = copy(&archive, &*target.database, &spec, &options).await.expect_err("a new row");
    let expected = "albums.jsonl: the row with id = 2 is new and has no title";
    assert!(error.to_string().contains(expected), "{error}");
}

//! Sources written by hand, which have no manifest and may lack tables, columns and keys.

use subset_core::{Dialect, Spec};

use super::merge::{Merge, by, counts, music};
use crate::conformance::{data::Data, lab::Lab};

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
    merge.refuse(&spec, &["tracks(album_id)", "1 row(s)", "the target lacks"]).await;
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

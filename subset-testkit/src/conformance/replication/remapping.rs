//! New keys, and the references that follow them.

use subset_core::{Dialect, ReferenceSpec, Spec, Value};

use super::merge::{Merge, by, counts, music};
use crate::conformance::{data::Data, lab::Lab};

pub async fn new_rows_get_new_keys_and_children_follow(lab: Lab) {
    let source = music("1, Blue | 2, Green", "1, 2, g | 2, 1, b");
    let merge = Merge::new(&lab, &source, &music("1, Old | 10, Older", "1, 1, o")).await;
    let albums = "1, Old | 10, Older | 11, Blue | 12, Green";
    let report = merge.expect(&Spec::new(), &music(albums, "1, 1, o | 2, 12, g | 3, 11, b")).await;
    assert_eq!(counts(&report, "albums"), [0, 2, 0, 0, 0, 0]);
    assert_eq!(report.new_key("albums", 2), Some(&Value::Int(12)));

    merge.target.execute("INSERT INTO albums (title) VALUES ('Next')").await;
    let next = merge.target.integers("SELECT id FROM albums WHERE title = 'Next'").await;
    assert!(next[0] > 12, "the counter gave {next:?}");
}

pub async fn a_free_integer_key_is_kept(lab: Lab) {
    let data = |genres, songs| {
        Data::new().table("genres", "id key, name text", genres).table(
            "songs",
            "genre_id -> genres, n",
            songs,
        )
    };
    let source = data("1, a | 2, b | 4, c | 500, d", "1, 1 | 2, 2 | 4, 3 | 500, 4");
    let merge = Merge::new(&lab, &source, &data("1, x | 3, y | 500, z", "")).await;
    if lab.dialect() == Dialect::Sqlite {
        // An INTEGER key is the rowid, which is a counter.
        let plain = "CREATE TABLE plain (id INT NOT NULL PRIMARY KEY, name TEXT);
            INSERT INTO plain SELECT * FROM genres; DROP TABLE genres; ALTER TABLE plain RENAME TO genres";
        merge.target.execute(plain).await;
    }
    let genres = "1, x | 3, y | 500, z | 501, a | 2, b | 4, c | 502, d";
    merge.expect(&Spec::new(), &data(genres, "501, 1 | 2, 2 | 4, 3 | 502, 4")).await;

    let full = Merge::new(&lab, &data("1, a", ""), &data("1, x | 2147483647, y", "")).await;
    if lab.dialect() != Dialect::Sqlite {
        full.refuse(&Spec::new(), &["genres", "too few numbers"]).await;
    }
}

pub async fn a_lagging_counter_gives_no_taken_key(lab: Lab) {
    let merge = Merge::new(&lab, &music("1, c | 2, d", ""), &music("1, a | 2, b | 3, z", "")).await;
    match lab.dialect() {
        Dialect::Postgres => merge.target.execute("ALTER TABLE albums ALTER id RESTART").await,
        _ => return lab.skip("an insert moves this engine's counter"),
    }
    merge.expect(&Spec::new(), &music("1, a | 2, b | 3, z | 4, c | 5, d", "")).await;
}

pub async fn other_keys_are_kept_and_matched(lab: Lab) {
    let data = |countries, regions| {
        Data::new().table("countries", "code text key, name text", countries).table(
            "regions",
            "country text key -> countries.code, number key, name text",
            regions,
        )
    };
    let source = data("fr, France | de, Germany", "fr, 1, Alsace | fr, 2, Brittany | de, 1, Hesse");
    let merge = Merge::new(&lab, &source, &data("fr, La France", "fr, 1, Elsass")).await;
    let merged =
        data("fr, La France | de, Germany", "fr, 1, Elsass | fr, 2, Brittany | de, 1, Hesse");
    let report = merge.expect_once(&Spec::new(), &merged).await;
    assert_eq!(counts(&report, "regions"), [1, 2, 0, 1, 0, 0]);
}

pub async fn keys_that_are_references_are_remapped(lab: Lab) {
    let data = |[users, profiles, badges, awards]: [&str; 4]| {
        Data::new()
            .table("users", "id serial, email text", users)
            .table("profiles", "user_id key -> users, bio text", profiles)
            .table("badges", "owner key -> profiles.user_id, number key", badges)
            .table("awards", "id serial, number, owner", awards)
            .reference("awards", "owner, number", "badges", "owner, number")
    };
    let source =
        data(["1, ann | 2, bob", "1, a | 2, b", "1, 1 | 1, 2 | 2, 1", "1, 2, 1 | 2, 1, 2"]);
    let merge =
        Merge::new(&lab, &source, &data(["1, zoe | 5, bob", "1, z | 5, old", "5, 1", "1, 1, 5"]))
            .await;
    let spec = Spec::new().replicate("users", by("email")).replicate("awards", by("owner, number"));
    let users = "1, zoe | 5, bob | 6, ann";
    let merged = data([users, "1, z | 5, old | 6, a", "5, 1 | 6, 1 | 6, 2", "1, 1, 5 | 2, 2, 6"]);
    merge.expect_once(&spec, &merged).await;
}

pub async fn self_references_and_required_cycles_are_remapped(lab: Lab) {
    let data = |stores, staff| {
        let columns =
            "id serial, name text, store_id -> stores, boss -> staff, buddy null -> staff";
        Data::new()
            .table("stores", "id serial, name text, manager -> staff", stores)
            .table("staff", columns, staff)
    };
    let source = data("1, north, 2", "1, ann, 1, 2, 2 | 2, bob, 1, 2, 1");
    let merge = Merge::new(&lab, &source, &data("1, south, 1", "1, zoe, 1, 1, NULL")).await;
    let spec = Spec::new().replicate("stores", by("name")).replicate("staff", by("store_id, name"));
    let staff = "1, zoe, 1, 1, NULL | 2, ann, 2, 3, 3 | 3, bob, 2, 3, 2";
    merge.expect_once(&spec, &data("1, south, 1 | 2, north, 3", staff)).await;
}

pub async fn a_shared_column_is_remapped_where_its_reference_is_not_set(lab: Lab) {
    let data = |[tenants, users, tasks]: [&str; 3]| {
        Data::new()
            .table("tenants", "id serial, name text", tenants)
            .table("users", "id serial, tenant -> tenants, name text, boss null", users)
            .table("tasks", "id serial, tenant, name text, owner null", tasks)
            .unique("users", "tenant, id")
            .reference("users", "tenant, boss", "users", "tenant, id")
            .reference("tasks", "tenant, owner", "users", "tenant, id")
    };
    let source =
        data(["1, acme", "1, 1, ann, NULL | 2, 1, bob, 1", "1, 1, plan, 2 | 2, 1, idle, NULL"]);
    let target = data(["1, other | 2, acme", "1, 1, ann, NULL | 2, 2, ann, NULL", "1, 2, plan, 2"]);
    let merge = Merge::new(&lab, &source, &target).await;
    let spec = Spec::new()
        .replicate("tenants", by("name"))
        .replicate("tasks", by("tenant, name").update(true));
    // By name alone, bob's boss would be some tenant's ann.
    let elsewhere =
        Merge::new(&lab, &source, &data(["1, other | 2, acme", "1, 1, ann, NULL", ""])).await;
    elsewhere.refuse(&spec.clone().replicate("users", by("name")), &["users(tenant, boss)"]).await;

    let users = "1, 1, ann, NULL | 2, 2, ann, NULL | 3, 2, bob, 2";
    let merged = data(["1, other | 2, acme", users, "1, 2, plan, 3 | 2, 2, idle, NULL"]);
    merge.expect_once(&spec.replicate("users", by("tenant, name")), &merged).await;
}

pub async fn undeclared_and_polymorphic_references_are_remapped(lab: Lab) {
    let data = |[posts, videos, notes]: [&str; 3]| {
        Data::new()
            .table("posts", "id serial, title text", posts)
            .table("videos", "id serial, title text, post null", videos)
            .table("notes", "id serial, sort text, subject, label text", notes)
    };
    let source = data(["1, p", "1, v, 1", "1, Post, 1, 1 | 2, Video, 1, 1 | 3, Other, 1, 1"]);
    let merge = Merge::new(&lab, &source, &data(["1, x", "7, y, NULL", "1, Post, 1, 0"])).await;
    let subject = |column, parent, sort| {
        ReferenceSpec::new("notes", [column]).parent(parent).when(format!("notes.sort = '{sort}'"))
    };
    let spec = Spec::new()
        .reference(ReferenceSpec::new("videos", ["post"]).parent("posts"))
        .reference(subject("subject", "posts", "Post"))
        .reference(subject("subject", "videos", "Video"))
        .reference(subject("label", "videos", "Video"))
        .replicate("posts", by("title"))
        .replicate("videos", by("title").update(true))
        .replicate("notes", by("sort, subject").update(true));
    let notes = "1, Post, 1, 0 | 2, Post, 2, 1 | 3, Video, 8, 8 | 4, Other, 1, 1";
    merge.expect_once(&spec, &data(["1, x | 2, p", "7, y, NULL | 8, v, 2", notes])).await;
}

fn folders(rows: &str) -> Data {
    Data::new().table("folders", "id serial, parent null -> folders, name text", rows)
}

pub async fn a_key_may_refer_to_its_own_table(lab: Lab) {
    let source = folders(
        "1, 2, src | 2, 3, lib | 3, NULL, usr | 4, 3, src | 5, 4, src | 6, 6, own | 7, 6, src",
    );
    let own = "1, NULL, usr | 2, 1, lib | 3, 2, src | 4, NULL, src | 5, 5, own";
    let merge = Merge::new(&lab, &source, &folders(own)).await;
    let spec = Spec::new().replicate("folders", by("parent, name"));
    let merged = folders(&format!("{own} | 6, 1, src | 7, 6, src | 8, 5, src"));
    let report = merge.expect_once(&spec, &merged).await;
    assert_eq!(report.new_key("folders", 1), Some(&Value::Int(3)));
}

pub async fn a_key_that_leads_in_a_circle_is_refused(lab: Lab) {
    let merge = Merge::new(&lab, &folders("1, 2, a | 2, 1, b"), &folders("")).await;
    let spec = Spec::new().replicate("folders", by("parent, name"));
    merge.refuse(&spec, &["folders", "name = 'a'", "circle"]).await;
}

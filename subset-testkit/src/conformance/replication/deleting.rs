//! `delete_missing`.

use subset_core::{ReferenceSpec, Spec};

use super::merge::{Merge, by, counts, mirror, music};
use crate::conformance::{data::Data, lab::Lab};

pub async fn a_mirror_deletes_children_first(lab: Lab) {
    let source = music("1, kept | 2, new", "1, 1, stays | 2, 2, moves");
    let target = music("1, gone | 2, kept", "1, 1, goes | 2, 1, moves | 3, 2, stays");
    let merge = Merge::new(&lab, &source, &target).await;
    let spec = Spec::new().replicate("albums", mirror("title")).replicate("tracks", mirror("name"));
    let report =
        merge.expect_once(&spec, &music("2, kept | 3, new", "2, 3, moves | 3, 2, stays")).await;
    assert_eq!(counts(&report, "tracks"), [2, 0, 1, 1, 0, 1]);
}

pub async fn restrict_by_bounds_the_deletes(lab: Lab) {
    let albums = "1, other | 2, mine";
    let target = music(albums, "1, 1, a | 2, 1, b | 3, 2, a | 4, 2, b");
    let merge = Merge::new(&lab, &music("1, mine", "1, 1, a"), &target).await;
    let tracks = by("album_id, name").delete_missing(true).restrict_by(["album_id"]);
    let spec = Spec::new().replicate("albums", by("title")).replicate("tracks", tracks);
    merge.expect_once(&spec, &music(albums, "1, 1, a | 2, 1, b | 3, 2, a")).await;
}

pub async fn deletes_never_cascade(lab: Lab) {
    let source = Data::new().table("albums", "id serial, title text", "1, kept");
    let spec = Spec::new().replicate("albums", mirror("title"));
    for action in ["CASCADE", "SET NULL"] {
        let albums = source.clone().with_rows("albums", "1, gone | 2, kept");
        let mut target = albums.table("tracks", "id serial, album_id null -> albums", "1, 1");
        target.schema.references[0].on_delete = Some(action.to_owned());
        let merge = Merge::new(&lab, &source, &target).await;
        merge.refuse(&spec, &["delete_missing", "1 row(s)", "tracks(album_id)"]).await;
    }

    let albums = source.clone().with_rows("albums", "1, gone | 2, kept");
    let target = albums.table("likes", "sort text, subject", "Album, 2 | Artist, 1");
    let merge = Merge::new(&lab, &source, &target).await;
    let likes = |sort| {
        ReferenceSpec::new("likes", ["subject"]).parent("albums").when(format!("sort = '{sort}'"))
    };
    merge.refuse(&spec.clone().reference(likes("Artist")), &["likes(subject)"]).await;
    merge.expect(&spec.reference(likes("Album")), &target.with_rows("albums", "2, kept")).await;
}

pub async fn a_delete_frees_its_unique_values(lab: Lab) {
    let data = |rows| Data::new().table("users", "id serial, login text, email text unique", rows);
    let source = data("1, ann, a | 2, bob, moved | 3, cat, b");
    let merge = Merge::new(&lab, &source, &data("1, old, a | 2, bob, b")).await;
    let spec = Spec::new().replicate("users", mirror("login"));
    merge.expect_once(&spec, &data("2, bob, moved | 3, ann, a | 4, cat, b")).await;
}

pub async fn a_table_with_no_key_is_mirrored(lab: Lab) {
    let data = |rows| Data::new().table("options", "name text null, site null, amount", rows);
    let target = data("NULL, NULL, 0 | a, NULL, 0 | a, NULL, 0 | a, 2, 0 | b, 1, 0");
    let merge = Merge::new(&lab, &data("NULL, NULL, 1 | c, 1, 2"), &target).await;
    let spec = Spec::new().replicate("options", mirror("name").restrict_by(["site"]));
    let report = merge.expect_once(&spec, &data("NULL, NULL, 1 | a, 2, 0 | c, 1, 2")).await;
    assert_eq!(counts(&report, "options"), [1, 1, 1, 0, 0, 3]);
}

pub async fn an_empty_source_deletes_only_if_allowed(lab: Lab) {
    let target = music("1, a", "1, 1, t");
    let merge = Merge::from_files(lab.database(&target).await, &target, &[("tracks", "")]);
    let spec = |settings| Spec::new().replicate("tracks", settings);
    merge.refuse(&spec(mirror("name")), &["tracks", "allow_empty"]).await;
    merge.expect(&spec(mirror("name").restrict_by(["album_id"])), &target).await;
    merge.expect(&spec(mirror("name").allow_empty(true)), &music("1, a", "")).await;
}

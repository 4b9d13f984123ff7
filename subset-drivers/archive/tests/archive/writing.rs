//! The files that a run writes, and those that it leaves alone.

use subset_archive::Archive;
use subset_executor::{Database, Error};

use crate::support::*;

#[tokio::test]
async fn rows_are_written_in_the_order_of_their_key() {
    let scratch = Scratch::new();
    let script = "CREATE TABLE tags (uses INTEGER, name TEXT NOT NULL PRIMARY KEY); INSERT INTO tags VALUES (1, 'b'), (NULL, 'a');";
    copy(&scratch.database("source.db", script).await, &scratch.archive("new/archive"))
        .await
        .unwrap();
    assert_eq!(
        scratch.read("new/archive/tags.jsonl"),
        "{\"uses\":null,\"name\":\"a\"}\n{\"uses\":1,\"name\":\"b\"}\n"
    );
    assert_eq!(scratch.names("new"), ["archive"]);
}

#[tokio::test]
async fn no_name_leads_out_of_the_folder() {
    let scratch = Scratch::new();
    let script = r#"CREATE TABLE "../up" (a); CREATE TABLE "É" (a); CREATE TABLE "é" (a); INSERT INTO "é" VALUES (1);"#;
    let source = scratch.database("source.db", script).await;
    copy(&source, &scratch.archive("archive")).await.unwrap();
    assert_eq!(scratch.names(""), ["archive", "source.db"]);
    assert_eq!(
        scratch.names("archive"),
        ["%2E%2E%2Fup.jsonl", "manifest.json", "É.jsonl", "é~2.jsonl"]
    );
    let target = scratch.database("target.db", "").await;
    copy(&scratch.archive("archive"), &target).await.unwrap();
    assert_eq!(table_names(&target).await.unwrap(), table_names(&source).await.unwrap());
    assert_eq!(rows(&target, "é").await, ["1"]);
}

#[tokio::test]
async fn only_replace_replaces_and_only_the_archives_own_files() {
    let scratch = Scratch::new();
    scratch.write("archive/README.md", "mine");
    copy(&scratch.database("shop.db", SHOP).await, &scratch.archive("archive")).await.unwrap();
    scratch.write("archive/events.jsonl", "{\"mine\":true}");
    let (before, notes) =
        (files(&scratch.path("archive")), scratch.database("notes.db", NOTES).await);

    let error = copy(&notes, &scratch.archive("archive")).await.unwrap_err().to_string();
    assert!(error.contains("--existing"), "{error}");
    assert_eq!(files(&scratch.path("archive")), before);

    let error = replace(&notes, &scratch.archive("archive")).await.unwrap_err().to_string();
    assert!(error.contains("events.jsonl") && error.contains("move or remove"), "{error}");
    assert_eq!(files(&scratch.path("archive")), before);

    std::fs::remove_file(scratch.path("archive/events.jsonl")).unwrap();
    replace(&notes, &scratch.archive("archive")).await.unwrap();
    assert_eq!(scratch.names("archive"), ["README.md", "manifest.json", "notes.jsonl"]);

    scratch.write("by hand/notes.jsonl", "{\"id\":1}");
    scratch.write("by hand/stale.ndjson", "{\"id\":1}");
    let error = replace(&notes, &scratch.archive("by hand")).await.unwrap_err().to_string();
    assert!(error.contains("stale.ndjson"), "{error}");

    scratch.write("site/manifest.json", r#"{"name":"my app"}"#);
    assert!(replace(&notes, &scratch.archive("site")).await.is_err());
    assert_eq!(scratch.names("site"), ["manifest.json"]);
}

#[tokio::test]
async fn an_archive_is_not_its_own_target() {
    let scratch = Scratch::new();
    scratch.write("archive/notes.jsonl", "{\"id\":1}");
    let outcome =
        replace(&scratch.archive("archive"), &scratch.archive("archive/../archive/")).await;
    assert!(matches!(outcome, Err(Error::SameDatabase)), "{outcome:?}");
}

#[test]
fn urls_are_read_or_refused_without_their_secrets() {
    let described = |url| {
        Archive::from_url(url).map(|archive| archive.describe()).map_err(|error| error.to_string())
    };
    assert_eq!(described("archive:what?/a b?compress=gzip").unwrap(), "archive:what?/a b");
    assert_eq!(described("archive:///tmp/a").unwrap(), "archive:/tmp/a");
    for url in [
        "archive:",
        "archive:a?compress=rar",
        "s3://key:hunter2@bucket/a",
        "s3://bucket/a?secret=hunter2",
    ] {
        assert!(!described(url).unwrap_err().contains("hunter2"));
    }
}

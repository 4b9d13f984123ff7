//! What goes into an archive comes out the same.

use std::path::Path;

use subset_archive::{Archive, Compression};

use crate::support::*;

const ODD_VALUES: &str = r#"
    CREATE TABLE odd (id INTEGER PRIMARY KEY, whole INTEGER, amount NUMERIC(9,2), ratio REAL,
        words TEXT, data BLOB, flag BOOLEAN, seen DATETIME, document JSON_TEXT, anything);
    INSERT INTO odd VALUES
        (1, 9223372036854775807, 0.30000000000000004, 9e999, 'a"\' || char(10, 13, 8232, 128512), x'00ff', 1, '2024-01-31 13:05:00', 'null', 1.0),
        (2, -9223372036854775808, 12, 5e-324, '007', '\x00', 2, '2024-01-31T13:05:00.000Z', '{"$json": 1}', '1'),
        (3, 'many', 'n/a', 'NaN', x'ff', x'', 'true', 1706706300, '{"a":' || char(10) || '1.00}', x'31'),
        (4, 1.5, NULL, 1e300, '', NULL, 0, 2460341.5, '{broken', -9e999),
        (5, NULL, NULL, NULL, '{"$float":"NaN"}', 3, NULL, 'soon', '[1e999, "x"]', '[1]'),
        (6, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '"text"', NULL),
        (7, NULL, NULL, NULL, NULL, NULL, NULL, NULL, printf('%.200c%.200c', '[', ']'), NULL);"#;

#[tokio::test]
async fn loosely_typed_values_return_exactly_under_each_compression() {
    let scratch = Scratch::new();
    let source = scratch.database("source.db", ODD_VALUES).await;
    for (compression, file) in [
        (Compression::None, "odd.jsonl"),
        (Compression::Zstd, "odd.jsonl.zst"),
        (Compression::Gzip, "odd.jsonl.gz"),
    ] {
        let archive = scratch.archive("archive").compression(compression);
        replace(&source, &archive).await.unwrap();
        assert_eq!(scratch.names("archive"), ["manifest.json", file]);
        let target = scratch.database(&format!("{file}.db"), "").await;
        copy(&archive, &target).await.unwrap();
        assert_eq!(rows(&target, "odd").await, rows(&source, "odd").await);
    }
}

#[tokio::test]
async fn an_archive_of_an_archive_has_the_same_bytes() {
    let scratch = Scratch::new();
    copy(&scratch.database("source.db", ODD_VALUES).await, &scratch.archive("first"))
        .await
        .unwrap();
    copy(&scratch.archive("first"), &scratch.archive("second")).await.unwrap();
    assert_eq!(scratch.read("second/odd.jsonl"), scratch.read("first/odd.jsonl"));
    assert_eq!(scratch.read("second/manifest.json"), scratch.read("first/manifest.json"));
}

#[tokio::test]
async fn an_edited_archive_takes_the_usual_spellings_and_a_new_file() {
    let scratch = Scratch::new();
    let script =
        "CREATE TABLE visits (id INTEGER PRIMARY KEY, at DATETIME, paid BOOLEAN DEFAULT 0);";
    copy(&scratch.database("source.db", script).await, &scratch.archive("archive")).await.unwrap();
    scratch.write(
        "archive/visits.jsonl",
        "{\"AT\":\"2024-01-31T13:05Z\",\"id\":\"1\"}\n{\"paid\":\"true\"}",
    );
    scratch.write("archive/tags.jsonl", r#"{"name":"new"}"#);
    let target = scratch.database("target.db", "").await;
    copy(&scratch.archive("archive"), &target).await.unwrap();
    assert_eq!(rows(&target, "visits").await, ["1 '2024-01-31 13:05:00' 0", "2 NULL 1"]);
    assert_eq!(rows(&target, "tags").await, ["'new'"]);

    scratch.write("archive/visits.jsonl", r#"{"id":1,"payed":true}"#);
    let error = replace(&scratch.archive("archive"), &target).await.unwrap_err().to_string();
    assert!(error.contains("visits.jsonl:1:9: the key \"payed\" is not a column"), "{error}");
}

/// The folder was written from PostgreSQL by the first release. It must never be written again.
#[tokio::test]
async fn version_1_still_opens() {
    let archive = Archive::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1"));
    let scratch = Scratch::new();
    let target = scratch.database("target.db", "").await;
    copy(&archive, &target).await.unwrap();
    assert_eq!(
        rows(&target, "authors").await,
        [
            r#"1 'Zoë "Z"' NULL X'00FF' '{"tags": ["a"]}' '2024-01-31 13:05:00.25+00:00'"#,
            "9223372036854775807 'Omar' 1 NULL 'null' NULL",
        ]
    );
    assert_eq!(rows(&target, "books").await, ["1 1 12.5 9.0e+999 '{1,NULL}' 'draft' 1"]);
}

#[tokio::test]
async fn a_damaged_archive_is_refused_with_the_place() {
    let scratch = Scratch::new();
    let source = scratch.database("source.db", SHOP).await;
    let target = scratch.database("target.db", "").await;
    for (number, (from, to, expected)) in [
        ("\"version\": 1", "\"version\": 2", "upgrade subset"),
        ("\"subset-archive\"", "\"web-app\"", "not the manifest of an archive"),
        ("\"version\": 1", "\"version\" 1", "manifest.json:3:"),
        ("\"orders.jsonl\"", "\"../0/orders.jsonl\"", "is not in the archive"),
    ]
    .into_iter()
    .enumerate()
    {
        let (archive, manifest) =
            (scratch.archive(&number.to_string()), format!("{number}/manifest.json"));
        copy(&source, &archive).await.unwrap();
        scratch.write(&manifest, scratch.read(&manifest).replace(from, to));
        let error = copy(&archive, &target).await.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    for (compression, file) in
        [(Compression::Zstd, "cut/orders.jsonl.zst"), (Compression::Gzip, "cut/orders.jsonl.gz")]
    {
        replace(&source, &scratch.archive("cut").compression(compression)).await.unwrap();
        let bytes = std::fs::read(scratch.path(file)).unwrap();
        scratch.write(file, &bytes[..bytes.len() - 3]);
        let error = copy(&scratch.archive("cut"), &target).await.unwrap_err().to_string();
        assert!(error.contains(file) && error.contains("cannot be read"), "{error}");
    }
    assert!(table_names(&target).await.unwrap().is_empty());
}

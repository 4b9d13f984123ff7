//! Folders with no manifest, as people and other tools save them.

use subset_archive::LONGEST_LINE;
use subset_core::{Spec, TableRows, TableSpec};
use subset_executor::{CopyOptions, Existing};

use crate::support::*;

const PEOPLE: &str = "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL,
    born DATE, role TEXT DEFAULT 'guest', photo BLOB, settings JSON_TEXT);";

/// Loads one file into an empty `people`, and returns its rows or the error from the file's name on.
async fn load(content: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    let scratch = Scratch::new();
    scratch.write("archive/People.ndjson", content);
    let target = scratch.database("target.db", PEOPLE).await;
    let outcome = copy(&scratch.archive("archive"), &target).await;
    let rows = rows(&target, "people").await;
    assert!(outcome.is_ok() || rows.is_empty());
    outcome
        .map(|()| rows)
        .map_err(|error| error.to_string().rsplit("People.ndjson").next().unwrap().to_owned())
}

#[tokio::test]
async fn each_way_of_saving_gives_the_same_rows() {
    let clean = "{\"id\":1,\"name\":\"Zoë\",\"born\":\"1990-01-31\"}\n{\"id\":2,\"name\":\"Omar\",\"born\":null}\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        clean.to_owned(),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\n \t\n{}", clean.replace('\n', "\n\n  ")),
        clean.trim_end().to_owned(),
        clean.replace("\"id\":2,\"name\":\"Omar\"", "\"NAME\" : \"Omar\", \"Id\":\"2\""),
        clean.replace("1990-01-31", "1990-01-31T00:00:00.000Z").replace('ë', "\\u00eb"),
        clean.replace("1990-01-31", "19900131"),
        clean.replace(",\"born\":null", "").replace("\"id\":1", "\"id\":1.0"),
        format!(
            "{{\"columns\":[],\"__isStreamHeader\":true}}\n{}",
            clean.replace(":2", r#":{"$bigint":"2"}"#)
        ),
    ];
    for variant in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        let expected =
            ["1 'Zoë' '1990-01-31' 'guest' NULL NULL", "2 'Omar' NULL 'guest' NULL NULL"];
        assert_eq!(
            load(&variant).await.unwrap(),
            expected,
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
    assert_eq!(load("").await, Ok(Vec::new()));
}

#[tokio::test]
async fn binary_and_json_take_each_of_their_forms() {
    let rows = load(
        r#"{"name":1.50,"photo":{"$binary":{"base64":"\/w=="}},"settings":{"a": [1.10]},"role":null}
           {"name":{"$decimal":"1.50"},"photo":"\\xff","settings":"[1]"}
           {"name":true,"photo":{"type":"Buffer","data":[255]},"settings":"1"}
           {"name":"","settings":{"$json":null}}"#,
    );
    let expected = [
        r#"1 '1.50' NULL NULL X'FF' '{"a": [1.10]}'"#,
        "2 '1.50' NULL 'guest' X'FF' '[1]'",
        r#"3 'true' NULL 'guest' X'FF' '"1"'"#,
        "4 '' NULL 'guest' NULL 'null'",
    ];
    assert_eq!(rows.await.unwrap(), expected);
}

#[tokio::test]
async fn each_fault_names_its_line_and_column() {
    let deep =
        format!(r#"{{"name":"a","settings":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for (line, place, cause) in [
        (&br#"{"name":null}"#[..], ":2:9:", "NOT NULL"),
        (br#"{"id":2}"#, ":2:1:", "no key for column name"),
        (br#"{"name":"a","nmae":1}"#, ":2:13:", "nmae"),
        (br#"{"name":"a","NAME":"b"}"#, ":2:13:", "twice"),
        ("{\"name\":\"é\",\"born\":\"01/02/2024\"}".as_bytes(), ":2:20:", "column born"),
        (br#"{"name":"a","id":"1,234"}"#, ":2:18:", "not a number"),
        (br#"{"name":"a"},"#, ":2:13:", "trailing characters"),
        (br#"{"name":"a""#, ":2:11:", "one JSON object on a line"),
        (br#"[{"name":"a"}]"#, ":2:1:", "not a JSON object"),
        (br#"{"name":NaN}"#, ":2:9:", "bare NaN"),
        (b"// people", ":2:1:", "comment"),
        (b"{}", ":2:1:", "no keys"),
        (b"{\"name\":\"Zo\xeb\"}", ":2:12:", "UTF-8"),
        (br#"{"name":"\ud800"}"#, ":2:9:", "escape"),
        (br#"{"name":"a","photo":{"$binary":{"base64":"!"}}}"#, ":2:21:", "base64"),
        (deep.as_bytes(), ":2:24:", "128 levels"),
    ] {
        let error = load([b"{\"name\":\"Jane\"}\r\n", line].concat()).await.unwrap_err();
        assert!(error.starts_with(place) && error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_line_past_the_limit_is_refused() {
    let scratch = Scratch::new();
    scratch.write("archive/people.jsonl", "");
    let file = std::fs::File::create(scratch.path("archive/people.jsonl")).unwrap();
    file.set_len(LONGEST_LINE as u64 * 4).unwrap();
    let error = table_names(&scratch.archive("archive")).await.unwrap_err().to_string();
    assert!(error.contains("people.jsonl:1:1: the line is longer than 256 MiB"), "{error}");
}

#[tokio::test]
async fn rows_whose_keys_keep_changing_all_arrive() {
    let line = |id| {
        format!(
            "{{\"id\":{id},\"name\":\"a\"{}}}\n",
            if id % 2 == 0 { ",\"role\":\"boss\"" } else { "" }
        )
    };
    let row =
        |id| format!("{id} 'a' NULL '{}' NULL NULL", if id % 2 == 0 { "boss" } else { "guest" });
    assert_eq!(
        load((1..3000).map(line).collect::<String>()).await,
        Ok((1..3000).map(row).collect())
    );
}

#[tokio::test]
async fn the_targets_foreign_keys_decide_and_are_checked() {
    let scratch = Scratch::new();
    let cycle = "CREATE TABLE a (id INTEGER PRIMARY KEY, b_id INTEGER NOT NULL REFERENCES b);
                 CREATE TABLE b (id INTEGER PRIMARY KEY, a_id INTEGER NOT NULL REFERENCES a);";
    let target = scratch.database("target.db", cycle).await;
    scratch.write("archive/a.jsonl", r#"{"id":1,"b_id":2}"#);
    scratch.write("archive/b.jsonl", r#"{"id":2,"a_id":9}"#);
    let error = copy(&scratch.archive("archive"), &target).await.unwrap_err().to_string();
    assert!(error.contains("b(a_id) -> a"), "{error}");
    scratch.write("archive/b.jsonl", r#"{"id":2,"a_id":1}"#);
    copy(&scratch.archive("archive"), &target).await.unwrap();
    assert_eq!([rows(&target, "a").await, rows(&target, "b").await], [["1 2"], ["2 1"]]);

    scratch.write("archive/b.ndjson", "");
    let error = replace(&scratch.archive("archive"), &target).await.unwrap_err().to_string();
    assert!(error.contains("holds the same table"), "{error}");
}

#[tokio::test]
async fn sqlite_keeps_the_spelling_of_a_uuid() {
    let scratch = Scratch::new();
    let id = "0190C5E27B1A4C3D8E9FA0B1C2D3E4F5";
    let script = format!("CREATE TABLE t (id uuid PRIMARY KEY); INSERT INTO t VALUES ('{id}')");
    let target = scratch.database("target.db", &script).await;
    scratch.write("archive/t.jsonl", format!(r#"{{"id":"{id}"}}"#));
    for existing in [Existing::Update, Existing::Replace] {
        let (archive, options) =
            (scratch.archive("archive"), CopyOptions::new().existing(existing));
        subset_executor::copy(&archive, &target, &Spec::new(), &options).await.unwrap();
        assert_eq!(rows(&target, "t").await, [format!("'{id}'")]);
    }
}

#[tokio::test]
async fn a_file_needs_its_table_unless_it_is_left_out() {
    let scratch = Scratch::new();
    scratch.write("archive/people.jsonl", r#"{"name":"a"}"#);
    scratch.write("archive/zebras.jsonl", r#"{"id":1}"#);
    let (archive, target) = (scratch.archive("archive"), scratch.database("t.db", PEOPLE).await);
    let error = copy(&archive, &target).await.unwrap_err().to_string();
    assert!(error.contains("no table zebras, and a folder with no manifest"), "{error}");
    let spec = Spec::new().table("zebras", TableSpec::new().rows(TableRows::None));
    subset_executor::copy(&archive, &target, &spec, &CopyOptions::new()).await.unwrap();
    assert_eq!(rows(&target, "people").await, ["1 'a' NULL 'guest' NULL NULL"]);
    assert_eq!(table_names(&target).await.unwrap(), ["people"]);
}

//! No input may make a reader panic. `SUBSET_FUZZ` names the reader: `predicate`, `spec`, `schema`,
//! `url` or `archive`. Nothing here opens a connection.
#![cfg_attr(fuzzing, no_main)]

use std::sync::LazyLock;

use futures::TryStreamExt;
use subset_core::{Plan, check_predicate, convert};
use subset_drivers::{
    Column, CopyOptions, Dialect, Kind, Reference, Schema, Spec, Table, Value, connect, read_rows,
};

static READER: LazyLock<String> =
    LazyLock::new(|| std::env::var("SUBSET_FUZZ").expect("set SUBSET_FUZZ"));

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| read(bytes));

/// Outside the fuzzer, reads the files that are named: a way to replay what it found.
#[cfg(not(fuzzing))]
fn main() -> std::io::Result<()> {
    std::env::args().skip(1).try_for_each(|file| std::fs::read(file).map(|bytes| read(&bytes)))
}

fn read(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    match READER.as_str() {
        "predicate" => Dialect::ALL
            .into_iter()
            .for_each(|dialect| _ = check_predicate(dialect, &"t".into(), "where", &text)),
        "spec" => Spec::from_toml(&text, "spec").iter().for_each(|spec| plan(&shop(), spec)),
        "schema" => Schema::from_json(&text, "schema")
            .iter()
            .for_each(|schema| plan(schema, &Spec::new().filter("a", "1"))),
        "url" => _ = connect(&text).map(|database| (database.describe(), format!("{database:?}"))),
        "archive" => archive(bytes),
        other => panic!("no reader is named {other}"),
    }
}

fn shop() -> Schema {
    let table = |name| {
        let columns = [
            Column::new("id", Kind::BIGINT),
            Column::new("up", Kind::BIGINT).nullable(),
            Column::new("name", Kind::TEXT),
        ];
        columns.into_iter().fold(Table::new(name).primary_key(["id"]), Table::column)
    };
    let reference = |child, parent| Reference::new(child, ["up"], parent, ["id"]);
    Schema::new()
        .table(table("a"))
        .table(table("b"))
        .reference(reference("a", "b"))
        .reference(reference("b", "a"))
}

fn plan(schema: &Schema, spec: &Spec) {
    if let Ok(plan) = Plan::new(schema, spec) {
        for dialect in Dialect::ALL {
            _ = (plan.render(dialect), convert::translate(plan.schema(), dialect));
        }
    }
}

/// Reads the bytes as a table's file, and offers each text in it to every kind of column.
fn archive(bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.jsonl"), bytes).unwrap();
    let source = connect(&format!("archive:{}", folder.path().display())).unwrap();
    let (spec, options) = (Spec::new(), CopyOptions::new());
    let rows =
        read_rows::<serde_json::Map<_, _>>(&source, &spec, "t", &options).try_collect::<Vec<_>>();
    let rows = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap()
        .block_on(rows)
        .unwrap_or_default();
    let kinds = [
        Kind::Boolean,
        Kind::INTEGER,
        Kind::Decimal { precision: Some(9), scale: Some(2) },
        Kind::Float { bits: 32 },
        Kind::Text { length: Some(3) },
        Kind::Binary { length: None },
        Kind::Date,
        Kind::Time { precision: 3 },
        Kind::Instant { precision: 6 },
        Kind::Uuid,
        Kind::Json,
        Kind::Array { element: Box::new(Kind::INTEGER) },
    ];
    for text in rows.iter().flat_map(|row| row.values()).filter_map(serde_json::Value::as_str) {
        for (kind, dialect) in
            kinds.iter().flat_map(|kind| Dialect::ALL.map(|dialect| (kind, dialect)))
        {
            _ = convert::admit(
                Value::from(text),
                &Kind::Any,
                &Column::new("c", kind.clone()),
                dialect,
            );
        }
    }
}

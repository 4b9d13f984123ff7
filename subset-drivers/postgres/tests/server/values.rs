//! Every type arrives exactly, by each way that rows can travel.

use futures::TryStreamExt;
use subset_core::{Kind, Query, Value};
use subset_executor::{Database, driver::*};

use crate::support::*;

const VALUES: &str = include_str!("values.sql");

fn definitions() -> &'static str {
    VALUES.split_once("-- Rows").unwrap().0
}

/// A source and a target whose defaults disagree on how to write and read values.
fn discordant(target_sql: &str) -> (Db, Db) {
    let (source, target) = (Db::new(VALUES), Db::new(target_sql));
    let set = |db: &Db, settings: &[&str]| {
        db.sql(
            &settings
                .iter()
                .map(|setting| format!("ALTER DATABASE :own SET {setting};"))
                .collect::<String>(),
        )
    };
    set(
        &source,
        &[
            "TimeZone = 'Europe/Amsterdam'",
            "DateStyle = 'SQL, DMY'",
            "IntervalStyle = sql_standard",
            "extra_float_digits = -3",
            "bytea_output = escape",
            "standard_conforming_strings = off",
        ],
    );
    set(
        &target,
        &[
            "TimeZone = 'America/St_Johns'",
            "DateStyle = 'German, MDY'",
            "array_nulls = off",
            "xmloption = document",
        ],
    );
    (source, target)
}

#[track_caller]
fn assert_same(source: &Db, target: &Db) {
    for db in [source, target] {
        db.sql("ALTER DATABASE :own RESET ALL");
    }
    target.assert_dumps_as(source);
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn undecoded() {
    let (source, target) = discordant("");
    copy_all(&source.admin(), &target.admin()).await.unwrap();
    assert_same(&source, &target);
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn through_a_cycle_with_and_without_temporary_tables() {
    for grant in ["", "GRANT TEMPORARY ON DATABASE :own TO :own"] {
        let (source, target) = discordant(definitions());
        target.grant_loading();
        target.sql(grant);
        copy_all(&source.admin(), &target.plain()).await.unwrap();
        assert_same(&source, &target);
    }
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn decoded_then_inserted_then_updated() {
    let (source, target) = discordant(definitions());
    let (reading, writing) =
        (source.admin().source().await.unwrap(), target.admin().target().await.unwrap());
    let schema = writing.schema().await.unwrap();
    let tables = (0..2).map(|position| LoadTable {
        position,
        state: TableState::Empty,
        expected_rows: None,
    });
    let load = Load {
        schema,
        tables: tables.collect(),
        definition: None,
        existing: Default::default(),
        triggers: Default::default(),
        rebuild: false,
    };
    writing.begin(&load).await.unwrap();
    for table in &load.schema.tables {
        let columns: Vec<_> =
            table.columns.iter().filter(|column| column.is_writable()).cloned().collect();
        let names: Vec<_> = columns.iter().map(|column| &*column.name).collect();
        let query = Query::new(
            format!("SELECT {} FROM {} ORDER BY id", names.join(", "), table.name),
            columns,
        );
        let rows = reading.query(query).try_next().await.unwrap().unwrap();
        if table.name.name == "common" {
            let cell = |row, name| {
                rows.get(row, table.columns.iter().position(|column| column.name == name).unwrap())
            };
            assert_eq!(cell(1, "o"), "2024-07-01 12:00:00.000001+00:00".into());
            assert_eq!(
                (cell(1, "e"), cell(0, "k")),
                (Value::Float(0.1f32.into()), vec![0, 92, 10, 255].into())
            );
            assert_eq!(
                table.get("ab").map(|column| (&column.kind, column.nullable)),
                Some((&Kind::Text { length: Some(3) }, false))
            );
        }
        let batches = Box::pin(futures::stream::iter([Ok(Batch::Rows(rows.clone()))]));
        let input = Input {
            table: table.name.clone(),
            columns: rows.columns().clone(),
            format: None,
            batches,
        };
        assert_eq!(writing.insert(vec![input]).await.unwrap(), [2]);
        writing.update(&table.name, 1, rows).await.unwrap();
    }
    writing.commit().await.unwrap();
    assert_same(&source, &target);
}

#[tokio::test]
#[ignore = "needs SUBSET_TEST_POSTGRES"]
async fn a_narrower_column_or_encoding_is_an_error() {
    let source = Db::new(
        "CREATE TABLE t (id int PRIMARY KEY, n numeric(6, 3), s text); INSERT INTO t VALUES (1, 1.234, 'secret Ж')",
    );
    let rounding = Db::new("CREATE TABLE t (id int PRIMARY KEY, n numeric(6, 1), s text)");
    assert_fails(copy_all(&source.admin(), &rounding.admin()).await, "t.n");
    let latin = Db::on(
        &Db::server(),
        "TEMPLATE template0 ENCODING 'LATIN1' LC_COLLATE 'C' LC_CTYPE 'C'",
        "",
    );
    assert_fails(copy_all(&source.admin(), &latin.admin()).await, "LATIN1");
    source.sql("UPDATE t SET s = 'é'");
    copy_all(&source.admin(), &latin.admin()).await.unwrap();
    assert_eq!(latin.sql("SELECT s, octet_length(s) FROM t"), "é|1");
}

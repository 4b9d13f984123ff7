//! Values and names that every engine has. Each driver tests its engine's own types.

use subset_core::{Dialect, Spec, TableName, Value};
use subset_executor::{CopyOptions, copy};

use super::{
    pair::{Pair, expect, expect_everywhere, refusal, run},
    samples::{related, top_down},
};
use crate::conformance::{Case, babelfish, cases, data::Data, lab::Lab, scratch::Must};

pub(super) fn all() -> Vec<Case> {
    cases![
        values_arrive_exactly,
        values_return_exactly_from_an_archive,
        values_return_exactly_from_sqlite,
        a_huge_value_arrives_whole,
        a_generated_column_is_left_to_the_target,
        awkward_names_stay_names,
        names_may_hold_the_quote_characters,
        one_name_may_be_in_two_schemas
    ]
}

/// The edges of each kind of value.
fn edges() -> Data {
    let texts = [
        "",
        " padded ",
        "NULL",
        r"\N",
        r"\.",
        "a\tb\nc\r\nd",
        r#"'"`\"#,
        "é漢😀",
        "$1 ? @P1 %s",
        "007",
        "'); DROP TABLE texts; --",
    ];
    let blobs = [Vec::new(), vec![0], (0..=255).collect()];
    let numbered = |values: Vec<Value<'static>>| {
        let values = values.into_iter().chain([Value::Null]);
        values.zip(1..).map(|(value, id): (_, i64)| vec![id.into(), value]).collect::<Vec<_>>()
    };
    Data::new()
        .table(
            "numbers",
            "id key, small smallint null, big bigint null, exact decimal null, inexact float null,
             flag boolean null",
            "0, -32768, -9223372036854775808, -9999999999.99, 0.1, false |
             -1, 32767, 9223372036854775807, 0.01, 0.30000000000000004, true |
             2147483647, NULL, NULL, NULL, NULL, NULL",
        )
        .table(
            "times",
            "id key, on_day date null, at_time time null, moment timestamp null",
            "1, 1000-01-01, 00:00:00, 1969-12-31 23:59:59.5 |
             2, 9999-12-31, 23:59:59.999999, 2024-03-10 02:30:00.000001 | 3, NULL, NULL, NULL",
        )
        .table(
            "others",
            "id key, token uuid null, colour enum null, document json null",
            r#"1, 123e4567-e89b-12d3-a456-426614174000, green, {"a": [null]} |
               2, NULL, NULL, null | 3, NULL, NULL, NULL"#,
        )
        .table("texts", "id key, body longtext null", "")
        .with_values("texts", numbered(texts.map(Value::from).into()))
        .table("blobs", "id key, body blob null", "")
        .with_values("blobs", numbered(blobs.map(Value::from).into()))
}

async fn values_arrive_exactly(lab: Lab) {
    let everything = "numbers: *; times: *; others: *; texts: *; blobs: *";
    expect_everywhere(&lab, &edges(), &Spec::new(), everything).await;
}

async fn values_return_exactly_from_an_archive(lab: Lab) {
    let (data, folder) = (edges(), tempfile::tempdir().expect("a temporary folder"));
    let url = format!("archive:{}", folder.path().join("edges").display());
    let archive = subset_drivers::connect(&url).must("opening an archive");
    let (spec, options) = (Spec::new(), CopyOptions::new());
    copy(&*lab.database(&data).await.database, &*archive, &spec, &options).await.must("exporting");
    for target in lab.targets(&data).await {
        copy(&*archive, &*target.database, &spec, &options).await.must(target.label);
        target.assert_holds(&data).await;
    }
}

async fn values_return_exactly_from_sqlite(lab: Lab) {
    if !cfg!(feature = "sqlite") {
        return lab.skip("subset-testkit was built without SQLite");
    }
    let (data, file) = (edges(), lab.beside(crate::Server::sqlite()).blank().await);
    expect(&lab.database(&data).await, &file, &Spec::new(), &data).await;
    expect(&file, &lab.database(&data.emptied()).await, &Spec::new(), &data).await;
}

async fn a_huge_value_arrives_whole(lab: Lab) {
    let huge = match lab.dialect() {
        Dialect::Postgres => "repeat('ab', 50000000)",
        // The server makes no value past max_allowed_packet, which is 16 MiB in MariaDB.
        Dialect::MySql => "REPEAT('ab', 5000000)",
        Dialect::SqlServer => "REPLICATE(CAST(N'ab' AS nvarchar(max)), 25000000)",
        _ => "hex(zeroblob(50000000))",
    };
    let data = Data::new().table("texts", "id key, body longtext", "1, a | 2, b | 3, c");
    let (source, target) = (lab.database(&data).await, lab.blank().await);
    source.execute(&format!("UPDATE texts SET body = {huge} WHERE id = 2")).await;
    assert_eq!(run(&source, &target, &Spec::new()).await.must("copying").rows(), 3);
    assert_eq!(target.integers(&format!("SELECT id FROM texts WHERE body = {huge}")).await, [2]);
}

async fn a_generated_column_is_left_to_the_target(lab: Lab) {
    let twice = match lab.dialect() {
        Dialect::SqlServer => "twice AS (size * 2)",
        _ => "twice integer GENERATED ALWAYS AS (size * 2) STORED",
    };
    let create = format!("CREATE TABLE boxes (id integer PRIMARY KEY, {twice}, size integer)");
    let (source, existing) = (lab.blank().await, lab.blank().await);
    source.execute(&format!("{create}; INSERT INTO boxes (id, size) VALUES (1, 4), (2, 5)")).await;
    existing.execute(&create).await;
    let expected = Data::new().table("boxes", "id, twice, size", "2, 10, 5");
    for target in [lab.blank().await, existing] {
        expect(&source, &target, &top_down("boxes", "twice > 8"), &expected).await;
    }
}

async fn awkward_names_stay_names(lab: Lab) {
    let long = "n".repeat(63);
    // Babelfish reports its tables' names in lower case.
    let capital = if babelfish::is_server(&lab).await { "order" } else { "Order" };
    let names = [capital, "v1.items", "select", "it's odd", "顧客", "a b--", "50%_?$1", &long];
    expect_names(&lab, &names).await;
}

async fn names_may_hold_the_quote_characters(lab: Lab) {
    expect_names(&lab, &["back`tick", "a \"quote\"", "[bracket]", r"back\slash"]).await;
}

/// Makes a ring of tables with these names, each with a key of the same name, and subsets it.
async fn expect_names(lab: &Lab, names: &[&str]) {
    let mut data = Data::new();
    for (position, name) in names.iter().enumerate() {
        let parent = names[(position + names.len() - 1) % names.len()];
        let columns = if position == 0 { "id key, From null" } else { "id key, From" };
        data = data.table(name, columns, "1, 1 | 2, 2").reference(name, "From", parent, parent);
        let table = &mut data.schema.tables[position];
        (table.columns[0].name, table.primary_key) = (name.to_string(), vec![name.to_string()]);
    }
    let first = TableName::bare(names[0]).to_string();
    let predicate = format!("{} = 1", lab.dialect().quote(names[0]));
    let rows: String = names.iter().map(|name| format!("{name}: 1;")).collect();
    expect_everywhere(lab, &data, &top_down(&first, &predicate), &rows).await;
    Pair::new(lab, data).await.expect(&related(&first, &predicate), &rows).await;
}

async fn one_name_may_be_in_two_schemas(lab: Lab) {
    if !matches!(lab.dialect(), Dialect::Postgres | Dialect::SqlServer) {
        return lab.skip("the engine has no schemas within a database");
    }
    let source = lab.blank().await;
    for schema in ["east", "west"] {
        source.execute(&format!("CREATE SCHEMA {schema}")).await;
    }
    let script = "CREATE TABLE east.items (id integer PRIMARY KEY);
        CREATE TABLE west.items (id integer PRIMARY KEY, item_id integer REFERENCES east.items (id));
        INSERT INTO east.items VALUES (1), (2); INSERT INTO west.items VALUES (3, 1), (4, 2)";
    source.execute(script).await;
    let target = lab.blank().await;
    let ambiguous = run(&source, &target, &top_down("items", "id = 1")).await;
    refusal(ambiguous, &["east.items", "west.items"]);
    run(&source, &target, &top_down("east.items", "id = 1")).await.must("copying");
    assert_eq!(target.integers("SELECT id FROM east.items").await, [1]);
    assert_eq!(target.integers("SELECT id FROM west.items").await, [3]);

    let target = lab.blank().await;
    let report = run(&source, &target, &Spec::new().schemas(["west"])).await.must("copying west");
    assert_eq!(Vec::from_iter(report.references.iter().map(|entry| entry.nulled)), [2]);
    assert_eq!(target.table_names().await, ["items"]);
    let unlinked = "SELECT id FROM west.items WHERE item_id IS NULL ORDER BY id";
    assert_eq!(target.integers(unlinked).await, [3, 4]);
}

//! Writes every statement to a snapshot. The `.sql` files beside this one are checked as they are.

use subset_core::Phase;
use tiberius::ColumnData;

use super::*;
use crate::types::SystemType;

const TYPES: &str = "int varchar bit tinyint decimal money real float nvarchar text ntext varbinary \
    image timestamp date time smalldatetime datetime datetime2 datetimeoffset uniqueidentifier xml \
    geography hierarchyid";

fn column(base_type: &str) -> Column {
    let system = SystemType { base_type: base_type.into(), max_length: 20, precision: 9, scale: 2 };
    let (type_name, kind) = system.describe();
    Column::new(format!("a '{base_type}]"), kind).type_name(type_name)
}

#[test]
fn every_statement_is_in_the_snapshot() {
    let (table, staging) = (TableName::qualified("a'b", "c]d"), TableName::bare("#staging"));
    let mut columns: Vec<_> = TYPES.split_whitespace().map(column).collect();
    columns[0].generation = Generation::StrictCounter;
    columns[1].collation = Some("Latin1_General_CS_AS".into());
    let all: Vec<_> = (0..columns.len()).collect();
    let mut key = Reference::new(table.clone(), ["a", "b"], "dbo.parent", ["x", "y"]);
    (key.name, key.on_update) = (Some("k]".into()), Some("SET NULL".into()));
    let rows = [vec![ColumnData::I32(Some(0)), ColumnData::String(None), ColumnData::I64(Some(1))]];
    let wait = Duration::from_secs(10);
    let fixed = [
        BEGIN_SNAPSHOT,
        BEGIN_SERIALIZABLE,
        BEGIN,
        ABORT_ON_ERROR,
        SURVIVE_ERRORS,
        TRANSACTION_STATE,
        SEES_EVERY_TABLE,
        COMMIT,
        ROLLBACK,
    ];
    let built = [
        session_options(wait),
        claim(wait),
        batch([probe(&table), delete_all(&table)]),
        missing_rights(&[(SQL.quote_table(&table), "ALTER")]),
        missing_objects(&[&Statement::new(Phase::BeforeRows, "SCHEMA", "a'b", "")]),
        counted("DELETE FROM t WHERE 1 = 0 -- a user's comment"),
        any_referrer(&key),
        batch([disable_trigger(&table, "t]"), enable_trigger(&table, "t]")]),
        batch([disable_constraint(&table, "k]"), enable_constraint(&table, "k]")]),
        batch([drop_constraint(&table, "k]"), add_foreign_key(&key)]),
        create_staging(&staging, &columns),
        index_staging(&staging, 1, &key.columns),
        insert(&staging, &[&columns[0]], "SELECT 1"),
        counters::draw_from_sequence("[a'b].[ids]", 3),
        counters::reserve_identity(&table),
        counters::advance_sequence("[a'b].[ids]", &table, &columns[0]),
        landing::create("#landing", &columns),
        landing::insert_values("#landing", &rows).0,
        landing::insert("#landing", &table, &columns, 0, &all),
        landing::insert("#landing", &table, &[column("sql_variant")], 0, &[0]),
        landing::update("#landing", &table, &columns[..4], 2),
        landing::update("#landing", &table, &columns[..2], 2),
        landing::first_lossy("#landing", &columns, 1, &[0]),
        landing::drop("#landing"),
        batch(
            columns
                .iter()
                .chain([&column("sql_variant")])
                .map(|column| format!("SELECT {}", SQL.readable(column))),
        ),
    ];
    let statements: Vec<_> = fixed.into_iter().chain(built.iter().map(|sql| sql.trim())).collect();
    insta::assert_snapshot!("statements", statements.join("\nGO\n"));
}

//! One awkward schema, in each dialect.

use super::translate;
use crate::{
    Check, Column, Dialect, Enforcement, Generation, Index, Kind, Reference, Schema, Table,
    TableName,
};

fn with_default(name: &str, kind: Kind, default: &str) -> Column {
    let mut column = Column::new(name, kind);
    column.default = Some(default.to_owned());
    column
}

fn cascading(child: &TableName, column: &str, parent: &str, key: &str) -> Reference {
    let mut reference = Reference::new(child.clone(), [column], parent, [key]);
    reference.on_delete = Some("CASCADE".to_owned());
    reference
}

fn shop(schema: Option<&str>) -> Schema {
    let orders = TableName { schema: schema.map(str::to_owned), name: "orders".to_owned() };
    let labels = vec!["new".to_owned(), "won't pay".to_owned()];
    let mut users = Table::new("users")
        .column(
            with_default("id", Kind::INTEGER, "nextval('s'::regclass)")
                .generation(Generation::Counter),
        )
        .column(Column::new("email", Kind::TEXT))
        .column(Column::new("phone", Kind::Text { length: Some(20) }).nullable())
        .column(with_default("bio", Kind::TEXT, "'it''s me'::text"))
        .column(with_default("active", Kind::Boolean, "true"))
        .column(with_default("token", Kind::Uuid, "gen_random_uuid()"))
        .column(with_default("joined", Kind::Instant { precision: 6 }, "now()"))
        .column(with_default("trial_ends", Kind::Date, "(CURRENT_DATE + 30)"))
        .column(with_default("tags", Kind::Array { element: Box::new(Kind::TEXT) }, "'{}'::text[]"))
        .column(Column::new("photo", Kind::Binary { length: None }).nullable())
        .column(
            Column::new("search", Kind::Other)
                .type_name("tsvector")
                .generation(Generation::Computed { expression: "to_tsvector(bio)".to_owned() }),
        )
        .primary_key(["id"])
        .index(Index::new("users_email_key", ["email"]).unique())
        .index(Index::new("", ["phone"]).unique())
        .index(Index::new("by_text", ["bio"]));
    users.checks.push(Check::new("email_has_at", ["email"], "email LIKE '%@%'"));
    let order_table = Table::new(orders.clone())
        .column(Column::new("id", Kind::Integer { bits: 64, unsigned: true }))
        .column(Column::new("user_id", Kind::Integer { bits: 16, unsigned: false }))
        .column(Column::new("payer", Kind::Text { length: Some(80) }).nullable())
        .column(with_default("status", Kind::Enum { labels }, "'new'::public.status"))
        .column(with_default(
            "total",
            Kind::Decimal { precision: Some(9), scale: Some(2) },
            "(-1.5)",
        ))
        .column(Column::new("rate", Kind::Decimal { precision: None, scale: None }))
        .column(Column::new("weight", Kind::Float { bits: 32 }))
        .column(with_default("day", Kind::Date, "CURRENT_DATE"))
        .column(Column::new("slot", Kind::Time { precision: 9 }))
        .column(with_default("placed", Kind::Timestamp { precision: 3 }, "CURRENT_TIMESTAMP"))
        .column(with_default("extra", Kind::Json, "'{}'::jsonb"))
        .primary_key(["id"])
        .index(Index::new("by_text", ["user_id", "placed"]));
    let mut schema = Schema::new()
        .table(users)
        .table(order_table)
        .reference(cascading(&orders, "user_id", "users", "id"))
        .reference(cascading(&orders, "payer", "users", "email"))
        .reference(Reference::new(orders, ["payer"], "users", ["bio"]));
    schema.dialect = Some(Dialect::Postgres);
    schema.other_objects.push("view big_spenders".to_owned());
    schema
}

#[test]
fn each_dialect_gets_its_own_ddl() {
    for (name, dialect, schema) in [
        ("postgres", Dialect::Postgres, Some("sales")),
        ("mysql", Dialect::MySql, None),
        ("sqlserver", Dialect::SqlServer, Some("sales")),
        ("sqlite", Dialect::Sqlite, None),
    ] {
        let definition = translate(&shop(schema), dialect).definition;
        let statements = definition
            .statements
            .iter()
            .map(|statement| format!("-- {:?}\n{};\n", statement.phase, statement.sql));
        let left_out = definition.left_out.iter().map(|entry| format!("-- left out: {entry}\n"));
        insta::assert_snapshot!(name, statements.chain(left_out).collect::<String>());
    }
}

#[test]
fn a_reference_that_cannot_be_declared_keeps_its_place() {
    let references = translate(&shop(None), Dialect::Sqlite).schema.references;
    let declared: Vec<_> = references
        .iter()
        .map(|reference| reference.enforcement != Enforcement::Undeclared)
        .collect();
    assert_eq!(declared, [true, true, false]);
}

#[test]
fn long_index_names_stay_distinct_within_the_limit() {
    let mut table = Table::new("é".repeat(30)).column(Column::new("a", Kind::INTEGER));
    table.indexes =
        ["first_index", "first_INDEX", "other"].map(|name| Index::new(name, ["a"])).into();
    let translated = translate(&Schema::new().table(table), Dialect::Postgres).schema;
    let endings: Vec<_> =
        translated.tables[0].indexes.iter().map(|index| &index.name[60..]).collect();
    assert_eq!(endings, ["_fi", "__2", "_ot"]);
}

#[test]
fn a_wide_row_fits_mysql() {
    let mut table = Table::new("wide");
    table.columns = (0..20)
        .map(|number| Column::new(format!("c{number}"), Kind::Text { length: Some(1000) }))
        .collect();
    let translated = translate(&Schema::new().table(table), Dialect::MySql).schema;
    assert_eq!(
        translated.tables[0].columns.iter().filter(|column| column.kind == Kind::TEXT).count(),
        4
    );
}

#[test]
fn sqlserver_gives_up_a_foreign_key_rather_than_rows_with_null_keys() {
    let schema = shop(None).reference(Reference::new("orders", ["payer"], "users", ["phone"]));
    let definition = translate(&schema, Dialect::SqlServer).definition;
    assert!(definition.left_out.iter().any(|entry| entry.ends_with("NULL in several rows")));
    assert!(definition.statements.iter().any(|it| it.sql.ends_with("WHERE [phone] IS NOT NULL")));
}

/// A table of these columns, the first of them its key, as `to` will have it.
fn translated(columns: Vec<Column>, from: Dialect, to: Dialect) -> Vec<Column> {
    let mut table = Table::new("t").primary_key([&columns[0].name]);
    table.columns = columns;
    let mut schema = Schema::new().table(table);
    schema.dialect = Some(from);
    translate(&schema, to).schema.tables.remove(0).columns
}

#[test]
fn a_default_arrives_exactly_or_not_at_all() {
    use Dialect::*;
    let (text, bytes) = (&Kind::TEXT, &Kind::Binary { length: None });
    let moment = &Kind::Timestamp { precision: 6 };
    for (from, kind, default, to, expected) in [
        (Postgres, text, r"'a\b'::text", MySql, Some("(convert(X'615c62' using utf8mb4))")),
        (Postgres, bytes, r"'\x00ff'::bytea", Sqlite, Some("X'00ff'")),
        (Postgres, &Kind::Date, "('now'::text)::date", Sqlite, Some("CURRENT_DATE")),
        (Postgres, moment, "(now())::date", MySql, None),
        (Postgres, text, "'abc'::character varying(2)", MySql, None),
        (Postgres, &Kind::Float { bits: 64 }, "(1.5)::integer", MySql, None),
        (MySql, text, "_utf8mb4 X'615c62'", Sqlite, Some(r"'a\b'")),
        (MySql, text, "convert(0x615c62 using utf8mb4)", Sqlite, Some(r"'a\b'")),
        (MySql, text, r"_latin1'a\'b'", Sqlite, Some("'a''b'")),
        (MySql, text, "_latin1 X'c3a9'", Sqlite, None),
        (MySql, bytes, r"'\\x00'", Sqlite, Some("X'5c783030'")),
        (MySql, bytes, "DEFAULT(`c`)", Sqlite, None),
        (Sqlite, text, "0x41", Postgres, None),
    ] {
        let columns =
            vec![Column::new("id", Kind::INTEGER), with_default("c", kind.clone(), default)];
        assert_eq!(translated(columns, from, to)[1].default.as_deref(), expected, "{default}");
    }
}

#[test]
fn mysql_ignores_a_keys_trailing_spaces_only_if_the_source_did() {
    for (from, type_name, expected) in [
        (Dialect::Postgres, "character varying(4)", "utf8mb4_0900_bin"),
        (Dialect::Postgres, "character(4)", "utf8mb4_bin"),
        (Dialect::SqlServer, "nvarchar(4)", "utf8mb4_bin"),
    ] {
        let key = Column::new("code", Kind::Text { length: Some(4) }).type_name(type_name);
        let columns = translated(vec![key], from, Dialect::MySql);
        assert_eq!(columns[0].collation.as_deref(), Some(expected), "{type_name}");
    }
}

#[test]
fn a_row_of_short_columns_fits_an_innodb_page() {
    let column = |number| Column::new(format!("c{number}"), Kind::Text { length: Some(50) });
    let columns = translated((0..60).map(column).collect(), Dialect::Postgres, Dialect::MySql);
    assert_eq!(columns.iter().filter(|column| column.kind == Kind::TEXT).count(), 27);
}

//! Reading the catalogue.

use subset_core::{Enforcement, Generation, Kind, Schema};

use super::samples::shop;
use crate::conformance::{Case, cases, data::Data, lab::Lab};

pub(super) fn all() -> Vec<Case> {
    cases![
        a_new_database_has_no_tables,
        columns_come_in_order_with_their_kinds,
        keys_and_references_keep_their_column_order,
        tables_are_sorted_and_views_are_not_tables
    ]
}

async fn a_new_database_has_no_tables(lab: Lab) {
    let schema = lab.blank().await.schema().await;
    assert_eq!(schema.dialect, Some(lab.dialect()));
    assert_eq!((schema.tables.len(), schema.references.len()), (0, 0));
}

async fn columns_come_in_order_with_their_kinds(lab: Lab) {
    let columns = "id serial, name text, born date null, price decimal, picture blob null";
    let schema = lab.database(&Data::new().table("things", columns, "")).await.schema().await;
    let columns = &schema.find("things").unwrap().columns;
    let shapes: Vec<_> = columns.iter().map(|column| (&*column.name, column.nullable)).collect();
    assert_eq!(
        shapes,
        [("id", false), ("name", false), ("born", true), ("price", false), ("picture", true)]
    );
    assert!(columns[0].kind.is_integer() && columns[0].generation.is_counter(), "{columns:?}");
    assert!(matches!(columns[1].kind, Kind::Text { .. }), "{columns:?}");
    assert_eq!((&columns[1].generation, &columns[2].kind), (&Generation::None, &Kind::Date));
    assert!(matches!(columns[3].kind, Kind::Decimal { .. }), "{columns:?}");
    assert!(matches!(columns[4].kind, Kind::Binary { .. }), "{columns:?}");
}

async fn keys_and_references_keep_their_column_order(lab: Lab) {
    let data = Data::new()
        .table("parents", "a key, b key, code text unique, x, y", "")
        .unique("parents", "y, x")
        .table("children", "p, q null, code text -> parents.code", "")
        .reference("children", "q, p", "parents", "y, x");
    let schema = lab.database(&data).await.schema().await;
    let mut keys: Vec<_> = schema.find("parents").unwrap().unique_keys().collect();
    assert_eq!(keys[0], ["a", "b"]);
    keys.sort();
    assert_eq!(keys[1..], [&["code"][..], &["y", "x"]]);
    assert_eq!(schema.find("children").unwrap().key(), None);
    assert_eq!(references(&schema), ["children(code) parents(code)", "children(q,p) parents(y,x)"]);
    assert!(schema.references.iter().all(|it| it.enforcement != Enforcement::Undeclared));
}

async fn tables_are_sorted_and_views_are_not_tables(lab: Lab) {
    let database = lab.database(&shop()).await;
    database.execute("CREATE VIEW big_orders AS SELECT id FROM orders WHERE total > 100").await;
    let names = ["addresses", "customers", "orders", "payments", "products"];
    assert_eq!(database.table_names().await, names);
    let others = database.schema().await.other_objects;
    assert!(others.iter().any(|object| object.contains("big_orders")), "{others:?}");
}

/// Each as `child(columns) parent(columns)`, sorted.
pub(super) fn references(schema: &Schema) -> Vec<String> {
    let mut described: Vec<_> = (schema.references.iter())
        .map(|it| {
            let (columns, key) = (it.columns.join(","), it.parent_columns.join(","));
            format!("{}({columns}) {}({key})", it.child.name, it.parent.name)
        })
        .collect();
    described.sort();
    described
}

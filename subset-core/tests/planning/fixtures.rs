//! Schemas in a short notation, and a source that answers key queries with made-up keys.

use subset_core::{Column, Dialect, Kind, Plan, Reference, Rows, Schema, Selection, Table, Value};

/// Each line is `table: column, column`. Every table has a primary key `id`. A column is `name`, a
/// text; `name>parent`, a required reference; or `name?parent`, an optional one.
pub fn schema(text: &str) -> Schema {
    let mut schema = Schema::new();
    for (name, columns) in text.lines().filter_map(|line| line.trim().split_once(':')) {
        let id = Column::new("id", Kind::BIGINT).type_name("bigint");
        let mut table = Table::new(name).column(id).primary_key(["id"]);
        for column in columns.split(',').map(str::trim).filter(|column| !column.is_empty()) {
            let Some((own, parent)) = column.split_once(['>', '?']) else {
                table = table.column(Column::new(column, Kind::TEXT));
                continue;
            };
            let mut key = Column::new(own, Kind::BIGINT).type_name("bigint");
            key.nullable = column.contains('?');
            table = table.column(key).index(subset_core::Index::new(own, [own]));
            schema = schema.reference(Reference::new(name, [own], parent, ["id"]));
        }
        schema = schema.table(table);
    }
    schema
}

pub fn shop() -> Schema {
    schema(
        "addresses: city
         customers: name, address_id>addresses
         orders: total, customer_id>customers, address_id>addresses
         payments: order_id>orders",
    )
}

pub fn tenants() -> Schema {
    schema(
        "tenants: owner_id?users
         roles: tenant_id?tenants
         users: tenant_id>tenants, role_id>roles, manager_id?users
         notes: tenant_id?tenants, updated_by?users",
    )
}

pub fn stores() -> Schema {
    schema(
        "stores: manager_id>staff
         staff: store_id>stores
         rentals: staff_id>staff",
    )
}

/// Runs a plan's key queries against a source in which each gives the keys `1..=keys`.
pub fn select(plan: &Plan, dialect: Dialect, keys: i64) -> (Vec<String>, Selection<'_>) {
    let mut selector = plan.selector(dialect).unwrap();
    let mut statements = Vec::new();
    while let Some((_, query)) = selector.next_query() {
        let mut rows = Rows::new(query.columns.clone());
        for key in 1..=keys {
            rows.extend(query.columns.iter().map(|column| match column.kind {
                Kind::Text { .. } => Value::from(format!("it's {key}")),
                _ => Value::Int(key),
            }));
        }
        selector.feed(&rows).unwrap();
        statements.push(query.sql);
    }
    (statements, selector.finish().unwrap())
}

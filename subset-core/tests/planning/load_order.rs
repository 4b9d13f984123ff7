//! The order of inserts, and what is held back.

use subset_core::{Check, LoadOrder, Schema, SelfReferences};

use crate::fixtures::{schema, shop, stores, tenants};

fn order(schema: &Schema) -> String {
    let order = LoadOrder::new(schema, SelfReferences::HoldBack).unwrap();
    let groups = order.groups.iter().map(|group| {
        let names: Vec<_> = group.tables.iter().map(ToString::to_string).collect();
        if group.cyclic { format!("[{}]", names.join(" ")) } else { names.join(" ") }
    });
    let held = order
        .held_back
        .iter()
        .map(|held| format!("fill {}({})", held.table, held.columns.join(" ")));
    groups.chain(held).collect::<Vec<_>>().join(", ")
}

#[test]
fn parents_come_first() {
    assert_eq!(order(&shop()), "addresses, customers, orders, payments");
}

#[test]
fn optional_references_in_cycles_are_held_back() {
    assert_eq!(
        order(&tenants()),
        "tenants, roles, users, notes, fill tenants(owner_id), fill users(manager_id)"
    );
}

#[test]
fn a_required_cycle_loads_together() {
    assert_eq!(order(&stores()), "[stores staff], rentals");
}

#[test]
fn one_reference_is_held_back_where_it_breaks_every_cycle() {
    let overlapping = schema("a: b?b \n b: c?c, d?d \n c: a?a \n d: a?a");
    assert!(order(&overlapping).ends_with("b, fill a(b)"), "{}", order(&overlapping));
}

#[test]
fn nothing_is_held_back_under_a_check_or_without_a_key() {
    let mut checked = schema("nodes: parent?nodes");
    checked.tables[0].checks.push(Check::new("rooted", ["parent"], ""));
    assert_eq!(order(&checked), "[nodes]");

    let mut keyless = schema("nodes: parent?nodes");
    keyless.tables[0].primary_key.clear();
    assert_eq!(order(&keyless), "[nodes]");
}

//! Small databases, and specs, that several topics use.

use subset_core::{Mode, Spec};

use crate::conformance::data::Data;

/// The manual's example, with every reference required, and a table that nothing refers to.
pub fn shop() -> Data {
    Data::new()
        .table("addresses", "id key, city text", "1, New York | 2, Boston | 3, New York")
        .table(
            "customers",
            "id key, name text, address_id -> addresses",
            "1, Jane, 1 | 2, Jane, 2 | 3, Bob, 1 | 4, Bob, 2",
        )
        .table(
            "orders",
            "id key, customer_id -> customers, address_id -> addresses, total",
            "1, 1, 1, 150 | 2, 1, 2, 50 | 3, 2, 1, 200 | 4, 3, 3, 20 | 5, 4, 2, 120",
        )
        .table("payments", "id key, order_id -> orders", "1, 1 | 2, 2 | 3, 3 | 4, 4 | 5, 5 | 6, 1")
        .table("products", "id key", "1 | 2")
}

/// What a top-down filter on customers named Jane leaves of the shop.
pub const JANES: &str =
    "addresses: *; customers: 1 2; orders: 1 2 3; payments: 1 2 3 6; products: *";

pub fn janes() -> Spec {
    top_down("customers", "name = 'Jane'")
}

/// Two tables in a cycle with one optional reference. Org 2 belongs to a user of org 1.
pub fn orgs() -> Data {
    Data::new().table("orgs", "id key, owner_id null -> users", "1, 1 | 2, 1 | 3, NULL").table(
        "users",
        "id key, org_id -> orgs",
        "1, 1 | 2, 2 | 3, 3 | 4, 1",
    )
}

pub fn top_down(table: &str, predicate: &str) -> Spec {
    Spec::new().filter(table, predicate)
}

pub fn related(table: &str, predicate: &str) -> Spec {
    top_down(table, predicate).mode(Mode::Related)
}

pub fn independent(table: &str, predicate: &str) -> Spec {
    top_down(table, predicate).mode(Mode::Independent)
}

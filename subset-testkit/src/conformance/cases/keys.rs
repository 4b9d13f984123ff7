//! Keys and references of every shape and type.

use subset_core::{Dialect, Mode, Spec};

use super::{
    pair::{Pair, expect, expect_everywhere},
    samples::{independent, related, top_down},
};
use crate::conformance::{Case, cases, data::Data, lab::Lab};

pub(super) fn all() -> Vec<Case> {
    cases![
        a_parent_is_referred_to_by_two_keys,
        composite_columns_come_in_another_order,
        a_shared_tenant_column_keeps_its_value,
        match_full_sets_every_column_to_null,
        keys_may_be_of_any_type,
        the_server_decides_which_keys_are_equal,
        a_keyless_table_keeps_its_duplicates
    ]
}

async fn a_parent_is_referred_to_by_two_keys(lab: Lab) {
    // No foreign key of SQL Server can point at a unique key that allows several NULLs.
    let (columns, rows) = match lab.dialect() {
        Dialect::SqlServer => ("id key, code unique", "1, 2 | 2, 1 | 3, 9"),
        _ => ("id key, code null unique", "1, 2 | 2, 1 | 3, NULL"),
    };
    let data = Data::new()
        .table("parents", columns, rows)
        .table("by_id", "id key, parent_id -> parents", "1, 1 | 2, 2 | 3, 3")
        .table("by_code", "id key, code -> parents.code", "1, 1 | 2, 2");
    let pair = Pair::new(&lab, data).await;
    pair.expect(&top_down("parents", "id <> 2"), "parents: 1 3; by_id: 1 3; by_code: 2").await;
    let spec = related("by_code", "id = 1").filter("by_id", "id = 3");
    pair.expect(&spec, "parents: 2 3; by_id: 3; by_code: 1").await;
}

async fn composite_columns_come_in_another_order(lab: Lab) {
    let data = Data::new()
        .table("parents", "id, a key, b key", "1, 1, 2 | 2, 2, 1 | 3, 1, 1 | 4, 2, 2")
        .table("children", "id key, a, b", "1, 2, 1 | 2, 1, 2 | 3, 1, 1 | 4, 2, 2")
        .reference("children", "b, a", "parents", "a, b");
    let pair = Pair::new(&lab, data).await;
    pair.expect(&top_down("parents", "id = 1"), "parents: 1; children: 1").await;
    pair.expect(&top_down("parents", "id < 3"), "parents: 1 2; children: 1 2").await;
    pair.expect(&related("children", "id = 2"), "parents: 2; children: 2").await;
}

async fn a_shared_tenant_column_keeps_its_value(lab: Lab) {
    let data = Data::new()
        .table("tenants", "id key", "1 | 2")
        .table("users", "number, tenant_id key -> tenants, id key", "1, 1, 1 | 2, 1, 2 | 3, 2, 1")
        .table("tasks", "number, tenant_id key, id key, user_id null", "1, 1, 1, 1 | 2, 1, 2, 2")
        .reference("tasks", "tenant_id, user_id", "users", "tenant_id, id")
        .table(
            "notes",
            "id key, tenant_id null -> tenants, user_id null",
            "1, 1, 2 | 2, 2, 1 | 3, 1, NULL",
        )
        .reference("notes", "tenant_id, user_id", "users", "tenant_id, id");
    let spec = independent("users", "id = 1").skip_violations();
    let rows = "tenants: *; users: 1 3; tasks: 1 2~user_id; notes: 1~user_id 2 3";
    expect_everywhere(&lab, &data, &spec, rows).await;
}

async fn match_full_sets_every_column_to_null(lab: Lab) {
    if lab.dialect() != Dialect::Postgres {
        return lab.skip("the engine has no MATCH FULL");
    }
    let mut data = Data::new()
        .table("parents", "id, a key, b key", "1, 1, 1 | 2, 1, 2")
        .table("others", "id key", "1")
        .table("children", "id key, a null -> others, b null", "1, 1, 1 | 2, 1, 2")
        .reference("children", "a, b", "parents", "a, b");
    data.schema.references[1].match_full = true;
    let spec = independent("parents", "id = 1").skip_violations();
    expect_everywhere(&lab, &data, &spec, "parents: 1; others: *; children: 1 2~a~b").await;
}

async fn keys_may_be_of_any_type(lab: Lab) {
    let uuid = "00000000-0000-4000-8000-00000000000";
    let types = [
        ("text", r#"it's a \ "{key}" é"#, "it"),
        ("bigint", "9007199254740993", "9007199254740992"),
        ("decimal", "-1234567890.25", "-1234567890.26"),
        ("uuid", &format!("{uuid}a"), &format!("{uuid}b")),
        ("binary", r"\'a", r"\'A"),
        ("date", "2024-02-29", "2024-03-01"),
        ("timestamp", "2024-02-29 23:59:59.000001", "2024-02-29 23:59:59"),
        ("enum", "blue", "red"),
    ];
    let (mut data, mut down, mut up) = (Data::new(), Spec::new(), Spec::new().mode(Mode::Related));
    let mut chosen = String::new();
    for (kind, first, second) in types {
        let (parent, child) = (format!("{kind}_parents"), format!("{kind}_children"));
        let rows = format!("1, {first} | 2, {second}");
        data = data.table(&parent, &format!("number, id {kind} key"), &rows);
        data = data.table(&child, &format!("number key, parent_id {kind} -> {parent}"), &rows);
        chosen += &format!("{parent}: 1; {child}: 1;");
        (down, up) = (down.filter(parent, "number = 1"), up.filter(child, "number = 1"));
    }
    let pair = Pair::new(&lab, data).await;
    pair.expect(&down, &chosen).await;
    pair.expect(&up, &chosen).await;
}

async fn the_server_decides_which_keys_are_equal(lab: Lab) {
    let (prelude, text) = match lab.dialect() {
        Dialect::Postgres => ("CREATE EXTENSION citext;", "citext"),
        Dialect::MySql => ("", "varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci"),
        Dialect::SqlServer => ("", "nvarchar(20) COLLATE Latin1_General_CI_AS"),
        _ => ("", "TEXT COLLATE NOCASE"),
    };
    let source = lab.blank().await;
    let script = format!(
        "{prelude}
         CREATE TABLE users (id integer NOT NULL, name {text} NOT NULL PRIMARY KEY);
         CREATE TABLE posts (id integer NOT NULL PRIMARY KEY, author {text}, editor {text},
             FOREIGN KEY (author) REFERENCES users (name),
             FOREIGN KEY (editor) REFERENCES users (name));
         INSERT INTO users VALUES (1, 'Jane'), (2, 'Bob');
         INSERT INTO posts VALUES (1, 'JANE', 'jane'), (2, 'bob', 'BOB'), (3, 'jAne', 'bOb')"
    );
    source.execute(&script).await;
    let data = Data::new().table("users", "id, name text", "1, Jane | 2, Bob").table(
        "posts",
        "id, author text, editor text null",
        "1, JANE, jane | 2, bob, BOB | 3, jAne, bOb",
    );
    for (spec, rows) in [
        (top_down("users", "id = 1"), "users: 1; posts: 1 3~editor"),
        (related("posts", "id <> 2"), "users: *; posts: 1 3"),
    ] {
        expect(&source, &lab.blank().await, &spec, &data.subset(rows)).await;
    }
}

async fn a_keyless_table_keeps_its_duplicates(lab: Lab) {
    let data = Data::new().table("users", "id key", "1 | 2").table(
        "visits",
        "number, user_id null -> users, guest_id null -> users",
        "1, 1, 1 | 1, 1, 1 | 2, 1, 2 | 2, 1, 2 | 3, 2, 2",
    );
    let pair = Pair::new(&lab, data).await;
    pair.expect(&top_down("users", "id = 1"), "users: 1; visits: 1 2~guest_id").await;
    pair.expect(&related("visits", "number = 1"), "users: 1; visits: 1").await;
}

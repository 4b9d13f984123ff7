use super::*;
use crate::Spec;

/// Tables written as `name: column column`. `id` is the key, and `*_type` columns hold text.
fn schema(tables: &[&str]) -> Schema {
    tables.iter().fold(Schema::new(), |schema, text| {
        let (name, columns) = text.split_once(": ").unwrap();
        let table = columns.split(' ').fold(Table::new(name), |table, name| {
            let kind = if name.ends_with("_type") { Kind::TEXT } else { Kind::BIGINT };
            table.column(Column::new(name, kind))
        });
        schema.table(if table.get("id").is_some() { table.primary_key(["id"]) } else { table })
    })
}

fn likeliest(schema: &Schema) -> Vec<String> {
    let guesses = Guesses::new(schema, Dialect::Postgres).plain();
    guesses.iter().map(|candidates| candidates[0].reference.to_string()).collect()
}

#[test]
fn rails_names_with_irregular_plurals_and_roles() {
    let schema = schema(&[
        "people: id",
        "addresses: id",
        "statuses: id",
        "users: id",
        "children: id person_id home_address_id status_id created_by stripe_id",
        "categories: id parent_id child_id",
    ]);
    let expected = [
        "children(person_id) -> people",
        "children(home_address_id) -> addresses",
        "children(status_id) -> statuses",
        "children(created_by) -> users",
        "categories(parent_id) -> categories",
        "categories(child_id) -> children",
    ];
    assert_eq!(likeliest(&schema), expected);
}

#[test]
fn django_names_prefer_the_same_app() {
    let schema = schema(&[
        "auth_user: id",
        "blog_item: id",
        "shop_item: id",
        "shop_orderline: id item_id",
        "shop_refund: id order_line_id from_user_id",
        "shop_book: item_ptr_id",
    ]);
    let expected = [
        "shop_orderline(item_id) -> shop_item",
        "shop_refund(order_line_id) -> shop_orderline",
        "shop_refund(from_user_id) -> auth_user",
        "shop_book(item_ptr_id) -> shop_item",
    ];
    assert_eq!(likeliest(&schema), expected);
}

#[test]
fn prisma_names_and_join_tables() {
    let schema =
        schema(&["User: id", "ToDo: id authorId", "Topic: id toDoId", "_ToDoToTopic: A B"]);
    let expected = [
        "ToDo(authorId) -> User",
        "Topic(toDoId) -> ToDo",
        "_ToDoToTopic(A) -> ToDo",
        "_ToDoToTopic(B) -> Topic",
    ];
    assert_eq!(likeliest(&schema), expected);
}

#[test]
fn declared_references_own_keys_and_other_types_are_left_alone() {
    let schema = schema(&["items: id", "orders: id item_id"])
        .reference(Reference::new("orders", ["item_id"], "items", ["id"]))
        .table(
            Table::new("line_items")
                .column(Column::new("line_item_id", Kind::BIGINT))
                .primary_key(["line_item_id"]),
        )
        .table(Table::new("logs").column(Column::new("order_id", Kind::TEXT)));
    assert_eq!(likeliest(&schema), [""; 0]);
}

#[test]
fn a_polymorphic_pair_gives_a_spec_that_loads() {
    let schema = schema(&["admin_people: id", "comments: id subject_type subject_id"]);
    let guesses = Guesses::new(&schema, Dialect::Postgres);
    let candidate = &guesses.typed(&guesses.polymorphic()[0], &["O'Neil::Admin::Person".into()])[0];
    assert_eq!(candidate.confirm(Sample { values: 10, matched: 8 }), None);
    assert_eq!(candidate.confirm(Sample { values: 0, matched: 0 }), None);

    let text = to_toml(&[candidate.confirm(Sample { values: 10, matched: 9 }).unwrap()]).unwrap();
    let reference = Spec::from_toml(&text, "suggested").unwrap().references.remove(0);
    assert_eq!(reference.parent.as_deref(), Some("admin_people"));
    assert_eq!(reference.when.as_deref(), Some(r#""subject_type" = 'O''Neil::Admin::Person'"#));
}

/// The statements that only a SQL Server could otherwise check, for `scripts/tsql-check`.
#[test]
fn sqlserver_statements() {
    let mut numbered = Column::new("number", Kind::BIGINT);
    numbered.sequence = Some("[dbo].[numbers]".to_owned());
    let identity = Column::new("id", Kind::BIGINT).generation(crate::Generation::StrictCounter);
    let schema = schema(&[
        "django_content_type: id",
        "notes: post_id subject_type subject_id content_type_id object_id",
    ])
    .table(Table::new("dbo.posts").column(identity).column(numbered).primary_key(["id"]));
    let guesses = Guesses::new(&schema, Dialect::SqlServer);
    let pairs = guesses.polymorphic();
    let candidates =
        [guesses.plain().remove(0), guesses.typed(&pairs[1], &["blog".into(), "post".into()])];
    let checks = crate::verification::CounterCheck::all(&schema, Dialect::SqlServer);
    let queries = (pairs.iter().map(|pair| guesses.types_query(pair)))
        .chain(candidates.iter().filter_map(|candidates| guesses.sample_query(&candidates[0])))
        .chain(checks.into_iter().flat_map(|check| check.access.into_iter().chain([check.state])));
    insta::assert_snapshot!(queries.map(|query| query.sql + ";\n").collect::<String>());
}

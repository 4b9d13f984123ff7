//! Every sort of statement that a plan gives, in each dialect. Each snapshot is plain SQL.

use std::fmt::Write;

use subset_core::{
    Column, Dialect, Enforcement, Follow, Kind, Mode, Output, Plan, Reference, ReferenceSpec,
    Schema, Spec, Table, TableSpec,
};

use crate::fixtures::{schema, select, shop, stores, tenants};

fn composite() -> Schema {
    let number = |name| Column::new(name, Kind::INTEGER).type_name("int");
    let code = |name| Column::new(name, Kind::Text { length: Some(9) }).type_name("varchar(9)");
    let mut reference =
        Reference::new("sales.Line Items", ["region", "code"], "sales.order", ["region", "code"]);
    reference.enforcement = Enforcement::Untrusted;
    Schema::new()
        .table(
            Table::new("sales.order")
                .column(number("region"))
                .column(code("code"))
                .primary_key(["region", "code"]),
        )
        .table(
            Table::new("sales.Line Items").column(number("region")).column(code("code").nullable()),
        )
        .reference(reference)
}

fn cases() -> Vec<(&'static str, Schema, Spec, i64)> {
    let jane = || Spec::new().filter("customers", "name = 'Jane' -- by hand");
    let subject = |parent: &str| {
        ReferenceSpec::new("comments", ["subject_id"])
            .parent(parent)
            .when(format!("kind = '{parent}'"))
    };
    let mut polymorphic = schema("posts: \n photos: \n comments: kind, subject_id>posts");
    polymorphic.references.clear();
    vec![
        ("two filters, top-down", shop(), jane().filter("addresses", "city = 'New York'"), 2),
        ("related", shop(), jane().mode(Mode::Related), 2),
        ("independent", shop(), jane().mode(Mode::Independent), 2),
        (
            "independent, skipping violations",
            shop(),
            jane().mode(Mode::Independent).skip_violations(),
            2,
        ),
        (
            "tenants, shared roles and audit columns",
            tenants(),
            Spec::new().filter("tenants", "id = 1"),
            2,
        ),
        ("a required cycle", stores(), Spec::new().filter("stores", "id = 1"), 2),
        (
            "composite keys that may be orphans",
            composite(),
            Spec::new().filter("order", "region = 1"),
            2,
        ),
        (
            "composite keys, many",
            composite(),
            Spec::new().mode(Mode::Related).filter("Line Items", "region = 1"),
            65,
        ),
        (
            "a limit and start keys",
            schema("users: name \n posts: user_id>users"),
            Spec::new()
                .table("users", TableSpec::new().keys([3, 5, 8]).limit(2).order_by("name DESC")),
            2,
        ),
        (
            "a polymorphic reference",
            polymorphic,
            Spec::new()
                .mode(Mode::Related)
                .filter("posts", "id = 1")
                .reference(subject("posts"))
                .reference(subject("photos")),
            2,
        ),
        (
            "a subtree",
            schema("categories: parent_id?categories"),
            Spec::new()
                .filter("categories", "id = 1")
                .reference(ReferenceSpec::new("categories", ["parent_id"]).follow(Follow::Always)),
            2,
        ),
    ]
}

fn printed(plan: &Plan, dialect: Dialect, text: &mut String) -> std::fmt::Result {
    let rendered = plan.render(dialect).unwrap();
    for step in
        rendered.steps.iter().filter(|_| rendered.tables.iter().any(|table| !table.self_contained))
    {
        writeln!(
            text,
            "-- step {}{}\n{};",
            step.name,
            if step.repeats { ", repeated" } else { "" },
            step.sql
        )?;
    }
    for table in &rendered.tables {
        writeln!(text, "-- {}: {}", table.table, table.reason)?;
        table.sql.iter().try_for_each(|sql| writeln!(text, "{sql};"))?;
    }
    let groups = rendered
        .load_order
        .iter()
        .map(|group| group.tables.iter().map(ToString::to_string).collect::<Vec<_>>().join(" + "));
    writeln!(text, "-- load {}", groups.collect::<Vec<_>>().join(", "))?;
    rendered.fills.iter().try_for_each(|fill| writeln!(text, "{};", fill.sql))
}

fn keyed(plan: &Plan, dialect: Dialect, keys: i64, text: &mut String) -> std::fmt::Result {
    let (mut statements, selection) = select(plan, dialect, keys);
    statements
        .splice(0..0, plan.text_checks(dialect).unwrap().into_iter().map(|check| check.query.sql));
    for table in plan.tables() {
        let outputs: Vec<_> =
            plan.schema().tables[table].columns.iter().map(Output::Column).collect();
        statements.extend(selection.statements(table, &outputs));
        statements.extend(
            selection
                .tally_changes(table)
                .into_iter()
                .flat_map(|tally| tally.queries)
                .map(|query| query.sql),
        );
    }
    writeln!(text, "-- by keys")?;
    statements.iter().try_for_each(|sql| writeln!(text, "{sql};"))
}

#[test]
fn plans_in_each_dialect() {
    for dialect in Dialect::ALL {
        let mut text = String::new();
        for (title, schema, spec, keys) in cases() {
            let plan = Plan::new(&schema, &spec).unwrap();
            writeln!(text, "\n-- ==== {title}").unwrap();
            printed(&plan, dialect, &mut text).unwrap();
            keyed(&plan, dialect, keys, &mut text).unwrap();
        }
        let plan = Plan::new(&shop(), &Spec::new().filter("addresses", "city = 'Oslo'")).unwrap();
        let (_, selection) = select(&plan, dialect, 2);
        let id = Output::Column(&plan.schema().tables[2].columns[0]);
        writeln!(
            text,
            "\n-- ==== counts and sorted rows\n{};",
            selection.sorted_statement(2, &[id])
        )
        .unwrap();
        for tally in [selection.tally_rows(3), selection.tally_reasons(2).unwrap()] {
            writeln!(text, "{};", tally.queries[0].sql).unwrap();
        }
        insta::assert_snapshot!(format!("{dialect:?}").to_lowercase(), text);
    }
}

#[test]
fn a_saved_plan_opens_as_the_same_plan() {
    for (title, schema, spec, _) in cases() {
        let plan = Plan::new(&schema, &spec).unwrap();
        let opened: Plan = serde_json::from_str(&serde_json::to_string(&plan).unwrap()).unwrap();
        assert_eq!(opened.render(Dialect::Postgres), plan.render(Dialect::Postgres), "{title}");
        assert_eq!(Spec::from_toml(&spec.to_toml().unwrap(), "spec").unwrap(), spec, "{title}");
    }
}

/// Every later release must open this text.
#[test]
fn a_plan_of_format_version_1_opens() {
    let saved = r#"{"version": 1, "spec": {"mode": "related", "tables": {"users": {"where": "id = 1"}}}, "schema": {
        "tables": [
            {"name": "users", "columns": [{"name": "id", "kind": {"integer": {"bits": 64}}}], "primary_key": ["id"]},
            {"name": "posts", "columns": [{"name": "user_id", "nullable": true}]}],
        "references": [{"child": "posts", "columns": ["user_id"], "parent": "users"}]}}"#;
    let plan: Plan = serde_json::from_str(saved).unwrap();
    assert_eq!(plan.reason(1), "below the filter on users, decided by (user_id) -> users");
}

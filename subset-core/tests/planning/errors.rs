//! Bad specs, and what is said of them.

use subset_core::{Dialect, Kind, Plan, ReferenceSpec, Schema, Spec};

use crate::fixtures::schema;

#[test]
fn each_fault_names_its_place_and_a_remedy() {
    let schema = schema(
        "shop.customers: name \n shop.orders: customer_id>shop.customers \n audit.orders: note",
    );
    let reference = "[[references]]\nchild = 'shop.orders'\n";
    let specs = [
        "[tables.custmers]\nwhere = 'id = 1'".to_owned(),
        "[tables.orders]\nwhere = 'id = 1'".to_owned(),
        "[tables.customers]\nwere = 'id = 1'".to_owned(),
        "mode = 'top_down'".to_owned(),
        "mode = 'related'".to_owned(),
        "schemas = ['shops']".to_owned(),
        "[tables.customers]\nwhere = 'id = 1; DROP TABLE x'".to_owned(),
        "[tables.customers]\npercent = 150".to_owned(),
        "[tables.customers]\norder_by = 'name'".to_owned(),
        "[tables.customers]\nkeys = [1, 'two']".to_owned(),
        "[tables.customers]\nkeys = [[1, 2]]".to_owned(),
        "[tables.customers]\nrows = 'none'".to_owned(),
        "[tables.customers]\nrows = 'all'\nlimit = 1".to_owned(),
        "[tables.customers]\nlimit = 1\n[tables.'shop.orders']\nrows = 'all'".to_owned(),
        "[tables.'cust*']\nrows = 'all'\n[tables.'*mers']\nrows = 'none'".to_owned(),
        "[tables.'log_*']\nrows = 'none'".to_owned(),
        format!("{reference}columns = ['customerid']"),
        format!("{reference}columns = ['id']"),
        format!("{reference}columns = ['customer_id']\nnullify = true"),
        format!("{reference}columns = ['id']\nparent = 'customers'\nparent_columns = ['name']"),
    ];
    let fail = |text: &String| {
        let rendered = Spec::from_toml(text, "subset.toml")
            .and_then(|spec| Plan::new(&schema, &spec)?.render(Dialect::Postgres));
        rendered.expect_err(text).to_string()
    };
    insta::assert_snapshot!(specs.iter().map(fail).collect::<Vec<_>>().join("\n"));
}

#[test]
fn an_integer_cannot_refer_to_a_uuid() {
    let mut schema = schema("customers: name \n orders: note");
    schema.tables[0].columns[0].kind = Kind::Uuid;
    let spec = Spec::new().reference(ReferenceSpec::new("orders", ["id"]).parent("customers"));
    let message = Plan::new(&schema, &spec).unwrap_err().to_string();
    assert!(message.starts_with("orders(id) -> customers: it joins an integer to"), "{message}");
}

#[test]
fn a_broken_schema_is_an_error() {
    let plan = |json| {
        Schema::from_json(json, "schema.json")
            .and_then(|schema| Plan::new(&schema, &Spec::new()))
            .unwrap_err()
            .to_string()
    };
    assert!(plan("{\n\"tabels\": []}").starts_with("schema.json:2:8: unknown field `tabels`"));
    assert!(
        plan(r#"{"references": [{"child": "a", "columns": ["b"], "parent": "c"}]}"#)
            .starts_with("no table is named a")
    );
    assert!(
        plan(r#"{"tables": [{"name": "a", "columns": [], "primary_key": ["id"]}]}"#)
            .starts_with("table a has no column id")
    );
}

#[test]
fn a_spec_reads_the_same_with_a_byte_order_mark_and_crlf() {
    let clean = "mode = 'related'\n[tables.customers]\nwhere = 'id = 1'\n";
    assert_eq!(
        Spec::from_toml(&format!("\u{feff}{}", clean.replace('\n', "\r\n")), "a"),
        Spec::from_toml(clean, "a")
    );
}

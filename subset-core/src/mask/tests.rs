use std::collections::HashSet;

use super::{MaskKey, Masker, suggest};
use crate::{
    Column, Dialect, Generation, Index, Kind, Mask, Plan, Reference, Schema, Spec, Table, Value,
};

fn text(length: u32) -> Kind {
    Kind::Text { length: Some(length) }
}

fn masked(mask: Mask, kind: Kind, unique: bool, values: &[Value<'static>]) -> Vec<Value<'static>> {
    let column = Column::new("c", kind).nullable();
    let mut table = Table::new("t").column(column.clone());
    table.indexes.extend(unique.then(|| Index::new("u", ["c"]).unique()));
    let plan = Plan::new(&Schema::new().table(table), &Spec::new().mask("t", "c", mask)).unwrap();
    let rule = plan.masks().of(0).next().unwrap();
    let masker = Masker::new(rule, &MaskKey::new("secret"), &column, Some(Dialect::Postgres));
    values.iter().map(|value| masker.apply(value.clone()).unwrap()).collect()
}

#[track_caller]
fn assert_all_new_and_distinct(real: &[Value<'_>], masked: &[Value<'_>]) {
    assert!(real.iter().zip(masked).all(|(real, masked)| real != masked));
    let distinct: HashSet<_> = masked.iter().map(ToString::to_string).collect();
    assert_eq!(distinct.len(), real.len());
}

/// Users keep masked data and top it up later, so these must never change.
#[test]
fn results_are_the_same_in_every_release() {
    let cases: [(Mask, Kind, Value<'static>); 15] = [
        (Mask::Hash, Kind::BIGINT, 4711.into()),
        (Mask::Hash, Kind::TEXT, "AB-0123 x".into()),
        (Mask::Hash, Kind::TEXT, "Zoë".into()),
        (Mask::Hash, Kind::Uuid, "123e4567-e89b-12d3-a456-426614174000".into()),
        (Mask::Hash, Kind::Binary { length: None }, vec![1, 2, 3].into()),
        (Mask::Email, Kind::TEXT, "jane@corp.test".into()),
        (Mask::Name, Kind::TEXT, "Jane Doe".into()),
        (Mask::FirstName, Kind::TEXT, "Jane".into()),
        (Mask::LastName, Kind::TEXT, "Doe".into()),
        (Mask::Phone, Kind::TEXT, "+1 (780) 428-9482".into()),
        (Mask::Address, Kind::TEXT, "1 Main St".into()),
        (Mask::City, Kind::TEXT, "Lisbon".into()),
        (Mask::Text, Kind::TEXT, "Called twice about a refund".into()),
        (Mask::ShiftDays(30), Kind::Timestamp { precision: 0 }, "2024-02-29 13:05:00".into()),
        (
            Mask::NoisePercent(10.0),
            Kind::Decimal { precision: Some(6), scale: Some(2) },
            "100.00".into(),
        ),
    ];
    let line = |(mask, kind, value): (Mask, Kind, Value<'static>)| {
        let results = masked(mask.clone(), kind, false, &[value.clone(), Value::Null]);
        assert!(results[1].is_null());
        format!("{mask}: {value} -> {}\n", results[0])
    };
    insta::assert_snapshot!(cases.map(line).concat());
}

#[test]
fn integers_stay_distinct_and_within_any_type_that_held_them() {
    let tiny: Vec<_> = (-128..128).filter(|&it| it != 0).map(Value::Int).collect();
    let narrow = masked(Mask::Hash, Kind::Integer { bits: 8, unsigned: false }, true, &tiny);
    assert_all_new_and_distinct(&tiny, &narrow);
    assert_eq!(masked(Mask::Hash, Kind::BIGINT, false, &tiny), narrow);
    let spelled =
        |values: &[Value<'_>]| Vec::from_iter(values.iter().map(|it| it.to_string().into()));
    assert_eq!(masked(Mask::Hash, text(4), false, &spelled(&tiny)), spelled(&narrow));
    let ends = [i64::MIN, i64::MAX, 1 << 31, (1 << 31) - 1].map(Value::Int);
    assert_all_new_and_distinct(&ends, &masked(Mask::Hash, Kind::BIGINT, true, &ends));
}

#[test]
fn every_short_key_stays_distinct() {
    let alphabet = || "0123456789abcxyzABZ- ".chars();
    let pairs =
        alphabet().flat_map(|first| alphabet().map(move |second| format!("{first}{second}")));
    let has_content =
        |key: &String| key.trim_end() != "0" && key != "-0" && key.contains(char::is_alphanumeric);
    let keys: Vec<_> = pairs.filter(has_content).map(Value::from).collect();
    for mask in [Mask::Hash, Mask::Email, Mask::Name] {
        for length in [2, 40] {
            assert_all_new_and_distinct(&keys, &masked(mask.clone(), text(length), true, &keys));
        }
    }
}

#[test]
fn keys_that_a_collation_equates_stay_equal() {
    for mask in [Mask::Hash, Mask::Email, Mask::Name] {
        for pair in [["Ab1", "aB1  "], ["ÉMILE", "émile"]] {
            let results = masked(mask.clone(), Kind::TEXT, true, &pair.map(Value::from));
            let folded = |value: &Value<'_>| value.to_string().trim_end().to_lowercase();
            assert_ne!(results[0], results[1]);
            assert_eq!(folded(&results[0]), folded(&results[1]));
        }
    }
}

#[test]
fn dates_and_numbers_stay_near_and_fit() {
    let days: Vec<_> = (1..=31).map(|day| Value::from(format!("9999-12-{day:02}"))).collect();
    let shifted = masked(Mask::ShiftDays(3), Kind::Date, true, &days);
    let number = |value: &Value<'_>| crate::makers::day_number(value.to_string().parse().unwrap());
    assert!(days.iter().zip(&shifted).all(|(a, b)| (number(a) - number(b)).abs() <= 3));
    assert_all_new_and_distinct(&days, &shifted);

    let high: Vec<_> = (120..128).map(Value::Int).collect();
    let noisy =
        masked(Mask::NoisePercent(50.0), Kind::Integer { bits: 8, unsigned: false }, false, &high);
    assert!(noisy.iter().all(|it| matches!(it, Value::Int(60..128))) && noisy != high);
}

#[test]
fn noise_moves_a_small_number_by_one_unit_and_keeps_its_sign() {
    let cents = Kind::Decimal { precision: Some(6), scale: Some(2) };
    for (kind, unit) in [(Kind::INTEGER, 1.0), (cents, 0.01)] {
        let spell = |steps: i32| match kind {
            Kind::INTEGER => Value::from(steps),
            _ => format!("{:.2}", f64::from(steps) * unit).into(),
        };
        let real: Vec<_> = (-9..=9).map(spell).collect();
        for (steps, noisy) in (-9..=9).zip(masked(Mask::NoisePercent(10.0), kind, false, &real)) {
            let noisy = (noisy.to_string().parse::<f64>().unwrap() / unit).round() as i32;
            assert_eq!((noisy - steps).abs(), i32::from(steps != 0), "{steps} -> {noisy}");
            assert_eq!(noisy.signum(), steps.signum());
        }
    }
}

#[test]
fn no_address_has_a_domain_that_could_be_real() {
    let real = ["a@b.no", "A@b.no", "c@d.no"].map(Value::from);
    for (unique, shortest) in [(false, 11), (true, 19)] {
        for length in 6..40 {
            let results = masked(Mask::Email, text(length), unique, &real);
            assert_all_new_and_distinct(&real[1..], &results[1..]);
            assert!(!unique || results[0] != results[1]);
            for address in results.iter().map(ToString::to_string) {
                let domain = address.split_once('@').map(|(_, domain)| domain);
                assert!(matches!(domain, None | Some("example.com" | "x.test")), "{address}");
                assert_eq!(domain.is_some(), length >= shortest, "{address}");
            }
        }
    }
}

#[test]
fn a_mask_must_cover_what_a_trigger_copies() {
    let table = |name, columns: &[&str]| {
        let table = Table::new(name).column(Column::new("id", Kind::INTEGER));
        columns.iter().fold(table, |table, name| table.column(Column::new(*name, Kind::TEXT)))
    };
    let open = |trigger: &str, spec: &str| {
        let mut schema = Schema::new()
            .table(table("users", &["email", "name", "search"]))
            .table(table("audit log", &["entry"]));
        schema.note_trigger(&"users".into(), "copying", trigger);
        let spec = Spec::from_toml(&format!("tables.users.mask.email = 'email'\n{spec}"), "spec");
        let error = Plan::new(&schema, &spec.unwrap()).err()?.to_string();
        Some(error.split_once("into ")?.1.split_once(';')?.0.to_owned())
    };
    let audit = r#"INSERT INTO public."audit log" VALUES (NEW.id, to_jsonb(NEW)); RETURN NEW"#;
    assert!(open(audit, "").unwrap().ends_with(".entry"));
    assert_eq!(open(audit, "tables.'audit log'.safe = ['entry']"), None);
    assert_eq!(open(audit, "tables.'audit log'.rows = 'none'"), None);
    assert_eq!(open(&audit.replace("(NEW)", "(NEW.name)"), ""), None);
    assert_eq!(open("NEW.search := NEW.name || NEW.email", "").unwrap(), "users.search");
    assert_eq!(open("SELECT 1 FROM `audit log` WHERE entry LIKE NEW.email", ""), None);
}

fn shop() -> Schema {
    let column = |name| Column::new(name, Kind::TEXT);
    let computed = |expression: &str| Generation::Computed { expression: expression.to_owned() };
    let mut users = Table::new("users").column(column("email")).primary_key(["email"]);
    users = users.column(column("first name")).column(Column::new("age", Kind::INTEGER));
    users = users.column(column("loud").generation(computed("upper(\"first name\")")));
    users = users.column(column("louder").generation(computed("loud || '!'")));
    let mut events = Table::new("events").column(column("ip"));
    events.inherited = true;
    Schema::new()
        .table(users)
        .table(Table::new("orders").column(Column::new("buyer", text(30)).nullable()))
        .table(events)
        .table(Table::new("events_2024").column(column("ip")))
        .reference(Reference::new("orders", ["buyer"], "users", ["email"]))
}

#[test]
fn a_mask_reaches_other_columns_or_is_refused() {
    let outcome = |text: &str| {
        let plan = Spec::from_toml(text, "spec").and_then(|spec| Plan::new(&shop(), &spec));
        let lines = plan.map_or_else(
            |error| vec![format!("error: {error}")],
            |plan| plan.masked_columns(plan.masks()).iter().map(ToString::to_string).collect(),
        );
        format!("{}\n    {}\n", text.replace('\n', "; "), lines.join("\n    "))
    };
    let specs = [
        "tables.users.mask.email = 'email'",
        "tables.orders.mask.buyer = 'hash'",
        "tables.users.mask.email = 'email'\ntables.orders.mask.buyer = 'null'",
        "tables.users.mask.'First Name' = 'first_name'",
        "tables.events.mask.ip = 'hash'",
        "tables.'*'.mask.ip = 'hash'\ntables.events_2024.mask.ip = 'text'",
        "tables.users.mask.email = 'email'\ntables.orders.mask.buyer = 'hash'",
        "tables.users.mask.emial = 'email'",
        "tables.'*'.mask.salary = 'null'",
        "tables.users.mask.email = 'mail'",
        "tables.users.mask.age = 'email'",
        "tables.users.mask.age = 'null'",
        "tables.users.mask.age = { constant = 'old' }",
        "tables.users.mask.age = { constant = 2020-05-05 }",
        "tables.users.mask.age = { noise_percent = 0 }",
        "tables.users.mask.email = { constant = 'x' }",
        "tables.users.mask.loud = 'text'",
        "tables.users = { mask.age = 'hash', safe = ['age'] }",
        "strict_masks = true\ntables.'events*'.rows = 'none'\ntables.users.mask.email = 'email'",
    ];
    insta::assert_snapshot!(specs.map(outcome).concat());
}

#[test]
fn a_joined_mask_reaches_the_tables_that_inherit_the_column() {
    let schema = shop().reference(Reference::new("events", ["ip"], "users", ["email"]));
    let plan = Plan::new(&schema, &Spec::new().mask("users", "email", Mask::Hash)).unwrap();
    let masked = plan.masked_columns(plan.masks());
    assert!(masked.iter().any(|it| it.table.name == "events_2024" && it.mask == "hash"));
}

#[test]
fn a_key_is_not_cut_to_the_length_of_a_column_that_refers_to_it() {
    let code = Column::new("code", text(10));
    let schema = Schema::new()
        .table(Table::new("parents").column(code.clone()).primary_key(["code"]))
        .table(Table::new("children").column(Column::new("code", text(1))))
        .reference(Reference::new("children", ["code"], "parents", ["code"]));
    let plan = Plan::new(&schema, &Spec::new().mask("parents", "code", Mask::Hash)).unwrap();
    let rule = plan.masks().of(0).next().unwrap();
    let masker = Masker::new(rule, &MaskKey::new("secret"), &code, Some(Dialect::Postgres));
    let real: Vec<_> = (10..100).map(|number| Value::from(number.to_string())).collect();
    let masked: Vec<_> = real.iter().map(|value| masker.apply(value.clone()).unwrap()).collect();
    assert_all_new_and_distinct(&real, &masked);
}

#[test]
fn proposals_leave_out_what_the_spec_settles() {
    let proposed = suggest(&shop(), &Spec::new().safe("events*", ["ip"])).unwrap();
    let expected = Spec::new().mask("users", "email", Mask::Email);
    assert_eq!(proposed, expected.mask("users", "first name", Mask::FirstName));
}

#[test]
fn the_builder_keeps_masks_and_a_closure_is_never_dropped_silently() {
    let spec =
        Spec::new().mask("t", "c", Mask::custom(|_| 1.into())).table("t", Default::default());
    assert_eq!(spec.tables["t"].mask.len(), 1);
    assert!(spec.to_toml().is_err());
}

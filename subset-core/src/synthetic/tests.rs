use std::collections::HashSet;

use super::Generator;
use crate::{Column, Index, Kind, Reference, Schema, Spec, Table, Value, makers::Key};

/// A few tables whose keys and references overlap at random, in cycles too.
fn tangle(seed: u64) -> Schema {
    let mut draws = Key::new(&seed.to_le_bytes()).draws();
    let names = ["a", "b", "c", "d", "e"];
    let mut schema = Schema::new();
    for position in 0..4 {
        let mut table = Table::new(format!("t{position}").as_str());
        let width = 1 + draws.below(3) as usize;
        for (place, name) in names.into_iter().enumerate() {
            let bits = [3, 32, 32][draws.below(3) as usize];
            let mut column = Column::new(name, Kind::Integer { bits, unsigned: false });
            column.nullable = place >= width && draws.below(2) == 0;
            table.columns.push(column);
        }
        let start = draws.below(4) as usize;
        table.indexes.push(Index::new("u", names[start..][..2].to_vec()).unique());
        schema.tables.push(table.primary_key(names[..width].to_vec()));
    }
    for _ in 0..draws.below(7) {
        let [child, parent] = [(); 2].map(|()| &schema.tables[draws.below(4) as usize]);
        let start = draws.below(3) as usize;
        let columns = names[start..][..parent.primary_key.len()].to_vec();
        let (child, key) = (child.name.clone(), parent.primary_key.clone());
        schema.references.push(Reference::new(child, columns, parent.name.clone(), key));
    }
    schema
}

#[test]
fn keys_are_unique_and_references_hold_in_random_schemas() {
    for seed in 0..400 {
        let schema = tangle(seed);
        let generator = Generator::new(&schema, &Spec::new().seed(seed), 40).unwrap();
        let batch = |table| generator.batch(table, &mut (0..generator.rows(table))).unwrap();
        let batches: Vec<_> = (0..4).map(batch).collect();
        let set_values = |table, names: &[String]| -> Vec<String> {
            let rows = &batches[schema.tables.iter().position(|it| it.name == table).unwrap()];
            let place = |name| rows.columns().iter().position(|it| it.name == name).unwrap();
            let values =
                |row| names.iter().map(|name| rows.get(row, place(name.clone()))).collect();
            let all = (0..rows.len()).map(values);
            all.filter(|key: &Vec<_>| !key.contains(&Value::Null))
                .map(|it| format!("{it:?}"))
                .collect()
        };
        for (table, rows) in schema.tables.iter().zip(&batches) {
            assert!(!rows.is_empty(), "seed {seed}");
            for key in table.unique_keys() {
                let values = set_values(table.name.clone(), key);
                let distinct: HashSet<_> = values.iter().collect();
                assert_eq!(distinct.len(), values.len(), "seed {seed}: {} {key:?}", table.name);
            }
        }
        for reference in &schema.references {
            let parents = set_values(reference.parent.clone(), &reference.parent_columns);
            let children = set_values(reference.child.clone(), &reference.columns);
            assert!(children.iter().all(|it| parents.contains(it)), "seed {seed}: {reference}");
        }
    }
}

#[test]
fn a_spec_that_cannot_be_met_is_refused() {
    let id = Column::new("id", Kind::Integer { bits: 8, unsigned: false });
    let orders = Table::new("orders").column(Column::new("shop", Kind::INTEGER));
    let schema = Schema::new()
        .table(Table::new("shops").column(id).primary_key(["id"]))
        .table(orders.column(Column::new("area", Kind::Other).nullable()))
        .reference(Reference::new("orders", ["shop"], "shops", ["id"]));
    let outcome = |text: &str| {
        let spec = Spec::from_toml(text, "spec");
        let generator = spec.and_then(|spec| Generator::new(&schema, &spec, 200));
        format!(
            "{text}\n    {}\n",
            generator.map_or_else(|it| it.to_string(), |it| it.advice().concat())
        )
    };
    let specs = [
        "seed = 1",
        "generate.shops.rows = 200",
        "generate.shops.rows = 0",
        "generate.shops.rows = 2_000_000_000",
        "generate.shop.rows = 1",
        "generate.shops.values.id = []",
        "generate.shops.values.id = [300]",
        "generate.shops.values.id = { min = 5, max = 1 }",
        "generate.shops.values.id = 'email'",
        "generate.shops.values.id = 'default'",
        "generate.shops.values.id = 7",
        "generate.orders.values.shop = [1]",
    ];
    insta::assert_snapshot!(specs.map(outcome).concat());
}

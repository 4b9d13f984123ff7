//! Random specs for a random database: several filters, and each control now and then.

use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};
use subset_core::{
    Filters, Follow, Mode, ReferenceSpec, Spec, StartKey, Table, TableRows, TableSpec,
};

use crate::conformance::{
    data::Data,
    model::{Outcome, predict},
};

pub fn generate(
    random: &mut StdRng,
    data: &Data,
    undeclared: Vec<ReferenceSpec>,
    mode: Mode,
) -> Spec {
    let mut spec = Spec::new().mode(mode);
    spec.references = undeclared;
    spec.skip_violations = random.random_bool(if mode == Mode::Independent { 0.85 } else { 0.5 });
    for _ in 0..*[1, 1, 2, 2, 3].choose(random).unwrap() {
        let table = data.schema.tables.choose(random).unwrap();
        let settings = filter(random, data, table);
        spec = spec.table(&table.name.name, settings);
    }
    if random.random_bool(0.2) {
        spec.filters = Filters::Any;
    }
    if random.random_bool(0.5) {
        for _ in 0..random.random_range(1..=3) {
            let controlled = add_control(random, data, spec.clone());
            if random.random_bool(0.1) || !matches!(predict(data, &controlled), Outcome::Conflict) {
                spec = controlled;
            }
        }
    }
    add_limit(random, data, spec)
}

fn filter(random: &mut StdRng, data: &Data, table: &Table) -> TableSpec {
    if table.primary_key.is_empty() || random.random_bool(0.85) {
        let predicates = [
            "tag IN (0, 2)",
            "tag IN (0, 1, 2)",
            "n IN (0, 2, 4, 6)",
            "n IN (0, 1, 2)",
            "n IN (0)",
        ];
        return TableSpec::new().filter(*predicates.choose(random).unwrap());
    }
    let position = data.position(&table.name.name);
    let keys = data.rows[position].iter().step_by(2).map(|row| {
        let values = table.primary_key.iter().map(|name| row[data.column(position, name)].clone());
        StartKey::Composite(values.collect())
    });
    TableSpec::new().keys(keys)
}

fn add_control(random: &mut StdRng, data: &Data, mut spec: Spec) -> Spec {
    if random.random_bool(0.25) {
        let table = &data.schema.tables.choose(random).unwrap().name.name;
        let rows = *[TableRows::All, TableRows::None].choose(random).unwrap();
        spec.tables.entry(table.clone()).or_insert(TableSpec::new().rows(rows));
        return spec;
    }
    let declared = data.schema.references.choose(random);
    let declared = declared.map(|it| ReferenceSpec::new(&it.child.name, &it.columns));
    let is_new = |new: &ReferenceSpec| {
        !spec.references.iter().any(|it| (&it.child, &it.columns) == (&new.child, &new.columns))
    };
    let entry = match declared.filter(|it| is_new(it) && random.random_bool(0.75)) {
        Some(new) => spec.references.push_mut(new),
        None if spec.references.is_empty() => return spec,
        None => {
            let position = random.random_range(0..spec.references.len());
            &mut spec.references[position]
        }
    };
    let has_key = data.schema.tables[data.position(&entry.child)].key().is_some();
    match random.random_range(0..7) {
        0 => entry.follow = Follow::Never,
        1 | 2 if has_key => entry.follow = Follow::Always,
        3 => entry.nullify = true,
        4 => entry.bring_children = true,
        5 => entry.required = true,
        _ => entry.audit = Some(random.random_bool(0.5)),
    }
    spec
}

/// Sometimes limits one table. The rules fix its sample only if nothing above it depends on it.
fn add_limit(random: &mut StdRng, data: &Data, mut spec: Spec) -> Spec {
    let table = data.schema.tables.choose(random).unwrap();
    let declared = data.schema.references.iter().map(|it| (&it.child.name, &it.parent.name));
    let undeclared = spec.references.iter().filter_map(|it| Some((&it.child, it.parent.as_ref()?)));
    let links: Vec<_> = declared.chain(undeclared).collect();
    let mut above = vec![&table.name.name];
    let mut in_cycle = false;
    for _ in &data.schema.tables {
        above =
            links.iter().filter(|(child, _)| above.contains(child)).map(|link| link.1).collect();
        in_cycle |= above.contains(&&table.name.name);
    }
    let adopts = spec.references.iter().any(|it| it.follow == Follow::Always);
    if in_cycle || adopts || table.primary_key.is_empty() || random.random_bool(0.6) {
        return spec;
    }
    let settings = spec.tables.entry(table.name.name.clone()).or_default();
    if settings.rows.is_none() {
        settings.limit = Some(random.random_range(1..4));
        settings.order_by = random.random_bool(0.5).then(|| "n DESC".to_owned());
    }
    spec
}

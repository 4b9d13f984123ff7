//! Two databases with one random, cyclic schema and unrelated keys. Each row has a label, so what
//! a merge must leave can be said without keys: which labels exist, and which refer to which.

use std::collections::BTreeMap;

use rand::{
    RngExt, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};
use subset_core::{Reference, ReferenceSpec, Spec, Value};

use super::merge::{Merge, by};
use crate::conformance::{
    data::{Data, Row},
    lab::Lab,
    random::seeds,
    scratch::Must,
};

/// The sort of a table's primary key. An owner is an earlier table, whose row has the same label.
#[derive(Clone, Copy, Debug)]
enum Key {
    Serial,
    Integer,
    Text,
    Owner(usize),
    OwnerAndNumber(usize),
}

struct Design {
    keys: Vec<Key>,
    /// Child, parent, and whether it is optional.
    references: Vec<(usize, usize, bool)>,
}

/// For each table and label, the row's amount and the label of each of its parents.
type Graph = BTreeMap<(usize, String), (String, Vec<Option<String>>)>;

pub async fn relationships_survive_on_random_schemas(lab: Lab) {
    for seed in seeds(lab.dialect()) {
        let random = &mut StdRng::seed_from_u64(seed);
        let design = Design::new(random);
        let [mut source, mut target] = ["s", "t"].map(|side| design.fill(random, side));
        let references = source.schema.references.clone();
        let is_mirror = seed % 3 == 0;
        let updates: Vec<_> = design.keys.iter().map(|_| is_mirror || random.random()).collect();
        let mut spec = Spec::new();
        for (table, key) in design.keys.iter().enumerate() {
            let is_owned = matches!(key, Key::Owner(_) | Key::OwnerAndNumber(_));
            let settings = by(if is_owned && random.random() { "" } else { "label" });
            spec = spec.replicate(
                format!("t{table}"),
                settings.update(updates[table]).delete_missing(is_mirror),
            );
        }
        for reference in references.iter().filter(|_| random.random_bool(0.25)) {
            let declared = ReferenceSpec::new(&reference.child.name, &reference.columns);
            spec = spec.reference(declared.parent(&reference.parent.name));
            source.schema.references.retain(|it| it != reference);
            target.schema.references.retain(|it| it != reference);
        }

        let mut expected = if is_mirror { Graph::new() } else { graph(&target, &references) };
        for (row, content) in graph(&source, &references) {
            if updates[row.0] || !expected.contains_key(&row) {
                expected.insert(row, content);
            }
        }
        let merge = Merge::new(&lab, &source, &target).await;
        let trial = tokio::spawn(async move {
            merge.rehearse_and_run(&spec).await;
            assert_eq!(graph(&merge.rows().await, &references), expected);
            merge.assert_settled(&spec).await;
        });
        if let Err(error) = trial.await {
            panic!("seed {seed}, {:?}, {:?}: {error}", design.keys, design.references);
        }
        lab.remove_all().await.must("removing the databases");
    }
}

impl Design {
    fn new(random: &mut StdRng) -> Self {
        let (tables, mut keys) = (random.random_range(1..=5), Vec::new());
        for table in 0..tables {
            keys.push(match random.random_range(0..if table == 0 { 4 } else { 7 }) {
                0 | 1 => Key::Serial,
                2 => Key::Integer,
                3 => Key::Text,
                4 => Key::Owner(random.random_range(0..table)),
                _ => Key::OwnerAndNumber(random.random_range(0..table)),
            });
        }
        let count = random.random_range(tables..=2 * tables);
        let mut reference =
            || (random.random_range(0..tables), random.random_range(0..tables), random.random());
        Self { keys, references: (0..count).map(|_| reference()).collect() }
    }

    /// The type of each column of a table's key.
    fn key_types(&self, table: usize) -> Vec<&'static str> {
        match self.keys[table] {
            Key::Serial | Key::Integer => vec![""],
            Key::Text => vec!["text"],
            Key::Owner(owner) => self.key_types(owner),
            Key::OwnerAndNumber(owner) => [self.key_types(owner), vec![""]].concat(),
        }
    }

    fn names(&self, prefix: &str, table: usize) -> String {
        let names = (0..self.key_types(table).len()).map(|column| format!("{prefix}{column}"));
        names.collect::<Vec<_>>().join(", ")
    }

    /// For each table, the key of each label that one side has.
    fn draw_keys(&self, random: &mut StdRng, side: &str) -> Vec<Vec<(i64, Row)>> {
        let mut tables: Vec<Vec<(i64, Row)>> = Vec::new();
        for key in &self.keys {
            let mut numbers: Vec<i64> = (1..=8).collect();
            numbers.shuffle(random);
            let own = |value: &dyn Fn(i64) -> Value<'static>| {
                (0..6).map(|it| (it, vec![value(it)])).collect()
            };
            let mut rows: Vec<(i64, Row)> = match *key {
                Key::Serial | Key::Integer => own(&|label| numbers[label as usize].into()),
                Key::Text => own(&|label| format!("{side}{label}").into()),
                Key::Owner(owner) | Key::OwnerAndNumber(owner) => tables[owner].clone(),
            };
            if let Key::OwnerAndNumber(_) = key {
                rows.iter_mut().for_each(|(label, key)| key.push((*label % 2).into()));
            }
            rows.shuffle(random);
            rows.truncate(random.random_range(rows.len().div_ceil(2)..=rows.len()));
            tables.push(rows);
        }
        tables
    }

    fn fill(&self, random: &mut StdRng, side: &str) -> Data {
        let (keys, mut data) = (self.draw_keys(random, side), Data::new());
        for (table, key) in self.keys.iter().enumerate() {
            let name = format!("t{table}");
            let mut columns = "label, amount".to_owned();
            let word = if matches!(key, Key::Serial) { "serial" } else { "key" };
            for (column, type_word) in self.key_types(table).iter().enumerate() {
                columns += &format!(", k{column} {type_word} {word}");
            }
            let mut start = |(label, key): &(i64, Row)| {
                [vec![(*label).into(), random.random_range(0..2).into()], key.clone()].concat()
            };
            let mut rows: Vec<Row> = keys[table].iter().map(&mut start).collect();
            if let Key::Owner(owner) | Key::OwnerAndNumber(owner) = *key {
                let shared = self.names("k", owner);
                data = data.reference(&name, &shared, &format!("t{owner}"), &shared);
            }
            let own = self.references.iter().enumerate().filter(|(_, it)| it.0 == table);
            for (number, &(_, parent, is_optional)) in own {
                let (prefix, types) = (format!("r{number}_"), self.key_types(parent));
                for (column, type_word) in types.iter().enumerate() {
                    let null = if is_optional { "null" } else { "" };
                    columns += &format!(", {prefix}{column} {type_word} {null}");
                }
                for row in &mut rows {
                    match keys[parent]
                        .choose(random)
                        .filter(|_| !is_optional || random.random_bool(0.7))
                    {
                        Some((_, key)) => row.extend(key.clone()),
                        None => row.extend(vec![Value::Null; types.len()]),
                    }
                }
                let [from, to] = [&*prefix, "k"].map(|prefix| self.names(prefix, parent));
                data = data.reference(&name, &from, &format!("t{parent}"), &to);
            }
            data = data.table(&name, &columns, "").with_values(&name, rows);
        }
        data
    }
}

fn graph(data: &Data, references: &[Reference]) -> Graph {
    let cells = |table: usize, row: &Row, names: &[String]| -> Row {
        names.iter().map(|name| row[data.column(table, name)].clone()).collect()
    };
    let mut graph = Graph::new();
    for (table, rows) in data.rows.iter().enumerate() {
        for row in rows {
            let parent_label = |reference: &Reference| {
                let (key, parent) =
                    (cells(table, row, &reference.columns), data.position(&reference.parent.name));
                let mut parents = data.rows[parent].iter();
                let found = parents.find(|it| cells(parent, it, &reference.parent_columns) == key);
                assert!(found.is_some() || key.iter().all(Value::is_null), "{reference} dangles");
                found.map(|parent| parent[0].to_string())
            };
            let own = references.iter().filter(|it| data.position(&it.child.name) == table);
            let content = (row[1].to_string(), own.map(parent_label).collect());
            let earlier = graph.insert((table, row[0].to_string()), content);
            assert!(earlier.is_none(), "t{table} has label {} twice", row[0]);
        }
    }
    graph
}

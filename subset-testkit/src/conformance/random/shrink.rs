//! Cuts a failing scenario down to the least that still fails, and prints it.

use std::fmt::Write;

use subset_core::{Dialect, Filters, Follow, Spec, Table};

use super::{Scenario, Target};
use crate::conformance::{
    data::lines,
    lab::Lab,
    model::{Outcome, predict},
};

pub async fn explain(lab: &Lab, mut scenario: Scenario, mut mismatch: String) -> String {
    let sort = |mismatch: &str| mismatch.split([':', '\n']).next().map(str::to_owned);
    let attempts = if lab.dialect() == Dialect::Sqlite { 600 } else { 40 };
    // After a cut that works, the next one to try has moved to the same position.
    let (mut position, mut shrank) = (0, false);
    for _ in 0..attempts {
        let Some(smaller) = cuts(&scenario).into_iter().nth(position) else {
            if !std::mem::take(&mut shrank) {
                break;
            }
            position = 0;
            continue;
        };
        match smaller.mismatch(lab).await {
            Some(found) if sort(&found) == sort(&mismatch) => {
                (scenario, mismatch, shrank) = (smaller, found, true);
            }
            _ => position += 1,
        }
    }
    format!("{mismatch}\n{}", describe(&scenario))
}

/// Each scenario that lacks one thing of this one, the largest things first.
fn cuts(whole: &Scenario) -> Vec<Scenario> {
    let mut cuts = Vec::new();
    let mut cut = |change: &dyn Fn(&mut Scenario)| {
        let mut smaller = whole.clone();
        change(&mut smaller);
        let (data, spec) = (&smaller.data, &smaller.spec);
        let is_same = (&data.schema, &data.rows, spec, smaller.target)
            == (&whole.data.schema, &whole.data.rows, &whole.spec, whole.target);
        let has_filter = spec.tables.values().any(|settings| settings.is_filtered());
        if !is_same && has_filter && (data.has_orphans || is_intact(&smaller)) {
            cuts.push(smaller);
        }
    };
    let tables = &whole.data.schema.tables;
    for (position, table) in tables.iter().enumerate() {
        cut(&|it| {
            let name = &table.name.name;
            it.data.schema.tables.remove(position);
            it.data.rows.remove(position);
            it.data
                .schema
                .references
                .retain(|it| it.child != table.name && it.parent != table.name);
            it.spec.tables.remove(name);
            it.spec.references.retain(|it| it.child != *name && it.parent.as_ref() != Some(name));
            drop_stray_controls(it);
        });
        cut(&|it| drop(it.spec.tables.remove(&table.name.name)));
    }
    for position in 0..whole.data.schema.references.len() {
        cut(&|it| {
            it.data.schema.references.remove(position);
            drop_stray_controls(it);
        });
    }
    for position in 0..whole.spec.references.len() {
        cut(&|it| drop(it.spec.references.remove(position)));
        cut(&|it| it.spec.references[position].follow = Follow::Auto);
    }
    cut(&|it| it.spec.filters = Filters::All);
    cut(&|it| it.spec.skip_violations = false);
    cut(&|it| it.target = Target::MissingTables);
    for (table, rows) in whole.data.rows.iter().enumerate() {
        cut(&|it| it.data.rows[table].clear());
        (0..rows.len()).for_each(|row| cut(&|it| drop(it.data.rows[table].remove(row))));
    }
    for (position, table) in tables.iter().enumerate() {
        for column in (2..table.columns.len()).filter(|&column| is_unused(whole, table, column)) {
            cut(&|it| {
                it.data.schema.tables[position].columns.remove(column);
                it.data.rows[position].iter_mut().for_each(|row| drop(row.remove(column)));
            });
        }
    }
    cuts
}

fn drop_stray_controls(scenario: &mut Scenario) {
    let declared = &scenario.data.schema.references;
    scenario.spec.references.retain(|entry| {
        entry.parent.is_some()
            || declared.iter().any(|it| it.child.name == entry.child && it.columns == entry.columns)
    });
}

fn is_intact(scenario: &Scenario) -> bool {
    !matches!(predict(&scenario.data, &Spec::new()), Outcome::Violation(_))
}

fn is_unused(scenario: &Scenario, table: &Table, column: usize) -> bool {
    let declared = scenario.data.schema.references.iter().map(|it| (&it.child.name, &it.columns));
    let undeclared = scenario.spec.references.iter().map(|it| (&it.child, &it.columns));
    let own = declared.chain(undeclared).filter(|(child, _)| **child == table.name.name);
    let mut used = own.map(|(_, columns)| &columns[..]).chain(table.unique_keys());
    !used.any(|columns| columns.contains(&table.columns[column].name))
}

fn describe(scenario: &Scenario) -> String {
    let mut text = format!("target: {:?}\n", scenario.target);
    for (table, rows) in scenario.data.schema.tables.iter().zip(&scenario.data.rows) {
        let columns = table.columns.iter().map(|column| {
            let key = if table.primary_key.contains(&column.name) { " key" } else { "" };
            format!("{}{key}{}", column.name, if column.nullable { " null" } else { "" })
        });
        let (columns, rows) = (columns.collect::<Vec<_>>().join(", "), lines(rows).join(" | "));
        let _ = writeln!(text, "{}({columns}): {rows}", table.name);
    }
    for reference in &scenario.data.schema.references {
        let _ = writeln!(text, "{reference}({})", reference.parent_columns.join(", "));
    }
    text + &scenario.spec.to_toml().unwrap_or_default().replace("\n\n", "\n")
}

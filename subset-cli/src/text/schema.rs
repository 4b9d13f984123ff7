//! A database's tables, each with its columns, keys and references.

use std::collections::HashMap;

use subset_drivers::{Column, Enforcement, Generation, Reference, Schema, Spec, SpecError, Table};

use super::{Columns, counted, indented, section};

pub fn schema(schema: &Schema) -> String {
    let mut by_child: HashMap<_, Vec<_>> = HashMap::new();
    for reference in &schema.references {
        by_child.entry(&reference.child).or_default().push(reference);
    }
    let tables = schema
        .tables
        .iter()
        .map(|entry| table(entry, by_child.get(&entry.name).map_or(&[], Vec::as_slice)));
    let text = format!(
        "{}{}\n{}, {}.\n",
        tables.collect::<Vec<_>>().join("\n"),
        section("Other objects", &schema.other_objects),
        counted(schema.tables.len() as u64, "table"),
        counted(schema.references.len() as u64, "reference"),
    );
    text.trim_start().to_owned()
}

fn table(table: &Table, references: &[&Reference]) -> String {
    let mut body = Columns::new(&table.columns)
        .text("", |column| column.name.clone())
        .text("", |column| column.type_name.clone().unwrap_or_default())
        .text("", traits)
        .to_string();
    if !table.primary_key.is_empty() {
        body += &format!("primary key ({})\n", table.primary_key.join(", "));
    }
    for index in table.indexes.iter().filter(|index| index.unique) {
        body += &format!("unique ({})\n", index.columns.join(", "));
    }
    for reference in references {
        let Reference { columns, parent, parent_columns, .. } = reference;
        body += &format!("({}) -> {parent}({})", columns.join(", "), parent_columns.join(", "));
        if let Some(when) = &reference.when {
            body += &format!(" when {when}");
        }
        body += if reference.enforcement == Enforcement::Undeclared {
            ", from the spec\n"
        } else {
            "\n"
        };
    }
    let size = table.estimated_rows.map(|rows| format!(" (about {})", counted(rows, "row")));
    format!("{}{}\n{}", table.name, size.unwrap_or_default(), indented(&body, 2))
}

fn traits(column: &Column) -> String {
    let traits = [
        (!column.nullable, "not null"),
        (column.generation.is_counter(), "counter"),
        (matches!(column.generation, Generation::Computed { .. }), "computed"),
    ];
    traits.iter().filter(|(holds, _)| *holds).map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
}

/// Proposed masks, to follow the proposed references in one spec.
pub fn masks(proposed: &Spec) -> Result<String, SpecError> {
    if proposed.tables.is_empty() {
        return Ok(String::new());
    }
    let heading = "# Masks, proposed from the columns' names alone. Review the other columns too.";
    Ok(format!("\n{heading}\n{}", proposed.to_toml()?))
}

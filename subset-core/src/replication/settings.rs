//! Turns the spec's settings into each table's key, numbered columns and updated columns.

use super::{
    Numbering, ReplicateSpec, TableMerge,
    plan::{Parent, distinct},
};
use crate::{Error, Result, Schema, Spec, Table};

/// The settings of each table of `source`.
pub(super) fn by_table(
    source: &Schema,
    target: &Schema,
    spec: &Spec,
) -> Result<Vec<ReplicateSpec>> {
    let mut given = vec![None; source.tables.len()];
    for (name, settings) in &spec.replicate {
        let position =
            source.position(name).map_err(|error| match (&error, target.find(name)) {
                (Error::UnknownTable { .. }, Ok(table)) => Error::conflict(
                    place(table),
                    "the source has no such table",
                    "add its file to the source, or remove these settings",
                ),
                _ => error,
            })?;
        if given[position].replace(settings.clone()).is_some() {
            let table = &source.tables[position];
            return Err(Error::conflict(place(table), "it is set twice", "merge the two entries"));
        }
    }
    Ok(given.into_iter().map(Option::unwrap_or_default).collect())
}

/// Spells the settings' columns as the table does.
pub(super) fn resolve(table: &Table, mut settings: ReplicateSpec) -> Result<ReplicateSpec> {
    for names in [&mut settings.key, &mut settings.update_except, &mut settings.restrict_by] {
        let found = names.iter().map(|name| Ok(table.find(name)?.name.clone()));
        *names = distinct(found.collect::<Result<Vec<_>>>()?);
    }
    let mut compared = settings.key.iter().chain(&settings.restrict_by);
    if let Some(name) = compared.find(|name| table.get(name).is_some_and(|it| !it.is_writable())) {
        return Err(Error::conflict(
            place(table),
            format!("{name} is computed by the target, so the source's rows have no value for it"),
            "name the columns that it is computed from",
        ));
    }
    Ok(settings)
}

/// Fills in what depends on the table's references. `supplied` has the source's columns.
pub(super) fn complete(merge: &mut TableMerge, supplied: &Table) -> Result<()> {
    if merge.settings.find == Some(false) {
        merge.settings.key.clear();
    }
    merge.numbered = numbered(merge);
    // An empty file has no columns, and must not turn a valid spec into a contradictory one.
    let supplies = |name: &str| supplied.columns.is_empty() || supplied.get(name).is_some();
    let is_kept = |name: &String| {
        merge.number(name).is_none() && supplies(name) && merge.column(name).is_writable()
    };
    if !merge.finds() && merge.settings.find != Some(false) && merge.own_key().iter().all(is_kept) {
        merge.settings.key = merge.own_key().to_vec();
    }
    check(merge)?;
    if merge.settings.update {
        let fixed =
            [merge.identity(), merge.own_key(), &merge.referenced, &merge.settings.update_except];
        let equal_once_found =
            |name: &String| merge.settings.key.contains(name) && merge.remaps(name);
        let columns = merge.table.columns.iter();
        merge.updated = columns
            .filter(|column| column.is_writable() && !column.generation.is_counter())
            .map(|column| column.name.clone())
            .filter(|name| supplies(name) && !equal_once_found(name))
            .filter(|name| !fixed.iter().any(|names| names.contains(name)))
            .collect();
    }
    Ok(())
}

/// A column in the match key is never numbered: the next run would not find the row again.
fn numbered(merge: &TableMerge) -> Vec<(String, Numbering)> {
    let refers = |name: &String| {
        let mut outside =
            merge.references.iter().filter(|it| matches!(it.parent, Parent::Outside(_)));
        merge.providers.contains_key(name) || outside.any(|it| it.reference.columns.contains(name))
    };
    let columns = merge.table.columns.iter().filter(|column| {
        column.is_writable() && !refers(&column.name) && !merge.settings.key.contains(&column.name)
    });
    let numbered = columns.filter_map(|column| {
        let name = &column.name;
        let is_unique = merge.table.unique_keys().any(|key| key.contains(name));
        if column.generation.is_counter() && (is_unique || merge.referenced.contains(name)) {
            Some((name.clone(), Numbering::Drawn))
        } else if column.kind.is_integer() && merge.own_key() == [name.clone()] {
            Some((name.clone(), Numbering::KeptIfFree))
        } else {
            None
        }
    });
    numbered.collect()
}

fn check(merge: &TableMerge) -> Result<()> {
    let settings = &merge.settings;
    let conflict = |problem: String, remedy: String| {
        Err(Error::conflict(place(&merge.table), problem, remedy))
    };
    let finding = [
        ("find", settings.find == Some(true)),
        ("find_when", settings.find_when.is_some()),
        ("update", settings.update),
        ("delete_missing", settings.delete_missing),
    ];
    if let Some((setting, _)) = finding.iter().find(|(_, is_set)| *is_set && !merge.finds()) {
        return match settings.find {
            Some(false) => {
                conflict(format!("`{setting}` needs `find`"), "remove one of the two".to_owned())
            }
            _ => conflict(
                format!("`{setting}` needs a `key`, and the table has none that rows keep"),
                "set `key` to the columns that are equal on both sides".to_owned(),
            ),
        };
    }
    let needs = [
        ("update_when", settings.update_when.is_some(), "update", settings.update),
        ("update_except", !settings.update_except.is_empty(), "update", settings.update),
        ("create_when", settings.create_when.is_some(), "create", merge.creates()),
        (
            "restrict_by",
            !settings.restrict_by.is_empty(),
            "delete_missing",
            settings.delete_missing,
        ),
        ("allow_empty", settings.allow_empty, "delete_missing", settings.delete_missing),
    ];
    if let Some((setting, _, needed, _)) = needs.iter().find(|entry| entry.1 && !entry.3) {
        return conflict(
            format!("`{setting}` has no effect while `{needed}` is off"),
            format!("set `{needed} = true`, or remove `{setting}`"),
        );
    }
    match settings.restrict_by.iter().find(|name| merge.number(name).is_some()) {
        Some(name) => conflict(
            format!("`restrict_by` names {name}, whose numbers differ on the two sides"),
            "name a column or a reference that groups the rows".to_owned(),
        ),
        None => Ok(()),
    }
}

pub(super) fn place(table: &Table) -> String {
    format!("[replicate.{}]", table.name)
}

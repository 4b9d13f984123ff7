//! The manual's terms: when a reference is set, required or an audit reference.

use std::ops::Range;

use subset_core::{Enforcement, Follow, Reference, Spec, StartKey, TableRows, TableSpec, Value};

use super::RowId;
use crate::conformance::data::{Data, Row};

/// A database and a spec, with their references resolved.
pub struct World<'a> {
    pub data: &'a Data,
    pub spec: &'a Spec,
    pub links: Vec<Link>,
}

/// A reference of the database or of the spec, with its controls.
pub struct Link {
    /// As errors and reports write it.
    pub name: String,
    pub reference: Reference,
    pub child: usize,
    pub parent: usize,
    pub declared: bool,
    /// In the rows where it is set.
    pub required: bool,
    pub audit: bool,
    pub follow: Follow,
    pub nullify: bool,
    pub bring_children: bool,
    /// The columns that setting it to NULL clears.
    pub spare: Vec<usize>,
    /// For each row of the child: `None` if it is not set, else the parent's row if there is one.
    targets: Vec<Option<Option<usize>>>,
}

impl Link {
    pub fn is_set(&self, row: RowId) -> bool {
        row.0 == self.child && self.targets[row.1].is_some()
    }

    pub fn parent_of(&self, row: RowId) -> Option<RowId> {
        let target = if row.0 == self.child { self.targets[row.1].flatten() } else { None };
        target.map(|position| (self.parent, position))
    }
}

impl<'a> World<'a> {
    pub fn new(data: &'a Data, spec: &'a Spec) -> Self {
        let mut references = data.schema.references.clone();
        for entry in &spec.references {
            let Some(parent) = &entry.parent else { continue };
            let mut reference =
                Reference::new(&*entry.child, &entry.columns, &**parent, &entry.parent_columns);
            (reference.when, reference.enforcement) = (entry.when.clone(), Enforcement::Undeclared);
            references.push(reference);
        }
        let links = references.iter().map(|it| link(data, spec, it, &references)).collect();
        Self { data, spec, links }
    }

    pub fn tables(&self) -> Range<usize> {
        0..self.data.rows.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = RowId> {
        self.tables()
            .flat_map(|table| (0..self.data.rows[table].len()).map(move |row| (table, row)))
    }

    /// Each reference with each row in which it points at a parent, and that parent.
    pub fn pointers(&self) -> impl Iterator<Item = (&Link, RowId, RowId)> {
        self.links.iter().flat_map(|link| {
            self.rows().filter_map(move |row| Some((link, row, link.parent_of(row)?)))
        })
    }

    pub fn settings(&self, table: usize) -> TableSpec {
        self.spec.tables.get(&self.data.schema.tables[table].name.name).cloned().unwrap_or_default()
    }

    pub fn has_rows(&self, table: usize, rows: TableRows) -> bool {
        self.settings(table).rows == Some(rows)
    }

    /// Whether a row passes its table's `where` and `keys`.
    pub fn passes(&self, (table, position): RowId) -> bool {
        let (settings, row) = (self.settings(table), &self.data.rows[table][position]);
        let key = values(self.data, table, row, &self.data.schema.tables[table].primary_key);
        let is_listed = |listed: &StartKey| match listed {
            StartKey::Single(value) => key == [value.clone()],
            StartKey::Composite(values) => key == *values,
        };
        settings.filter.is_none_or(|predicate| holds(self.data, table, row, &predicate))
            && settings.keys.is_none_or(|keys| keys.iter().any(is_listed))
    }

    /// What `limit` sorts a row by. An `order_by` is `column DESC`, and no value has two digits.
    pub fn sort_key(&self, (table, position): RowId) -> impl Ord + use<> {
        let row = &self.data.rows[table][position];
        let text = |columns: &[String]| -> Vec<_> {
            values(self.data, table, row, columns).iter().map(Value::to_string).collect()
        };
        let ordering = self.settings(table).order_by.map(|it| text(&[it.replace(" DESC", "")]));
        (std::cmp::Reverse(ordering), text(&self.data.schema.tables[table].primary_key))
    }
}

fn link(data: &Data, spec: &Spec, reference: &Reference, all: &[Reference]) -> Link {
    let [child, parent] = [&reference.child, &reference.parent].map(|it| data.position(&it.name));
    let declared = reference.enforcement != Enforcement::Undeclared;
    let controls = spec.references.iter().find(|entry| {
        let same_parent = entry.parent.as_ref().map_or(declared, |it| *it == reference.parent.name);
        (&entry.child, &entry.columns, &entry.when)
            == (&reference.child.name, &reference.columns, &reference.when)
            && same_parent
    });

    let can_be_spared = |name: &&String| {
        let is_pointed_at = |other: &Reference| {
            other.parent == reference.child && other.parent_columns.contains(name)
        };
        data.schema.tables[child].columns[data.column(child, name)].nullable
            && !all.iter().any(is_pointed_at)
    };
    let is_its_own = |name: &&String| {
        all.iter().filter(|it| it.child == reference.child && it.columns.contains(name)).count()
            == 1
    };
    let mut spare: Vec<_> = reference.columns.iter().filter(can_be_spared).collect();
    if spare.iter().any(is_its_own) {
        spare.retain(is_its_own);
    }

    let target = |row: &Row| {
        let key = values(data, child, row, &reference.columns);
        let applies = reference.when.as_ref().is_none_or(|when| holds(data, child, row, when));
        let matches = |other: &Row| values(data, parent, other, &reference.parent_columns) == key;
        (applies && !key.contains(&Value::Null)).then(|| data.rows[parent].iter().position(matches))
    };
    let named_as_audit =
        reference.columns.iter().any(|it| it.ends_with("_by") || it.ends_with("_by_id"));
    Link {
        name: reference.to_string(),
        reference: reference.clone(),
        child,
        parent,
        declared,
        required: spare.is_empty() || controls.is_some_and(|it| it.required),
        audit: controls.and_then(|it| it.audit).unwrap_or(named_as_audit),
        follow: controls.map_or(Follow::Auto, |it| it.follow),
        nullify: controls.is_some_and(|it| it.nullify),
        bring_children: controls.is_some_and(|it| it.bring_children),
        spare: spare.iter().map(|name| data.column(child, name)).collect(),
        targets: data.rows[child].iter().map(target).collect(),
    }
}

fn values(data: &Data, table: usize, row: &Row, columns: &[String]) -> Row {
    columns.iter().map(|name| row[data.column(table, name)].clone()).collect()
}

fn holds(data: &Data, table: usize, row: &Row, predicate: &str) -> bool {
    let (column, list) = predicate.split_once(" IN (").expect("the model's one predicate");
    let value = row[data.column(table, column)].to_string();
    list.trim_end_matches(')').split(", ").any(|item| item == value)
}

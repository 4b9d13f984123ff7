//! Checks a schema that may have been written by hand, and adds what a spec declares.

use std::collections::{HashMap, HashSet};

use super::{Enforcement, Reference, Schema, Table};
use crate::{Dialect, Error, Kind, ReferenceSpec, Result, Spec};

impl Schema {
    /// This schema with the keys and references that `spec` declares. Every name in the result is
    /// exact, and every reference lists its parent's columns.
    ///
    /// # Errors
    ///
    /// If the schema or the spec names a table or column that does not exist, or a declared
    /// reference does not point at unique columns.
    pub fn with_spec(&self, spec: &Spec) -> Result<Self> {
        self.declare(spec).map(|(schema, _)| schema)
    }

    /// Also gives, for each of the spec's references, the references of the result that it means.
    pub(crate) fn declare(&self, spec: &Spec) -> Result<(Self, Vec<Vec<usize>>)> {
        let mut schema = self.clone();
        for (name, settings) in
            spec.tables.iter().filter(|(_, settings)| !settings.primary_key.is_empty())
        {
            for position in schema.matching(name)? {
                let table = &mut schema.tables[position];
                let key = exact_names(table, &settings.primary_key)?;
                if !table.primary_key.is_empty() && table.primary_key != key {
                    return Err(Error::conflict(
                        &table.name,
                        "it has a primary key already",
                        "remove `primary_key` from the spec",
                    ));
                }
                table.primary_key = key;
            }
        }
        let mut schema = schema.checked()?;
        let meant = spec
            .references
            .iter()
            .map(|settings| schema.declare_reference(settings))
            .collect::<Result<_>>()?;
        Ok((schema, meant))
    }

    /// The tables that a key of the spec means: the one with that name, or all that fit a pattern.
    pub(crate) fn matching(&self, name: &str) -> Result<Vec<usize>> {
        match self.position(name) {
            Err(Error::UnknownTable { .. }) if name.contains(['*', '?']) => {
                let pattern = wildmatch::WildMatch::new_case_insensitive(name);
                let fits = |table: &Table| {
                    pattern.matches(&table.name.name)
                        || name.contains('.') && pattern.matches(&table.name.to_string())
                };
                let found: Vec<_> = (0..self.tables.len())
                    .filter(|&position| fits(&self.tables[position]))
                    .collect();
                if found.is_empty() {
                    Err(Error::UnknownTable { name: name.to_owned(), nearest: None })
                } else {
                    Ok(found)
                }
            }
            found => Ok(vec![found?]),
        }
    }

    /// Makes every name in a key or a reference exact, so that later stages can index by them.
    pub(crate) fn checked(mut self) -> Result<Self> {
        let mut positions = HashMap::new();
        for (position, table) in self.tables.iter_mut().enumerate() {
            if positions.insert(table.name.clone(), position).is_some() {
                return Err(Error::conflict(
                    &table.name,
                    "the schema lists it twice",
                    "remove one",
                ));
            }
            let mut names = HashSet::new();
            if let Some(column) = table.columns.iter().find(|column| !names.insert(&column.name)) {
                return Err(Error::conflict(
                    &table.name,
                    format!("the schema lists its column {} twice", column.name),
                    "remove one",
                ));
            }
            table.primary_key = exact_names(table, &table.primary_key)?;
            for index in 0..table.indexes.len() {
                table.indexes[index].columns = exact_names(table, &table.indexes[index].columns)?;
            }
        }
        let mut references = std::mem::take(&mut self.references);
        for reference in &mut references {
            let table = |name| {
                positions.get(name).map_or_else(
                    || self.find(&name.to_string()),
                    |&position| Ok(&self.tables[position]),
                )
            };
            let (child, parent) =
                (table(&reference.child.clone())?, table(&reference.parent.clone())?);
            complete(reference, child, parent)?;
        }
        self.references = references;
        Ok(self)
    }

    fn declare_reference(&mut self, settings: &ReferenceSpec) -> Result<Vec<usize>> {
        let child = self.find(&settings.child)?;
        let columns = exact_names(child, &settings.columns)?;
        let parent = settings.parent.as_deref().map(|name| self.find(name)).transpose()?;
        let parent_columns = parent
            .map(|parent| exact_names(parent, &settings.parent_columns))
            .transpose()?
            .unwrap_or_default();
        let is_meant = |known: &Reference| {
            known.child == child.name
                && same_set(&known.columns, &columns)
                && parent.is_none_or(|parent| parent.name == known.parent)
                && (parent_columns.is_empty() || same_set(&known.parent_columns, &parent_columns))
                && (known.when == settings.when || parent.is_none() && settings.when.is_none())
        };
        let meant: Vec<_> =
            (0..self.references.len()).filter(|&id| is_meant(&self.references[id])).collect();
        if !meant.is_empty() {
            return Ok(meant);
        }
        let Some(parent) = parent else {
            let place = format!("{}({})", child.name, columns.join(", "));
            return Err(Error::conflict(
                place,
                "the database declares no such reference",
                "name its `parent`",
            ));
        };
        let mut reference =
            Reference::new(child.name.clone(), columns, parent.name.clone(), parent_columns);
        reference.when.clone_from(&settings.when);
        reference.enforcement = Enforcement::Undeclared;
        complete(&mut reference, child, parent)?;
        if !parent
            .unique_keys()
            .any(|key| key.iter().all(|column| reference.parent_columns.contains(column)))
        {
            return Err(Error::conflict(
                &reference,
                format!(
                    "the parent's columns ({}) are not unique",
                    reference.parent_columns.join(", ")
                ),
                "point it at a unique key, or declare the parent's `primary_key`",
            ));
        }
        let is_mismatch = |(own, theirs): (&String, &String)| {
            let kinds =
                [child.get(own), parent.get(theirs)].map(|it| it.map(|column| &column.kind));
            kinds.contains(&Some(&Kind::Uuid)) && kinds.iter().flatten().any(|it| it.is_integer())
        };
        // Any column of SQLite may hold either.
        if self.dialect != Some(Dialect::Sqlite)
            && reference.columns.iter().zip(&reference.parent_columns).any(is_mismatch)
        {
            let problem = "it joins an integer to a UUID";
            return Err(Error::conflict(
                &reference,
                problem,
                "correct its columns or its `parent`",
            ));
        }
        self.references.push(reference);
        Ok(vec![self.references.len() - 1])
    }
}

fn complete(reference: &mut Reference, child: &Table, parent: &Table) -> Result<()> {
    (reference.child, reference.parent) = (child.name.clone(), parent.name.clone());
    reference.columns = exact_names(child, &reference.columns)?;
    let wanted = if reference.parent_columns.is_empty() {
        &parent.primary_key
    } else {
        &reference.parent_columns
    };
    reference.parent_columns = exact_names(parent, wanted)?;
    if reference.parent_columns.is_empty() {
        return Err(Error::conflict(
            &reference,
            "its parent has no primary key",
            "declare the parent's `primary_key`",
        ));
    }
    let (own, theirs) = (reference.columns.len(), reference.parent_columns.len());
    if own == 0 || own != theirs {
        let problem = format!("it has {own} column(s), and the parent's key has {theirs}");
        return Err(Error::conflict(
            &reference,
            problem,
            "give `columns` and `parent_columns` of one length",
        ));
    }
    Ok(())
}

fn exact_names(table: &Table, names: &[String]) -> Result<Vec<String>> {
    names.iter().map(|name| Ok(table.find(name)?.name.clone())).collect()
}

fn same_set(left: &[String], right: &[String]) -> bool {
    left.len() == right.len() && left.iter().all(|name| right.contains(name))
}

//! The plan of a replication, as plain data. Every name in it is the target's.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{ReplicateSpec, remapping, settings};
use crate::{
    Column, Enforcement, Error, Reference, Result, Schema, Spec, Table, TableName, TableRows,
    TableSpec, graph::components, plan::Settings,
};

/// How to merge a source's tables into a target. Tables and links are named by their positions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReplicationPlan {
    /// The run's tables, in the source's order.
    pub tables: Vec<TableMerge>,
    /// The maps from old keys to new. One's new keys may come from those before it.
    pub links: Vec<Link>,
    /// The tables in the order of writing, parents first.
    pub groups: Vec<Group>,
    /// Whether a row whose parent is missing is skipped or nulled, rather than an error.
    pub skip_violations: bool,
}

/// Tables that are written together because their references form a cycle, or one that is in none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// The tables.
    pub tables: Vec<usize>,
    /// Whether their rows can refer to one another.
    pub cyclic: bool,
    /// The same tables, in the order in which their rows can be found.
    pub searches: Vec<Search>,
}

/// Tables whose rows are looked for together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Search {
    /// The tables.
    pub tables: Vec<usize>,
    /// Whether their keys refer to one another, so that each round finds the next level of rows.
    pub repeats: bool,
}

/// A map from the old values of a parent's columns to the new. MySQL cannot name a temporary table
/// twice in a statement, so two references of one table never share a link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// The parent.
    pub table: usize,
    /// Its columns.
    pub columns: Vec<String>,
}

/// How one table is merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableMerge {
    /// The target's table.
    pub table: Table,
    /// Its settings, with the columns spelled as the target spells them and the defaults filled in.
    /// `key` is empty if rows are not looked for.
    pub settings: ReplicateSpec,
    /// The columns in which a created row may get a new number.
    pub numbered: Vec<(String, Numbering)>,
    /// The columns that an update writes.
    pub updated: Vec<String>,
    /// Its references.
    pub references: Vec<MergeReference>,
    /// For each remapped column, the references that give its value. The first that is set decides.
    pub providers: BTreeMap<String, Vec<usize>>,
    /// Its columns that any reference points at.
    pub referenced: Vec<String>,
    /// With `delete_missing`, every reference to it.
    pub dependents: Vec<Dependent>,
    /// The position of its group, and of its search within that.
    pub turn: (usize, usize),
}

/// Where a created row's number comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Numbering {
    /// The target's counter.
    Drawn,
    /// The source's row, unless the target has that number. Then it is the next free one.
    KeptIfFree,
}

/// A reference from one of the run's tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MergeReference {
    /// The reference.
    pub reference: Reference,
    /// Where its parent is looked up.
    pub parent: Parent,
    /// The columns that `skip_violations` sets to NULL. With none, it skips the row.
    pub spared: Vec<String>,
}

/// Where a reference's parent is looked up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Parent {
    /// Among the source's rows, through this link.
    Link(usize),
    /// In this table of the target, which the source lacks.
    Outside(Box<Table>),
}

/// A reference to a table from which rows are deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dependent {
    /// The reference.
    pub reference: Reference,
    /// Its child.
    pub child: Table,
    /// The child's position, if it is one of the run's tables.
    pub position: Option<usize>,
}

impl ReplicationPlan {
    /// The most levels of rows that are found through keys that refer to one another.
    pub const MAX_KEY_DEPTH: u32 = 1000;

    /// Plans the merge of every table of `source`, whose tables and columns are named as `target`
    /// names them. A reference that only the source declares is remapped too.
    ///
    /// # Errors
    ///
    /// If the target lacks a table, or a setting names nothing or contradicts another.
    pub fn new(source: &Schema, target: &Schema, spec: &Spec) -> Result<Self> {
        let declared = Settings::new(&with_references_of(source, target), &declarations(spec))?;
        let schema = &declared.schema;
        let by_name: HashMap<_, _> = schema.tables.iter().map(|it| (&it.name, it)).collect();
        let given = settings::by_table(source, schema, spec)?;
        let mut tables = Vec::new();
        for (table, settings) in source.tables.iter().zip(given) {
            let table = by_name.get(&table.name).ok_or_else(|| {
                Error::conflict(&table.name, "the target has no such table", "create it first")
            })?;
            tables.push(TableMerge::new(table, settings::resolve(table, settings)?));
        }
        let links = remapping::link(&mut tables, &declared)?;
        for (merge, supplied) in tables.iter_mut().zip(&source.tables) {
            settings::complete(merge, supplied)?;
            remapping::spare(merge);
        }
        let mut plan =
            Self { tables, links, groups: Vec::new(), skip_violations: spec.skip_violations };
        plan.order();
        Ok(plan)
    }

    /// `source` without the tables that `schemas` and `rows = "none"` leave out.
    ///
    /// # Errors
    ///
    /// If the spec names a schema that the source lacks, or a table that both sides lack.
    pub fn chosen_tables(source: &Schema, target: &Schema, spec: &Spec) -> Result<Schema> {
        let mut choice = Spec::new().schemas(&spec.schemas);
        for (name, settings) in &spec.tables {
            match (source.matching(name), settings.rows) {
                (Err(error), _) => drop(target.matching(name).map_err(|_| error)?),
                (Ok(_), Some(rows)) => choice = choice.table(name, TableSpec::new().rows(rows)),
                (Ok(_), None) => {}
            }
        }
        let settings = Settings::new(source, &choice)?;
        let mut chosen = settings.schema.clone();
        let mut positions = 0..;
        chosen
            .tables
            .retain(|_| positions.next().is_some_and(|it| !settings.is_fixed(it, TableRows::None)));
        Ok(chosen)
    }

    /// The position of the table that a reference points at, if the source has it.
    pub fn parent(&self, reference: &MergeReference) -> Option<usize> {
        reference.link().map(|link| self.links[link].table)
    }

    /// Whether a reference leads to one of the source's tables that are `left_out`, and to columns
    /// there that a merge would remap. The source's values then say nothing about the target's rows.
    pub fn loses_its_map(
        &self,
        reference: &MergeReference,
        target: &Schema,
        left_out: &[TableName],
    ) -> bool {
        let Parent::Outside(parent) = &reference.parent else { return false };
        let columns = reference.reference.parent_columns.iter();
        let mut open: Vec<_> = columns.map(|name| (&**parent, name.as_str())).collect();
        let mut seen = HashSet::new();
        while let Some((table, name)) = open.pop() {
            if let Some(merge) = self.tables.iter().find(|it| it.table.name == table.name) {
                let is_matched = merge.settings.key.iter().any(|it| it == name);
                if merge.remaps(name) || merge.finds() && !is_matched {
                    return true;
                }
            } else if left_out.contains(&table.name) && seen.insert((&table.name, name)) {
                let own = target.references.iter().filter(|it| it.child == table.name);
                let onward: Vec<_> =
                    own.filter_map(|it| target.get(&it.parent).zip(facing(it, name))).collect();
                let is_own_key = onward.is_empty() && table.key().is_some_and(|key| key == [name]);
                let is_numbered =
                    |it: &Column| it.generation.is_counter() || it.kind.is_integer() && is_own_key;
                if table.get(name).is_some_and(is_numbered) {
                    return true;
                }
                open.extend(onward);
            }
        }
        false
    }

    /// The references through which `columns` get values that a row cannot have in the target
    /// unless its parent is there already.
    pub fn binding(&self, table: usize, columns: &[String]) -> Vec<usize> {
        let merge = &self.tables[table];
        let binds = |column: &String, position: usize| {
            let entry = &merge.references[position];
            let parent = self.parent(entry).map(|parent| &self.tables[parent]);
            entry.reference.columns.iter().all(|it| columns.contains(it))
                || parent.is_some_and(|it| it.remaps(entry.parent_column(column)))
        };
        let each = columns.iter().flat_map(|column| {
            merge.providers_of(column).iter().copied().filter(move |&it| binds(column, it))
        });
        distinct(each)
    }

    /// The references in a table's key that lead into its own search.
    pub fn recursive(&self, table: usize) -> Vec<usize> {
        let merge = &self.tables[table];
        let mut binding = self.binding(table, &merge.settings.key);
        binding.retain(|&position| {
            let parent = self.parent(&merge.references[position]);
            parent.is_some_and(|parent| self.tables[parent].turn == merge.turn)
        });
        binding
    }

    fn order(&mut self) {
        let parents = |table: usize| -> Vec<usize> {
            self.tables[table].references.iter().filter_map(|it| self.parent(it)).collect()
        };
        let key_parents = |table: usize| -> Vec<usize> {
            let merge = &self.tables[table];
            let providers = merge.settings.key.iter().flat_map(|it| merge.providers_of(it));
            providers.filter_map(|&it| self.parent(&merge.references[it])).collect()
        };
        let all: Vec<_> = (0..self.tables.len()).collect();
        let group = |(tables, cyclic): (Vec<usize>, bool)| {
            let searches = cycles(&tables, key_parents).into_iter();
            let searches = searches.map(|(tables, repeats)| Search { tables, repeats }).collect();
            Group { tables, cyclic, searches }
        };
        self.groups = cycles(&all, parents).into_iter().map(group).collect();
        for (group, entry) in self.groups.iter().enumerate() {
            for (search, entry) in entry.searches.iter().enumerate() {
                entry.tables.iter().for_each(|&table| self.tables[table].turn = (group, search));
            }
        }
    }
}

impl TableMerge {
    fn new(table: &Table, settings: ReplicateSpec) -> Self {
        Self {
            table: table.clone(),
            settings,
            numbered: Vec::new(),
            updated: Vec::new(),
            references: Vec::new(),
            providers: BTreeMap::new(),
            referenced: Vec::new(),
            dependents: Vec::new(),
            turn: (0, 0),
        }
    }

    /// Whether rows are looked for in the target.
    pub fn finds(&self) -> bool {
        !self.settings.key.is_empty()
    }

    /// Whether rows that were not found are inserted.
    pub fn creates(&self) -> bool {
        self.settings.create != Some(false)
    }

    /// The table's own key, by which reports name a row. Empty if it has none.
    pub fn own_key(&self) -> &[String] {
        match &self.table.primary_key[..] {
            [] => self.table.key().unwrap_or_default(),
            primary_key => primary_key,
        }
    }

    /// Whether an update writes any column of the reference.
    pub fn updates(&self, reference: &MergeReference) -> bool {
        reference.reference.columns.iter().any(|column| self.updated.contains(column))
    }

    /// Whether an update can set the reference to NULL.
    pub fn update_can_null(&self, reference: &MergeReference) -> bool {
        !reference.spared.is_empty() && reference.spared.iter().all(|it| self.updated.contains(it))
    }

    /// The column with this name.
    ///
    /// # Panics
    ///
    /// If the name is not one that the plan holds for this table.
    pub fn column(&self, name: &str) -> &Column {
        self.table.get(name).expect("the plan names only columns that exist")
    }

    /// The columns that lead back to a found row in the target.
    pub(super) fn identity(&self) -> &[String] {
        self.table.key().unwrap_or(&self.settings.key)
    }

    pub(super) fn providers_of(&self, column: &str) -> &[usize] {
        self.providers.get(column).map_or(&[], Vec::as_slice)
    }

    pub(super) fn number(&self, column: &str) -> Option<usize> {
        self.numbered.iter().position(|(name, _)| name == column)
    }

    /// Whether a created row may store another value in the column than the source has.
    pub(super) fn remaps(&self, column: &str) -> bool {
        self.number(column).is_some() || self.providers.contains_key(column)
    }
}

impl MergeReference {
    /// Its link, if the source has its parent.
    pub fn link(&self) -> Option<usize> {
        match self.parent {
            Parent::Link(link) => Some(link),
            Parent::Outside(_) => None,
        }
    }

    pub(super) fn parent_column(&self, column: &str) -> &str {
        facing(&self.reference, column).expect("the column belongs to the reference")
    }
}

/// The parent's column that a child's column refers to.
pub(super) fn facing<'a>(reference: &'a Reference, column: &str) -> Option<&'a str> {
    let position = reference.columns.iter().position(|it| it == column)?;
    reference.parent_columns.get(position).map(String::as_str)
}

/// The keys and references of a spec. The rest of it chooses among the source's rows.
fn declarations(spec: &Spec) -> Spec {
    let keyed = spec.tables.iter().filter(|(_, settings)| !settings.primary_key.is_empty());
    let tables =
        keyed.map(|(name, it)| (name.clone(), TableSpec::new().primary_key(&it.primary_key)));
    Spec { tables: tables.collect(), references: spec.references.clone(), ..Spec::new() }
}

fn with_references_of(source: &Schema, target: &Schema) -> Schema {
    let identify = |reference: &Reference| {
        let mut columns = reference.columns.clone();
        columns.sort();
        (reference.child.clone(), columns)
    };
    let declared: HashSet<_> = target.references.iter().map(identify).collect();
    let mut schema = target.clone();
    for reference in source.references.iter().filter(|it| !declared.contains(&identify(it))) {
        let enforcement = Enforcement::Undeclared;
        schema.references.push(Reference { enforcement, ..reference.clone() });
    }
    schema
}

/// Splits `members` into its strongly connected parts, parents first, each with whether it is a cycle.
pub(super) fn cycles(
    members: &[usize],
    parents: impl Fn(usize) -> Vec<usize>,
) -> Vec<(Vec<usize>, bool)> {
    let nodes: HashMap<_, _> = members.iter().copied().zip(0..).collect();
    let edges = members.iter().flat_map(|member| {
        let (nodes, child) = (&nodes, nodes[member]);
        parents(*member).into_iter().filter_map(move |parent| Some((child, *nodes.get(&parent)?)))
    });
    let parts = components(members.len(), edges).into_iter().map(|part| {
        let part: Vec<_> = part.into_iter().map(|node| members[node]).collect();
        let cyclic = part.len() > 1 || parents(part[0]).contains(&part[0]);
        (part, cyclic)
    });
    parts.collect()
}

/// The items without their repeats, in order.
pub(super) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

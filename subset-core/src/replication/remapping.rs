//! Decides through which reference each column gets its new value, and in what order.
//!
//! A column may belong to several references, and a referenced column may itself refer. The new
//! values form a graph of columns and maps, which is kept free of cycles: where it would close one,
//! the reference gives the column no value and is only checked against it.

use std::collections::{HashMap, HashSet};

use petgraph::{
    algo::{has_path_connecting, kosaraju_scc},
    graph::{DiGraph, NodeIndex},
};

use super::{
    Dependent, Link, MergeReference, Parent, TableMerge,
    plan::{distinct, facing},
};
use crate::{Enforcement, Error, Reference, Result, Schema, Table, TableName, plan::Settings};

/// A table of the run, and some of its columns in the order of their names.
type Columns = (usize, Vec<String>);

/// Gives each table its references, providers and dependents, and returns the links among them.
pub(super) fn link(tables: &mut [TableMerge], declared: &Settings) -> Result<Vec<Link>> {
    let schema = &declared.schema;
    let positions: HashMap<TableName, usize> =
        tables.iter().enumerate().map(|(position, it)| (it.table.name.clone(), position)).collect();
    let mut references = gather(tables, schema, &positions)?;
    let implied: Vec<_> =
        (0..tables.len()).map(|it| implied(it, tables, &references, &positions)).collect();
    for (own, implied) in references.iter_mut().zip(implied) {
        own.extend(implied);
        own.sort_by_key(|reference| (reference.when.is_some(), reference.columns.len()));
    }
    let map_of = |reference: &Reference| -> Option<Columns> {
        let mut columns = reference.parent_columns.clone();
        columns.sort();
        Some((*positions.get(&reference.parent)?, columns))
    };
    let maps = provide(tables, &references, map_of);

    // The nth reference of any table to a map uses that map's nth copy.
    let copies = |own: &[Reference]| -> Vec<Option<(usize, usize)>> {
        let ranks: Vec<_> = own.iter().map(|it| map_of(it).map(|map| maps[&map])).collect();
        let earlier = |end: usize| ranks[..end].iter().filter(|it| **it == ranks[end]).count();
        (0..own.len()).map(|position| Some((ranks[position]?, earlier(position)))).collect()
    };
    let mut links = std::collections::BTreeMap::new();
    for own in &references {
        for (reference, copy) in own.iter().zip(copies(own)) {
            links.extend(copy.zip(map_of(reference)));
        }
    }
    let order: HashMap<_, _> = links.keys().copied().zip(0..).collect();
    for (merge, own) in tables.iter_mut().zip(references) {
        for (copy, reference) in copies(&own).into_iter().zip(own) {
            let parent = match copy {
                Some(copy) => Parent::Link(order[&copy]),
                None => Parent::Outside(Box::new(table(schema, &reference.parent)?.clone())),
            };
            let id = schema.references.iter().position(|it| *it == reference);
            let optional = id.filter(|&id| !declared.controls[id].required);
            let spared = optional.map(|id| declared.graph.edges[id].spare_columns.clone());
            merge.references.push(MergeReference {
                reference,
                parent,
                spared: spared.unwrap_or_default(),
            });
        }
    }
    Ok(links.into_values().map(|(table, columns)| Link { table, columns }).collect())
}

fn table<'a>(schema: &'a Schema, name: &TableName) -> Result<&'a Table> {
    schema.get(name).ok_or_else(|| Error::UnknownTable { name: name.to_string(), nearest: None })
}

/// Returns each table's references, and notes on each parent what refers to it.
fn gather(
    tables: &mut [TableMerge],
    schema: &Schema,
    positions: &HashMap<TableName, usize>,
) -> Result<Vec<Vec<Reference>>> {
    let mut references = vec![Vec::<Reference>::new(); tables.len()];
    for reference in &schema.references {
        let (child, parent) = (positions.get(&reference.child), positions.get(&reference.parent));
        if let Some(&parent) = parent {
            let merge = &mut tables[parent];
            merge.referenced =
                distinct(merge.referenced.iter().chain(&reference.parent_columns).cloned());
            if merge.settings.delete_missing {
                merge.dependents.push(Dependent {
                    reference: reference.clone(),
                    child: table(schema, &reference.child)?.clone(),
                    position: child.copied(),
                });
            }
        }
        let Some(&child) = child else { continue };
        let computed = |table: usize, names: &[String]| {
            names.iter().any(|it| tables[table].table.get(it).is_none_or(|it| !it.is_writable()))
        };
        // The target works out a computed column, and checks the reference if it declares it.
        if computed(child, &reference.columns) && parent.is_none() {
            continue;
        }
        if computed(child, &reference.columns)
            || parent.is_some_and(|&parent| computed(parent, &reference.parent_columns))
        {
            return Err(Error::conflict(
                reference,
                "a reference through a computed column cannot be remapped",
                "replicate the parent first, in a run of its own with `key` set to its primary key",
            ));
        }
        let repeats = |other: &Reference| {
            (&other.columns, &other.parent, &other.parent_columns, &other.when)
                == (
                    &reference.columns,
                    &reference.parent,
                    &reference.parent_columns,
                    &reference.when,
                )
        };
        if !references[child].iter().any(repeats) {
            references[child].push(reference.clone());
        }
    }
    Ok(references)
}

/// Whether the reference has no NULL whenever `column` has none.
fn is_set_with(reference: &Reference, column: &str, merge: &TableMerge) -> bool {
    reference.columns.iter().all(|other| other == column || !merge.column(other).nullable)
}

/// The references that composite ones imply. In `(tenant_id, manager_id) -> users`, `tenant_id`
/// names a tenant even in the rows that have no manager, or whose manager is new.
fn implied(
    table: usize,
    tables: &[TableMerge],
    references: &[Vec<Reference>],
    positions: &HashMap<TableName, usize>,
) -> Vec<Reference> {
    let (merge, own) = (&tables[table], &references[table]);
    let key = if merge.finds() { &merge.settings.key } else { merge.own_key() };
    let suffices = |reference: &Reference, column: &String| {
        let is_whole_in = |names: &[String]| {
            !names.contains(column) || reference.columns.iter().all(|it| names.contains(it))
        };
        reference.columns.contains(column)
            && positions.contains_key(&reference.parent)
            && is_set_with(reference, column, merge)
            && is_whole_in(key)
            && is_whole_in(&merge.settings.restrict_by)
    };
    let mut found = Vec::new();
    for reference in own {
        for column in &reference.columns {
            if reference.columns.len() > 1
                && !own.iter().any(|other| suffices(other, column))
                && let Some(origin) = origin(reference, column, references, positions)
            {
                let (child, parent) = (reference.child.clone(), origin.parent.clone());
                found.push(Reference {
                    when: reference.when.clone(),
                    enforcement: Enforcement::Undeclared,
                    ..Reference::new(child, [column], parent, &origin.parent_columns)
                });
            }
        }
    }
    distinct(found)
}

/// The reference of one column from which `column` takes its value, through composite ones.
fn origin<'a>(
    start: &'a Reference,
    column: &'a str,
    references: &'a [Vec<Reference>],
    positions: &HashMap<TableName, usize>,
) -> Option<&'a Reference> {
    let (mut open, mut seen) = (vec![(start, column)], HashSet::new());
    while let Some((reference, column)) = open.pop() {
        let (Some(&parent), Some(column)) =
            (positions.get(&reference.parent), facing(reference, column))
        else {
            continue;
        };
        if reference.columns.len() == 1 {
            return Some(reference);
        }
        if seen.insert((parent, column)) {
            let onward = references[parent].iter().filter(|it| it.when.is_none());
            open.extend(onward.map(|it| (it, column)));
        }
    }
    None
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Column(usize, String),
    Map(Columns),
}

/// Chooses the providers of each column, and ranks the maps so that each needs only earlier ones.
fn provide(
    tables: &mut [TableMerge],
    references: &[Vec<Reference>],
    map_of: impl Fn(&Reference) -> Option<Columns>,
) -> HashMap<Columns, usize> {
    let mut graph = DiGraph::<Node, ()>::new();
    let mut nodes = HashMap::<Node, NodeIndex>::new();
    let mut node = |graph: &mut DiGraph<Node, ()>, node: Node| {
        *nodes.entry(node).or_insert_with_key(|node| graph.add_node(node.clone()))
    };
    let mut offers = Vec::new();
    for (table, own) in references.iter().enumerate() {
        for (position, reference) in own.iter().enumerate() {
            let Some((parent, columns)) = map_of(reference) else { continue };
            let map = node(&mut graph, Node::Map((parent, columns.clone())));
            for column in columns {
                let column = node(&mut graph, Node::Column(parent, column));
                graph.update_edge(map, column, ());
            }
            offers.extend(reference.columns.iter().map(|column| (table, position, column, map)));
        }
    }
    // In a cycle the last offer is refused, and a counter is the best column to be left to itself.
    offers.sort_by_key(|&(table, position, column, _)| {
        (tables[table].column(column).generation.is_counter(), position)
    });
    let mut settled = HashSet::new();
    for (table, position, name, map) in offers {
        let column = node(&mut graph, Node::Column(table, name.clone()));
        if settled.contains(&column) || has_path_connecting(&graph, map, column, None) {
            continue;
        }
        graph.add_edge(column, map, ());
        tables[table].providers.entry(name.clone()).or_default().push(position);
        let reference = &references[table][position];
        if reference.when.is_none() && is_set_with(reference, name, &tables[table]) {
            settled.insert(column);
        }
    }
    let ordered = kosaraju_scc(&graph).into_iter().flatten();
    let maps = ordered.filter_map(|node| match &graph[node] {
        Node::Map(map) => Some(map.clone()),
        Node::Column(..) => None,
    });
    maps.zip(0..).collect()
}

/// Keeps key columns from becoming NULL where a parent is missing: that would match another row.
pub(super) fn spare(merge: &mut TableMerge) {
    let held = [merge.own_key(), &merge.settings.key, &merge.settings.restrict_by].concat();
    for entry in &mut merge.references {
        if entry.reference.match_full && entry.spared.iter().any(|name| held.contains(name)) {
            entry.spared.clear();
        }
        entry.spared.retain(|name| !held.contains(name));
    }
}

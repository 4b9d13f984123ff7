//! The order in which tables load with every constraint on.

use serde::{Deserialize, Serialize};

use crate::{
    Enforcement, Result, Schema, TableName,
    graph::{Acyclic, Graph, ReferenceId, components, memberships},
};

/// A cycle with at most this many optional references is searched for the fewest to hold back.
const EXHAUSTIVE_REFERENCES: usize = 12;

/// An order of inserts and updates that needs no constraint turned off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoadOrder {
    /// The inserts, parents first.
    pub groups: Vec<LoadGroup>,
    /// Columns to insert as NULL, and to fill in once every group is loaded.
    pub held_back: Vec<HeldBack>,
}

/// Tables that load in one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoadGroup {
    /// One table, unless they form a cycle in which nothing can be held back.
    pub tables: Vec<TableName>,
    /// Whether the rows refer to one another, so that foreign keys must be checked after the last
    /// of them: in one statement on PostgreSQL, with checks deferred elsewhere.
    pub cyclic: bool,
}

/// Columns of one table that are inserted as NULL and updated later.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeldBack {
    /// The table.
    pub table: TableName,
    /// The columns by which the update finds a row.
    pub key: Vec<String>,
    /// The columns that wait.
    pub columns: Vec<String>,
}

/// What to do with a table's optional references to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelfReferences {
    /// Hold them back, so that rows can go in by any number of statements.
    HoldBack,
    /// Insert them with their rows, which the engine checks together.
    Insert,
}

impl LoadOrder {
    /// Orders all of a schema's tables by its declared references.
    ///
    /// # Errors
    ///
    /// If a key or a reference names a table or column that the schema lacks.
    pub fn new(schema: &Schema, self_references: SelfReferences) -> Result<Self> {
        let schema = schema.clone().checked()?;
        let all = Graph::new(&schema);
        let declared: Vec<_> = (0..all.edges.len())
            .filter(|&id| schema.references[id].enforcement != Enforcement::Undeclared)
            .collect();
        let ends = |id: &ReferenceId| (all.edges[*id].child, all.edges[*id].parent);
        let (optional, rigid): (Vec<_>, Vec<_>) =
            declared.iter().partition(|&&id| can_wait(&schema, &all, id));

        let tables = schema.tables.len();
        let groups = components(tables, rigid.iter().map(ends));
        let group_of = memberships(&groups);
        let between = |id: &ReferenceId| (group_of[ends(id).0].0, group_of[ends(id).1].0);
        let mut cyclic = vec![false; groups.len()];
        rigid
            .iter()
            .map(between)
            .filter(|(child, parent)| child == parent)
            .for_each(|(group, _)| cyclic[group] = true);

        let mut waiting = Vec::new();
        for id in optional.iter().filter(|id| between(id).0 == between(id).1) {
            match self_references {
                SelfReferences::HoldBack if !cyclic[between(id).0] => waiting.push(*id),
                _ => cyclic[between(id).0] = true,
            }
        }
        let cycles = components(groups.len(), declared.iter().map(between));
        let cycle_of = memberships(&cycles);
        let mut inside = vec![[Vec::new(), Vec::new()]; cycles.len()];
        for (sort, ids) in [&rigid, &optional].into_iter().enumerate() {
            for id in ids {
                let (child, parent) = (cycle_of[between(id).0], cycle_of[between(id).1]);
                if child.0 == parent.0 && child != parent {
                    inside[child.0][sort].push((*id, child.1, parent.1));
                }
            }
        }
        for (members, [rigid, optional]) in cycles.iter().zip(&inside) {
            waiting.extend(break_cycles(members.len(), rigid, optional));
        }
        waiting.sort_unstable();

        let kept = declared.iter().filter(|id| waiting.binary_search(id).is_err());
        let group = |position: &usize| LoadGroup {
            tables: groups[*position]
                .iter()
                .map(|&table| schema.tables[table].name.clone())
                .collect(),
            cyclic: cyclic[*position],
        };
        let ordered =
            components(groups.len(), kept.map(between)).concat().iter().map(group).collect();
        let held_back = schema.tables.iter().zip(&all.upward).filter_map(|(table, references)| {
            let waits = references.iter().filter(|id| waiting.binary_search(id).is_ok());
            let names: Vec<_> = waits.flat_map(|&id| &all.edges[id].spare_columns).collect();
            let columns =
                table.columns.iter().map(|column| &column.name).filter(|name| names.contains(name));
            let held = HeldBack {
                table: table.name.clone(),
                key: table.key()?.to_vec(),
                columns: columns.cloned().collect(),
            };
            (!held.columns.is_empty()).then_some(held)
        });
        Ok(Self { groups: ordered, held_back: held_back.collect() })
    }
}

/// Whether the reference can be NULL for a while, and an update can then find the row.
fn can_wait(schema: &Schema, graph: &Graph, id: ReferenceId) -> bool {
    let edge = &graph.edges[id];
    let table = &schema.tables[edge.child];
    let checked = table.checks.iter().flat_map(|check| &check.columns);
    let colliding = table
        .indexes
        .iter()
        .filter(|index| index.unique && index.nulls_collide)
        .flat_map(|index| &index.columns);
    !edge.spare_columns.is_empty()
        && table.key().is_some()
        && !checked.chain(colliding).any(|column| edge.spare_columns.contains(column))
}

type CycleEdge = (ReferenceId, usize, usize);

/// The optional references to leave out so that no cycle remains: the fewest where a search is
/// cheap, and otherwise a set from which none can be put back.
fn break_cycles(nodes: usize, rigid: &[CycleEdge], optional: &[CycleEdge]) -> Vec<ReferenceId> {
    let refused_after = |first: u32| {
        let mut graph = Acyclic::new(nodes);
        let mut edges: Vec<_> = optional.iter().enumerate().collect();
        edges.sort_by_key(|(position, _)| {
            *position >= EXHAUSTIVE_REFERENCES || first >> position & 1 == 0
        });
        let edges = rigid.iter().chain(edges.into_iter().map(|(_, edge)| edge));
        edges
            .filter(|(_, child, parent)| !graph.try_add(*child, *parent))
            .map(|edge| edge.0)
            .collect::<Vec<_>>()
    };
    let searched = optional.len() <= EXHAUSTIVE_REFERENCES && nodes <= 4 * EXHAUSTIVE_REFERENCES;
    let choices = if searched { 1 << optional.len() } else { 1 };
    (0..choices).map(refused_after).min_by_key(Vec::len).unwrap_or_default()
}

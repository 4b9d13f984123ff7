//! A schema's references by position, and the graph algorithms that planning shares.
//!
//! Nothing here recurses, so a chain of thousands of tables needs no deep stack.

use std::collections::{HashMap, HashSet};

use fixedbitset::FixedBitSet;
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use crate::{Reference, Schema};

/// A table's position in [`Schema::tables`].
pub(crate) type TableId = usize;
/// A reference's position in [`Schema::references`].
pub(crate) type ReferenceId = usize;

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    pub edges: Vec<Edge>,
    /// For each table, the references in which it is the child.
    pub upward: Vec<Vec<ReferenceId>>,
    /// For each table, the references in which it is the parent.
    pub downward: Vec<Vec<ReferenceId>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub child: TableId,
    pub parent: TableId,
    /// No row can leave the reference unset.
    pub always_set: bool,
    /// The columns to set to NULL to unset it. Empty if that cannot be done.
    pub spare_columns: Vec<String>,
}

impl Graph {
    /// `schema` must be [checked](Schema::checked).
    pub fn new(schema: &Schema) -> Self {
        let positions: HashMap<_, _> =
            schema.tables.iter().map(|table| &table.name).zip(0..).collect();
        let mut upward = vec![Vec::new(); schema.tables.len()];
        let mut downward = upward.clone();
        let mut pointed_at = HashSet::new();
        let mut uses: HashMap<_, usize> = HashMap::new();
        for (id, reference) in schema.references.iter().enumerate() {
            upward[positions[&reference.child]].push(id);
            downward[positions[&reference.parent]].push(id);
            pointed_at
                .extend(reference.parent_columns.iter().map(|column| (&reference.parent, column)));
            for column in &reference.columns {
                *uses.entry((&reference.child, column)).or_default() += 1;
            }
        }
        let edge = |reference: &Reference| {
            let child = positions[&reference.child];
            let columns =
                || reference.columns.iter().filter_map(|name| schema.tables[child].get(name));
            let mut spare: Vec<_> = columns()
                .filter(|column| column.nullable && column.is_writable())
                .filter(|column| !pointed_at.contains(&(&reference.child, &column.name)))
                .map(|column| column.name.clone())
                .collect();
            let unshared = |name: &String| uses[&(&reference.child, name)] == 1;
            if reference.match_full {
                if spare.len() < reference.columns.len() {
                    spare.clear();
                }
            } else if spare.iter().any(unshared) {
                spare.retain(unshared);
            }
            let always_set = reference.when.is_none() && columns().all(|column| !column.nullable);
            Edge { child, parent: positions[&reference.parent], always_set, spare_columns: spare }
        };
        Self { edges: schema.references.iter().map(edge).collect(), upward, downward }
    }
}

/// The strongly connected components of nodes `0..nodes`. Each is sorted, and comes after those
/// that its edges lead to.
pub(crate) fn components(
    nodes: usize,
    edges: impl IntoIterator<Item = (usize, usize)>,
) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::with_capacity(nodes, 0);
    for _ in 0..nodes {
        graph.add_node(());
    }
    graph.extend_with_edges(edges);
    let sorted = |component: Vec<petgraph::graph::NodeIndex<usize>>| {
        let mut members: Vec<_> = component.into_iter().map(|node| node.index()).collect();
        members.sort_unstable();
        members
    };
    kosaraju_scc(&graph).into_iter().map(sorted).collect()
}

/// For each node, its component's position and its own position in that component.
pub(crate) fn memberships(components: &[Vec<usize>]) -> Vec<(usize, usize)> {
    let mut memberships = vec![(0, 0); components.iter().map(Vec::len).sum()];
    for (component, members) in components.iter().enumerate() {
        for (position, &node) in members.iter().enumerate() {
            memberships[node] = (component, position);
        }
    }
    memberships
}

/// Marks every node that `next` leads to from the marked ones.
pub(crate) fn spread<I: IntoIterator<Item = usize>>(
    marked: &mut [bool],
    next: impl Fn(usize) -> I,
) {
    let mut waiting: Vec<_> = (0..marked.len()).filter(|&node| marked[node]).collect();
    while let Some(node) = waiting.pop() {
        waiting.extend(
            next(node).into_iter().filter(|&other| !std::mem::replace(&mut marked[other], true)),
        );
    }
}

/// A graph that takes only the edges that close no cycle.
pub(crate) struct Acyclic {
    reaches: Vec<FixedBitSet>,
}

impl Acyclic {
    pub fn new(nodes: usize) -> Self {
        let itself = |node| {
            let mut reached = FixedBitSet::with_capacity(nodes);
            reached.insert(node);
            reached
        };
        Self { reaches: (0..nodes).map(itself).collect() }
    }

    /// Whether the edge was taken.
    pub fn try_add(&mut self, child: usize, parent: usize) -> bool {
        if self.reaches[parent].contains(child) {
            return false;
        }
        if !self.reaches[child].contains(parent) {
            let above = self.reaches[parent].clone();
            self.reaches
                .iter_mut()
                .filter(|reached| reached.contains(child))
                .for_each(|reached| reached.union_with(&above));
        }
        true
    }
}

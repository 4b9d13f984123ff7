//! The flow graph of one filter: the references that it travels down, and their ranks.

use std::collections::{BTreeMap, VecDeque};

use super::settings::Settings;
use crate::{
    Follow, Mode, TableRows,
    graph::{Acyclic, ReferenceId, TableId, components, memberships},
};

pub(crate) struct Flow {
    /// The filtered table.
    pub root: TableId,
    pub below: BTreeMap<TableId, Below>,
}

/// How a table below the filter leads to it.
pub(crate) struct Below {
    /// The references that start a chain, in groups of equal rank, best first.
    pub ranked: Vec<Vec<ReferenceId>>,
    /// Every row has a chain.
    pub always_reaches: bool,
    /// The length of the longest chain.
    pub depth: usize,
}

/// The best chains from a table to the filter: those with the fewest audit references.
#[derive(Clone, Copy)]
struct Chains {
    audits: usize,
    any_required: bool,
    shortest: usize,
}

impl Flow {
    pub fn new(settings: &Settings, root: TableId) -> Self {
        let edges = &settings.graph.edges;
        let kept = kept_references(settings, root);
        let mut by_child: BTreeMap<TableId, Vec<ReferenceId>> = BTreeMap::new();
        kept.iter().for_each(|&id| by_child.entry(edges[id].child).or_default().push(id));

        let mut flow = Self { root, below: BTreeMap::new() };
        let mut best =
            BTreeMap::from([(root, Chains { audits: 0, any_required: true, shortest: 0 })]);
        let parents_first = components(
            settings.tables.len(),
            kept.iter().map(|&id| (edges[id].child, edges[id].parent)),
        );
        for table in parents_first.concat() {
            let extend = |&id: &ReferenceId| {
                let above = best.get(&edges[id].parent)?;
                let chains = Chains {
                    audits: above.audits + usize::from(settings.controls[id].audit),
                    any_required: above.any_required && carries_as_required(settings, id),
                    shortest: above.shortest + 1,
                };
                Some((id, chains))
            };
            let mut starts: Vec<_> =
                by_child.get(&table).into_iter().flatten().filter_map(extend).collect();
            let rank = |chains: &Chains| {
                (chains.audits, if chains.any_required { 0 } else { chains.shortest })
            };
            starts.sort_by_key(|(id, chains)| (rank(chains), *id));
            let Some(&(_, first)) = starts.first() else { continue };
            let tied = starts.iter().filter(|(_, chains)| chains.audits == first.audits);
            best.insert(
                table,
                Chains {
                    shortest: tied
                        .map(|(_, chains)| chains.shortest)
                        .fold(first.shortest, usize::min),
                    ..first
                },
            );

            let standing = |(id, chains): &(ReferenceId, Chains)| {
                (!names_the_tenant(settings, *id, root), rank(chains))
            };
            starts.sort_by_key(standing);
            let groups = starts.chunk_by(|left, right| standing(left) == standing(right));
            let parent_depth =
                |id: ReferenceId| flow.below.get(&edges[id].parent).map_or(0, |below| below.depth);
            let below = Below {
                ranked: groups.map(|group| group.iter().map(|(id, _)| *id).collect()).collect(),
                always_reaches: starts
                    .iter()
                    .any(|(id, _)| edges[*id].always_set && flow.always_reaches(edges[*id].parent)),
                depth: 1 + starts.iter().map(|(id, _)| parent_depth(*id)).fold(0, usize::max),
            };
            flow.below.insert(table, below);
        }
        flow
    }

    /// Whether every row of the table is in the filtered table or has a chain to it.
    pub fn always_reaches(&self, table: TableId) -> bool {
        table == self.root || self.below.get(&table).is_some_and(|below| below.always_reaches)
    }
}

/// Were such a reference outranked, another tenant's row could be copied with its tenant erased.
fn names_the_tenant(settings: &Settings, id: ReferenceId, root: TableId) -> bool {
    let columns = &settings.schema.references[id].columns;
    settings.mode == Mode::TopDown
        && settings.graph.edges[id].parent == root
        && !settings.controls[id].audit
        && matches!(&columns[..], [only] if only.to_lowercase().contains("tenant"))
}

fn carries_as_required(settings: &Settings, id: ReferenceId) -> bool {
    settings.controls[id].required && settings.schema.references[id].when.is_none()
}

/// The references of the flow graph whose parents can lead to `root`. The others close no cycle
/// with these, so they do not matter.
fn kept_references(settings: &Settings, root: TableId) -> Vec<ReferenceId> {
    let edges = &settings.graph.edges;
    let may_carry = |id: &ReferenceId| {
        settings.controls[*id].follow != Follow::Never
            && settings.tables[edges[*id].child].rows.is_none()
            && !settings.is_fixed(edges[*id].parent, TableRows::None)
    };
    let mut distances = BTreeMap::from([(root, 0)]);
    let mut waiting = VecDeque::from([(root, 0)]);
    let mut candidates = Vec::new();
    while let Some((parent, distance)) = waiting.pop_front() {
        for id in settings.graph.downward[parent].iter().copied().filter(may_carry) {
            candidates.push(id);
            distances.entry(edges[id].child).or_insert_with(|| {
                waiting.push_back((edges[id].child, distance + 1));
                distance + 1
            });
        }
    }
    candidates.sort_by_cached_key(|&id| {
        let reference = &settings.schema.references[id];
        let goes_first = carries_as_required(settings, id) && !settings.controls[id].audit;
        (
            !goes_first,
            distances[&edges[id].parent],
            &reference.child,
            &reference.parent,
            &reference.columns,
            id,
        )
    });

    let cycles = components(
        settings.tables.len(),
        candidates.iter().map(|&id| (edges[id].child, edges[id].parent)),
    );
    let cycle_of = memberships(&cycles);
    let mut graphs = BTreeMap::new();
    candidates.retain(|&id| {
        let (child, parent) = (cycle_of[edges[id].child], cycle_of[edges[id].parent]);
        child.0 != parent.0
            || graphs
                .entry(child.0)
                .or_insert_with(|| Acyclic::new(cycles[child.0].len()))
                .try_add(child.1, parent.1)
    });
    candidates
}

//! Adds to the chosen rows the ones that they need.

use super::{
    choose::Eligible,
    condition::Condition,
    sets::{Extent, Growth, Purpose, RowSet, SetId, add},
    settings::Settings,
};
use crate::{
    Mode, TableRows,
    graph::{ReferenceId, TableId, spread},
};

/// Each table's copied rows.
pub(crate) fn extend(
    settings: &Settings,
    eligible: &Eligible,
    sets: &mut Vec<RowSet>,
) -> Vec<Extent> {
    let tables = 0..settings.tables.len();
    let edges = &settings.graph.edges;
    let start = |table: TableId| match (settings.tables[table].rows, eligible.chosen[table]) {
        (Some(TableRows::None), _) => Extent::NOTHING,
        (Some(TableRows::All), _) => Extent::Whole,
        (None, Some(chosen)) => Extent::of(chosen),
        (None, None) if settings.mode == Mode::Related => Extent::NOTHING,
        (None, None) => Extent::Whole,
    };
    let mut extents: Vec<_> = tables.clone().map(start).collect();

    let can_grow = |table: TableId| match settings.mode {
        Mode::TopDown => eligible.spare[table].is_some(),
        Mode::Related => settings.tables[table].rows.is_none(),
        Mode::Independent => false,
    };
    let pulls = |table: TableId| {
        let upward =
            settings.graph.upward[table].iter().filter(|&&id| !settings.controls[id].nullify);
        let downward = settings.graph.downward[table]
            .iter()
            .filter(|&&id| settings.controls[id].bring_children);
        let upward =
            upward.map(|&id| Pull { id, into: edges[id].parent, link: Condition::PointedAt });
        let downward =
            downward.map(|&id| Pull { id, into: edges[id].child, link: Condition::Points });
        upward.chain(downward).filter(|pull| can_grow(pull.into))
    };
    let mut has_rows: Vec<_> = extents.iter().map(|extent| *extent != Extent::NOTHING).collect();
    spread(&mut has_rows, |table| pulls(table).map(|pull| pull.into));

    // Chosen rows often point only at chosen rows. Such a pull finds nothing unless their table grows.
    let is_idle = |table: TableId, pull: &Pull| {
        let points = |(child, parent): (SetId, SetId)| {
            sets[child].condition.conjuncts().contains(&Condition::Points(pull.id, parent))
        };
        edges[pull.id].child == table
            && pull.into != table
            && eligible.chosen[table].zip(eligible.chosen[pull.into]).is_some_and(points)
    };
    let mut grows = vec![false; tables.len()];
    for table in tables.clone().filter(|&table| has_rows[table]) {
        pulls(table).filter(|pull| !is_idle(table, pull)).for_each(|pull| grows[pull.into] = true);
    }
    spread(&mut grows, |table| pulls(table).map(|pull| pull.into));
    let mut active = Vec::new();
    for table in tables.clone().filter(|&table| has_rows[table]) {
        active.extend(
            pulls(table)
                .filter(|pull| grows[table] || !is_idle(table, pull))
                .map(|pull| (table, pull)),
        );
    }

    for table in tables.clone().filter(|&table| grows[table]) {
        let growth = Some(Growth { seed: eligible.chosen[table], links: Vec::new() });
        let condition = eligible.spare[table].map_or(Condition::Always, Condition::Within);
        extents[table] = Extent::of(add(
            sets,
            RowSet { growth, condition, ..RowSet::new(table, Purpose::Copied) },
        ));
    }
    let mut copied: Vec<_> = extents.iter().map(|extent| extent.sets().first().copied()).collect();
    for (table, pull) in active {
        let source =
            *copied[table].get_or_insert_with(|| add(sets, RowSet::new(table, Purpose::All)));
        if let Some(growth) = copied[pull.into].and_then(|set| sets[set].growth.as_mut()) {
            growth.links.push((pull.link)(pull.id, source));
        }
    }
    extents
}

/// A way in which one table's copied rows bring rows of another.
struct Pull {
    id: ReferenceId,
    into: TableId,
    link: fn(ReferenceId, SetId) -> Condition,
}

//! Decides which sets are fetched, with which keys, and in what order.

use super::{
    condition::Condition,
    sets::{Projection, Purpose, RowSet, SetId},
    settings::identity,
};
use crate::{
    Schema,
    graph::{components, spread},
};

/// A set that would expand to more subqueries than this is fetched instead. Stacked diamonds would
/// otherwise double a query at each level.
const MAX_SUBQUERIES: usize = 8;

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// Fetch these sets. If `cyclic`, they depend on one another and go on to a fixed point.
    Fetch { sets: Vec<SetId>, cyclic: bool },
    /// Go back to the first step if rows were adopted since this one was last passed.
    RepeatIfAdopted,
}

/// The keys that a test reads from its set. `None` if the table's rows cannot be told apart.
pub(crate) fn projection(schema: &Schema, sets: &[RowSet], test: &Condition) -> Option<Projection> {
    match *test {
        Condition::Points(id, _) => {
            Some(Projection { columns: schema.references[id].parent_columns.clone(), when: None })
        }
        Condition::PointedAt(id, _) => {
            let reference = &schema.references[id];
            Some(Projection {
                columns: reference.columns.clone(),
                when: reference.when.is_some().then_some(id),
            })
        }
        Condition::Within(set) => {
            Some(Projection { columns: identity(&schema.tables[sets[set].table])?, when: None })
        }
        _ => None,
    }
}

/// Gives each set its projections, and returns the steps. `roots` are the conditions that the
/// final queries use.
pub(crate) fn schedule(schema: &Schema, sets: &mut [RowSet], roots: &[Condition]) -> Vec<Step> {
    let root_tests = || roots.iter().flat_map(Condition::tests);
    let mut live = vec![false; sets.len()];
    root_tests().filter_map(Condition::set).for_each(|set| live[set] = true);
    spread(&mut live, |set| sets[set].dependencies());

    // Adopted rows start empty and feed back by a repeat of the whole, so they are in no cycle here.
    let is_adopted: Vec<_> = sets.iter().map(|set| set.purpose == Purpose::Adopted).collect();
    let waits_for = |set: SetId| {
        sets[set]
            .dependencies()
            .filter(|&other| is_adopted[set] || !is_adopted[other])
            .collect::<Vec<_>>()
    };
    let waits: Vec<_> = (0..sets.len()).map(waits_for).collect();
    let mut groups = components(
        sets.len(),
        waits
            .iter()
            .enumerate()
            .flat_map(|(set, others)| others.iter().map(move |&other| (set, other))),
    );
    groups.retain(|group| live[group[0]]);
    let is_cyclic = |group: &[SetId]| group.len() > 1 || waits[group[0]].contains(&group[0]);

    // For a set that stays on the server, the subqueries that one use of it costs.
    let mut subqueries = vec![None; sets.len()];
    let mut wanted = Vec::new();
    for group in &groups {
        for &id in group {
            let set = &sets[id];
            let cost = 1 + set.dependencies().filter_map(|other| subqueries[other]).sum::<usize>();
            if set.purpose.prefers_subquery() && !is_cyclic(group) && cost <= MAX_SUBQUERIES {
                subqueries[id] = Some(cost);
            } else if set.filtered || set.growth.is_some() {
                wanted.push(Condition::Within(id));
            }
            // With its own keys at hand, a growing set need not look up the rows that it has.
            wanted.extend(set.links().iter().filter_map(|link| match link {
                Condition::PointedAt(reference, _) => Some(Condition::Points(*reference, id)),
                _ => None,
            }));
        }
    }
    let tests = groups.iter().flatten().flat_map(|&set| sets[set].tests()).chain(root_tests());
    wanted.extend(tests.filter(|test| !matches!(test, Condition::Within(_))).cloned());
    for test in wanted {
        if let Some((set, keys)) =
            test.set().filter(|&set| subqueries[set].is_none()).zip(projection(schema, sets, &test))
        {
            include(&mut sets[set], keys);
        }
    }
    for &set in groups.iter().flatten() {
        if let Some(seed) = sets[set].seed() {
            sets[set]
                .projections
                .clone()
                .into_iter()
                .for_each(|keys| include(&mut sets[seed], keys));
        }
    }

    let mut before_repeat =
        is_adopted.iter().zip(&live).map(|(adopted, live)| *adopted && *live).collect::<Vec<_>>();
    let repeats = before_repeat.contains(&true);
    spread(&mut before_repeat, |set| waits[set].iter().copied());
    let mut phases = [Vec::new(), Vec::new(), Vec::new(), Vec::new()];
    phases[2].extend(repeats.then_some(Step::RepeatIfAdopted));
    for mut group in groups {
        let cyclic = is_cyclic(&group);
        let phase = if !before_repeat[group[0]] { 3 } else { usize::from(is_adopted[group[0]]) };
        group.retain(|&set| sets[set].is_fetched());
        group.sort_by_key(|&set| sets[set].depth);
        phases[phase].extend((!group.is_empty()).then_some(Step::Fetch { sets: group, cyclic }));
    }
    phases.concat()
}

fn include(set: &mut RowSet, keys: Projection) {
    if !set.projections.contains(&keys) {
        set.projections.push(keys);
    }
}

//! Decides, from row numbers alone, what a missing parent does to the rows that need it.

use std::collections::HashMap;

use subset_core::replication::ReplicationPlan;

use super::SkippedViolation;

/// What becomes of one of the source's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    /// Neither found nor created.
    Absent,
    /// To be created.
    New,
    /// Found, and not to be written.
    Settled,
    /// Found, and to be written if it differs.
    MayDiffer,
    /// Found, and not written because a parent is missing.
    Withheld,
}

/// Rows whose parent under one reference was not found in the target.
pub(super) struct Orphans {
    pub table: usize,
    pub reference: usize,
    /// Each row's place, and its parent's if the source has that.
    pub rows: Vec<(usize, Option<usize>)>,
}

/// Those among some orphans that stop the run.
pub(super) struct Unmet<'a> {
    pub orphans: &'a Orphans,
    pub rows: Vec<usize>,
    pub missing: &'static str,
    pub remedy: &'static str,
}

/// Fails if a row to be written has no parent, or with `skip_violations` changes the row's fate.
pub(super) fn settle<'a>(
    plan: &ReplicationPlan,
    fates: &mut [Vec<Fate>],
    orphans: &'a [Orphans],
) -> Result<Vec<SkippedViolation>, Unmet<'a>> {
    // A parent that is skipped later takes the rows that wait on it along.
    let mut waiting = HashMap::<(usize, usize), Vec<(usize, usize)>>::new();
    let mut lost = Vec::new();
    for (position, entry) in orphans.iter().enumerate() {
        let merge = &plan.tables[entry.table];
        let reference = &merge.references[entry.reference];
        let is_in_key = plan.binding(entry.table, &merge.settings.key).contains(&entry.reference);
        let is_updated = merge.updates(reference);
        let (mut lacking, mut uncreated) = (Vec::new(), Vec::new());
        for &(row, parent) in &entry.rows {
            let fate = fates[entry.table][row];
            let is_written = fate == Fate::New || fate == Fate::MayDiffer && is_updated;
            match plan.parent(reference).zip(parent) {
                Some(parent) if is_written && fates[parent.0][parent.1] == Fate::New => {
                    waiting.entry(parent).or_default().push((position, row));
                    continue;
                }
                Some(_) => uncreated.extend(is_written.then_some(row)),
                None => lacking.extend((is_written || is_in_key).then_some(row)),
            }
            lost.extend(is_written.then_some((position, row)));
        }
        let violation =
            |rows, missing, remedy| Err(Unmet { orphans: entry, rows, missing, remedy });
        // The twin of a row whose key cannot be remapped would be taken for missing.
        if !lacking.is_empty() && is_in_key && merge.settings.delete_missing {
            let remedy = "add the parent, without which `delete_missing` cannot tell what to keep";
            return violation(lacking, "the source lacks", remedy);
        } else if !lacking.is_empty() && !plan.skip_violations {
            let missing = match reference.link() {
                Some(_) => "the source lacks",
                None => "the target lacks",
            };
            return violation(lacking, missing, "add the parent, or set skip_violations");
        } else if !uncreated.is_empty() && !plan.skip_violations {
            let remedy = "let its table's settings create it, or set skip_violations";
            return violation(uncreated, "is neither found in the target nor created", remedy);
        }
    }

    let mut counts = vec![(0, 0); orphans.len()];
    let mut nulled = Vec::new();
    while let Some((position, row)) = lost.pop() {
        let entry = &orphans[position];
        let merge = &plan.tables[entry.table];
        let reference = &merge.references[entry.reference];
        let fate = &mut fates[entry.table][row];
        match *fate {
            Fate::New if reference.spared.is_empty() => {
                *fate = Fate::Absent;
                counts[position].0 += 1;
                lost.extend(waiting.remove(&(entry.table, row)).unwrap_or_default());
            }
            Fate::MayDiffer if !merge.update_can_null(reference) => {
                *fate = Fate::Withheld;
                counts[position].0 += 1;
            }
            _ => nulled.push((position, row)),
        }
    }
    for (position, row) in nulled {
        let fate = fates[orphans[position].table][row];
        counts[position].1 += u64::from(matches!(fate, Fate::New | Fate::MayDiffer));
    }
    let acted = orphans.iter().zip(counts).filter(|(_, counts)| *counts != (0, 0));
    let report = |(entry, (skipped, nulled)): (&Orphans, _)| {
        let reference = plan.tables[entry.table].references[entry.reference].reference.clone();
        SkippedViolation { reference, skipped, nulled }
    };
    Ok(acted.map(report).collect())
}

/// A table's position and a row's place in it.
pub(super) type Place = (usize, usize);

/// Given which rows' keys refer to which, a row that lies on or below a cycle, or more than
/// `most_levels` deep. A later run could not find it again.
pub(super) fn unfindable(
    children_and_parents: &[(Place, Place)],
    most_levels: u32,
) -> Option<Place> {
    let mut unresolved = HashMap::<Place, usize>::new();
    let mut children = HashMap::<Place, Vec<Place>>::new();
    for &(child, parent) in children_and_parents.iter().filter(|(child, parent)| child != parent) {
        *unresolved.entry(child).or_default() += 1;
        children.entry(parent).or_default().push(child);
    }
    let mut level: Vec<_> =
        children.keys().filter(|it| !unresolved.contains_key(it)).copied().collect();
    for _ in 1..most_levels {
        let reached = level.iter().filter_map(|parent| children.get(parent)).flatten();
        let is_resolved = |child: &Place| {
            unresolved.get_mut(child).is_some_and(|parents| {
                *parents -= 1;
                *parents == 0
            })
        };
        level = reached.copied().filter(is_resolved).collect();
    }
    unresolved.into_iter().filter(|(_, parents)| *parents > 0).map(|(row, _)| row).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edges(pairs: &[(usize, usize)]) -> Vec<(Place, Place)> {
        pairs.iter().map(|&(child, parent)| ((0, child), (0, parent))).collect()
    }

    #[test]
    fn a_tree_is_findable_down_to_the_last_level() {
        let chain = edges(&[(0, 0), (1, 0), (2, 1), (2, 0)]);
        assert_eq!((unfindable(&chain, 3), unfindable(&chain, 2)), (None, Some((0, 2))));
    }

    #[test]
    fn a_cycle_is_not() {
        assert_eq!(unfindable(&edges(&[(1, 0), (2, 3), (3, 2)]), 100), Some((0, 2)));
    }
}

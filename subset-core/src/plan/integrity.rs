//! Decides what happens to each reference that could leave the subset: its row is skipped, it
//! becomes NULL, or the run fails.

use super::{
    condition::Condition,
    sets::{Extent, Purpose, RowSet, add},
    settings::Settings,
};
use crate::{
    Enforcement, Error, Mode, Result, TableRows,
    graph::{ReferenceId, spread},
};

/// What keeps one reference from dangling. Each condition is on the child's copied rows.
#[derive(Clone, Debug)]
pub(crate) struct Guard {
    /// The reference keeps its value where this holds. `Always` if it is never set to NULL.
    pub stays: Condition,
    /// A violation: the source lacks the parent.
    pub orphaned: Condition,
    /// A violation: a filter excludes the parent.
    pub excluded: Condition,
}

pub(crate) struct Integrity<'a> {
    pub settings: &'a Settings,
    pub skip_violations: bool,
    /// Each table's rows before any is skipped.
    pub copied: &'a [Extent],
}

impl Integrity<'_> {
    /// Each table's final rows, and each reference's guard.
    pub fn secure(&self, sets: &mut Vec<RowSet>) -> Result<(Vec<Extent>, Vec<Guard>)> {
        let settings = self.settings;
        let edges = &settings.graph.edges;
        let mut risks = Vec::new();
        for (id, edge) in edges.iter().enumerate() {
            if settings.controls[id].required
                && self.copied[edge.child] != Extent::NOTHING
                && settings.is_fixed(edge.parent, TableRows::None)
            {
                let (state, remedy) = match settings.included[edge.parent] {
                    true => (
                        "has rows = \"none\"",
                        "give the child rows = \"none\" too, or copy the parent",
                    ),
                    false => (
                        "is outside `schemas`",
                        "add the parent's schema, or give the child rows = \"none\"",
                    ),
                };
                return Err(Error::conflict(
                    &settings.schema.references[id],
                    format!("it is required, but its parent {state}"),
                    remedy,
                ));
            }
            let exposed = !self.always_inside(id, sets);
            risks.push((exposed && self.may_leave(id), exposed && self.may_be_orphan(id)));
        }

        let mut loses_rows = vec![false; self.copied.len()];
        if self.skip_violations {
            let at_risk = (0..edges.len())
                .filter(|&id| settings.controls[id].required && risks[id] != (false, false));
            at_risk.for_each(|id| loses_rows[edges[id].child] = true);
            spread(&mut loses_rows, |table| {
                settings.requiring(table).filter(|&child| self.copied[child] != Extent::NOTHING)
            });
        }
        let mut kept = self.copied.to_vec();
        for table in (0..kept.len()).filter(|&table| loses_rows[table]) {
            let depth = if kept[table] == Extent::Whole { usize::MAX } else { 0 };
            kept[table] = Extent::of(add(
                sets,
                RowSet {
                    depth,
                    condition: kept[table].condition(),
                    ..RowSet::new(table, Purpose::Kept)
                },
            ));
        }

        let mut guards = Vec::new();
        for (id, (edge, (may_leave, may_be_orphan))) in edges.iter().zip(risks).enumerate() {
            let is_set = Condition::is_set(&settings.graph, id);
            let inside = match &kept[edge.parent] {
                Extent::Whole => Condition::HasParent(id),
                Extent::Sets(parents) => {
                    Condition::any(parents.iter().map(|&set| Condition::Points(id, set)))
                }
            };
            let stays = Condition::any([is_set.clone().negated(), inside.clone()]);
            let mut guard = Guard {
                stays: Condition::Always,
                orphaned: Condition::Never,
                excluded: Condition::Never,
            };
            if self.skip_violations {
                let at_risk = may_leave
                    || may_be_orphan
                    || loses_rows[edge.parent] && kept[edge.child] != Extent::NOTHING;
                match kept[edge.child].sets() {
                    _ if !at_risk => {}
                    [set] if settings.controls[id].required => {
                        let set = &mut sets[*set];
                        set.condition = Condition::all([set.condition.clone(), stays]);
                        set.needs.extend(loses_rows[edge.parent].then_some(inside));
                    }
                    _ => guard.stays = stays,
                }
            } else {
                if may_be_orphan {
                    guard.orphaned = Condition::all([is_set, Condition::HasParent(id).negated()]);
                }
                if may_leave && (settings.mode != Mode::Independent || self.is_cut(id)) {
                    guard.stays = stays;
                } else if may_leave {
                    let trusted =
                        settings.schema.references[id].enforcement == Enforcement::Trusted;
                    guard.excluded = Condition::all(
                        [stays.negated()]
                            .into_iter()
                            .chain((!trusted).then_some(Condition::HasParent(id))),
                    );
                }
            }
            guards.push(guard);
        }
        Ok((kept, guards))
    }

    /// The spec says that the reference is to become NULL rather than have its parent.
    fn is_cut(&self, id: ReferenceId) -> bool {
        self.settings.controls[id].nullify
            || self.settings.is_fixed(self.settings.graph.edges[id].parent, TableRows::None)
    }

    /// Whether the mode can copy a row without its parent.
    fn may_leave(&self, id: ReferenceId) -> bool {
        let by_mode = match self.settings.mode {
            Mode::TopDown => !self.settings.controls[id].required,
            Mode::Related => false,
            Mode::Independent => true,
        };
        self.copied[self.settings.graph.edges[id].parent] != Extent::Whole
            && (by_mode || self.is_cut(id))
    }

    fn may_be_orphan(&self, id: ReferenceId) -> bool {
        match self.settings.schema.references[id].enforcement {
            Enforcement::Trusted => false,
            Enforcement::Untrusted => true,
            Enforcement::Undeclared => self.skip_violations,
        }
    }

    /// Whether the child's rows were all chosen for pointing at chosen rows of the parent.
    fn always_inside(&self, id: ReferenceId, sets: &[RowSet]) -> bool {
        let points_in = |test: &Condition| matches!(test, Condition::Points(by, set) if *by == id && sets[*set].purpose == Purpose::Chosen);
        let child = &self.copied[self.settings.graph.edges[id].child];
        *child != Extent::Whole
            && child.sets().iter().all(|&set| sets[set].condition.conjuncts().iter().any(points_in))
    }
}

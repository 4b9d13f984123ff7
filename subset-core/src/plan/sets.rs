//! Named sets of rows, each defined over others. A plan's selection is a program of these.

use super::condition::Condition;
use crate::graph::{ReferenceId, TableId};

/// A set's position in its plan.
pub(crate) type SetId = usize;

#[derive(Clone, Debug)]
pub(crate) struct RowSet {
    pub table: TableId,
    pub purpose: Purpose,
    /// Sets in a cycle are first fetched in this order, so that the narrow ones lead.
    pub depth: usize,
    /// Whether the table's own filter applies. Such a set is evaluated once and then only shrinks.
    pub filtered: bool,
    /// What each row meets. For a growing set, what each row added by a link meets.
    pub condition: Condition,
    /// The tests in `condition` that no row can do without: when a parent leaves, its children do.
    pub needs: Vec<Condition>,
    pub growth: Option<Growth>,
    /// The keys that are fetched for it. With none, queries spell out its definition instead.
    pub projections: Vec<Projection>,
}

/// The smallest set that holds the seed and every row that a link leads to.
#[derive(Clone, Debug)]
pub(crate) struct Growth {
    pub seed: Option<SetId>,
    /// `Points` and `PointedAt` tests.
    pub links: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Every row.
    All,
    /// Rows that pass the table's own filter.
    Passing,
    /// Eligible rows that the mode starts from.
    Chosen,
    /// Rows with no chain to a filter.
    Unjudged,
    /// Eligible rows that come only if they are needed.
    Spare,
    /// Rows that `follow = "always"` leads down to.
    Adopted,
    /// Chosen rows and the rows that are needed.
    Copied,
    /// Copied rows that `skip_violations` leaves.
    Kept,
}

impl Purpose {
    /// Such a set may be most of its table, so it stays on the server where it can.
    pub fn prefers_subquery(self) -> bool {
        matches!(self, Self::Unjudged | Self::Spare)
    }
}

/// Columns of a set's rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Projection {
    pub columns: Vec<String>,
    /// Only in the rows where this reference's `when` holds.
    pub when: Option<ReferenceId>,
}

impl RowSet {
    pub fn new(table: TableId, purpose: Purpose) -> Self {
        Self {
            table,
            purpose,
            depth: usize::MAX,
            filtered: false,
            condition: Condition::Always,
            needs: Vec::new(),
            growth: None,
            projections: Vec::new(),
        }
    }

    pub fn is_fetched(&self) -> bool {
        !self.projections.is_empty()
    }

    /// What a row that a lookup finds must meet as well.
    pub fn guard(&self) -> &Condition {
        if self.growth.is_some() { &self.condition } else { &Condition::Always }
    }

    pub fn seed(&self) -> Option<SetId> {
        self.growth.as_ref()?.seed
    }

    pub fn links(&self) -> &[Condition] {
        self.growth.as_ref().map_or(&[], |growth| &growth.links)
    }

    pub fn tests(&self) -> impl Iterator<Item = &Condition> {
        self.condition.tests().into_iter().chain(self.links())
    }

    pub fn dependencies(&self) -> impl Iterator<Item = SetId> {
        self.tests().filter_map(Condition::set).chain(self.seed())
    }
}

pub(crate) fn add(sets: &mut Vec<RowSet>, set: RowSet) -> SetId {
    sets.push(set);
    sets.len() - 1
}

/// Some of a table's rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    Whole,
    /// The union of these sets, which is no row if there are none.
    Sets(Vec<SetId>),
}

impl Extent {
    pub const NOTHING: Self = Self::Sets(Vec::new());

    pub fn of(set: SetId) -> Self {
        Self::Sets(vec![set])
    }

    pub fn sets(&self) -> &[SetId] {
        match self {
            Self::Whole => &[],
            Self::Sets(sets) => sets,
        }
    }

    pub fn unite(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Sets(sets), Self::Sets(more)) => sets.extend(more),
            _ => *self = Self::Whole,
        }
    }

    pub fn condition(&self) -> Condition {
        match self {
            Self::Whole => Condition::Always,
            Self::Sets(sets) => Condition::any(sets.iter().map(|&set| Condition::Within(set))),
        }
    }
}

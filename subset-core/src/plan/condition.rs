//! Conditions on one table's rows. They are two-valued: what SQL would call unknown is false.

use std::collections::HashSet;

use super::sets::SetId;
use crate::graph::{Graph, ReferenceId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Condition {
    Always,
    Never,
    /// The row's reference is set.
    IsSet(ReferenceId),
    /// The row's reference is set, and the source has its parent.
    HasParent(ReferenceId),
    /// The row's reference is set, and points into a set of its parent's rows.
    Points(ReferenceId, SetId),
    /// A row of a set of the child's rows points at this row.
    PointedAt(ReferenceId, SetId),
    /// The row is in a set of its own table's rows.
    Within(SetId),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl Condition {
    pub fn is_set(graph: &Graph, id: ReferenceId) -> Self {
        if graph.edges[id].always_set { Self::Always } else { Self::IsSet(id) }
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = distinct(parts.into_iter().flat_map(|part| match part {
            Self::All(inner) => inner,
            Self::Always => Vec::new(),
            other => vec![other],
        }));
        let held: HashSet<_> = parts.iter().cloned().collect();
        // `a AND (a OR b)` is `a`, which is how a required deciding reference comes to be tested once.
        parts.retain(|part| !matches!(part, Self::Any(options) if options.iter().any(|option| held.contains(option))));
        match parts.len() {
            _ if held.contains(&Self::Never) => Self::Never,
            0 | 1 => parts.pop().unwrap_or(Self::Always),
            _ => Self::All(parts),
        }
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = distinct(parts.into_iter().flat_map(|part| match part {
            Self::Any(inner) => inner,
            Self::Never => Vec::new(),
            other => vec![other],
        }));
        match parts.len() {
            _ if parts.contains(&Self::Always) => Self::Always,
            0 | 1 => parts.pop().unwrap_or(Self::Never),
            _ => Self::Any(parts),
        }
    }

    /// The opposite, with `Not` only around single tests.
    pub fn negated(self) -> Self {
        match self {
            Self::Always => Self::Never,
            Self::Never => Self::Always,
            Self::Not(inner) => *inner,
            Self::All(parts) => Self::any(parts.into_iter().map(Self::negated)),
            Self::Any(parts) => Self::all(parts.into_iter().map(Self::negated)),
            test => Self::Not(Box::new(test)),
        }
    }

    /// The parts that must each hold.
    pub fn conjuncts(&self) -> &[Self] {
        match self {
            Self::All(parts) => parts,
            other => std::slice::from_ref(other),
        }
    }

    /// Every single test in it.
    pub fn tests(&self) -> Vec<&Self> {
        match self {
            Self::Not(inner) => inner.tests(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::tests).collect(),
            test => vec![test],
        }
    }

    /// The set that a single test reads.
    pub fn set(&self) -> Option<SetId> {
        match self {
            Self::Points(_, set) | Self::PointedAt(_, set) | Self::Within(set) => Some(*set),
            _ => None,
        }
    }
}

fn distinct(parts: impl Iterator<Item = Condition>) -> Vec<Condition> {
    let mut seen = HashSet::new();
    parts.filter(|part| seen.insert(part.clone())).collect()
}

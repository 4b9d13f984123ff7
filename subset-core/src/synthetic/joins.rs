//! Which columns must agree for every reference to hold.
//!
//! Columns that references join form a *class*, which has one domain. In most classes each column
//! has at most one parent, and a reference may pick any row. A class is *tied* if a column has two,
//! as a tenant column has, or if the parents lead in a circle. There row `i` takes the value of row
//! `i % period` in every table, and picks only parents with that same remainder.

use std::collections::HashMap;

use petgraph::unionfind::UnionFind;

use crate::schema::links::{ColumnId, Links};

pub(super) struct Classes {
    /// The columns of each class, those that refer to nothing first.
    pub members: Vec<Vec<ColumnId>>,
    class_of: HashMap<ColumnId, usize>,
    /// For each tied class, the number of the set of tied classes that must share a period.
    pub knots: Vec<Option<usize>>,
}

impl Classes {
    pub fn new(columns: &[ColumnId], links: &Links) -> Self {
        let number: HashMap<_, usize> = columns.iter().zip(0..).collect();
        let mut joined = UnionFind::new(columns.len());
        let mut tangled = Vec::new();
        for (child, parent) in links.pairs.iter().flatten() {
            if !joined.union(number[child], number[parent]) || links.parents(*child).len() > 1 {
                tangled.push(*child);
            }
        }
        let mut classes = Self { members: Vec::new(), class_of: HashMap::new(), knots: Vec::new() };
        let mut by_leader = HashMap::new();
        for (position, &id) in columns.iter().enumerate() {
            let class = *by_leader.entry(joined.find_mut(position)).or_insert_with(|| {
                classes.members.push(Vec::new());
                classes.members.len() - 1
            });
            classes.members[class].push(id);
            classes.class_of.insert(id, class);
        }
        for members in &mut classes.members {
            members.sort_by_key(|&id| !links.parents(id).is_empty());
        }

        let mut is_tied = vec![false; classes.members.len()];
        tangled.into_iter().for_each(|id| is_tied[classes.of(id)] = true);
        let mut knots = UnionFind::new(is_tied.len());
        for pairs in &links.pairs {
            let mut tied = pairs.iter().map(|pair| classes.of(pair.0)).filter(|&it| is_tied[it]);
            if let Some(first) = tied.next() {
                tied.for_each(|other| _ = knots.union(first, other));
            }
        }
        classes.knots =
            (0..is_tied.len()).map(|class| is_tied[class].then(|| knots.find(class))).collect();
        classes
    }

    pub fn of(&self, id: ColumnId) -> usize {
        self.class_of[&id]
    }

    pub fn knot(&self, id: ColumnId) -> Option<usize> {
        self.knots[self.of(id)]
    }
}

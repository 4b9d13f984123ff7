//! One filter's flow graph, and the chains and ranks in it.

use subset_core::{Follow, Mode, TableRows};

use super::{
    RowId, RowSet,
    links::{Link, World},
};

pub struct Flow<'a> {
    pub filtered: usize,
    links: Vec<&'a Link>,
    is_top_down: bool,
}

impl<'a> Flow<'a> {
    pub fn new(world: &'a World, filtered: usize) -> Self {
        let may_carry = |link: &&Link| {
            link.follow != Follow::Never
                && world.settings(link.child).rows.is_none()
                && !world.has_rows(link.parent, TableRows::None)
        };
        let candidates: Vec<_> = world.links.iter().filter(may_carry).collect();
        let mut ordered = candidates.clone();
        ordered.sort_by_key(|link| {
            let names = &link.reference;
            (
                !is_firm(link) || link.audit,
                distance(&candidates, link.parent, filtered).unwrap_or(usize::MAX),
                (&names.child, &names.parent, &names.columns),
            )
        });
        let mut links = Vec::new();
        for link in ordered {
            if distance(&links, link.parent, link.child).is_none() {
                links.push(link);
            }
        }
        Self { filtered, links, is_top_down: world.spec.mode == Mode::TopDown }
    }

    /// Whether the table is the filtered one or below it.
    pub fn reaches(&self, table: usize) -> bool {
        distance(&self.links, table, self.filtered).is_some()
    }

    pub fn is_above(&self, table: usize) -> bool {
        table != self.filtered && self.reaches(table)
    }

    /// Whether set references lead from the row to a row of the filtered table.
    pub fn leads(&self, row: RowId, adopted: &RowSet) -> bool {
        row.0 == self.filtered
            || adopted.contains(&row) && self.reaches(row.0)
            || self.links.iter().any(|link| self.starts_chain(link, row, adopted))
    }

    fn starts_chain(&self, link: &Link, row: RowId, adopted: &RowSet) -> bool {
        link.is_set(row)
            && self.reaches(link.parent)
            && link.parent_of(row).is_none_or(|parent| self.leads(parent, adopted))
    }

    /// The best ranked of the row's references that start a chain.
    pub fn deciding(&self, row: RowId, adopted: &RowSet) -> Vec<&'a Link> {
        let mut links = self.links.clone();
        links.retain(|link| self.starts_chain(link, row, adopted));
        let standing = |link: &'a Link| (!self.is_tenant_reference(link), self.rank(link));
        let best = links.iter().map(|link| standing(link)).min();
        links.retain(|link| Some(standing(link)) == best);
        links
    }

    fn is_tenant_reference(&self, link: &Link) -> bool {
        let columns = &link.reference.columns;
        let is_named_so = columns.len() == 1 && columns[0].to_lowercase().contains("tenant");
        self.is_top_down && link.parent == self.filtered && !link.audit && is_named_so
    }

    /// Lower is better: audit references, then 0 for a required chain or else its length.
    fn rank(&self, link: &'a Link) -> (usize, usize) {
        let rank = |chain: &Vec<&Link>| {
            let audits = chain.iter().filter(|link| link.audit).count();
            (audits, if chain.iter().all(|link| is_firm(link)) { 0 } else { chain.len() })
        };
        self.chains(link).iter().map(rank).min().expect("the reference starts a chain")
    }

    /// Every chain of tables that starts with this reference and ends at the filtered table.
    fn chains(&self, first: &'a Link) -> Vec<Vec<&'a Link>> {
        if first.parent == self.filtered {
            return vec![vec![first]];
        }
        let next = self.links.iter().filter(|link| link.child == first.parent);
        next.flat_map(|link| self.chains(link)).map(|rest| [vec![first], rest].concat()).collect()
    }
}

/// Required, as flow graphs and ranks see it.
fn is_firm(link: &Link) -> bool {
    link.required && link.reference.when.is_none()
}

/// The fewest of these references that lead from one table up to another.
fn distance(links: &[&Link], start: usize, end: usize) -> Option<usize> {
    let mut reached = vec![start];
    for steps in 0..=links.len() {
        if reached.contains(&end) {
            return Some(steps);
        }
        reached =
            links.iter().filter(|it| reached.contains(&it.child)).map(|it| it.parent).collect();
    }
    None
}

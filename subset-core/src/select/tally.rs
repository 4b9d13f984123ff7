//! Queries that count among a table's rows: for reports, and to find violations before any write.

use sea_query::{Cond, Expr};

use super::Selection;
use crate::{
    Dialect, Query,
    plan::condition::Condition,
    render::{Renderer, flag, select},
};

/// Something to count among one table's rows. A number in it is a reference of that table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Count {
    /// Chosen rows.
    Rows,
    /// Rows that `skip_violations` leaves out.
    Skipped,
    /// Chosen rows in which the reference becomes NULL.
    Nulled(usize),
    /// A violation: chosen rows whose parent the source lacks.
    Orphaned(usize),
    /// A violation: chosen rows whose parent a filter excludes.
    Excluded(usize),
    /// Chosen rows that the reference leads to a filter.
    Brought(usize),
    /// Rows left out, that another reference leads to a filter while this one leads outside.
    KeptOut(usize),
}

/// Queries for some counts. Each gives one row, and each count is the sum of its column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tally {
    /// What each column counts.
    pub counts: Vec<Count>,
    /// The queries.
    pub queries: Vec<Query>,
}

impl Selection<'_> {
    /// What a run must count in a table before it writes: violations, and what subsetting changes.
    pub fn tally_changes(&self, table: usize) -> Vec<Tally> {
        let plan = &self.plan.tables[table];
        let mut wanted = Vec::new();
        for &id in self.plan.references_of(table) {
            let guard = &self.plan.references[id].guard;
            wanted.push((Count::Orphaned(id), guard.orphaned.clone()));
            wanted.push((Count::Excluded(id), guard.excluded.clone()));
            wanted.push((Count::Nulled(id), guard.stays.clone().negated()));
        }
        wanted.retain(|(_, condition)| {
            *condition != Condition::Never && self.known_rows(table) != Some(0)
        });
        // As the only test of a query, a missing parent is one anti-join rather than a lookup a row.
        let (orphans, flags): (Vec<_>, Vec<_>) =
            wanted.into_iter().partition(|(count, _)| matches!(count, Count::Orphaned(_)));
        let skipped = (plan.kept != plan.copied).then(|| {
            (
                Count::Skipped,
                Condition::all([plan.copied.condition(), plan.kept.condition().negated()]),
            )
        });
        let orphans = orphans
            .into_iter()
            .map(|(count, condition)| (count, Condition::all([self.rows(&plan.kept), condition])));
        let alone = orphans
            .chain(skipped)
            .map(|(count, among)| self.tally(table, &among, vec![(count, Condition::Always)]));
        alone
            .chain((!flags.is_empty()).then(|| self.tally(table, &self.rows(&plan.kept), flags)))
            .collect()
    }

    /// Counts a table's chosen rows.
    pub fn tally_rows(&self, table: usize) -> Tally {
        self.tally(
            table,
            &self.rows(&self.plan.tables[table].kept),
            vec![(Count::Rows, Condition::Always)],
        )
    }

    /// Counts the rows that each of a table's references brought in or kept out. `None` if no
    /// filter reaches the table by a reference.
    pub fn tally_reasons(&self, table: usize) -> Option<Tally> {
        let references =
            || self.plan.references_of(table).iter().map(|&id| (id, &self.plan.references[id]));
        let led_in = Condition::any(references().map(|(_, reference)| reference.brings.clone()));
        let chosen = self.rows(&self.plan.tables[table].kept);
        let mut wanted = Vec::new();
        for (id, reference) in references() {
            wanted.push((
                Count::Brought(id),
                Condition::all([chosen.clone(), reference.brings.clone()]),
            ));
            wanted.push((
                Count::KeptOut(id),
                Condition::all([chosen.clone().negated(), reference.blocks.clone()]),
            ));
        }
        wanted.retain(|(_, condition)| *condition != Condition::Never);
        (led_in != Condition::Never && !wanted.is_empty())
            .then(|| self.tally(table, &led_in, wanted))
    }

    fn tally(&self, table: usize, among: &Condition, wanted: Vec<(Count, Condition)>) -> Tally {
        let (renderer, dialect) = (self.renderer(), self.dialect);
        let statements = if let [(_, Condition::Always)] = wanted[..] {
            renderer.in_batches(among, |batch: &Renderer<'_>| {
                batch.select(table, [Expr::cust(dialect.count())], batch.condition(among))
            })
        } else {
            // SQL Server takes no subquery inside an aggregate, so the flags come from a derived table.
            let names: Vec<_> = (0..wanted.len()).map(|index| format!("n{index}")).collect();
            let flags = wanted
                .iter()
                .zip(&names)
                .map(|((_, condition), name)| renderer.named(flag(renderer.term(condition)), name));
            let relation =
                format!("({}) AS flags", renderer.select(table, flags, renderer.condition(among)));
            let count = if dialect == Dialect::SqlServer { "COUNT_BIG" } else { "COUNT" };
            vec![select(
                dialect,
                names.iter().map(|name| Expr::cust(format!("{count}(NULLIF({name}, 0))"))),
                &relation,
                Cond::all(),
            )]
        };
        let queries =
            statements.into_iter().map(|sql| Query::integers(sql, wanted.len())).collect();
        Tally { counts: wanted.into_iter().map(|(count, _)| count).collect(), queries }
    }
}

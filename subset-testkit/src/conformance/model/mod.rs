//! The rules of docs/choosing-rows.md, row by row and in memory, to judge real runs by.
//!
//! It is naive on purpose, and shares no code with the planner: it follows every path, and repeats
//! each step until nothing changes. Its only predicate is `column IN (1, 2)`.

mod flow;
mod links;

use std::collections::BTreeSet;

use flow::Flow;
use links::{Link, World};
use subset_core::{Filters, Follow, Mode, Spec, TableRows, Value};

use super::data::Data;

/// A table's position, and a row's position in it.
type RowId = (usize, usize);
type RowSet = BTreeSet<RowId>;

/// What a run must do.
pub(super) enum Outcome {
    /// Fail to plan.
    Conflict,
    /// Fail, naming one of these references.
    Violation(Vec<String>),
    Copied(Copied),
}

pub(super) struct Copied {
    pub data: Data,
    /// For each table, its rows left out under `skip_violations`.
    pub skipped: Vec<u64>,
    /// For each reference, by its name in reports, the rows in which it became NULL.
    pub nulled: Vec<(String, u64)>,
}

pub(super) fn predict(data: &Data, spec: &Spec) -> Outcome {
    let world = World::new(data, spec);
    let filtered: Vec<_> =
        world.tables().filter(|&table| world.settings(table).is_filtered()).collect();
    let runs = match spec.filters {
        Filters::Any if !filtered.is_empty() => filtered.iter().map(|&table| vec![table]).collect(),
        _ => vec![filtered],
    };
    let runs: Vec<_> = runs.iter().map(|filters| Run::new(&world, filters)).collect();
    if runs.iter().any(Run::has_conflict) {
        return Outcome::Conflict;
    }
    let partial =
        world.tables().filter(|table| runs.iter().all(|run| run.narrowed().contains(table)));
    settle(&world, runs.iter().flat_map(Run::chosen).collect(), &partial.collect())
}

/// Deals with each reference that points outside the chosen rows. No run takes a `partial` table whole.
fn settle(world: &World, chosen: RowSet, partial: &BTreeSet<usize>) -> Outcome {
    let mode_nulls = |link: &Link| {
        let excused = link.nullify || world.has_rows(link.parent, TableRows::None);
        !link.required
            && partial.contains(&link.parent)
            && (excused || world.spec.mode == Mode::TopDown)
    };
    let leaves = |link: &Link, row: RowId, rows: &RowSet| {
        let orphans_count = link.declared || world.spec.skip_violations || mode_nulls(link);
        link.is_set(row) && link.parent_of(row).map_or(orphans_count, |it| !rows.contains(&it))
    };
    let violates = |link: &Link, row: RowId| match link.parent_of(row) {
        Some(parent) => {
            world.spec.mode == Mode::Independent && !chosen.contains(&parent) && !mode_nulls(link)
        }
        None => link.is_set(row) && link.declared,
    };
    let violated = world.links.iter().filter(|link| chosen.iter().any(|&row| violates(link, row)));
    let violated: Vec<_> = violated.map(|link| link.name.clone()).collect();
    if !violated.is_empty() && !world.spec.skip_violations {
        return Outcome::Violation(violated);
    }

    let kept = fixed_point(chosen.clone(), |rows| {
        let stays =
            |&row: &RowId| !world.links.iter().any(|it| it.required && leaves(it, row, rows));
        rows.iter().copied().filter(stays).collect()
    });
    let mut data = world.data.emptied();
    for &(table, position) in &kept {
        let mut values = world.data.rows[table][position].clone();
        for link in world.links.iter().filter(|link| leaves(link, (table, position), &kept)) {
            link.spare.iter().for_each(|&column| values[column] = Value::Null);
        }
        data.rows[table].push(values);
    }
    let skipped = |table| chosen.difference(&kept).filter(|row| row.0 == table).count() as u64;
    let nulled = |link: &Link| {
        (link.name.clone(), kept.iter().filter(|&&row| leaves(link, row, &kept)).count() as u64)
    };
    Outcome::Copied(Copied {
        data,
        skipped: world.tables().map(skipped).collect(),
        nulled: world.links.iter().map(nulled).collect(),
    })
}

/// The choice of rows under some filters: all of them, or one under `filters = "any"`.
struct Run<'a> {
    world: &'a World<'a>,
    mode: Mode,
    flows: Vec<Flow<'a>>,
}

impl<'a> Run<'a> {
    fn new(world: &'a World<'a>, filtered: &[usize]) -> Self {
        let flows = filtered.iter().map(|&table| Flow::new(world, table)).collect();
        Self { world, mode: world.spec.mode, flows }
    }

    fn is_filtered(&self, table: usize) -> bool {
        self.flows.iter().any(|flow| flow.filtered == table)
    }

    /// Whether the table is filtered or below a filter.
    fn is_reached(&self, table: usize) -> bool {
        self.flows.iter().any(|flow| flow.reaches(table))
    }

    /// The tables of which the run may leave rows out.
    fn narrowed(&self) -> BTreeSet<usize> {
        let world = self.world;
        let is_cut = |&table: &usize| match self.mode {
            _ if world.has_rows(table, TableRows::None) => true,
            Mode::TopDown => self.is_reached(table),
            Mode::Related => !world.has_rows(table, TableRows::All),
            _ => self.is_filtered(table),
        };
        fixed_point(world.tables().filter(is_cut).collect(), |tables: &BTreeSet<_>| {
            let narrows = |link: &&Link| {
                self.mode == Mode::TopDown && link.required && tables.contains(&link.parent)
            };
            world.links.iter().filter(narrows).map(|it| it.child).chain(tables.clone()).collect()
        })
    }

    /// The tables that may get rows.
    fn stocked(&self) -> BTreeSet<usize> {
        let world = self.world;
        let starts = |&table: &usize| {
            self.mode != Mode::Related
                || self.is_reached(table)
                || world.has_rows(table, TableRows::All)
        };
        let may_hold = |table: &usize| !world.has_rows(*table, TableRows::None);
        fixed_point(
            world.tables().filter(starts).filter(may_hold).collect(),
            |tables: &BTreeSet<_>| {
                let mut more = tables.clone();
                for link in &world.links {
                    if tables.contains(&link.child) && !link.nullify {
                        more.insert(link.parent);
                    }
                    if tables.contains(&link.parent)
                        && (link.bring_children || link.follow == Follow::Always)
                    {
                        more.insert(link.child);
                    }
                }
                more.retain(may_hold);
                more
            },
        )
    }

    fn has_conflict(&self) -> bool {
        let (world, narrowed, stocked) = (self.world, self.narrowed(), self.stocked());
        world.links.iter().filter(|link| link.required).any(|link| {
            let needs_narrowed = self.mode == Mode::TopDown && narrowed.contains(&link.parent);
            link.nullify
                || world.has_rows(link.child, TableRows::All) && needs_narrowed
                || world.has_rows(link.parent, TableRows::None) && stocked.contains(&link.child)
        })
    }

    fn chosen(&self) -> RowSet {
        let passing = self.passing();
        if self.mode == Mode::Independent {
            return passing;
        }
        let adopted = fixed_point(RowSet::new(), |adopted| {
            let starting = self.starting(&self.eligible(&passing, adopted), adopted);
            self.adopt(&starting, adopted)
        });
        let eligible = self.eligible(&passing, &adopted);
        let may_add = |row: &RowId| match self.mode {
            Mode::TopDown => eligible.contains(row),
            _ => !self.world.has_rows(row.0, TableRows::None),
        };
        fixed_point(self.starting(&eligible, &adopted), |rows| {
            let mut rows = rows.clone();
            for (link, child, parent) in self.world.pointers() {
                if rows.contains(&child) && !link.nullify && may_add(&parent) {
                    rows.insert(parent);
                }
                if rows.contains(&parent) && link.bring_children && may_add(&child) {
                    rows.insert(child);
                }
            }
            rows
        })
    }

    /// The rows that pass their own table's filter. The table with a limit must be in no cycle.
    fn passing(&self) -> RowSet {
        let world = self.world;
        let passes = |&row: &RowId| {
            !world.has_rows(row.0, TableRows::None)
                && (!self.is_filtered(row.0) || world.passes(row))
        };
        let mut passing: RowSet = world.rows().filter(passes).collect();
        for table in world.tables().filter(|&table| self.is_filtered(table)) {
            let Some(limit) = world.settings(table).limit else { continue };
            let left = match self.mode {
                Mode::Independent => passing.clone(),
                _ => self.eligible(&passing, &RowSet::new()),
            };
            let mut sample: Vec<_> = left.into_iter().filter(|row| row.0 == table).collect();
            sample.sort_by_key(|&row| world.sort_key(row));
            sample.truncate(limit as usize);
            passing.retain(|row| row.0 != table || sample.contains(row));
        }
        passing
    }

    fn judges(&self, flow: &Flow, row: RowId, adopted: &RowSet) -> bool {
        flow.is_above(row.0) && (self.is_filtered(row.0) || flow.leads(row, adopted))
    }

    fn eligible(&self, passing: &RowSet, adopted: &RowSet) -> RowSet {
        let narrowed = self.narrowed();
        fixed_point(passing | adopted, |eligible| {
            let belongs = |row, flow: &Flow| {
                let points_inside =
                    |link: &&Link| link.parent_of(row).is_some_and(|it| eligible.contains(&it));
                adopted.contains(&row)
                    || !self.judges(flow, row, adopted)
                    || flow.deciding(row, adopted).iter().any(points_inside)
            };
            // An orphan of a table that comes whole stays eligible, and so is a violation.
            let has_parent = |row, link: &Link| match link.parent_of(row) {
                Some(parent) => eligible.contains(&parent),
                None => !link.is_set(row) || !narrowed.contains(&link.parent),
            };
            let stays = |&row: &RowId| {
                let mut required = self.world.links.iter().filter(|link| link.required);
                self.flows.iter().all(|flow| belongs(row, flow))
                    && (self.mode != Mode::TopDown || required.all(|link| has_parent(row, link)))
            };
            eligible.iter().copied().filter(stays).collect()
        })
    }

    fn starting(&self, eligible: &RowSet, adopted: &RowSet) -> RowSet {
        let starts = |&row: &RowId| {
            self.is_filtered(row.0)
                || self.flows.iter().any(|flow| self.judges(flow, row, adopted))
                || self.mode == Mode::TopDown && !self.is_reached(row.0)
                || self.world.has_rows(row.0, TableRows::All)
                || adopted.contains(&row)
        };
        eligible.iter().copied().filter(starts).collect()
    }

    /// Adds the rows that lead to a starting row by references with `follow = "always"`.
    fn adopt(&self, starting: &RowSet, adopted: &RowSet) -> RowSet {
        fixed_point(adopted.clone(), |adopted| {
            let adopts = |(link, child, parent): &(&Link, RowId, RowId)| {
                link.follow == Follow::Always
                    && (self.mode != Mode::TopDown || self.is_reached(link.parent))
                    && !self.world.has_rows(child.0, TableRows::None)
                    && (starting.contains(parent) || adopted.contains(parent))
            };
            let children = self.world.pointers().filter(adopts).map(|(_, child, _)| child);
            children.chain(adopted.iter().copied()).collect()
        })
    }
}

fn fixed_point<T: PartialEq>(mut current: T, step: impl Fn(&T) -> T) -> T {
    loop {
        let next = step(&current);
        if next == current {
            return current;
        }
        current = next;
    }
}

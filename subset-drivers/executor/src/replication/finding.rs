//! Finds the staged rows in the target, and settles the fate of each.

use subset_core::{
    Schema, TableName, Triggers,
    replication::{Finding, ReplicationPlan, Scratch, Search},
};

use super::{
    SkippedViolation,
    fates::{self, Fate, Orphans, Unmet},
    run::{Run, place},
};
use crate::{Error, Result};

const MOST_LEVELS: u32 = ReplicationPlan::MAX_KEY_DEPTH;

impl Run<'_> {
    /// Refuses a row that would take the source's number for a parent to an unrelated row.
    pub async fn check_left_out(&self, target: &Schema, left_out: &[TableName]) -> Result<()> {
        for table in self.tables_with(Scratch::Rows) {
            for (position, entry) in self.plan.tables[table].references.iter().enumerate() {
                if self.plan.loses_its_map(entry, target, left_out)
                    && let [Some(row)] =
                        self.one(table, self.sql.table(table).first_referring(position)).await?
                {
                    let (columns, parent) = (&entry.reference.columns, &entry.reference.parent);
                    let value = self.describe(table, columns, row.unsigned_abs()).await?;
                    return Err(self.refuse(
                        table,
                        format!("{value} refers to the source's {parent}, which the spec leaves out, and may mean another row in the target"),
                        format!("keep {parent} in the run, with `key = [...]` and `create = false` under [replicate.{parent}], so that its rows are found and not written"),
                    ));
                }
            }
        }
        Ok(())
    }

    /// Looks for every row, parents first, and leaves the links with an entry for each parent row.
    pub async fn find(&mut self) -> Result<()> {
        let plan = self.plan;
        for table in self.tables_with(Scratch::Rows) {
            for link in plan.tables[table].references.iter().filter_map(|it| it.link()) {
                if !self.sql.has(Scratch::Link(link)) {
                    self.create(Scratch::Link(link)).await?;
                }
            }
        }
        for search in plan.groups.iter().flat_map(|group| &group.searches) {
            self.search(search).await?;
        }
        Ok(())
    }

    /// The links in use that map this table's keys.
    fn links_of(&self, table: usize) -> Vec<usize> {
        let links = self.plan.links.iter().enumerate();
        let links =
            links.filter(|(link, it)| it.table == table && self.sql.has(Scratch::Link(*link)));
        links.map(|(link, _)| link).collect()
    }

    async fn search(&mut self, search: &Search) -> Result<()> {
        let (mut staged, mut sought) = (search.tables.clone(), Vec::new());
        staged.retain(|&table| self.sql.has(Scratch::Rows(table)));
        for &table in &staged {
            self.check_repeats(table).await?;
            if self.plan.tables[table].finds() {
                self.create(Scratch::Found(table)).await?;
                sought.push(table);
            }
        }
        for round in 0.. {
            let mut advanced = Vec::new();
            for &table in &sought {
                if let Some(sql) = self.sql.table(table).find(round)
                    && self.execute(table, sql).await? > 0
                {
                    advanced.push(table);
                }
            }
            for &table in &advanced {
                if round == MOST_LEVELS {
                    return Err(self.unfindable(table, "a row".to_owned()));
                }
                for link in self.links_of(table) {
                    self.prepare(Scratch::Found(table)).await?;
                    self.execute(table, self.sql.table(table).link_found(link, round)).await?;
                    if search.repeats {
                        self.prepare(Scratch::Link(link)).await?;
                    }
                }
            }
            if advanced.is_empty() || !search.repeats {
                break;
            }
        }
        for &table in &staged {
            self.read_fates(table).await?;
            let has_pending = self.has_rows(table, Fate::New) || self.has_rows(table, Fate::Absent);
            for link in self.links_of(table) {
                if has_pending {
                    self.execute(table, self.sql.table(table).link_pending(link)).await?;
                }
                self.prepare(Scratch::Link(link)).await?;
            }
        }
        if search.repeats { self.check_findable(&sought).await } else { Ok(()) }
    }

    async fn check_repeats(&self, table: usize) -> Result<()> {
        let (merge, sql) = (&self.plan.tables[table], self.sql.table(table));
        let mut checks = Vec::new();
        if merge.finds() {
            let remedy = "remove all but one, or add a column to `key`";
            checks.push((&merge.settings.key, sql.repeated_key(), remedy));
        }
        for link in self.links_of(table) {
            let columns = &self.plan.links[link].columns;
            let is_checked = checks.iter().any(|(checked, ..)| *checked == columns);
            if !is_checked || merge.settings.find_when.is_some() {
                let remedy = "other rows refer to it, so give each its own";
                checks.push((columns, sql.repeated_parent(columns), remedy));
            }
        }
        for (columns, query, remedy) in checks {
            if let [Some(row)] = self.one(table, query).await? {
                let key = self.describe(table, columns, row.unsigned_abs()).await?;
                return Err(self.refuse(table, format!("several source rows have {key}"), remedy));
            }
        }
        Ok(())
    }

    async fn read_fates(&mut self, table: usize) -> Result<()> {
        let (merge, sql) = (&self.plan.tables[table], self.sql.table(table));
        let mut fates = std::mem::take(&mut self.fates[table]);
        let mut ambiguous = None;
        if merge.finds() {
            let found = |[row, finding]: [Option<i64>; 2]| {
                let Some(fate) = place(row).and_then(|row| fates.get_mut(row)) else { return };
                ambiguous = ambiguous.or(row.filter(|_| *fate != Fate::Absent));
                let may_differ = finding == Some(Finding::MayDiffer as i64);
                *fate = if may_differ { Fate::MayDiffer } else { Fate::Settled };
            };
            self.each(table, sql.findings(), found).await?;
        }
        if let Some(row) = ambiguous {
            let key = self.describe(table, &merge.settings.key, row.unsigned_abs()).await?;
            let problem = format!("the source row with {key} matches several rows of the target");
            return Err(self.refuse(
                table,
                problem,
                "add a column to `key`, or remove the repeats",
            ));
        }
        let create = |fate: &mut Fate| {
            if *fate == Fate::Absent {
                *fate = Fate::New;
            }
        };
        if merge.settings.create_when.is_some() {
            let passes = |[row]: [Option<i64>; 1]| {
                place(row).and_then(|row| fates.get_mut(row)).into_iter().for_each(create);
            };
            self.each(table, sql.creatable(), passes).await?;
        } else if merge.creates() {
            fates.iter_mut().for_each(create);
        }
        self.fates[table] = fates;
        Ok(())
    }

    /// Refuses to create rows that the next run would not find, and so would create again.
    async fn check_findable(&self, tables: &[usize]) -> Result<()> {
        let mut edges = Vec::new();
        for &table in tables.iter().filter(|&&table| self.has_rows(table, Fate::New)) {
            for reference in self.plan.recursive(table) {
                let parent = self.plan.parent(&self.plan.tables[table].references[reference]);
                let rows = self.orphans(table, reference, true).await?.rows.into_iter();
                let rows = rows.filter(|&(row, _)| self.fates[table][row] == Fate::New);
                edges.extend(rows.filter_map(|(row, at)| Some(((table, row), parent.zip(at)?))));
            }
        }
        let Some((table, row)) = fates::unfindable(&edges, MOST_LEVELS) else { return Ok(()) };
        let key = self.describe(table, &self.plan.tables[table].settings.key, row as u64).await?;
        Err(self.unfindable(table, format!("the source row with {key}")))
    }

    fn unfindable(&self, table: usize, row: String) -> Error {
        let problem = format!(
            "the key of {row} refers to rows whose keys lead round in a circle, or through more than {MOST_LEVELS} levels"
        );
        self.refuse(
            table,
            problem,
            "set `key` to columns that identify a row without that reference",
        )
    }

    async fn orphans(&self, table: usize, reference: usize, pending: bool) -> Result<Orphans> {
        let mut rows = Vec::new();
        let visit = |[row, parent]: [Option<i64>; 2]| {
            rows.extend(place(row).map(|row| (row, place(parent))))
        };
        self.each(table, self.sql.table(table).orphans(reference, pending), visit).await?;
        Ok(Orphans { table, reference, rows })
    }

    /// A row that is found may lack a column that a new one needs.
    async fn check_complete(&self, table: usize) -> Result<()> {
        let sql = self.sql.table(table);
        for (column, query) in sql.incomplete() {
            let mut first = None;
            let is_new = |row: &usize| self.fates[table][*row] == Fate::New;
            self.each(table, query, |[row]| first = first.or(place(row).filter(is_new))).await?;
            if let Some(row) = first {
                let key = &self.plan.tables[table].settings.key;
                let which = match key.is_empty() {
                    true => format!("row {} of the source", row + 1),
                    false => format!(
                        "the source row with {}",
                        self.describe(table, key, row as u64).await?
                    ),
                };
                let problem =
                    format!("{which} is new and has no {}, which is NOT NULL", column.name);
                return Err(self.refuse(
                    table,
                    problem,
                    "give it a value, or the column a default",
                ));
            }
        }
        Ok(())
    }

    /// Checks that each row to be written will have its parents, and counts the rows by fate.
    pub async fn settle(&mut self, triggers: Triggers) -> Result<Vec<SkippedViolation>> {
        let (plan, mut orphans) = (self.plan, Vec::new());
        let may_lose = |parent: usize| {
            self.has_rows(parent, Fate::Absent)
                || plan.skip_violations && self.has_rows(parent, Fate::New)
        };
        for table in self.tables_with(Scratch::Rows) {
            let merge = &plan.tables[table];
            let [creates, updates, leaves] =
                [Fate::New, Fate::MayDiffer, Fate::Absent].map(|fate| self.has_rows(table, fate));
            let in_key = plan.binding(table, &merge.settings.key);
            for (position, reference) in merge.references.iter().enumerate() {
                if creates
                    || updates && merge.updates(reference)
                    || leaves && in_key.contains(&position)
                {
                    let pending = plan.parent(reference).is_some_and(may_lose);
                    orphans.push(self.orphans(table, position, pending).await?);
                }
            }
        }
        let violations = match fates::settle(plan, &mut self.fates, &orphans) {
            Ok(violations) => violations,
            Err(Unmet { orphans, rows, missing, remedy }) => {
                let reference = &plan.tables[orphans.table].references[orphans.reference].reference;
                let first = rows.iter().min().map_or(0, |&row| row as u64);
                return Err(Error::Violation {
                    reference: reference.to_string(),
                    rows: rows.len() as u64,
                    example: Some(self.describe(orphans.table, &reference.columns, first).await?),
                    missing,
                    remedy,
                });
            }
        };
        // Only the server knows which columns a trigger fills in.
        for table in (0..plan.tables.len()).filter(|&table| self.has_rows(table, Fate::New)) {
            if triggers != Triggers::Fire {
                self.check_complete(table).await?;
            }
        }
        for (fates, report) in self.fates.iter().zip(&mut self.reports) {
            let count = |fate| fates.iter().filter(|it| **it == fate).count() as u64;
            let counts = &mut report.counts;
            counts.rows = fates.len() as u64;
            counts.created = count(Fate::New);
            counts.skipped = count(Fate::Absent) + count(Fate::Withheld);
            counts.unchanged = counts.rows - counts.created - counts.skipped;
            counts.matched = counts.unchanged + count(Fate::Withheld);
        }
        Ok(violations)
    }
}

//! Deletes, updates and inserts, in an order that the target's constraints allow.

use subset_core::{
    Enforcement, Reference, Schema,
    replication::{Group, Scratch},
};

use super::{fates::Fate, run::Run};
use crate::{Error, Progress, Result, driver::InsertSelect};

impl Run<'_> {
    /// Picks the rows to delete, and checks that no row that stays would be left pointing at one.
    /// Returns, for each group, whether its deletes must wait for the updates.
    pub async fn doom(&mut self) -> Result<Vec<bool>> {
        let plan = self.plan;
        for table in (0..plan.tables.len()).filter(|&it| plan.tables[it].settings.delete_missing) {
            self.prepare(Scratch::Found(table)).await?;
            if !plan.tables[table].settings.restrict_by.is_empty() {
                self.create(Scratch::Scope(table)).await?;
                self.execute(table, self.sql.table(table).fill_scope()).await?;
                self.prepare(Scratch::Scope(table)).await?;
            }
            self.create(Scratch::Doomed(table)).await?;
            self.reports[table].counts.deleted =
                self.execute(table, self.sql.table(table).fill_doomed()).await?;
            self.prepare(Scratch::Doomed(table)).await?;
        }
        let mut waits = vec![false; plan.groups.len()];
        for (position, group) in plan.groups.iter().enumerate().rev() {
            for table in self.deleting(group) {
                for child in plan.tables[table].dependents.iter().filter_map(|it| it.position) {
                    self.prepare(Scratch::Found(child)).await?;
                    waits[position] |= waits[plan.tables[child].turn.0];
                }
                waits[position] |= self.check_dependents(table, Updates::ToCome).await?;
            }
        }
        Ok(waits)
    }

    fn deleting(&self, group: &Group) -> Vec<usize> {
        group.tables.iter().copied().filter(|&it| self.reports[it].counts.deleted > 0).collect()
    }

    /// Refuses a delete that the target would cascade, refuse or leave dangling. Returns whether
    /// it needs an update to point rows elsewhere first.
    async fn check_dependents(&self, table: usize, updates: Updates) -> Result<bool> {
        let mut needs_update = false;
        for dependent in &self.plan.tables[table].dependents {
            let counts = self.one(table, self.sql.table(table).count_dependents(dependent)).await?;
            let [staying, moving] = counts.map(|count| count.unwrap_or(0));
            let stuck = if updates == Updates::ToCome { staying - moving } else { staying };
            if stuck > 0 {
                let (reference, child) = (&dependent.reference, &dependent.reference.child);
                return Err(self.refuse(
                    table,
                    format!("`delete_missing` would delete rows that {stuck} row(s) still refer to, by {reference}"),
                    format!("have the run delete or update those rows of {child} too, or narrow it with `restrict_by`"),
                ));
            }
            needs_update |= moving > 0;
        }
        Ok(needs_update)
    }

    /// Deletes come first where they can, and so do updates, since either may free a unique value
    /// that a new row takes. `unchecked` are the foreign keys that the target leaves to the runner.
    pub async fn write(
        &mut self,
        waits: &[bool],
        schema: &Schema,
        unchecked: &[Reference],
    ) -> Result<()> {
        let groups = &self.plan.groups;
        let checks = self.orphans_before(schema, unchecked).await?;
        for (group, _) in groups.iter().zip(waits).rev().filter(|(_, waits)| !**waits) {
            self.delete(group).await?;
        }
        for group in groups {
            // In a cycle an update may point a row at a new one.
            if group.cyclic {
                self.insert(group).await?;
                self.update(group).await?;
            } else {
                self.update(group).await?;
                self.insert(group).await?;
            }
            for report in group.tables.iter().map(|&table| &self.reports[table]) {
                let (table, rows) = (report.table.clone(), report.counts.created);
                self.options.tell(Progress::TableLoaded { table, rows });
            }
        }
        for (group, _) in groups.iter().zip(waits).rev().filter(|(_, waits)| **waits) {
            self.delete(group).await?;
        }
        self.options.tell(Progress::Finishing);
        for (table, reference, before) in checks {
            let after =
                self.count(table, self.sql.dialect().count_orphans(schema, reference)?).await?;
            if after > before {
                return Err(Error::dangling(reference, after - before));
            }
        }
        Ok(())
    }

    /// The references that the run could break, each with one of its tables in the run and the
    /// orphans that it has already. Those are not the run's to refuse.
    async fn orphans_before<'r>(
        &self,
        schema: &Schema,
        unchecked: &'r [Reference],
    ) -> Result<Vec<(usize, &'r Reference, u64)>> {
        let is_written =
            |table: usize| self.has_rows(table, Fate::New) || self.has_rows(table, Fate::MayDiffer);
        let mut checks = Vec::new();
        for reference in unchecked {
            let touched = self.reports.iter().enumerate().position(|(table, report)| {
                report.table == reference.child && is_written(table)
                    || report.table == reference.parent && report.counts.deleted > 0
            });
            let Some(table) = touched else { continue };
            let before = match reference.enforcement {
                Enforcement::Trusted => 0,
                _ => {
                    self.count(table, self.sql.dialect().count_orphans(schema, reference)?).await?
                }
            };
            checks.push((table, reference, before));
        }
        Ok(checks)
    }

    /// It checks once more, as late as can be, since a cascade would go unnoticed.
    async fn delete(&self, group: &Group) -> Result<()> {
        for table in self.deleting(group) {
            self.check_dependents(table, Updates::Done).await?;
        }
        let statement =
            |table: usize| (self.reports[table].table.clone(), self.sql.table(table).delete());
        let deletes: Vec<_> = self.deleting(group).into_iter().map(statement).collect();
        if !deletes.is_empty() {
            self.staging.delete_together(deletes).await?;
        }
        Ok(())
    }

    async fn insert(&self, group: &Group) -> Result<()> {
        let mut inserts = Vec::new();
        for &table in group.tables.iter().filter(|&&table| self.sql.has(Scratch::New(table))) {
            for (columns, select) in self.sql.table(table).inserts() {
                inserts.push(InsertSelect {
                    table: self.reports[table].table.clone(),
                    columns,
                    select,
                });
            }
        }
        if !inserts.is_empty() {
            self.staging.insert_selected(inserts).await?;
        }
        Ok(())
    }

    /// Updates the group's rows, or in a dry run counts them.
    pub async fn update(&mut self, group: &Group) -> Result<()> {
        for &table in &group.tables {
            if self.has_rows(table, Fate::MayDiffer) {
                let sql = self.sql.table(table);
                let updated = match self.options.dry_run {
                    true => self.count(table, sql.count_updates()).await?,
                    false => self.execute(table, sql.update()).await?,
                };
                let counts = &mut self.reports[table].counts;
                counts.updated = updated;
                counts.unchanged = counts.unchanged.saturating_sub(updated);
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Updates {
    ToCome,
    Done,
}

//! Gathers a run's counts into its report.

use std::collections::HashSet;

use subset_core::{Choice, Count, Dialect, Plan, Reference, Role, Selection, mask::Masks};

use super::{layout::Layout, top_up::Overlap};
use crate::{CopyOptions, ReferenceReport, Report, Result, TableReport, driver::TableState};

/// A report under way. It has an entry for every table and reference of the plan's schema.
pub(super) struct Summary<'a> {
    plan: &'a Plan,
    with_sql: bool,
    report: Report,
    explained: Vec<bool>,
}

impl<'a> Summary<'a> {
    pub fn new(plan: &'a Plan, options: &CopyOptions) -> Self {
        let schema = plan.schema();
        let tables = schema.tables.iter().enumerate().map(|(id, table)| TableReport {
            table: table.name.clone(),
            created: false,
            rows: 0,
            skipped: 0,
            existing: 0,
            differing: 0,
            estimated_source_rows: table.estimated_rows,
            choice: plan.choice(id),
            reason: plan.reason(id),
            sql: None,
            seconds: 0.0,
        });
        let references =
            schema.references.iter().enumerate().map(|(id, reference)| ReferenceReport {
                reference: reference.clone(),
                role: plan.role(id),
                nulled: 0,
                parents_brought: 0,
                children_brought: None,
                children_kept_out: None,
            });
        let report = Report {
            dry_run: options.dry_run,
            masks: plan.masked_columns(plan.masks()),
            tables: tables.collect(),
            references: references.collect(),
            ..Report::default()
        };
        Self {
            plan,
            with_sql: options.explain,
            report,
            explained: vec![false; schema.tables.len()],
        }
    }

    pub fn table(&self, table: usize) -> &TableReport {
        &self.report.tables[table]
    }

    pub fn rows(&self) -> u64 {
        self.report.rows()
    }

    pub fn is_explained(&self, table: usize) -> bool {
        self.explained[table]
    }

    pub fn add(&mut self, table: usize, count: Count, rows: u64) {
        let Report { tables, references, .. } = &mut self.report;
        self.explained[table] |= matches!(count, Count::Brought(_) | Count::KeptOut(_));
        match count {
            Count::Rows => tables[table].rows += rows,
            Count::Skipped => tables[table].skipped += rows,
            Count::Nulled(id) => references[id].nulled += rows,
            Count::Brought(id) => *references[id].children_brought.get_or_insert(0) += rows,
            Count::KeptOut(id) => *references[id].children_kept_out.get_or_insert(0) += rows,
            _ => {}
        }
    }

    pub fn note_selection(&mut self, selection: &Selection<'_>) {
        for (id, entry) in self.report.references.iter_mut().enumerate() {
            entry.parents_brought = selection.parents_brought(id);
            entry.children_brought = Some(selection.children_brought(id)).filter(|&rows| rows > 0);
        }
    }

    pub fn note_layout(&mut self, layout: &Layout) {
        for route in &layout.routes {
            self.report.tables[route.table].created = route.state == TableState::Missing;
        }
        self.report.left_out.extend(
            layout.load.definition.iter().flat_map(|definition| &definition.left_out).cloned(),
        );
    }

    pub fn note_masks(&mut self, masks: &Masks) {
        self.report.masks = self.plan.masked_columns(masks);
    }

    pub fn note_overlap(&mut self, table: usize, overlap: &Overlap) {
        let entry = &mut self.report.tables[table];
        (entry.existing, entry.differing) = (overlap.existing.len(), overlap.differing.len());
    }

    pub fn note_inserted(&mut self, table: usize, rows: u64, seconds: f64) {
        let entry = &mut self.report.tables[table];
        (entry.rows, entry.seconds) = (rows + entry.existing, seconds);
    }

    /// Says what left a table with none of its rows.
    pub fn note_emptied(&mut self, table: usize) {
        let own = || self.plan.references_of(table).iter().map(|&id| &self.report.references[id]);
        let parent_is_empty = |entry: &&ReferenceReport| {
            self.report
                .tables
                .iter()
                .any(|parent| parent.table == entry.reference.parent && parent.rows == 0)
        };
        let narrowing =
            || own().filter(|entry| matches!(entry.role, Role::Decides | Role::Narrows));
        let blocker = own()
            .filter(|entry| entry.children_kept_out > Some(0))
            .max_by_key(|entry| entry.children_kept_out);
        let is_filtered = self.table(table).choice == Choice::Filtered;
        let cause = match (blocker, narrowing().find(parent_is_empty), narrowing().next()) {
            (Some(entry), ..) => format!(
                "{} kept out {} row(s), because it points outside the subset; mode related would bring those parents instead",
                entry.reference,
                entry.children_kept_out.unwrap_or(0)
            ),
            (_, Some(entry), _) => format!(
                "{} points at a table that is empty too; widen the filter above it",
                entry.reference
            ),
            (.., Some(entry)) if is_filtered => format!(
                "no row both passes its filter and points into the subset by {}; widen the filters",
                entry.reference
            ),
            (.., Some(entry)) => format!(
                "no row points into the subset by {}; widen the filter, or give that reference follow = \"never\"",
                entry.reference
            ),
            _ => "no row passes its filter; widen it".to_owned(),
        };
        self.report.advice.push(format!("{} is empty: {cause}", self.table(table).table));
    }

    /// What brought the most rows, and what to change.
    pub fn largest_cause(&self) -> String {
        let brought =
            |entry: &ReferenceReport| entry.parents_brought + entry.children_brought.unwrap_or(0);
        let reference = self.report.references.iter().max_by_key(|entry| brought(entry));
        let by_itself = self
            .report
            .tables
            .iter()
            .filter(|entry| matches!(entry.choice, Choice::Whole | Choice::Filtered));
        match (reference, by_itself.max_by_key(|entry| entry.rows)) {
            (Some(entry), table) if table.is_none_or(|table| table.rows <= brought(entry)) => {
                brought_most(&entry.reference, brought(entry))
            }
            (_, Some(table)) => format!(
                "{} has the most ({}; {}); narrow it, or raise max_rows",
                table.table, table.rows, table.reason
            ),
            _ => "narrow the filters, or raise max_rows".to_owned(),
        }
    }

    pub fn finish(self, dialect: Option<Dialect>) -> Result<Report> {
        let Self { plan, mut report, .. } = self;
        report.tables = plan.tables().map(|table| report.tables[table].clone()).collect();
        for (id, entry) in report.references.iter().enumerate() {
            if entry.nulled > 0 && plan.is_outranked(id) {
                report.advice.push(format!(
                    "{} points outside the subset in {} copied row(s), and became NULL; if it says whose rows they are, give it required = true to keep them out",
                    entry.reference, entry.nulled
                ));
            }
        }
        // One that leads out of the chosen schemas is not of the run, but its NULLs are.
        let within: HashSet<_> = plan.references().collect();
        let is_listed =
            |(entry, id): &(ReferenceReport, usize)| entry.nulled > 0 || within.contains(id);
        let listed = report.references.into_iter().zip(0..).filter(is_listed);
        report.references = listed.map(|(entry, _)| entry).collect();
        report.advice.extend(plan.advice());
        if let Some(dialect) = dialect.filter(|_| self.with_sql) {
            report
                .tables
                .iter_mut()
                .zip(plan.render(dialect)?.tables)
                .for_each(|(entry, rendered)| entry.sql = rendered.sql);
        }
        Ok(report)
    }
}

pub(super) fn brought_most(reference: &Reference, rows: u64) -> String {
    format!(
        "{reference} brought the most ({rows}); narrow the filter, give that reference follow = \"never\" or nullify = true, or raise max_rows"
    )
}

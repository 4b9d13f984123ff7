//! What the source counts among the chosen rows: violations, sizes, and why each row came.

use futures::{StreamExt, TryStreamExt, stream};
use subset_core::{Choice, Count, Tally, Triggers};

use super::{choice::Chosen, summary::Summary};
use crate::{
    CopyOptions, Error, Existing, Result,
    driver::Read,
    queries::{sums, tables_with_rows},
};

impl Chosen<'_> {
    /// Fails on a violation or on too many rows.
    pub async fn count_and_check(
        &self,
        summary: &mut Summary<'_>,
        options: &CopyOptions,
    ) -> Result<()> {
        let plan = self.plan;
        if let Some(selection) = &self.selection {
            summary.note_selection(selection);
            self.tally(
                summary,
                plan.tables()
                    .flat_map(|table| {
                        selection.tally_changes(table).into_iter().map(move |tally| (table, tally))
                    })
                    .collect(),
            )
            .await?;
        }
        if options.dry_run || plan.spec().max_rows.is_some() {
            self.count_rows(summary, options).await?;
        }
        let excess = plan.spec().max_rows.filter(|&max_rows| summary.rows() > max_rows);
        if options.dry_run || options.explain || excess.is_some() {
            self.explain(summary, plan.tables().collect()).await?;
        }
        match excess {
            Some(max_rows) => Err(Error::TooManyRows { max_rows, cause: summary.largest_cause() }),
            None => Ok(()),
        }
    }

    async fn count_rows(&self, summary: &mut Summary<'_>, options: &CopyOptions) -> Result<()> {
        let mut tallies = Vec::new();
        for table in self.plan.tables().collect::<Vec<_>>() {
            let definition = &self.plan.schema().tables[table];
            match (self.known_rows(table), &self.selection) {
                (Some(rows), _) => summary.add(table, Count::Rows, rows),
                (None, Some(selection)) => tallies.push((table, selection.tally_rows(table))),
                (None, None) => {
                    let mut read = Read::new(
                        definition.name.clone(),
                        definition.columns.clone().into(),
                        Vec::new(),
                    );
                    read.omissions.any_column = self.plan.spec().triggers == Triggers::Fire
                        || matches!(options.existing, Existing::Skip | Existing::Update);
                    let mut batches = self.source.read(read);
                    while let Some(batch) = batches.try_next().await? {
                        summary.add(table, Count::Rows, batch.row_count());
                    }
                }
            }
        }
        self.tally(summary, tallies).await
    }

    async fn explain(&self, summary: &mut Summary<'_>, tables: Vec<usize>) -> Result<()> {
        let Some(selection) = &self.selection else { return Ok(()) };
        let unexplained = tables.into_iter().filter(|&table| !summary.is_explained(table));
        let tallies = unexplained
            .filter_map(|table| Some((table, selection.tally_reasons(table)?)))
            .collect();
        self.tally(summary, tallies).await
    }

    /// Says, for each table that filters left with none of its rows, which reference did that.
    pub async fn explain_empty_tables(&self, summary: &mut Summary<'_>) -> Result<()> {
        let tables = &self.plan.schema().tables;
        let is_narrowed =
            |table: usize| matches!(self.plan.choice(table), Choice::Filtered | Choice::Narrowed);
        let mut emptied: Vec<_> = self
            .plan
            .tables()
            .filter(|&table| is_narrowed(table) && summary.table(table).rows == 0)
            .collect();
        let definitions: Vec<_> = emptied.iter().map(|&table| &tables[table]).collect();
        let populated = tables_with_rows(self.source, &definitions).await?;
        emptied.retain(|&table| populated.contains(&tables[table].name));
        self.explain(summary, emptied.clone()).await?;
        emptied.into_iter().for_each(|table| summary.note_emptied(table));
        Ok(())
    }

    async fn tally(&self, summary: &mut Summary<'_>, tallies: Vec<(usize, Tally)>) -> Result<()> {
        let mut running = Vec::new();
        for (table, tally) in tallies {
            running.push(async move {
                let mut totals = vec![0; tally.counts.len()];
                for query in tally.queries {
                    totals
                        .iter_mut()
                        .zip(sums(self.source, query).await?)
                        .for_each(|(total, more)| *total += more);
                }
                Ok::<_, Error>((table, tally.counts, totals))
            });
        }
        let mut results = stream::iter(running).buffered(self.source.readers().max(1));
        while let Some((table, counts, totals)) = results.try_next().await? {
            for (count, rows) in counts.into_iter().zip(totals) {
                let violation = |id: usize, missing, remedy| Error::Violation {
                    reference: self.plan.schema().references[id].to_string(),
                    rows,
                    example: None,
                    missing,
                    remedy,
                };
                match count {
                    Count::Orphaned(id) if rows > 0 => {
                        return Err(violation(
                            id,
                            "the source itself lacks",
                            "repair those rows, or pass --skip-violations to leave them out",
                        ));
                    }
                    Count::Excluded(id) if rows > 0 => {
                        return Err(violation(
                            id,
                            "a filter excludes",
                            "filter the child too, use mode top-down, or pass --skip-violations",
                        ));
                    }
                    _ => summary.add(table, count, rows),
                }
            }
        }
        Ok(())
    }
}

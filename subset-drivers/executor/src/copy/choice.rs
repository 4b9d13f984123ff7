//! The source's side of a copy: which rows are chosen, what is counted among them, and reading them.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use subset_core::{Choice, Column, Count, Kind, Output, Plan, Role, Selection, Tally};

use super::{masking::Masking, summary::Summary};
use crate::{
    CopyOptions, Error, Progress, Result,
    driver::{Batch, Read, Source, Stream},
    pairing::ColumnPairs,
    queries::{check_texts, sums, tables_with_rows},
};

pub(super) struct Chosen<'a> {
    pub source: &'a dyn Source,
    pub plan: &'a Plan,
    pub masking: Masking<'a>,
    /// `None` for a source of files, whose tables come whole or not at all.
    selection: Option<Selection<'a>>,
}

/// How to read a table, beyond its columns.
#[derive(Clone, Default)]
pub(super) struct Reading {
    pub sorted: bool,
    pub format: Option<String>,
    /// After the columns, give for each of these whether it keeps the source's value.
    pub flagged: Vec<usize>,
}

impl<'a> Chosen<'a> {
    /// Fetches the keys, and fails on a violation or on too many rows.
    pub async fn new(
        source: &'a dyn Source,
        plan: &'a Plan,
        options: &CopyOptions,
        summary: &mut Summary<'_>,
    ) -> Result<Self> {
        let read = plan.tables().filter(|&table| plan.choice(table) != Choice::Empty);
        let names: Vec<_> = read.map(|table| plan.schema().tables[table].name.clone()).collect();
        source.check_readable(&names).await?;
        check_texts(source, plan).await?;
        let masking = Masking::new(plan, options, source.dialect())?;
        let chosen =
            Self { source, plan, masking, selection: select(source, plan, options).await? };

        if let Some(selection) = &chosen.selection {
            summary.note_selection(selection);
            chosen
                .tally(
                    summary,
                    plan.tables()
                        .flat_map(|table| {
                            selection
                                .tally_changes(table)
                                .into_iter()
                                .map(move |tally| (table, tally))
                        })
                        .collect(),
                )
                .await?;
        }
        if options.dry_run || plan.spec().max_rows.is_some() {
            chosen.count_rows(summary).await?;
        }
        let excess = plan.spec().max_rows.filter(|&max_rows| summary.rows() > max_rows);
        if options.dry_run || options.explain || excess.is_some() {
            chosen.explain(summary, plan.tables().collect()).await?;
        }
        match excess {
            Some(max_rows) => Err(Error::TooManyRows { max_rows, cause: summary.largest_cause() }),
            None => Ok(chosen),
        }
    }

    async fn count_rows(&self, summary: &mut Summary<'_>) -> Result<()> {
        let mut tallies = Vec::new();
        for table in self.plan.tables().collect::<Vec<_>>() {
            let definition = &self.plan.schema().tables[table];
            match (self.known_rows(table), &self.selection) {
                (Some(rows), _) => summary.add(table, Count::Rows, rows),
                (None, Some(selection)) => tallies.push((table, selection.tally_rows(table))),
                (None, None) => {
                    let mut batches = self.source.read(Read::new(
                        definition.name.clone(),
                        definition.columns.clone().into(),
                        Vec::new(),
                    ));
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

    pub fn known_rows(&self, table: usize) -> Option<u64> {
        let has_nothing = self.plan.choice(table) == Choice::Empty
            || self.plan.schema().tables[table].columns.is_empty();
        if has_nothing { Some(0) } else { self.selection.as_ref()?.known_rows(table) }
    }

    pub fn expected_rows(&self, table: usize) -> Option<u64> {
        let whole = || self.plan.schema().tables[table].estimated_rows;
        self.known_rows(table).or_else(|| {
            self.selection.as_ref().map_or_else(whole, |selection| selection.expected_rows(table))
        })
    }

    /// The positions of the pairs in which subsetting may set a value to NULL.
    pub fn nullable_by_subsetting(&self, table: usize, columns: &ColumnPairs) -> Vec<usize> {
        let may_null = |position: &usize| {
            self.selection
                .as_ref()
                .is_some_and(|selection| selection.may_null(table, &columns.source[*position]))
        };
        (0..columns.source.len()).filter(may_null).collect()
    }

    /// Streams a table's chosen rows, masked, with decoded ones in the target's columns and form.
    pub fn read<'s>(
        &'s self,
        table: usize,
        columns: &'s ColumnPairs,
        reading: Reading,
    ) -> Stream<'s, Batch> {
        if self.known_rows(table) == Some(0) || columns.source.is_empty() {
            return stream::empty().boxed();
        }
        let flags =
            reading.flagged.iter().map(|&position| Output::IsKept(&columns.source[position]));
        let expressions: HashMap<_, _> = (self.masking.masks.of(table))
            .filter_map(|rule| Some((&rule.about.column, rule.expression(self.source.dialect()?)?)))
            .collect();
        let output = |column: &'s Column| match expressions.get(&column.name) {
            Some(sql) => Output::Expression(column, sql),
            None => Output::Column(column),
        };
        let outputs: Vec<_> = columns.source.iter().map(output).chain(flags).collect();
        let statements = match &self.selection {
            Some(selection) if reading.sorted => vec![selection.sorted_statement(table, &outputs)],
            Some(selection) => selection.statements(table, &outputs),
            None => Vec::new(),
        };
        let with_flags = |own: &[Column]| {
            own.iter()
                .cloned()
                .chain(reading.flagged.iter().map(|_| Column::new("", Kind::INTEGER)))
                .collect()
        };
        let batches = self.source.read(Read {
            table: self.plan.schema().tables[table].name.clone(),
            columns: with_flags(&columns.source),
            destination: with_flags(&columns.target),
            engine: columns.engine,
            statements,
            format: reading.format,
        });
        let convert = move |batch| match batch {
            Ok(Batch::Rows(rows)) => {
                let rows = self.masking.apply(table, columns, rows, reading.sorted)?;
                Ok(Batch::Rows(if self.selection.is_some() {
                    columns.convert(rows)?
                } else {
                    rows
                }))
            }
            Ok(_) if self.masking.covers(table, columns) => Err(encoded_unasked()),
            other => other,
        };
        batches.map(convert).boxed()
    }
}

pub(super) fn encoded_unasked() -> Error {
    Error::unsupported(
        "the source's driver sent encoded rows unasked",
        "report this to its authors",
    )
}

async fn select<'a>(
    source: &dyn Source,
    plan: &'a Plan,
    options: &CopyOptions,
) -> Result<Option<Selection<'a>>> {
    let schema = plan.schema();
    let Some(dialect) = source.dialect() else {
        let is_whole = |table: usize| {
            let nulls =
                plan.references_of(table).iter().any(|&id| plan.role(id) == Role::Nullifies);
            matches!(plan.choice(table), Choice::Whole | Choice::Empty) && !nulls
        };
        return match plan.tables().find(|&table| !is_whole(table)) {
            Some(table) => Err(Error::unsupported(
                format!(
                    "the rows of {} would have to be chosen by SQL, which files cannot run",
                    schema.tables[table].name
                ),
                "copy the files into a database first, such as sqlite:all.db, and subset that",
            )),
            None => Ok(None),
        };
    };
    let mut selector = plan.selector(dialect)?;
    while let Some((table, query)) = selector.next_query() {
        // Skipping and uniting can make the subset smaller than the sum of what was added.
        let spec = plan.spec();
        if let Some(max_rows) = spec
            .max_rows
            .filter(|_| !spec.skip_violations && spec.filters == subset_core::Filters::All)
            && selector.rows_added().sum::<u64>() > max_rows
            && let Some((rows, id)) = selector.rows_added().zip(0..).max()
        {
            return Err(Error::TooManyRows {
                max_rows,
                cause: super::summary::brought_most(&schema.references[id], rows),
            });
        }
        options.tell(|| Progress::Choosing { table: schema.tables[table].name.clone() });
        let mut batches = source.query(query);
        while let Some(rows) = batches.try_next().await? {
            selector.feed(&rows)?;
        }
    }
    Ok(Some(selector.finish()?))
}

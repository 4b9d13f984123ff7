//! The source's side of a copy: which rows are chosen, and reading them.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use subset_core::{Choice, Column, Kind, Output, Plan, Role, Selection};

use super::{masking::Masking, summary::Summary};
use crate::{
    CopyOptions, Error, Failure, Progress, Result,
    driver::{Batch, Read, Source, Stream},
    pairing::ColumnPairs,
    queries::check_texts,
};

pub(super) struct Chosen<'a> {
    pub source: &'a dyn Source,
    pub plan: &'a Plan,
    pub masking: Masking<'a>,
    /// `None` for a source of files, whose tables come whole or not at all.
    pub selection: Option<Selection<'a>>,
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

        chosen.count_and_check(summary, options).await?;
        Ok(chosen)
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
            omissions: columns.omissions.clone(),
        });
        let has_sql_masks = !expressions.is_empty();
        let convert = move |batch: Result<Batch>| {
            let batch =
                batch.map_err(|error| if has_sql_masks { withheld(error) } else { error })?;
            if matches!(batch, Batch::Encoded { .. }) && !self.masking.covers(table, columns) {
                return Ok(batch);
            }
            let rows = self.masking.apply(table, columns, batch.into_rows()?, reading.sorted)?;
            Ok(Batch::Rows(if self.selection.is_some() { columns.convert(rows)? } else { rows }))
        };
        batches.map(convert).boxed()
    }
}

/// A function that fails on a row may quote its real value, in any form.
fn withheld(mut error: Error) -> Error {
    if let Error::Database { failure, message, .. } = &mut error
        && !matches!(failure, Failure::Busy | Failure::Permission)
    {
        *message = "a `sql` mask may have failed on a row, so the server's message is withheld; try its expression by hand".to_owned();
    }
    error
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
        let named = |error: Error| {
            error.during(format!("choosing the rows of {}", schema.tables[table].name))
        };
        while let Some(rows) = batches.try_next().await.map_err(named)? {
            selector.feed(&rows)?;
        }
    }
    Ok(Some(selector.finish()?))
}

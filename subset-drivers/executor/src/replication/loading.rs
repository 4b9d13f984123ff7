//! Streams the source's rows into staging tables, and notes what they are like on the way.

use std::{collections::HashMap, sync::Arc};

use futures::{StreamExt, TryStreamExt, stream};
use subset_core::{
    Column, Rows, Value,
    replication::{Contents, Scratch, TableMerge},
};

use super::{fates::Fate, run::Run};
use crate::{Error, Failure, Progress, Result, driver::Stream};

impl Run<'_> {
    /// Stages a table's rows, which come in the target's columns. An empty table takes no part in
    /// the run, unless rows are to be deleted from it.
    pub async fn stage(&mut self, table: usize, mut batches: Stream<'_, Rows>) -> Result<()> {
        let merge = &self.plan.tables[table];
        let first = batches.try_next().await?;
        if first.is_none() && !merge.settings.delete_missing {
            return Ok(());
        }
        self.create(Scratch::Rows(table)).await?;
        let mut intake = Intake::new(merge, self.sql.columns(Scratch::Rows(table)));
        let (empty, options) = (Rows::new(intake.columns.clone()), self.options);
        let staged = stream::iter(first.map(Ok)).chain(batches).map_ok(|rows| {
            let (table, count) = (merge.table.name.clone(), rows.len() as u64);
            options.tell(Progress::Rows { table, rows: count });
            intake.take(&rows)
        });
        self.upload(Scratch::Rows(table), &empty, staged.boxed()).await?;

        let settings = &merge.settings;
        let may_be_empty = settings.allow_empty || !settings.restrict_by.is_empty();
        if intake.rows == 0 && settings.delete_missing && !may_be_empty {
            let problem = "the source has no rows, so `delete_missing` would empty the table";
            return Err(self.refuse(
                table,
                problem.to_owned(),
                "if that is meant, set `allow_empty`",
            ));
        }
        self.fates[table] = vec![Fate::Absent; intake.rows];
        self.sql.staged(table, intake.contents())?;
        for (setting, sql) in self.sql.table(table).apply_predicates() {
            self.execute(table, sql).await.map_err(|error| match error {
                Error::Database {
                    failure: Failure::Statement | Failure::Data, message, ..
                } => {
                    let table = merge.table.name.clone();
                    subset_core::Error::Predicate { table, setting, problem: message }.into()
                }
                other => other,
            })?;
        }
        for sql in self.sql.table(table).adopt_spellings() {
            self.execute(table, sql).await?;
        }
        self.prepare(Scratch::Rows(table)).await
    }
}

/// Numbers rows, and gives them all the same columns.
struct Intake {
    /// The row's place, its shape, and the table's writable columns.
    columns: Arc<[Column]>,
    rows: usize,
    /// The number of each shape, by where such a batch has each writable column.
    shapes: HashMap<Vec<Option<usize>>, usize>,
    has_null: Vec<bool>,
}

impl Intake {
    const BOOKKEEPING: usize = 2;

    fn new(merge: &TableMerge, mut columns: Vec<Column>) -> Self {
        let writable = merge.table.columns.iter().filter(|column| column.is_writable()).count();
        columns.truncate(Self::BOOKKEEPING + writable);
        Self {
            columns: columns.into(),
            rows: 0,
            shapes: HashMap::new(),
            has_null: vec![false; writable],
        }
    }

    fn take(&mut self, batch: &Rows) -> Rows {
        let position =
            |column: &Column| batch.columns().iter().position(|it| it.name == column.name);
        let positions: Vec<_> = self.columns[Self::BOOKKEEPING..].iter().map(position).collect();
        let next = self.shapes.len();
        let shape = *self.shapes.entry(positions.clone()).or_insert(next);
        let mut staged = Rows::new(self.columns.clone());
        for row in 0..batch.len() {
            staged.extend([self.rows + row, shape].map(|number| Value::Int(number as i64)));
            for (position, has_null) in positions.iter().zip(&mut self.has_null) {
                let value = position.map_or(Value::Null, |column| batch.get(row, column));
                *has_null |= value.is_null();
                staged.push(value);
            }
        }
        self.rows += batch.len();
        staged
    }

    fn contents(&self) -> Contents {
        let names = |wanted: &dyn Fn(usize) -> bool| {
            let columns = self.columns[Self::BOOKKEEPING..].iter().enumerate();
            columns.filter(|(at, _)| wanted(*at)).map(|(_, column)| column.name.clone()).collect()
        };
        let mut contents = Contents::default();
        contents.shapes = vec![Vec::new(); self.shapes.len()];
        for (positions, &shape) in &self.shapes {
            contents.shapes[shape] = names(&|column| positions[column].is_none());
        }
        contents.with_nulls = names(&|column| self.has_null[column]);
        contents
    }
}

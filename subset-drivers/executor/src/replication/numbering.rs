//! Gives the rows to be created their numbers, and completes the links with them.

use std::collections::HashSet;

use futures::{StreamExt, stream};
use subset_core::{
    Column, Kind, Rows, Value,
    replication::{Numbering, Scratch},
};

use super::{
    fates::Fate,
    run::{Run, place},
};
use crate::{Error, Result, driver::InsertSelect};

/// How many keys one draw may spend, and how many draws there may be, to get a counter that lags
/// behind its column past the numbers in use.
const MOST_SPENT: u64 = 1 << 20;
const MOST_DRAWS: usize = 1000;

impl Run<'_> {
    /// A dry run draws nothing, and guesses that each counter goes on from the highest number.
    pub async fn number(&mut self) -> Result<()> {
        let plan = self.plan;
        for table in self.tables_with(Scratch::Rows) {
            let fates = self.fates[table].iter().enumerate();
            let rows: Vec<_> =
                fates.filter(|(_, it)| **it == Fate::New).map(|(row, _)| row).collect();
            if rows.is_empty() {
                continue;
            }
            let mut numbers = Vec::new();
            for (name, numbering) in &plan.tables[table].numbered {
                let column = plan.tables[table].column(name);
                let [highest] = self.one(table, self.sql.table(table).highest(name)).await?;
                numbers.push(match numbering {
                    Numbering::Drawn if !self.options.dry_run => {
                        self.draw(table, column, highest, rows.len()).await?
                    }
                    _ => self.next_free(table, column, *numbering, highest, &rows).await?,
                });
            }
            self.create(Scratch::New(table)).await?;
            let empty = Rows::new(self.sql.columns(Scratch::New(table)));
            let (mut batch, mut entries) = (empty.clone(), rows.iter().enumerate());
            let batches = std::iter::from_fn(|| {
                while let Some((position, &row)) =
                    (!batch.is_full()).then(|| entries.next()).flatten()
                {
                    batch.push(Value::Int(row as i64));
                    batch.extend(
                        numbers.iter().map(|it| it[position].map_or(Value::Null, Value::Int)),
                    );
                }
                (!batch.is_empty()).then(|| Ok(batch.take()))
            });
            self.upload(Scratch::New(table), &empty, stream::iter(batches).boxed()).await?;
            self.prepare(Scratch::New(table)).await?;
        }
        for (position, link) in plan.links.iter().enumerate() {
            let counts = self.reports[link.table].counts;
            if self.sql.has(Scratch::Link(position)) && counts.matched < counts.rows {
                for sql in self.sql.table(link.table).link_new(position) {
                    self.execute(link.table, sql).await?;
                }
            }
        }
        self.check_agreement().await
    }

    async fn draw(
        &self,
        table: usize,
        column: &Column,
        highest: Option<i64>,
        count: usize,
    ) -> Result<Vec<Option<i64>>> {
        let sql = self.sql.table(table);
        let (columns, select) = sql.sample();
        let rows =
            InsertSelect { table: self.plan.tables[table].table.name.clone(), columns, select };
        let (mut keys, mut spent) = (Vec::with_capacity(count), 0);
        for _ in 0..MOST_DRAWS {
            let wanted = (count - keys.len()) as u64 + spent;
            let drawn = self.staging.draw_keys(&rows, column, wanted).await?;
            let mut taken = HashSet::new();
            if let (Some(&low), Some(&high), Some(highest)) =
                (drawn.iter().min(), drawn.iter().max(), highest)
                && low <= highest
            {
                let query = sql.taken(&column.name, low, high);
                self.each(table, query, |[key]| taken.extend(key)).await?;
                spent = highest.saturating_sub(high).max(0).unsigned_abs().min(MOST_SPENT);
            }
            let free = drawn.into_iter().filter(|key| !taken.contains(key));
            keys.extend(free.map(Some).take(count - keys.len()));
            if keys.len() == count {
                return Ok(keys);
            }
        }
        let problem = format!("the counter of {} gives only numbers that are in use", column.name);
        Err(self.refuse(table, problem, "move it past the highest one"))
    }

    /// For each of `rows`, the next number above `highest`, or `None` where it keeps its own.
    async fn next_free(
        &self,
        table: usize,
        column: &Column,
        numbering: Numbering,
        highest: Option<i64>,
        rows: &[usize],
    ) -> Result<Vec<Option<i64>>> {
        let mut own = vec![None; self.fates[table].len()];
        if numbering == Numbering::KeptIfFree {
            let visit = |[row, number]: [Option<i64>; 2]| {
                if let Some(slot) = place(row).and_then(|row| own.get_mut(row)) {
                    *slot = number;
                }
            };
            self.each(table, self.sql.table(table).free(&column.name), visit).await?;
        }
        let mut kept = HashSet::new();
        let keeps = |&row: &usize| own[row].is_some_and(|it| it == i64::MAX || kept.insert(it));
        let keeps: Vec<_> = rows.iter().map(keeps).collect();
        let largest = match column.kind {
            Kind::Integer { bits, unsigned } => {
                i64::MAX >> 63u8.saturating_sub(bits - u8::from(!unsigned))
            }
            _ => i64::MAX,
        };
        let mut free =
            (highest.unwrap_or(0)..largest).map(|it| it + 1).filter(|it| !kept.contains(it));
        let number = |keeps: bool| if keeps { Some(None) } else { free.next().map(Some) };
        keeps.into_iter().map(number).collect::<Option<_>>().ok_or_else(|| {
            let problem = format!("{} has too few numbers left above its highest", column.name);
            self.refuse(table, problem, "widen the column, or set `key` so that rows are found")
        })
    }

    /// Where references share a column, their parents must agree on its new value.
    async fn check_agreement(&mut self) -> Result<()> {
        for table in self.tables_with(Scratch::Rows) {
            let [creates, updates] =
                [Fate::New, Fate::MayDiffer].map(|it| self.has_rows(table, it));
            if updates {
                self.prepare(Scratch::Found(table)).await?;
            }
            let references = self.plan.tables[table].references.iter().enumerate();
            for (position, entry) in references.filter(|_| creates || updates) {
                for query in self.sql.table(table).count_misled(position) {
                    let rows = self.count(table, query).await?;
                    if rows > 0 {
                        return Err(Error::Violation {
                            reference: entry.reference.to_string(),
                            rows,
                            example: None,
                            missing: "differs from them, in the target, in a column that they share",
                            remedy: "add that column to the `key` of the parent and of the child",
                        });
                    }
                }
            }
        }
        Ok(())
    }
}

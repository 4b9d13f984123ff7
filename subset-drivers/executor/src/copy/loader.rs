//! Moves the chosen rows into the target, in the order that it asks for.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    time::Instant,
};

use futures::{StreamExt, TryStreamExt, future::ready, stream};
use subset_core::{HeldBack, LoadOrder, Rows, Schema, SelfReferences, Value};
use tracing::{Instrument, info_span};

use super::{
    choice::{Chosen, Reading},
    layout::{Layout, Route},
    summary::Summary,
    top_up::{Overlap, positions},
};
use crate::{
    CopyOptions, Error, Existing, Progress, Result,
    driver::{Batch, Input, Loading, Order, Stream, TableState, Target},
    pairing::ColumnPairs,
    queries::sums,
};

#[derive(Clone, Copy)]
pub(super) struct Loader<'a> {
    pub chosen: &'a Chosen<'a>,
    pub target: &'a dyn Target,
    pub layout: &'a Layout,
    pub options: &'a CopyOptions,
}

/// What a table's rows wait for or leave out on their way in.
struct Insert<'a> {
    route: &'a Route,
    held_back: Option<&'a HeldBack>,
    overlap: Option<&'a Overlap>,
}

impl<'a> Loader<'a> {
    /// Where an existing column of the same engine differs from the source's, reads its values once
    /// to see that they fit. Between engines every column differs, so the load itself checks.
    pub async fn check_values(self) -> Result<()> {
        let same_engine = self.target.engine() == self.chosen.plan.schema().dialect;
        for route in &self.layout.routes {
            if route.columns.converted.contains(&true)
                && (self.options.dry_run || same_engine && route.state != TableState::Missing)
            {
                let columns = route.columns.narrowed(|position| route.columns.converted[position]);
                self.rows(route, &columns, Reading::default())
                    .try_for_each(|_| ready(Ok(())))
                    .await?;
            }
        }
        Ok(())
    }

    /// For each table that keeps its rows, which of the chosen ones it has already.
    pub async fn compare_existing(
        self,
        summary: &mut Summary<'_>,
    ) -> Result<HashMap<usize, Overlap>> {
        let mut overlaps = HashMap::new();
        for route in &self.layout.routes {
            if route.state == TableState::Kept {
                let overlap = self.compare(route).await?;
                summary.note_overlap(route.table, &overlap);
                overlaps.insert(route.table, overlap);
            }
        }
        Ok(overlaps)
    }

    pub async fn load(self, summary: &mut Summary<'_>) -> Result<()> {
        let load = &self.layout.load;
        let expected_rows = load.tables.iter().map(|table| table.expected_rows).sum();
        self.options.tell(|| Progress::Loading { tables: load.tables.len(), expected_rows });
        let loading = self.target.begin(load).instrument(info_span!("begin")).await?;
        let overlaps = self.compare_existing(summary).await?;
        let (groups, held_back) = self.order(loading.order)?;
        let held_back: HashMap<_, _> = held_back.iter().map(|held| (&held.table, held)).collect();
        let insert = |route: &'a Route| Insert {
            route,
            held_back: held_back.get(&route.columns.table).copied(),
            overlap: overlaps.get(&route.table),
        };

        let mut inserts = Vec::new();
        for group in &groups {
            inserts.push(self.insert(group.iter().copied().map(insert).collect(), loading.sorted));
        }
        let at_once = loading.writers.min(self.chosen.source.readers()).max(1);
        let mut finished = stream::iter(inserts).buffer_unordered(at_once);
        while let Some(tables) = finished.try_next().await? {
            tables
                .into_iter()
                .for_each(|(table, rows, seconds)| summary.note_inserted(table, rows, seconds));
        }
        for route in &self.layout.routes {
            self.fill_in(insert(route)).await?;
        }
        for route in &self.layout.routes {
            if let Some(overlap) =
                overlaps.get(&route.table).filter(|_| self.options.existing == Existing::Update)
            {
                self.update(route, overlap).await?;
            }
        }
        self.check_references(&loading, summary).instrument(info_span!("check")).await
    }

    fn order(self, order: Order) -> Result<(Vec<Vec<&'a Route>>, Vec<HeldBack>)> {
        let Layout { load, routes } = self.layout;
        let self_references = match order {
            Order::ParentsFirst => SelfReferences::HoldBack,
            Order::ParentTablesFirst => SelfReferences::Insert,
            Order::Any => {
                // The largest table goes first, so that the others fill the time that it takes.
                let mut sized: Vec<_> = routes.iter().zip(&load.tables).collect();
                sized.sort_by_key(|(_, table)| Reverse(table.expected_rows));
                return Ok((sized.into_iter().map(|(route, _)| vec![route]).collect(), Vec::new()));
            }
        };
        let by_name: HashMap<_, _> =
            routes.iter().map(|route| (&route.columns.table, route)).collect();
        let mut written = Schema::new();
        written.tables.extend(routes.iter().map(|route| self.layout.table(route).clone()));
        let among = load.schema.references.iter().filter(|reference| {
            by_name.contains_key(&reference.child) && by_name.contains_key(&reference.parent)
        });
        written.references.extend(among.cloned());
        let order = LoadOrder::new(&written, self_references)?;
        Ok((
            order
                .groups
                .iter()
                .map(|group| group.tables.iter().map(|name| by_name[name]).collect())
                .collect(),
            order.held_back,
        ))
    }

    /// Gives each table's position, its inserted rows, and the time taken.
    async fn insert(self, group: Vec<Insert<'_>>, sorted: bool) -> Result<Vec<(usize, u64, f64)>> {
        let started = Instant::now();
        let inputs: Vec<_> = group.iter().map(|insert| self.input(insert, sorted)).collect();
        let span =
            info_span!("insert", table = inputs.first().map(|input| input.table.to_string()));
        let counts = self.target.insert(inputs).instrument(span).await?;
        let seconds = started.elapsed().as_secs_f64() / group.len() as f64;
        let finish = |(insert, rows): (&Insert<'_>, u64)| {
            self.options
                .tell(|| Progress::TableLoaded { table: self.source_name(insert.route), rows });
            (insert.route.table, rows, seconds)
        };
        Ok(group.iter().zip(counts).map(finish).collect())
    }

    fn source_name(self, route: &Route) -> subset_core::TableName {
        self.chosen.plan.schema().tables[route.table].name.clone()
    }

    fn input<'s>(
        self,
        &Insert { route, held_back, overlap }: &Insert<'s>,
        sorted: bool,
    ) -> Input<'s>
    where
        'a: 's,
    {
        let columns = &route.columns;
        let untouched = held_back.is_none()
            && overlap.is_none()
            && !columns.converted.contains(&true)
            && !self.chosen.masking.covers(route.table, columns);
        let format = untouched
            .then(|| {
                self.target.choose_format(
                    &self.chosen.source.formats(),
                    &columns.source,
                    &columns.target,
                )
            })
            .flatten();
        let reading = Reading { sorted, format: format.clone(), ..Reading::default() };
        let prepare = move |mut batch: Batch| {
            if let Batch::Rows(rows) = &mut batch {
                if let Some(overlap) = overlap {
                    *rows = overlap.new_rows(rows);
                }
                // A row with no key cannot be found again, so it goes in whole.
                if let Some(held) = held_back.filter(|held| positions(rows, &held.key).is_some()) {
                    *rows = blanked(rows, &held.columns);
                }
            }
            self.options.tell(|| Progress::Rows {
                table: self.source_name(route),
                rows: batch.row_count(),
            });
            batch
        };
        let has_content =
            |batch: &Batch| ready(!matches!(batch, Batch::Rows(rows) if rows.is_empty()));
        let batches = self
            .chosen
            .read(route.table, columns, reading)
            .map_ok(prepare)
            .try_filter(has_content)
            .boxed();
        Input { table: columns.table.clone(), columns: columns.target.clone(), format, batches }
    }

    /// Streams decoded rows.
    pub fn rows<'s>(
        self,
        route: &Route,
        columns: &'s ColumnPairs,
        reading: Reading,
    ) -> Stream<'s, Rows>
    where
        'a: 's,
    {
        self.chosen.read(route.table, columns, reading).map(|batch| batch?.into_rows()).boxed()
    }

    /// Reads a table's held-back columns again, and sets those that are not NULL.
    async fn fill_in(self, insert: Insert<'_>) -> Result<()> {
        let Insert { route, held_back: Some(held), overlap } = insert else { return Ok(()) };
        let is_wanted = |position: usize| {
            held.key
                .iter()
                .chain(&held.columns)
                .any(|name| *name == route.columns.target[position].name)
        };
        let columns = route.columns.narrowed(is_wanted);
        let mut batches = self.rows(route, &columns, Reading::default());
        while let Some(mut rows) = batches.try_next().await? {
            if let Some(overlap) = overlap {
                rows = overlap.new_rows(&rows);
            }
            let Some(key) = positions(&rows, &held.key) else { continue };
            let waiting: Vec<_> = (0..rows.columns().len())
                .filter(|&column| held.columns.contains(&rows.columns()[column].name))
                .collect();
            let is_set =
                |row: &usize| waiting.iter().any(|&column| !rows.get(*row, column).is_null());
            let values =
                rows.select((0..rows.len()).filter(is_set), &[&key[..], &waiting].concat());
            if !values.is_empty() {
                self.target
                    .update(&held.table, key.len(), values)
                    .instrument(info_span!("fill", table = %held.table))
                    .await?;
            }
        }
        Ok(())
    }

    async fn check_references(self, loading: &Loading, summary: &Summary<'_>) -> Result<()> {
        let Some(dialect) = self.target.dialect() else { return Ok(()) };
        let is_empty = |route: &&Route| {
            route.state != TableState::Kept && summary.table(route.table).rows == 0
        };
        let empty: HashSet<_> =
            self.layout.routes.iter().filter(is_empty).map(|route| &route.columns.table).collect();
        for reference in &loading.unchecked {
            if !empty.contains(&reference.child) {
                match sums(self.target, dialect.count_orphans(&self.layout.load.schema, reference)?)
                    .await?[0]
                {
                    0 => {}
                    rows => return Err(Error::dangling(reference, rows)),
                }
            }
        }
        Ok(())
    }
}

fn blanked(rows: &Rows, columns: &[String]) -> Rows {
    let is_held: Vec<_> =
        rows.columns().iter().map(|column| columns.contains(&column.name)).collect();
    let mut blanked = Rows::new(rows.columns().clone());
    blanked.extend(
        rows.iter()
            .flat_map(|row| row.zip(&is_held))
            .map(|(value, held)| if *held { Value::Null } else { value }),
    );
    blanked
}

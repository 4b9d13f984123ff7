//! `Existing::Skip` and `Existing::Update`: finds, by primary key, the chosen rows that a table has.
//!
//! Each batch is looked up in the target and compared here, so it needs no staging table, no right
//! beyond SELECT, and no equality operator for a column's type.

use std::collections::{BTreeMap, HashMap};

use futures::TryStreamExt;
use subset_core::{KeySet, Rows, Triggers, Value};

use super::{choice::Reading, layout::Route, loader::Loader};
use crate::{Error, Result, driver::Stream, pairing::needs_value};

/// The chosen rows that the target has already.
#[derive(Default)]
pub(super) struct Overlap {
    key: Vec<String>,
    pub existing: KeySet,
    pub differing: KeySet,
}

impl Overlap {
    /// The rows of a batch that the target lacks.
    pub fn new_rows(&self, rows: &Rows) -> Rows {
        let Some(key) = positions(rows, &self.key) else { return rows.clone() };
        let all: Vec<_> = (0..rows.columns().len()).collect();
        rows.select(
            (0..rows.len()).filter(|&row| !self.existing.contains(&values(rows, row, &key))),
            &all,
        )
    }
}

/// The positions of these columns in a batch, if it has them all.
pub(super) fn positions(rows: &Rows, names: &[String]) -> Option<Vec<usize>> {
    names.iter().map(|name| rows.columns().iter().position(|column| column.name == *name)).collect()
}

fn values<'a>(rows: &'a Rows, row: usize, columns: &[usize]) -> Vec<Value<'a>> {
    columns.iter().map(|&column| rows.get(row, column)).collect()
}

/// Tells which cells of a batch are the source's own, and not NULLs that subsetting made.
struct Flags(Vec<usize>);

impl Flags {
    /// The number of a batch's columns before the flags.
    fn width(&self, rows: &Rows) -> usize {
        rows.columns().len() - self.0.len()
    }

    /// The columns of a row, other than its key, that may overwrite the target's.
    fn real_columns(&self, rows: &Rows, row: usize, key: &[usize]) -> Vec<usize> {
        let width = self.width(rows);
        let made_null = |column: usize| {
            self.0
                .iter()
                .zip(width..)
                .any(|(&flagged, flag)| flagged == column && rows.get(row, flag) == Value::Int(0))
        };
        (0..width).filter(|column| !key.contains(column) && !made_null(*column)).collect()
    }
}

impl<'a> Loader<'a> {
    fn flagged_rows(self, route: &'a Route) -> (Flags, Stream<'a, Rows>) {
        let flagged = self.chosen.nullable_by_subsetting(route.table, &route.columns);
        (
            Flags(flagged.clone()),
            self.rows(route, &route.columns, Reading { flagged, ..Reading::default() }),
        )
    }

    pub(super) async fn compare(self, route: &'a Route) -> Result<Overlap> {
        let table = self.layout.table(route);
        let mut overlap =
            Overlap { key: table.key().unwrap_or_default().to_vec(), ..Overlap::default() };
        let Some(dialect) = self.target.dialect() else { return Ok(overlap) };
        let (flags, mut batches) = self.flagged_rows(route);
        while let Some(rows) = batches.try_next().await? {
            let Some(key) = positions(&rows, &overlap.key) else {
                self.check_new_rows(route, &overlap, &rows)?;
                continue;
            };
            let columns: std::sync::Arc<[_]> = rows.columns()[..flags.width(&rows)].into();
            let spelling = |rows: &Rows, row| format!("{:?}", values(rows, row, &key));
            let mut lookups = vec![Vec::from_iter(0..rows.len())];
            while let Some(wanted) = lookups.pop() {
                let mut keys = KeySet::default();
                wanted.iter().for_each(|&row| _ = keys.insert(&values(&rows, row, &key)));
                let mut unmatched: HashMap<_, _> =
                    wanted.iter().map(|&row| (spelling(&rows, row), row)).collect();
                let mut spelled_otherwise = false;
                let mut answers = self.target.query(dialect.select_by_keys(
                    table,
                    columns.clone(),
                    &overlap.key,
                    &keys,
                ));
                while let Some(found) = answers.try_next().await? {
                    for theirs in 0..found.len() {
                        let Some(own) = unmatched
                            .remove(&spelling(&found, theirs))
                            .or((wanted.len() == 1).then(|| wanted[0]))
                        else {
                            spelled_otherwise = true;
                            continue;
                        };
                        overlap.existing.insert(&values(&rows, own, &key));
                        if flags.real_columns(&rows, own, &key).into_iter().any(|column| {
                            !is_same(&rows.get(own, column), &found.get(theirs, column))
                        }) {
                            overlap.differing.insert(&values(&rows, own, &key));
                        }
                    }
                }
                // The server took two spellings for one key, as under a collation that ignores case.
                // Asking about half of the rest at a time finds which.
                if spelled_otherwise && !unmatched.is_empty() {
                    let mut rest: Vec<_> = unmatched.into_values().collect();
                    rest.sort_unstable();
                    lookups.extend(rest.chunks(rest.len().div_ceil(2)).map(<[_]>::to_vec));
                }
            }
            self.check_new_rows(route, &overlap, &rows)?;
        }
        Ok(overlap)
    }

    /// A row of a file that the target has already may lack a column that a new one needs.
    fn check_new_rows(self, route: &Route, overlap: &Overlap, rows: &Rows) -> Result<()> {
        let is_lacking = |name: &str| !rows.columns().iter().any(|column| column.name == name);
        let lacking =
            route.columns.target.iter().find(|it| needs_value(it) && is_lacking(&it.name));
        let Some(column) = lacking.filter(|_| self.layout.load.triggers != Triggers::Fire) else {
            return Ok(());
        };
        let new = overlap.new_rows(rows);
        if new.is_empty() {
            return Ok(());
        }
        let part = |at: usize| format!("{} = {}", new.columns()[at].name, new.get(0, at));
        let key = positions(&new, &overlap.key).unwrap_or_else(|| vec![0]);
        let key: Vec<_> = key.into_iter().map(part).collect();
        let table = &self.chosen.plan.schema().tables[route.table].name;
        Err(Error::File {
            place: self.chosen.source.origin(table, None).unwrap_or_else(|| table.to_string()),
            problem: format!(
                "the row with {} is new and has no {}, which is NOT NULL; give it a value, or the column a default",
                key.join(", "),
                column.name
            ),
        })
    }

    /// Gives the differing rows the source's values. It follows the inserts, whose rows they may point at.
    pub(super) async fn update(self, route: &'a Route, overlap: &Overlap) -> Result<()> {
        if overlap.differing.is_empty() {
            return Ok(());
        }
        let (flags, mut batches) = self.flagged_rows(route);
        while let Some(rows) = batches.try_next().await? {
            let Some(key) = positions(&rows, &overlap.key) else { continue };
            let mut by_columns: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for row in
                (0..rows.len()).filter(|&row| overlap.differing.contains(&values(&rows, row, &key)))
            {
                by_columns.entry(flags.real_columns(&rows, row, &key)).or_default().push(row);
            }
            for (columns, changed) in by_columns {
                self.target
                    .update(
                        &route.columns.table,
                        key.len(),
                        rows.select(changed, &[&key[..], &columns].concat()),
                    )
                    .await?;
            }
        }
        Ok(())
    }
}

fn is_same(own: &Value<'_>, theirs: &Value<'_>) -> bool {
    own == theirs
        || matches!((own, theirs), (Value::Float(own), Value::Float(theirs)) if own.is_nan() && theirs.is_nan())
}

//! Looks a database over without changing it: for faults, and for references that it does not declare.

#[cfg(feature = "suggest")]
mod suggestion;

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
pub use subset_core::verification::{Counter, Lag};
use subset_core::{
    Dialect, Query, Reference, Rows, Schema, Spec, TableName, Value,
    verification::{CounterCheck, covered_tables, stray_checks, strays_query},
};
#[cfg(feature = "suggest")]
pub use suggestion::suggest;

use crate::{Database, Error, Failure, Result, driver::Source};

/// What [`verify`] found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verification {
    /// The number of references that were checked.
    pub references_checked: usize,
    /// The number of counters that were checked.
    pub counters_checked: usize,
    /// The references by which some rows point at no parent.
    pub dangling: Vec<Dangling>,
    /// The counters that would hand out a value again.
    pub lagging: Vec<Lag>,
    /// The counters that were not checked, because the role may not read their sequence.
    pub unreadable: Vec<Counter>,
}

impl Verification {
    /// Whether no reference dangles and no counter lags.
    pub fn is_sound(&self) -> bool {
        self.dangling.is_empty() && self.lagging.is_empty()
    }
}

/// A reference that some rows break.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dangling {
    /// The reference.
    pub reference: Reference,
    /// The rows in which it is set and has no parent.
    pub rows: u64,
}

/// Checks, on one snapshot, every reference that the database or `spec` declares, and every counter.
///
/// References that the database vouches for are checked too, since a session can turn its checks
/// off. Of `spec`, only the keys, references and `schemas` count. Dropping the future stops the queries.
///
/// # Errors
///
/// [`Error::Spec`] if the spec does not fit the database, [`Error::Unsupported`] for an archive, and
/// the driver's errors. A fault in the data is no error: see [`Verification::is_sound`].
#[tracing::instrument(skip_all)]
pub async fn verify(database: &dyn Database, spec: &Spec) -> Result<Verification> {
    let reader = Reader::open(database, spec).await?;
    let references: Vec<_> = reader
        .schema
        .references
        .iter()
        .filter(|reference| reader.covers(&reference.child))
        .collect();
    let mut checks = CounterCheck::all(&reader.schema, reader.dialect);
    checks.retain(|check| reader.covers(&check.counter.table));
    let referring = references.iter().flat_map(|reference| [&reference.child, &reference.parent]);
    reader.check_readable(referring.chain(checks.iter().map(|check| &check.counter.table))).await?;

    let mut searches = Vec::new();
    for reference in references {
        searches
            .push((reference.clone(), reader.dialect.count_orphans(&reader.schema, reference)?));
    }
    if let Some(query) = strays_query(reader.dialect) {
        let listed = reader.rows(query, "the foreign keys".to_owned()).await?;
        searches.extend(stray_checks(&reader.schema, reader.dialect, &listed)?);
    }

    let mut found = Verification { references_checked: searches.len(), ..Verification::default() };
    let jobs = searches.iter().map(|(reference, query)| reader.counts(query.clone(), reference));
    let counts = reader.overlap(jobs.collect()).await?;
    for ((reference, _), [rows]) in searches.into_iter().zip(counts) {
        found.dangling.extend((rows > 0).then_some(Dangling { reference, rows }));
    }
    let states = reader.overlap(checks.iter().map(|check| reader.counter(check)).collect()).await?;
    for (check, state) in checks.iter().zip(states) {
        match state {
            CounterState::Unreadable => found.unreadable.push(check.counter.clone()),
            CounterState::Checked(lag) => {
                found.counters_checked += 1;
                found.lagging.extend(lag);
            }
        }
    }
    Ok(found)
}

enum CounterState {
    Unreadable,
    Checked(Option<Lag>),
}

/// A session that runs SQL, and its schema with the spec's additions.
struct Reader {
    source: Box<dyn Source>,
    dialect: Dialect,
    schema: Schema,
    covered: HashSet<TableName>,
}

impl Reader {
    async fn open(database: &dyn Database, spec: &Spec) -> Result<Self> {
        let source = database.source().await?;
        let dialect = source.dialect().ok_or_else(|| {
            Error::unsupported(
                format!("{} runs no SQL", database.describe()),
                "copy it to a SQLite file, which checks its references too, and look at that",
            )
        })?;
        let schema = source.schema().await?.with_spec(spec)?;
        let covered = covered_tables(&schema, spec)?;
        Ok(Self { source, dialect, schema, covered })
    }

    /// Whether the table is in one of the spec's schemas.
    fn covers(&self, table: &TableName) -> bool {
        self.covered.contains(table)
    }

    /// Rows that security policies hide would pass for missing parents, or hide orphans.
    async fn check_readable(&self, tables: impl IntoIterator<Item = &TableName>) -> Result<()> {
        let mut tables: Vec<_> = tables.into_iter().cloned().collect();
        tables.sort();
        tables.dedup();
        self.source.check_readable(&tables).await
    }

    /// Runs as many jobs at once as the source has readers, and keeps their order.
    async fn overlap<T>(&self, jobs: Vec<impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
        stream::iter(jobs).buffered(self.source.readers()).try_collect().await
    }

    /// Runs a query with a small result. An error says that it was about `subject`.
    async fn rows(&self, query: Query, subject: String) -> Result<Rows> {
        let mut all = Rows::new(query.columns.clone());
        let named = |error: Error| error.during(format!("checking {subject}"));
        let batches: Vec<_> = self.source.query(query).try_collect().await.map_err(named)?;
        batches.iter().for_each(|rows| all.extend(rows.iter().flatten()));
        Ok(all)
    }

    /// Runs a query that returns one row of counts.
    async fn counts<const N: usize>(
        &self,
        query: Query,
        reference: &Reference,
    ) -> Result<[u64; N]> {
        let rows = self.rows(query, reference.to_string()).await?;
        let counts = rows.iter().flatten().filter_map(|value| match value {
            Value::Int(count) => u64::try_from(count).ok(),
            _ => None,
        });
        counts.collect::<Vec<_>>().try_into().map_err(|_| {
            Error::database(
                format!("checking {reference}"),
                Failure::Other,
                "the driver returned no count",
            )
        })
    }

    async fn counter(&self, check: &CounterCheck) -> Result<CounterState> {
        let run = |query: &Query| self.rows(query.clone(), check.counter.to_string());
        if let Some(access) = &check.access {
            let answer = run(access).await?;
            if answer.is_empty() {
                return Ok(CounterState::Checked(None));
            } else if answer.get(0, 0) != Value::Int(1) {
                return Ok(CounterState::Unreadable);
            }
        }
        Ok(CounterState::Checked(check.lag(&run(&check.state).await?)))
    }
}

//! Tries the planner's guesses at undeclared references on a sample of the rows.

use subset_core::{
    Spec,
    suggest::{Candidate, Guesses, Sample, Suggestion},
};

use super::Reader;
use crate::{Database, Result};

/// The likely references that neither the database nor `spec` declares, sorted by child.
///
/// Names propose them, and the data decides: of up to 1,000 distinct values among a table's first
/// 100,000 rows, the parent must have nine in ten. [`subset_core::suggest::to_toml`] writes the
/// result as a spec. Dropping the future stops the queries.
///
/// # Errors
///
/// Those of [`verify`](super::verify).
#[tracing::instrument(skip_all)]
pub async fn suggest(database: &dyn Database, spec: &Spec) -> Result<Vec<Suggestion>> {
    let reader = Reader::open(database, spec).await?;
    let guesses = Guesses::new(&reader.schema, reader.dialect);
    let mut leads = guesses.plain();
    for pair in guesses.polymorphic().iter().filter(|pair| reader.covers(pair.table())) {
        let types = reader.rows(guesses.types_query(pair), pair.table().to_string()).await?;
        leads.extend(types.iter().map(|row| guesses.typed(pair, &row.collect::<Vec<_>>())));
    }
    for candidates in &mut leads {
        candidates.retain(|candidate| {
            reader.covers(&candidate.reference().child)
                && reader.covers(&candidate.reference().parent)
        });
    }

    let jobs = leads.iter().map(|candidates| first_confirmed(&reader, &guesses, candidates));
    let mut found: Vec<_> = reader.overlap(jobs.collect()).await?.into_iter().flatten().collect();
    found.sort_by(|left, right| left.reference.child.cmp(&right.reference.child));
    Ok(found)
}

async fn first_confirmed(
    reader: &Reader,
    guesses: &Guesses<'_>,
    candidates: &[Candidate],
) -> Result<Option<Suggestion>> {
    for candidate in candidates {
        let Some(query) = guesses.sample_query(candidate) else { continue };
        let [values, matched] = reader.counts(query, candidate.reference()).await?;
        if let Some(suggestion) = candidate.confirm(Sample { values, matched }) {
            return Ok(Some(suggestion));
        }
    }
    Ok(None)
}

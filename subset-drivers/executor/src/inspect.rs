//! Reading a database's schema and planning against it, with no row read.

use subset_core::{Plan, RenderedPlan, Schema, Spec};

use crate::{Database, Error, Result, queries::check_texts};

/// Reads a database's tables and references.
///
/// # Errors
///
/// If the database cannot be reached or read.
pub async fn schema(database: &dyn Database) -> Result<Schema> {
    database.source().await?.schema().await
}

/// Plans a subset of a database, in that database's dialect. The server checks the spec's SQL text.
///
/// # Errors
///
/// [`Error::Spec`] if the spec does not fit the database, or an error of the connection.
pub async fn plan(database: &dyn Database, spec: &Spec) -> Result<RenderedPlan> {
    let source = database.source().await?;
    let plan = Plan::new(&source.schema().await?, spec)?;
    check_texts(&*source, &plan).await?;
    let unknown = || {
        Error::unsupported(
            "these files have no manifest, and so no references to plan by",
            "plan against the database that they go into",
        )
    };
    Ok(plan.render(source.dialect().or(plan.schema().dialect).ok_or_else(unknown)?)?)
}

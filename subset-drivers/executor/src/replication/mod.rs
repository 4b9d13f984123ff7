//! Merges rows into a database that has its own, with keys remapped.
//!
//! The source's rows are staged in the target, and every later step is a join there. All checks
//! come before the first key is drawn, and so before the first write.

mod fates;
mod finding;
mod loading;
mod numbering;
mod options;
mod report;
mod run;
mod showing;
mod sources;
mod writing;

use std::time::Instant;

use futures::future::try_join;
pub use options::ReplicateOptions;
pub use report::{
    Action, ColumnChange, Counts, KeyMapping, MappedKey, MergedTable, ReplicationReport, RowChange,
    SkippedViolation,
};
use run::Run;
use sources::Sources;
pub use subset_core::replication::ReplicateSpec;
use subset_core::{
    Schema, Spec,
    replication::{MergeSql, ReplicationPlan},
};

use crate::{
    Database, Error, Existing, Failure, Progress, Result,
    driver::{Load, LoadTable, Source, TableState, Target},
    guard::{refuse_same_database, roll_back_on_failure},
};

/// Merges the rows of `source` into the existing tables of `target`, in one transaction, by the
/// spec's `replicate` settings.
///
/// # Errors
///
/// Any error leaves the target's rows as they were: settings that contradict each other, an
/// ambiguous key ([`Error::Merge`]), a missing parent ([`Error::Violation`]), or a refusal of the
/// database.
///
/// # Cancellation
///
/// Dropping the future rolls the run back. To wait for that, use [`ReplicateOptions::cancel_on`].
#[tracing::instrument(skip_all, fields(source = source.describe(), target = target.describe()))]
pub async fn replicate(
    source: &dyn Database,
    target: &dyn Database,
    spec: &Spec,
    options: &ReplicateOptions,
) -> Result<ReplicationReport> {
    if spec.strict_masks || spec.tables.values().any(|table| !table.mask.is_empty()) {
        let remedy = "`copy` the rows into an archive with these masks, and merge that with a spec that has none";
        return Err(
            subset_core::Error::conflict("`mask`", "a merge applies no masks", remedy).into()
        );
    }
    let started = Instant::now();
    options.tell(Progress::Planning);
    let cancellation = &options.cancellation;
    let (source, target) =
        cancellation.unless_cancelled(try_join(source.source(), target.target())).await?;
    let outcome = async {
        let work = Box::pin(merge(&*source, &*target, spec, options));
        let report = cancellation.unless_cancelled(work).await?;
        cancellation.before_commit().await?;
        if options.dry_run { target.rollback().await } else { target.commit().await.map(drop) }?;
        Ok(report)
    };
    let report = roll_back_on_failure(&*target, outcome.await.map_err(suggest_key)).await?;
    Ok(ReplicationReport { seconds: started.elapsed().as_secs_f64(), ..report })
}

/// A repeated unique value most often belongs to a row that should have been found.
fn suggest_key(mut error: Error) -> Error {
    if let Error::Database { failure: Failure::Unique, message, .. } = &mut error {
        *message += "; if the target has this row already, set its table's `key` to the unique columns, so that it is found";
    }
    error
}

/// Everything up to the commit.
async fn merge(
    source: &dyn Source,
    target: &dyn Target,
    spec: &Spec,
    options: &ReplicateOptions,
) -> Result<ReplicationReport> {
    let Some((dialect, staging)) = target.dialect().zip(target.staging()) else {
        return Err(Error::unsupported(
            "rows can be merged only into a database",
            "use `copy` to write an archive or a script",
        ));
    };
    refuse_same_database(source, target, options.allow_clone).await?;
    // A claim removes what a killed run left, and a dry run changes nothing.
    if !options.dry_run {
        target.claim().await?;
    }
    let (source_schema, schema) = try_join(source.schema(), target.schema()).await?;
    let sources = Sources::new(source, &source_schema, &schema, spec, dialect).await?;
    let plan = ReplicationPlan::new(&sources.renamed, &schema, spec)?;
    let mut run = Run::new(&plan, MergeSql::new(&plan, dialect)?, target, staging, options);

    let load = load(&plan, schema, spec);
    let loading = target.begin(&load).await?;
    options.tell(Progress::Loading {
        tables: plan.tables.len(),
        expected_rows: sources.expected_rows(),
    });
    for (table, merge) in plan.tables.iter().enumerate() {
        run.stage(table, sources.rows(table, merge)).await?;
    }
    run.check_left_out(&load.schema, &sources.left_out).await?;
    run.find().await?;
    let violations = run.settle(spec.triggers).await?;
    let waits = run.doom().await?;
    run.number().await?;
    if options.mapping {
        run.map_keys().await?;
    }
    if options.dry_run {
        run.preview().await?;
    } else {
        run.write(&waits, &load.schema, &loading.unchecked).await?;
    }
    let advice = advice(&plan, &run.reports, spec);
    Ok(ReplicationReport {
        dry_run: options.dry_run,
        tables: run.reports,
        violations,
        advice,
        seconds: 0.0,
    })
}

fn load(plan: &ReplicationPlan, schema: Schema, spec: &Spec) -> Load {
    let names: std::collections::HashSet<_> = plan.tables.iter().map(|it| &it.table.name).collect();
    let positions = (0..schema.tables.len()).filter(|&it| names.contains(&schema.tables[it].name));
    let tables = positions.map(|position| LoadTable {
        position,
        state: TableState::Kept,
        expected_rows: None,
    });
    Load {
        tables: tables.collect(),
        schema,
        definition: None,
        triggers: spec.triggers,
        rebuild: false,
        existing: Existing::Update,
    }
}

fn advice(plan: &ReplicationPlan, reports: &[MergedTable], spec: &Spec) -> Vec<String> {
    let mut advice = Vec::new();
    let tables = || plan.tables.iter().zip(reports);
    let unmatched = tables().filter(|(merge, report)| {
        !merge.finds() && merge.settings.find.is_none() && report.counts.created > 0
    });
    let unmatched: Vec<_> = unmatched.map(|(_, report)| &report.table).collect();
    if !unmatched.is_empty() {
        advice.push(format!(
            "another run would create the rows of {} again; give each such table a `key` to find them by",
            crate::error::list(&unmatched)
        ));
    }
    for (merge, report) in
        tables().filter(|(merge, report)| merge.settings.update && report.counts.matched > 0)
    {
        let expected =
            [merge.own_key(), &merge.settings.key, &merge.settings.update_except].concat();
        for column in merge.referenced.iter().filter(|column| !expected.contains(column)) {
            advice.push(format!(
                "{}.{column} is not updated, because other rows refer to it; add it to `key` or `update_except`",
                report.table
            ));
        }
    }
    if spec.tables.values().any(|settings| settings.is_filtered()) {
        advice.push(
            "the spec's filters apply when an archive is written, and not when it is replicated"
                .to_owned(),
        );
    }
    advice
}

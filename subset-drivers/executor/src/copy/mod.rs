//! Carries out a copy. Everything that can be checked is checked before the first write.

mod choice;
mod counting;
mod deserialize;
mod layout;
mod loader;
#[cfg_attr(not(feature = "masks"), path = "no_masking.rs")]
mod masking;
mod summary;
mod top_up;
mod typed;

use std::time::Instant;

use futures::future::{OptionFuture, try_join};
use subset_core::{Plan, Spec};
use tracing::{Instrument, info_span};

pub use self::typed::read_rows;
use self::{choice::Chosen, layout::Layout, loader::Loader, summary::Summary};
use crate::{
    CopyOptions, Database, Error, Existing, Failure, Progress, Report, Result,
    driver::{Source, TableState, Target},
    error::DANGLING,
    guard::{refuse_same_database, roll_back_on_failure},
};

/// Copies the subset that `spec` describes from `source` into `target`, creating missing tables.
///
/// The source is only read, on one snapshot. Rows stream through in bounded batches, and only keys
/// stay in memory.
///
/// # Errors
///
/// After any error the target's tables hold the rows that they had, and what the run created is gone.
///
/// # Cancellation
///
/// Dropping the future stops the run and rolls it back. To wait for that, use
/// [`CopyOptions::cancel_on`].
pub async fn copy(
    source: &dyn Database,
    target: &dyn Database,
    spec: &Spec,
    options: &CopyOptions,
) -> Result<Report> {
    let span = info_span!("copy", source = source.describe(), target = target.describe());
    let run = async {
        let started = Instant::now();
        options.tell(|| Progress::Planning);
        let cancellation = &options.cancellation;
        let (source, target) =
            cancellation.unless_cancelled(try_join(source.source(), target.target())).await?;
        cancellation
            .unless_cancelled(refuse_same_database(&*source, &*target, options.allow_clone))
            .await?;
        let outcome = async {
            let (mut report, only_creates) = cancellation
                .unless_cancelled(Box::pin(load(&*source, &*target, spec, options)))
                .await?;
            drop(source);
            if !options.dry_run {
                options.tell(|| Progress::Finishing);
                cancellation.before_commit().await?;
                // Building a new table's indexes can be long, and can be undone. Any other commit
                // runs to its end, since nobody could say whether a cancelled one took effect.
                let commit = target.commit().instrument(info_span!("commit"));
                report.left_out.extend(if only_creates {
                    cancellation.unless_cancelled(commit).await
                } else {
                    commit.await
                }?);
            }
            Ok(Report { seconds: started.elapsed().as_secs_f64(), ..report })
        };
        let outcome = outcome.await.map_err(|error| with_remedy(error, options.existing));
        roll_back_on_failure(&*target, outcome).await
    };
    run.instrument(span).await
}

/// A server that refuses a row names the constraint, and not what a copy's user can do about it.
fn with_remedy(mut error: Error, existing: Existing) -> Error {
    if let Error::Database { failure, message, .. } = &mut error {
        let remedy = match (failure, existing) {
            (Failure::ForeignKey, _) => DANGLING,
            (Failure::Unique, Existing::Skip | Existing::Update) => {
                "a row of the target with another primary key may hold that value: delete it, or use --existing replace"
            }
            (Failure::Unique, _) => {
                "two rows are equal there as the target compares them: leave one out, or loosen that key"
            }
            _ => return error,
        };
        *message = format!("{message}; {remedy}");
    }
    error
}

/// Counts the subset that `spec` describes: a dry run with no target.
///
/// # Errors
///
/// As [`copy`], but for those of a target.
pub async fn count(source: &dyn Database, spec: &Spec, options: &CopyOptions) -> Result<Report> {
    let options = &options.clone().dry_run();
    let span = info_span!("count", source = source.describe());
    let run = async {
        let started = Instant::now();
        options.tell(|| Progress::Planning);
        let source = source.source().await?;
        let plan = Plan::new(&source.schema().await?, spec)?;
        let mut summary = Summary::new(&plan, options);
        let chosen = Chosen::new(&*source, &plan, options, &mut summary).await?;
        chosen.explain_empty_tables(&mut summary).await?;
        Ok(Report { seconds: started.elapsed().as_secs_f64(), ..summary.finish(source.dialect())? })
    };
    options.cancellation.unless_cancelled(Box::pin(run.instrument(span))).await
}

/// Everything up to the commit. Also says whether the run only creates tables in a database.
async fn load(
    source: &dyn Source,
    target: &dyn Target,
    spec: &Spec,
    options: &CopyOptions,
) -> Result<(Report, bool)> {
    let claimed_schema = async {
        OptionFuture::from((!options.dry_run).then(|| target.claim())).await.transpose()?;
        target.schema().await
    };
    let (from, to) =
        try_join(source.schema(), claimed_schema).instrument(info_span!("introspect")).await?;
    let plan = Plan::new(&from, spec)?;
    let mut summary = Summary::new(&plan, options);
    let (mut layout, mut chosen) = try_join(
        Layout::new(source, target, &plan, to, options).instrument(info_span!("prepare")),
        Chosen::new(source, &plan, options, &mut summary).instrument(info_span!("choose")),
    )
    .await?;
    chosen.masking.fit(&layout)?;
    summary.note_masks(&chosen.masking.masks);
    layout.expect_rows(&chosen);
    summary.note_layout(&layout);

    let loader = Loader { chosen: &chosen, target, layout: &layout, options };
    loader.check_values().await?;
    if options.dry_run {
        loader.compare_existing(&mut summary).await?;
    } else {
        loader.load(&mut summary).await?;
    }
    chosen.explain_empty_tables(&mut summary).await?;
    let only_creates = target.dialect().is_some()
        && layout.load.tables.iter().all(|table| table.state == TableState::Missing);
    Ok((summary.finish(source.dialect())?, only_creates))
}

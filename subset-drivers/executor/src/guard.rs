//! What every run that writes does first and last: refuse to write to its own source, stop when
//! asked, and roll back after a failure.

use std::{future::poll_fn, pin::pin, task::Poll};

use futures::{
    FutureExt,
    future::{BoxFuture, Either, Shared, select, try_join},
};

use crate::{
    Error, Result,
    driver::{Source, Target},
};

pub(crate) async fn refuse_same_database(
    source: &dyn Source,
    target: &dyn Target,
    allow_clone: bool,
) -> Result<()> {
    let (source, target) = try_join(source.identity(), target.identity()).await?;
    if source.instance == target.instance {
        return Err(Error::SameDatabase);
    }
    if !allow_clone && source.lineage.iter().any(|mark| target.lineage.contains(mark)) {
        return Err(Error::SameLineage);
    }
    Ok(())
}

/// A caller's signal to stop.
#[derive(Clone, Default)]
pub(crate) struct Cancellation(Option<Shared<BoxFuture<'static, ()>>>);

impl Cancellation {
    pub fn on(signal: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(Some(signal.boxed().shared()))
    }

    /// Runs `work`, and drops it if the signal comes first.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(signal) = self.0.clone() else { return work.await };
        match select(signal, pin!(work)).await {
            Either::Left(_) => Err(Error::Cancelled),
            Either::Right((result, _)) => result,
        }
    }

    /// The last chance to stop before a commit. Work that never had to wait has not looked at the
    /// signal, nor let its caller drop it, so this gives way once.
    pub async fn before_commit(&self) -> Result<()> {
        let mut has_waited = false;
        let give_way = poll_fn(move |context| {
            if std::mem::replace(&mut has_waited, true) {
                return Poll::Ready(Ok(()));
            }
            context.waker().wake_by_ref();
            Poll::Pending
        });
        self.unless_cancelled(give_way).await
    }
}

/// Passes on a run's outcome, after rolling the target back if it is a failure.
pub(crate) async fn roll_back_on_failure<T>(target: &dyn Target, outcome: Result<T>) -> Result<T> {
    if outcome.is_err()
        && let Err(error) = target.rollback().await
    {
        // The first failure is the one to report. The next run removes whatever this one left.
        tracing::warn!(%error, "the rollback failed");
    }
    outcome
}

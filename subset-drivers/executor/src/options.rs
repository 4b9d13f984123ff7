//! The settings of one copy that are not about which rows.

use std::{fmt, sync::Arc};

use crate::{Progress, guard::Cancellation};

/// How to carry out a copy. The defaults never change a row that the target already has.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CopyOptions {
    /// What to do when a table of the target has rows.
    pub existing: Existing,
    /// Count the rows and write nothing.
    pub dry_run: bool,
    /// Count the rows that each reference brought in or kept out, at the cost of a query for each
    /// narrowed table. A dry run always does.
    pub explain: bool,
    /// Drop the indexes and foreign keys of existing empty tables and rebuild them after the load,
    /// where the engine gains by it. It takes exclusive locks and needs to own the tables.
    pub rebuild: bool,
    /// Accept a target that is a physical clone of the source.
    pub allow_clone: bool,
    #[cfg(feature = "masks")]
    pub(crate) mask_key: Option<Arc<[u8]>>,
    pub(crate) cancellation: Cancellation,
    listener: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl CopyOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what to do when a table of the target has rows.
    #[must_use]
    pub fn existing(mut self, existing: Existing) -> Self {
        self.existing = existing;
        self
    }

    /// Turns on [`dry_run`](Self#structfield.dry_run).
    #[must_use]
    pub fn dry_run(mut self) -> Self {
        self.dry_run = true;
        self
    }

    /// Turns on [`explain`](Self#structfield.explain).
    #[must_use]
    pub fn explain(mut self) -> Self {
        self.explain = true;
        self
    }

    /// Turns on [`rebuild`](Self#structfield.rebuild).
    #[must_use]
    pub fn rebuild(mut self) -> Self {
        self.rebuild = true;
        self
    }

    /// Turns on [`allow_clone`](Self#structfield.allow_clone).
    #[must_use]
    pub fn allow_clone(mut self) -> Self {
        self.allow_clone = true;
        self
    }

    /// Sets the secret of the masks, in place of the variable `SUBSET_MASK_KEY`. With neither, each
    /// run draws its own.
    #[cfg(feature = "masks")]
    #[must_use]
    pub fn mask_key(mut self, secret: impl AsRef<[u8]>) -> Self {
        self.mask_key = Some(secret.as_ref().into());
        self
    }

    /// Calls `listener` as the run advances. It runs on the run's task, so keep it quick.
    #[must_use]
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Stops the run when `signal` completes. It then rolls back and returns
    /// [`Error::Cancelled`](crate::Error::Cancelled). Dropping the run's future rolls back too, but
    /// does not wait for that to finish.
    #[must_use]
    pub fn cancel_on(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.cancellation = Cancellation::on(signal);
        self
    }

    pub(crate) fn tell(&self, progress: impl FnOnce() -> Progress) {
        if let Some(listener) = &self.listener {
            listener(progress());
        }
    }
}

impl fmt::Debug for CopyOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("CopyOptions")
            .field("existing", &self.existing)
            .field("dry_run", &self.dry_run)
            .finish_non_exhaustive()
    }
}

/// What to do when a table of the target has rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Existing {
    /// Stop before any write.
    #[default]
    Fail,
    /// Empty the run's tables, and no others.
    Replace,
    /// Add the rows whose primary key is new, and leave the others as they are.
    Skip,
    /// Add the rows whose primary key is new, and give the others the source's values.
    Update,
}

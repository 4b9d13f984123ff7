//! The settings of one replication that are not about how tables merge.

use std::{fmt, sync::Arc};

use crate::{Progress, guard::Cancellation};

/// How to carry out a replication.
#[derive(Clone)]
#[non_exhaustive]
pub struct ReplicateOptions {
    /// Count and show the changes, and make none.
    pub dry_run: bool,
    /// How many created, updated and deleted rows a dry run shows, of each sort in each table.
    pub shown_rows: usize,
    /// Report each row's old and new key. They are all held in memory.
    pub mapping: bool,
    /// Accept a target that is a physical clone of the source.
    pub allow_clone: bool,
    pub(super) cancellation: Cancellation,
    listener: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Default for ReplicateOptions {
    fn default() -> Self {
        Self {
            dry_run: false,
            shown_rows: 20,
            mapping: false,
            allow_clone: false,
            cancellation: Cancellation::default(),
            listener: None,
        }
    }
}

impl ReplicateOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns on [`dry_run`](Self#structfield.dry_run).
    #[must_use]
    pub fn dry_run(mut self) -> Self {
        self.dry_run = true;
        self
    }

    /// Sets [`shown_rows`](Self#structfield.shown_rows), which is 20 by default.
    #[must_use]
    pub fn shown_rows(mut self, shown_rows: usize) -> Self {
        self.shown_rows = shown_rows;
        self
    }

    /// Turns on [`mapping`](Self#structfield.mapping).
    #[must_use]
    pub fn mapping(mut self) -> Self {
        self.mapping = true;
        self
    }

    /// Turns on [`allow_clone`](Self#structfield.allow_clone).
    #[must_use]
    pub fn allow_clone(mut self) -> Self {
        self.allow_clone = true;
        self
    }

    /// Calls `listener` as the run advances. It runs on the run's task, so keep it quick.
    #[must_use]
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Stops the run when `signal` completes, unless it is committing. It then rolls back and
    /// returns [`Error::Cancelled`](crate::Error::Cancelled).
    #[must_use]
    pub fn cancel_on(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.cancellation = Cancellation::on(signal);
        self
    }

    pub(super) fn tell(&self, progress: Progress) {
        if let Some(listener) = &self.listener {
            listener(progress);
        }
    }
}

impl fmt::Debug for ReplicateOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ReplicateOptions")
            .field("dry_run", &self.dry_run)
            .field("mapping", &self.mapping)
            .finish_non_exhaustive()
    }
}

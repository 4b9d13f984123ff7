//! Merges rows into a database that has its own, with keys remapped.

mod options;
mod report;

pub use options::ReplicateOptions;
pub use report::{
    Action, ColumnChange, Counts, KeyMapping, MappedKey, MergedTable, ReplicationReport, RowChange,
    SkippedViolation,
};
use subset_core::Spec;

use crate::{Database, Error, Progress, Result};

/// Merges the rows of `source` into `target`, in one transaction.
pub async fn replicate(
    _source: &dyn Database,
    _target: &dyn Database,
    _spec: &Spec,
    options: &ReplicateOptions,
) -> Result<ReplicationReport> {
    options.tell(Progress::Planning);
    Err(Error::unsupported("the replicator has no runner yet", "use `copy`"))
}

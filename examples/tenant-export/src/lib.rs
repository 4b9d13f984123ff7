//! Copies one tenant of an application's database into another.

use subset_drivers::{CopyOptions, Mode, Progress, Report, Result, Spec, TableSpec, connect, copy};
use tokio::task::JoinHandle;

/// Starts to copy a tenant, all that is theirs and all that this needs. When `cancel` completes,
/// the copy rolls back and ends with `Error::Cancelled`.
pub fn export(
    source: &str,
    target: &str,
    tenant: i64,
    listener: impl Fn(Progress) + Send + Sync + 'static,
    cancel: impl Future<Output = ()> + Send + 'static,
) -> Result<JoinHandle<Result<Report>>> {
    let (source, target) = (connect(source)?, connect(target)?);
    let spec = Spec::new().mode(Mode::Related).table("tenants", TableSpec::new().keys([tenant]));
    let options = CopyOptions::new().on_progress(listener).cancel_on(cancel);
    Ok(tokio::spawn(async move { copy(&source, &target, &spec, &options).await }))
}

//! The conformance suite: what every driver must do, as tests that any driver can run.
//!
//! Implement [`Harness`], and call [`run`] from the `main` of a test with `harness = false`:
//!
//! ```no_run
//! use subset_testkit::{Server, conformance};
//!
//! fn main() -> std::process::ExitCode {
//!     conformance::run(conformance::suite("sqlite", || Ok(Server::sqlite())))
//! }
//! ```
//!
//! | variable | effect |
//! |---|---|
//! | `SUBSET_TEST_SEEDS` | The random schemas to try: a number, or a range such as `100..200`. |
//! | `SUBSET_TEST_LARGE` | If set, the cases with 5,000 tables and a chain of 100,000 rows run on servers too. |
//! | `SUBSET_TEST_KEEP` | If set, a failed case keeps its databases and names them. |

mod babelfish;
mod cases;
mod data;
mod harness;
mod lab;
mod model;
mod random;
mod replication;
mod scratch;
mod setup;

use std::{process::ExitCode, sync::Arc, time::Duration};

use futures::future::BoxFuture;
pub use harness::{Harness, Rights};
use lab::Lab;
pub use libtest_mimic::Trial;
use libtest_mimic::{Arguments, Completion, Failed};
use subset_executor::Result;

/// A case that takes this long is taken to hang.
const PATIENCE: Duration = Duration::from_secs(600);

/// Every case, each named `driver::topic::case`. `harness` is called once for each case that runs.
pub fn suite<H: Harness>(
    driver: &str,
    harness: impl Fn() -> Result<H> + Send + Sync + 'static,
) -> Vec<Trial> {
    let harness = Arc::new(harness);
    let trial = |case: Case| {
        let topic = case.module.rsplit("::").next().unwrap_or(case.module);
        let name = format!("{driver}::{topic}::{}", case.name);
        let harness = harness.clone();
        Trial::ignorable_test(name.clone(), move || case.run(Lab::new(name, Arc::new(harness()?))))
    };
    cases::all().into_iter().chain(random::all()).chain(replication::all()).map(trial).collect()
}

/// Runs trials as `cargo test` or `cargo nextest` asks on the command line.
pub fn run(trials: Vec<Trial>) -> ExitCode {
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// One test. It fails by panicking.
struct Case {
    module: &'static str,
    name: &'static str,
    body: fn(Lab) -> BoxFuture<'static, ()>,
}

/// Lists functions of the form `async fn name(lab: Lab)` as cases.
macro_rules! list_cases {
    ($($name:ident),* $(,)?) => {
        vec![$($crate::conformance::Case {
            module: module_path!(),
            name: stringify!($name),
            body: |lab| Box::pin($name(lab)),
        }),*]
    };
}
use list_cases as cases;

impl Case {
    fn run(self, lab: Lab) -> Result<Completion, Failed> {
        // The workers have the default 2 MiB stack, which is part of what the cases test.
        let runtime =
            || tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let working = runtime()?;
        let own = lab.clone();
        let task = working.spawn(async move {
            match babelfish::limit(&own, self.name).await {
                Some(reason) => own.skip(reason),
                None => (self.body)(own).await,
            }
        });
        let outcome = working.block_on(async { tokio::time::timeout(PATIENCE, task).await });
        // This closes whatever connections the case left open.
        working.shutdown_timeout(Duration::from_secs(5));
        let failure = match outcome {
            Ok(Ok(())) => None,
            Ok(Err(error)) => Some(match error.try_into_panic().map(|panic| panic.downcast()) {
                Ok(Ok(message)) => *message,
                _ => "the case panicked".to_owned(),
            }),
            Err(_) => Some(format!("no result after {PATIENCE:?}")),
        };
        if let (Some(failure), Some(_)) = (&failure, std::env::var_os("SUBSET_TEST_KEEP")) {
            return Err(format!("{failure}\nkept: {}", lab.names().join(", ")).into());
        }
        let removed = runtime()?.block_on(lab.remove_all());
        failure.map_or(Ok(()), Err)?;
        removed?;
        Ok(lab.skipped().map_or(Completion::Completed, Completion::ignored_with))
    }
}

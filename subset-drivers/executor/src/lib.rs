//! The driver traits of subset, and the runner that carries out a plan.

mod copy;
pub mod driver;
mod error;
mod guard;
mod inspect;
mod options;
mod pairing;
mod progress;
mod queries;
pub mod replication;
mod report;
#[cfg(feature = "masks")]
mod synthetic;
pub mod verification;

pub use copy::{copy, count, read_rows};
pub use driver::Database;
pub use error::{Error, Failure, Result};
pub use inspect::{plan, schema};
pub use options::{CopyOptions, Existing};
pub use progress::Progress;
pub use report::{ReferenceReport, Report, TableReport};
#[cfg(feature = "masks")]
pub use synthetic::generate;

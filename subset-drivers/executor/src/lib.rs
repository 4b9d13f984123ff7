//! The driver traits of subset, and the runner that carries out a plan.

pub mod driver;
mod error;
mod options;
mod progress;
pub mod replication;
mod report;
pub mod verification;

pub use driver::Database;
pub use error::{Error, Failure, Result};
pub use options::{CopyOptions, Existing};
pub use progress::Progress;
pub use report::{ReferenceReport, Report, TableReport};

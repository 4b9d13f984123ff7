//! Copies a small, referentially intact slice of a relational database, or merges one into another.
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | `sqlite` (default) | `sqlite:` URLs, with the system's SQLite library |
//! | `sqlite-bundled` | the same, with SQLite compiled in |
//! | `archive` (default) | `archive:` URLs: folders of NDJSON files |
//! | `s3` | `s3://` URLs: archives in an object store |
//! | `script` | `sql:` URLs: plain SQL scripts, as a target |
//! | `postgres` | `postgres://` URLs |
//! | `mysql` | `mysql://` URLs, for MySQL and MariaDB |
//! | `sqlserver` | `sqlserver://` URLs and ADO.NET strings |
//!
//! The drivers run on Tokio.

mod connect;

pub use connect::connect;
#[cfg(feature = "archive")]
pub use subset_archive as archive;
/// The planner's own error, which [`Error::Spec`] holds.
pub use subset_core::Error as SpecError;
pub use subset_core::*;
pub use subset_executor::*;
// Both crates define these names.
pub use subset_executor::{Error, Result, replication};
#[cfg(feature = "mysql")]
pub use subset_mysql as mysql;
#[cfg(feature = "postgres")]
pub use subset_postgres as postgres;
#[cfg(feature = "script")]
pub use subset_script as script;
#[cfg(feature = "sqlite")]
pub use subset_sqlite as sqlite;
#[cfg(feature = "sqlserver")]
pub use subset_sqlserver as sqlserver;

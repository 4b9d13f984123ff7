//! Copies a small, referentially intact slice of a relational database, or merges one into another.
//!
//! ```
//! use subset_drivers::{CopyOptions, Mode, Spec, connect, copy};
//!
//! # #[cfg(not(feature = "sqlite"))] fn main() {}
//! # #[cfg(feature = "sqlite")] #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! # subset_drivers::sqlite::Sqlite::new("shop.db").execute_script("
//! #     CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
//! #     CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers);
//! #     INSERT INTO customers VALUES (1, 'Jane'), (2, 'Ravi');
//! #     INSERT INTO orders VALUES (1, 1), (2, 2), (3, 1);").await?;
//! let source = connect("sqlite:shop.db")?;
//! let target = connect("sqlite:jane.db")?;
//! let spec = Spec::new().mode(Mode::Related).filter("customers", "name = 'Jane'");
//! let report = copy(&source, &target, &spec, &CopyOptions::new()).await?;
//! assert_eq!(report.table("orders").map(|orders| orders.rows), Some(2));
//! # Ok(()) }
//! ```
//!
//! | to | call |
//! |---|---|
//! | name a database | [`connect`] |
//! | say which rows | [`Spec`] |
//! | copy them, count them or see the SQL | [`copy`], [`count`], [`plan`] |
//! | merge rows into a database that has its own | [`replication::replicate`] |
//! | check a database | [`verification::verify`] |
//! | draw a plan or a report | [`picture`] |
//! | write a driver | [`driver`] |
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | `sqlite` (default) | `sqlite:` URLs, with the system's SQLite library |
//! | `sqlite-bundled` | the same, with SQLite compiled in |
//! | `archive` (default) | `archive:` URLs: folders of NDJSON files |
//! | `masks` (default) | applying masks, and `generate`; without it a spec that has masks is refused |
//! | `s3` | `s3://` URLs: archives in an object store |
//! | `script` | `sql:` URLs: plain SQL scripts, as a target |
//! | `postgres` | `postgres://` URLs |
//! | `mysql` | `mysql://` URLs, for MySQL and MariaDB |
//! | `sqlserver` | `sqlserver://` URLs and ADO.NET strings |
//! | `html` | `picture::html`: a page for a run |
//! | `suggest` | `verification::suggest`: likely references that a database does not declare |
//!
//! The drivers run on Tokio.

mod connect;
pub mod picture;

pub use connect::connect;
#[cfg(feature = "archive")]
pub use subset_archive as archive;
/// The planner's own error, which [`Error::Spec`] holds.
pub use subset_core::Error as SpecError;
#[cfg(feature = "suggest")]
pub use subset_core::suggest;
pub use subset_core::{
    Check, Choice, Column, Dialect, Enforcement, Filters, Follow, GenerateSpec, Generation,
    HeldBack, Index, Kind, LoadGroup, LoadOrder, Maker, Mask, Mode, Reference, ReferenceSpec,
    RenderedFill, RenderedPlan, RenderedReference, RenderedStep, RenderedTable, Role, Schema, Spec,
    StartKey, Table, TableName, TableRows, TableSpec, Triggers, Value, Values, mask,
};
pub use subset_executor::*;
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

//! The SQLite driver of subset: a file, or a connection of your own, as a source or a target.
//!
//! ```no_run
//! use subset_executor::Database;
//! use subset_sqlite::Sqlite;
//!
//! # async fn example() -> subset_executor::Result<()> {
//! let shop = Sqlite::from_url("sqlite:shop.db")?;
//! let schema = shop.source().await?.schema().await?;
//! # Ok(())
//! # }
//! ```
//!
//! Each session runs SQLite on a thread of its own, so it works under any async runtime.
//!
//! # Features
//!
//! - `bundled`: compiles SQLite in. Without it the system's library is linked, which must be 3.38
//!   or later.

mod catalog;
mod ddl;
mod definition;
mod error;
mod file;
mod lent;
mod link;
mod load;
mod session;
mod staging;
mod target;
mod types;
mod worker;
mod write;

pub use file::Sqlite;
pub use lent::LentConnection;
/// The release of rusqlite whose connections [`LentConnection`] takes.
pub use rusqlite;
use subset_core::Dialect;

const SQL: Dialect = Dialect::Sqlite;

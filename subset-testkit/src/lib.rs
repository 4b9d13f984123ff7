//! Gives each test its own database, loaded from an archive that is checked in beside it.
//!
//! ```
//! use subset_testkit::{Fixture, Server};
//!
//! # tokio::runtime::Runtime::new()?.block_on(async {
//! let library = Fixture::new(Server::sqlite(), "tests/library/archive")
//!     .migrations("tests/library/migrations");
//! let database = library.create().await?;
//! // Connect your own client to `database.url()`.
//!
//! // The same rows again, under new keys.
//! let added = database.add("tests/library/archive").await?;
//! assert_eq!(added.new_key("authors", 1), Some(&3.into()));
//! database.assert_intact().await;
//! # Ok::<(), subset_testkit::Error>(())
//! # })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | feature | gives |
//! |---|---|
//! | `sqlite` (default), `postgres`, `mysql`, `sqlserver` | fixtures on that engine |
//! | `sqlite-bundled` | SQLite compiled in, rather than the system's |
//! | `conformance` | the suite that a driver must pass |

#[cfg(feature = "conformance")]
pub mod conformance;
mod fixture;
mod server;

pub use fixture::{Fixture, TestDatabase};
pub use server::Server;
pub use subset_core::{ReferenceSpec, Spec, Value};
pub use subset_executor::{Error, Result};

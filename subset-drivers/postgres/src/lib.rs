//! The PostgreSQL driver of subset, for servers from version 12 on.
//!
//! [`Postgres`] is a source or a target for the functions of `subset-executor`. It connects by
//! itself from a URL, or [works through a client or transaction of yours](Postgres::with_client).
//! It needs a Tokio runtime with I/O and time enabled.
//!
//! ```
//! use subset_executor::Database;
//! use subset_postgres::Postgres;
//!
//! let shop = Postgres::from_url("postgres://app:secret@db.example.com:5432/shop?sslmode=require")?;
//! assert_eq!(shop.describe(), "postgres://app@db.example.com:5432/shop");
//! # Ok::<(), subset_executor::Error>(())
//! ```

mod catalog;
mod connection;
mod database;
mod dump;
mod settings;
mod source;
mod sql;
mod target;
mod wire;

pub use database::Postgres;
pub use tokio_postgres;

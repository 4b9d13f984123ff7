//! A small driver for SQLite files, made from the public API of subset-core and subset-executor.
//!
//! It leaves out what the built-in one adds for real files: it does not create a missing file, and
//! knows nothing of virtual tables, hard links or primary keys that hold NULL.

mod catalog;
mod checks;
mod client;
mod source;
mod staging;
mod target;

use std::path::PathBuf;

use rusqlite::OpenFlags;
use subset_core::Dialect;
use subset_executor::{
    Database, Result,
    driver::{Source, Target, async_trait},
};

use crate::client::Client;

const SQL: Dialect = Dialect::Sqlite;

/// An existing SQLite file.
#[derive(Debug)]
pub struct File(pub PathBuf);

#[async_trait]
impl Database for File {
    fn describe(&self) -> String {
        self.0.display().to_string()
    }

    async fn source(&self) -> Result<Box<dyn Source>> {
        let client = Client::open(&self.0, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        // A transaction takes its snapshot at its first read.
        client.run("opening the source", "BEGIN; PRAGMA schema_version".into()).await?;
        Ok(Box::new(client))
    }

    async fn target(&self) -> Result<Box<dyn Target>> {
        let client = Client::open(&self.0, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // The runner checks the references instead. See `begin`.
        client.run("opening the target", "PRAGMA foreign_keys = OFF".into()).await?;
        Ok(Box::new(client))
    }
}

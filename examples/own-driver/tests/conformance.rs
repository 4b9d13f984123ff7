//! The whole conformance suite, on files in Cargo's folder for tests.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use own_driver::File;
use rusqlite::Connection;
use subset_core::Dialect;
use subset_executor::{Database, Error, Failure, Result, driver::async_trait};
use subset_testkit::conformance::{self, Harness};

struct Files;

/// Each database has a folder, since SQLite puts its journal beside it.
fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn failed(error: impl ToString) -> Error {
    Error::database("setting up", Failure::Other, error)
}

#[async_trait]
impl Harness for Files {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    async fn create(&self, name: &str) -> Result<()> {
        let create = || -> io::Result<()> {
            fs::create_dir_all(folder(name))?;
            fs::write(folder(name).join("db"), "")
        };
        create().map_err(failed)
    }

    fn connect(&self, name: &str) -> Result<Arc<dyn Database>> {
        Ok(Arc::new(File(folder(name).join("db"))))
    }

    fn connect_by_alias(&self, name: &str) -> Result<Arc<dyn Database>> {
        self.connect(&format!("{name}/../{name}"))
    }

    async fn execute(&self, name: &str, sql: &str) -> Result<()> {
        let connection = Connection::open(folder(name).join("db")).map_err(failed)?;
        connection.execute_batch(&format!("PRAGMA synchronous = OFF; {sql}")).map_err(failed)
    }

    async fn remove(&self, name: &str) -> Result<()> {
        fs::remove_dir_all(folder(name)).map_err(failed)
    }
}

fn main() -> ExitCode {
    conformance::run(conformance::suite("own", || Ok(Files)))
}

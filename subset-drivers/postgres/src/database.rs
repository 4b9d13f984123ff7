//! The public handle: where connections come from.

use std::{fmt, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use subset_executor::{
    Database, Result,
    driver::{Source, Target},
};
use tokio_postgres::GenericClient;

use crate::{
    connection::{Origin, lend},
    settings::Settings,
    source::PostgresSource,
    target::PostgresTarget,
};

/// A PostgreSQL database. It holds settings, and connects anew for each run.
#[derive(Clone)]
pub struct Postgres {
    origin: Origin,
    pg_dump: Option<PathBuf>,
}

impl Postgres {
    /// Reads a `postgres://` URL or a `key=value` string as `psql` would. What it leaves out comes
    /// from the service file, the `PG*` variables and `.pgpass`.
    ///
    /// # Errors
    ///
    /// [`Error::Url`](subset_executor::Error::Url), which never quotes the password.
    pub fn from_url(url: &str) -> Result<Self> {
        let settings = Settings::new(url, &|name| std::env::var(name).ok())?;
        Ok(Self { origin: Origin::Server(Arc::new(settings)), pg_dump: None })
    }

    /// Runs `work` with a database that speaks through your own client or open transaction.
    ///
    /// Inside a transaction, a load takes a savepoint. If it succeeds, its rows commit or roll back
    /// with your work. If it fails or is dropped, your transaction goes on as it was. To serve as a
    /// source, a transaction must be `REPEATABLE READ` or `SERIALIZABLE`.
    ///
    /// The database serves one run at a time, and only until `work` ends. Dropping the future does
    /// not interrupt a statement that is under way: the rollback is queued behind it.
    ///
    /// ```no_run
    /// # use subset_executor::{CopyOptions, Database, copy};
    /// # use subset_postgres::{Postgres, tokio_postgres::Client};
    /// # async fn seed(client: &mut Client, source: &dyn Database, spec: &subset_core::Spec)
    /// # -> Result<(), Box<dyn std::error::Error>> {
    /// let transaction = client.transaction().await?;
    /// let report = Postgres::with_client(&transaction, |target| async move {
    ///     copy(source, &target, spec, &CopyOptions::new()).await
    /// })
    /// .await?;
    /// transaction.execute("INSERT INTO seeds VALUES ($1)", &[&(report.rows() as i64)]).await?;
    /// transaction.commit().await?;
    /// # Ok(()) }
    /// ```
    pub async fn with_client<F: Future>(
        client: &impl GenericClient,
        work: impl FnOnce(Self) -> F,
    ) -> F::Output {
        lend(client.client(), |loan| work(Self { origin: Origin::Lent(loan), pg_dump: None })).await
    }

    /// Another database on the same server. One made by [`with_client`](Self::with_client) has no
    /// other, and fails to connect.
    #[must_use]
    pub fn with_database(&self, name: &str) -> Self {
        Self { origin: self.origin.with_database(name), pg_dump: self.pg_dump.clone() }
    }

    /// Names the `pg_dump` program to run, ahead of `SUBSET_PG_DUMP` and the `PATH`.
    #[must_use]
    pub fn with_pg_dump(mut self, program: impl Into<PathBuf>) -> Self {
        self.pg_dump = Some(program.into());
        self
    }

    /// Runs statements separated by semicolons, with no parameters and no `psql` commands. The
    /// server makes them one transaction unless they say otherwise, so a statement such as
    /// `CREATE DATABASE` needs a call of its own.
    ///
    /// # Errors
    ///
    /// The first error of the server.
    pub async fn execute_script(&self, sql: &str) -> Result<()> {
        self.origin.connect().await?.run("running a script", sql).await.map(drop)
    }
}

#[async_trait]
impl Database for Postgres {
    fn describe(&self) -> String {
        self.origin.describe()
    }

    async fn source(&self) -> Result<Box<dyn Source>> {
        Ok(Box::new(PostgresSource::open(&self.origin, self.pg_dump.clone()).await?))
    }

    async fn target(&self) -> Result<Box<dyn Target>> {
        Ok(Box::new(PostgresTarget::open(&self.origin).await?))
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Postgres").field(&self.describe()).finish()
    }
}

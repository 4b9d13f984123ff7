//! What a case is handed: a maker of throwaway databases, which remembers them for removal.

use std::sync::{Arc, Mutex, OnceLock};

use subset_core::Dialect;
use subset_executor::Result;

use super::{
    Harness, Rights,
    data::Data,
    scratch::{Must, Scratch},
    setup,
};
use crate::server::unique_name;

#[derive(Clone)]
pub(super) struct Lab {
    /// The case's name, as the test binary knows it.
    pub case: String,
    pub harness: Arc<dyn Harness>,
    made: Arc<Mutex<Vec<Scratch>>>,
    skipped: Arc<OnceLock<&'static str>>,
}

impl Lab {
    pub fn new(case: String, harness: Arc<dyn Harness>) -> Self {
        Self { case, harness, made: Arc::default(), skipped: Arc::default() }
    }

    pub fn dialect(&self) -> Dialect {
        self.harness.dialect()
    }

    /// A maker of another engine's databases, for the same case.
    pub fn beside(&self, harness: impl Harness) -> Self {
        Self { harness: Arc::new(harness), ..self.clone() }
    }

    /// A database with no tables.
    pub async fn blank(&self) -> Scratch {
        let name = unique_name();
        self.harness.create(&name).await.must("creating a database");
        let database = self.harness.connect(&name).must("connecting");
        let harness = self.harness.clone();
        let scratch = Scratch { name, database, label: "missing tables", harness };
        self.made.lock().unwrap().push(scratch.clone());
        scratch
    }

    /// A database with these tables and rows.
    pub async fn database(&self, data: &Data) -> Scratch {
        let scratch = self.blank().await;
        scratch.execute(&setup::script(data, self.dialect())).await;
        Scratch { label: "existing tables", ..scratch }
    }

    /// One of each sort of target: with no tables, with empty ones, and with empty ones and a
    /// role that cannot turn their constraints off.
    pub async fn targets(&self, data: &Data) -> Vec<Scratch> {
        let mut targets = vec![self.blank().await, self.database(&data.emptied()).await];
        if self.dialect() == Dialect::Postgres {
            targets.extend(self.database(&data.emptied()).await.with_rights(Rights::Load).await);
        }
        targets
    }

    /// Shows the case as ignored. Write `return lab.skip(reason)`.
    pub fn skip(&self, reason: &'static str) {
        self.skipped.get_or_init(|| reason);
    }

    pub fn skipped(&self) -> Option<&'static str> {
        self.skipped.get().copied()
    }

    pub fn names(&self) -> Vec<String> {
        self.made.lock().unwrap().iter().map(|scratch| scratch.name.clone()).collect()
    }

    /// Removes the databases made so far.
    pub async fn remove_all(&self) -> Result<()> {
        let made = std::mem::take(&mut *self.made.lock().unwrap());
        let mut outcome = Ok(());
        for scratch in made {
            outcome = outcome.and(scratch.harness.remove(&scratch.name).await);
        }
        outcome
    }
}

//! The writing half of a session.

mod foreign_keys;
mod landing;
mod prepare;
mod staging;

use std::collections::{HashMap, HashSet};

use futures::{TryStreamExt, future};
use subset_core::{Column, Reference, Rows, Statement, Table, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{Input, Load, Loading, Order, Staging, TableState, Target, async_trait},
};

use self::landing::Landing;
use crate::{session::SqlServerSession, statements};

/// What a load has to remember between calls.
#[derive(Default)]
pub struct Loader {
    /// The run's tables, and the staging tables.
    tables: HashMap<TableName, Table>,
    /// The foreign keys that the server checks now.
    enforced: Vec<Reference>,
    /// The DDL that runs once the rows are in.
    pending: Vec<Statement>,
    /// The triggers that are held off, with their tables.
    triggers: Vec<(TableName, String)>,
    /// The tables that have been given rows.
    written: HashSet<TableName>,
    /// The next key of each identity that keys were drawn from.
    drawn: HashMap<TableName, i64>,
    /// How many names have been made up for temporary objects.
    names: u64,
}

impl Loader {
    fn next_number(&mut self) -> u64 {
        self.names += 1;
        self.names
    }
}

/// An `INSERT` that answers with its number of rows.
struct Insert<'a> {
    table: &'a TableName,
    sql: String,
}

impl SqlServerSession {
    /// Runs inserts whose rows may refer to one another in any order. The server checks keys at the
    /// end of each statement, so only a key to a table that a later statement fills is in the way.
    async fn insert_together(&self, inserts: &[Insert<'_>]) -> Result<Vec<u64>> {
        let tables: Vec<_> = inserts.iter().map(|insert| insert.table).collect();
        let suspended = self.suspend(&tables, |key| (&key.child, &key.parent)).await?;
        let mut counts = Vec::new();
        for Insert { table, sql } in inserts {
            counts.push(self.count(&format!("loading {table}"), sql).await?);
        }
        self.resume(&suspended).await?;
        self.loader.lock().await.written.extend(tables.into_iter().cloned());
        Ok(counts)
    }

    async fn create(&self, statement: &Statement) -> Result<()> {
        let action = format!("creating {} {}", statement.object.to_lowercase(), statement.name);
        self.run(&action, &statement.sql).await
    }

    /// Runs the DDL that waited for the rows, and returns the server's refusals of modules.
    async fn finish_definition(&self, pending: &[Statement]) -> Result<Vec<String>> {
        let is_module = |statement: &Statement| {
            matches!(&*statement.object, "VIEW" | "FUNCTION" | "PROCEDURE" | "TRIGGER")
        };
        let mut refusals = Vec::new();
        for run in pending.chunk_by(|left, right| is_module(left) && is_module(right)) {
            match run {
                [statement] if !is_module(statement) => self.create(statement).await?,
                modules => refusals.extend(self.create_modules(modules).await?),
            }
        }
        Ok(refusals)
    }

    /// A module that the source has may be broken, or need what is not copied, so a refusal is only
    /// reported. Their order comes from reading their text, so a later one may be what was missing.
    async fn create_modules(&self, modules: &[Statement]) -> Result<Vec<String>> {
        self.run("creating modules", statements::SURVIVE_ERRORS).await?;
        let mut waiting: Vec<_> = modules.iter().collect();
        loop {
            let (tried, mut refusals) = (std::mem::take(&mut waiting), Vec::new());
            for &statement in &tried {
                let Err(error) = self.create(statement).await else { continue };
                if !self.connection.lock().await.is_open() {
                    return Err(error);
                }
                refusals.push(error.to_string());
                waiting.push(statement);
            }
            if waiting.len() == tried.len() {
                self.run("creating modules", statements::ABORT_ON_ERROR).await?;
                return Ok(refusals);
            }
        }
    }
}

fn sequences(table: &Table) -> impl Iterator<Item = (&Column, &str)> {
    table.columns.iter().filter_map(|column| Some((column, column.sequence.as_deref()?)))
}

#[async_trait]
impl Target for SqlServerSession {
    /// The server rolls back all that a killed run did, its DDL too.
    async fn claim(&self) -> Result<()> {
        let action = "claiming the target";
        match self.count(action, &statements::claim(self.settings.lock_timeout)).await? {
            0 => Err(Error::database(
                action,
                Failure::Busy,
                "another run holds it; wait for that to end",
            )),
            _ => Ok(()),
        }
    }

    async fn begin(&self, load: &Load) -> Result<Loading> {
        self.prepare(load).await?;
        let all_new = load.tables.iter().all(|entry| entry.state == TableState::Missing);
        Ok(Loading::new(if all_new { Order::Any } else { Order::ParentTablesFirst }))
    }

    async fn insert(&self, inputs: Vec<Input<'_>>) -> Result<Vec<u64>> {
        let mut landings = Vec::new();
        for mut input in inputs {
            let mut landing = Landing::new(self, input.table, input.columns).await;
            let mut next = input.batches.try_next().await?;
            while let Some(batch) = next {
                let rows = batch.into_rows()?;
                ((), next) =
                    future::try_join(landing.send(&rows), input.batches.try_next()).await?;
            }
            landing.check_text().await?;
            landings.push(landing);
        }
        let (inserts, sent): (Vec<_>, Vec<_>) = landings.iter().flat_map(Landing::inserts).unzip();
        let stored = self.insert_together(&inserts).await?;
        if let Some(short) = (0..inserts.len()).find(|&position| stored[position] != sent[position])
        {
            let message = format!(
                "it kept {} of {} rows; an index with IGNORE_DUP_KEY drops rows whose key repeats",
                stored[short], sent[short]
            );
            let action = format!("loading {}", inserts[short].table);
            return Err(Error::database(action, Failure::Unique, message));
        }
        for landing in &landings {
            landing.remove().await?;
        }
        Ok(landings.iter().map(Landing::row_count).collect())
    }

    async fn update(&self, table: &TableName, key_columns: usize, rows: Rows) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let columns = rows.columns();
        let mut landing = Landing::new(self, table.clone(), columns.clone()).await;
        landing.send(&rows).await?;
        landing.check_text().await?;
        let matched =
            self.count(&format!("updating {table}"), &landing.update(key_columns)).await?;
        let identity =
            columns.iter().skip(key_columns).find(|column| statements::is_identity(column));
        if let Some(column) = identity.filter(|_| matched < rows.len() as u64) {
            return Err(Error::Column {
                table: table.clone(),
                column: column.name.clone(),
                problem: "SQL Server cannot change an identity; use --existing replace".to_owned(),
            });
        }
        landing.remove().await
    }

    fn staging(&self) -> Option<&dyn Staging> {
        Some(self)
    }

    async fn commit(&self) -> Result<Vec<String>> {
        let loader = std::mem::take(&mut *self.loader.lock().await);
        let refusals = self.finish_definition(&loader.pending).await?;
        let enable =
            loader.triggers.iter().map(|(table, name)| statements::enable_trigger(table, name));
        let enable = statements::batch(enable);
        self.run("turning triggers back on", &enable).await?;
        for (name, table) in &loader.tables {
            if !loader.written.contains(name) || statements::is_temporary(name) {
                continue;
            }
            for (column, sequence) in sequences(table) {
                let sql = statements::counters::advance_sequence(sequence, name, column);
                self.run(&format!("moving sequence {sequence}"), &sql).await?;
            }
        }
        self.connection.lock().await.commit().await?;
        Ok(refusals)
    }

    async fn rollback(&self) -> Result<()> {
        self.connection.lock().await.close().await;
        Ok(())
    }
}

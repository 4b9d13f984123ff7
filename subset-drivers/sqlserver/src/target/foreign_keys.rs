//! Getting statements past foreign keys that run in a cycle.
//!
//! SQL Server cannot defer a key, and one statement writes one table. So the keys in the way are
//! turned off inside the transaction, where no other session sees it, and then checked in full.

use std::collections::{HashMap, HashSet};

use subset_core::{Reference, TableName};
use subset_executor::{Error, Failure, Result};

use crate::{session::SqlServerSession, statements};

fn name(key: &Reference) -> &str {
    key.name.as_deref().unwrap_or_default()
}

impl SqlServerSession {
    /// Turns off the keys that would refuse statements on `tables` in that order. `ends` gives the
    /// table of a key that has to wait, and the table that it waits for.
    pub(super) async fn suspend(
        &self,
        tables: &[&TableName],
        ends: fn(&Reference) -> (&TableName, &TableName),
    ) -> Result<Vec<Reference>> {
        if tables.len() < 2 {
            return Ok(Vec::new());
        }
        let last: HashMap<_, _> = tables.iter().copied().zip(0..).collect();
        let first: HashMap<_, _> = tables.iter().copied().zip(0..tables.len()).rev().collect();
        let too_early = |key: &&Reference| {
            let (waiting, awaited) = ends(key);
            first.get(waiting).zip(last.get(awaited)).is_some_and(|(first, last)| first < last)
        };
        let keys: Vec<_> =
            self.loader.lock().await.enforced.iter().filter(too_early).cloned().collect();
        for key in &keys {
            // Babelfish cannot turn a key off, and keeps nothing with it that dropping it loses.
            let sql = if self.server.is_babelfish {
                statements::drop_constraint(&key.child, name(key))
            } else {
                statements::disable_constraint(&key.child, name(key))
            };
            let action =
                format!("suspending {key} to get through a cycle, which needs ALTER on its table");
            self.run(&action, &sql).await?;
        }
        Ok(keys)
    }

    pub(super) async fn resume(&self, keys: &[Reference]) -> Result<()> {
        for key in keys {
            let sql = if self.server.is_babelfish {
                statements::add_foreign_key(key)
            } else {
                statements::enable_constraint(&key.child, name(key))
            };
            self.run(&format!("checking {key}"), &sql).await?;
        }
        Ok(())
    }

    /// Runs `DELETE`s whose rows may refer to one another, and returns the count for each.
    pub(super) async fn delete_in_turn(&self, deletes: &[(TableName, String)]) -> Result<Vec<u64>> {
        let tables: Vec<_> = deletes.iter().map(|(table, _)| table).collect();
        let suspended = self.suspend(&tables, |key| (&key.parent, &key.child)).await?;
        let mut counts = Vec::new();
        for (table, sql) in deletes {
            counts.push(
                self.count(&format!("deleting from {table}"), &statements::counted(sql)).await?,
            );
        }
        self.resume(&suspended).await?;
        Ok(counts)
    }

    /// Deletes every row of these tables. No row of another may refer to them, since the delete
    /// could cascade to it.
    pub(super) async fn empty(&self, tables: &[&TableName]) -> Result<()> {
        let emptied: HashSet<_> = tables.iter().copied().collect();
        let mut keys = self.loader.lock().await.enforced.clone();
        keys.retain(|key| emptied.contains(&key.parent));
        for key in keys.iter().filter(|key| !emptied.contains(&key.child)) {
            let (action, sql) = (format!("emptying {}", key.parent), statements::any_referrer(key));
            if !self.connection.lock().await.answers::<u8>(&action, &sql).await?.is_empty() {
                let message = format!(
                    "rows of {} refer to it by {key}, and that table is not being replaced; add it to the run, or empty it",
                    key.child
                );
                return Err(Error::database(action, Failure::ForeignKey, message));
            }
        }
        let order = children_first(tables, &keys).into_iter();
        let deletes: Vec<_> =
            order.map(|table| (table.clone(), statements::delete_all(table))).collect();
        self.delete_in_turn(&deletes).await.map(drop)
    }
}

/// Each table after those that refer to it, but for one key in each cycle.
fn children_first<'a>(tables: &[&'a TableName], keys: &[Reference]) -> Vec<&'a TableName> {
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for key in keys {
        children.entry(&key.parent).or_default().push(&key.child);
    }
    let mut unseen: HashSet<_> = tables.iter().copied().collect();
    let mut ordered = Vec::new();
    for root in tables {
        let mut path = Vec::from_iter(unseen.take(root));
        while let Some(&table) = path.last() {
            match children.get_mut(table).and_then(Vec::pop) {
                Some(child) => path.extend(unseen.take(child)),
                None => ordered.extend(path.pop()),
            }
        }
    }
    ordered
}

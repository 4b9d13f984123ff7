//! The keys fetched so far, and the statements that send them back to the server.

use std::collections::HashMap;

use super::KeySet;
use crate::{
    Dialect, Error, Kind, Plan, Result, Value,
    convert::admit,
    graph::TableId,
    plan::{condition::Condition, sets::Purpose},
    render::{Reach, Renderer},
};

#[derive(Debug)]
pub(crate) struct Store {
    /// For each set that has been fetched, the keys of each of its projections.
    pub sets: Vec<Option<Vec<KeySet>>>,
    pub start_keys: HashMap<TableId, KeySet>,
}

impl Store {
    pub fn new(plan: &Plan, dialect: Dialect) -> Result<Self> {
        let mut start_keys: HashMap<_, KeySet> = HashMap::new();
        for (id, (table, settings)) in
            plan.schema().tables.iter().zip(&plan.settings.tables).enumerate()
        {
            let (Some(keys), Some(key)) = (&settings.keys, table.key()) else { continue };
            let set = start_keys.entry(id).or_default();
            for (position, start) in keys.iter().enumerate() {
                let fit = |(value, column): (&Value<'static>, _)| {
                    admit(value.clone(), &Kind::Any, column, dialect).map_err(|misfit| {
                        let problem = format!(
                            "entry {} of `keys` does not fit the column {}: {misfit}",
                            position + 1,
                            column.name
                        );
                        Error::conflict(&table.name, problem, "correct or remove it")
                    })
                };
                let columns = key.iter().filter_map(|name| table.get(name));
                set.insert(
                    &start.values().iter().zip(columns).map(fit).collect::<Result<Vec<_>>>()?,
                );
            }
        }
        let initial = |set: &crate::plan::sets::RowSet| {
            (set.purpose == Purpose::Adopted)
                .then(|| vec![KeySet::default(); set.projections.len()])
        };
        Ok(Self { sets: plan.sets.iter().map(initial).collect(), start_keys })
    }
}

impl<'a> Renderer<'a> {
    pub(super) fn keys(&self, test: &Condition) -> Option<&'a KeySet> {
        let (set, position) = self.projection(test)?;
        Some(&self.store.sets[set].as_ref()?[position])
    }

    /// Statements that together cover the rows that meet `condition`, each once. The largest key
    /// set that an index can look up is cut into batches, and `statement` writes each.
    pub(super) fn in_batches(
        &self,
        condition: &Condition,
        statement: impl Fn(&Renderer<'_>) -> String,
    ) -> Vec<String> {
        // Two spellings of a key may point at one parent, which two batches would then both return.
        let can_drive = |test: &&Condition| !matches!(test, Condition::PointedAt(..));
        let drivers = condition
            .conjuncts()
            .iter()
            .filter(can_drive)
            .filter_map(|test| Some((test, self.keys(test)?)));
        match drivers.max_by_key(|(_, keys)| keys.len()) {
            Some((test, keys)) => self.for_keys(test, keys, condition, statement),
            None => vec![statement(self)],
        }
    }

    /// Statements in which `test` reads `keys`, a batch at a time.
    pub(super) fn for_keys(
        &self,
        test: &Condition,
        keys: &KeySet,
        condition: &Condition,
        statement: impl Fn(&Renderer<'_>) -> String,
    ) -> Vec<String> {
        let with = |batch: &KeySet| {
            statement(&Renderer { reach: Reach::Keys(Some((test, batch))), ..*self })
        };
        // The other sets go with every batch, so a batch is at least as large as they are together.
        let others = condition
            .tests()
            .into_iter()
            .filter(|other| *other != test)
            .filter_map(|other| self.keys(other));
        let size = others.map(KeySet::len).sum::<u64>().max(batch_keys(self.dialect));
        if keys.len() <= size || self.key_test(test, keys).is_none_or(|test| test.is_scan()) {
            return vec![with(keys)];
        }
        keys.batches(size as usize).map(|batch| with(&batch)).collect()
    }
}

/// How many keys one statement carries when an index can look them up.
fn batch_keys(dialect: Dialect) -> u64 {
    match dialect {
        Dialect::Postgres => 500_000,
        // With no statistics, SQLite answers a longer list by a scan.
        Dialect::Sqlite => 5_000,
        Dialect::MySql | Dialect::SqlServer => 20_000,
    }
}

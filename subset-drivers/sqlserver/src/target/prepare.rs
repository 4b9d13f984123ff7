//! The start of a load: the checks that come before any write, and then the first writes.

use std::collections::{HashMap, HashSet};

use subset_core::{Phase, Statement, Table, TableName, Triggers};
use subset_executor::{
    Error, Failure, Result,
    driver::{Load, TableState},
};

use super::{Loader, sequences};
use crate::{
    SQL,
    catalog::{Catalog, Id},
    session::SqlServerSession,
    statements,
};

const ACTION: &str = "preparing the target";

/// One of the run's tables that exists already.
struct Existing<'a> {
    id: Id,
    table: &'a Table,
    state: TableState,
}

impl SqlServerSession {
    pub(super) async fn prepare(&self, load: &Load) -> Result<()> {
        let catalog = self.catalog().await?;
        let ids: HashMap<_, _> =
            catalog.tables.all().map(|table| (table.name.qualified(), table.object_id)).collect();
        let existing: Vec<_> = load
            .tables
            .iter()
            .filter_map(|entry| {
                let table = &load.schema.tables[entry.position];
                Some(Existing { id: *ids.get(&table.name)?, table, state: entry.state })
            })
            .collect();
        check_defaults_visible(&catalog, &existing)?;
        self.check_rights(&existing).await?;
        let triggers = match load.triggers {
            Triggers::Fire => Vec::new(),
            _ => self.triggers_to_hold_off(&catalog, &existing).await?,
        };
        let (first, pending): (Vec<_>, Vec<_>) = self
            .statements_to_run(load)
            .await?
            .into_iter()
            .partition(|statement| statement.phase == Phase::BeforeRows);

        let disable = statements::batch(
            triggers.iter().map(|(table, name)| statements::disable_trigger(table, name)),
        );
        let loader = Loader {
            tables: load
                .tables_where(|_| true)
                .map(|table| (table.name.clone(), table.clone()))
                .collect(),
            enforced: catalog.enforced_references(),
            pending: pending.into_iter().cloned().collect(),
            triggers,
            ..Loader::default()
        };
        *self.loader.lock().await = loader;
        let begin = format!("{}; {}", statements::ABORT_ON_ERROR, statements::BEGIN);
        self.connection.lock().await.begin(&begin).await?;
        self.run("holding triggers off", &disable).await?;
        for statement in first {
            self.create(statement).await?;
        }
        let replaced = load.tables_where(|state| state == TableState::Replaced);
        let replaced: Vec<_> = replaced.map(|table| &table.name).collect();
        self.empty(&replaced).await
    }

    async fn lacking(&self, rights: &[(String, &str)]) -> Result<Vec<usize>> {
        self.connection.lock().await.answers(ACTION, &statements::missing_rights(rights)).await
    }

    async fn check_rights(&self, existing: &[Existing<'_>]) -> Result<()> {
        let mut rights = Vec::new();
        for Existing { table, state, .. } in existing {
            let needs = [
                ("INSERT", true),
                ("DELETE", *state == TableState::Replaced),
                // For SET IDENTITY_INSERT.
                ("ALTER", table.columns.iter().any(statements::is_identity)),
            ];
            let needed = needs.into_iter().filter(|(_, needed)| *needed);
            rights.extend(needed.map(|(right, _)| (SQL.quote_table(&table.name), right)));
            rights.extend(sequences(table).map(|(_, sequence)| (sequence.to_owned(), "UPDATE")));
        }
        // Babelfish has no such right.
        if existing.iter().any(|found| found.state == TableState::Replaced)
            && !self.server.is_babelfish
            && self.count(ACTION, statements::SEES_EVERY_TABLE).await? == 0
        {
            let message = "a delete could cascade to a table that this login cannot see; GRANT VIEW DEFINITION on the database to it";
            return Err(Error::database(ACTION, Failure::Permission, message));
        }
        let Some(&first) = self.lacking(&rights).await?.first() else { return Ok(()) };
        let (object, right) = &rights[first];
        let message = format!("this login lacks a right; GRANT {right} ON {object} to it");
        Err(Error::database(ACTION, Failure::Permission, message))
    }

    async fn triggers_to_hold_off(
        &self,
        catalog: &Catalog,
        existing: &[Existing<'_>],
    ) -> Result<Vec<(TableName, String)>> {
        let mut triggers = Vec::new();
        for Existing { id, table, .. } in existing {
            let enabled = catalog.triggers.of(*id).iter().filter(|trigger| !trigger.is_disabled);
            triggers.extend(enabled.map(|trigger| (table.name.clone(), trigger.name.clone())));
        }
        let rights: Vec<_> =
            triggers.iter().map(|(table, _)| (SQL.quote_table(table), "ALTER")).collect();
        let stuck = self.lacking(&rights).await?;
        if stuck.is_empty() {
            return Ok(triggers);
        }
        let describe =
            |position: usize| format!("{} on {}", triggers[position].1, triggers[position].0);
        Err(Error::Triggers { triggers: stuck.into_iter().map(describe).collect() })
    }

    /// The statements of the missing tables, and of the other objects that are missing.
    async fn statements_to_run<'a>(&self, load: &'a Load) -> Result<Vec<&'a Statement>> {
        let all = load.definition.as_ref().map_or(&[][..], |definition| &definition.statements);
        let free: Vec<_> = all.iter().filter(|statement| statement.table.is_none()).collect();
        let sql = statements::missing_objects(&free);
        let absent: Vec<usize> = self.connection.lock().await.answers(ACTION, &sql).await?;
        let absent: HashSet<_> = absent
            .into_iter()
            .map(|position| (&free[position].object, &free[position].name))
            .collect();
        let missing: HashSet<_> = load
            .tables_where(|state| state == TableState::Missing)
            .map(|table| &table.name)
            .collect();
        let runs = |statement: &&Statement| match &statement.table {
            Some(table) => missing.contains(table),
            None => absent.contains(&(&statement.object, &statement.name)),
        };
        Ok(all.iter().filter(runs).collect())
    }
}

/// A key's default may draw from a sequence, which would be left behind the copied keys unseen.
fn check_defaults_visible(catalog: &Catalog, existing: &[Existing<'_>]) -> Result<()> {
    for Existing { id, table, .. } in existing {
        for column in catalog.columns.of(*id) {
            let default = catalog.defaults.first((*id, column.column_id));
            if default.is_some_and(|default| default.definition.is_none())
                && table.get(&column.name).is_some_and(|column| column.kind.is_exact_number())
                && table.unique_keys().any(|key| key.contains(&column.name))
            {
                let message = format!(
                    "this login cannot see whether a sequence feeds {}.{}; GRANT VIEW DEFINITION to it",
                    table.name, column.name
                );
                return Err(Error::database(ACTION, Failure::Permission, message));
            }
        }
    }
    Ok(())
}

//! The reading half of a session.
//!
//! SQL Server has no read-only transaction. But its functions cannot write, and this transaction is
//! never committed.

use std::collections::HashSet;

use serde::Deserialize;
use subset_core::{Definition, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{Source, async_trait},
};

use crate::{
    SQL,
    catalog::{Catalog, Id, TableRecord},
    definition::{self, Sources},
    session::SqlServerSession,
    settings::Isolation,
    statements,
};

/// A row of `hidden_data.sql`.
#[derive(Deserialize)]
struct Hidden {
    object_id: Option<Id>,
    cause: Option<String>,
}

impl SqlServerSession {
    pub async fn start_reading(&mut self) -> Result<()> {
        let begin = match self.settings.isolation {
            Isolation::Serializable => statements::BEGIN_SERIALIZABLE,
            Isolation::Snapshot if self.server.allows_snapshots => statements::BEGIN_SNAPSHOT,
            // It cannot change, or is a readable secondary, where every transaction is a snapshot
            // and lock requests are ignored.
            Isolation::Snapshot if self.server.is_read_only => statements::BEGIN_SERIALIZABLE,
            Isolation::Snapshot => {
                self.lacks_snapshot = true;
                return Ok(());
            }
        };
        self.connection.get_mut().begin(begin).await
    }

    pub fn check_consistent(&self) -> Result<()> {
        if !self.lacks_snapshot {
            return Ok(());
        }
        let name = SQL.quote(&self.server.database_name);
        Err(Error::unsupported(
            format!("database {name} does not allow snapshot isolation"),
            format!(
                "run ALTER DATABASE {name} SET ALLOW_SNAPSHOT_ISOLATION ON, or read from a database \
                 snapshot, or add Isolation=serializable to the URL, which is as consistent but holds \
                 up writers to the rows read until the run ends"
            ),
        ))
    }

    async fn check_nothing_hidden(&self, catalog: &Catalog, tables: &HashSet<Id>) -> Result<()> {
        const ACCEPT: &str = "or add AcceptHiddenData=true to the URL to copy what this login sees";
        let action = "checking the source";
        let hidden: Vec<Hidden> =
            self.connection.lock().await.records(action, statements::HIDDEN_DATA).await?;
        let first =
            hidden.iter().find(|found| found.object_id.is_none_or(|id| tables.contains(&id)));
        let Some(Hidden { object_id, cause }) = first else { return Ok(()) };
        let message = match object_id.and_then(|id| catalog.table_name(id)).zip(cause.as_ref()) {
            Some((table, cause)) => {
                format!("in {table}, {cause}; use a login that sees everything, {ACCEPT}")
            }
            None => format!(
                "this login cannot see whether row-level security hides rows from it; GRANT VIEW \
                 DEFINITION on the database, {ACCEPT}"
            ),
        };
        Err(Error::database(action, Failure::Permission, message))
    }
}

fn why_unreadable(catalog: &Catalog, table: &TableRecord) -> Option<String> {
    let (name, columns) = (table.name.qualified(), catalog.columns.of(table.object_id));
    // Errors 41332 and 41333: neither a snapshot nor a serializable transaction may read one.
    if table.is_memory_optimized {
        return Some(format!(
            "{name} is memory-optimized, and cannot be read on the other tables' snapshot"
        ));
    }
    // The column that says so outright, `is_node`, is missing from SQL Server 2016.
    if columns.iter().any(|it| it.is_hidden && it.name.starts_with("graph_id_")) {
        return Some(format!("{name} is a graph table, whose internal ids cannot be read"));
    }
    let encrypted = columns.iter().find(|column| column.encryption_type.is_some())?;
    Some(format!("{name}.{} uses Always Encrypted, which this driver lacks", encrypted.name))
}

fn ids(catalog: &Catalog, tables: &[TableName]) -> HashSet<Id> {
    let wanted: HashSet<_> = tables.iter().collect();
    let found = catalog.tables.all().filter(|table| wanted.contains(&table.name.qualified()));
    found.map(|table| table.object_id).collect()
}

#[async_trait]
impl Source for SqlServerSession {
    async fn check_readable(&self, tables: &[TableName]) -> Result<()> {
        self.check_consistent()?;
        let catalog = self.catalog().await?;
        let ids = ids(&catalog, tables);
        let mut records =
            catalog.copied_tables().into_iter().filter(|it| ids.contains(&it.object_id));
        if let Some(problem) = records.find_map(|table| why_unreadable(&catalog, table)) {
            return Err(Error::unsupported(problem, "give that table rows = \"none\" in the spec"));
        }
        let probes = statements::batch(tables.iter().map(statements::probe));
        self.run("checking the source", &probes).await?;
        // Babelfish has neither policies nor masks.
        if self.settings.accept_hidden_data || self.server.is_babelfish {
            return Ok(());
        }
        self.check_nothing_hidden(&catalog, &ids).await
    }

    async fn definition(&self, tables: &[TableName]) -> Result<Option<Definition>> {
        let catalog = self.catalog().await?;
        let action = "reading definitions";
        let results = self.connection.lock().await.results(action, statements::SOURCES).await?;
        let sources = Sources::new(&mut results.into_iter())?;
        definition::define(&catalog, &sources, &ids(&catalog, tables)).map(Some)
    }
}

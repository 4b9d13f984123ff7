//! A read-only session on one InnoDB snapshot.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, TryStreamExt, future};
use subset_core::{Definition, Dialect, Query, Rows, Schema, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{Batch, Identity, Read, Session, Source, Stream, async_trait},
};

use crate::{
    SQL,
    address::Address,
    catalog,
    decode::Decoder,
    definition, session,
    tuples::{self, Encoder},
    wire::Wire,
};

pub(crate) struct MySqlSource {
    wire: Wire,
    /// For each table that the snapshot does not cover, such as a MyISAM one, how it stood then.
    uncovered: BTreeMap<String, String>,
}

impl MySqlSource {
    pub(crate) async fn open(address: &Arc<Address>) -> Result<Self> {
        let read_only = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY";
        let wire = session::open(address, "", read_only).await?;
        let (mut uncovered, just_written) = uncovered_tables(&wire, "TRUE").await?;
        if just_written {
            // A second write within the same second would leave the time as it is.
            tokio::time::sleep(Duration::from_secs(1)).await;
            uncovered = uncovered_tables(&wire, "TRUE").await?.0;
        }
        wire.execute("taking a snapshot", "START TRANSACTION WITH CONSISTENT SNAPSHOT").await?;
        Ok(Self { wire, uncovered })
    }

    /// Locking such a table would stop the source's writers, so a write to it stops the run instead.
    async fn check_unchanged(&self, table: &TableName) -> Result<()> {
        let Some(before) = self.uncovered.get(&table.name) else { return Ok(()) };
        let only = format!("TABLE_NAME = {}", SQL.text_literal(&table.name));
        if uncovered_tables(&self.wire, &only).await?.0.get(&table.name) == Some(before) {
            return Ok(());
        }
        Err(Error::database(
            format!("reading {table}"),
            Failure::Busy,
            "its storage engine has no snapshots, and it was written to during the run; run again while it is quiet, convert it to InnoDB, or give it rows = \"none\"",
        ))
    }
}

/// The state of each, and whether any was written to this second.
async fn uncovered_tables(
    wire: &Wire,
    condition: &str,
) -> Result<(BTreeMap<String, String>, bool)> {
    let sql = format!(
        "SELECT TABLE_NAME, CONCAT_WS(' ', UPDATE_TIME, TABLE_ROWS, DATA_LENGTH), UPDATE_TIME >= NOW()
         FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND {condition}
           AND TABLE_TYPE = 'BASE TABLE' AND {}",
        catalog::NO_TRANSACTIONS
    );
    let rows = wire.fetch("looking for tables without snapshots", sql).await?;
    let states = rows.iter().map(|row| (row.text(0), row.text(1))).collect();
    Ok((states, rows.iter().any(|row| row.text(2) == "1")))
}

#[async_trait]
impl Session for MySqlSource {
    fn dialect(&self) -> Option<Dialect> {
        Some(SQL)
    }

    async fn identity(&self) -> Result<Identity> {
        session::identity(&self.wire).await
    }

    async fn schema(&self) -> Result<Schema> {
        catalog::schema(&self.wire).await
    }

    fn query(&self, query: Query) -> Stream<'_, Rows> {
        self.wire.stream("running a query".to_owned(), vec![query.sql], Decoder::new(query.columns))
    }
}

#[async_trait]
impl Source for MySqlSource {
    /// `*` also fails for a role that may read only some columns, and so is shown only those. The
    /// lock that each probe takes keeps the table from being altered until the run ends.
    async fn check_readable(&self, tables: &[TableName]) -> Result<()> {
        for chunk in tables.chunks(500) {
            let probe = |table| format!("SELECT * FROM {} LIMIT 0", SQL.quote_table(table));
            let probes: Vec<_> = chunk.iter().map(probe).collect();
            self.wire.execute("checking the right to read", probes.join(";")).await?;
        }
        Ok(())
    }

    async fn definition(&self, tables: &[TableName]) -> Result<Option<Definition>> {
        definition::read(&self.wire, tables).await.map(Some)
    }

    fn formats(&self) -> Vec<String> {
        vec![tuples::FORMAT.to_owned()]
    }

    fn read(&self, read: Read) -> Stream<'_, Batch> {
        let action = format!("reading {}", read.table);
        let reads_rows = !read.statements.is_empty();
        let batches = match read.format {
            Some(_) => self.wire.stream(action, read.statements, Encoder::new(read.columns)),
            None => {
                let rows = self.wire.stream(action, read.statements, Decoder::new(read.columns));
                rows.map_ok(Batch::Rows).boxed()
            }
        };
        let check = async move {
            if reads_rows { self.check_unchanged(&read.table).await } else { Ok(()) }
        };
        batches
            .chain(check.into_stream().filter_map(|end| future::ready(end.err().map(Err))))
            .boxed()
    }
}

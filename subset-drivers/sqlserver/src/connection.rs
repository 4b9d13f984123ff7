//! One connection, and the guard that keeps statements from outliving its transaction.
//!
//! Many errors make the server roll back and carry on in autocommit. A source would then read from
//! another snapshot and a target would write for good, so such a connection is closed instead.

use std::time::Duration;

use futures::{SinkExt, TryStreamExt, channel::mpsc};
use serde::de::DeserializeOwned;
use socket2::{SockRef, TcpKeepalive};
use subset_core::{Query, Rows};
use subset_executor::{Error, Failure, Result};
use tiberius::{
    ColumnData, QueryItem, Row, SqlBrowser, SqlBulkCopyOption, ToSql, TokenRow,
    error::Error as ClientError,
};
use tokio::net::TcpStream;
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};
use tracing::{
    Dispatch,
    instrument::{WithDispatch, WithSubscriber},
};

use crate::{decode, error, settings::Settings, statements};

type Client = tiberius::Client<Compat<TcpStream>>;

pub struct Connection {
    client: Option<Client>,
    database: String,
    in_transaction: bool,
    /// A call was dropped half way, so its outcome is unknown.
    interrupted: bool,
}

/// tiberius logs rows and the server's messages, which quote rows.
fn unlogged<F: Future>(future: F) -> WithDispatch<F> {
    future.with_subscriber(Dispatch::none())
}

async fn dial(settings: &Settings) -> tiberius::Result<Client> {
    let config = settings.config();
    let socket = match (settings.port, &settings.instance) {
        (None, Some(_)) => TcpStream::connect_named(&config).await?,
        (port, _) => TcpStream::connect((&*settings.host, port.unwrap_or(1433))).await?,
    };
    socket.set_nodelay(true)?;
    // A query may take hours, so a server that has gone is found by probes, not by a time limit.
    let pause = Duration::from_secs(10);
    let probes = TcpKeepalive::new().with_time(pause).with_interval(pause);
    SockRef::from(&socket).set_tcp_keepalive(&probes)?;
    Client::connect(config, socket.compat_write()).await
}

/// Azure's gateways and the listeners of availability groups send a client on to another server.
async fn dial_routed(settings: &Settings) -> tiberius::Result<Client> {
    match dial(settings).await {
        Err(ClientError::Routing { host, port }) => {
            let mut routed = settings.clone();
            routed.host = host.split('\\').next().unwrap_or_default().to_owned();
            routed.port = Some(port);
            dial(&routed).await
        }
        outcome => outcome,
    }
}

async fn results(client: &mut Client, sql: &str) -> tiberius::Result<Vec<Vec<Row>>> {
    client.simple_query(sql).await?.into_results().await
}

impl Connection {
    pub async fn open(settings: &Settings) -> Result<Self> {
        let database = settings.describe();
        let limit = settings.connect_timeout;
        let client = tokio::time::timeout(limit, unlogged(Box::pin(dial_routed(settings))))
            .await
            .unwrap_or_else(|elapsed| Err(std::io::Error::from(elapsed).into()))
            .map_err(|cause| error::connecting(&database, cause))?;
        let mut connection =
            Self { client: Some(client), database, in_transaction: false, interrupted: false };
        let options = statements::session_options(settings.lock_timeout);
        connection.run("setting up the session", &options).await?;
        Ok(connection)
    }

    async fn client(&mut self, action: &str) -> Result<&mut Client> {
        if std::mem::replace(&mut self.interrupted, true) {
            self.close_if_rolled_back().await;
        }
        let problem = "the transaction has ended, after an earlier error or a lost connection";
        self.client.as_mut().ok_or_else(|| Error::database(action, Failure::Other, problem))
    }

    async fn settle<T>(&mut self, action: &str, outcome: tiberius::Result<T>) -> Result<T> {
        match outcome {
            Ok(_) => {}
            Err(ClientError::Server(_)) => self.close_if_rolled_back().await,
            Err(_) => self.client = None,
        }
        self.interrupted = false;
        outcome.map_err(|cause| error::convert(&self.database, action, cause))
    }

    async fn close_if_rolled_back(&mut self) {
        let Some(mut client) = self.client.take_if(|_| self.in_transaction) else { return };
        let state = unlogged(results(&mut client, statements::TRANSACTION_STATE)).await;
        let mut rows = state.into_iter().flatten().flatten();
        if rows.next().is_some_and(|row| row.try_get(0) == Ok(Some(1))) {
            self.client = Some(client);
        }
    }

    /// Whether statements can still run, in the transaction if there is one.
    pub fn is_open(&self) -> bool {
        self.client.is_some()
    }

    /// Runs a batch and returns each of its results whole.
    pub async fn results(&mut self, action: &str, sql: &str) -> Result<Vec<Vec<Row>>> {
        if sql.trim().is_empty() {
            return Ok(Vec::new());
        }
        let outcome = unlogged(results(self.client(action).await?, sql)).await;
        self.settle(action, outcome).await
    }

    pub async fn run(&mut self, action: &str, sql: &str) -> Result<()> {
        self.results(action, sql).await.map(drop)
    }

    /// The last result of a batch, with columns matched to fields by name. Earlier results may
    /// come from triggers.
    pub async fn records<T: DeserializeOwned>(
        &mut self,
        action: &str,
        sql: &str,
    ) -> Result<Vec<T>> {
        decode::records(self.results(action, sql).await?.pop().unwrap_or_default())
    }

    /// The column `answer` of the last result of a batch.
    pub async fn answers<T: DeserializeOwned>(
        &mut self,
        action: &str,
        sql: &str,
    ) -> Result<Vec<T>> {
        #[derive(serde::Deserialize)]
        struct Record<T> {
            answer: T,
        }
        let records: Vec<Record<T>> = self.records(action, sql).await?;
        Ok(records.into_iter().map(|record| record.answer).collect())
    }

    /// Runs a batch that ends by selecting a count.
    pub async fn count(&mut self, action: &str, sql: &str) -> Result<u64> {
        self.answers(action, sql).await?.pop().ok_or_else(|| decode::unexpected("no count"))
    }

    /// Runs a query and sends its rows on in batches.
    pub async fn stream(
        &mut self,
        query: Query,
        batches: &mut mpsc::Sender<Result<Rows>>,
    ) -> Result<()> {
        let action = "running a query";
        let client = self.client(action).await?;
        let mut rows = Rows::new(query.columns.clone());
        let outcome = unlogged(async {
            let mut items = client.simple_query(query.sql).await?;
            let mut text = String::new();
            while let Some(item) = items.try_next().await? {
                let QueryItem::Row(row) = item else { continue };
                decode::row(row, &query.columns, &mut text, &mut rows)?;
                if rows.is_full() {
                    // The receiver lives as long as this future does.
                    batches.send(Ok(rows.take())).await.ok();
                }
            }
            Ok(())
        })
        .await;
        self.settle(action, outcome).await?;
        if !rows.is_empty() {
            batches.send(Ok(rows)).await.ok();
        }
        Ok(())
    }

    /// Sends rows to every column of a table by the bulk protocol.
    pub async fn bulk_load<'a>(
        &'a mut self,
        action: &str,
        table: &'a str,
        rows: Vec<TokenRow<'a>>,
    ) -> Result<()> {
        let client = self.client(action).await?;
        let outcome = unlogged(async {
            let options = SqlBulkCopyOption::KeepNulls | SqlBulkCopyOption::TableLock;
            let mut load = client.bulk_insert_with_options(table, &["*"], options, &[]).await?;
            for row in rows {
                load.send(row).await?;
            }
            load.finalize().await.map(drop)
        })
        .await;
        self.settle(action, outcome).await
    }

    pub async fn run_with(
        &mut self,
        action: &str,
        sql: &str,
        parameters: &[&ColumnData<'_>],
    ) -> Result<()> {
        let parameters: Vec<_> = parameters.iter().map(|value| *value as &dyn ToSql).collect();
        let outcome = unlogged(self.client(action).await?.execute(sql, &parameters)).await;
        self.settle(action, outcome.map(drop)).await
    }

    /// Runs a batch that opens the transaction.
    pub async fn begin(&mut self, sql: &str) -> Result<()> {
        self.run("starting a transaction", sql).await?;
        self.in_transaction = true;
        Ok(())
    }

    pub async fn commit(&mut self) -> Result<()> {
        self.run("committing", statements::COMMIT).await?;
        self.in_transaction = false;
        Ok(())
    }

    /// Rolls back and closes. Closing alone does that too, without waiting for the server, and is
    /// the only way to stop a statement that is still running.
    pub async fn close(&mut self) {
        if !self.interrupted {
            self.run("rolling back", statements::ROLLBACK).await.ok();
        }
        self.client = None;
    }
}

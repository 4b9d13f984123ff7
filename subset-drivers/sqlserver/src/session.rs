//! What a source and a target share: one connection, and what is known of its server.

use std::sync::Arc;

use futures::{FutureExt, SinkExt, StreamExt, channel::mpsc, future, stream};
use serde::Deserialize;
use subset_core::{Dialect, Query, Rows, Schema};
use subset_executor::{
    Result,
    driver::{Identity, Session, Stream, async_trait},
};
use tokio::sync::Mutex;

use crate::{
    SQL, catalog::Catalog, connection::Connection, decode, settings::Settings, statements,
    target::Loader,
};

/// The row of `server.sql`.
#[derive(Deserialize)]
pub struct Server {
    instance: String,
    pub database_name: String,
    default_schema: Option<String>,
    service_broker_guid: Option<String>,
    group_database_id: Option<String>,
    pub allows_snapshots: bool,
    pub is_read_only: bool,
    pub is_babelfish: bool,
}

pub struct SqlServerSession {
    pub settings: Settings,
    pub server: Server,
    pub connection: Mutex<Connection>,
    /// Set in a source that has no consistent view. It can still show its schema.
    pub lacks_snapshot: bool,
    /// Locked before the connection, where both are.
    pub loader: Mutex<Loader>,
    catalog: Mutex<Option<Arc<Catalog>>>,
}

impl SqlServerSession {
    pub async fn open(settings: &Settings) -> Result<Self> {
        let mut connection = Connection::open(settings).await?;
        let server = connection.records("identifying the server", statements::SERVER).await?.pop();
        Ok(Self {
            settings: settings.clone(),
            server: server
                .ok_or_else(|| decode::unexpected("sys.databases lacks this database"))?,
            connection: Mutex::new(connection),
            lacks_snapshot: false,
            loader: Mutex::default(),
            catalog: Mutex::default(),
        })
    }

    pub async fn run(&self, action: &str, sql: &str) -> Result<()> {
        self.connection.lock().await.run(action, sql).await
    }

    pub async fn count(&self, action: &str, sql: &str) -> Result<u64> {
        self.connection.lock().await.count(action, sql).await
    }

    /// The catalogue as [`Session::schema`] last saw it.
    pub async fn catalog(&self) -> Result<Arc<Catalog>> {
        let mut known = self.catalog.lock().await;
        if let Some(catalog) = &*known {
            return Ok(catalog.clone());
        }
        let catalog = Catalog::read(&mut *self.connection.lock().await).await?;
        Ok(known.insert(Arc::new(catalog)).clone())
    }
}

#[async_trait]
impl Session for SqlServerSession {
    fn dialect(&self) -> Option<Dialect> {
        Some(SQL)
    }

    async fn identity(&self) -> Result<Identity> {
        let mut identity = Identity::new(format!("sqlserver:{}", self.server.instance));
        let marks = [&self.server.service_broker_guid, &self.server.group_database_id];
        let is_set = |mark: &&String| mark.contains(|digit| digit != '0' && digit != '-');
        identity.lineage = marks.into_iter().flatten().filter(is_set).cloned().collect();
        Ok(identity)
    }

    async fn schema(&self) -> Result<Schema> {
        self.catalog.lock().await.take();
        Ok(self.catalog().await?.schema(self.server.default_schema.clone()))
    }

    fn query(&self, query: Query) -> Stream<'_, Rows> {
        // The rows borrow the connection's guard, so a future owns both and is polled with the stream.
        let (mut sender, batches) = mpsc::channel(0);
        let reader = async move {
            let outcome = async {
                self.check_consistent()?;
                self.connection.lock().await.stream(query, &mut sender).await
            };
            if let Err(error) = outcome.await {
                sender.send(Err(error)).await.ok();
            }
        };
        stream::select(batches, reader.into_stream().filter_map(|()| future::ready(None))).boxed()
    }
}

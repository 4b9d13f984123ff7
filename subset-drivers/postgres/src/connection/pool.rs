//! A session's connections. Each serves one call at a time, and more are opened only when calls
//! have to wait.

use std::{
    ops::Deref,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::future::BoxFuture;
use subset_executor::Result;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    task::JoinSet,
};

use super::{Connection, lock};

/// A new connection costs about this long, so a shorter wait is the better deal.
const WAIT_BEFORE_OPENING: Duration = Duration::from_millis(10);

type Opening = BoxFuture<'static, Result<Connection>>;

pub struct Pool {
    idle: Arc<Idle>,
    unopened: Mutex<Vec<Opening>>,
    opening: Mutex<JoinSet<()>>,
    reset: &'static str,
}

struct Idle {
    connections: Mutex<Vec<Arc<Connection>>>,
    count: Semaphore,
}

impl Idle {
    fn add(&self, connection: Arc<Connection>) {
        lock(&self.connections).push(connection);
        self.count.add_permits(1);
    }
}

/// The sole use of a connection, until this is dropped.
pub struct Lease {
    connection: Arc<Connection>,
    idle: Arc<Idle>,
    /// What the connection runs on its way back.
    pub reset: String,
}

impl Pool {
    /// A connection of `more` that fails to open is done without, as under a connection limit.
    pub fn new(first: Arc<Connection>, more: Vec<Opening>, reset: &'static str) -> Self {
        let idle = Idle { connections: Mutex::new(vec![first]), count: Semaphore::new(1) };
        Self { idle: Arc::new(idle), unopened: Mutex::new(more), opening: Mutex::default(), reset }
    }

    pub async fn lease(&self) -> Lease {
        loop {
            let mut turn = std::pin::pin!(self.idle.count.acquire());
            let turn = match tokio::time::timeout(WAIT_BEFORE_OPENING, &mut turn).await {
                Ok(turn) => turn,
                Err(_) => {
                    self.open_another();
                    turn.await
                }
            };
            turn.into_iter().for_each(SemaphorePermit::forget);
            if let Some(connection) = lock(&self.idle.connections).pop() {
                return Lease { connection, idle: self.idle.clone(), reset: self.reset.to_owned() };
            }
        }
    }

    /// Starts to open one more connection, if the pool may have one.
    pub fn open_another(&self) {
        let Some(opening) = lock(&self.unopened).pop() else { return };
        let idle = self.idle.clone();
        lock(&self.opening).spawn(async move {
            match opening.await {
                Ok(connection) => idle.add(Arc::new(connection)),
                Err(error) => tracing::debug!(%error, "going on with fewer connections"),
            }
        });
    }
}

impl Deref for Lease {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if !self.reset.is_empty() {
            self.connection.send(std::mem::take(&mut self.reset));
        }
        self.idle.add(self.connection.clone());
    }
}

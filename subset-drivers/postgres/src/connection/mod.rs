//! One connection, ours or a caller's, and the three requests that the driver makes on it.
//!
//! Nothing here outlives a transaction on the server, so a pooler in transaction mode is safe.

mod dial;
mod fault;
mod loan;
mod pool;
mod transaction;

use std::{
    pin::Pin,
    str::FromStr,
    sync::{Arc, Mutex, atomic::Ordering},
};

use bytes::Bytes;
use dial::Line;
pub use fault::Fault;
use futures::{FutureExt, TryStreamExt, future::BoxFuture};
pub use loan::lend;
use loan::{Borrowing, Loan};
pub use pool::{Lease, Pool};
use subset_executor::{Error, Result};
use tokio_postgres::{Client, CopyInSink, CopyOutStream, SimpleQueryMessage, SimpleQueryRow};
pub use transaction::Access;
use transaction::Ending;

use crate::settings::Settings;

/// Where connections come from.
#[derive(Clone)]
pub enum Origin {
    Server(Arc<Settings>),
    Lent(Loan),
}

impl Origin {
    pub fn describe(&self) -> String {
        match self {
            Self::Server(settings) => settings.describe(),
            Self::Lent(_) => "the caller's PostgreSQL connection".to_owned(),
        }
    }

    pub fn with_database(&self, name: &str) -> Self {
        match self {
            Self::Server(settings) => {
                let mut settings = Settings::clone(settings);
                name.clone_into(&mut settings.database);
                Self::Server(Arc::new(settings))
            }
            Self::Lent(_) => Self::Lent(Loan::ended()),
        }
    }

    /// Whether it can give more than one connection.
    pub fn is_server(&self) -> bool {
        matches!(self, Self::Server(_))
    }

    pub async fn connect(&self) -> Result<Connection> {
        let link = match self {
            Self::Server(settings) => Line::open(settings).await.map(Link::Own),
            Self::Lent(loan) => loan.borrow().map(Link::Lent),
        };
        let link =
            link.map_err(|problem| Error::Connection { database: self.describe(), problem })?;
        Ok(Connection { link, origin: self.clone(), ending: Mutex::default() })
    }
}

enum Link {
    Own(Line),
    Lent(Borrowing),
}

/// Dropping it rolls back its transaction and, if it is ours, stops its query.
pub struct Connection {
    link: Link,
    origin: Origin,
    ending: Mutex<Option<Ending>>,
}

/// What one statement returned.
#[derive(Default)]
pub struct Answer {
    /// The names of its outputs, if it is a query.
    pub columns: Option<Vec<String>>,
    pub rows: Vec<Record>,
    /// The rows that it returned or wrote.
    pub count: u64,
}

/// A row, as text. The getters read NULL as empty, zero or false.
pub struct Record(SimpleQueryRow);

impl Record {
    pub fn get(&self, index: usize) -> Option<&str> {
        self.0.try_get(index).ok().flatten()
    }

    pub fn text(&self, index: usize) -> &str {
        self.get(index).unwrap_or_default()
    }

    pub fn number<T: FromStr + Default>(&self, index: usize) -> T {
        self.text(index).parse().unwrap_or_default()
    }

    pub fn flag(&self, index: usize) -> bool {
        self.text(index) == "t"
    }
}

impl Connection {
    async fn call<T, F>(&self, request: F) -> Result<T, Fault>
    where
        T: Send + 'static,
        F: FnOnce(&Client) -> BoxFuture<'_, Result<T, tokio_postgres::Error>> + Send + 'static,
    {
        match &self.link {
            Link::Own(line) => {
                line.unanswered.fetch_add(1, Ordering::Relaxed);
                Ok(request(&line.client).await?)
            }
            Link::Lent(borrowing) => Ok(borrowing.call(request).await.ok_or(Fault::Returned)??),
        }
    }

    /// Notes that a request, such as a `COPY`, has run to its end.
    pub fn answered(&self) {
        if let Link::Own(line) = &self.link {
            line.unanswered.fetch_sub(1, Ordering::Relaxed);
        }
    }

    /// Runs statements in one round trip, and stops at the first that fails.
    pub async fn try_run(&self, sql: impl Into<String>) -> Result<Vec<Answer>, Fault> {
        let sql = sql.into();
        let messages =
            self.call(|client| async move { client.simple_query_raw(&sql).await }.boxed()).await?;
        let mut messages = std::pin::pin!(messages);
        let (mut answers, mut answer) = (Vec::new(), Answer::default());
        while let Some(message) = messages.try_next().await.inspect_err(|_| self.answered())? {
            match message {
                SimpleQueryMessage::RowDescription(columns) => {
                    answer.columns =
                        Some(columns.iter().map(|column| column.name().into()).collect());
                }
                SimpleQueryMessage::Row(row) => answer.rows.push(Record(row)),
                SimpleQueryMessage::CommandComplete(count) => {
                    answers.push(Answer { count, ..std::mem::take(&mut answer) });
                }
                _ => {}
            }
        }
        self.answered();
        Ok(answers)
    }

    /// As [`try_run`](Self::try_run), with `action` as the place of an error.
    pub async fn run(&self, action: &str, sql: impl Into<String>) -> Result<Vec<Answer>> {
        let sql = sql.into();
        if sql.is_empty() {
            return Ok(Vec::new());
        }
        self.try_run(sql).await.map_err(|fault| self.explain(action, &fault))
    }

    /// The rows of the last `N` queries among these statements.
    pub async fn select<const N: usize>(
        &self,
        action: &str,
        sql: impl Into<String>,
    ) -> Result<[Vec<Record>; N]> {
        let mut answers = self.run(action, sql).await?;
        answers.retain(|answer| answer.columns.is_some());
        let mut last = answers.drain(answers.len().saturating_sub(N)..);
        Ok(std::array::from_fn(|_| last.next().unwrap_or_default().rows))
    }

    /// Runs statements under a savepoint. The inner error is a refusal after which the transaction
    /// goes on as it was; the outer one is trouble that no other statement would escape.
    pub async fn attempt(&self, action: &str, sql: &str) -> Result<Result<Vec<Answer>, Fault>> {
        match self
            .try_run(format!("SAVEPOINT subset_attempt; {sql}\n; RELEASE subset_attempt"))
            .await
        {
            Ok(answers) => Ok(Ok(answers)),
            Err(fault) if fault.is_refusal() => {
                self.run(action, "ROLLBACK TO subset_attempt; RELEASE subset_attempt").await?;
                Ok(Err(fault))
            }
            Err(fault) => Err(self.explain(action, &fault)),
        }
    }

    /// Queues statements, and waits for no answer.
    fn send(&self, sql: String) {
        match &self.link {
            Link::Own(line) => drop(line.client.simple_query_raw(&sql).now_or_never()),
            Link::Lent(borrowing) => borrowing.send(sql),
        }
    }

    pub async fn copy_out(&self, sql: String) -> Result<Pin<Box<CopyOutStream>>, Fault> {
        self.call(|client| async move { client.copy_out(&sql).await.map(Box::pin) }.boxed()).await
    }

    pub async fn copy_in(&self, sql: String) -> Result<Pin<Box<CopyInSink<Bytes>>>, Fault> {
        self.call(|client| async move { client.copy_in(&sql).await.map(Box::pin) }.boxed()).await
    }

    pub fn explain(&self, action: &str, fault: &Fault) -> Error {
        let cause = match &self.link {
            Link::Own(line) => line.cause_of_loss(),
            Link::Lent(_) => None,
        };
        fault.explain(action, self.origin.describe(), cause)
    }
}

/// Locks a mutex whose data is whole between any two statements, so that poison means nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

//! One connection, on which calls queue and may be dropped at any point.
//!
//! mysql_async loses its place in the protocol if a future is dropped. So each call runs to its end
//! in a task of its own, and a caller who leaves has the server cut the statement short.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, future, future::BoxFuture, stream};
use mysql_async::{
    Conn, QueryResult, Row,
    prelude::{Protocol, Queryable},
};
use subset_core::{Column, Kind};
use subset_executor::{Error, Failure, Result, driver::Stream};
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    time::{sleep, timeout},
};

use crate::{
    address::Address,
    decode::Collector,
    error::{explain, unreachable},
};

const BATCHES_AHEAD: usize = 4;
/// How long a statement that nobody waits for may take to end by itself.
const GRACE: Duration = Duration::from_millis(20);
/// How long a statement runs before, and between, checks that the server is still there.
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct Wire {
    pub(crate) address: Arc<Address>,
    connection: Arc<Mutex<Conn>>,
    /// The longest statement that the server takes.
    pub(crate) longest_statement: usize,
    pub(crate) is_mariadb: bool,
}

/// The outcome of one statement.
#[derive(Default)]
pub(crate) struct Answer {
    pub(crate) rows: Vec<Record>,
    /// The rows that a write matched.
    pub(crate) matched: u64,
    pub(crate) warnings: u16,
}

/// A row of a catalogue query.
pub(crate) struct Record(Row);

impl Record {
    pub(crate) fn optional(&self, position: usize) -> Option<String> {
        match self.0.as_ref(position)? {
            mysql_async::Value::Bytes(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
            _ => None,
        }
    }

    /// Empty for NULL.
    pub(crate) fn text(&self, position: usize) -> String {
        self.optional(position).unwrap_or_default()
    }

    pub(crate) fn number<N: std::str::FromStr>(&self, position: usize) -> Option<N> {
        self.optional(position)?.parse().ok()
    }

    pub(crate) fn named(&self, names: &[&str]) -> Option<String> {
        let columns = self.0.columns_ref();
        self.optional(columns.iter().position(|column| names.contains(&&*column.name_str()))?)
    }
}

impl Wire {
    pub(crate) async fn connect(address: &Arc<Address>) -> Result<Self> {
        let open = async {
            let mut connection = address.connect().await?;
            let facts = connection.query_first("SELECT @@max_allowed_packet, @@version").await?;
            Ok((connection, facts))
        };
        let (connection, facts) = open.await.map_err(|error| unreachable(address, &error))?;
        let (packet, version): (usize, String) = facts.unwrap_or_default();
        let is_mariadb = version.contains("MariaDB");
        if connection.server_version() < if is_mariadb { (10, 6, 0) } else { (8, 0, 0) } {
            return Err(Error::unsupported(
                format!("{address} runs version {version}"),
                "use MySQL 8.0, MariaDB 10.6 or later",
            ));
        }
        Ok(Self {
            address: address.clone(),
            connection: Arc::new(Mutex::new(connection)),
            // The packet also holds the command and its attributes.
            longest_statement: packet.saturating_sub(16),
            is_mariadb,
        })
    }

    /// Runs statements separated by semicolons, in one round trip.
    pub(crate) async fn execute(
        &self,
        action: &str,
        sql: impl Into<Vec<u8>>,
    ) -> Result<Vec<Answer>> {
        let sql = sql.into();
        self.check_length(action, sql.len())?;
        self.call(action, |connection| answers(connection, sql).boxed()).await
    }

    /// The rows of one statement.
    pub(crate) async fn fetch(&self, action: &str, sql: impl Into<Vec<u8>>) -> Result<Vec<Record>> {
        Ok(self.execute(action, sql).await?.pop().unwrap_or_default().rows)
    }

    /// The first value of one statement.
    pub(crate) async fn value(
        &self,
        action: &str,
        sql: impl Into<Vec<u8>>,
    ) -> Result<Option<String>> {
        Ok(self.fetch(action, sql).await?.first().and_then(|row| row.optional(0)))
    }

    /// Streams the rows of queries.
    pub(crate) fn stream<C: Collector>(
        &self,
        action: String,
        statements: Vec<String>,
        collector: C,
    ) -> Stream<'_, C::Batch> {
        let (sender, mut receiver) = mpsc::channel(BATCHES_AHEAD);
        let reading = async move {
            statements.iter().try_for_each(|sql| self.check_length(&action, sql.len()))?;
            let refusal = self.call(&action, |connection| {
                select(connection, statements, collector, sender).boxed()
            });
            refusal.await?.map_err(|problem| Error::database(action, Failure::Data, problem))
        };
        let failure = reading.into_stream().filter_map(|end| future::ready(end.err().map(Err)));
        let batches = stream::poll_fn(move |context| receiver.poll_recv(context)).map(Ok);
        stream::select(failure, batches).boxed()
    }

    /// The server would answer a longer statement by closing the connection.
    fn check_length(&self, action: &str, length: usize) -> Result<()> {
        if length <= self.longest_statement {
            return Ok(());
        }
        let message = format!(
            "a statement of {length} bytes is longer than max_allowed_packet allows on {}; raise that setting (up to 1 GB)",
            self.address
        );
        Err(Error::database(action, Failure::Other, message))
    }

    async fn call<T: Send + 'static>(
        &self,
        action: &str,
        work: impl FnOnce(&mut Conn) -> BoxFuture<'_, mysql_async::Result<T>> + Send + 'static,
    ) -> Result<T> {
        let mut connection = self.connection.clone().lock_owned().await;
        let address = self.address.clone();
        let (_waiting, left) = oneshot::channel::<Infallible>();
        let task = tokio::spawn(async move {
            let id = connection.id();
            let mut killed = false;
            let outcome = {
                let mut work = pin!(work(&mut connection));
                let cut_short = async {
                    tokio::select! {
                        outcome = &mut work => return outcome,
                        _ = left => {}
                    }
                    // A kill that falls between two statements is forgotten, so it is repeated.
                    let mut wait = GRACE;
                    loop {
                        if let Ok(outcome) = timeout(wait, &mut work).await {
                            return outcome;
                        }
                        killed = true;
                        wait = Duration::from_secs(1);
                        let _ = kill_statement(&address, id).await;
                    }
                };
                tokio::select! {
                    outcome = cut_short => outcome,
                    error = until_gone(&address) => Err(error),
                }
            };
            if killed && outcome.is_ok() {
                // A kill that came too late must not hit the next statement.
                let _ = connection.query_drop("DO 0").await;
            }
            outcome
        });
        match task.await {
            Ok(outcome) => outcome.map_err(|error| explain(&self.address, action, &error)),
            Err(ended) => Err(Error::database(action, Failure::Other, ended)),
        }
    }
}

async fn kill_statement(address: &Address, id: u32) -> mysql_async::Result<()> {
    let mut connection = address.connect().await?;
    connection.query_drop(format!("KILL QUERY {id}")).await?;
    connection.disconnect().await
}

/// A slow statement and a dead server look alike on one connection, so this tries another.
async fn until_gone(address: &Address) -> mysql_async::Error {
    loop {
        sleep(PATIENCE).await;
        match address.connect().await {
            Err(mysql_async::Error::Io(mysql_async::IoError::Io(error)))
                if error.kind() == std::io::ErrorKind::TimedOut =>
            {
                return error.into();
            }
            _ => {}
        }
    }
}

async fn answers(connection: &mut Conn, sql: Vec<u8>) -> mysql_async::Result<Vec<Answer>> {
    let mut results = connection.query_iter(sql).await?;
    let mut answers = Vec::new();
    loop {
        // These describe the current result only until its rows are read.
        let mut answer = Answer {
            rows: Vec::new(),
            matched: results.affected_rows(),
            warnings: results.warnings(),
        };
        while let Some(row) = results.next().await? {
            answer.rows.push(Record(row));
        }
        answers.push(answer);
        if results.columns().is_none() {
            // An error of a later statement is pending, if anything.
            results.drop_result().await?;
            return Ok(answers);
        }
    }
}

/// The inner error is a value that the collector refused.
async fn select<C: Collector>(
    connection: &mut Conn,
    statements: Vec<String>,
    mut collector: C,
    sender: mpsc::Sender<C::Batch>,
) -> mysql_async::Result<Result<(), String>> {
    let untranslated = collector.wants_stored_bytes();
    if untranslated {
        connection.query_drop("SET character_set_results = NULL").await?;
    }
    let mut outcome = Ok(Ok(()));
    for sql in statements {
        if !matches!(outcome, Ok(Ok(()))) || sender.is_closed() {
            break;
        }
        outcome = select_one(connection, sql, &mut collector, &sender).await;
    }
    if let (Ok(Ok(())), Some(last)) = (&outcome, collector.finish()) {
        let _ = sender.send(last).await;
    }
    if untranslated && !connection.is_disconnected() {
        connection.query_drop("SET character_set_results = utf8mb4").await?;
    }
    outcome
}

async fn select_one<C: Collector>(
    connection: &mut Conn,
    sql: String,
    collector: &mut C,
    sender: &mpsc::Sender<C::Batch>,
) -> mysql_async::Result<Result<(), String>> {
    // The text protocol saves a round trip, but would also run a second statement.
    if collector.columns().iter().all(is_exact_as_text) && !sql.contains(';') {
        return gather(connection.query_iter(sql).await?, collector, sender).await;
    }
    let statement = connection.prep(sql).await?;
    let outcome =
        async { gather(connection.exec_iter(&statement, ()).await?, collector, sender).await }
            .await;
    let closed =
        if connection.is_disconnected() { Ok(()) } else { connection.close(statement).await };
    outcome.and_then(|outcome| closed.map(|()| outcome))
}

/// Only the binary protocol gives a `FLOAT` all its digits, and times in their parts.
fn is_exact_as_text(column: &Column) -> bool {
    matches!(column.kind, Kind::Integer { .. } | Kind::Text { .. } | Kind::Binary { .. })
}

async fn gather<C: Collector>(
    mut rows: QueryResult<'_, 'static, impl Protocol + Unpin>,
    collector: &mut C,
    sender: &mpsc::Sender<C::Batch>,
) -> mysql_async::Result<Result<(), String>> {
    while let Some(row) = rows.next().await? {
        let wanted = match collector.push(&row) {
            Ok(None) => true,
            Ok(Some(batch)) => sender.send(batch).await.is_ok(),
            Err(problem) => return rows.drop_result().await.map(|()| Err(problem)),
        };
        if !wanted {
            break;
        }
    }
    // Unread rows are skipped here, until they end or the statement is killed.
    rows.drop_result().await.map(Ok)
}

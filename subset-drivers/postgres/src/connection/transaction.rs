//! A session's transaction, and the settings that hold inside it. In a caller's open transaction a
//! savepoint stands in for it.

use std::{sync::atomic::Ordering, time::Duration};

use subset_executor::{Error, Failure, Result};
use tokio::time::timeout;

use super::{Connection, Link, Origin, dial::GRACE, lock};
use crate::sql;

/// Each as a name and an SQL expression. A NULL, or a name that the server lacks, is passed over.
/// `search_path` and `TimeZone` stay, so that a predicate means what it does in the user's `psql`.
const SETTINGS: &str = "
    ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'),
    ('bytea_output', 'hex'), ('lc_monetary', 'C'), ('xmloption', 'content'), ('array_nulls', 'on'),
    ('standard_conforming_strings', 'on'), ('client_min_messages', 'error'),
    ('row_security', 'off'), ('jit', 'off'), ('work_mem', '128MB'),
    ('statement_timeout', '0'), ('transaction_timeout', '0'),
    ('idle_in_transaction_session_timeout', '0'),
    ('lock_timeout', CASE current_setting('lock_timeout') WHEN '0' THEN '30s' END),
    ('client_connection_check_interval', CASE WHEN version() LIKE '%linux%' THEN '500ms' END)";

/// On a smaller table, starting parallel workers costs more than they save.
const WRITE_SETTINGS: &str = "('check_function_bodies', 'off'), ('maintenance_work_mem', '256MB'),
    ('min_parallel_table_scan_size', '32MB')";

const UNDO_NESTED: &str = "ROLLBACK TO subset_session; RELEASE subset_session";

const OLDEST_VERSION: u32 = 12_00_00;

#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// Reads on a new snapshot, or on an exported one.
    Read(Option<&'a str>),
    Write,
    /// Writes, and sees no change but its own.
    IsolatedWrite,
}

/// How the open transaction ends.
pub struct Ending {
    commit: String,
    rollback: &'static str,
}

impl Connection {
    /// Returns the server's version, as in `150004`.
    pub async fn begin(&self, access: Access<'_>) -> Result<u32> {
        const ACTION: &str = "starting a transaction";
        let nested = match &self.link {
            Link::Own(_) => false,
            Link::Lent(_) => match self.try_run("SAVEPOINT subset_session").await {
                Ok(_) => true,
                Err(fault) if fault.code() == "25P01" => false,
                Err(fault) => return Err(self.explain(ACTION, &fault)),
            },
        };
        let start = match access {
            Access::Read(_) if nested => "SET LOCAL transaction_read_only = on".to_owned(),
            _ if nested => String::new(),
            Access::Read(None) => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY".to_owned(),
            Access::Read(Some(snapshot)) => format!(
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT {}",
                sql::text(snapshot)
            ),
            Access::Write => "BEGIN ISOLATION LEVEL READ COMMITTED".to_owned(),
            Access::IsolatedWrite => "BEGIN ISOLATION LEVEL REPEATABLE READ".to_owned(),
        };
        let rollback = if nested { UNDO_NESTED } else { "ROLLBACK" };
        *lock(&self.ending) = Some(Ending { commit: "COMMIT".to_owned(), rollback });

        let mut settings = SETTINGS.to_owned();
        if !matches!(access, Access::Read(_)) {
            settings += &format!(", {WRITE_SETTINGS}");
        }
        if let Origin::Server(server) = &self.origin
            && let Some(zone) = &server.time_zone
        {
            settings += &format!(", ('TimeZone', {})", sql::text(zone));
        }
        let request = format!(
            "{start};
             SELECT name, current_setting(name), set_config(name, value, true)
             FROM (VALUES {settings}) AS wanted (name, value)
             WHERE value IS NOT NULL AND current_setting(name, true) IS NOT NULL;
             SELECT current_setting('server_version_num'), current_setting('transaction_isolation')"
        );
        let [before, facts] = self.select(ACTION, request).await?;

        if nested {
            // A local setting would last until the caller's own commit.
            let restore = before.iter().map(|setting| (setting.text(0), setting.text(1))).map(
                |(name, value)| {
                    format!("SELECT set_config({}, {}, true)", sql::text(name), sql::text(value))
                },
            );
            let commit = sql::batch(restore.chain(["RELEASE subset_session".to_owned()]));
            *lock(&self.ending) = Some(Ending { commit, rollback });
        }
        let (version, isolation) =
            facts.first().map_or((0, ""), |row| (row.number(0), row.text(1)));
        if version < OLDEST_VERSION {
            return Err(Error::unsupported("the server is older than PostgreSQL 12", "upgrade it"));
        }
        if matches!(access, Access::Read(_)) && isolation.starts_with("read") {
            return Err(Error::unsupported(
                "the transaction is READ COMMITTED, so its reads would not share one snapshot",
                "start it as REPEATABLE READ, or hand over a client with no open transaction",
            ));
        }
        Ok(version)
    }

    /// Whether the transaction is a caller's, and goes on after [`commit`](Self::commit).
    pub fn is_nested(&self) -> bool {
        lock(&self.ending).as_ref().is_some_and(|ending| ending.rollback == UNDO_NESTED)
    }

    pub fn in_transaction(&self) -> bool {
        lock(&self.ending).is_some()
    }

    /// Runs `last`, then commits, in one round trip.
    pub async fn commit(&self, action: &str, last: &str) -> Result<()> {
        let Some(commit) = lock(&self.ending).as_ref().map(|ending| ending.commit.clone()) else {
            return Err(Error::database(action, Failure::Other, "the transaction has ended"));
        };
        // A bare COMMIT of a failed transaction would roll back and report success.
        self.run(action, format!("SELECT; {last}\n; {commit}")).await?;
        *lock(&self.ending) = None;
        Ok(())
    }

    /// Stops any query and rolls back. If the connection is lost, the server has done so itself.
    pub async fn rollback(&self) {
        let Some(ending) = lock(&self.ending).take() else { return };
        let mut rolled_back = std::pin::pin!(self.try_run(ending.rollback));
        if timeout(GRACE, &mut rolled_back).await.is_err() {
            // The rollback itself is one of them.
            if let Link::Own(line) = &self.link
                && line.unanswered.load(Ordering::Relaxed) > 1
            {
                line.cancel().await;
            }
            let _ = timeout(Duration::from_secs(30), rolled_back).await;
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(ending) = lock(&self.ending).take() {
            self.send(ending.rollback.to_owned());
        }
    }
}

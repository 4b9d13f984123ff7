//! What sources and targets share: the session's settings, and which database it has reached.

use std::sync::Arc;

use subset_executor::{Error, Result, driver::Identity};

use crate::{address::Address, wire::Wire};

/// The longest wait for a lock.
pub(crate) const LOCK_SECONDS: u32 = 10;

/// Connects, and fixes every setting on which a value, a result or the text of DDL depends.
/// `then` runs in the same round trip.
pub(crate) async fn open(address: &Arc<Address>, sql_mode: &str, then: &str) -> Result<Wire> {
    if !address.has_database() {
        return Err(Error::Url { problem: format!("{address} names no database; add /DATABASE") });
    }
    let wire = Wire::connect(address).await?;
    // With its default memory, the range optimiser gives up on a long key list and scans instead.
    // MySQL would also answer from statistics that are up to a day old. Time limits that suit an
    // application's queries would end a read of a whole table.
    let own = match wire.is_mariadb {
        true => {
            "optimizer_max_sel_arg_weight = 0, system_versioning_alter_history = KEEP,
            max_statement_time = 0, idle_transaction_timeout = 0,
            idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0"
        }
        false => {
            "range_optimizer_max_mem_size = 0, information_schema_stats_expiry = 0,
            max_execution_time = 0"
        }
    };
    // The timeouts are long because one side of a run waits for the other.
    let settings = format!(
        "SET NAMES utf8mb4;
         SET SESSION sql_mode = '{sql_mode}', time_zone = '+00:00', autocommit = 1,
             sql_quote_show_create = 1, sql_auto_is_null = 0, sql_safe_updates = 0,
             sql_select_limit = 18446744073709551615, sql_big_selects = 1, completion_type = 0,
             lock_wait_timeout = {LOCK_SECONDS}, innodb_lock_wait_timeout = {LOCK_SECONDS},
             net_write_timeout = 28800, wait_timeout = 28800, {own};
         {then}"
    );
    wire.execute("setting up the session", settings).await?;
    Ok(wire)
}

pub(crate) async fn identity(wire: &Wire) -> Result<Identity> {
    let action = "identifying the server";
    // A clone of the files keeps the UUID, and two containers may share a host name.
    let (server, history) = match wire.is_mariadb {
        true => ("@@server_id", "''"),
        false => ("@@server_uuid", "@@global.gtid_executed"),
    };
    let sql = format!(
        "SELECT DATABASE(), {server}, {history}, CONCAT_WS(' ', @@hostname, @@port, @@datadir);
         SHOW VARIABLES LIKE 'server_uid'"
    );
    let answers = wire.execute(action, sql).await?;
    let field = |answer: usize, position| {
        let row = answers.get(answer).and_then(|answer| answer.rows.first());
        row.map(|row| row.text(position)).unwrap_or_default()
    };
    let (database, server) = (field(0, 0), field(0, 1));
    // These need a right that few roles have. Without it, only GTIDs show a replica.
    let primaries = wire.fetch(action, "SHOW REPLICA STATUS").await.unwrap_or_default();
    let primaries =
        primaries.iter().filter_map(|row| row.named(&["Source_UUID", "Master_Server_Id"]));
    let marks: Vec<_> = if wire.is_mariadb {
        // Unrelated servers often share an id, so only a pair that replicates now is a mark.
        let replicas = wire.fetch(action, "SHOW REPLICA HOSTS").await.unwrap_or_default();
        let replicas = replicas.iter().map(|row| format!("{server} to {}", row.text(0)));
        primaries.map(|primary| format!("{primary} to {server}")).chain(replicas).collect()
    } else {
        let history = field(0, 2);
        let writers = history.split(',').filter_map(|set| Some(set.trim().split_once(':')?.0));
        primaries.chain(writers.map(str::to_owned)).chain([server.clone()]).collect()
    };
    let mut identity =
        Identity::new(format!("mysql {server} {} {} {database}", field(1, 1), field(0, 3)));
    identity.lineage = marks.iter().map(|mark| format!("mysql {mark} {database}")).collect();
    Ok(identity)
}

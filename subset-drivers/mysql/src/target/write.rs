//! Sends rows as statements. A row that the server drops or changes is an error, never a warning.

use futures::{StreamExt, TryStreamExt, stream::FuturesUnordered};
use subset_core::{Column, Rows, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{Batch, Input},
};

use super::{MySqlTarget, Style};
use crate::{SQL, error, tuples, wire::Wire};

/// The most connections that a fresh load writes on. The server parses and stores on one thread each.
const WRITERS: usize = 4;

/// Warnings about logging and deprecation, which say nothing of the rows.
const HARMLESS: [u16; 3] = [1287, 1592, 1681];

impl MySqlTarget {
    /// Runs writes in one round trip, and returns the rows that they matched.
    pub(super) async fn write(&self, wire: &Wire, action: &str, mut sql: Vec<u8>) -> Result<u64> {
        // MySQL hides a trigger from a role without the TRIGGER right, but it then also withholds
        // the optimiser's trace of a statement that fired it.
        const FIRED_TRIGGER: &str =
            "SELECT INSUFFICIENT_PRIVILEGES FROM information_schema.OPTIMIZER_TRACE";
        let watches_triggers = self.state().watches_triggers;
        sql.extend_from_slice(b"\n;SHOW WARNINGS;");
        sql.extend_from_slice(if watches_triggers { FIRED_TRIGGER } else { "DO 0" }.as_bytes());
        let mut answers = wire.execute(action, sql).await?;
        let (trace, warnings) =
            (answers.pop().unwrap_or_default(), answers.pop().unwrap_or_default());
        if trace.rows.iter().any(|row| row.text(0) == "1") {
            let triggers = vec![format!("a trigger that this role cannot see, while {action}")];
            return Err(Error::Triggers { triggers });
        }
        let mut shown = warnings.rows.iter().map(|row| (row.number(1).unwrap_or(0), row.text(2)));
        if let Some((code, message)) = shown.find(|(code, _)| !HARMLESS.contains(code)) {
            return Err(error::refused(action, code, "22000", &message));
        }
        // Only the last statement's warnings can be shown.
        if warnings.rows.is_empty() && answers.iter().any(|answer| answer.warnings > 0) {
            return Err(Error::database(action, Failure::Data, "a value does not fit its column"));
        }
        Ok(answers.iter().map(|answer| answer.matched).sum())
    }

    /// The room for statements beside what [`Self::write`] adds.
    pub(super) fn room(&self) -> usize {
        self.wire.longest_statement.saturating_sub(100)
    }

    pub(super) async fn insert_table(&self, mut input: Input<'_>) -> Result<u64> {
        let action = &format!("loading {}", input.table);
        let is_fresh =
            self.state().style == Style::Fresh && !self.state().staging.contains(&input.table);
        let mut idle = if is_fresh { self.state().helpers.clone() } else { Vec::new() };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut may_open = if is_fresh { WRITERS.min(cores) - 1 - idle.len() } else { 0 };
        idle.push(self.wire.clone());
        let mut busy = FuturesUnordered::new();
        let mut count = 0;
        loop {
            let batch = tokio::select! {
                biased;
                Some(done) = busy.next() => {
                    idle.push(done?);
                    continue;
                }
                batch = input.batches.try_next() => batch?,
            };
            let Some(batch) = batch else { break };
            count += batch.row_count();
            let statements = match &batch {
                Batch::Rows(rows) => {
                    self.inserts(&input.table, rows.columns(), &tuples::from_rows(rows))
                }
                Batch::Encoded { bytes, .. } => self.inserts(&input.table, &input.columns, bytes),
            };
            drop(batch);
            if idle.is_empty() && may_open > 0 {
                may_open -= 1;
                // A server that takes no more connections is loaded with those that there are.
                if let Ok(helper) = super::connect(&self.wire.address).await {
                    self.state().helpers.push(helper.clone());
                    idle.push(helper);
                }
            }
            if idle.is_empty() {
                idle.extend(busy.try_next().await?);
            }
            busy.extend(idle.pop().map(|wire| self.store(wire, action, statements)));
        }
        while busy.try_next().await?.is_some() {}
        Ok(count)
    }

    fn inserts(&self, table: &TableName, columns: &[Column], lines: &[u8]) -> Vec<(Vec<u8>, u64)> {
        let columns = SQL.quote_list(columns.iter().map(|column| &column.name));
        let start = format!("INSERT INTO {} ({columns}) VALUES ", SQL.quote_table(table));
        tuples::pack(&start, b',', lines, self.room())
    }

    /// Gives the connection back when it is done.
    async fn store(
        &self,
        wire: Wire,
        action: &str,
        statements: Vec<(Vec<u8>, u64)>,
    ) -> Result<Wire> {
        for (sql, rows) in statements {
            let stored = self.write(&wire, action, sql).await?;
            if stored != rows {
                let message = format!("the server stored {stored} of {rows} rows");
                return Err(Error::database(action, Failure::Other, message));
            }
        }
        Ok(wire)
    }

    /// One statement for each row, many to a round trip. A join to a list of values would first
    /// force them all into one type and collation for each column.
    pub(super) async fn update_rows(
        &self,
        table: &TableName,
        key_width: usize,
        rows: &Rows,
    ) -> Result<()> {
        let action = &format!("updating {table}");
        let columns = rows.columns();
        if key_width >= columns.len() {
            return Ok(());
        }
        let sql = format!(
            "SELECT COLUMN_NAME FROM information_schema.COLUMNS
             WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = {} AND EXTRA LIKE '%on update%'",
            SQL.text_literal(&table.name)
        );
        // A column that is assigned does not take `ON UPDATE CURRENT_TIMESTAMP`.
        let mut start = format!("UPDATE {} SET ", SQL.quote_table(table));
        for name in self.wire.fetch(action, sql).await?.iter().map(|row| row.text(0)) {
            if !columns[key_width..].iter().any(|column| column.name == name) {
                start += &format!("{0} = {0}, ", SQL.quote(&name));
            }
        }
        let names: Vec<_> = columns.iter().map(|column| SQL.quote(&column.name)).collect();
        let mut packet = Vec::new();
        for row in 0..rows.len() {
            let mut sql = Vec::new();
            for position in (key_width..columns.len()).chain(0..key_width) {
                let (before, operator) = match position {
                    _ if position == key_width => (&*start, " = "),
                    _ if position > key_width => (", ", " = "),
                    0 => (" WHERE ", " <=> "),
                    _ => (" AND ", " <=> "),
                };
                sql.extend([before, &names[position], operator].concat().bytes());
                tuples::write_value(&mut sql, &rows.get(row, position), &columns[position].kind);
            }
            if !packet.is_empty() && packet.len() + 1 + sql.len() > self.room() {
                self.write(&self.wire, action, std::mem::take(&mut packet)).await?;
            }
            packet.extend((!packet.is_empty()).then_some(b';'));
            packet.append(&mut sql);
        }
        if !packet.is_empty() {
            self.write(&self.wire, action, packet).await?;
        }
        Ok(())
    }
}

//! Draws keys from an `AUTO_INCREMENT` counter, which only an `INSERT` can do.
//!
//! When the first row of a statement takes a key, InnoDB sets aside consecutive ones for all of its
//! rows, and never takes them back. So the statement here has one row that asks for a key and many
//! that collide with each other, and is rolled back.
//! See <https://dev.mysql.com/doc/refman/8.0/en/innodb-auto-increment-handling.html>.

use futures::TryStreamExt;
use subset_core::{Column, Query, Rows, TableName};
use subset_executor::{
    Error, Failure, Result,
    driver::{InsertSelect, Session},
};

use super::MySqlTarget;
use crate::{SQL, tuples};

const KEYS_PER_STATEMENT: usize = 50_000;
/// How many real rows to try as the first, if the defaults break a check or a unique key.
const SAMPLES: usize = 16;

/// The start of the statement up to the end of its first row, and each further row.
struct Template {
    start: Vec<u8>,
    filler: String,
}

impl Template {
    fn new(table: &TableName, counter: &Column, sample: Option<(&Rows, usize)>) -> Self {
        let mut names = vec![&counter.name];
        let mut first = b"(NULL".to_vec();
        if let Some((rows, row)) = sample {
            let cells = rows.columns().iter().zip(rows.row(row));
            for (column, value) in cells.filter(|(column, _)| column.name != counter.name) {
                names.push(&column.name);
                first.push(b',');
                tuples::write_value(&mut first, &value, &column.kind);
            }
        }
        let filler = format!(",(0{})", ",NULL".repeat(names.len() - 1));
        let start = format!(
            "INSERT IGNORE INTO {} ({}) VALUES ",
            SQL.quote_table(table),
            SQL.quote_list(names)
        );
        Self { start: [start.as_bytes(), &first, b")"].concat(), filler }
    }
}

impl MySqlTarget {
    pub(super) async fn draw(
        &self,
        table: &TableName,
        column: &Column,
        count: u64,
        rows: Option<&InsertSelect>,
    ) -> Result<Vec<i64>> {
        let action = &format!("drawing keys of {table}");
        if count == 0 {
            return Ok(Vec::new());
        }
        if let Some(sequence) = &column.sequence {
            let sql = format!("SELECT NEXTVAL({sequence}) FROM seq_1_to_{count}");
            return Ok(self
                .wire
                .fetch(action, sql)
                .await?
                .iter()
                .filter_map(|row| row.number(0))
                .collect());
        }
        let settings = self
            .wire
            .fetch(action, "SELECT @@auto_increment_increment, @@innodb_autoinc_lock_mode")
            .await?;
        let setting = |position| settings.first().and_then(|row| row.number::<u64>(position));
        if setting(1) == Some(0) {
            return Err(Error::unsupported(
                "keys cannot be reserved under innodb_autoinc_lock_mode = 0",
                "set it to 1 or 2",
            ));
        }
        let (count, step) = (count as usize, setting(0).unwrap_or(1));
        let mut keys = Vec::with_capacity(count);
        let draw = async {
            self.reserve(action, &Template::new(table, column, None), step, count, &mut keys)
                .await?;
            if let Some(rows) = rows.filter(|_| keys.len() < count) {
                let sql = format!("SELECT * FROM ({}) AS sample LIMIT {SAMPLES}", rows.select);
                let samples: Vec<_> =
                    self.query(Query::new(sql, rows.columns.clone())).try_collect().await?;
                for sample in
                    samples.iter().flat_map(|rows| (0..rows.len()).map(move |row| (rows, row)))
                {
                    self.reserve(
                        action,
                        &Template::new(table, column, Some(sample)),
                        step,
                        count,
                        &mut keys,
                    )
                    .await?;
                }
            }
            Ok(())
        };
        self.unenforced(|_| false, draw).await?;
        if keys.len() < count {
            let message = "the table accepts none of the rows tried; look for a check or unique key that the new rows break, or a counter at its limit";
            return Err(Error::database(action, Failure::Check, message));
        }
        Ok(keys)
    }

    /// Fills `keys` up to `count`, unless the table refuses the template's first row.
    async fn reserve(
        &self,
        action: &str,
        template: &Template,
        step: u64,
        count: usize,
        keys: &mut Vec<i64>,
    ) -> Result<()> {
        let room = self.room().saturating_sub(template.start.len()) / template.filler.len();
        while keys.len() < count {
            let rows = (count - keys.len()).min(KEYS_PER_STATEMENT).min(room + 1);
            let fillers = template.filler.repeat(rows - 1);
            let sql = [
                b"SAVEPOINT subset_keys; DO LAST_INSERT_ID(0);",
                &template.start[..],
                fillers.as_bytes(),
                b"; SELECT LAST_INSERT_ID()",
            ];
            // With autocommit on, a savepoint alone would undo nothing.
            let is_fresh = self.state().style == super::Style::Fresh;
            let (before, undo) =
                if is_fresh { ("BEGIN;", "ROLLBACK") } else { ("", "ROLLBACK TO subset_keys") };
            let first =
                match self.wire.value(action, [before.as_bytes(), &sql.concat()].concat()).await {
                    Err(Error::Database { failure: Failure::Check | Failure::Data, .. }) => None,
                    other => other?
                        .and_then(|first| first.parse::<u64>().ok())
                        .filter(|first| *first > 0),
                };
            self.wire.execute(action, undo).await?;
            let Some(first) = first else { return Ok(()) };
            for offset in 0..rows as u64 {
                let key = first.checked_add(offset * step).and_then(|key| i64::try_from(key).ok());
                keys.push(key.ok_or_else(|| {
                    Error::database(
                        action,
                        Failure::Data,
                        "the counter has passed the largest signed 64-bit integer",
                    )
                })?);
            }
        }
        Ok(())
    }
}

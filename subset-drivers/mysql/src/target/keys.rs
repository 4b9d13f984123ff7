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

use super::{MySqlTarget, Style};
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

/// How a table's counter hands out keys.
#[derive(Clone, Copy)]
struct Counter {
    step: u64,
    /// The most keys that one statement is sure to keep for itself.
    block: usize,
}

impl MySqlTarget {
    pub(super) async fn draw(
        &self,
        rows: &InsertSelect,
        column: &Column,
        count: usize,
    ) -> Result<Vec<i64>> {
        let table = &rows.table;
        let action = &format!("drawing keys of {table}");
        let mut keys = Vec::with_capacity(count);
        if count == 0 {
            return Ok(keys);
        }
        if let Some(sequence) = &column.sequence {
            let sql = format!("SELECT NEXTVAL({sequence}) FROM seq_1_to_{count}");
            let drawn = self.wire.fetch(action, sql).await?;
            return Ok(drawn.iter().filter_map(|row| row.number(0)).collect());
        }
        let counter = self.counter(action, table).await?;
        let draw = async {
            self.reserve(action, &Template::new(table, column, None), counter, count, &mut keys)
                .await?;
            if keys.len() < count {
                let query =
                    Query::new(format!("{}\nLIMIT {SAMPLES}", rows.select), rows.columns.clone());
                for samples in self.query(query).try_collect::<Vec<_>>().await? {
                    for row in 0..samples.len() {
                        let template = Template::new(table, column, Some((&samples, row)));
                        self.reserve(action, &template, counter, count, &mut keys).await?;
                    }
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

    async fn counter(&self, action: &str, table: &TableName) -> Result<Counter> {
        // Lock mode 0 sets no keys aside, and a partitioned table takes the unused ones back.
        let sql = format!(
            "SELECT @@auto_increment_increment,
                 @@innodb_autoinc_lock_mode > 0 AND ENGINE = 'InnoDB' AND CREATE_OPTIONS NOT LIKE '%partitioned%'
             FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = {}",
            SQL.text_literal(&table.name)
        );
        let rows = self.wire.fetch(action, sql).await?;
        let field = |position| rows.first().and_then(|row| row.number::<u64>(position));
        let block = if field(1) == Some(1) { KEYS_PER_STATEMENT } else { 1 };
        Ok(Counter { step: field(0).unwrap_or(1), block })
    }

    /// Fills `keys` up to `count`, unless the table refuses the template's first row.
    async fn reserve(
        &self,
        action: &str,
        template: &Template,
        counter: Counter,
        count: usize,
        keys: &mut Vec<i64>,
    ) -> Result<()> {
        let (start, undo) = match self.state().style {
            Style::Fresh => ("BEGIN", "ROLLBACK"),
            _ => ("SAVEPOINT subset_keys", "ROLLBACK TO subset_keys"),
        };
        let head = [format!("{start}; DO LAST_INSERT_ID(0);").as_bytes(), &template.start].concat();
        let tail = format!("; SELECT LAST_INSERT_ID(); {undo};");
        let room = self.room().min(Rows::FULL_BYTES);
        let fillers = room.saturating_sub(head.len() + tail.len()) / template.filler.len();
        while keys.len() < count {
            let wanted = count - keys.len();
            let block = wanted.min(counter.block).min(fillers + 1);
            let draw =
                [&head, template.filler.repeat(block - 1).as_bytes(), tail.as_bytes()].concat();
            let draws = (wanted / block).min(room / draw.len()).max(1);
            let answers = match self.wire.execute(action, draw.repeat(draws)).await {
                Err(Error::Database { failure: Failure::Check | Failure::Data, .. }) => {
                    return self.wire.execute(action, undo).await.map(drop);
                }
                other => other?,
            };
            for row in answers.iter().flat_map(|answer| &answer.rows) {
                let Some(first @ 1..) = row.number::<i128>(0) else { return Ok(()) };
                for offset in 0..block as i128 {
                    let key = (first + offset * i128::from(counter.step)).try_into();
                    let message = "the counter has passed the largest signed 64-bit integer";
                    keys.push(key.map_err(|_| Error::database(action, Failure::Data, message))?);
                }
            }
        }
        Ok(())
    }
}

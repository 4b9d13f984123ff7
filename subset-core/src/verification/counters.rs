//! The SQL that finds counters which lag their column, and so would hand out a value again.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Column, Dialect, Kind, Query, Rows, Schema, Table, TableName};

/// A column that takes its values from a sequence, an identity or an auto-increment counter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counter {
    /// The table.
    pub table: TableName,
    /// The column.
    pub column: String,
    /// The sequence, quoted for the engine, if the counter is one.
    pub sequence: Option<String>,
}

/// `orders.id (sequence orders_id_seq)`.
impl fmt::Display for Counter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.table, self.column)?;
        self.sequence.iter().try_for_each(|sequence| write!(formatter, " (sequence {sequence})"))
    }
}

/// A counter whose column already holds its next value, or one beyond it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lag {
    /// The counter.
    pub counter: Counter,
    /// The value that it would hand out next.
    pub next: i128,
    /// The column's largest value, or its smallest if the counter counts down.
    pub reached: i128,
}

/// The queries that check one counter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CounterCheck {
    /// The counter.
    pub counter: Counter,
    /// To be run first. It returns 1 if `state` can be run, 0 if the role lacks the right, and no
    /// row if the engine keeps no state that could lag.
    pub access: Option<Query>,
    /// Its rows go to [`lag`](Self::lag).
    pub state: Query,
}

impl CounterCheck {
    /// A check for each counter of `schema`.
    pub fn all(schema: &Schema, dialect: Dialect) -> Vec<Self> {
        let columns = schema
            .tables
            .iter()
            .flat_map(|table| table.columns.iter().map(move |column| (table, column)));
        columns
            .filter(|(_, column)| column.generation.is_counter() || column.sequence.is_some())
            .filter(|(_, column)| column.kind.is_exact_number())
            .filter_map(|(table, column)| Self::new(table, column, dialect))
            .collect()
    }

    fn new(table: &Table, column: &Column, dialect: Dialect) -> Option<Self> {
        let state = State::of(table, column, dialect)?;
        let extreme = |function: &str, bound: &str| {
            let value = format!("t.{}", dialect.quote(&column.name));
            // A value outside the sequence's range can never be handed out.
            let in_range = state.bounded.then(|| format!(" WHERE {value} {bound}"));
            let rows = dialect.own_rows(table);
            format!("(SELECT {function}({value}) FROM {rows} AS t{})", in_range.unwrap_or_default())
        };
        let reached = format!(
            "CASE WHEN {} > 0 THEN {} ELSE {} END",
            state.step,
            extreme("MAX", "<= p.seqmax"),
            extreme("MIN", ">= p.seqmin")
        );
        // As text, since a next value may be past the range of every integer type.
        let text = match dialect {
            Dialect::Postgres | Dialect::Sqlite => "text",
            Dialect::MySql => "CHAR",
            Dialect::SqlServer => "nvarchar(50)",
        };
        let outputs =
            [&state.next, &state.step, &reached].map(|sql| format!("CAST({sql} AS {text})"));
        Some(Self {
            counter: Counter {
                table: table.name.clone(),
                column: column.name.clone(),
                sequence: column.sequence.clone(),
            },
            access: state.access.map(|sql| Query::integers(sql, 1)),
            state: Query::new(
                format!("SELECT {} {}", outputs.join(", "), state.from),
                ["next", "step", "reached"].map(|name| Column::new(name, Kind::TEXT).nullable()),
            ),
        })
    }

    /// The lag that the rows of [`state`](Self#structfield.state) show, if any.
    pub fn lag(&self, state: &Rows) -> Option<Lag> {
        let mut numbers = state.iter().next()?.map(|value| {
            let text = value.to_string();
            text.split('.').next()?.parse::<i128>().ok()
        });
        let (next, step, reached) = (numbers.next()??, numbers.next()??, numbers.next()??);
        let lags = if step > 0 { reached >= next } else { reached <= next };
        lags.then(|| Lag { counter: self.counter.clone(), next, reached })
    }
}

/// Where an engine keeps a counter, as pieces of a `SELECT`. Sequences that cycle give no row.
#[derive(Default)]
struct State {
    next: String,
    step: String,
    from: String,
    access: Option<String>,
    /// Whether `from` offers the range as `p.seqmin` and `p.seqmax`.
    bounded: bool,
}

impl State {
    fn of(table: &Table, column: &Column, dialect: Dialect) -> Option<Self> {
        let own_name = dialect.text_literal(&table.name.name);
        let sequence = column.sequence.as_ref().map(|name| (name, dialect.text_literal(name)));
        Some(match (dialect, sequence) {
            (Dialect::Postgres, None) => return None,
            (Dialect::Postgres, Some((sequence, name))) => Self {
                next: "s.last_value::numeric + p.seqincrement * s.is_called::integer".into(),
                step: "p.seqincrement".into(),
                from: format!(
                    "FROM {sequence} AS s, pg_catalog.pg_sequence AS p \
                     WHERE p.seqrelid = {name}::regclass AND NOT p.seqcycle"
                ),
                access: Some(format!(
                    "SELECT pg_catalog.has_sequence_privilege({name}, 'SELECT')::integer::bigint"
                )),
                bounded: true,
            },
            (Dialect::MySql, None) => Self {
                next: "s.AUTO_INCREMENT".into(),
                step: "1".into(),
                from: format!(
                    "FROM information_schema.TABLES AS s \
                     WHERE s.TABLE_SCHEMA = DATABASE() AND s.TABLE_NAME = {own_name}"
                ),
                ..Self::default()
            },
            // MariaDB shows only the end of the cached values, so a smaller lag goes unseen.
            (Dialect::MySql, Some((sequence, _))) => Self {
                next: "s.next_not_cached_value".into(),
                step: "IF(s.increment = 0, 1, s.increment)".into(),
                from: format!("FROM {sequence} AS s WHERE s.cycle_option = 0"),
                ..Self::default()
            },
            (Dialect::SqlServer, None) => {
                let name = dialect.text_literal(&dialect.quote_table(&table.name));
                Self {
                    next: format!("IDENT_CURRENT({name}) + IDENT_INCR({name})"),
                    step: format!("IDENT_INCR({name})"),
                    ..Self::default()
                }
            }
            // SQL Server 2016 has no `last_used_value`. There the name falls through to `older`,
            // and the sequence counts as used.
            (Dialect::SqlServer, Some((_, name))) => Self {
                next:
                    "CAST(s.current_value AS decimal(38, 0)) + CASE WHEN (SELECT last_used_value \
                       FROM sys.sequences AS own WHERE own.object_id = s.object_id) IS NULL \
                       THEN 0 ELSE CAST(s.increment AS decimal(38, 0)) END"
                        .into(),
                step: "CAST(s.increment AS decimal(38, 0))".into(),
                from: format!(
                    "FROM sys.sequences AS s CROSS JOIN (SELECT 1 AS last_used_value) AS older \
                     WHERE s.object_id = OBJECT_ID({name}) AND s.is_cycling = 0"
                ),
                access: Some(format!(
                    "SELECT CAST(CASE WHEN OBJECT_ID({name}) IS NULL THEN 0 ELSE 1 END AS bigint)"
                )),
                bounded: false,
            },
            // Only AUTOINCREMENT keeps a counter; one that lags reuses the keys of deleted rows.
            (Dialect::Sqlite, _) => Self {
                next: "s.seq + 1".into(),
                step: "1".into(),
                from: format!("FROM sqlite_sequence AS s WHERE s.name = {own_name}"),
                access: Some("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'".into()),
                bounded: false,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Generation, Value};

    fn lag(state: [Value<'_>; 3]) -> Option<(i128, i128)> {
        let id = Column::new("id", Kind::BIGINT).generation(Generation::Counter);
        let schema = Schema::new().table(Table::new("orders").column(id));
        let check = CounterCheck::all(&schema, Dialect::MySql).remove(0);
        let mut rows = Rows::new(check.state.columns.clone());
        rows.extend(state);
        check.lag(&rows).map(|lag| (lag.next, lag.reached))
    }

    #[test]
    fn a_counter_lags_once_its_column_reaches_the_next_value() {
        assert_eq!(lag(["8", "1", "7"].map(Value::from)), None);
        assert_eq!(lag(["7", "1", "7.00"].map(Value::from)), Some((7, 7)));
        assert_eq!(lag(["-8", "-1", "-7"].map(Value::from)), None);
        assert_eq!(lag(["-1", "-1", "-7"].map(Value::from)), Some((-1, -7)));
        assert_eq!(
            lag(["1", "1", "18446744073709551615"].map(Value::from)),
            Some((1, u64::MAX.into()))
        );
        assert_eq!(lag(["1".into(), "1".into(), Value::Null]), None);
    }
}

//! Tests of columns against keys that the client holds, written into the statement itself.
//!
//! `COPY` takes no parameters and SQL Server takes only 2,100, so keys travel as literals.

use std::fmt::Write;

use sea_query::Cond;

use super::backend::raw;
use crate::{Column, Dialect, Kind, Table, Value, select::KeySet};

/// Looking up one key costs about as much as scanning this many rows.
const SCAN_SHARE: u64 = 25;
/// SQL Server compiles a long list of literals slowly, so longer ones go as JSON.
const SHORT_LIST: u64 = 64;

/// One column of a key, on both sides of the test.
pub(crate) struct KeyColumn<'a> {
    /// The tested column, with any collation that the comparison needs.
    pub expression: String,
    pub tested: &'a Column,
    /// The column that the keys were read from.
    pub origin: &'a Column,
}

impl KeyColumn<'_> {
    /// An undeclared reference may keep a number or a UUID in a text column, or the reverse.
    pub fn crosses_types(&self) -> bool {
        let is_text = |column: &Column| matches!(column.kind, Kind::Text { .. });
        let is_typed = |column: &Column| matches!(column.kind, Kind::Integer { .. } | Kind::Uuid);
        is_text(self.tested) && is_typed(self.origin)
            || is_typed(self.tested) && is_text(self.origin)
    }

    /// The column whose type holds every key without loss. Text takes no length, which would cut.
    fn carrier(&self) -> Column {
        match &self.tested.kind {
            Kind::Text { .. } if self.crosses_types() => Column::new("", Kind::TEXT),
            Kind::Integer { .. } if self.origin.kind.is_integer() => self.tested.clone(),
            _ if self.crosses_types() => self.tested.clone(),
            _ => self.origin.clone(),
        }
    }

    /// Whether SQL Server has both sides in one code page. Compared with Unicode text, the tested
    /// column could not use its index.
    fn is_narrow(&self) -> bool {
        let is_narrow = |column: &Column| {
            matches!(&*Dialect::SqlServer.transact_type(column), "char" | "varchar")
        };
        is_narrow(self.tested)
            && is_narrow(self.origin)
            && self.tested.collation == self.origin.collation
    }

    /// The key as the tested column would hold it. `None` if no value of that column equals it.
    fn fit<'v>(&self, value: Value<'v>) -> Option<Value<'v>> {
        match (&self.tested.kind, value) {
            (Kind::Text { .. }, Value::Int(number)) => Some(number.to_string().into()),
            (Kind::Integer { .. }, Value::Text(text)) if self.crosses_types() => {
                self.fit(Value::Int(text.parse().ok()?))
            }
            (Kind::Uuid, Value::Text(text)) if self.crosses_types() => (text.len() == 36
                && text.chars().all(|digit| digit == '-' || digit.is_ascii_hexdigit()))
            .then_some(Value::Text(text)),
            (&Kind::Integer { bits: bits @ 2..64, unsigned: false }, Value::Int(number)) => {
                (-(1 << (bits - 1))..1 << (bits - 1))
                    .contains(&number)
                    .then_some(Value::Int(number))
            }
            (_, value) => Some(value),
        }
    }
}

pub(crate) struct KeyTest<'a> {
    pub dialect: Dialect,
    pub columns: Vec<KeyColumn<'a>>,
    pub keys: &'a KeySet,
    /// Whether an index can serve the test.
    pub indexed: bool,
    /// The size of the tested table.
    pub population: Option<u64>,
}

impl<'a> KeyTest<'a> {
    /// A test of a table's `key` columns against keys that were read from them.
    pub fn own(dialect: Dialect, table: &'a Table, key: &[String], keys: &'a KeySet) -> Self {
        let column = |column: &'a Column| KeyColumn {
            expression: dialect.quote(&column.name),
            tested: column,
            origin: column,
        };
        let columns = key.iter().filter_map(|name| table.get(name)).map(column).collect();
        Self {
            dialect,
            columns,
            keys,
            indexed: table.is_indexed(key),
            population: table.estimated_rows,
        }
    }

    pub fn render(&self) -> Cond {
        if let Some(range) = self.bitmap_range() {
            return self.bitmap(range);
        }
        if self.rows().next().is_none() {
            return raw("1 = 0");
        }
        let carriers: Vec<_> = self.columns.iter().map(KeyColumn::carrier).collect();
        let is_plain = |column: &Column| {
            column.type_name.is_some() && !matches!(column.kind, Kind::Binary { .. } | Kind::Other)
        };
        raw(match self.dialect {
            Dialect::Postgres => self.arrays(&carriers),
            Dialect::SqlServer
                if carriers.iter().all(is_plain)
                    && (self.keys.len() > SHORT_LIST
                        || self.columns.iter().any(KeyColumn::is_narrow)) =>
            {
                self.json(&carriers)
            }
            Dialect::MySql | Dialect::SqlServer | Dialect::Sqlite => self.list(&carriers),
        })
    }

    /// Whether the test is meant for one scan of the table, and so gains nothing from batches.
    pub fn is_scan(&self) -> bool {
        !self.indexed || self.bitmap_range().is_some()
    }

    fn rows(&self) -> impl Iterator<Item = Vec<Value<'_>>> {
        self.keys.iter().filter_map(|key| match self.dialect {
            // SQLite converts by the tested column's affinity.
            Dialect::Sqlite => Some(key),
            _ => key
                .into_iter()
                .zip(&self.columns)
                .map(|(value, column)| column.fit(value))
                .collect(),
        })
    }

    fn tuple(&self) -> String {
        let expressions: Vec<_> = self.columns.iter().map(|column| &*column.expression).collect();
        if let [only] = expressions[..] {
            only.to_owned()
        } else {
            format!("({})", expressions.join(", "))
        }
    }

    fn matches_row_of(&self, relation: &str, value: impl Fn(usize) -> String) -> String {
        let equal: Vec<_> = self
            .columns
            .iter()
            .enumerate()
            .map(|(index, column)| format!("{} = {}", column.expression, value(index)))
            .collect();
        format!("EXISTS (SELECT 1 FROM {relation} WHERE {})", equal.join(" AND "))
    }

    fn list(&self, carriers: &[Column]) -> String {
        let composite = carriers.len() > 1;
        let as_rows =
            composite || self.dialect == Dialect::SqlServer && self.keys.len() > SHORT_LIST;
        let mut list = String::new();
        for row in self.rows() {
            let literals: Vec<_> = row
                .iter()
                .zip(carriers)
                .map(|(value, column)| {
                    let literal = |value: &Value<'_>| self.dialect.literal(value, &column.kind);
                    match (self.dialect, &column.kind, &column.type_name) {
                        // Babelfish drops the offset of a literal that it converts by itself.
                        (Dialect::SqlServer, Kind::Instant { .. }, Some(name)) => {
                            format!("CAST({} AS {name})", literal(value))
                        }
                        _ => self.dialect.storable_value(value, column, literal),
                    }
                })
                .collect();
            let (open, close) = if as_rows { ("(", ")") } else { ("", "") };
            let separator = if list.is_empty() { "" } else { "," };
            write!(list, "{separator}{open}{}{close}", literals.join(",")).ok();
        }
        match self.dialect {
            Dialect::SqlServer if as_rows => {
                let names: Vec<_> = (0..carriers.len()).map(key_name).collect();
                self.matches_row_of(
                    &format!("(VALUES {list}) AS [subset keys] ({})", names.join(", ")),
                    key_name,
                )
            }
            // SQLite uses an index for a row value only against a subquery.
            Dialect::Sqlite if composite => {
                format!("{} IN (SELECT * FROM (VALUES {list}))", self.tuple())
            }
            _ => format!("{} IN ({list})", self.tuple()),
        }
    }

    fn json(&self, carriers: &[Column]) -> String {
        let rows: Vec<_> = self.rows().collect();
        let document = serde_json::to_string(&rows).unwrap_or_default();
        // Babelfish's OPENJSON leaves escapes as they are.
        if document.contains('\\') {
            return self.list(carriers);
        }
        let document = self.dialect.text_literal(&document);
        // `datetime` reads a date by the login's language, and `datetime2` never does.
        let stored = |column: &Column| column.type_name.clone().unwrap_or_default();
        let read_as = |column: &Column| match column.kind {
            Kind::Timestamp { .. } => "datetime2(7)".to_owned(),
            Kind::Text { length: Some(..=4000) } => "nvarchar(4000)".to_owned(),
            Kind::Text { .. } => "nvarchar(max)".to_owned(),
            Kind::Integer { .. } => "bigint".to_owned(),
            _ => stored(column),
        };
        let outputs: Vec<_> = carriers
            .iter()
            .enumerate()
            .map(|(index, column)| format!("{} {} '$[{index}]'", key_name(index), read_as(column)))
            .collect();
        let value = |index: usize| {
            let (column, name) = (&self.columns[index], key_name(index));
            // The tested expression may name the parent's collation, and two named ones must agree.
            let is_plain = column.expression == self.dialect.quote(&column.tested.name);
            let collation = &if is_plain { column.tested } else { column.origin }.collation;
            match (&carriers[index].kind, collation) {
                (Kind::Timestamp { .. }, _) => {
                    format!("CAST({name} AS {})", stored(&carriers[index]))
                }
                (Kind::Text { .. }, Some(collation)) if column.is_narrow() => {
                    format!("CAST({name} COLLATE {collation} AS varchar(8000))")
                }
                (Kind::Text { .. }, Some(collation)) => format!("{name} COLLATE {collation}"),
                _ => name,
            }
        };
        self.matches_row_of(
            &format!("OPENJSON({document}) WITH ({}) AS [subset keys]", outputs.join(", ")),
            value,
        )
    }

    fn arrays(&self, carriers: &[Column]) -> String {
        let mut arrays = vec![String::new(); carriers.len()];
        for row in self.rows() {
            for (array, value) in arrays.iter_mut().zip(row) {
                array.push(if array.is_empty() { '{' } else { ',' });
                match value {
                    Value::Int(number) => array.push_str(itoa::Buffer::new().format(number)),
                    other => array.extend([
                        "\"",
                        &other.to_string().replace('\\', r"\\").replace('"', "\\\""),
                        "\"",
                    ]),
                }
            }
        }
        // There is no array of arrays, so such keys travel as text.
        let is_array = |column: &Column| matches!(column.kind, Kind::Array { .. });
        let typed = |(array, column): (String, &Column)| {
            let element = if is_array(column) { "text" } else { postgres_type(column) };
            format!("{}::{element}[]", self.dialect.text_literal(&(array + "}")))
        };
        let arrays: Vec<_> = arrays.into_iter().zip(carriers).map(typed).collect();
        if carriers.len() == 1 && !is_array(&carriers[0]) {
            return format!("{} = ANY ({})", self.tuple(), arrays[0]);
        }
        let names: Vec<_> = (0..carriers.len()).map(|index| format!("k{index}")).collect();
        let output = |(name, column): (&String, &Column)| {
            if is_array(column) {
                format!("{name}::{}", postgres_type(column))
            } else {
                name.clone()
            }
        };
        let outputs: Vec<_> = names.iter().zip(carriers).map(output).collect();
        format!(
            "{} IN (SELECT {} FROM unnest({}) AS keys ({}))",
            self.tuple(),
            outputs.join(", "),
            arrays.join(", "),
            names.join(", ")
        )
    }

    /// The least and greatest key, if PostgreSQL should get the keys as one bit each.
    fn bitmap_range(&self) -> Option<(i64, i64)> {
        let [column] = &self.columns[..] else { return None };
        let (low, high) = self.keys.integer_range()?;
        let count = self.keys.len();
        let is_dense = count >= 1000 && high.abs_diff(low) < (count * 64).min(i32::MAX as u64);
        let is_large =
            !self.indexed || self.population.is_some_and(|rows| count * SCAN_SHARE >= rows);
        let is_signed = matches!(column.tested.kind, Kind::Integer { unsigned: false, .. });
        (self.dialect == Dialect::Postgres && is_signed && is_dense && is_large)
            .then_some((low, high))
    }

    /// A key's low bits give its place, so no value is out of bounds, in whichever order the server
    /// tests. With `= 1` it would expect few rows, and pass them all through parallel workers.
    fn bitmap(&self, (low, high): (i64, i64)) -> Cond {
        let mask = (high.abs_diff(low) + 1).next_power_of_two() - 1;
        let mut bits = vec![0_u8; mask as usize / 8 + 1];
        for place in self.keys.integers().map(|key| (key as u64 & mask) as usize) {
            bits[place / 8] |= 1 << (place % 8);
        }
        let bits = self.dialect.literal(&bits.into(), &Kind::Binary { length: None });
        let column = &self.columns[0].expression;
        let within = format!("{column} BETWEEN {low} AND {high}");
        let is_set = format!("get_bit({bits}::bytea, ({column} & {mask})::integer) > 0");
        // Narrow bounds can use an index. Wide ones pass nearly every row, and COALESCE keeps the
        // server from testing them first.
        raw(match self.population.is_some_and(|rows| high.abs_diff(low) * 2 > rows) {
            true => format!("COALESCE({is_set} AND {within})"),
            false => format!("({within} AND {is_set})"),
        })
    }
}

fn key_name(index: usize) -> String {
    format!("[subset key {index}]")
}

/// Integers take their base type: PostgreSQL hashes a list only if both sides have one type, and a
/// domain's check could refuse a key.
fn postgres_type(column: &Column) -> &str {
    match (&column.kind, &column.type_name) {
        (Kind::Integer { bits: ..=16, unsigned: false }, _) => "smallint",
        (Kind::Integer { bits: ..=32, unsigned: false }, _) => "integer",
        (Kind::Integer { unsigned: false, .. }, _) => "bigint",
        (_, Some(name)) => name,
        (Kind::Integer { .. } | Kind::Decimal { .. }, _) => "numeric",
        (Kind::Boolean, _) => "boolean",
        (Kind::Float { .. }, _) => "double precision",
        (Kind::Binary { .. }, _) => "bytea",
        (Kind::Date, _) => "date",
        (Kind::Time { .. }, _) => "time",
        (Kind::Timestamp { .. }, _) => "timestamp",
        (Kind::Instant { .. }, _) => "timestamptz",
        (Kind::Uuid, _) => "uuid",
        _ => "text",
    }
}

//! Each column's type name, counter and default, once its kind is settled.

use super::{Work, defaults};
use crate::{Dialect, Generation, Kind};

impl Work {
    pub(super) fn finish_columns(&mut self) {
        let left_out = &mut self.definition.left_out;
        for table in &mut self.schema.tables {
            left_out.extend(
                table
                    .checks
                    .drain(..)
                    .map(|check| format!("constraint {} on {}", check.name, table.name)),
            );
            table.row_address.clear();
            table.inherited = false;
            let mut has_counter = false;
            for column in &mut table.columns {
                let place = format!("{}.{}", table.name, column.name);
                let in_primary_key = table.primary_key.iter().position(|name| *name == column.name);
                column.nullable &= in_primary_key.is_none() || self.to == Dialect::Sqlite;
                column.type_name = Some(type_name(&column.kind, self.to));
                column.sequence = None;
                let default = column.default.take();
                match std::mem::take(&mut column.generation) {
                    Generation::Computed { .. } => {
                        // An application's inserts never name it.
                        column.nullable |= in_primary_key.is_none();
                        left_out.push(format!(
                            "the expression that computes {place} (its values are copied)"
                        ));
                    }
                    Generation::Counter | Generation::StrictCounter => {
                        let allowed = match self.to {
                            Dialect::Postgres => !column.nullable,
                            Dialect::SqlServer => !column.nullable && !has_counter,
                            Dialect::MySql => in_primary_key == Some(0),
                            Dialect::Sqlite => {
                                in_primary_key.is_some() && table.primary_key.len() == 1
                            }
                        };
                        if !allowed || !column.kind.is_integer() {
                            left_out.push(format!("the counter of {place}"));
                            continue;
                        }
                        has_counter = true;
                        column.generation = match self.to {
                            Dialect::SqlServer => Generation::StrictCounter,
                            _ => Generation::Counter,
                        };
                    }
                    Generation::None => {
                        let Some(default) = default else { continue };
                        match defaults::translate(&default, column, self.from, self.to) {
                            Some(translated) => {
                                column.default = Some(translated).filter(|sql| sql != "NULL")
                            }
                            None => left_out.push(format!("the default of {place}")),
                        }
                    }
                }
            }
        }
    }
}

/// The engine's type for a kind that it has.
fn type_name(kind: &Kind, to: Dialect) -> String {
    let pick = |postgres: &str, mysql: &str, sql_server: &str, sqlite: &str| {
        match to {
            Dialect::Postgres => postgres,
            Dialect::MySql => mysql,
            Dialect::SqlServer => sql_server,
            Dialect::Sqlite => sqlite,
        }
        .to_owned()
    };
    let timed = |name: String, precision: &u8| match to {
        Dialect::Sqlite => name,
        _ => format!("{name}({precision})"),
    };
    match kind {
        Kind::Boolean => pick("boolean", "tinyint(1)", "bit", "BOOLEAN"),
        Kind::Integer { bits, unsigned } => {
            let name = match bits {
                8 => "tinyint".to_owned(),
                16 => "smallint".to_owned(),
                24 => "mediumint".to_owned(),
                32 => pick("integer", "int", "int", "INTEGER"),
                _ => pick("bigint", "bigint", "bigint", "INTEGER"),
            };
            if *unsigned { name + " unsigned" } else { name }
        }
        Kind::Decimal { precision, scale } => {
            let size = precision.map(|precision| format!("({precision},{})", scale.unwrap_or(0)));
            pick("numeric", "decimal", "decimal", "NUMERIC") + &size.unwrap_or_default()
        }
        Kind::Float { bits: 32 } => pick("real", "float", "real", "REAL"),
        Kind::Float { .. } => pick("double precision", "double", "float", "REAL"),
        Kind::Text { length: Some(length) } => {
            format!("{}({length})", pick("character varying", "varchar", "nvarchar", "VARCHAR"))
        }
        Kind::Binary { length: Some(length) } => format!("varbinary({length})"),
        Kind::Binary { length: None } => pick("bytea", "longblob", "varbinary(max)", "BLOB"),
        Kind::Date => pick("date", "date", "date", "DATE"),
        Kind::Time { precision } => timed(pick("time", "time", "time", "TIME"), precision),
        Kind::Timestamp { precision } => {
            timed(pick("timestamp", "datetime", "datetime2", "DATETIME"), precision)
        }
        Kind::Instant { precision } => {
            timed(pick("timestamptz", "timestamp", "datetimeoffset", "TIMESTAMPTZ"), precision)
        }
        Kind::Uuid => pick("uuid", "varchar(36)", "uniqueidentifier", "UUID"),
        // Plain JSON would have numeric affinity in SQLite, and so rewrite the document 1.0.
        Kind::Json => pick("jsonb", "json", "nvarchar(max)", "JSON_TEXT"),
        Kind::Enum { labels } => {
            let labels: Vec<_> = labels.iter().map(|label| to.text_literal(label)).collect();
            format!("enum({})", labels.join(","))
        }
        Kind::Array { element } => type_name(element, to) + "[]",
        Kind::Any => String::new(),
        Kind::Text { length: None } | Kind::Other => {
            pick("text", "longtext", "nvarchar(max)", "TEXT")
        }
    }
}

//! A row of `information_schema.COLUMNS` as a column.

use subset_core::{Column, Generation, Kind};

use super::defaults;
use crate::{SQL, lexer, wire::Record};

pub(super) const QUERY: &str = "
    SELECT TABLE_NAME, COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, IS_NULLABLE, COLUMN_DEFAULT, EXTRA,
           GENERATION_EXPRESSION, COLLATION_NAME, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION,
           NUMERIC_SCALE, DATETIME_PRECISION, TABLE_SCHEMA
    FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() ORDER BY ORDINAL_POSITION";

pub(super) fn read(row: &Record, is_mariadb: bool) -> Column {
    let mut column = Column::new(row.text(1), kind(row)).type_name(row.text(3));
    column.nullable = row.text(4) == "YES";
    column.collation = row.optional(8);
    let extra = row.text(6);
    let expression = |text: String| if is_mariadb { text } else { defaults::unescape(&text) };
    if let Some(text) = row.optional(7).filter(|text| !text.is_empty()) {
        column.generation = Generation::Computed { expression: expression(text) };
    } else if extra.contains("auto_increment") {
        column.generation = Generation::Counter;
    }
    column.default = row.optional(5).and_then(|default| match &column.kind {
        _ if is_mariadb => Some(default).filter(|default| default != "NULL"),
        _ if extra.contains("DEFAULT_GENERATED") => Some(expression(default)),
        Kind::Integer { .. } | Kind::Boolean | Kind::Decimal { .. } | Kind::Float { .. } => {
            Some(default)
        }
        Kind::Binary { .. } if default.starts_with("0x") => Some(default),
        _ => Some(lexer::quote_string(&default)),
    });
    // MariaDB prints `nextval(`database`.`sequence`)`.
    if let Some(sequence) =
        column.default.as_deref().and_then(|it| it.strip_prefix("nextval(")?.strip_suffix(')'))
        && lexer::tokens(sequence).len() <= 3
    {
        // A copy of the column feeds from the copy of the sequence.
        let own = sequence.strip_prefix(&format!("{}.", SQL.quote(&row.text(13))));
        column.sequence = Some(own.unwrap_or(sequence).to_owned());
        column.generation = Generation::Counter;
    }
    column
}

fn kind(row: &Record) -> Kind {
    let declared = row.text(3);
    let integer = |bits| Kind::Integer { bits, unsigned: declared.contains("unsigned") };
    let precision = row.number(12).unwrap_or(0);
    match &*row.text(2) {
        _ if declared == "tinyint(1)" || declared == "bit(1)" => Kind::Boolean,
        "tinyint" => integer(8),
        "smallint" | "year" => integer(16),
        "mediumint" => integer(24),
        "int" => integer(32),
        "bigint" => integer(64),
        "bit" => Kind::Integer { bits: row.number(10).unwrap_or(64), unsigned: true },
        "decimal" => Kind::Decimal { precision: row.number(10), scale: row.number(11) },
        "float" => Kind::Float { bits: 32 },
        "double" => Kind::Float { bits: 64 },
        "char" | "varchar" | "tinytext" => Kind::Text { length: row.number(9) },
        "text" | "mediumtext" | "longtext" | "set" => Kind::TEXT,
        "binary" | "varbinary" | "tinyblob" => Kind::Binary { length: row.number(9) },
        "blob" | "mediumblob" | "longblob" => Kind::Binary { length: None },
        "date" => Kind::Date,
        "time" => Kind::Time { precision },
        "datetime" => Kind::Timestamp { precision },
        "timestamp" => Kind::Instant { precision },
        "uuid" => Kind::Uuid,
        "json" => Kind::Json,
        // The catalogue is in utf8mb3, and shows any other character of a label as `?`.
        "enum" if declared.contains('?') => Kind::TEXT,
        "enum" => {
            let labels =
                lexer::Listing::parse(&declared).map(|list| list.items).unwrap_or_default();
            Kind::Enum { labels: labels.into_iter().map(lexer::unquote_string).collect() }
        }
        _ => Kind::Other,
    }
}

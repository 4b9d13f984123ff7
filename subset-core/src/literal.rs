//! Values as SQL literals, for the places that take no parameters: `COPY`, key lists and scripts.
//!
//! Each form means the same under every session setting (`standard_conforming_strings`,
//! `NO_BACKSLASH_ESCAPES`), so text can never end its literal early.

use crate::{Dialect, Kind, Value};

impl Dialect {
    /// Writes `value` as a literal for a column of `kind`.
    pub fn literal(self, value: &Value<'_>, kind: &Kind) -> String {
        match value {
            Value::Null => "NULL".to_owned(),
            Value::Bool(flag) if self == Self::Postgres => flag.to_string(),
            Value::Bool(flag) => u8::from(*flag).to_string(),
            Value::Int(number) => number.to_string(),
            Value::Float(number) => self.float_literal(*number),
            // MySQL compares a quoted number as a float, and so loses digits.
            Value::Text(digits)
                if self != Self::Sqlite && kind.is_exact_number() && is_decimal(digits) =>
            {
                digits.to_string()
            }
            // With a blank, some languages of SQL Server read the day before the month.
            Value::Text(text)
                if self == Self::SqlServer && matches!(kind, Kind::Timestamp { .. }) =>
            {
                self.text_literal(&text.replacen(' ', "T", 1))
            }
            Value::Text(text) => self.text_literal(text),
            Value::Bytes(bytes) => self.bytes_literal(bytes),
        }
    }

    /// Writes `text` as a string literal.
    pub fn text_literal(self, text: &str) -> String {
        let doubled = || text.replace('\'', "''");
        match self {
            Self::Postgres if text.contains('\\') => {
                format!("E'{}'", doubled().replace('\\', r"\\"))
            }
            Self::MySql if text.contains(['\\', '\0', '\r', '\x1a']) => {
                format!("_utf8mb4 X'{}'", hex::encode(text))
            }
            Self::Sqlite if text.contains('\0') => {
                format!(
                    "({})",
                    text.split('\0')
                        .map(|part| self.text_literal(part))
                        .collect::<Vec<_>>()
                        .join(" || char(0) || ")
                )
            }
            // T-SQL drops a backslash and the line break that follows it.
            Self::SqlServer if text.contains("\\\n") || text.contains("\\\r") => {
                // A long chain of pieces is too deep for the server's parser.
                if text.matches('\\').count() > 100 {
                    let units: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
                    return format!("CAST(0x{} AS nvarchar(max))", hex::encode(units));
                }
                let pieces = doubled().replace("\\\n", "\\' + N'\n").replace("\\\r", "\\' + N'\r");
                format!("(CAST(N'' AS nvarchar(max)) + N'{pieces}')")
            }
            Self::SqlServer => format!("N'{}'", doubled()),
            Self::Postgres | Self::MySql | Self::Sqlite => format!("'{}'", doubled()),
        }
    }

    fn bytes_literal(self, bytes: &[u8]) -> String {
        let digits = hex::encode(bytes);
        match self {
            Self::Postgres => format!(r"E'\\x{digits}'"),
            Self::MySql | Self::Sqlite => format!("X'{digits}'"),
            Self::SqlServer => format!("0x{digits}"),
        }
    }

    fn float_literal(self, number: f64) -> String {
        match self {
            Self::Sqlite if number.is_infinite() => {
                if number > 0.0 { "9e999" } else { "-9e999" }.to_owned()
            }
            Self::Sqlite if number.is_finite() => sqlite_float(number),
            // A bare -0e0 is a numeric zero to PostgreSQL, which has no sign.
            _ if self == Self::Postgres || !number.is_finite() => {
                format!("'{}'", Value::Float(number))
            }
            _ => format!("{number:e}"),
        }
    }
}

fn is_decimal(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    unsigned
        .splitn(2, '.')
        .all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
}

/// SQLite reads some digits as a neighbouring float. So all but short numbers are written as an
/// integer and powers of two, whose product is exact.
fn sqlite_float(number: f64) -> String {
    let digits = format!("{number:?}");
    let decimals = digits.split_once('.').map_or(usize::MAX, |(_, decimals)| decimals.len());
    if digits.len() <= 16 && decimals <= 4 && !digits.contains('e') {
        return digits;
    }
    let (mut whole, mut exponent) = (number, 0i32);
    while whole.fract() != 0.0 {
        (whole, exponent) = (whole * 2.0, exponent - 1);
    }
    while whole % 2.0 == 0.0 {
        (whole, exponent) = (whole / 2.0, exponent + 1);
    }
    let (operator, mut bits) = (if exponent < 0 { '/' } else { '*' }, exponent.unsigned_abs());
    let mut sql = format!("CAST({} AS REAL)", whole as i64);
    while bits > 0 {
        let step = bits.min(62);
        sql += &format!(" {operator} {}", 1i64 << step);
        bits -= step;
    }
    format!("({sql} /* {digits} */)")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_its_literal() {
        let literals = Dialect::ALL.map(|dialect| dialect.text_literal(r"a\'b"));
        assert_eq!(literals, [r"E'a\\''b'", "_utf8mb4 X'615c2762'", r"N'a\''b'", r"'a\''b'"]);
    }

    #[test]
    fn sql_server_keeps_a_backslash_before_a_line_break() {
        let literal = Dialect::SqlServer.text_literal("a\\\nb");
        assert_eq!(literal, "(CAST(N'' AS nvarchar(max)) + N'a\\' + N'\nb')");
    }

    #[test]
    fn only_plain_digits_go_unquoted() {
        let decimal = Kind::Decimal { precision: None, scale: None };
        assert_eq!(Dialect::MySql.literal(&"-1.50".into(), &decimal), "-1.50");
        assert_eq!(Dialect::MySql.literal(&"1 OR 1".into(), &decimal), "'1 OR 1'");
    }

    #[test]
    fn sqlite_gets_a_long_float_as_an_exact_product() {
        let literal = |number: f64| Dialect::Sqlite.literal(&number.into(), &Kind::Any);
        assert_eq!(literal(4.99), "4.99");
        assert_eq!(literal(-0.09375), "(CAST(-3 AS REAL) / 32 /* -0.09375 */)");
    }
}

//! The defaults that mean the same on every engine: constants, the current time and a random UUID.

use sqlparser::{
    ast::{self, Expr, UnaryOperator},
    dialect::{GenericDialect, MsSqlDialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect},
    parser::Parser,
    tokenizer::Token,
};

use crate::{Column, Dialect, Kind, Value, convert::admit};

/// Longer expressions are not parsed: a deep one could overflow the stack.
const LONGEST: usize = 1000;

/// The default of `column`, which has its new kind, as an expression of `to`.
pub(super) fn translate(
    default: &str,
    column: &Column,
    from: Option<Dialect>,
    to: Dialect,
) -> Option<String> {
    let syntax: &dyn sqlparser::dialect::Dialect = match from {
        _ if default.len() > LONGEST => return None,
        Some(Dialect::Postgres) => &PostgreSqlDialect {},
        Some(Dialect::MySql) => &MySqlDialect {},
        Some(Dialect::SqlServer) => &MsSqlDialect {},
        Some(Dialect::Sqlite) => &SQLiteDialect {},
        None => &GenericDialect {},
    };
    let mut parser = Parser::new(syntax).try_with_sql(default).ok()?;
    let expression =
        parser.parse_expr().ok().filter(|_| parser.peek_token().token == Token::EOF)?;
    let kind = &column.kind;
    let expression = unwrapped(&expression, kind);
    let value = match constant(expression, kind) {
        None => return function(&expression.to_string().to_lowercase(), kind, to),
        Some(Value::Null) => return Some("NULL".to_owned()),
        // To SQLite, `0x10` is a number.
        Some(Value::Bytes(_)) if from == Some(Dialect::Sqlite) && !default.contains('\'') => {
            return None;
        }
        // MySQL spells text in hex too, and SQLite would keep that as a blob.
        Some(Value::Bytes(bytes)) if !matches!(kind, Kind::Binary { .. } | Kind::Any) => {
            let is_text = matches!(kind, Kind::Text { .. } | Kind::Json | Kind::Enum { .. });
            String::from_utf8(bytes.into_owned()).ok().filter(|_| is_text)?.into()
        }
        Some(Value::Text(text)) => match kind {
            // Only PostgreSQL spells bytes as `\x` and hex digits.
            Kind::Binary { .. } if from.is_some_and(|from| from != Dialect::Postgres) => {
                text.into_owned().into_bytes().into()
            }
            Kind::Date | Kind::Timestamp { .. } | Kind::Instant { .. } if text == "now" => {
                return now(kind, to);
            }
            _ => Value::Text(text),
        },
        Some(value) => value,
    };
    let literal = to.literal(&admit(value, &Kind::Any, column, to).ok()?, kind);
    let is_large =
        matches!(kind, Kind::Text { length: None } | Kind::Binary { length: None } | Kind::Json);
    // MySQL takes a default for these types only as an expression. MariaDB keeps an expression as
    // text, in which it fails to escape a string that follows the name of a character set.
    Some(match literal.strip_prefix("_utf8mb4 ") {
        _ if to != Dialect::MySql || !is_large => literal,
        Some(bytes) => format!("(convert({bytes} using utf8mb4))"),
        None => format!("({literal})"),
    })
}

/// The expression inside any parentheses, casts and character set names that leave its value alone.
fn unwrapped<'a>(expression: &'a Expr, kind: &Kind) -> &'a Expr {
    let is_unicode = |name: String| name.trim_start_matches('_').starts_with("utf8");
    let is_ascii = |text: String| text.starts_with('\'') && text.is_ascii();
    let inner = match expression {
        Expr::Nested(inner) => inner,
        Expr::Cast { expr, data_type, .. } if !may_cut(expr, data_type, kind) => expr,
        Expr::Convert { expr, charset: Some(name), .. } if is_unicode(name.to_string()) => expr,
        Expr::Prefixed { prefix, value }
            if is_unicode(prefix.to_string()) || is_ascii(value.to_string()) =>
        {
            value
        }
        other => return other,
    };
    unwrapped(inner, kind)
}

/// Whether a cast could drop characters, decimals or the time of day, for a column of `kind`.
fn may_cut(expression: &Expr, cast: &ast::DataType, kind: &Kind) -> bool {
    match &*cast.to_string().to_lowercase() {
        "date" => *kind != Kind::Date,
        "smallint" | "int" | "integer" | "bigint" => expression.to_string().contains('.'),
        name => name.contains('(') && !name.starts_with("timestamp"),
    }
}

fn constant(expression: &Expr, kind: &Kind) -> Option<Value<'static>> {
    match expression {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
            Some(format!("-{}", constant(unwrapped(expr, kind), kind)?).into())
        }
        Expr::Value(literal) => match &literal.value {
            ast::Value::Null => Some(Value::Null),
            ast::Value::Boolean(flag) => Some((*flag).into()),
            ast::Value::Number(text, _)
            | ast::Value::SingleQuotedString(text)
            | ast::Value::EscapedStringLiteral(text)
            | ast::Value::NationalStringLiteral(text) => Some(text.clone().into()),
            ast::Value::SingleQuotedByteStringLiteral(bits) => {
                i64::from_str_radix(bits, 2).ok().map(Value::Int)
            }
            ast::Value::HexStringLiteral(digits) => hex::decode(digits).ok().map(Value::from),
            _ => None,
        },
        _ => None,
    }
}

fn function(call: &str, kind: &Kind, to: Dialect) -> Option<String> {
    let (name, arguments) = call.split_once('(').unwrap_or((call, ")"));
    let plain = arguments == "'now')"
        || arguments.strip_suffix(')')?.bytes().all(|byte| byte.is_ascii_digit());
    let sql = match name.rsplit('.').next().filter(|_| plain)? {
        "gen_random_uuid" | "uuid_generate_v4" | "uuid" | "newid" | "newsequentialid" => {
            match (to, kind) {
                (Dialect::Postgres, Kind::Uuid | Kind::Text { .. }) => "gen_random_uuid()",
                (Dialect::MySql, Kind::Text { .. }) => "(uuid())",
                (Dialect::SqlServer, Kind::Uuid | Kind::Text { .. }) => "newid()",
                _ => return None,
            }
        }
        "now"
        | "current_timestamp"
        | "localtimestamp"
        | "transaction_timestamp"
        | "statement_timestamp"
        | "clock_timestamp"
        | "getdate"
        | "sysdatetime"
        | "sysdatetimeoffset"
        | "datetime" => return now(kind, to),
        "current_date" | "curdate" | "date" if *kind == Kind::Date => return now(kind, to),
        _ => return None,
    };
    Some(sql.to_owned())
}

fn now(kind: &Kind, to: Dialect) -> Option<String> {
    let sql = match (kind, to) {
        (Kind::Date, Dialect::MySql) => "(CURRENT_DATE)",
        (Kind::Date, Dialect::SqlServer) => "CAST(sysdatetime() AS date)",
        (Kind::Date, _) => "CURRENT_DATE",
        (Kind::Timestamp { precision }, Dialect::MySql) => {
            return Some(format!("CURRENT_TIMESTAMP({precision})"));
        }
        (Kind::Timestamp { .. }, Dialect::SqlServer) => "sysdatetime()",
        (Kind::Instant { .. }, Dialect::SqlServer) => "sysdatetimeoffset()",
        (Kind::Timestamp { .. } | Kind::Instant { .. }, _)
        | (Kind::Text { .. }, Dialect::Sqlite) => "CURRENT_TIMESTAMP",
        _ => return None,
    };
    Some(sql.to_owned())
}

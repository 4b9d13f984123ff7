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
    let expression = unwrapped(&expression);
    let Some(value) = constant(expression) else {
        return function(&expression.to_string().to_lowercase(), &column.kind, to);
    };
    if value.is_null() {
        return Some("NULL".to_owned());
    }
    let literal = to.literal(&admit(value, &Kind::Any, column, to).ok()?, &column.kind);
    let is_large = matches!(
        column.kind,
        Kind::Text { length: None } | Kind::Binary { length: None } | Kind::Json
    );
    // MySQL takes a default for these types only as an expression.
    Some(if to == Dialect::MySql && is_large { format!("({literal})") } else { literal })
}

/// The expression inside any parentheses, casts and character set names.
fn unwrapped(expression: &Expr) -> &Expr {
    match expression {
        Expr::Nested(inner)
        | Expr::Cast { expr: inner, .. }
        | Expr::Prefixed { value: inner, .. } => unwrapped(inner),
        other => other,
    }
}

fn constant(expression: &Expr) -> Option<Value<'static>> {
    match expression {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
            Some(format!("-{}", constant(unwrapped(expr))?).into())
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

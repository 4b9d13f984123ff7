//! Values and types across engines.
//!
//! [`translate`] gives a schema the types and DDL of another engine, and [`admit`] brings each value
//! into the form that its new column takes. Neither rounds or cuts anything.

mod document;
mod number;
mod temporal;
#[cfg(test)]
mod tests;
mod text;
mod translate;

use std::borrow::Cow;

pub use translate::{Translation, translate};

use crate::{Column, Dialect, Kind, Value};

/// Why a value does not fit a column. The message never quotes the value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Misfit(Cow<'static, str>);

type Admitted<'a> = Result<Value<'a>, Misfit>;

fn misfit<T>(problem: impl Into<Cow<'static, str>>) -> Result<T, Misfit> {
    Err(Misfit(problem.into()))
}

/// Converts a value of kind `from` exactly into the form that [`Kind`] gives for the column `to` of
/// `engine`. A value that has that form already costs no allocation.
///
/// ```
/// use subset_core::{Column, Dialect, Kind, Value, convert::admit};
///
/// let paid = Column::new("paid", Kind::Timestamp { precision: 0 });
/// let admit = |text| admit(Value::from(text), &Kind::Any, &paid, Dialect::MySql);
/// assert_eq!(admit("2024-01-31T13:05Z"), Ok("2024-01-31 13:05:00".into()));
/// assert!(admit("2024-01-31 13:05:00.25").is_err());
/// ```
///
/// # Errors
///
/// A [`Misfit`] if the value is ambiguous, or if the engine would refuse or change it.
pub fn admit<'a>(
    value: Value<'a>,
    from: &Kind,
    to: &Column,
    engine: Dialect,
) -> Result<Value<'a>, Misfit> {
    if value.is_null() {
        return if to.nullable {
            Ok(value)
        } else {
            misfit("the value is NULL in a NOT NULL column")
        };
    }
    let written = text::kept_spelling(&value, &to.kind, engine);
    let admitted = match &to.kind {
        Kind::Boolean => number::boolean(value, from, engine),
        Kind::Integer { bits, unsigned } => number::integer(value, *bits, *unsigned, to, engine),
        Kind::Decimal { precision, scale } => {
            number::decimal(value, from, *precision, *scale, to, engine)
        }
        Kind::Float { bits } => number::float(value, *bits, engine),
        Kind::Text { length } => text::text(value, from, *length, engine),
        Kind::Binary { length } => text::binary(value, from, *length, engine),
        Kind::Date | Kind::Timestamp { .. } | Kind::Instant { .. } => {
            temporal::moment(value, from, to, engine)
        }
        Kind::Time { precision } => temporal::time(value, from, *precision, engine),
        Kind::Uuid => text::uuid(value),
        Kind::Json => document::json(value, from, engine),
        Kind::Enum { labels } => text::label(value, from, labels),
        Kind::Array { .. } => document::array(value),
        Kind::Other | Kind::Any => Ok(value),
    }?;
    let admitted = written.unwrap_or(admitted);
    match (engine, &admitted) {
        (Dialect::Postgres, Value::Text(text)) if text.contains('\0') => {
            misfit("the text holds a NUL character, which PostgreSQL cannot store")
        }
        (Dialect::Sqlite, _) => number::check_sqlite(&admitted, to).map(|()| admitted),
        _ => Ok(admitted),
    }
}

/// Whether some values of kind `from` fit a column of kind `to`. [`admit`] still judges each one.
pub fn compatible(from: &Kind, to: &Kind) -> bool {
    use Kind::*;
    let numeric =
        |kind: &Kind| matches!(kind, Boolean | Integer { .. } | Decimal { .. } | Float { .. });
    match (from, to) {
        (Any | Other | Text { .. } | Enum { .. }, _) | (_, Any | Other | Text { .. }) => true,
        (Date | Timestamp { .. } | Instant { .. }, Date | Timestamp { .. } | Instant { .. }) => {
            true
        }
        (Binary { .. } | Uuid, Binary { .. } | Uuid) | (Time { .. }, Time { .. }) => true,
        (Array { element: from }, Array { element: to }) => compatible(from, to),
        (Json, Json | Array { .. }) => true,
        (_, Json | Enum { .. }) => numeric(from),
        _ => numeric(from) && numeric(to),
    }
}

/// Whether the column's type, without its arguments, is `name` in any letter case.
fn has_type(column: &Column, name: &str) -> bool {
    let declared = column.type_name.as_deref().and_then(|full| full.split(['(', ' ']).next());
    declared.is_some_and(|declared| declared.eq_ignore_ascii_case(name))
}

//! Conditions, and the two ways in which values compare: as keys, and as stored.

use crate::{Column, Dialect, Kind};

pub(super) const TRUE: &str = "1 = 1";
pub(super) const FALSE: &str = "1 = 0";

/// The conjunction of `conditions`. Constants are folded so that planners see plain joins.
pub(super) fn all(conditions: impl IntoIterator<Item = String>) -> String {
    fold(conditions, " AND ", TRUE, FALSE)
}

/// The disjunction of `conditions`.
pub(super) fn any(conditions: impl IntoIterator<Item = String>) -> String {
    fold(conditions, " OR ", FALSE, TRUE)
}

/// The negation of a condition that is never unknown.
pub(super) fn not(condition: String) -> String {
    match &*condition {
        TRUE => FALSE.to_owned(),
        FALSE => TRUE.to_owned(),
        _ => format!("NOT ({condition})"),
    }
}

fn fold(
    conditions: impl IntoIterator<Item = String>,
    operator: &str,
    neutral: &str,
    decisive: &str,
) -> String {
    let mut conditions: Vec<_> = conditions.into_iter().filter(|it| it != neutral).collect();
    match conditions.len() {
        _ if conditions.iter().any(|it| it == decisive) => decisive.to_owned(),
        0 => neutral.to_owned(),
        1 => conditions.remove(0),
        _ => format!("({})", conditions.join(operator)),
    }
}

/// The value of the first arm whose condition holds.
pub(super) fn case(arms: impl IntoIterator<Item = (String, String)>, otherwise: String) -> String {
    let (mut text, mut otherwise) = (String::new(), otherwise);
    for (condition, value) in arms.into_iter().filter(|(condition, _)| condition != FALSE) {
        if condition == TRUE {
            otherwise = value;
            break;
        }
        text += &format!(" WHEN {condition} THEN {value}");
    }
    if text.is_empty() { otherwise } else { format!("CASE{text} ELSE {otherwise} END") }
}

/// `value` in a form that has `=` and can be grouped.
pub(super) fn as_key(dialect: Dialect, column: &Column, value: &str) -> String {
    let is = |names: &[&str]| column.type_name.as_deref().is_some_and(|it| names.contains(&it));
    match dialect {
        Dialect::Postgres if column.kind == Kind::Json => format!("CAST({value} AS jsonb)"),
        Dialect::Postgres if is(&["xml", "point", "polygon"]) => format!("CAST({value} AS text)"),
        Dialect::SqlServer if is(&["text", "ntext", "xml", "json"]) => {
            format!("CAST({value} AS nvarchar(max))")
        }
        Dialect::SqlServer if is(&["image", "geography", "geometry"]) => {
            format!("CAST({value} AS varbinary(max))")
        }
        _ => value.to_owned(),
    }
}

/// Where the engine keeps a column's values as text in any spelling, what all spellings of `value`
/// have in common.
pub(super) fn meaning(dialect: Dialect, column: &Column, value: &str) -> Option<String> {
    match column.kind {
        _ if dialect != Dialect::Sqlite => None,
        Kind::Uuid => Some(format!("lower(replace(trim({value}, '{{}}'), '-', ''))")),
        // The date functions keep only milliseconds, so the fraction is read apart.
        Kind::Date | Kind::Time { .. } | Kind::Timestamp { .. } | Kind::Instant { .. } => {
            Some(format!(
                "strftime('%s', replace(replace({value}, '/', '-'), ' UTC', '')) || ' ' || CAST('0' || substr({value}, instr({value} || '.', '.')) AS REAL)"
            ))
        }
        _ => None,
    }
}

/// Whether two values of `column` are one key under its collation. With `nulls`, NULL equals NULL,
/// in a form that the engine can still hash or look up.
pub(super) fn same_key(
    dialect: Dialect,
    column: &Column,
    [left, right]: [&str; 2],
    nulls: bool,
) -> String {
    let (left, right) = (as_key(dialect, column, left), as_key(dialect, column, right));
    match dialect {
        _ if !nulls || !column.nullable => format!("{left} = {right}"),
        // `IS NOT DISTINCT FROM` joins only by nested loops. Arrays hash, and their NULLs are equal.
        Dialect::Postgres => match (&column.kind, &column.type_name) {
            (Kind::Array { .. }, _) => {
                format!("(ARRAY[{left}] = ARRAY[{right}] AND ({left} IS NULL) = ({right} IS NULL))")
            }
            // A remapped value has its parent's type, and arrays of two types do not compare.
            (Kind::Integer { .. }, _) => {
                format!("ARRAY[CAST({left} AS bigint)] = ARRAY[CAST({right} AS bigint)]")
            }
            (Kind::Text { .. }, Some(name)) if name.starts_with("character") || name == "text" => {
                format!("ARRAY[CAST({left} AS text)] = ARRAY[CAST({right} AS text)]")
            }
            _ => format!("ARRAY[{left}] = ARRAY[{right}]"),
        },
        Dialect::MySql => format!("{left} <=> {right}"),
        Dialect::Sqlite => format!("{left} IS {right}"),
        Dialect::SqlServer => format!("({left} = {right} OR {left} IS NULL AND {right} IS NULL)"),
    }
}

/// Whether two values differ under their type's own equality. It is never unknown.
pub(super) fn distinct(dialect: Dialect, [left, right]: [&str; 2]) -> String {
    match dialect {
        Dialect::Postgres => format!("{left} IS DISTINCT FROM {right}"),
        Dialect::MySql => format!("NOT ({left} <=> {right})"),
        Dialect::Sqlite => format!("{left} IS NOT {right}"),
        Dialect::SqlServer => format!(
            "CASE WHEN {left} = {right} OR {left} IS NULL AND {right} IS NULL THEN 0 ELSE 1 END = 1"
        ),
    }
}

/// Whether storing one value in place of the other would change anything: letter case, trailing
/// blanks, a scale, an offset. Types with no equality compare too.
pub(super) fn differs(dialect: Dialect, column: &Column, values: [&str; 2]) -> String {
    let is_exact = match &column.kind {
        Kind::Boolean | Kind::Integer { .. } | Kind::Uuid => true,
        Kind::Date | Kind::Time { .. } | Kind::Timestamp { .. } => true,
        Kind::Decimal { scale, .. } => scale.is_some() || dialect != Dialect::Postgres,
        Kind::Float { .. } => dialect != Dialect::Postgres,
        Kind::Instant { .. } | Kind::Binary { .. } => dialect != Dialect::SqlServer,
        _ => false,
    };
    let [left, right] = values.map(|value| match dialect {
        // Any column may hold text.
        Dialect::Sqlite => format!("{value} COLLATE BINARY"),
        _ if is_exact => value.to_owned(),
        Dialect::Postgres => format!("CAST({value} AS text) COLLATE \"C\""),
        Dialect::MySql => format!("CAST({value} AS BINARY)"),
        // Values that differ only in trailing blanks or zeros are equal, unless something follows.
        Dialect::SqlServer => match column.kind {
            Kind::Binary { .. } | Kind::Other if column.type_name.as_deref() != Some("xml") => {
                format!("CAST({value} AS varbinary(max)) + 0x01")
            }
            _ => format!("(CAST({value} AS nvarchar(max)) + N'.') COLLATE Latin1_General_BIN2"),
        },
    });
    let unequal = distinct(dialect, [&left, &right]);
    match (dialect, &column.kind) {
        // With no affinity, 1 and 1.0 are equal and are stored differently.
        (Dialect::Sqlite, Kind::Any) => {
            any([unequal, format!("typeof({}) <> typeof({})", values[0], values[1])])
        }
        _ => unequal,
    }
}

/// A parent's `value` as a child's column holds it. A polymorphic key is often text, whatever the
/// parent's key is.
pub(super) fn as_child(dialect: Dialect, parent: &Column, child: &Column, value: String) -> String {
    let is_text = |column: &Column| matches!(column.kind, Kind::Text { .. });
    if !is_text(child) || !(parent.kind.is_exact_number() || parent.kind == Kind::Uuid) {
        return value;
    }
    match dialect {
        Dialect::Postgres | Dialect::Sqlite => format!("CAST({value} AS text)"),
        Dialect::MySql => format!("CONCAT({value})"),
        Dialect::SqlServer => format!("CAST({value} AS nvarchar(40))"),
    }
}

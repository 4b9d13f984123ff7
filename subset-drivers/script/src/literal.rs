//! Literals that reach the server unchanged through its command-line client.
//!
//! The clients read a script line by line: they drop carriage returns, and take some lines for
//! commands. `sqlcmd` also substitutes `$(NAME)`, even in a string. So no literal spans two lines
//! or holds that sequence.

use subset_core::{Column, Dialect, Kind, Value};

/// Characters that a client may act on, each with the letter that stands for it. Control-Z ends a
/// file on Windows.
const CONTROLS: [(char, char); 3] = [('\n', 'n'), ('\r', 'r'), ('\x1a', 'z')];

pub(crate) fn literal(dialect: Dialect, value: &Value<'_>, column: &Column) -> String {
    dialect.storable_value(value, column, |value| match (value, &column.kind) {
        // MariaDB takes no offset, and the script's session is in UTC.
        (Value::Text(instant), Kind::Instant { .. }) if dialect == Dialect::MySql => {
            text(dialect, instant.strip_suffix("+00:00").unwrap_or(instant))
        }
        (Value::Text(value), _) if needs_care(dialect, value) => text(dialect, value),
        _ => dialect.literal(value, &column.kind),
    })
}

fn needs_care(dialect: Dialect, text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'\n' | b'\r' | 0x1a | 0))
        || (dialect == Dialect::SqlServer && text.contains("$("))
}

pub(crate) fn text(dialect: Dialect, text: &str) -> String {
    let escaped =
        || text.replace('\\', r"\\").replace('\'', "''").replace('\n', r"\n").replace('\r', r"\r");
    match dialect {
        _ if !needs_care(dialect, text) => dialect.text_literal(text),
        Dialect::Postgres => format!("E'{}'", escaped().replace('\x1a', r"\x1a")),
        // The script sets a `sql_mode` in which a backslash escapes.
        Dialect::MySql => format!("'{}'", escaped().replace('\x1a', r"\Z").replace('\0', r"\0")),
        _ => with_replacements(dialect, text).unwrap_or_else(|| as_hex(dialect, text)),
    }
}

/// For dialects with no escapes: text with stand-ins, in calls that put the characters back. Unlike a
/// chain of concatenations, this does not grow deeper with the number of lines.
fn with_replacements(dialect: Dialect, text: &str) -> Option<String> {
    let lead =
        "\\~^|`".chars().find(|lead| !text.contains(*lead)).filter(|_| !text.contains('\0'))?;
    let is_transact = dialect == Dialect::SqlServer;
    let specials = CONTROLS.into_iter().chain(is_transact.then_some(('$', 'd')));
    let used: Vec<_> = specials
        .filter(|(special, _)| text.contains(*special))
        .map(|(special, letter)| (special, format!("{lead}{letter}")))
        .collect();
    let marked = used
        .iter()
        .fold(text.to_owned(), |text, (special, stand_in)| text.replace(*special, stand_in));
    let mut sql = dialect.text_literal(&marked);
    if is_transact {
        // REPLACE cuts a shorter type at 8,000 bytes, and other collations overlook some characters.
        sql = format!("CAST({sql} AS nvarchar(max)) COLLATE Latin1_General_BIN2");
    }
    let function = if is_transact { "nchar" } else { "char" };
    Some(used.iter().fold(sql, |sql, (special, stand_in)| {
        format!(
            "replace({sql}, {}, {function}({}))",
            dialect.text_literal(stand_in),
            u32::from(*special)
        )
    }))
}

fn as_hex(dialect: Dialect, text: &str) -> String {
    if dialect == Dialect::SqlServer {
        let units: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        return format!("CAST(0x{} AS nvarchar(max))", hex::encode(units));
    }
    format!("CAST(X'{}' AS TEXT)", hex::encode(text))
}

//! Restores the defaults that `information_schema` garbles.
//!
//! It shows a character outside the Basic Multilingual Plane as `?`, and a `FLOAT` to six digits.
//! MySQL ends binary data at a zero byte, and MariaDB shows bytes that are not text as `?`.

use subset_core::{Column, Kind, Table};
use subset_executor::{Error, Result};

use crate::{SQL, lexer, wire::Wire};

/// Asks for the value of each doubtful default. The server withholds that of a NOT NULL column in
/// an empty table, which then is [`unknown`].
pub(super) async fn restore(wire: &Wire, table: &mut Table) -> Result<()> {
    let name = SQL.quote_table(&table.name);
    for column in table.columns.iter_mut().filter(|column| is_doubtful(column, wire.is_mariadb)) {
        let default = unknown(column);
        let (value, literal): (_, fn(&str) -> String) = match column.kind {
            Kind::Binary { .. } => (format!("HEX({default})"), |digits| format!("X'{digits}'")),
            Kind::Float { .. } => (format!("{default} + 0e0"), str::to_owned),
            _ => (default.clone(), lexer::quote_string),
        };
        let sql = format!(
            "(SELECT {value} FROM {name} LIMIT 1) UNION ALL
             (SELECT {value} FROM (SELECT 1) AS `subset row` LEFT JOIN {name} ON FALSE)
             ORDER BY 1 DESC"
        );
        let found = match wire.value("reading a default", sql).await {
            Err(Error::Database { .. }) => None,
            other => other?,
        };
        column.default = Some(found.map_or(default, |value| literal(&value)));
    }
    Ok(())
}

/// A column's default as an expression that does not tell its value, and that no other engine takes.
pub(crate) fn unknown(column: &Column) -> String {
    format!("DEFAULT({})", SQL.quote(&column.name))
}

fn is_doubtful(column: &Column, is_mariadb: bool) -> bool {
    let Some(default) = &column.default else { return false };
    let is_string = default.starts_with('\'') && lexer::tokens(default).len() == 1;
    match column.kind {
        Kind::Binary { length: Some(_) } if !is_mariadb => default.starts_with("0x"),
        Kind::Float { bits: 32 } => {
            let digits = default.split('e').next().unwrap_or_default().replace(['-', '.'], "");
            default.parse::<f32>().is_ok() && digits.trim_matches('0').len() >= 6
        }
        _ => is_string && default.contains('?'),
    }
}

/// MySQL shows an expression escaped as if it stood in a string, and each byte as a character.
pub(super) fn unescape(shown: &str) -> String {
    let parts: Vec<_> = shown.split(r"\\").map(|part| part.replace(r"\'", "'")).collect();
    let text = parts.join(r"\");
    let bytes: Option<Vec<u8>> = text.chars().map(|it| u8::try_from(it).ok()).collect();
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(text)
}

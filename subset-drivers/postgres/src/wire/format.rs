//! The encodings in which rows pass between two PostgreSQL servers without being decoded.

use subset_core::{Column, Kind};

/// The tuples of a binary `COPY`, with neither header nor trailer, so that streams can be joined.
pub const BINARY: &str = "postgres-copy-binary";
/// The lines of a text `COPY`.
pub const TEXT: &str = "postgres-copy-text";

pub const BINARY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub const BINARY_TRAILER: &[u8] = b"\xff\xff";

/// Built-in types whose binary form names no OID of a user's type and is the same in every version.
/// `interval` is not one: before version 17, the bytes of infinity are read as a finite interval.
const PORTABLE: [&str; 25] = [
    "bigint",
    "bit",
    "boolean",
    "bytea",
    "character",
    "cidr",
    "date",
    "daterange",
    "double",
    "inet",
    "int4range",
    "int8range",
    "integer",
    "jsonb",
    "macaddr",
    "money",
    "numeric",
    "point",
    "real",
    "smallint",
    "text",
    "time",
    "timestamp",
    "tstzrange",
    "uuid",
];

/// The options of `COPY` that select `format`.
pub fn option(format: Option<&str>) -> &'static str {
    if format == Some(BINARY) { "FORMAT binary" } else { "FORMAT text" }
}

/// Columns of different kinds get no format: the server would round numbers and times silently.
pub fn choose<'a>(
    offered: impl IntoIterator<Item = &'a String>,
    source: &[Column],
    target: &[Column],
) -> Option<String> {
    let pairs = || source.iter().zip(target);
    let alike = source.len() == target.len() && pairs().all(|(from, to)| from.kind == to.kind);
    let binary = pairs().all(|(from, to)| from.type_name == to.type_name && is_portable(from));
    offered
        .into_iter()
        .find(|format| alike && (*format == TEXT || *format == BINARY && binary))
        .cloned()
}

fn is_portable(column: &Column) -> bool {
    let Some(type_name) = &column.type_name else { return false };
    match column.kind {
        Kind::Array { .. } | Kind::Other | Kind::Any => {
            // A type that is not built in is written with its schema.
            let word = type_name.split([' ', '(', '[']).next().unwrap_or_default();
            PORTABLE.contains(&word)
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_travels_as_text() {
        let offered = [BINARY, TEXT].map(str::to_owned);
        for (type_name, format) in [("interval", TEXT), ("interval[]", TEXT), ("inet", BINARY)] {
            let columns = [Column::new("c", Kind::Other).type_name(type_name)];
            assert_eq!(choose(&offered, &columns, &columns).as_deref(), Some(format));
        }
    }
}

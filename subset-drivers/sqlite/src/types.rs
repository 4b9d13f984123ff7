//! What a declared type suggests. See <https://sqlite.org/datatype3.html#determination_of_column_affinity>.

use subset_core::Kind;

/// A type name with the same effect on stored values as `declared`.
pub(crate) fn affinity(declared: &str) -> &'static str {
    let declared = declared.to_ascii_uppercase();
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    if has(&["INT"]) {
        "INTEGER"
    } else if has(&["CHAR", "CLOB", "TEXT"]) {
        "TEXT"
    } else if has(&["BLOB"]) || matches!(&*declared, "" | "ANY") {
        "BLOB"
    } else if has(&["REAL", "FLOA", "DOUB"]) {
        "REAL"
    } else {
        "NUMERIC"
    }
}

pub(crate) fn kind(declared: &str) -> Kind {
    let upper = declared.to_ascii_uppercase();
    let mut parts = upper.split(['(', ',', ')']).map(str::trim);
    let name = parts.next().unwrap_or_default();
    let size: Option<u32> = parts.next().and_then(|digits| digits.parse().ok());
    let scale: Option<i16> = parts.next().and_then(|digits| digits.parse().ok());
    let precision = size.map_or(6, |digits| digits.min(9) as u8);
    match (name, affinity(declared)) {
        ("" | "ANY" | "POINT" | "INTERVAL", _) => Kind::Any,
        ("BOOL" | "BOOLEAN", _) => Kind::Boolean,
        ("DATE", _) => Kind::Date,
        ("TIME", _) => Kind::Time { precision },
        ("DATETIME" | "TIMESTAMP", _) => Kind::Timestamp { precision },
        ("TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE", _) => Kind::Instant { precision },
        ("UUID", _) => Kind::Uuid,
        ("JSON" | "JSONB" | "JSON_TEXT", _) => Kind::Json,
        ("DECIMAL" | "NUMERIC", _) => {
            Kind::Decimal { precision: size.and_then(|size| size.try_into().ok()), scale }
        }
        ("BINARY" | "VARBINARY" | "BYTEA", _) | (_, "BLOB") => Kind::Binary { length: None },
        (_, "INTEGER") => Kind::BIGINT,
        (_, "TEXT") => Kind::Text { length: size },
        (_, "REAL") => Kind::Float { bits: 64 },
        _ => Kind::Any,
    }
}

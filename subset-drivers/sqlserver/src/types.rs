//! SQL Server's types: how the catalogue describes them, and what their values travel as.

use serde::Deserialize;
use subset_core::{Column, Kind};

/// A system type, as `sys.columns` and `sys.types` give it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct SystemType {
    pub base_type: String,
    /// In bytes, or -1 for `max`.
    pub max_length: i32,
    pub precision: u8,
    pub scale: u8,
}

impl SystemType {
    /// The type as DDL writes it, and its kind.
    pub fn describe(&self) -> (String, Kind) {
        let Self { base_type, precision, scale, .. } = self;
        let plain = |kind| (base_type.clone(), kind);
        let scaled = |kind| (format!("{base_type}({scale})"), kind);
        let sized = |name: &str, unit: u32, kind: fn(Option<u32>) -> Kind| {
            let length = u32::try_from(self.max_length).ok().map(|bytes| bytes / unit);
            let size = length.map_or("max".to_owned(), |length| length.to_string());
            (format!("{name}({size})"), kind(length))
        };
        let integer = |bits| Kind::Integer { bits, unsigned: bits == 8 };
        let decimal = |precision: u8, scale: u8| Kind::Decimal {
            precision: Some(precision.into()),
            scale: Some(scale.into()),
        };
        let text = |length| Kind::Text { length };
        match base_type.as_str() {
            "bit" => plain(Kind::Boolean),
            "tinyint" => plain(integer(8)),
            "smallint" => plain(integer(16)),
            "int" => plain(integer(32)),
            "bigint" => plain(integer(64)),
            "decimal" | "numeric" => {
                (format!("{base_type}({precision},{scale})"), decimal(*precision, *scale))
            }
            "money" => plain(decimal(19, 4)),
            "smallmoney" => plain(decimal(10, 4)),
            "real" => plain(Kind::Float { bits: 32 }),
            "float" => plain(Kind::Float { bits: 64 }),
            "char" | "varchar" => sized(base_type, 1, text),
            "nchar" | "nvarchar" => sized(base_type, 2, text),
            "sysname" => sized("nvarchar", 2, text),
            "text" | "ntext" => plain(Kind::TEXT),
            "binary" | "varbinary" => sized(base_type, 1, |length| Kind::Binary { length }),
            "image" => plain(Kind::Binary { length: None }),
            "timestamp" | "rowversion" => ("rowversion".into(), Kind::Binary { length: Some(8) }),
            "date" => plain(Kind::Date),
            "time" => scaled(Kind::Time { precision: *scale }),
            "smalldatetime" => plain(Kind::Timestamp { precision: 0 }),
            "datetime" => plain(Kind::Timestamp { precision: 3 }),
            "datetime2" => scaled(Kind::Timestamp { precision: *scale }),
            "datetimeoffset" => scaled(Kind::Instant { precision: *scale }),
            "uniqueidentifier" => plain(Kind::Uuid),
            "json" => plain(Kind::Json),
            // A header of eight bytes, and four for each dimension.
            "vector" => (format!("vector({})", (self.max_length - 8) / 4), Kind::Other),
            _ => plain(Kind::Other),
        }
    }
}

/// The column's type. Columns that the replicator makes up have only a kind.
pub fn type_name(column: &Column) -> &str {
    match (column.type_name.as_deref(), &column.kind) {
        (Some("rowversion"), _) => "binary(8)",
        (Some(name), _) => name,
        (None, Kind::Boolean) => "bit",
        (None, Kind::Integer { .. }) => "bigint",
        (None, Kind::Float { .. }) => "float",
        (None, Kind::Binary { .. }) => "varbinary(max)",
        (None, _) => "nvarchar(max)",
    }
}

/// The column's type without its size, in lower case.
pub fn base_type(column: &Column) -> String {
    type_name(column).split('(').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// Whether the column stores text in a code page, which may lack a character.
pub fn is_narrow(column: &Column) -> bool {
    matches!(&*base_type(column), "char" | "varchar" | "text")
}

/// Whether the column's type takes a `COLLATE` clause.
pub fn is_collated(column: &Column) -> bool {
    is_narrow(column) || matches!(&*base_type(column), "nchar" | "nvarchar" | "ntext")
}

/// The most bytes that the column adds to an index key, if it can be in one.
pub fn key_bytes(column: &Column) -> Option<u32> {
    match column.kind {
        Kind::Text { length } => length.map(|length| length * 2),
        Kind::Binary { length } => length,
        Kind::Json | Kind::Other | Kind::Any | Kind::Enum { .. } | Kind::Array { .. } => None,
        _ => Some(17),
    }
}

/// What a column's values are sent as. The server converts them from there, exactly.
///
/// The few types here are those that tiberius encodes with no loss: it takes `money` as a float,
/// rescales times through one, and has no encoder for spatial types or for some code pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    Bit,
    Integer,
    Float,
    /// A decimal, a date, a time or a UUID, spelled out.
    Spelled,
    Text,
    Bytes,
}

impl Carrier {
    pub fn of(column: &Column) -> Self {
        match column.kind {
            Kind::Boolean => Self::Bit,
            Kind::Integer { .. } => Self::Integer,
            Kind::Float { .. } => Self::Float,
            Kind::Decimal { .. }
            | Kind::Date
            | Kind::Time { .. }
            | Kind::Timestamp { .. }
            | Kind::Instant { .. }
            | Kind::Uuid => Self::Spelled,
            Kind::Binary { .. } => Self::Bytes,
            Kind::Other if !matches!(&*base_type(column), "xml" | "sql_variant" | "vector") => {
                Self::Bytes
            }
            _ => Self::Text,
        }
    }
}

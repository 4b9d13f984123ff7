//! Columns, and the engine-neutral kinds of value that they hold.

use serde::{Deserialize, Serialize};

use super::is_default;

/// A column of a table or of a query's result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Column {
    /// The name, unquoted.
    pub name: String,
    /// What it holds. A domain or alias type has the kind of its base type.
    #[serde(default)]
    pub kind: Kind,
    /// The type as the engine's own DDL writes it, such as `character varying(45)`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// Whether it accepts NULL.
    #[serde(default, skip_serializing_if = "is_default")]
    pub nullable: bool,
    /// The default, as an expression of the engine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// Whether the engine makes its values.
    #[serde(default, skip_serializing_if = "is_default")]
    pub generation: Generation,
    /// The sequence that feeds it, owned or not, quoted for the engine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<String>,
    /// Its collation as the engine writes it after `COLLATE`, where the engine reports one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub collation: Option<String>,
    /// The checks of its domain as the engine prints them, in which `VALUE` stands for the column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub domain_checks: Vec<String>,
}

impl Column {
    /// A NOT NULL column.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
            type_name: None,
            nullable: false,
            default: None,
            generation: Generation::None,
            sequence: None,
            collation: None,
            domain_checks: Vec::new(),
        }
    }

    /// Lets the column hold NULL.
    #[must_use]
    pub fn nullable(mut self) -> Self {
        self.nullable = true;
        self
    }

    /// Gives the engine's own name for the type.
    #[must_use]
    pub fn type_name(mut self, type_name: impl Into<String>) -> Self {
        self.type_name = Some(type_name.into());
        self
    }

    /// Says how the engine makes its values.
    #[must_use]
    pub fn generation(mut self, generation: Generation) -> Self {
        self.generation = generation;
        self
    }

    /// Whether an insert can give it a value.
    pub fn is_writable(&self) -> bool {
        !matches!(self.generation, Generation::Computed { .. })
    }
}

/// How an engine makes a column's values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Generation {
    /// It does not.
    #[default]
    None,
    /// From a counter, unless the insert gives a value: `serial`, `AUTO_INCREMENT`, a rowid alias.
    Counter,
    /// From a counter, and an insert must ask to override it: `GENERATED ALWAYS`, `IDENTITY`.
    StrictCounter,
    /// By itself, always: generated columns, `rowversion`. Such a column is never written.
    Computed {
        /// The expression, or the type's name if there is none.
        expression: String,
    },
}

impl Generation {
    /// Whether values come from a counter of either sort.
    pub fn is_counter(&self) -> bool {
        matches!(self, Self::Counter | Self::StrictCounter)
    }
}

/// What a column holds, and so which [`Value`](crate::Value) a driver gives and takes for it.
///
/// A value that an engine allows beyond these spellings (`infinity`, `0000-00-00`, `-838:59:59`)
/// keeps that engine's own text. SQLite stores any value in any column, so there the kind only
/// says what the declared type suggests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// `Bool`.
    Boolean,
    /// `Int`, or `Text` digits above `i64::MAX`.
    Integer {
        /// The width, from 1 to 64.
        bits: u8,
        /// Whether the range starts at zero.
        #[serde(default, skip_serializing_if = "is_default")]
        unsigned: bool,
    },
    /// `Text` such as `-12.50`, with no exponent.
    Decimal {
        /// The most digits in all.
        precision: Option<u16>,
        /// The digits after the point.
        scale: Option<i16>,
    },
    /// `Float`. A 32-bit value is widened exactly.
    Float {
        /// The width: 32 or 64.
        bits: u8,
    },
    /// `Text`.
    Text {
        /// The most characters.
        length: Option<u32>,
    },
    /// `Bytes`.
    Binary {
        /// The most bytes.
        length: Option<u32>,
    },
    /// `Text` such as `2024-01-31`.
    Date,
    /// `Text` such as `13:05:00.25`, with no trailing zero in the fraction.
    Time {
        /// The most digits in the fraction.
        precision: u8,
    },
    /// `Text` such as `2024-01-31 13:05:00.25`, with no trailing zero in the fraction.
    Timestamp {
        /// The most digits in the fraction.
        precision: u8,
    },
    /// `Text` such as `2024-01-31 13:05:00.25+00:00`: in UTC, unless the engine stores the offset.
    Instant {
        /// The most digits in the fraction.
        precision: u8,
    },
    /// `Text` in lower case, with hyphens.
    Uuid,
    /// `Text` holding a JSON document.
    Json,
    /// `Text` holding one of the labels.
    Enum {
        /// The labels, in order.
        labels: Vec<String>,
    },
    /// `Text` in PostgreSQL's array syntax, such as `{1,NULL,3}`.
    Array {
        /// The kind of the elements.
        element: Box<Kind>,
    },
    /// A type of one engine, as the `Text` or `Bytes` from which that engine restores it exactly.
    Other,
    /// Not known: any value.
    #[default]
    Any,
}

impl Kind {
    /// A signed 32-bit integer.
    pub const INTEGER: Self = Self::Integer { bits: 32, unsigned: false };
    /// A signed 64-bit integer.
    pub const BIGINT: Self = Self::Integer { bits: 64, unsigned: false };
    /// Text of any length.
    pub const TEXT: Self = Self::Text { length: None };

    /// Whether this is an integer of any width.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Integer { .. })
    }

    /// Whether this is an integer or a decimal.
    pub fn is_exact_number(&self) -> bool {
        matches!(self, Self::Integer { .. } | Self::Decimal { .. })
    }
}

//! Masks: what the spec asks to hide, which columns that reaches, and the hiding itself.

mod copies;
#[cfg(feature = "masks")]
mod masker;
mod resolve;
#[cfg(feature = "masks")]
mod scramble;
mod spelling;
mod suggest;
mod suit;
#[cfg(all(test, feature = "masks"))]
mod tests;

use std::{fmt, sync::Arc};

#[cfg(feature = "masks")]
pub use masker::{MaskKey, Masker};
pub use resolve::{ColumnMask, MaskedColumn, Masks};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
#[cfg(feature = "masks")]
pub(crate) use suggest::guess;
pub use suggest::suggest;

use crate::Value;

/// What takes the place of a column's values. NULL stays NULL under every mask.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mask {
    /// NULL.
    Null,
    /// Another integer, UUID, text or binary value of the same size and layout.
    Hash,
    /// An address at example.com, or under .test in a narrow column.
    Email,
    /// A person's first and last name.
    Name,
    /// A first name.
    FirstName,
    /// A last name.
    LastName,
    /// Other digits in the same layout.
    Phone,
    /// A house number and a street.
    Address,
    /// The name of a town.
    City,
    /// Filler words of about the same length.
    Text,
    /// This value.
    Constant(Value<'static>),
    /// Another date, at most this many days away, at the same time of day.
    ShiftDays(u16),
    /// A number at most this many percent away, or one unit of its last place if that is more.
    NoisePercent(f64),
    /// A SQL expression on the row's real values, which the source evaluates.
    Sql(String),
    /// The result of a closure. See [`Mask::custom`].
    #[serde(skip)]
    Custom(Closure),
}

impl Mask {
    /// Masks each value that is not NULL by a closure, whose result must fit the column.
    ///
    /// It may see a value more than once. On a key it must give equal results for equal values and
    /// different results for different ones.
    pub fn custom(mask: impl Fn(Value<'_>) -> Value<'static> + Send + Sync + 'static) -> Self {
        Self::Custom(Closure(Arc::new(mask)))
    }

    /// Whether its results depend on the secret.
    pub fn is_keyed(&self) -> bool {
        !matches!(self, Self::Null | Self::Constant(_) | Self::Sql(_) | Self::Custom(_))
    }
}

/// Its name in a spec, without any argument.
impl fmt::Display for Mask {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Null => "null",
            Self::Hash => "hash",
            Self::Email => "email",
            Self::Name => "name",
            Self::FirstName => "first_name",
            Self::LastName => "last_name",
            Self::Phone => "phone",
            Self::Address => "address",
            Self::City => "city",
            Self::Text => "text",
            Self::Constant(_) => "constant",
            Self::ShiftDays(_) => "shift_days",
            Self::NoisePercent(_) => "noise_percent",
            Self::Sql(_) => "sql",
            Self::Custom(_) => "custom",
        })
    }
}

/// The closure of a [`Mask::custom`]. It equals only its own clones, and cannot be serialised.
#[derive(Clone)]
pub struct Closure(Arc<dyn Fn(Value<'_>) -> Value<'static> + Send + Sync>);

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Closure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Closure")
    }
}

//! Rows for a schema that has no source.
//!
//! Each value is a function of the seed, its column and the number of its row. A reference picks
//! the number of a parent row and computes that row's key again, so nothing is kept in memory, and
//! a cycle is no harder than a chain.

#[cfg(feature = "masks")]
mod design;
#[cfg(feature = "masks")]
mod domain;
#[cfg(feature = "masks")]
mod generator;
#[cfg(feature = "masks")]
mod joins;
#[cfg(feature = "masks")]
mod keys;
#[cfg(feature = "masks")]
mod rules;
mod spec;
#[cfg(all(test, feature = "masks"))]
mod tests;

#[cfg(feature = "masks")]
pub use generator::Generator;
pub use spec::{GenerateSpec, Maker, Values};

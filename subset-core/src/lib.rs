//! Plans referentially intact subsets of relational databases, with no I/O.

pub mod convert;
mod definition;
mod dialect;
mod error;
mod literal;
mod query;
pub mod replication;
mod schema;
mod spec;
#[cfg(feature = "suggest")]
pub mod suggest;
mod transact;
mod value;
pub mod verification;

pub use definition::{Definition, Phase, Statement};
pub use dialect::Dialect;
pub use error::{Error, Result};
pub use query::Query;
pub use schema::{
    Check, Column, Enforcement, Generation, Index, Kind, Reference, Schema, Table, TableName,
};
pub use spec::{
    Filters, Follow, Mode, ReferenceSpec, Spec, StartKey, TableRows, TableSpec, Triggers,
};
pub use value::{Rows, Value};

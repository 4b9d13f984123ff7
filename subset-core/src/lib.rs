//! Plans referentially intact subsets of relational databases, with no I/O.

pub mod convert;
mod definition;
mod dialect;
mod error;
mod graph;
mod literal;
mod order;
mod plan;
mod predicate;
mod query;
mod render;
pub mod replication;
mod schema;
mod select;
mod spec;
#[cfg(feature = "suggest")]
pub mod suggest;
mod transact;
mod value;
pub mod verification;

pub use definition::{Definition, Phase, Statement};
pub use dialect::Dialect;
pub use error::{Error, Result};
pub use order::{HeldBack, LoadGroup, LoadOrder, SelfReferences};
pub use plan::{Choice, Plan, Role};
pub use predicate::check_predicate;
pub use query::Query;
pub use render::{
    RenderedFill, RenderedPlan, RenderedReference, RenderedStep, RenderedTable, TextCheck,
};
pub use schema::{
    Check, Column, Enforcement, Generation, Index, Kind, Reference, Schema, Table, TableName,
};
pub use select::{Count, KeySet, Output, Selection, Selector, Tally};
pub use spec::{
    Filters, Follow, Mode, ReferenceSpec, Spec, StartKey, TableRows, TableSpec, Triggers,
};
pub use value::{Rows, Value};

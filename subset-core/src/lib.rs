//! Plans referentially intact subsets of relational databases, with no I/O.
//!
//! A [`Schema`] and a [`Spec`] give a [`Plan`]. The `subset-drivers` crate runs plans on real
//! databases; this crate alone serves a program that has a database layer of its own.
//!
//! ```
//! use subset_core::{Column, Dialect, Kind, Output, Plan, Reference, Rows, Schema, Spec, Table};
//!
//! let (id, customer) = (Column::new("id", Kind::BIGINT), Column::new("customer", Kind::BIGINT));
//! let schema = Schema::new()
//!     .table(Table::new("customers").column(id.clone()).primary_key(["id"]))
//!     .table(Table::new("orders").column(id.clone()).column(customer).primary_key(["id"]))
//!     .reference(Reference::new("orders", ["customer"], "customers", ["id"]));
//! let plan = Plan::new(&schema, &Spec::new().filter("customers", "id < 3"))?;
//!
//! // As SQL that stands alone, with the order of the inserts:
//! let rendered = plan.render(Dialect::Postgres)?;
//! assert!(rendered.tables[1].sql.as_ref().is_some_and(|sql| sql.starts_with("WITH")));
//! assert_eq!(rendered.load_order[0].tables, ["customers".into()]);
//!
//! // Or by key sets, which also works where the chosen rows depend on one another in a cycle:
//! let mut selector = plan.selector(Dialect::Sqlite)?;
//! while let Some((_table, query)) = selector.next_query() {
//!     let mut rows = Rows::new(query.columns.clone());
//!     rows.extend([1.into(), 2.into()]); // What your database answers to `query.sql`.
//!     selector.feed(&rows)?;
//! }
//! assert_eq!(
//!     selector.finish()?.statements(1, &[Output::Column(&id)]),
//!     ["SELECT `id` FROM `orders` WHERE `customer` IN (1,2)"],
//! );
//! # Ok::<(), subset_core::Error>(())
//! ```

pub mod convert;
mod definition;
mod dialect;
mod error;
mod graph;
mod literal;
#[cfg(feature = "masks")]
mod makers;
pub mod mask;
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
pub mod synthetic;
mod transact;
mod value;
pub mod verification;

pub use definition::{Definition, Phase, Statement};
pub use dialect::Dialect;
pub use error::{Error, Result};
pub use mask::Mask;
pub use order::{HeldBack, LoadGroup, LoadOrder, SelfReferences};
pub use plan::{Choice, Plan, Role};
pub use predicate::check_predicate;
pub use query::Query;
pub use render::{
    RenderedFill, RenderedPlan, RenderedReference, RenderedStep, RenderedTable, TextCheck,
};
pub use schema::{
    Check, Column, Enforcement, Feed, Generation, Index, Kind, Reference, Schema, Table, TableName,
};
pub use select::{Count, KeySet, Output, Selection, Selector, Tally};
pub use spec::{
    Filters, Follow, Mode, ReferenceSpec, Spec, StartKey, TableRows, TableSpec, Triggers,
};
pub use synthetic::{GenerateSpec, Maker, Values};
pub use value::{Rows, Value};

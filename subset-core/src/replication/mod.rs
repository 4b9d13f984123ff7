//! Plans the merge of rows into a database that has its own.
//!
//! A [`ReplicationPlan`] says how each table's rows are found, numbered and remapped, and in what
//! order. [`MergeSql`] renders its steps as joins between the target's tables and staging tables.

mod plan;
mod remapping;
mod settings;
mod spec;
mod sql;
#[cfg(test)]
mod tests;

pub use plan::{
    Dependent, Group, Link, MergeReference, Numbering, Parent, ReplicationPlan, Search, TableMerge,
};
pub use spec::ReplicateSpec;
pub use sql::{Contents, Finding, MergeSql, Scratch, TableSql};

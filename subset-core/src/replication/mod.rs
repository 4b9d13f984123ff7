//! Plans the merge of rows into a database that has its own.

mod spec;

pub use spec::ReplicateSpec;

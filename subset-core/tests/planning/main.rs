//! The planner, with no database.

mod errors;
mod fixtures;
mod load_order;
mod shapes;
mod snapshots;

//! Rows on their way between real engines: directly, through an archive, and through a SQL script
//! that the engine's own client loads.
//!
//! The clients block their test, so each test needs a second thread on which connections can close.

mod datasets;
mod engine;
mod scripts;
mod typed;
mod types;

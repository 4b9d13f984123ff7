//! What is particular to PostgreSQL, on real servers. `psql` sets each case up and judges it.
#![cfg(unix)]

mod cluster;
mod connecting;
mod definitions;
mod existing;
mod faults;
mod lending;
mod reading;
mod support;
mod values;

//! Archives written from, and loaded into, SQLite.

#[cfg(feature = "s3")]
mod bucket;
mod faults;
mod hand_written;
mod round_trip;
mod support;
mod writing;

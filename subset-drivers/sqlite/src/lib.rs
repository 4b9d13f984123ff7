//! The SQLite driver of subset.

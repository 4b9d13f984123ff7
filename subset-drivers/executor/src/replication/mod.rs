//! Merges rows into a database that has its own.

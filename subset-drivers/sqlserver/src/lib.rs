//! The SQL Server driver of subset.

//! The PostgreSQL driver of subset.

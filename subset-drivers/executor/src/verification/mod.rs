//! Checks a database as it stands.

//! Schemas across engines.

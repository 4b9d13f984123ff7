//! Values across engines.

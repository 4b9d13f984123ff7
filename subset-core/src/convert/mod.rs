//! Values and types across engines.

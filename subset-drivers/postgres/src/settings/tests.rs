//! Connection strings as people write them.

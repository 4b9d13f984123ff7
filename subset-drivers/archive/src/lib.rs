//! NDJSON archives as a source and a target of subset.

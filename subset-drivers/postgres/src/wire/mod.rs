//! Rows in and out of the server, always through `COPY`.

pub mod format;
pub mod read;
pub mod text;
pub mod write;

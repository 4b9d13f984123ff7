//! Throwaway databases, fixtures and the driver conformance suite of subset.

#[cfg(feature = "conformance")]
pub mod conformance;
mod server;

pub use server::Server;

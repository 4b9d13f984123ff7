//! Throwaway databases, fixtures and the driver conformance suite of subset.

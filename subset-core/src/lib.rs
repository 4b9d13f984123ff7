//! Plans referentially intact subsets of relational databases, with no I/O.

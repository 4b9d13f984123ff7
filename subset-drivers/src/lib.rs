//! Copy a referentially intact slice of a relational database, or merge one into another.

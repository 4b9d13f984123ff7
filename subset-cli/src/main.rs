//! The subset command: copy a referentially intact slice of a relational database.
fn main() {}

//! A statement that returns rows.

use std::{fmt, sync::Arc};

use crate::{Column, Kind};

/// One `SELECT`, with no parameters, and the columns that it returns.
#[derive(Clone)]
#[non_exhaustive]
pub struct Query {
    /// The statement. It may hold key values, so keep it out of logs.
    pub sql: String,
    /// One entry for each output, in order. Its kind says how to decode that output.
    pub columns: Arc<[Column]>,
}

impl Query {
    /// A query that returns these columns.
    pub fn new(sql: impl Into<String>, columns: impl Into<Arc<[Column]>>) -> Self {
        Self { sql: sql.into(), columns: columns.into() }
    }

    /// A query that returns `width` integers in each row, such as counts.
    pub fn integers(sql: impl Into<String>, width: usize) -> Self {
        Self::new(
            sql,
            (0..width)
                .map(|index| Column::new(format!("n{index}"), Kind::BIGINT))
                .collect::<Vec<_>>(),
        )
    }
}

impl fmt::Debug for Query {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Query({} bytes, {} columns)", self.sql.len(), self.columns.len())
    }
}

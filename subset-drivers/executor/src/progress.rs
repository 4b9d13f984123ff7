//! What a run says as it advances.

use subset_core::TableName;

/// A step of a run. Tables may overlap, so their events may interleave.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// Reading the catalogues and planning.
    Planning,
    /// Fetching the keys of a table's chosen rows.
    Choosing {
        /// The table.
        table: TableName,
    },
    /// Every check has passed, and writing starts.
    Loading {
        /// The number of tables to write.
        tables: usize,
        /// A guess at the number of rows in all.
        expected_rows: Option<u64>,
    },
    /// One more batch has gone to the target.
    Rows {
        /// The table.
        table: TableName,
        /// The number of rows in the batch.
        rows: u64,
    },
    /// All of a table's rows are in.
    TableLoaded {
        /// The table.
        table: TableName,
        /// The number of rows inserted.
        rows: u64,
    },
    /// Building indexes, checking constraints and committing.
    Finishing,
}

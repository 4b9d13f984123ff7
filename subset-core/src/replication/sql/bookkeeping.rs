//! The names of the columns that staging tables have beside the user's.

use crate::replication::ReplicationPlan;

/// Names that no column of the plan's tables has. They need no quotes.
#[derive(Clone, Debug)]
pub(super) struct Bookkeeping {
    prefix: String,
    /// A source row's place in its table, from 0.
    pub row_column: String,
    /// Its position among [`Contents::shapes`](super::Contents::shapes).
    pub shape_column: String,
    /// The round in which it was found. In a link, NULL marks a parent that was not.
    pub round_column: String,
    /// Its [`Finding`](super::Finding).
    pub finding_column: String,
}

impl Bookkeeping {
    pub fn new(plan: &ReplicationPlan) -> Self {
        let columns = plan.tables.iter().flat_map(|merge| &merge.table.columns);
        // Most engines ignore the letter case of a column's name.
        let taken: Vec<_> = columns.map(|column| column.name.to_lowercase()).collect();
        let (mut prefix, mut number) = ("subset_".to_owned(), 1);
        while taken.iter().any(|name| name.starts_with(&prefix)) {
            number += 1;
            prefix = format!("subset{number}_");
        }
        Self {
            row_column: format!("{prefix}row"),
            shape_column: format!("{prefix}shape"),
            round_column: format!("{prefix}round"),
            finding_column: format!("{prefix}finding"),
            prefix,
        }
    }

    /// The column that marks the rows which pass the predicate of this setting.
    pub fn flag(&self, setting: &str) -> String {
        format!("{}{setting}", self.prefix)
    }

    /// The same for a reference's `when`.
    pub fn when_flag(&self, reference: usize) -> String {
        self.flag(&format!("when_{reference}"))
    }
}

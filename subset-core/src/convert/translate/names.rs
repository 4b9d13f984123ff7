//! Names for indexes and foreign keys that are free, and short enough for every engine.

use std::collections::HashSet;

use crate::{Schema, TableName};

/// PostgreSQL's limit, and the lowest.
const LONGEST_BYTES: usize = 63;

/// The names in use. One namespace that ignores case is strict enough for every engine.
pub(super) struct Names(HashSet<(Option<String>, String)>);

impl Names {
    pub(super) fn new(schema: &Schema) -> Self {
        Self(
            schema
                .tables
                .iter()
                .map(|table| (table.name.schema.clone(), table.name.name.to_lowercase()))
                .collect(),
        )
    }

    /// Takes `given` if it mentions the table, and so is unlikely to be in use among tables that
    /// this translation does not see. Other names get the table's in front.
    pub(super) fn take(
        &mut self,
        table: &TableName,
        given: &str,
        columns: &[String],
        suffix: &str,
    ) -> String {
        let lower = given.to_lowercase();
        let wanted = if given.is_empty() || lower.starts_with("sqlite_") {
            format!("{}_{}_{suffix}", table.name, columns.join("_"))
        } else if lower.contains(&table.name.to_lowercase()) {
            given.to_owned()
        } else {
            format!("{}_{given}", table.name)
        };
        let mut ending = String::new();
        for attempt in 2u64.. {
            let stem =
                wanted[..wanted.floor_char_boundary(LONGEST_BYTES - ending.len())].trim_end();
            let name = format!("{stem}{ending}");
            if self.0.insert((table.schema.clone(), name.to_lowercase())) {
                return name;
            }
            ending = format!("_{attempt}");
        }
        unreachable!("there are fewer names than numbers")
    }
}

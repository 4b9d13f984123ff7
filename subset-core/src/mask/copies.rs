//! Refuses a mask whose real values a trigger has copied into a column that would go out as it is.

use std::mem::discriminant;

use super::Masks;
use crate::{Error, Kind, Result, Schema};

impl Masks {
    /// `is_read` says whether any of a table's rows may be copied.
    pub(crate) fn check_copies(
        &self,
        schema: &Schema,
        is_read: impl Fn(usize) -> bool,
    ) -> Result<()> {
        for (position, table) in schema.tables.iter().enumerate() {
            let masked = self.of(position).filter_map(|entry| table.get(&entry.about.column));
            for (origin, feed) in
                masked.flat_map(|it| table.feeds.iter().map(move |feed| (it, feed)))
            {
                let fed = schema.tables.iter().position(|it| it.name == feed.table);
                let Some(fed) = fed.filter(|&it| is_read(it) && feed.read.contains(&origin.name))
                else {
                    continue;
                };
                let open: Vec<_> = (schema.tables[fed].columns.iter().enumerate())
                    .filter(|(at, column)| {
                        feed.written.contains(&column.name)
                            && can_hold(&column.kind, &origin.kind)
                            && !self.is_settled((fed, *at))
                    })
                    .map(|(at, _)| schema.column_name((fed, at)))
                    .collect();
                if !open.is_empty() {
                    return Err(Error::conflict(
                        format!("{}.{}", table.name, origin.name),
                        format!(
                            "it is masked, but the trigger {} may have copied its real values into {}",
                            feed.trigger,
                            open.join(", ")
                        ),
                        "give each a `mask`, list it in its table's `safe`, or give that table rows = \"none\"",
                    ));
                }
            }
        }
        Ok(())
    }
}

/// A number holds only a number, and a date only a date. Text and the like hold anything.
fn can_hold(copy: &Kind, origin: &Kind) -> bool {
    use Kind::{Boolean, Date, Decimal, Enum, Float, Instant, Integer, Time, Timestamp, Uuid};
    match copy {
        _ if *origin == Kind::Any => true,
        Integer { .. } | Decimal { .. } | Float { .. } => {
            matches!(origin, Integer { .. } | Decimal { .. } | Float { .. })
        }
        Date | Timestamp { .. } | Instant { .. } => {
            matches!(origin, Date | Timestamp { .. } | Instant { .. })
        }
        Boolean | Enum { .. } | Time { .. } | Uuid => discriminant(copy) == discriminant(origin),
        _ => true,
    }
}

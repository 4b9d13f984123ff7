//! Loads rows that refer to one another under live foreign keys.
//!
//! The server checks a foreign key at the end of the statement, so one statement with an `INSERT`
//! for each table loads any cycle. The rows wait for it in temporary tables or, if the role may not
//! make those, in the statement itself.

use std::sync::Arc;

use futures::TryStreamExt;
use subset_core::Column;
use subset_executor::{
    Error, Result,
    driver::{Batch, Input, InsertSelect},
};

use super::{staging::Scratch, values::Inline};
use crate::{
    connection::Connection,
    sql,
    wire::{
        text,
        write::{self, Destination, Statements},
    },
};

/// Well under the server's limit of 1 GB on a statement.
const MOST_INLINE_BYTES: usize = 256 << 20;

/// Reads `input`, and returns its number of rows and the inserts that store them.
pub async fn gather(
    connection: &Connection,
    scratch: Option<&Scratch>,
    mut input: Input<'_>,
) -> Result<(u64, Vec<InsertSelect>)> {
    let (table, all_columns, format) =
        (input.table.clone(), input.columns.clone(), input.format.clone());
    let mut count = 0;
    // One entry for each set of columns that the batches have: the rest take their defaults.
    let mut shapes: Vec<(Arc<[Column]>, Inline, Option<Destination>)> = Vec::new();
    while let Some(batch) = input.batches.try_next().await? {
        count += batch.row_count();
        let columns = match &batch {
            Batch::Rows(rows) => rows.columns(),
            Batch::Encoded { .. } => &all_columns,
        };
        let position = shapes.iter().position(|(other, ..)| write::same_names(other, columns));
        let position = position.unwrap_or_else(|| {
            let own = columns.iter().map(|column| {
                all_columns.iter().find(|own| own.name == column.name).unwrap_or(column)
            });
            shapes.push((own.cloned().collect(), Inline::default(), None));
            shapes.len() - 1
        });
        let (columns, inline, waiting) = &mut shapes[position];
        match (scratch, batch) {
            (Some(scratch), batch) => {
                let destination = match waiting {
                    Some(destination) => destination,
                    None => waiting
                        .insert(Destination::new(&scratch.create(connection, columns).await?)),
                };
                let batches = Box::pin(futures::stream::iter([Ok(batch)]));
                let piece = Input {
                    table: table.clone(),
                    columns: columns.clone(),
                    format: format.clone(),
                    batches,
                };
                write::copy(connection, destination, piece, Statements::Several).await?;
            }
            (None, Batch::Rows(rows)) => inline.push_rows(&rows),
            (None, Batch::Encoded { bytes, .. }) => {
                String::from_utf8_lossy(&bytes)
                    .split_terminator('\n')
                    .for_each(|line| inline.push(text::fields(line)));
            }
        }
        if inline.bytes() > MOST_INLINE_BYTES {
            return Err(Error::unsupported(
                format!(
                    "{table} is in a cycle of required references, and has over 256 MB of rows"
                ),
                "grant this role TEMPORARY on the target database",
            ));
        }
    }
    let inserts = shapes.into_iter().map(|(columns, inline, waiting)| InsertSelect {
        table: table.clone(),
        select: match waiting {
            Some(waiting) => {
                format!("SELECT {} FROM {}", sql::column_list(&columns), waiting.table)
            }
            None => inline.select(&columns),
        },
        columns: columns.to_vec(),
    });
    Ok((count, inserts.collect()))
}

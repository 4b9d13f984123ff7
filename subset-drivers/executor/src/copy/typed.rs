//! Reads one table's chosen rows into a caller's own type, with no target.

use async_stream::try_stream;
use futures::{TryStreamExt, stream::BoxStream};
use serde::de::DeserializeOwned;
use subset_core::{Plan, Spec};

use super::{
    choice::{Chosen, Reading},
    deserialize::deserialize,
    summary::Summary,
};
use crate::{CopyOptions, Database, Error, Result, pairing::ColumnPairs};

/// Streams the rows of `table` that a copy with this spec would write, masks and NULLs included.
///
/// A struct or a map takes columns by name, and a tuple takes all of them in order. Decimals, dates
/// and UUIDs are text, spelled as [`Kind`](subset_core::Kind) says; a decimal can also fill a number,
/// and a JSON column any type. Each call reads a snapshot of its own, which ends with the stream.
///
/// Of the `options`, it uses the mask key and the progress listener.
///
/// # Errors
///
/// The stream ends after its first error: those of [`count`](crate::count), or [`Error::Row`].
pub fn read_rows<'a, T: DeserializeOwned + Send + 'a>(
    source: &'a dyn Database,
    spec: &'a Spec,
    table: &'a str,
    options: &'a CopyOptions,
) -> BoxStream<'a, Result<T>> {
    Box::pin(try_stream! {
        let source = source.source().await?;
        let plan = Plan::new(&source.schema().await?, spec)?;
        let (schema, table) = (plan.schema(), plan.schema().find(table)?);
        let position = schema.tables.iter().take_while(|other| other.name != table.name).count();
        let chosen = Chosen::new(&*source, &plan, options, &mut Summary::new(&plan, options)).await?;
        let columns = ColumnPairs::new(&*source, schema.dialect, table, table, None)?;
        let mut batches = chosen.read(position, &columns, Reading::default());
        while let Some(batch) = batches.try_next().await? {
            let rows = batch.into_rows()?;
            for row in 0..rows.len() {
                yield deserialize(&rows, row).map_err(|error| Error::Row { table: table.name.clone(), problem: error.to_string() })?;
            }
        }
    })
}

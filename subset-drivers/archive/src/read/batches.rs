//! From a file's rows to batches. Rows that lack a key go in batches that lack its column.

use std::collections::BTreeMap;

use subset_core::{Column, Dialect, Generation, Rows};
use subset_executor::{Result, driver::Read};

use super::{
    DataFile,
    cell::Conversion,
    lines::{Line, Lines},
    object::Keys,
};

/// Rows keep the file's order, in which a counter numbers them, until their set of keys has changed
/// this often. After that they are gathered by their keys, since each batch costs a round trip.
const CHANGES_IN_ORDER: usize = 1000;

/// The most batches that are gathered at once.
const MOST_WAITING: usize = 64;

/// Reads the whole file, and hands each batch to `send` for as long as that returns `true`.
pub(super) fn read(
    mut lines: Lines,
    file: &DataFile,
    read: &Read,
    written_by: Option<Dialect>,
    mut send: impl FnMut(Rows) -> bool,
) -> Result<()> {
    let columns: Vec<(Option<usize>, Conversion<'_>)> =
        (read.columns.iter().zip(&*read.destination))
            .map(|(source, destination)| {
                let is_verbatim = file.verbatim.contains(&source.name);
                let key = file.keys.iter().position(|key| *key == source.name);
                (key, Conversion::new(source, destination, is_verbatim, written_by, read.engine))
            })
            .collect();
    let mut send = |rows: Rows| rows.is_empty() || send(rows);
    let (mut keys, mut members, mut scratch) = (Keys::new(&file.keys), Vec::new(), Vec::new());
    let mut waiting: BTreeMap<Vec<bool>, Rows> = BTreeMap::new();
    let mut present = vec![true; columns.len()];
    let mut rows = Rows::new(read.destination.clone());
    let mut changes = 0;

    while let Some(line) = lines.next_row(&mut members)? {
        let same_keys = keys.match_row(&line, &members, |offset, name| {
            let problem = format!(
                "the key {name:?} is not a column of {} in the manifest; correct or remove it",
                read.table
            );
            Err(line.error(offset, problem))
        })?;
        let member = |key: &Option<usize>| {
            key.and_then(|key| keys.members()[key]).map(|number| &members[number])
        };
        let now_present = || columns.iter().map(|(key, _)| member(key).is_some());
        if !same_keys && !now_present().eq(present.iter().copied()) {
            waiting.insert(std::mem::replace(&mut present, now_present().collect()), rows);
            changes += 1;
            let must_flush = changes <= CHANGES_IN_ORDER || waiting.len() > MOST_WAITING;
            if must_flush && !std::mem::take(&mut waiting).into_values().all(&mut send) {
                return Ok(());
            }
            rows = match waiting.remove(&present) {
                Some(rows) => rows,
                None => Rows::new(given_columns(&line, &read.destination, &present)?),
            };
        }
        for (key, conversion) in &columns {
            let Some(value) = member(key).map(|member| member.value.clone()) else { continue };
            rows.push(conversion.convert(&line.text[value.clone()], &mut scratch).map_err(
                |problem| {
                    line.error(
                        value.start,
                        format!("column {}: {problem}", conversion.destination.name),
                    )
                },
            )?);
        }
        if rows.is_full() && !send(rows.take()) {
            return Ok(());
        }
    }
    waiting.into_values().chain([rows]).all(send);
    Ok(())
}

/// The columns that a row gives, if the others can do without a value.
fn given_columns(line: &Line<'_>, columns: &[Column], present: &[bool]) -> Result<Vec<Column>> {
    let mut given = Vec::new();
    for (column, &is_present) in columns.iter().zip(present) {
        if is_present {
            given.push(column.clone());
        } else if !column.nullable
            && column.default.is_none()
            && column.generation == Generation::None
        {
            let problem = format!(
                "the row has no key for column {}, which is NOT NULL and has no default",
                column.name
            );
            return Err(line.error(0, problem));
        }
    }
    if given.is_empty() {
        return Err(line.error(0, "the row has no value for any column that can be written"));
    }
    Ok(given)
}

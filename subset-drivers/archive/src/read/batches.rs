//! From a file's rows to batches. Rows that lack a key go in batches that lack its column.

use std::collections::BTreeMap;

use subset_core::{Column, Dialect, Generation, Rows, Value};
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
    open: impl Fn() -> Result<Lines>,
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
    let mut counters = read.omissions.counters.clone();
    // For each counter column that is numbered here, the last number taken.
    let mut numbers: Vec<Option<i64>> = vec![None; columns.len()];
    let mut lines = open()?;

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
        for ((key, conversion), number) in columns.iter().zip(&mut numbers).filter(|_| !same_keys) {
            let counter = counters.iter().position(|it| it.0 == conversion.destination.name);
            if let (Some(counter), Some(key), None) = (counter, key, member(key)) {
                let (_, kept) = counters.swap_remove(counter);
                *number = highest(open()?, file, *key, conversion)?.filter(|&it| it > kept);
            }
        }
        let now_present = || {
            let each = columns.iter().zip(&numbers);
            each.map(|((key, _), number)| member(key).is_some() || number.is_some())
        };
        if !same_keys && !now_present().eq(present.iter().copied()) {
            waiting.insert(std::mem::replace(&mut present, now_present().collect()), rows);
            changes += 1;
            let must_flush = changes <= CHANGES_IN_ORDER || waiting.len() > MOST_WAITING;
            if must_flush && !std::mem::take(&mut waiting).into_values().all(&mut send) {
                return Ok(());
            }
            rows = match waiting.remove(&present) {
                Some(rows) => rows,
                None => Rows::new(given_columns(&line, read, &present)?),
            };
        }
        for ((key, conversion), number) in columns.iter().zip(&mut numbers) {
            let Some(value) = member(key).map(|member| member.value.clone()) else {
                if let Some(number) = number {
                    *number = number.saturating_add(1);
                    rows.push(Value::Int(*number));
                }
                continue;
            };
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

/// The highest integer that any row has under a key. A value that does not fit is reported when
/// its row is loaded.
fn highest(
    mut lines: Lines,
    file: &DataFile,
    key: usize,
    conversion: &Conversion<'_>,
) -> Result<Option<i64>> {
    let (mut keys, mut members, mut highest) = (Keys::new(&file.keys), Vec::new(), None);
    while let Some(line) = lines.next_row(&mut members)? {
        keys.match_row(&line, &members, |_, _| Ok(()))?;
        let Some(member) = keys.members()[key] else { continue };
        let json = &line.text[members[member].value.clone()];
        if let Ok(Value::Int(number)) = conversion.convert(json, &mut Vec::new()) {
            highest = highest.max(Some(number));
        }
    }
    Ok(highest)
}

/// The columns that a row gives, if the others can do without a value.
fn given_columns(line: &Line<'_>, read: &Read, present: &[bool]) -> Result<Vec<Column>> {
    let mut given = Vec::new();
    for (column, &is_present) in read.destination.iter().zip(present) {
        if is_present {
            given.push(column.clone());
        } else if !read.omissions.any_column
            && !column.nullable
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

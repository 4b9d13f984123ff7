//! Reads rows back for people: the difference of a dry run, the mapping, and a key in an error.

use subset_core::{Column, Kind, Rows, Value, replication::Scratch};

use super::{
    Action, ColumnChange, KeyMapping, MappedKey, RowChange,
    run::{Run, place},
};
use crate::Result;

/// The most characters of a value that are shown.
const SHOWN_CHARACTERS: usize = 80;

type Cell<'a> = (&'a Column, Value<'a>);

impl Run<'_> {
    /// These columns of the source's row at this place, as `title = 'Blue'`.
    pub async fn describe(&self, table: usize, columns: &[String], row: u64) -> Result<String> {
        let batches = self.fetch(table, self.sql.table(table).show_row(columns, row)).await?;
        Ok(name(cells(&batches).flatten()))
    }

    /// Counts the updates, and notes the first changes of each sort.
    pub async fn preview(&mut self) -> Result<()> {
        for group in &self.plan.groups {
            self.update(group).await?;
        }
        let limit = self.options.shown_rows;
        for table in self.tables_with(Scratch::Rows).into_iter().filter(|_| limit > 0) {
            let (sql, counts) = (self.sql.table(table), self.reports[table].counts);
            let (key, mut changes) = (sql.shown_key(), Vec::new());
            if counts.created > 0 {
                for row in cells(&self.fetch(table, sql.show_created(limit)).await?) {
                    let shape = integer(&row[0].1).unwrap_or_default();
                    let given =
                        row[1..].iter().filter(|(column, _)| sql.stores(shape, &column.name));
                    changes.push(whole_row(Action::Create, key, given.cloned().collect()));
                }
            }
            if counts.updated > 0 {
                let batches = self.fetch(table, sql.show_updated(limit)).await?;
                changes.extend(cells(&batches).map(|row| updated_row(key.len(), &row)));
            }
            if counts.deleted > 0 {
                let batches = self.fetch(table, sql.show_deleted(limit)).await?;
                changes.extend(cells(&batches).map(|row| whole_row(Action::Delete, key, row)));
            }
            self.reports[table].changes = changes;
        }
        Ok(())
    }

    /// Notes the old and new key of each found or created row.
    pub async fn map_keys(&mut self) -> Result<()> {
        for (table, merge) in self.plan.tables.iter().enumerate() {
            let columns = merge.own_key().to_vec();
            if columns.is_empty() || !columns.iter().all(|name| merge.column(name).is_writable()) {
                continue;
            }
            self.prepare(Scratch::Found(table)).await?;
            let mut keys = Vec::new();
            for query in self.sql.table(table).mapping() {
                for row in self.fetch(table, query).await?.iter().flat_map(Rows::iter) {
                    let mut values = row.map(Value::into_owned);
                    let row = values.next().as_ref().and_then(integer);
                    let old = values.by_ref().take(columns.len()).collect();
                    keys.push((row, MappedKey { old, new: values.collect() }));
                }
            }
            keys.sort_by_key(|(row, _)| *row);
            let keys = keys.into_iter().map(|(_, key)| key).collect();
            self.reports[table].mapping = Some(KeyMapping { columns, keys });
        }
        Ok(())
    }
}

fn integer(value: &Value<'_>) -> Option<usize> {
    match value {
        Value::Int(number) => place(Some(*number)),
        _ => None,
    }
}

fn cells(batches: &[Rows]) -> impl Iterator<Item = Vec<Cell<'_>>> {
    batches.iter().flat_map(|rows| rows.iter().map(|row| rows.columns().iter().zip(row).collect()))
}

fn whole_row(action: Action, key: &[String], row: Vec<Cell<'_>>) -> RowChange {
    let (key, others): (Vec<_>, Vec<_>) =
        row.into_iter().partition(|(column, _)| key.contains(&column.name));
    let change = |cell: &Cell<'_>| {
        let value = Some(show(cell, 0));
        let (old, new) = if action == Action::Delete { (value, None) } else { (None, value) };
        ColumnChange { column: cell.0.name.clone(), old, new }
    };
    RowChange { action, key: name(key), columns: others.iter().map(change).collect() }
}

/// `row` has the key, then the old values, then the new.
fn updated_row(key_width: usize, row: &[Cell<'_>]) -> RowChange {
    let (key, values) = row.split_at(key_width);
    let (old, new) = values.split_at(values.len() / 2);
    let change = |(old, new): (&Cell<'_>, &Cell<'_>)| {
        // As text, so that NaN equals itself.
        let [before, after] = [old, new].map(|(_, value)| value.to_string());
        let shared = before.chars().zip(after.chars()).take_while(|(a, b)| a == b).count();
        // Long values are shown from shortly before the place where they part.
        let start = if shared < SHOWN_CHARACTERS { 0 } else { shared - SHOWN_CHARACTERS / 4 };
        (before != after || old.1.is_null() != new.1.is_null()).then(|| ColumnChange {
            column: old.0.name.clone(),
            old: Some(show(old, start)),
            new: Some(show(new, start)),
        })
    };
    let columns = old.iter().zip(new).filter_map(change).collect();
    RowChange { action: Action::Update, key: name(key.to_vec()), columns }
}

fn name<'a>(key: impl IntoIterator<Item = Cell<'a>>) -> String {
    let part = |cell: Cell<'_>| format!("{} = {}", cell.0.name, show(&cell, 0));
    key.into_iter().map(part).collect::<Vec<_>>().join(", ")
}

/// A value from its character at `start`, on one line and with nothing that a terminal would obey.
fn show((column, value): &Cell<'_>, start: usize) -> String {
    let text = value.to_string();
    let mut rest = text.chars().skip(start);
    let mut shown = String::from(if start > 0 { "…" } else { "" });
    for character in rest.by_ref().take(SHOWN_CHARACTERS) {
        match character {
            control if control.is_control() => shown.extend(control.escape_default()),
            plain => shown.push(plain),
        }
    }
    shown.extend(rest.next().map(|_| '…'));
    let is_number = matches!(column.kind, Kind::Integer { .. } | Kind::Decimal { .. });
    if matches!(value, Value::Text(_)) && !is_number { format!("'{shown}'") } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_value_is_shown_where_it_changes() {
        let (id, note) = (Column::new("id", Kind::BIGINT), Column::new("note", Kind::TEXT));
        let [old, new] = ["a\n", "b\x1b"].map(|end| Value::from("x".repeat(500) + end));
        let change = updated_row(1, &[(&id, 7.into()), (&note, old), (&note, new)]);
        let start = "x".repeat(20);
        assert_eq!(
            change.to_string(),
            format!(r"~ id = 7: note '…{start}a\n' -> '…{start}b\u{{1b}}'")
        );
    }
}

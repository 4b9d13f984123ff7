//! Queries that read rows back for errors, dry runs and the mapping of keys.

use super::{Bookkeeping, Scratch, TableSql, values::filter};
use crate::{Column, Dialect, Kind, Query};

/// A column of a result, and the expression that gives it.
type Output = (Column, String);

impl TableSql<'_> {
    /// These columns of the source's row at this place.
    pub fn show_row(&self, columns: &[String], row: u64) -> Query {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let from = format!("{}\nWHERE s.{row_column} = {row}", self.staged("", []));
        self.show(self.outputs(columns, |name| self.at("s", name)), &from, None, None)
    }

    /// The first rows to be inserted: each one's shape, and then its writable columns.
    pub fn show_created(&self, limit: usize) -> Query {
        let Bookkeeping { row_column, shape_column, .. } = self.bookkeeping;
        let names: Vec<_> = self.writable().map(|column| column.name.clone()).collect();
        let mut outputs =
            vec![(Column::new(shape_column, Kind::BIGINT), format!("s.{shape_column}"))];
        outputs.extend(self.outputs(&names, |name| self.stored(name)));
        let from = self.staged(&self.with_new(), self.stored_from(&names));
        self.show(outputs, &from, Some(format!("s.{row_column}")), Some(limit))
    }

    /// The columns by which a row of the target is named.
    pub fn shown_key(&self) -> &[String] {
        match self.merge.own_key() {
            [] => &self.merge.settings.key,
            own => own,
        }
    }

    /// The first rows to be updated: the [key](Self::shown_key), the updated columns as they are,
    /// and the same as they would be.
    pub fn show_updated(&self, limit: usize) -> Query {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let before = [self.shown_key(), &self.merge.updated].concat();
        let mut outputs = self.outputs(&before, |name| self.at("t", name));
        outputs.extend(self.outputs(&self.merge.updated, |name| self.updated(name)));
        self.show(outputs, &self.updated_rows(&[]), Some(format!("s.{row_column}")), Some(limit))
    }

    /// The writable columns of the first rows to be deleted.
    pub fn show_deleted(&self, limit: usize) -> Query {
        let names: Vec<_> = self.writable().map(|column| column.name.clone()).collect();
        let from = format!("{} AS t\nWHERE {}", self.target(), self.is_doomed());
        let order = self.merge.own_key().first().map(|name| self.at("t", name));
        self.show(self.outputs(&names, |name| self.at("t", name)), &from, order, Some(limit))
    }

    /// Queries that give each found or created row's place, its old key and its new key.
    pub fn mapping(&self) -> Vec<Query> {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let key = self.merge.own_key();
        let query = |from: String, condition: String, new: &dyn Fn(&String) -> String| {
            let mut outputs =
                vec![(Column::new(row_column, Kind::BIGINT), format!("s.{row_column}"))];
            outputs.extend(self.outputs(key, |name| self.at("s", name)));
            outputs.extend(self.outputs(key, new));
            self.show(outputs, &(from + &filter([condition, self.none_null(key)])), None, None)
        };
        let mut queries = Vec::new();
        if self.has(Scratch::Found) {
            let from = self.staged(&self.with_found(), []);
            queries.push(query(from, self.counts(), &|name| self.at("f", name)));
        }
        if self.has(Scratch::New) {
            let from = self.staged(&self.with_new(), self.providers(key));
            queries.push(query(from, super::compare::all([]), &|name| self.remapped(name)));
        }
        queries
    }

    fn outputs(&self, columns: &[String], value: impl Fn(&String) -> String) -> Vec<Output> {
        columns.iter().map(|name| (self.merge.column(name).clone(), value(name))).collect()
    }

    /// The values pass through a derived table, where each is a column that drivers can read.
    fn show(
        &self,
        outputs: Vec<Output>,
        from: &str,
        order: Option<String>,
        limit: Option<usize>,
    ) -> Query {
        let (mut inner, mut outer, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        for (position, (column, value)) in outputs.into_iter().enumerate() {
            let name = format!("c{position}");
            inner.push(format!("{value} AS {name}"));
            outer.push(self.dialect.readable(&Column { name, ..column.clone() }));
            columns.push(column);
        }
        inner.extend(order.as_ref().map(|order| format!("{order} AS place")));
        let order = if order.is_some() { " ORDER BY place" } else { "" };
        let (top, limit) = match limit.map(|limit| limit.min(i32::MAX as usize)) {
            None => Default::default(),
            Some(limit) if self.dialect == Dialect::SqlServer => {
                (format!("TOP {limit} "), String::new())
            }
            Some(limit) => (String::new(), format!(" LIMIT {limit}")),
        };
        let (inner, outer) = (inner.join(", "), outer.join(", "));
        let sql = format!(
            "SELECT {top}{outer} FROM (\nSELECT {inner}\nFROM {from}) AS shown{order}{limit}"
        );
        Query::new(sql, columns)
    }
}

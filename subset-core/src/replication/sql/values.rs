//! The pieces that statements share: a row's references, its links and its remapped values.

use super::{
    Bookkeeping, Scratch, TableSql,
    compare::{FALSE, TRUE, all, any, as_child, case, not, same_key},
    scratch,
};
use crate::replication::{Parent, plan::distinct};

impl TableSql<'_> {
    pub(super) fn at(&self, alias: &str, column: &str) -> String {
        format!("{alias}.{}", self.dialect.quote(column))
    }

    pub(super) fn target(&self) -> String {
        self.dialect.own_rows(&self.merge.table)
    }

    pub(super) fn scratch(&self, sort: fn(usize) -> Scratch) -> String {
        self.all.name(sort(self.position))
    }

    pub(super) fn has(&self, sort: fn(usize) -> Scratch) -> bool {
        self.all.has(sort(self.position))
    }

    /// Whether the row passed the predicate of this setting, if there is one.
    pub(super) fn passes(&self, setting: &str) -> String {
        match self.predicates().iter().find(|(name, ..)| *name == setting) {
            Some((_, flag, _)) => format!("s.{flag} IS NOT NULL"),
            None => TRUE.to_owned(),
        }
    }

    pub(super) fn may_be_null(&self, column: &String) -> bool {
        self.contents.with_nulls.contains(column)
            || self.contents.shapes.iter().any(|lacking| lacking.contains(column))
    }

    /// Whether the row has one of the shapes that `wanted` accepts.
    pub(super) fn has_shape(&self, wanted: impl Fn(&[String]) -> bool) -> String {
        let Bookkeeping { shape_column, .. } = self.bookkeeping;
        let shapes = self.contents.shapes.iter().enumerate();
        let shapes: Vec<_> =
            shapes.filter(|(_, it)| wanted(it)).map(|(shape, _)| shape.to_string()).collect();
        match shapes.len() {
            0 => FALSE.to_owned(),
            count if count == self.contents.shapes.len() => TRUE.to_owned(),
            _ => format!("s.{shape_column} IN ({})", shapes.join(", ")),
        }
    }

    /// Whether the row has a value for the column.
    pub(super) fn gives(&self, column: &String) -> String {
        self.has_shape(|lacking| !lacking.contains(column))
    }

    pub(super) fn none_null(&self, columns: &[String]) -> String {
        let columns = columns.iter().filter(|column| self.may_be_null(column));
        all(columns.map(|column| format!("{} IS NOT NULL", self.at("s", column))))
    }

    fn applies(&self, reference: usize) -> String {
        match self.merge.references[reference].reference.when {
            Some(_) => format!("s.{} IS NOT NULL", self.bookkeeping.when_flag(reference)),
            None => TRUE.to_owned(),
        }
    }

    /// Whether the row refers to a parent by this reference.
    pub(super) fn is_set(&self, reference: usize) -> String {
        let columns = &self.merge.references[reference].reference.columns;
        all([self.none_null(columns), self.applies(reference)])
    }

    pub(super) fn parent_was_found(&self, reference: usize) -> String {
        let Bookkeeping { round_column, .. } = self.bookkeeping;
        format!("l{reference}.{round_column} IS NOT NULL")
    }

    /// Whether each of these references is either not set or leads to a found row.
    pub(super) fn parents_were_found(&self, references: &[usize]) -> String {
        all(references.iter().map(|&it| any([not(self.is_set(it)), self.parent_was_found(it)])))
    }

    /// Whether the reference is set and has no parent.
    pub(super) fn dangles(&self, reference: usize) -> String {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let entry = &self.merge.references[reference];
        let missing = match &entry.parent {
            Parent::Link(_) => format!("l{reference}.{row_column} IS NULL"),
            Parent::Outside(parent) => {
                let equal = all(entry.reference.columns.iter().map(|name| {
                    let facing = entry.parent_column(name);
                    let mut value = self.at("p", facing);
                    if let Some(column) = parent.get(facing) {
                        value = as_child(self.dialect, column, self.merge.column(name), value);
                    }
                    format!("{value} = {}", self.remapped(name))
                }));
                let parent = self.dialect.own_rows(parent);
                format!("NOT EXISTS (SELECT 1 FROM {parent} AS p WHERE {equal})")
            }
        };
        all([self.is_set(reference), missing])
    }

    /// The old or new value of the parent's column that `column` faces in a linked reference.
    pub(super) fn linked(
        &self,
        reference: usize,
        column: &str,
        side: fn(usize) -> String,
    ) -> String {
        let entry = &self.merge.references[reference];
        let link = &self.plan.links[entry.link().expect("the reference has a link")];
        let facing = entry.parent_column(column);
        let position = link.columns.iter().position(|it| it == facing).unwrap_or_default();
        let (parent, child) =
            (self.plan.tables[link.table].column(facing), self.merge.column(column));
        as_child(self.dialect, parent, child, format!("l{reference}.{}", side(position)))
    }

    /// The source's rows, joined to their `f` or `n` entries by `joined`, and to what the given
    /// references need.
    pub(super) fn staged(
        &self,
        joined: &str,
        references: impl IntoIterator<Item = usize>,
    ) -> String {
        format!("{} AS s{joined}{}", self.scratch(Scratch::Rows), self.links(references))
    }

    pub(super) fn links(&self, references: impl IntoIterator<Item = usize>) -> String {
        let needed = references.into_iter().flat_map(|position| {
            let entry = &self.merge.references[position];
            match entry.parent {
                Parent::Link(_) => vec![position],
                Parent::Outside(_) => self.providers(&entry.reference.columns),
            }
        });
        let join = |position: usize| {
            let entry = &self.merge.references[position];
            let equal = entry.reference.columns.iter().map(|name| {
                format!("{} = {}", self.linked(position, name, scratch::old), self.at("s", name))
            });
            let link = self.all.name(Scratch::Link(entry.link()?));
            let condition = all(equal.chain([self.applies(position)]));
            Some(format!("\nLEFT JOIN {link} AS l{position} ON {condition}"))
        };
        distinct(needed).into_iter().filter_map(join).collect()
    }

    pub(super) fn with_found(&self) -> String {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        format!("\nJOIN {} AS f ON f.{row_column} = s.{row_column}", self.scratch(Scratch::Found))
    }

    pub(super) fn with_new(&self) -> String {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        format!("\nJOIN {} AS n ON n.{row_column} = s.{row_column}", self.scratch(Scratch::New))
    }

    /// The references that [`remapped`](Self::remapped) reads for these columns.
    pub(super) fn providers(&self, columns: &[String]) -> Vec<usize> {
        columns.iter().flat_map(|column| self.merge.providers_of(column)).copied().collect()
    }

    /// The row's value, in the target's keys. A numbered column needs the `n` entry.
    pub(super) fn remapped(&self, column: &str) -> String {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let own = self.at("s", column);
        if self.merge.number(column).is_some() {
            return format!("COALESCE({}, {own})", self.at("n", column));
        }
        match *self.merge.providers_of(column) {
            [only] if self.is_plain(only) => self.linked(only, column, scratch::new),
            ref providers => {
                let arm = |&it: &usize| {
                    (
                        format!("l{it}.{row_column} IS NOT NULL"),
                        self.linked(it, column, scratch::new),
                    )
                };
                case(providers.iter().map(arm), own)
            }
        }
    }

    fn is_plain(&self, reference: usize) -> bool {
        let reference = &self.merge.references[reference].reference;
        reference.columns.len() == 1 && reference.when.is_none()
    }

    /// The value to store: remapped, or NULL in place of a missing parent.
    pub(super) fn stored(&self, column: &String) -> String {
        let sparing = self.nullable_references();
        let sparing = sparing.filter(|&it| self.merge.references[it].spared.contains(column));
        let dangles = any(sparing.map(|it| self.dangles(it)));
        case([(dangles, "NULL".to_owned())], self.remapped(column))
    }

    /// The references that [`stored`](Self::stored) reads for these columns.
    pub(super) fn stored_from(&self, columns: &[String]) -> Vec<usize> {
        self.providers(columns).into_iter().chain(self.nullable_references()).collect()
    }

    fn nullable_references(&self) -> impl Iterator<Item = usize> {
        (0..self.merge.references.len())
            .filter(|&it| self.plan.skip_violations && !self.merge.references[it].spared.is_empty())
    }

    /// Whether the rows under two aliases agree in these columns, NULL matching NULL.
    pub(super) fn same_in(&self, columns: &[String], [left, right]: [&str; 2]) -> String {
        all(columns.iter().map(|name| {
            let values = [self.at(left, name), self.at(right, name)];
            same_key(self.dialect, self.merge.column(name), [&values[0], &values[1]], true)
        }))
    }

    /// Whether `t` is the row that `f` found.
    pub(super) fn is_twin(&self) -> String {
        self.same_in(self.merge.identity(), ["t", "f"])
    }

    /// `INSERT INTO` a staging table, from pairs of a column and its value.
    pub(super) fn fill(
        &self,
        scratch: Scratch,
        values: Vec<(String, String)>,
        from: &str,
    ) -> String {
        let (columns, values): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        let (table, columns) = (self.all.name(scratch), self.dialect.quote_list(columns));
        format!("INSERT INTO {table} ({columns})\nSELECT {}\nFROM {from}", values.join(", "))
    }

    pub(super) fn each_at(&self, alias: &str, columns: Vec<String>) -> Vec<(String, String)> {
        columns.into_iter().map(|name| (name.clone(), self.at(alias, &name))).collect()
    }
}

/// A `WHERE` clause, or nothing if it would always hold.
pub(super) fn filter(conditions: impl IntoIterator<Item = String>) -> String {
    match all(conditions) {
        condition if condition == TRUE => String::new(),
        condition => format!("\nWHERE {condition}"),
    }
}

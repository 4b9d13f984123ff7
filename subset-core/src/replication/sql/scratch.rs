//! The staging tables of a replication, and their columns.

use super::{Bookkeeping, MergeSql, TableSql};
use crate::{Column, Generation, Kind, replication::plan::distinct};

/// A staging table, with the position of the plan's table or link that it serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scratch {
    /// The source's rows: each one's place from 0, its shape, and the table's writable columns.
    Rows(usize),
    /// The rows that have a twin in the target, with the twin's keys.
    Found(usize),
    /// The rows to insert: each one's place, and its number in each numbered column. NULL keeps
    /// the source's number.
    New(usize),
    /// The values of `restrict_by` that occur in the source.
    Scope(usize),
    /// The target's rows to delete.
    Doomed(usize),
    /// The old and new keys of a parent.
    Link(usize),
}

impl Scratch {
    /// A name that no other staging table of the run has.
    pub fn name(self) -> String {
        let (word, position) = match self {
            Self::Rows(position) => ("rows", position),
            Self::Found(position) => ("found", position),
            Self::New(position) => ("new", position),
            Self::Scope(position) => ("scope", position),
            Self::Doomed(position) => ("doomed", position),
            Self::Link(position) => ("link", position),
        };
        format!("{word}_{position}")
    }
}

impl MergeSql<'_> {
    /// The columns of a staging table.
    pub fn columns(&self, scratch: Scratch) -> Vec<Column> {
        let Bookkeeping { row_column, shape_column, round_column, finding_column, .. } =
            &self.bookkeeping;
        let integer = |name: &String| Column::new(name, Kind::BIGINT);
        let copies = |table: usize, names: &[String]| -> Vec<Column> {
            names.iter().map(|name| self.plan.tables[table].column(name).clone()).collect()
        };
        let columns: Vec<_> = match scratch {
            Scratch::Rows(table) => {
                let sql = self.table(table);
                let flags = sql.predicates().into_iter().map(|(_, flag, _)| integer(&flag));
                let own = sql.writable().cloned();
                [row_column, shape_column]
                    .map(integer)
                    .into_iter()
                    .chain(own)
                    .chain(flags)
                    .collect()
            }
            Scratch::Found(table) => {
                let keys = copies(table, &self.table(table).found_columns());
                [row_column, round_column, finding_column]
                    .map(integer)
                    .into_iter()
                    .chain(keys)
                    .collect()
            }
            Scratch::New(table) => {
                let numbered = self.plan.tables[table].numbered.iter();
                [integer(row_column)]
                    .into_iter()
                    .chain(numbered.map(|(name, _)| integer(name)))
                    .collect()
            }
            Scratch::Scope(table) => copies(table, &self.plan.tables[table].settings.restrict_by),
            Scratch::Doomed(table) => copies(table, &self.table(table).doomed_columns()),
            Scratch::Link(link) => {
                let link = &self.plan.links[link];
                let side = |name: fn(usize) -> String| {
                    let columns = copies(link.table, &link.columns).into_iter().enumerate();
                    columns.map(move |(position, column)| Column { name: name(position), ..column })
                };
                [row_column, round_column]
                    .map(integer)
                    .into_iter()
                    .chain(side(old))
                    .chain(side(new))
                    .collect()
            }
        };
        let plain = |column| Column {
            nullable: true,
            default: None,
            generation: Generation::None,
            sequence: None,
            ..column
        };
        columns.into_iter().map(plain).collect()
    }

    /// The sets of columns on which a staging table is joined.
    pub fn joins(&self, scratch: Scratch) -> Vec<Vec<String>> {
        let Bookkeeping { row_column, .. } = &self.bookkeeping;
        let row = vec![row_column.clone()];
        let mut keys = match scratch {
            Scratch::Rows(table) => {
                let merge = &self.plan.tables[table];
                let mut key = merge.settings.key.clone();
                // A row of the target leads to staged rows by the values that are not remapped.
                key.sort_by_key(|name| merge.remaps(name));
                vec![row, key]
            }
            Scratch::Found(table) => vec![row, self.plan.tables[table].identity().to_vec()],
            Scratch::New(_) => vec![row],
            Scratch::Scope(table) => vec![self.plan.tables[table].settings.restrict_by.clone()],
            Scratch::Doomed(table) => {
                let dependents = self.plan.tables[table].dependents.iter();
                let referenced = dependents.map(|it| it.reference.parent_columns.clone());
                referenced.chain([self.table(table).doomed_identity()]).collect()
            }
            Scratch::Link(link) => {
                vec![(0..self.plan.links[link].columns.len()).map(old).collect()]
            }
        };
        keys.retain(|key| !key.is_empty());
        distinct(keys)
    }
}

/// A link's column for the source's value of the parent's column at this position.
pub(super) fn old(position: usize) -> String {
    format!("old_{position}")
}

/// A link's column for the target's value.
pub(super) fn new(position: usize) -> String {
    format!("new_{position}")
}

impl<'a> TableSql<'a> {
    pub(super) fn writable(&self) -> impl Iterator<Item = &'a Column> + use<'a> {
        self.merge.table.columns.iter().filter(|column| column.is_writable())
    }

    pub(super) fn found_columns(&self) -> Vec<String> {
        distinct([self.merge.identity(), self.merge.own_key(), &self.merge.referenced].concat())
    }

    /// Rows of a table with no key may be equal in the match key, and differ in being in scope.
    pub(super) fn doomed_identity(&self) -> Vec<String> {
        let settings = &self.merge.settings;
        match self.merge.table.key() {
            Some(key) => key.to_vec(),
            None => distinct([&settings.key[..], &settings.restrict_by].concat()),
        }
    }

    pub(super) fn doomed_columns(&self) -> Vec<String> {
        distinct([&self.doomed_identity()[..], &self.merge.referenced].concat())
    }

    /// Each predicate's setting, the column of the staged rows that marks a pass, and its text.
    pub(super) fn predicates(&self) -> Vec<(&'static str, String, &'a str)> {
        let settings = &self.merge.settings;
        let own = [
            ("find_when", &settings.find_when),
            ("update_when", &settings.update_when),
            ("create_when", &settings.create_when),
        ];
        let own =
            own.into_iter().map(|(setting, text)| (setting, self.bookkeeping.flag(setting), text));
        let references = self.merge.references.iter().enumerate();
        let references = references.map(|(position, it)| {
            ("when", self.bookkeeping.when_flag(position), &it.reference.when)
        });
        let all = own.chain(references);
        all.filter_map(|(setting, flag, text)| Some((setting, flag, text.as_deref()?))).collect()
    }
}

//! The steps that number, insert and update rows.

use super::{
    Bookkeeping, Finding, Scratch, TableSql,
    compare::{FALSE, TRUE, all, any, case, differs, distinct, not},
    scratch,
    values::filter,
};
use crate::{Column, Dialect, Kind, Query, replication::plan};

impl TableSql<'_> {
    /// The highest number in a column of the target, or NULL.
    pub fn highest(&self, column: &str) -> Query {
        Query::integers(
            format!("SELECT MAX({}) FROM {} AS t", self.at("t", column), self.target()),
            1,
        )
    }

    /// The numbers from `low` to `high` that a column of the target holds.
    pub fn taken(&self, column: &str, low: i64, high: i64) -> Query {
        let (value, target) = (self.at("t", column), self.target());
        Query::integers(
            format!("SELECT {value} FROM {target} AS t WHERE {value} BETWEEN {low} AND {high}"),
            1,
        )
    }

    /// The place and the number of each row whose number in this column the target does not hold.
    pub fn free(&self, column: &str) -> Query {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let (own, theirs) = (self.at("s", column), self.at("t", column));
        let sql = format!(
            "SELECT s.{row_column}, {own} FROM {}\nWHERE {own} IS NOT NULL AND NOT EXISTS (SELECT 1 FROM {} AS t WHERE {theirs} = {own})",
            self.staged("", []),
            self.target()
        );
        Query::integers(sql, 2)
    }

    /// The columns and the `SELECT` of the rows that were not found, as the source has them.
    pub fn sample(&self) -> (Vec<Column>, String) {
        let columns =
            self.writable().filter(|it| it.default.is_none() || self.gives(&it.name) == TRUE);
        let columns: Vec<_> = columns.cloned().collect();
        let values: Vec<_> = columns.iter().map(|column| self.at("s", &column.name)).collect();
        let rows = self.staged("", []) + &filter([not(self.was_found())]);
        (columns, format!("SELECT {}\nFROM {rows}", values.join(", ")))
    }

    /// Each column that a new row must have and some rows lack, with the places of those rows.
    pub fn incomplete(&self) -> Vec<(&Column, Query)> {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let is_needed = |column: &&Column| {
            let is_filled = column.default.is_some() || column.generation.is_counter();
            !column.nullable && !is_filled && self.merge.number(&column.name).is_none()
        };
        let lacked = self.writable().filter(is_needed).filter(|it| self.gives(&it.name) != TRUE);
        let rows = |name| {
            format!(
                "SELECT s.{row_column} FROM {}{}",
                self.staged("", []),
                filter([not(self.gives(name))])
            )
        };
        lacked.map(|column| (column, Query::integers(rows(&column.name), 1))).collect()
    }

    /// Whether a created row of this shape is given a value in the column.
    pub fn stores(&self, shape: usize, column: &String) -> bool {
        self.merge.number(column).is_some()
            || self.contents.shapes.get(shape).is_some_and(|lacking| !lacking.contains(column))
    }

    /// The columns and the `SELECT` of each insert. Rows that leave different columns to their
    /// defaults go in different inserts.
    pub fn inserts(&self) -> Vec<(Vec<Column>, String)> {
        let omitted = |lacking: &[String]| -> Vec<String> {
            let omits = |name: &&String| {
                let column = self.merge.column(name);
                let has_default = column.default.is_some() || column.generation.is_counter();
                // MariaDB refuses to omit a NOT NULL column before a trigger can fill it in.
                let is_unused = column.nullable && self.gives(name) == FALSE;
                self.merge.number(name).is_none() && (has_default || is_unused)
            };
            lacking.iter().filter(omits).cloned().collect()
        };
        let omissions: Vec<_> = self.contents.shapes.iter().map(|it| (it, omitted(it))).collect();
        let insert = |left_out: &Vec<String>| {
            let columns = self.writable().filter(|column| !left_out.contains(&column.name));
            let columns: Vec<_> = columns.cloned().collect();
            let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
            let values: Vec<_> = names.iter().map(|name| self.stored(name)).collect();
            let shapes = self.has_shape(|shape| {
                omissions.iter().any(|(lacking, omitted)| *lacking == shape && omitted == left_out)
            });
            let from = self.staged(&self.with_new(), self.stored_from(&names));
            (columns, format!("SELECT {}\nFROM {from}{}", values.join(", "), filter([shapes])))
        };
        plan::distinct(omissions.iter().map(|(_, omitted)| omitted))
            .into_iter()
            .map(insert)
            .collect()
    }

    /// Whether the target's row would change if `value` were stored in the column.
    pub(super) fn changes(&self, column: &str, value: &str) -> String {
        let values = [&*self.at("t", column), value];
        // A remapped value is spelled as the parent spells it, which is no reason to write the row.
        if self.merge.remaps(column) {
            distinct(self.dialect, values)
        } else {
            differs(self.dialect, self.merge.column(column), values)
        }
    }

    /// The value that the column has after an update.
    pub(super) fn updated(&self, column: &String) -> String {
        let gives = if self.merge.updated.contains(column) { self.gives(column) } else { any([]) };
        case([(gives, self.stored(column))], self.at("t", column))
    }

    /// The staged rows that an update joins to `t`, with the links of `also`, and the condition
    /// under which it writes one.
    pub(super) fn updating(&self, also: &[usize]) -> (String, String) {
        let Bookkeeping { finding_column, .. } = self.bookkeeping;
        let references = self.merge.references.iter().enumerate();
        let blocking = references.filter(|(_, entry)| {
            self.plan.skip_violations
                && self.merge.updates(entry)
                && !self.merge.update_can_null(entry)
        });
        let blocking: Vec<_> = blocking.map(|(position, _)| position).collect();
        let changes = self.merge.updated.iter();
        let changes = changes.map(|it| all([self.gives(it), self.changes(it, &self.stored(it))]));
        let condition = all([
            format!("f.{finding_column} = {}", Finding::MayDiffer.code()),
            not(any(blocking.iter().map(|&it| self.dangles(it)))),
            any(changes),
        ]);
        let links = [&self.stored_from(&self.merge.updated), &blocking, also].concat();
        (self.staged(&self.with_found(), links), condition)
    }

    pub(super) fn updated_rows(&self, also: &[usize]) -> String {
        let (staged, condition) = self.updating(also);
        format!("{staged}\nJOIN {} AS t ON {}\nWHERE {condition}", self.target(), self.is_twin())
    }

    /// Gives the found rows that differ the source's values.
    pub fn update(&self) -> String {
        let is_written = |column: &&Column| {
            // MySQL stamps an `ON UPDATE` column unless the statement assigns it.
            let is_stamped = self.dialect == Dialect::MySql
                && matches!(column.kind, Kind::Timestamp { .. } | Kind::Instant { .. });
            is_stamped || self.merge.updated.contains(&column.name)
        };
        let assignments = self.writable().filter(is_written).map(|column| {
            let name = match self.dialect {
                Dialect::MySql => self.at("t", &column.name),
                _ => self.dialect.quote(&column.name),
            };
            format!("{name} = {}", self.updated(&column.name))
        });
        let assignments = assignments.collect::<Vec<_>>().join(", ");
        let ((staged, condition), target, twin) =
            (self.updating(&[]), self.target(), self.is_twin());
        match self.dialect {
            Dialect::Postgres | Dialect::Sqlite => format!(
                "UPDATE {target} AS t SET {assignments}\nFROM {staged}\nWHERE {twin} AND {condition}"
            ),
            Dialect::MySql => format!(
                "UPDATE {staged}\nJOIN {target} AS t ON {twin}\nSET {assignments}\nWHERE {condition}"
            ),
            Dialect::SqlServer => {
                format!("UPDATE t SET {assignments}\nFROM {}", self.updated_rows(&[]))
            }
        }
    }

    /// The number of rows that [`update`](Self::update) would write.
    pub fn count_updates(&self) -> Query {
        Query::integers(format!("SELECT COUNT(*) FROM {}", self.updated_rows(&[])), 1)
    }

    /// Counts of the rows to be written in which a reference would lead away from its parent,
    /// because one of its columns takes its value from elsewhere. None if that cannot happen.
    pub fn count_misled(&self, reference: usize) -> Vec<Query> {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let entry = &self.merge.references[reference];
        let columns = &entry.reference.columns;
        let follows = |name: &String| match self.merge.providers_of(name) {
            providers if entry.reference.when.is_some() => providers.contains(&reference),
            providers => providers.first() == Some(&reference),
        };
        let count = |from: String, wrong: Vec<String>| {
            let condition = all([format!("l{reference}.{row_column} IS NOT NULL"), any(wrong)]);
            (condition != FALSE)
                .then(|| Query::integers(format!("SELECT COUNT(*) FROM {from} {condition}"), 1))
        };
        let wrong = |name: &String, value: String| {
            format!("{} <> {value}", self.linked(reference, name, scratch::new))
        };
        if entry.link().is_none() {
            return Vec::new();
        }
        let links = [vec![reference], self.stored_from(columns)].concat();
        let created = self.has(Scratch::New).then(|| {
            let others = columns.iter().filter(|name| !follows(name));
            let from = format!("{}\nWHERE", self.staged(&self.with_new(), links.clone()));
            count(from, others.map(|name| wrong(name, self.stored(name))).collect())
        });
        let updated = (self.has(Scratch::Found) && self.merge.updates(entry)).then(|| {
            let others =
                columns.iter().filter(|it| !follows(it) || !self.merge.updated.contains(it));
            let from = format!("{} AND", self.updated_rows(&links));
            count(from, others.map(|name| wrong(name, self.updated(name))).collect())
        });
        created.into_iter().chain(updated).flatten().collect()
    }
}

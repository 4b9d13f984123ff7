//! Computes any generated value from the number of its row.

use std::ops::Range;

use super::{
    design::Design,
    domain::Domain,
    keys::{Choice, Order},
};
use crate::{
    Column, Error, Kind, Result, Rows, Schema, Spec, Table, Value, convert::admit, makers::Key,
    schema::links::ColumnId,
};

/// One in this many of the values that may be NULL is.
const NULL_EVERY: u64 = 10;

/// The generated rows of a schema. Tables are positions in that schema.
///
/// ```
/// use subset_core::{Column, Kind, Schema, Spec, Table, synthetic::Generator};
///
/// let users = Table::new("users").column(Column::new("id", Kind::BIGINT)).primary_key(["id"]);
/// let generator = Generator::new(&Schema::new().table(users), &Spec::new(), 3)?;
/// let rows = generator.batch(0, &mut (0..generator.rows(0)))?;
/// assert_eq!((rows.len(), rows.get(2, 0)), (3, 3.into()));
/// # Ok::<(), subset_core::Error>(())
/// ```
pub struct Generator {
    design: Design,
    /// By table and column.
    cells: Vec<Vec<Cell>>,
    /// By followed reference.
    picks: Vec<Pick>,
}

struct Cell {
    origin: Origin,
    class: usize,
    key: Key,
    may_be_null: bool,
}

enum Origin {
    /// Its own choice from the domain.
    Own,
    /// The row's remainder by this period.
    Tied(u64),
    /// This column of the row that a reference picks.
    Parent(usize, ColumnId),
}

/// How a reference picks its parent.
struct Pick {
    choice: Choice,
    key: Key,
    is_to_own_table: bool,
    /// An earlier reference of the table to the same parent, whose row it avoids, so that a sender
    /// is not the recipient.
    rival: Option<usize>,
}

impl Generator {
    /// Designs `rows` rows for each table, or as many as `spec` says, from the spec's `seed`.
    ///
    /// # Errors
    ///
    /// If the spec does not fit the schema, or a column needs values that it does not give.
    pub fn new(schema: &Schema, spec: &Spec, rows: u64) -> Result<Self> {
        let design = Design::new(schema, spec, rows)?;
        let Design { schema, links, classes, upward, choices, .. } = &design;
        let seed = Key::new(&spec.seed.to_le_bytes());
        let key_of = |id: ColumnId| {
            seed.with(&schema.tables[id.0].name.name).with(&schema.column_at(id).name)
        };
        let picks: Vec<_> = (links.pairs.iter().enumerate())
            .map(|(reference, pairs)| {
                let (child, parent) = (pairs[0].0.0, pairs[0].1.0);
                let earlier = upward[child].iter().copied().take_while(|&it| it != reference);
                let position = schema.tables[child].columns.len() + earlier.clone().count();
                Pick {
                    choice: choices[child][position].clone(),
                    key: pairs.iter().fold(seed, |key, pair| key.with(schema.column_name(pair.0))),
                    is_to_own_table: child == parent,
                    rival: earlier.filter(|&it| links.pairs[it][0].1.0 == parent).last(),
                }
            })
            .collect();
        let cell = |id: ColumnId| {
            let (table, column, class) =
                (&schema.tables[id.0], schema.column_at(id), classes.of(id));
            let mut pairs = upward[id.0]
                .iter()
                .flat_map(|&it| links.pairs[it].iter().zip(std::iter::repeat(it)));
            let (origin, is_free) = match (pairs.find(|(pair, _)| pair.0 == id), classes.knot(id)) {
                (None, _) => (Origin::Own, choices[id.0][id.1].order == Order::Random),
                (Some(_), Some(knot)) => (Origin::Tied(design.periods[&knot]), false),
                (Some((pair, reference)), None) => (
                    Origin::Parent(reference, pair.1),
                    picks[reference].choice.order == Order::Random
                        && !design.references[reference].match_full,
                ),
            };
            let is_checked = !column.domain_checks.is_empty()
                || table.checks.iter().any(|check| check.columns.contains(&column.name));
            let may_be_null = is_free
                && column.nullable
                && links.children(id).is_empty()
                && !design.given.contains_key(&id)
                && !is_checked;
            Cell { origin, class, key: key_of(classes.members[class][0]), may_be_null }
        };
        let cells = (schema.tables.iter().enumerate())
            .map(|(position, table)| {
                let width = if design.rows[position] > 0 { table.columns.len() } else { 0 };
                (0..width).map(|column| cell((position, column))).collect()
            })
            .collect();
        Ok(Self { design, cells, picks })
    }

    /// The number of a table's rows.
    pub fn rows(&self, table: usize) -> u64 {
        self.design.rows[table]
    }

    /// The columns that get values. The others take their defaults.
    pub fn columns(&self, table: usize) -> Vec<Column> {
        self.written(table).map(|id| self.design.schema.column_at(id).clone()).collect()
    }

    /// A line for each table that gets fewer rows than asked, with the cause.
    pub fn advice(&self) -> Vec<String> {
        let Design { schema, limits, .. } = &self.design;
        let line = |(table, limit): (&Table, &Option<String>)| {
            Some(format!("{} has fewer rows than asked: {}", table.name, limit.as_ref()?))
        };
        schema.tables.iter().zip(limits).filter_map(line).collect()
    }

    /// Takes one batch of a table's rows from the front of `remaining`, which lies within its rows.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if a value does not fit its column.
    pub fn batch(&self, table: usize, remaining: &mut Range<u64>) -> Result<Rows> {
        let Design { schema, engine, .. } = &self.design;
        let (mut rows, written) =
            (Rows::new(self.columns(table)), Vec::from_iter(self.written(table)));
        while !rows.is_full()
            && let Some(row) = remaining.next().filter(|&row| row < self.rows(table))
        {
            for &id in &written {
                let value = admit(self.value(id, row), &Kind::Any, schema.column_at(id), *engine);
                rows.push(value.map_err(|misfit| {
                    let problem = format!("a generated value does not fit: {misfit}");
                    Error::conflict(schema.column_name(id), problem, "give it `values` in the spec")
                })?);
            }
        }
        Ok(rows)
    }

    fn written(&self, table: usize) -> impl Iterator<Item = ColumnId> {
        let cells = self.cells[table].iter().enumerate();
        cells
            .filter(|(_, cell)| !matches!(self.design.domains[cell.class], Domain::Default))
            .map(move |(column, _)| (table, column))
    }

    fn value(&self, mut id: ColumnId, mut row: u64) -> Value<'_> {
        loop {
            let cell = &self.cells[id.0][id.1];
            let domain = &self.design.domains[cell.class];
            let draws = |index: u64| cell.key.with(index.to_le_bytes()).draws();
            let is_null = |key: Key| cell.may_be_null && key.number(!row, NULL_EVERY) == 0;
            let index = match cell.origin {
                Origin::Own if is_null(cell.key) => return Value::Null,
                Origin::Own => self.design.choices[id.0][id.1].counted(row),
                Origin::Tied(period) => Some(row % period),
                Origin::Parent(reference, parent) => {
                    let (pick, picked) = (&self.picks[reference], self.parent(reference, row));
                    let is_root = cell.may_be_null && pick.is_to_own_table && picked == row;
                    if is_root || is_null(pick.key) {
                        return Value::Null;
                    }
                    (id, row) = (parent, picked);
                    continue;
                }
            };
            return match index {
                Some(index) => domain.nth(index, &mut draws(index)),
                None => domain.any(&mut draws(row)),
            };
        }
    }

    fn parent(&self, reference: usize, row: u64) -> u64 {
        let Pick { choice, key, is_to_own_table, rival } = &self.picks[reference];
        if let Some(counted) = choice.counted(row) {
            return counted;
        }
        let alternative = match rival {
            // Only earlier rows, so that the rows form trees.
            _ if *is_to_own_table => key.number(row, (row / choice.period).min(choice.size)),
            Some(rival) => {
                self.parent(*rival, row) / choice.period + 1 + key.number(row, choice.size - 1)
            }
            None => key.number(row, choice.size),
        };
        choice.outcome(row, alternative % choice.size)
    }
}

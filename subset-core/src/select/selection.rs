//! The statements that read the chosen rows, once their keys are known.

use sea_query::Expr;

use super::{KeySet, Store};
use crate::{
    Column, Dialect, Kind, Plan,
    plan::{condition::Condition, sets::Extent},
    render::{Reach, Renderer, flag},
};

/// The chosen rows of every table. Tables and references are positions in [`Plan::schema`].
#[derive(Debug)]
pub struct Selection<'a> {
    pub(super) plan: &'a Plan,
    pub(super) dialect: Dialect,
    pub(super) store: Store,
    pub(super) parents_brought: Vec<u64>,
    pub(super) children_brought: Vec<u64>,
}

/// One output of a table's `SELECT`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Output<'a> {
    /// A column as it is to be stored: NULL where its reference leaves the subset.
    Column(&'a Column),
    /// 1 where the column keeps the source's value, and 0 where subsetting sets it to NULL.
    IsKept(&'a Column),
    /// A SQL expression in place of a column, NULL where that column would be set to NULL.
    Expression(&'a Column, &'a str),
}

impl Selection<'_> {
    pub(super) fn renderer(&self) -> Renderer<'_> {
        Renderer {
            plan: self.plan,
            dialect: self.dialect,
            store: &self.store,
            reach: Reach::Keys(None),
        }
    }

    /// The condition on a table's rows, opened up as far as the tests that hold keys.
    pub(super) fn rows(&self, extent: &Extent) -> Condition {
        match extent.sets() {
            &[only]
                if !self.renderer().goes_by_keys(&Condition::Within(only))
                    && !self.plan.sets[only].filtered
                    && self.plan.sets[only].growth.is_none() =>
            {
                self.plan.sets[only].condition.clone()
            }
            _ => extent.condition(),
        }
    }

    /// `SELECT`s that together return each of a table's chosen rows once. None if it has no rows.
    pub fn statements(&self, table: usize, outputs: &[Output<'_>]) -> Vec<String> {
        if self.known_rows(table) == Some(0) {
            return Vec::new();
        }
        let condition = self.rows(&self.plan.tables[table].kept);
        if outputs.iter().any(|output| self.carries_keys(table, output)) {
            // Each batch would carry those keys again.
            return vec![self.statement(&self.renderer(), table, outputs, &condition)];
        }
        self.renderer()
            .in_batches(&condition, |renderer| self.statement(renderer, table, outputs, &condition))
    }

    /// One `SELECT` for a table's chosen rows in the order of its key or, with no key, of every
    /// column that has an order.
    pub fn sorted_statement(&self, table: usize, outputs: &[Output<'_>]) -> String {
        let (renderer, dialect) = (self.renderer(), self.dialect);
        let definition = renderer.table(table);
        let qualified = |name: &str| {
            format!("{}.{}", dialect.quote_table(&definition.name), dialect.quote(name))
        };
        let sortable = |column: &Column| match (&column.kind, dialect) {
            (Kind::Json | Kind::Other | Kind::Array { .. }, Dialect::Postgres) => {
                format!("{}::text", qualified(&column.name))
            }
            (_, Dialect::SqlServer) if dialect.readable(column) != dialect.quote(&column.name) => {
                dialect.readable(column)
            }
            _ => qualified(&column.name),
        };
        let terms: Vec<_> = match definition.key() {
            Some(key) => key.iter().map(|name| qualified(name)).collect(),
            None => definition.columns.iter().map(sortable).collect(),
        };
        let select =
            self.statement(&renderer, table, outputs, &self.rows(&self.plan.tables[table].kept));
        format!("{select} ORDER BY {}", terms.join(", "))
    }

    /// Whether subsetting may set this column to NULL in some rows.
    pub fn may_null(&self, table: usize, column: &Column) -> bool {
        self.renderer().keeps(table, &column.name) != Condition::Always
    }

    fn carries_keys(&self, table: usize, output: &Output<'_>) -> bool {
        let (Output::Column(column) | Output::IsKept(column) | Output::Expression(column, _)) =
            output;
        let renderer = self.renderer();
        renderer
            .keeps(table, &column.name)
            .tests()
            .into_iter()
            .filter_map(|test| renderer.keys(test))
            .any(|keys| keys.len() > 10_000)
    }

    fn statement(
        &self,
        batch: &Renderer<'_>,
        table: usize,
        outputs: &[Output<'_>],
        condition: &Condition,
    ) -> String {
        let renderer = self.renderer();
        let expression = |output: &Output<'_>| -> Expr {
            match *output {
                Output::Column(column) => {
                    renderer.copied_value(table, &column.name, self.dialect.readable(column))
                }
                Output::IsKept(column) => flag(renderer.term(&renderer.keeps(table, &column.name))),
                Output::Expression(column, sql) => {
                    renderer.copied_value(table, &column.name, format!("({sql}\n)"))
                }
            }
        };
        batch.select(table, outputs.iter().map(expression), batch.condition(condition))
    }

    /// The number of a table's chosen rows, if the keys at hand tell it.
    pub fn known_rows(&self, table: usize) -> Option<u64> {
        let (renderer, condition) = (self.renderer(), self.rows(&self.plan.tables[table].kept));
        let is_empty = |test| renderer.keys(test).is_some_and(KeySet::is_empty);
        match &condition {
            Condition::Never => Some(0),
            Condition::Within(_) => renderer.keys(&condition).map(KeySet::len),
            _ => condition.conjuncts().iter().any(is_empty).then_some(0),
        }
    }

    /// A guess at the number of a table's chosen rows, from the keys at hand and the engine's estimates.
    pub fn expected_rows(&self, table: usize) -> Option<u64> {
        let renderer = self.renderer();
        let share = |test: &Condition| {
            let population = renderer.table(self.plan.sets[test.set()?].table).estimated_rows?;
            Some(renderer.keys(test)?.len() as f64 / population.max(1) as f64)
        };
        self.known_rows(table).or_else(|| {
            let condition = self.rows(&self.plan.tables[table].kept);
            let share = condition.tests().into_iter().filter_map(share).fold(1.0, f64::min);
            Some((renderer.table(table).estimated_rows? as f64 * share).ceil() as u64)
        })
    }

    /// The parent rows that came only because a reference points at them.
    pub fn parents_brought(&self, reference: usize) -> u64 {
        self.parents_brought[reference]
    }

    /// The child rows that came only by a reference's `bring_children`.
    pub fn children_brought(&self, reference: usize) -> u64 {
        self.children_brought[reference]
    }
}

//! Turns a plan's conditions into SQL.
//!
//! A condition has two renderings, which differ only in how they reach a fetched set: by its keys,
//! for the queries that run, or by its name, for the statements that `plan` prints.

mod backend;
mod chains;
mod joins;
mod keys;
mod printed;

use std::{cell::RefCell, collections::BTreeSet};

pub use printed::{RenderedFill, RenderedPlan, RenderedReference, RenderedStep, RenderedTable};
use sea_query::{Cond, Expr};

pub(crate) use self::backend::{flag, select};
pub(crate) use self::joins::{Join, enclosed};
use self::{
    backend::{not_true, raw},
    keys::{KeyColumn, KeyTest},
};
use crate::{
    Column, Dialect, Kind, Mask, Plan, Query, Result, Table, TableName, check_predicate,
    graph::{ReferenceId, TableId},
    plan::{
        condition::Condition,
        schedule::projection,
        sets::{Projection, SetId},
        settings::identity,
    },
    select::{KeySet, Store},
};

pub(crate) struct Renderer<'a> {
    pub plan: &'a Plan,
    pub dialect: Dialect,
    pub store: &'a Store,
    pub reach: Reach<'a>,
}

/// How a statement reaches a fetched set.
pub(crate) enum Reach<'a> {
    /// By its keys. A set that is not fetched yet holds every row. One test may have its keys
    /// replaced by a batch.
    Keys(Option<(&'a Condition, &'a KeySet)>),
    /// By one of these names, noting the sets that are used.
    Name(&'a [String], RefCell<BTreeSet<SetId>>),
}

impl<'a> Renderer<'a> {
    pub fn table(&self, table: TableId) -> &'a Table {
        &self.plan.schema().tables[table]
    }

    fn join(&self, id: ReferenceId) -> Join<'a> {
        let edge = &self.plan.settings.graph.edges[id];
        Join {
            dialect: self.dialect,
            reference: &self.plan.schema().references[id],
            child: self.table(edge.child),
            parent: self.table(edge.parent),
        }
    }

    pub fn select(
        &self,
        table: TableId,
        outputs: impl IntoIterator<Item = Expr>,
        condition: Cond,
    ) -> String {
        select(self.dialect, outputs, &self.dialect.own_rows(self.table(table)), condition)
    }

    /// SQL that is true where the condition holds, and false or unknown elsewhere.
    pub fn condition(&self, condition: &Condition) -> Cond {
        match condition {
            Condition::Always => Cond::all(),
            Condition::Never => raw("1 = 0"),
            Condition::All(parts) => all(parts.iter().map(|part| self.condition(part))),
            Condition::Any(parts) => {
                parts.iter().map(|part| self.term(part)).fold(Cond::any(), Cond::add)
            }
            Condition::Not(test) => self.negation(test),
            Condition::IsSet(id) => self.join(*id).is_set(),
            Condition::HasParent(id) => all(self
                .join(*id)
                .when()
                .into_iter()
                .chain([raw(self.join(*id).parent_exists(None))])),
            Condition::Points(id, set) => {
                let join = self.join(*id);
                let points = match self.plan.sets[*set].is_fetched() {
                    true => self
                        .membership(condition)
                        .unwrap_or_else(|| all(join.null_tests("IS NOT NULL"))),
                    false => raw(join.parent_exists(Some(self.definition(*set)))),
                };
                all(join.when().into_iter().chain([points]))
            }
            Condition::PointedAt(..) => self.membership(condition).unwrap_or_else(Cond::all),
            Condition::Within(set) if self.goes_by_keys(condition) => {
                match self.membership(condition) {
                    None if self.plan.sets[*set].growth.is_some() => raw("1 = 0"),
                    keys => keys.unwrap_or_else(Cond::all),
                }
            }
            Condition::Within(set) => self.definition(*set),
        }
    }

    /// As [`condition`](Self::condition), but never empty, so that it can stand in `OR` and `CASE`.
    pub fn term(&self, condition: &Condition) -> Cond {
        Some(self.condition(condition))
            .filter(|sql| !sql.is_empty())
            .unwrap_or_else(|| raw("1 = 1"))
    }

    fn negation(&self, test: &Condition) -> Cond {
        match *test {
            Condition::IsSet(id) => self
                .join(id)
                .when()
                .map(not_true)
                .into_iter()
                .chain(self.join(id).null_tests("IS NULL"))
                .fold(Cond::any(), Cond::add),
            Condition::HasParent(id) if self.join(id).when().is_none() => {
                raw(format!("NOT {}", self.join(id).parent_exists(None)))
            }
            _ => not_true(self.term(test)),
        }
    }

    /// Whether a test reads fetched keys, rather than spell out its set's definition.
    pub fn goes_by_keys(&self, test: &Condition) -> bool {
        let Some(set) = test.set().map(|set| &self.plan.sets[set]) else { return false };
        let settings = &self.plan.settings.tables[set.table];
        let is_sampled = set.filtered && (settings.limit.is_some() || settings.percent.is_some());
        let reads_better_spelled_out =
            matches!((&self.reach, test), (Reach::Name(..), Condition::Within(_)))
                && !is_sampled
                && set.growth.is_none();
        !reads_better_spelled_out && self.projection(test).is_some()
    }

    /// The set that a test reads, and the position of the keys among that set's projections.
    pub fn projection(&self, test: &Condition) -> Option<(SetId, usize)> {
        let (set, wanted) =
            test.set().zip(projection(self.plan.schema(), &self.plan.sets, test))?;
        Some((set, self.plan.sets[set].projections.iter().position(|keys| *keys == wanted)?))
    }

    /// What a row of the set meets, apart from any sampling.
    pub fn definition(&self, id: SetId) -> Cond {
        let set = &self.plan.sets[id];
        if let Some(growth) = &set.growth {
            let added = Condition::all([
                Condition::any(growth.links.iter().cloned()),
                set.condition.clone(),
            ]);
            return self.condition(&Condition::any(
                growth.seed.map(Condition::Within).into_iter().chain([added]),
            ));
        }
        all(set
            .filtered
            .then(|| self.filter(set.table))
            .into_iter()
            .chain([self.condition(&set.condition)]))
    }

    /// A table's own `where` and `keys`.
    pub fn filter(&self, id: TableId) -> Cond {
        let (table, settings) = (self.table(id), &self.plan.settings.tables[id]);
        let listed = self
            .store
            .start_keys
            .get(&id)
            .zip(table.key())
            .map(|(keys, key)| KeyTest::own(self.dialect, table, key, keys).render());
        let none = (settings.limit == Some(0)).then(|| raw("1 = 0"));
        all([settings.filter.as_deref().map(|text| raw(enclosed(text))), listed, none]
            .into_iter()
            .flatten())
    }

    /// `ORDER BY` for a table with a `limit`, and the limit itself unless `percent` comes first.
    pub fn sampling(&self, id: TableId) -> String {
        let settings = &self.plan.settings.tables[id];
        let Some(limit) =
            settings.limit.filter(|&limit| limit > 0).map(|limit| limit.min(i64::MAX as u64))
        else {
            return String::new();
        };
        let ordering = settings.order_by.as_deref().unwrap_or_default();
        let key = identity(self.table(id)).unwrap_or_default();
        // SQL Server refuses a column that is ordered by twice, unless it is in an expression.
        let tie_break = |name: &String| match self.dialect.quote(name) {
            column if self.dialect == Dialect::SqlServer && !ordering.is_empty() => {
                format!("COALESCE({column}, {column})")
            }
            column => format!("{}.{column}", self.dialect.quote_table(&self.table(id).name)),
        };
        let terms: Vec<_> = settings
            .order_by
            .iter()
            .map(|text| format!("{text}\n"))
            .chain(key.iter().map(tie_break))
            .collect();
        let cut = match self.dialect {
            _ if settings.percent.is_some() => String::new(),
            Dialect::SqlServer => format!(" OFFSET 0 ROWS FETCH NEXT {limit} ROWS ONLY"),
            _ => format!(" LIMIT {limit}"),
        };
        format!(" ORDER BY {}{cut}", terms.join(", "))
    }

    /// A column's value as it is copied, given its plain `expression`: NULL where a reference leaves.
    pub fn copied_value(&self, table: TableId, column: &str, expression: String) -> Expr {
        match self.keeps(table, column) {
            Condition::Always => Expr::cust(expression),
            keeps => Expr::case(self.term(&keeps), Expr::cust(expression)).into(),
        }
    }

    /// The rows in which no reference sets the column to NULL.
    pub fn keeps(&self, table: TableId, column: &str) -> Condition {
        let edges = &self.plan.settings.graph.edges;
        let using = self
            .plan
            .references_of(table)
            .iter()
            .filter(|&&id| edges[id].spare_columns.iter().any(|spare| spare == column));
        Condition::all(using.map(|&id| self.plan.references[id].guard.stays.clone()))
    }

    /// One column of a projection, given its plain `expression`.
    pub fn projected(&self, keys: &Projection, expression: String) -> Expr {
        match keys.when.and_then(|id| self.join(id).when()) {
            Some(when) => Expr::case(when, Expr::cust(expression)).into(),
            None => Expr::cust(expression),
        }
    }

    /// `None` while the set is not fetched.
    fn membership(&self, test: &Condition) -> Option<Cond> {
        let (set, position) = self.projection(test)?;
        match &self.reach {
            Reach::Keys(Some((replaced, batch))) if *replaced == test => {
                Some(self.key_test(test, batch)?.render())
            }
            Reach::Keys(_) => {
                Some(self.key_test(test, &self.store.sets[set].as_ref()?[position])?.render())
            }
            Reach::Name(names, used) => {
                used.borrow_mut().insert(set);
                Some(self.named_membership(
                    test,
                    &names[set],
                    &self.plan.sets[set].projections[position],
                ))
            }
        }
    }

    pub fn key_test(&self, test: &Condition, keys: &'a KeySet) -> Option<KeyTest<'a>> {
        let (Condition::Points(id, _) | Condition::PointedAt(id, _)) = *test else {
            let table = self.table(self.plan.sets[test.set()?].table);
            return Some(KeyTest::own(self.dialect, table, &identity(table)?, keys));
        };
        let join = self.join(id);
        let upward = matches!(test, Condition::Points(..));
        let column = |(own, theirs): (&'a Column, &'a Column)| match upward {
            true => KeyColumn {
                expression: self.dialect.quote(&own.name) + &join.collation(own, theirs),
                tested: own,
                origin: theirs,
            },
            false => KeyColumn {
                expression: self.dialect.quote(&theirs.name),
                tested: theirs,
                origin: own,
            },
        };
        let indexed = if upward {
            join.child.is_indexed(&join.reference.columns)
        } else {
            join.parent.is_indexed(&join.reference.parent_columns)
        };
        Some(KeyTest {
            dialect: self.dialect,
            columns: join.pairs().map(column).collect(),
            keys,
            indexed,
            population: if upward { join.child } else { join.parent }.estimated_rows,
        })
    }
}

/// The conjunction, without the empty parts that sea-query would write as `TRUE`.
pub(crate) fn all(parts: impl IntoIterator<Item = Cond>) -> Cond {
    parts.into_iter().filter(|part| !part.is_empty()).fold(Cond::all(), Cond::add)
}

/// A query that returns no row, but that the server refuses if some SQL text in the spec is wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TextCheck {
    /// The table that the text is about.
    pub table: TableName,
    /// The setting that holds it.
    pub setting: &'static str,
    /// The query.
    pub query: Query,
}

impl Plan {
    /// Checks that each piece of SQL text in the spec is one expression, and gives a query for each
    /// by which the server checks the rest. There the text has only its own table in scope, so a
    /// mistyped column cannot bind to another table.
    ///
    /// # Errors
    ///
    /// [`Error::Predicate`](crate::Error::Predicate).
    pub fn text_checks(&self, dialect: Dialect) -> Result<Vec<TextCheck>> {
        let schema = self.schema();
        let of_tables = self.settings.tables.iter().enumerate().flat_map(|(id, table)| {
            [(id, "where", &table.filter), (id, "order_by", &table.order_by)]
        });
        let of_references = self
            .settings
            .graph
            .edges
            .iter()
            .zip(&schema.references)
            .map(|(edge, reference)| (edge.child, "when", &reference.when));
        let mut checks = Vec::new();
        for (table, setting, text) in of_tables.chain(of_references) {
            let (table, Some(text)) = (&schema.tables[table], text) else { continue };
            check_predicate(dialect, &table.name, setting, text)?;
            let rest = if setting == "order_by" {
                format!("ORDER BY {text}\n")
            } else {
                format!("AND {}", enclosed(text))
            };
            let query = Query::integers(
                format!("SELECT 1 FROM {} WHERE 1 = 0 {rest}", dialect.own_rows(table)),
                1,
            );
            checks.push(TextCheck { table: table.name.clone(), setting, query });
        }
        for id in self.tables() {
            let table = &schema.tables[id];
            for rule in self.masks().of(id) {
                let Mask::Sql(text) = &rule.mask else { continue };
                check_predicate(dialect, &table.name, "mask", text)?;
                let from = dialect.own_rows(table);
                let sql = format!("SELECT {} FROM {from} WHERE 1 = 0", enclosed(text));
                let query = Query::new(sql, [Column::new("mask", Kind::Any)]);
                checks.push(TextCheck { table: table.name.clone(), setting: "mask", query });
            }
        }
        Ok(checks)
    }
}

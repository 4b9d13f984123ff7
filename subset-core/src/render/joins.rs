//! SQL that follows one reference on the server.

use std::sync::Arc;

use sea_query::{Cond, Expr};

use super::{
    all,
    backend::{raw, select},
    keys::{KeyColumn, KeyTest},
};
use crate::{
    Column, Dialect, Error, KeySet, Kind, Query, Reference, Result, Schema, Table, check_predicate,
};

/// A reference with its two tables.
#[derive(Clone, Copy)]
pub(crate) struct Join<'a> {
    pub dialect: Dialect,
    pub reference: &'a Reference,
    pub child: &'a Table,
    pub parent: &'a Table,
}

impl<'a> Join<'a> {
    /// Each column of the child with the parent's column that it points at.
    pub fn pairs(self) -> impl Iterator<Item = (&'a Column, &'a Column)> {
        let names = self.reference.columns.iter().zip(&self.reference.parent_columns);
        names.filter_map(move |(own, theirs)| self.child.get(own).zip(self.parent.get(theirs)))
    }

    /// A foreign key compares by the parent's collation, whatever the child's is.
    pub fn collation(self, child: &Column, parent: &Column) -> String {
        let standard = match self.dialect {
            Dialect::Postgres => Some("\"default\""),
            Dialect::Sqlite => Some("BINARY"),
            Dialect::MySql | Dialect::SqlServer => None,
        };
        let both_text =
            [child, parent].iter().all(|column| matches!(column.kind, Kind::Text { .. }));
        let applies = child.collation != parent.collation
            && (self.dialect == Dialect::Sqlite || both_text && self.dialect != Dialect::MySql);
        parent
            .collation
            .as_deref()
            .or(standard)
            .filter(|_| applies)
            .map_or_else(String::new, |name| format!(" COLLATE {name}"))
    }

    /// The two sides of each comparison, as `(child, parent)`, given each table's qualifier.
    pub fn sides(self, child: &str, parent: &str) -> Vec<(String, String)> {
        let side = |(own, theirs): (&Column, &Column)| {
            let left =
                format!("{child}{}{}", self.dialect.quote(&own.name), self.collation(own, theirs));
            let right = format!("{parent}{}", self.dialect.quote(&theirs.name));
            let crosses = KeyColumn { expression: String::new(), tested: own, origin: theirs }
                .crosses_types();
            let text = match self.dialect {
                Dialect::Postgres => "text",
                Dialect::MySql => "char",
                Dialect::SqlServer => "nvarchar(4000)",
                Dialect::Sqlite => return (left, right),
            };
            let as_text = |sql, column: &Column| match column.kind {
                Kind::Text { .. } => sql,
                // SQL Server alone spells a UUID in upper case.
                Kind::Uuid if crosses && self.dialect == Dialect::SqlServer => {
                    format!("LOWER(CAST({sql} AS {text}))")
                }
                _ if crosses => format!("CAST({sql} AS {text})"),
                _ => sql,
            };
            (as_text(left, own), as_text(right, theirs))
        };
        self.pairs().map(side).collect()
    }

    pub fn when(self) -> Option<Cond> {
        self.reference.when.as_deref().map(|text| raw(enclosed(text)))
    }

    /// The tests that together say that the reference is set, or any of which says that it is not.
    pub fn null_tests(self, test: &str) -> impl Iterator<Item = Cond> {
        self.pairs()
            .filter(|(own, _)| own.nullable)
            .map(move |(own, _)| raw(format!("{} {test}", self.dialect.quote(&own.name))))
    }

    pub fn is_set(self) -> Cond {
        self.when().into_iter().chain(self.null_tests("IS NOT NULL")).fold(Cond::all(), Cond::add)
    }

    /// `EXISTS (…)`: the child's row has a parent that meets `condition`. Users' text in a condition
    /// may name the parent, so only a bare lookup gives it an alias, which a self-reference needs.
    pub fn parent_exists(self, condition: Option<Cond>) -> String {
        let mut relation = self.dialect.own_rows(self.parent);
        let mut qualifier = self.dialect.quote_table(&self.parent.name);
        if condition.is_none() {
            qualifier = self.dialect.quote("subset parent");
            relation = format!("{relation} AS {qualifier}");
        }
        let sides = self.sides(
            &format!("{}.", self.dialect.quote_table(&self.child.name)),
            &format!("{qualifier}."),
        );
        let equal = sides.into_iter().map(|(child, parent)| raw(format!("{parent} = {child}")));
        format!(
            "EXISTS ({})",
            select(self.dialect, [Expr::cust("1")], &relation, all(equal.chain(condition)))
        )
    }
}

/// A user's text as one term. The line break ends a comment at the end of it.
pub(crate) fn enclosed(text: &str) -> String {
    let line_break = if text.contains("--") || text.contains('#') { "\n" } else { "" };
    format!("({text}{line_break})")
}

impl Dialect {
    /// A query for the number of rows in which `reference` is set and has no parent.
    ///
    /// # Errors
    ///
    /// If `schema` lacks the reference's tables or columns, or its `when` is not one expression.
    pub fn count_orphans(self, schema: &Schema, reference: &Reference) -> Result<Query> {
        let join = self.join(schema, reference)?;
        Ok(self.count_where(
            join.child,
            all([join.is_set(), raw(format!("NOT {}", join.parent_exists(None)))]),
        ))
    }

    /// A query for the number of rows in which `reference` is set.
    ///
    /// # Errors
    ///
    /// As [`count_orphans`](Self::count_orphans).
    pub fn count_referring(self, schema: &Schema, reference: &Reference) -> Result<Query> {
        let join = self.join(schema, reference)?;
        Ok(self.count_where(join.child, join.is_set()))
    }

    /// A query for these columns of the rows whose `key` columns hold one of `keys`.
    pub fn select_by_keys(
        self,
        table: &Table,
        columns: Arc<[Column]>,
        key: &[String],
        keys: &KeySet,
    ) -> Query {
        let outputs = columns.iter().map(|column| Expr::cust(self.readable(column)));
        Query::new(
            select(
                self,
                outputs,
                &self.own_rows(table),
                KeyTest::own(self, table, key, keys).render(),
            ),
            columns,
        )
    }

    /// The aggregate that counts rows in 64 bits.
    pub(crate) fn count(self) -> &'static str {
        if self == Self::SqlServer { "COUNT_BIG(*)" } else { "COUNT(*)" }
    }

    fn count_where(self, table: &Table, condition: Cond) -> Query {
        Query::integers(
            select(self, [Expr::cust(self.count())], &self.own_rows(table), condition),
            1,
        )
    }

    fn join<'a>(self, schema: &'a Schema, reference: &'a Reference) -> Result<Join<'a>> {
        let table = |name| {
            schema
                .get(name)
                .ok_or_else(|| Error::UnknownTable { name: name.to_string(), nearest: None })
        };
        let join = Join {
            dialect: self,
            reference,
            child: table(&reference.child)?,
            parent: table(&reference.parent)?,
        };
        if join.pairs().count() != reference.columns.len() {
            return Err(Error::conflict(
                reference,
                "its columns do not match the parent's",
                "correct the reference",
            ));
        }
        reference
            .when
            .iter()
            .try_for_each(|text| check_predicate(self, &reference.child, "when", text))?;
        Ok(join)
    }
}

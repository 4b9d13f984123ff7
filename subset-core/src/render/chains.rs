//! Walks a self-reference to its end in one recursive query, where a loop would take a round trip
//! for each link.
//!
//! The result only adds to the keys that the loop is about to look up. So a server that stops the
//! recursion early, as MariaDB does, costs more rounds and never a row.

use sea_query::Expr;

use super::{Renderer, all, backend::raw, select};
use crate::{
    Column, Dialect, Query,
    plan::{condition::Condition, sets::SetId},
};

impl Renderer<'_> {
    /// A query for every key that `test`, a link of a set to itself, leads to.
    /// `start` renders the test for the keys to start from. `None` if there is no such query.
    pub fn chain(&self, set: SetId, test: &Condition, start: &Renderer<'_>) -> Option<Query> {
        let (Condition::Points(id, read) | Condition::PointedAt(id, read)) = *test else {
            return None;
        };
        let (join, dialect) = (self.join(id), self.dialect);
        // SQL Server has no UNION in a recursion, so a loop among the rows would never end.
        if read != set
            || dialect == Dialect::SqlServer
            || join
                .pairs()
                .any(|(own, theirs)| own.kind != theirs.kind || own.collation != theirs.collation)
        {
            return None;
        }
        let upward = matches!(test, Condition::PointedAt(..));
        let (carried, matched): (Vec<&Column>, Vec<&Column>) = join
            .pairs()
            .map(|(own, theirs)| if upward { (own, theirs) } else { (theirs, own) })
            .unzip();
        let chain = dialect.quote("subset chain");
        let names: Vec<_> =
            (0..carried.len()).map(|index| dialect.quote(&format!("subset key {index}"))).collect();
        let outputs = || carried.iter().map(|column| Expr::cust(dialect.quote(&column.name)));
        let stays = || join.when().into_iter().chain([self.condition(self.plan.sets[set].guard())]);
        let links = matched
            .iter()
            .zip(&names)
            .map(|(column, name)| raw(format!("{} = {name}", dialect.quote(&column.name))));

        let table = dialect.own_rows(join.child);
        let first = select(dialect, outputs(), &table, all(stays().chain([start.condition(test)])));
        let next = select(
            dialect,
            outputs(),
            &format!("{chain} CROSS JOIN {table}"),
            all(links.chain(stays())),
        );
        let unlimited = if dialect == Dialect::MySql {
            " /*+ SET_VAR(cte_max_recursion_depth = 4294967295) */"
        } else {
            ""
        };
        let sql = format!(
            "WITH RECURSIVE {chain} ({}) AS ({first} UNION {next}) SELECT{unlimited} * FROM {chain}",
            names.join(", ")
        );
        Some(Query::new(
            sql,
            carried.into_iter().map(|column| column.clone().nullable()).collect::<Vec<_>>(),
        ))
    }
}

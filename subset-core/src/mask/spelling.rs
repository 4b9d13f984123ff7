//! Reads a masked reference as its parent spells it.
//!
//! A collation may join `Jose` to `José`, or `ss` to `ß`, and their masked values would not join.
//! Only the server knows which texts are equal, so it looks the parent up.

use crate::{
    Column, Dialect, Kind, Schema,
    render::{Join, enclosed},
    schema::links::{ColumnId, Links},
};

/// What a `SELECT` on the column's table reads in its place, if a parent may spell it otherwise.
pub(super) fn of_parent(schema: &Schema, links: &Links, id: ColumnId) -> Option<String> {
    let dialect = schema.dialect?;
    let table = dialect.quote_table(&schema.tables[id.0].name);
    let sql = Lookup { schema, links, dialect }.upward(id, &format!("{table}."), &[])?;
    Some(if dialect == Dialect::SqlServer { format!("CAST({sql} AS nvarchar(max))") } else { sql })
}

struct Lookup<'a> {
    schema: &'a Schema,
    links: &'a Links,
    dialect: Dialect,
}

impl Lookup<'_> {
    /// A parent that refers to another takes that one's spelling in turn. `below` led here.
    fn upward(&self, id: ColumnId, qualifier: &str, below: &[ColumnId]) -> Option<String> {
        let Self { schema, links, dialect } = *self;
        let path = [below, &[id]].concat();
        let mut joins: Vec<_> = (schema.references.iter().zip(&links.pairs))
            .filter_map(|(reference, pairs)| {
                let &(_, key) = pairs.iter().find(|(child, _)| *child == id)?;
                let (child, parent) = (&schema.tables[id.0], &schema.tables[key.0]);
                let is_wanted = !path.contains(&key)
                    && (reference.when.is_none() || below.is_empty())
                    && parent.is_indexed(&reference.parent_columns)
                    && is_loose(dialect, schema.column_at(id), schema.column_at(key));
                is_wanted.then_some((Join { dialect, reference, child, parent }, key))
            })
            .collect();
        // One reference for all rows is enough, and a tenant's column may be in dozens.
        joins
            .sort_by_key(|(join, _)| (join.reference.when.is_none(), join.reference.columns.len()));
        joins.truncate(1 + joins.iter().filter(|(join, _)| join.reference.when.is_some()).count());

        let name = |id| dialect.quote(&schema.column_at(id).name);
        let alias = dialect.quote(&format!("subset parent {}", path.len()));
        let above = format!("{alias}.");
        let look_up = |(join, key): (Join<'_>, ColumnId)| {
            let value = self.upward(key, &above, &path).unwrap_or(format!("{above}{}", name(key)));
            let sides = join.sides(qualifier, &above).into_iter();
            let equal: Vec<_> =
                sides.map(|(child, parent)| format!("{parent} = {child}")).collect();
            let (parent, equal) = (dialect.own_rows(join.parent), equal.join(" AND "));
            let rest = format!("{value} FROM {parent} AS {alias} WHERE {equal}");
            let first = match dialect {
                Dialect::SqlServer => format!("(SELECT TOP (1) {rest})"),
                _ => format!("(SELECT {rest} LIMIT 1)"),
            };
            match &join.reference.when {
                Some(when) => format!("CASE WHEN {} THEN {first} END", enclosed(when)),
                None => first,
            }
        };
        let found: Vec<_> = joins.into_iter().map(look_up).collect();
        (!found.is_empty())
            .then(|| format!("COALESCE({}, {qualifier}{})", found.join(", "), name(id)))
    }
}

/// Whether two columns may join by more than letter case and trailing spaces, which masks keep.
fn is_loose(dialect: Dialect, child: &Column, parent: &Column) -> bool {
    let Some(collation) = parent.collation.as_deref().map(str::to_lowercase) else { return false };
    [child, parent].iter().all(|column| matches!(column.kind, Kind::Text { .. }))
        && match dialect {
            Dialect::Sqlite => false,
            Dialect::Postgres => !collation.starts_with("pg_catalog."),
            // These refuse to compare or to merge columns of two collations.
            Dialect::MySql | Dialect::SqlServer => {
                child.collation == parent.collation && !collation.contains("_bin")
            }
        }
}

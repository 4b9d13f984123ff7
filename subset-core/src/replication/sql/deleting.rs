//! The steps of `delete_missing`.

use super::{
    Bookkeeping, Finding, Scratch, TableSql,
    compare::{FALSE, all, any, as_child, not},
    values::filter,
};
use crate::{Dialect, Query, replication::Dependent};

impl TableSql<'_> {
    /// Fills [`Scratch::Scope`]. No row of the target can refer to a parent that was not found.
    pub fn fill_scope(&self) -> String {
        let columns = &self.merge.settings.restrict_by;
        let values: Vec<_> = columns.iter().map(|name| self.remapped(name)).collect();
        format!(
            "INSERT INTO {} ({})\nSELECT DISTINCT {}\nFROM {}{}",
            self.scratch(Scratch::Scope),
            self.dialect.quote_list(columns),
            values.join(", "),
            self.staged("", self.providers(columns)),
            filter([self.parents_were_found(&self.plan.binding(self.position, columns))])
        )
    }

    /// Whether `delete_missing` reaches the row `t`.
    fn is_in_scope(&self) -> String {
        let settings = &self.merge.settings;
        match &settings.restrict_by[..] {
            _ if !settings.delete_missing => FALSE.to_owned(),
            [] => all([]),
            columns => format!(
                "EXISTS (SELECT 1 FROM {} AS r WHERE {})",
                self.scratch(Scratch::Scope),
                self.same_in(columns, ["t", "r"])
            ),
        }
    }

    /// Fills [`Scratch::Doomed`].
    pub fn fill_doomed(&self) -> String {
        let (found, twin) = (self.scratch(Scratch::Found), self.is_twin());
        let is_missing = format!("NOT EXISTS (SELECT 1 FROM {found} AS f WHERE {twin})");
        let from = format!("{} AS t{}", self.target(), filter([is_missing, self.is_in_scope()]));
        self.fill(Scratch::Doomed(self.position), self.each_at("t", self.doomed_columns()), &from)
    }

    /// Of the rows that stay and refer to a doomed one: how many there are, and how many of those
    /// an update is going to point elsewhere.
    pub fn count_dependents(&self, dependent: &Dependent) -> Query {
        let Bookkeeping { row_column, finding_column, .. } = self.bookkeeping;
        let reference = &dependent.reference;
        let mut rows = self.dialect.own_rows(&dependent.child);
        if let Some(when) = &reference.when {
            let alias = self.dialect.quote(&reference.child.name);
            rows = format!("(SELECT * FROM {rows} AS {alias} WHERE ({when}\n))");
        }
        let refers =
            all(reference.columns.iter().zip(&reference.parent_columns).map(|(own, facing)| {
                let mut value = self.at("d", facing);
                if let Some(column) = dependent.child.get(own) {
                    value = as_child(self.dialect, self.merge.column(facing), column, value);
                }
                format!("{value} = {}", self.at("t", own))
            }));
        let mut from =
            format!("{rows} AS t\nJOIN {} AS d ON {refers}", self.scratch(Scratch::Doomed));
        let (mut moves, mut is_doomed) = (FALSE.to_owned(), FALSE.to_owned());
        let child = dependent.position.map(|position| self.all.table(position));
        if let Some(child) = child.filter(|child| child.has(Scratch::Found)) {
            let mut moved = reference.columns.clone();
            moved.retain(|name| child.merge.updated.contains(name));
            from += &format!(
                "\nLEFT JOIN {} AS f ON {}",
                child.scratch(Scratch::Found),
                child.is_twin()
            );
            if !moved.is_empty() {
                let (staged, links) =
                    (child.scratch(Scratch::Rows), child.links(child.providers(&moved)));
                from +=
                    &format!("\nLEFT JOIN {staged} AS s ON s.{row_column} = f.{row_column}{links}");
            }
            let changes = moved
                .iter()
                .map(|it| all([child.gives(it), child.changes(it, &child.remapped(it))]));
            moves =
                all([format!("f.{finding_column} = {}", Finding::MayDiffer.code()), any(changes)]);
            is_doomed = all([format!("f.{row_column} IS NULL"), child.is_in_scope()]);
        }
        let stays = filter([not(is_doomed)]);
        Query::integers(
            format!("SELECT COUNT(*), COUNT(CASE WHEN {moves} THEN 1 END)\nFROM {from}{stays}"),
            2,
        )
    }

    pub(super) fn is_doomed(&self) -> String {
        let same = self.same_in(&self.doomed_identity(), ["t", "d"]);
        format!("EXISTS (SELECT 1 FROM {} AS d WHERE {same})", self.scratch(Scratch::Doomed))
    }

    /// Deletes the doomed rows.
    pub fn delete(&self) -> String {
        let alias = match self.dialect {
            Dialect::MySql | Dialect::SqlServer => " t",
            Dialect::Postgres | Dialect::Sqlite => "",
        };
        format!("DELETE{alias} FROM {} AS t\nWHERE {}", self.target(), self.is_doomed())
    }
}

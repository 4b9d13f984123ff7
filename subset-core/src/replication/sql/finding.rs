//! The steps that find staged rows in the target, fill the links and look for missing parents.

use super::{
    Bookkeeping, Scratch, TableSql,
    compare::{FALSE, all, any, as_key, case, meaning, not, same_key},
    scratch,
    values::filter,
};
use crate::{
    Dialect, Query, Table,
    replication::{Parent, plan::distinct},
};

/// What it means that a source row has a twin in the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// It fails `find_when`, so the twin is only kept from being deleted.
    Ignored = 0,
    /// It is found, and an update would not write it.
    Settled = 1,
    /// It is found, and an update may write it.
    MayDiffer = 2,
}

impl Finding {
    pub(super) fn code(self) -> String {
        (self as u8).to_string()
    }
}

impl TableSql<'_> {
    /// For each predicate, its setting and the statement that marks the staged rows that pass it.
    /// Each is thus evaluated once, and with only its own table in scope.
    pub fn apply_predicates(&self) -> Vec<(&'static str, String)> {
        let rows = self.scratch(Scratch::Rows);
        let alias = self.dialect.quote(&self.merge.table.name.name);
        let statement = |(setting, flag, text)| {
            let update = match self.dialect {
                Dialect::SqlServer => {
                    format!("UPDATE {alias} SET {flag} = 1 FROM {rows} AS {alias}")
                }
                _ => format!("UPDATE {rows} AS {alias} SET {flag} = 1"),
            };
            (setting, format!("{update}\nWHERE ({text}\n)"))
        };
        self.predicates().into_iter().map(statement).collect()
    }

    /// SQLite keeps dates, times and UUIDs as text, in any spelling. These statements give each
    /// staged key of those kinds the target's spelling, if the target has its value only in another.
    pub fn adopt_spellings(&self) -> Vec<String> {
        let own = self.merge.settings.key.iter().chain(&self.merge.settings.restrict_by);
        let own = own.chain(&self.merge.referenced).map(|name| (name, &self.merge.table, name));
        let referring = self.merge.references.iter().flat_map(|entry| {
            let parent = match &entry.parent {
                Parent::Link(link) => &self.plan.tables[self.plan.links[*link].table].table,
                Parent::Outside(parent) => &**parent,
            };
            let pairs = entry.reference.columns.iter().zip(&entry.reference.parent_columns);
            pairs.map(move |(name, facing)| (name, parent, facing))
        });
        let statement = |(name, home, facing): (&String, &Table, &String)| {
            let column = Some(self.merge.column(name)).filter(|it| it.is_writable())?;
            let (own, theirs) = (self.at("s", name), self.at("t", facing));
            let meaning = |value| meaning(self.dialect, column, value);
            let home =
                format!("{} AS t WHERE typeof({theirs}) = 'text'", self.dialect.own_rows(home));
            Some(format!(
                "UPDATE {} AS s SET {} = known.spelling\nFROM (SELECT {} AS meaning, MIN({theirs}) AS spelling FROM {home} GROUP BY 1) AS known\nWHERE known.meaning = {} AND typeof({own}) = 'text' AND {own} NOT IN (SELECT {theirs} FROM {home})",
                self.scratch(Scratch::Rows),
                self.dialect.quote(name),
                meaning(&theirs)?,
                meaning(&own)?,
            ))
        };
        distinct(own.chain(referring).filter_map(statement))
    }

    /// The first row that refers to a parent by this reference, or NULL.
    pub fn first_referring(&self, reference: usize) -> Query {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let rows = self.staged("", []) + &filter([self.is_set(reference)]);
        Query::integers(format!("SELECT MIN(s.{row_column}) FROM {rows}"), 1)
    }

    /// The first row whose match key another row has too, or NULL.
    pub fn repeated_key(&self) -> Query {
        let key = &self.merge.settings.key;
        // Equal numbers under two polymorphic references are different keys.
        let sorts = self.providers(key).into_iter();
        let sorts = sorts.filter(|&it| self.merge.references[it].reference.when.is_some());
        let sorts = sorts.map(|it| format!("s.{}", self.bookkeeping.when_flag(it))).collect();
        self.repeated(key, sorts, self.passes("find_when"))
    }

    /// The first row whose values in these referenced columns another row has too, or NULL.
    pub fn repeated_parent(&self, columns: &[String]) -> Query {
        self.repeated(columns, Vec::new(), self.none_null(columns))
    }

    fn repeated(&self, columns: &[String], mut groups: Vec<String>, condition: String) -> Query {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let key =
            |name: &String| as_key(self.dialect, self.merge.column(name), &self.at("s", name));
        groups.extend(columns.iter().map(key));
        let sql = format!(
            "SELECT MIN({row_column}) FROM (\nSELECT MIN(s.{row_column}) AS {row_column} FROM {}{}\nGROUP BY {} HAVING COUNT(*) > 1) AS repeats",
            self.staged("", []),
            filter([condition]),
            groups.join(", ")
        );
        Query::integers(sql, 1)
    }

    /// Adds the rows that have a twin to [`Scratch::Found`]. After round 0 it takes only the rows
    /// whose key refers to one that the round before found. `None` if there can be no such row.
    pub fn find(&self, round: u32) -> Option<String> {
        let Bookkeeping { row_column, round_column, finding_column, .. } = self.bookkeeping;
        let key = &self.merge.settings.key;
        let recursive = self.plan.recursive(self.position);
        let is_due = match round.checked_sub(1) {
            None => all([]),
            Some(last) => any(recursive.iter().map(|it| {
                format!("(l{it}.{round_column} = {last} AND {})", not(self.is_loop(*it)))
            })),
        };
        if is_due == FALSE {
            return None;
        }
        // A row that is its own parent has a twin that is its own parent.
        let looping = if round == 0 || recursive.len() > 1 { &recursive[..] } else { &[] };
        let ready = self.plan.binding(self.position, key).into_iter().map(|reference| {
            let is_loop = looping.contains(&reference).then(|| self.is_loop(reference));
            any(is_loop.into_iter().chain([self.parents_were_found(&[reference])]))
        });
        let equal = all(key.iter().map(|name| {
            let own = self.merge.providers_of(name).iter().filter(|it| looping.contains(it));
            let own = own.filter(|&&it| self.is_loop(it) != FALSE).map(|&it| {
                (self.is_loop(it), self.at("t", self.merge.references[it].parent_column(name)))
            });
            let value = case(own, self.remapped(name));
            let nulls = self.may_be_null(name);
            same_key(self.dialect, self.merge.column(name), [&self.at("t", name), &value], nulls)
        }));
        let (may_differ, compared) = self.may_differ();
        let finding = case(
            [
                (not(self.passes("find_when")), Finding::Ignored.code()),
                (all([self.passes("update_when"), may_differ]), Finding::MayDiffer.code()),
            ],
            Finding::Settled.code(),
        );
        let mut values = vec![
            (row_column.clone(), format!("s.{row_column}")),
            (round_column.clone(), round.to_string()),
            (finding_column.clone(), finding),
        ];
        values.extend(self.each_at("t", self.found_columns()));
        let from = format!(
            "{}\nJOIN {} AS t ON {equal}{}",
            self.staged("", self.providers(key).into_iter().chain(compared)),
            self.target(),
            filter(ready.chain([is_due]))
        );
        Some(self.fill(Scratch::Found(self.position), values, &from))
    }

    /// Whether the row refers to itself. It is never unknown.
    fn is_loop(&self, reference: usize) -> String {
        let declared = &self.merge.references[reference].reference;
        let pairs = declared.columns.iter().zip(&declared.parent_columns);
        let kind = |name: &String| std::mem::discriminant(&self.merge.column(name).kind);
        if declared.parent != declared.child || pairs.clone().any(|(a, b)| kind(a) != kind(b)) {
            return FALSE.to_owned();
        }
        let equal = pairs.map(|(a, b)| format!("{} = {}", self.at("s", a), self.at("s", b)));
        all([self.is_set(reference), self.none_null(&declared.parent_columns), all(equal)])
    }

    /// A condition that holds for every row that an update would write, and the references that it
    /// reads. Where it holds for none, the update's pass over the rows is saved.
    fn may_differ(&self) -> (String, Vec<usize>) {
        let mut read = Vec::new();
        let conditions: Vec<_> = (self.merge.updated.iter())
            .map(|name| {
                let providers = self.merge.providers_of(name);
                let is_known = |&it: &usize| {
                    let parent = self.plan.parent(&self.merge.references[it]);
                    parent.is_some_and(|parent| self.plan.tables[parent].turn < self.merge.turn)
                };
                let changes = if providers.iter().all(is_known) {
                    read.extend(providers);
                    [
                        not(self.parents_were_found(providers)),
                        self.changes(name, &self.remapped(name)),
                    ]
                } else {
                    let is_set = any(providers.iter().map(|&it| self.is_set(it)));
                    [is_set, self.changes(name, &self.at("s", name))]
                };
                all([self.gives(name), any(changes)])
            })
            .collect();
        (any(conditions), read)
    }

    /// The place and the [`Finding`] of each found row, once for each twin.
    pub fn findings(&self) -> Query {
        let Bookkeeping { row_column, finding_column, .. } = self.bookkeeping;
        let found = self.scratch(Scratch::Found);
        let sql = format!(
            "SELECT f.{row_column}, f.{finding_column} FROM {found} AS f WHERE {}",
            self.counts()
        );
        Query::integers(sql, 2)
    }

    pub(super) fn counts(&self) -> String {
        let Bookkeeping { finding_column, .. } = self.bookkeeping;
        format!("f.{finding_column} <> {}", Finding::Ignored.code())
    }

    /// The place of each row that passes `create_when`.
    pub fn creatable(&self) -> Query {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let passes = filter([self.passes("create_when")]);
        Query::integers(format!("SELECT s.{row_column} FROM {}{passes}", self.staged("", [])), 1)
    }

    /// Adds to one of this table's links the rows that a round found.
    pub fn link_found(&self, link: usize, round: u32) -> String {
        let Bookkeeping { round_column, .. } = self.bookkeeping;
        let condition = all([self.counts(), format!("f.{round_column} = {round}")]);
        let from = self.staged(&self.with_found(), []);
        self.fill_link(link, Some(round), &from, condition, |name| Some(self.at("f", name)))
    }

    /// Adds to one of this table's links the rows that were not found, with no remapped values yet.
    pub fn link_pending(&self, link: usize) -> String {
        let kept = |name: &str| (!self.merge.remaps(name)).then(|| self.at("s", name));
        self.fill_link(link, None, &self.staged("", []), not(self.was_found()), kept)
    }

    pub(super) fn was_found(&self) -> String {
        let Bookkeeping { row_column, .. } = self.bookkeeping;
        let (found, counts) = (self.scratch(Scratch::Found), self.counts());
        let exists = format!(
            "EXISTS (SELECT 1 FROM {found} AS f WHERE f.{row_column} = s.{row_column} AND {counts})"
        );
        any(self.has(Scratch::Found).then_some(exists))
    }

    /// Replaces the pending rows of one of this table's links by those of [`Scratch::New`].
    pub fn link_new(&self, link: usize) -> Vec<String> {
        let Bookkeeping { round_column, .. } = self.bookkeeping;
        let name = self.all.name(Scratch::Link(link));
        let mut statements = vec![format!("DELETE FROM {name} WHERE {round_column} IS NULL")];
        if self.has(Scratch::New) {
            let from =
                self.staged(&self.with_new(), self.providers(&self.plan.links[link].columns));
            statements
                .push(self.fill_link(link, None, &from, all([]), |it| Some(self.remapped(it))));
        }
        statements
    }

    fn fill_link(
        &self,
        link: usize,
        round: Option<u32>,
        from: &str,
        condition: String,
        new_value: impl Fn(&str) -> Option<String>,
    ) -> String {
        let Bookkeeping { row_column, round_column, .. } = self.bookkeeping;
        let columns = &self.plan.links[link].columns;
        let mut values = vec![(row_column.clone(), format!("s.{row_column}"))];
        values.extend(round.map(|round| (round_column.clone(), round.to_string())));
        for (position, name) in columns.iter().enumerate() {
            values.push((scratch::old(position), self.at("s", name)));
            values.extend(new_value(name).map(|value| (scratch::new(position), value)));
        }
        let from = format!("{from}{}", filter([condition, self.none_null(columns)]));
        self.fill(Scratch::Link(link), values, &from)
    }

    /// The place of each row whose reference has no parent, and -1. With `pending`, also the place
    /// of each row whose parent was not found in the target, and the parent's place.
    pub fn orphans(&self, reference: usize, pending: bool) -> Query {
        let Bookkeeping { row_column, round_column, .. } = self.bookkeeping;
        let (parent, condition) = match self.merge.references[reference].parent {
            Parent::Link(_) if pending => (
                format!("COALESCE(l{reference}.{row_column}, -1)"),
                all([self.is_set(reference), format!("l{reference}.{round_column} IS NULL")]),
            ),
            _ => ("-1".to_owned(), self.dangles(reference)),
        };
        let from = self.staged("", [reference]);
        Query::integers(
            format!("SELECT s.{row_column}, {parent} FROM {from}{}", filter([condition])),
            2,
        )
    }
}

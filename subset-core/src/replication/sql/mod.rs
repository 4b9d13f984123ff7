//! Renders the steps of a replication as joins between the target's tables and staging tables.
//!
//! Statements use the same aliases throughout: `t` is the target's row, `s` the source's, `f` its
//! entry among the found rows, `n` among the new, `d` a doomed row, and `l0`, `l1` and so on are
//! the links of the table's references. No statement names a staging table twice.

mod bookkeeping;
mod compare;
mod deleting;
mod finding;
mod scratch;
mod showing;
mod values;
mod writing;

use std::collections::HashMap;

use bookkeeping::Bookkeeping;
pub use finding::Finding;
pub use scratch::Scratch;

use super::{Dependent, ReplicationPlan, TableMerge};
use crate::{Dialect, Error, Result, TableName, check_predicate};

/// The SQL of a plan for one dialect, given what has been staged so far.
#[derive(Clone, Debug)]
pub struct MergeSql<'a> {
    plan: &'a ReplicationPlan,
    dialect: Dialect,
    names: HashMap<Scratch, String>,
    bookkeeping: Bookkeeping,
    contents: Vec<Contents>,
}

/// What was seen of a table's rows while they were staged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contents {
    /// For each shape of row, the writable columns for which such a row has no value.
    pub shapes: Vec<Vec<String>>,
    /// The columns that some row gives as NULL. The others need no NULL-safe comparison.
    pub with_nulls: Vec<String>,
}

/// The SQL of one table's steps.
#[derive(Clone, Copy, Debug)]
pub struct TableSql<'a> {
    all: &'a MergeSql<'a>,
    plan: &'a ReplicationPlan,
    dialect: Dialect,
    position: usize,
    merge: &'a TableMerge,
    contents: &'a Contents,
    bookkeeping: &'a Bookkeeping,
}

impl<'a> MergeSql<'a> {
    /// The SQL of `plan`, with nothing staged yet.
    ///
    /// # Errors
    ///
    /// [`Error::Predicate`] if a predicate is not one expression of the dialect.
    pub fn new(plan: &'a ReplicationPlan, dialect: Dialect) -> Result<Self> {
        let contents = vec![Contents::default(); plan.tables.len()];
        let sql = Self {
            plan,
            dialect,
            names: HashMap::new(),
            bookkeeping: Bookkeeping::new(plan),
            contents,
        };
        for (position, merge) in plan.tables.iter().enumerate() {
            for (setting, _, text) in sql.table(position).predicates() {
                check_predicate(dialect, &merge.table.name, setting, text)?;
            }
            for Dependent { reference, .. } in &merge.dependents {
                let check = |text| check_predicate(dialect, &reference.child, "when", text);
                reference.when.as_deref().map(check).transpose()?;
            }
        }
        Ok(sql)
    }

    /// The dialect.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Records that a staging table exists, under the name by which SQL reaches it.
    pub fn created(&mut self, scratch: Scratch, name: &TableName) {
        self.names.insert(scratch, self.dialect.quote_table(name));
    }

    /// Whether a staging table exists.
    pub fn has(&self, scratch: Scratch) -> bool {
        self.names.contains_key(&scratch)
    }

    /// Records what a table's staged rows are like.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if some lack a column without which they cannot be found or remapped.
    pub fn staged(&mut self, table: usize, contents: Contents) -> Result<()> {
        let merge = &self.plan.tables[table];
        let needed = contents.shapes.iter().find_map(|lacking| needed(merge, lacking));
        if let Some((column, purpose)) = needed {
            return Err(Error::conflict(
                &merge.table.name,
                format!("some of the source's rows have no {column}, which {purpose} needs"),
                "give it a value, or null, in every row",
            ));
        }
        self.contents[table] = contents;
        Ok(())
    }

    /// The SQL of the table at this position of the plan.
    pub fn table(&self, position: usize) -> TableSql<'_> {
        TableSql {
            all: self,
            plan: self.plan,
            dialect: self.dialect,
            position,
            merge: &self.plan.tables[position],
            contents: &self.contents[position],
            bookkeeping: &self.bookkeeping,
        }
    }

    /// A table that was not created has a name all the same, so that the server can report it.
    fn name(&self, scratch: Scratch) -> String {
        self.names.get(&scratch).cloned().unwrap_or_else(|| scratch.name())
    }
}

/// A lacking column that cannot be read as NULL, and what needs it.
fn needed<'a>(merge: &'a TableMerge, lacking: &'a [String]) -> Option<(&'a String, String)> {
    let may_have_value = |name: &&String| {
        let column = merge.column(name);
        !column.nullable || column.default.is_some() || column.generation.is_counter()
    };
    for (setting, names) in
        [("`key`", &merge.settings.key), ("`restrict_by`", &merge.settings.restrict_by)]
    {
        if let Some(name) = lacking.iter().filter(may_have_value).find(|it| names.contains(it)) {
            return Some((name, setting.to_owned()));
        }
    }
    merge.references.iter().enumerate().find_map(|(position, entry)| {
        let reference = &entry.reference;
        let is_given =
            |name: &String| !lacking.contains(name) && merge.providers_of(name).contains(&position);
        let decides = |name: &&String| {
            let text = reference.when.as_deref().unwrap_or_default();
            let mut words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
            reference.columns.contains(name) && may_have_value(name)
                || words.any(|word| word.eq_ignore_ascii_case(name))
        };
        let name = lacking.iter().find(decides)?;
        reference.columns.iter().any(is_given).then(|| (name, format!("the reference {reference}")))
    })
}

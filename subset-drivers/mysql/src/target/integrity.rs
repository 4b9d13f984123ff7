//! Keeps references intact where the server's row-by-row checks are off.

use subset_core::{Reference, TableName};
use subset_executor::{
    Error, Result,
    driver::{Load, TableState},
};

use super::{MySqlTarget, Style};
use crate::{SQL, catalog, wire::Wire};

/// The declared foreign keys that a load could break: those within the database, and those that
/// cross to another one and that the server will not check.
pub(super) async fn at_risk(
    wire: &Wire,
    load: &Load,
    style: Style,
) -> Result<(Vec<Reference>, Vec<Reference>)> {
    let mut within = load.may_break(&load.schema.references);
    if style == Style::Fresh {
        return Ok((within, Vec::new()));
    }
    let mut condition = "TABLE_SCHEMA = DATABASE() AND REFERENCED_TABLE_SCHEMA <> DATABASE()";
    if load.tables.iter().any(|entry| entry.state == TableState::Replaced) {
        // MariaDB opens every table of the server for this.
        condition = "(TABLE_SCHEMA = DATABASE()) <> (REFERENCED_TABLE_SCHEMA = DATABASE())";
    }
    let rows = wire.fetch("looking for foreign keys", catalog::foreign_keys(condition)).await?;
    let mut across = load.may_break(&catalog::references(&rows));
    if style == Style::Live {
        within.append(&mut across);
    }
    Ok((within, across))
}

impl MySqlTarget {
    /// Runs writes to `tables`, whose rows may refer to one another in any order. `end` is the
    /// end of a reference at which such a write can break it.
    pub(super) async fn in_any_order<T>(
        &self,
        tables: &[TableName],
        end: fn(&Reference) -> &TableName,
        writes: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let is_among = |it: &Reference| tables.contains(&it.child) && tables.contains(&it.parent);
        if !self.state().references.iter().any(is_among) {
            return writes.await;
        }
        self.unenforced(|reference| tables.contains(end(reference)), writes).await
    }

    /// Runs `writes` with foreign keys off, and has the `affected` ones checked before the commit.
    pub(super) async fn unenforced<T>(
        &self,
        affected: impl Fn(&Reference) -> bool,
        writes: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        {
            let state = &mut *self.state();
            for reference in state.references.iter().filter(|reference| affected(reference)) {
                if !state.to_check.contains(reference) {
                    state.to_check.push(reference.clone());
                }
            }
        }
        let action = "switching foreign key checks";
        self.wire.execute(action, "SET foreign_key_checks = 0").await?;
        let outcome = writes.await?;
        if self.state().style == Style::Live {
            self.wire.execute(action, "SET foreign_key_checks = 1").await?;
        }
        Ok(outcome)
    }

    /// The read locks keep another writer from deleting a parent between the check and the commit.
    pub(super) async fn check_references(&self) -> Result<()> {
        let references = std::mem::take(&mut self.state().to_check);
        for reference in references {
            let pairs = reference.columns.iter().zip(&reference.parent_columns);
            let (matches, is_set): (Vec<_>, Vec<_>) = pairs
                .map(|(column, parent_column)| {
                    let (column, parent_column) = (SQL.quote(column), SQL.quote(parent_column));
                    (format!("p.{parent_column} = c.{column}"), format!("c.{column} IS NOT NULL"))
                })
                .unzip();
            let sql = format!(
                "SELECT COUNT(*) FROM {} c WHERE {} AND NOT EXISTS (SELECT 1 FROM {} p WHERE {} LOCK IN SHARE MODE)",
                SQL.quote_table(&reference.child),
                is_set.join(" AND "),
                SQL.quote_table(&reference.parent),
                matches.join(" AND "),
            );
            let rows = self.wire.fetch(&format!("checking {reference}"), sql).await?;
            if let Some(orphans @ 1..) = rows.first().and_then(|row| row.number(0)) {
                return Err(Error::dangling(reference, orphans));
            }
        }
        Ok(())
    }
}

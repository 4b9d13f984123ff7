//! The start and the end of a load. SQLite's DDL is transactional, so all of it is one transaction.

use std::collections::{HashMap, HashSet};

use rusqlite::config::DbConfig;
use subset_core::{Phase, Statement, TableName, Triggers};
use subset_executor::{
    Error, Failure,
    driver::{Load, TableState},
};

use crate::{
    SQL,
    catalog::{self, Object, Role},
    ddl::Clause,
    error::{Outcome, explain},
    link::Link,
};

/// What a load under way has yet to do, and what it has handed out.
#[derive(Default)]
pub(crate) struct LoadState {
    /// Whether writes keep the conflict clauses that the schema gives them. See [`Self::on_conflict`].
    keeps_conflict_clauses: bool,
    indexes: HashMap<TableName, Vec<Statement>>,
    last: Vec<Statement>,
    pub(crate) staging: Vec<TableName>,
    /// The highest key drawn for each table.
    pub(crate) drawn: HashMap<TableName, i64>,
}

impl LoadState {
    /// What follows `INSERT` or `UPDATE`, so that a table's `ON CONFLICT IGNORE` or `REPLACE` cannot
    /// lose a row. `FAIL` rather than `ABORT` saves a statement journal: the whole load is undone anyway.
    pub(crate) fn on_conflict(&self) -> &'static str {
        if self.keeps_conflict_clauses { "" } else { " OR FAIL" }
    }
}

pub(crate) fn begin(link: &mut Link, load: &Load) -> Outcome<()> {
    link.start_writing()?;
    let existing = catalog::objects(link)?;
    let written: HashSet<_> = load
        .tables_where(|state| state != TableState::Missing)
        .map(|table| table.name.name.to_ascii_lowercase())
        .collect();
    // The runner checks references in sets. With enforcement off, no delete cascades either.
    link.configure(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
    if load.triggers == Triggers::HoldOff {
        refuse_temporary_triggers(link, &written)?;
        link.configure(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    } else {
        // `OR FAIL` would also override the `OR IGNORE` of a statement in a trigger.
        link.load.keeps_conflict_clauses = !existing.iter().any(has_conflict_clause)
            && load.tables_where(|state| state == TableState::Missing).next().is_none();
    }
    create_missing(link, load, &existing)?;
    // The triggers that keep a full-text index current may not fire.
    for object in &existing {
        if let Role::TextIndex { content } = &object.role
            && (written.contains(&content.to_ascii_lowercase())
                || existing.iter().any(|view| view.role == Role::View && view.name == *content))
        {
            let rebuild =
                Statement::new(Phase::AfterRows, "REBUILD", &object.name, object.rebuild());
            link.load.last.push(rebuild);
        }
    }
    for table in load.tables_where(|state| state == TableState::Replaced) {
        link.execute(&format!("DELETE FROM {}", SQL.quote_table(&table.name)), [])
            .map_err(|error| explain(&format!("emptying {}", table.name), error))?;
    }
    Ok(())
}

fn has_conflict_clause(object: &Object) -> bool {
    object.role == Role::Table
        && Clause::parse(&object.sql).items().iter().any(|item| item.has("CONFLICT"))
}

/// A lent connection may have `TEMP` triggers, which fire whatever the setting.
fn refuse_temporary_triggers(link: &Link, written: &HashSet<String>) -> Outcome<()> {
    let sql = "SELECT name, tbl_name FROM temp.sqlite_schema WHERE type = 'trigger' ORDER BY name";
    let mut triggers = Vec::new();
    for found in link.prepare(sql)?.query_map([], |row| row.try_into())? {
        let (name, table): (String, String) = found?;
        if written.contains(&table.to_ascii_lowercase()) {
            triggers.push(format!("{name} on {table}"));
        }
    }
    if triggers.is_empty() { Ok(()) } else { Err(Error::Triggers { triggers }.into()) }
}

/// Creates the missing tables, and queues what comes after their rows.
fn create_missing(link: &mut Link, load: &Load, existing: &[Object]) -> Outcome<()> {
    let missing: HashSet<_> =
        load.tables_where(|state| state == TableState::Missing).map(|table| &table.name).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let Some(definition) = &load.definition else {
        let problem = "the target lacks tables, and the source has no definition of them";
        return Err(Error::unsupported(problem, "create the tables first").into());
    };
    let taken: HashSet<_> = existing
        .iter()
        .map(|object| (object.role == Role::Trigger, object.name.to_ascii_lowercase()))
        .collect();
    for statement in &definition.statements {
        let wanted = match &statement.table {
            Some(table) => missing.contains(table),
            None if statement.object == "PRAGMA" => existing.is_empty(),
            // Triggers have a namespace of their own.
            None => !taken
                .contains(&(statement.object == "TRIGGER", statement.name.to_ascii_lowercase())),
        };
        match (statement.phase, &statement.table) {
            _ if !wanted => {}
            (Phase::BeforeRows, _) => run(link, statement)?,
            (Phase::Indexes, Some(table)) => {
                link.load.indexes.entry(table.clone()).or_default().push(statement.clone());
            }
            _ => link.load.last.push(statement.clone()),
        }
    }
    Ok(())
}

/// Builds a created table's indexes, while its pages are still cached and before its keys are looked up.
pub(crate) fn build_indexes(link: &mut Link, table: &TableName) -> Outcome<()> {
    link.check_writing()?;
    let statements = link.load.indexes.remove(table).unwrap_or_default();
    Ok(statements.iter().try_for_each(|statement| run(link, statement))?)
}

/// Returns what could not be created.
pub(crate) fn commit(link: &mut Link) -> Outcome<Vec<String>> {
    link.check_writing()?;
    let mut tables: Vec<_> = link.load.indexes.keys().cloned().collect();
    tables.sort();
    tables.iter().try_for_each(|table| build_indexes(link, table))?;
    let mut left_out = Vec::new();
    for statement in &link.load.last {
        match run(link, statement) {
            // A view or virtual table that this build of SQLite cannot make costs no row.
            Err(Error::Database { failure: Failure::Statement, message, .. })
                if statement.phase == Phase::AfterRows =>
            {
                link.check_writing()?;
                left_out.push(format!("{}: {message}", describe(statement)));
            }
            other => other?,
        }
    }
    for staging in &link.load.staging {
        link.execute(&format!("DROP TABLE IF EXISTS {}", SQL.quote_table(staging)), [])?;
    }
    link.commit()?;
    Ok(left_out)
}

fn run(link: &Link, statement: &Statement) -> Result<(), Error> {
    let done = link.execute(&statement.sql, []);
    done.map(drop).map_err(|error| explain(&format!("creating {}", describe(statement)), error))
}

fn describe(statement: &Statement) -> String {
    format!("{} {}", statement.object.to_lowercase(), statement.name)
}

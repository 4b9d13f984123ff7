//! Runs the statements of a definition that make what is missing, and leaves alone what is there.

use std::{collections::HashSet, sync::Mutex};

use subset_core::{Dialect, Phase, Statement, TableName};
use subset_executor::{
    Error, Result,
    driver::{Load, TableState},
};

use crate::{
    connection::{Connection, lock},
    sql,
};

/// The SQLSTATEs for an object, function, schema or relation that exists.
const EXISTS: [&str; 4] = ["42710", "42723", "42P06", "42P07"];

pub struct Creator {
    statements: Vec<Statement>,
    /// Objects that were there or could not be made. Later statements must not alter them.
    untouchable: Mutex<HashSet<(String, String)>>,
    left_out: Mutex<Vec<String>>,
}

/// Whether the load must stop if the statement fails. A view or trigger is only reported.
fn is_essential(statement: &Statement) -> bool {
    statement.table.is_some() && statement.phase != Phase::AfterRows
}

fn key(statement: &Statement) -> (String, String) {
    (statement.object.clone(), statement.name.clone())
}

impl Creator {
    pub fn new(load: &Load) -> Result<Self> {
        let missing = load.tables_where(|state| state == TableState::Missing);
        let missing: HashSet<&TableName> = missing.map(|table| &table.name).collect();
        let definition =
            load.definition.as_ref().filter(|definition| definition.dialect == Dialect::Postgres);
        let statements = match (missing.iter().min(), definition) {
            (None, _) => &[][..],
            (Some(_), Some(definition)) => &definition.statements,
            (Some(table), None) => {
                return Err(Error::unsupported(
                    format!(
                        "the target has no table {table}, and the source has no PostgreSQL definition of it"
                    ),
                    "create it first",
                ));
            }
        };
        let is_needed = |statement: &&Statement| {
            statement.table.as_ref().is_none_or(|table| missing.contains(table))
        };
        Ok(Self {
            statements: statements.iter().filter(is_needed).cloned().collect(),
            untouchable: Mutex::default(),
            left_out: Mutex::default(),
        })
    }

    pub fn phases(&self, wanted: impl Fn(Phase) -> bool) -> Vec<&Statement> {
        self.statements.iter().filter(|statement| wanted(statement.phase)).collect()
    }

    fn may_run(&self, statement: &Statement) -> bool {
        let untouchable = lock(&self.untouchable);
        untouchable.is_empty() || !untouchable.contains(&key(statement))
    }

    /// Tries all the statements in one round trip, and goes one by one only if that fails.
    pub async fn run(&self, connection: &Connection, statements: &[&Statement]) -> Result<()> {
        let all = statements.iter().filter(|statement| self.may_run(statement));
        let all = sql::batch(all.map(|statement| &statement.sql));
        if all.is_empty() || connection.attempt("creating tables", &all).await?.is_ok() {
            return Ok(());
        }
        for statement in statements.iter().filter(|statement| self.may_run(statement)) {
            let object = format!("{} {}", statement.object.to_lowercase(), statement.name);
            let action = format!("creating {object}");
            let Err(fault) = connection.attempt(&action, &statement.sql).await? else { continue };
            let exists = EXISTS.contains(&fault.code());
            // A sequence can outlive its table, and serves the new one as well.
            if is_essential(statement) && !(exists && statement.object == "SEQUENCE") {
                let mut error = connection.explain(&action, &fault);
                if let (Error::Database { message, .. }, Some(first)) =
                    (&mut error, lock(&self.left_out).first())
                {
                    *message += &format!(" (before that, could not create {first})");
                }
                return Err(error);
            }
            lock(&self.untouchable).insert(key(statement));
            if !exists {
                lock(&self.left_out).push(format!("{object}: {}", fault.message()));
            }
        }
        Ok(())
    }

    pub fn left_out(&self) -> Vec<String> {
        lock(&self.left_out).clone()
    }
}

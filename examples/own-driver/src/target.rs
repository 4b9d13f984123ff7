//! Loading, in one transaction with foreign keys off.

use futures::TryStreamExt;
use rusqlite::{
    config::DbConfig,
    params_from_iter,
    types::{ToSqlOutput, ValueRef},
};
use subset_core::{Phase, Rows, TableName, Triggers, Value};
use subset_executor::{
    Error, Failure, Result,
    driver::{Input, Load, Loading, Order, Staging, TableState, Target, async_trait},
};

use crate::{SQL, catalog, client::Client};

#[async_trait]
impl Target for Client {
    /// SQLite's own journal undoes what a killed run left.
    async fn claim(&self) -> Result<()> {
        self.run("claiming the target", "BEGIN IMMEDIATE".into()).await
    }

    async fn begin(&self, load: &Load) -> Result<Loading> {
        let fire = load.triggers == Triggers::Fire;
        let prepare = self.call("preparing the target", move |connection| {
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, fire)?;
            catalog::definition(connection)
        });
        let (existing, states) = (prepare.await?.statements, load.states());
        for statement in load.definition.iter().flat_map(|definition| &definition.statements) {
            let is_missing = match &statement.table {
                Some(table) => states.get(table) == Some(&TableState::Missing),
                None => existing.iter().all(|other| other.name != statement.name),
            };
            match statement.phase {
                _ if !is_missing => {}
                Phase::BeforeRows => {
                    self.run(&format!("creating {}", statement.name), statement.sql.clone())
                        .await?;
                }
                _ => self.after_rows.lock().await.push(statement.sql.clone()),
            }
        }
        for table in load.tables_where(|state| state == TableState::Replaced) {
            let delete = format!("DELETE FROM {}", SQL.quote_table(&table.name));
            self.run(&format!("emptying {}", table.name), delete).await?;
        }
        let mut loading = Loading::new(Order::Any);
        loading.unchecked = load.may_break(&load.schema.references);
        Ok(loading)
    }

    async fn insert(&self, inputs: Vec<Input<'_>>) -> Result<Vec<u64>> {
        let mut counts = Vec::new();
        for mut input in inputs {
            let mut count = 0;
            while let Some(batch) = input.batches.try_next().await? {
                count += batch.row_count();
                let rows = batch.into_rows()?;
                // `OR ABORT` overrides a table's `ON CONFLICT IGNORE`, which would lose rows.
                let insert = format!(
                    "INSERT OR ABORT INTO {} ({}) VALUES ({})",
                    SQL.quote_table(&input.table),
                    SQL.quote_list(rows.columns().iter().map(|column| &column.name)),
                    vec!["?"; rows.columns().len()].join(", ")
                );
                self.for_each_row(&input.table, insert, rows).await?;
            }
            counts.push(count);
        }
        Ok(counts)
    }

    async fn update(&self, table: &TableName, key_columns: usize, rows: Rows) -> Result<()> {
        let equations: Vec<_> = (rows.columns().iter().zip(1..))
            .map(|(column, number)| format!("{} = ?{number}", SQL.quote(&column.name)))
            .collect();
        let (key, others) = equations.split_at(key_columns);
        let update = format!(
            "UPDATE OR ABORT {} SET {} WHERE {}",
            SQL.quote_table(table),
            others.join(", "),
            key.join(" AND ")
        );
        self.for_each_row(table, update, rows).await
    }

    fn staging(&self) -> Option<&dyn Staging> {
        Some(self)
    }

    /// The inserts have moved the counters already.
    async fn commit(&self) -> Result<Vec<String>> {
        for sql in self.after_rows.lock().await.drain(..) {
            self.run("creating indexes, views and triggers", sql).await?;
        }
        self.run("committing", "COMMIT".into()).await?;
        Ok(Vec::new())
    }

    async fn rollback(&self) -> Result<()> {
        let roll_back = self.call("rolling back", |connection| match connection.is_autocommit() {
            true => Ok(()),
            false => connection.execute_batch("ROLLBACK"),
        });
        roll_back.await
    }
}

impl Client {
    async fn for_each_row(&self, table: &TableName, sql: String, rows: Rows) -> Result<()> {
        let action = format!("loading {table}");
        if rows.iter().flatten().any(|value| matches!(value, Value::Float(it) if it.is_nan())) {
            return Err(Error::database(action, Failure::Data, "SQLite would store NaN as NULL"));
        }
        let write = self.call(&action, move |connection| {
            let mut statement = connection.prepare(&sql)?;
            for row in rows.iter() {
                let row: Vec<_> = row.collect();
                statement.execute(params_from_iter(row.iter().map(parameter)))?;
            }
            Ok(())
        });
        write.await
    }
}

fn parameter<'a>(value: &'a Value<'_>) -> ToSqlOutput<'a> {
    ToSqlOutput::Borrowed(match value {
        Value::Null => ValueRef::Null,
        Value::Bool(flag) => ValueRef::Integer((*flag).into()),
        Value::Int(number) => ValueRef::Integer(*number),
        Value::Float(number) => ValueRef::Real(*number),
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
    })
}

//! One throwaway database of a case, and the means to look at what it holds.

use std::{fmt::Display, sync::Arc};

use futures::TryStreamExt;
use subset_core::{Query, Schema, Value, convert::translate};
use subset_executor::{Database, Result, driver::Source};

use super::{
    Harness, Rights,
    data::{Data, Row},
};

/// Fails the case with the error's own message.
pub(super) trait Must<T> {
    fn must(self, action: impl Display) -> T;
}

impl<T> Must<T> for Result<T> {
    #[track_caller]
    fn must(self, action: impl Display) -> T {
        match self {
            Ok(value) => value,
            Err(error) => panic!("{action}: {:.2000}", error.to_string()),
        }
    }
}

/// A database that is removed when its case ends.
#[derive(Clone)]
pub(super) struct Scratch {
    pub name: String,
    /// The driver under test. Set-up and checks do not go through it, and keep their full rights.
    pub database: Arc<dyn Database>,
    /// What sets it apart from the case's other databases, for messages.
    pub label: &'static str,
    pub harness: Arc<dyn Harness>,
}

impl Scratch {
    pub async fn execute(&self, sql: &str) {
        self.try_execute(sql).await.must(format_args!("running {sql:.300}"));
    }

    pub async fn try_execute(&self, sql: &str) -> Result<()> {
        self.harness.execute(&self.name, sql).await
    }

    /// The same database, reached by a role with only these rights, if the engine has roles.
    pub async fn with_rights(&self, rights: Rights) -> Option<Self> {
        let database = self.harness.connect_with(&self.name, rights).await.must("making a role")?;
        Some(Self { database, label: "plain rights", ..self.clone() })
    }

    pub async fn schema(&self) -> Schema {
        self.session().await.schema().await.must("reading the schema")
    }

    pub async fn table_names(&self) -> Vec<String> {
        self.schema().await.tables.into_iter().map(|table| table.name.name).collect()
    }

    /// The first column of a query's rows, which must hold integers.
    pub async fn integers(&self, sql: &str) -> Vec<i64> {
        let rows = fetch(&*self.session().await, Query::integers(sql, 1)).await;
        let integer = |row: &Row| match row[0] {
            Value::Int(number) => number,
            ref other => panic!("{sql} gave {other:?}"),
        };
        rows.iter().map(integer).collect()
    }

    pub async fn select(&self, query: Query) -> Result<Vec<Row>> {
        try_fetch(&*self.session().await, query).await
    }

    /// What the tables of `shape` hold here.
    pub async fn read(&self, shape: &Data) -> Data {
        let (dialect, session) = (self.harness.dialect(), self.session().await);
        let mut rows = Vec::new();
        for table in translate(&shape.schema, dialect).schema.tables {
            let outputs: Vec<_> = table.columns.iter().map(|it| dialect.readable(it)).collect();
            let from = dialect.quote_table(&table.name);
            let sql = format!("SELECT {} FROM {from}", outputs.join(", "));
            rows.push(fetch(&*session, Query::new(sql, table.columns)).await);
        }
        Data { schema: shape.schema.clone(), rows, has_orphans: false }
    }

    /// Fails unless the tables of `expected` hold exactly its rows.
    pub async fn assert_holds(&self, expected: &Data) {
        let difference = expected.difference(&self.read(expected).await);
        assert!(difference.is_empty(), "wrong rows ({}):{difference}", self.label);
    }

    async fn session(&self) -> Box<dyn Source> {
        let database = self.harness.connect(&self.name).must("connecting");
        database.source().await.must("connecting")
    }
}

async fn fetch(session: &dyn Source, query: Query) -> Vec<Row> {
    let action = format!("running {:.300}", query.sql);
    try_fetch(session, query).await.must(action)
}

async fn try_fetch(session: &dyn Source, query: Query) -> Result<Vec<Row>> {
    let batches: Vec<_> = session.query(query).try_collect().await?;
    let rows = batches.iter().flat_map(|batch| batch.iter());
    Ok(rows.map(|row| row.map(Value::into_owned).collect()).collect())
}

//! A source and a target database for each case.

use std::{
    hash::{BuildHasher, RandomState},
    panic::{AssertUnwindSafe, resume_unwind},
};

use futures::FutureExt;
use mysql_async::{Conn, Row, Value, prelude::Queryable};
use subset_core::{Spec, Triggers};
use subset_executor::{
    CopyOptions, Database, Report, Result, copy,
    driver::{Load, LoadTable, TableState, Target},
};
use subset_mysql::MySql;
use url::Url;

pub struct Pair {
    pub source: Side,
    pub target: Side,
    pub is_mariadb: bool,
}

pub struct Side {
    pub name: String,
    pub database: MySql,
    pub url: Url,
}

/// Removes the databases whether the case passes or not.
pub async fn run(variable: &str, case: impl AsyncFnOnce(&Pair)) {
    let url = std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set"));
    let server = MySql::from_url(&url).unwrap();
    let id = RandomState::new().hash_one(std::process::id());
    let [source, target] = ["source", "target"].map(|side| {
        let name = format!("subset_{side}_{:012x}", id >> 16);
        let mut url = Url::parse(&url).unwrap();
        url.set_path(&name);
        Side { database: server.with_database(&name), name, url }
    });
    let (from, to) = (source.name.clone(), target.name.clone());
    server.execute_script(&format!("CREATE DATABASE {from}; CREATE DATABASE {to}")).await.unwrap();
    let is_mariadb = source.text("SELECT @@version").await.contains("MariaDB");
    let pair = Pair { source, target, is_mariadb };
    let outcome = AssertUnwindSafe(case(&pair)).catch_unwind().await;
    let remove = format!(
        "SET foreign_key_checks = 0; DROP DATABASE {from}; DROP DATABASE {to}; DROP USER IF EXISTS {from}, {to}"
    );
    server.execute_script(&remove).await.unwrap();
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
}

impl Pair {
    pub async fn copy(&self, spec: Spec) -> Result<Report> {
        copy(&self.source.database, &self.target.database, &spec, &CopyOptions::new()).await
    }

    pub async fn assert_same(&self, sql: &str) {
        let expected = self.source.rows(sql).await;
        assert!(!expected.is_empty(), "{sql}");
        assert_eq!(self.target.rows(sql).await, expected, "{sql}");
    }
}

impl Side {
    pub async fn execute(&self, sql: &str) {
        self.database.execute_script(sql).await.unwrap();
    }

    pub async fn connect(&self) -> Conn {
        let mut url = self.url.clone();
        url.set_query(Some("prefer_socket=false"));
        Conn::from_url(url).await.unwrap()
    }

    /// Read with no help from the driver, and in the binary protocol, which keeps every digit.
    pub async fn rows(&self, sql: &str) -> Vec<Vec<String>> {
        let mut connection = self.connect().await;
        let rows: Vec<Row> = connection.exec(sql, ()).await.unwrap();
        connection.disconnect().await.unwrap();
        let cell = |value| match value {
            Value::Bytes(bytes) => bytes.escape_ascii().to_string(),
            other => format!("{other:?}"),
        };
        rows.into_iter().map(|row| row.unwrap().into_iter().map(cell).collect()).collect()
    }

    /// The first column of each row, joined by commas.
    pub async fn text(&self, sql: &str) -> String {
        let rows: Vec<Row> = self.connect().await.query(sql).await.unwrap();
        rows.iter().filter_map(|row| row.get::<Option<String>, _>(0)?).collect::<Vec<_>>().join(",")
    }

    /// The database as a new user with these rights reaches it.
    pub async fn with_rights(&self, rights: &str) -> MySql {
        let name = &self.name;
        self.execute(&format!(
            "CREATE USER {name} IDENTIFIED BY 'p@ss'; GRANT {rights} ON {name}.* TO {name}"
        ))
        .await;
        let mut url = self.url.clone();
        url.set_username(name).and(url.set_password(Some("p@ss"))).unwrap();
        MySql::from_url(url.as_str()).unwrap()
    }

    /// A session that has begun a load among the rows of every table.
    pub async fn merging(&self) -> (Box<dyn Target>, Load) {
        let target = self.database.target().await.unwrap();
        let load = load_all(target.schema().await.unwrap(), TableState::Kept);
        target.begin(&load).await.unwrap();
        (target, load)
    }
}

pub fn load_all(schema: subset_core::Schema, state: TableState) -> Load {
    let tables =
        (0..schema.tables.len()).map(|position| LoadTable { position, state, expected_rows: None });
    Load {
        tables: tables.collect(),
        schema,
        definition: None,
        triggers: Triggers::HoldOff,
        rebuild: false,
        existing: Default::default(),
    }
}

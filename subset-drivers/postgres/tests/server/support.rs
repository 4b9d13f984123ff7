//! Throwaway databases and roles, and short ways to copy between them.

use std::{
    io::Write,
    process::{Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use subset_core::Spec;
use subset_executor::{CopyOptions, Report, Result};
use subset_postgres::Postgres;

/// Two tables in a cycle of required references, and one with enough rows for a parallel load.
pub const SHOPS: &str = "
    CREATE TABLE shops (id serial PRIMARY KEY, manager int NOT NULL);
    CREATE TABLE staff (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, shop int NOT NULL REFERENCES shops, name text);
    ALTER TABLE shops ADD FOREIGN KEY (manager) REFERENCES staff;
    CREATE TABLE sales (id serial PRIMARY KEY, seller int NOT NULL REFERENCES staff);
    CREATE INDEX ON sales (seller);";

pub fn shop_rows(sales: u32) -> String {
    format!(
        "WITH s AS (INSERT INTO shops (manager) VALUES (1), (2)) INSERT INTO staff (shop, name) VALUES (1, 'Ann'), (2, 'Bob');
         INSERT INTO sales (seller) SELECT 1 + n % 2 FROM generate_series(1, {sales}) AS n; ANALYZE shops, staff, sales;"
    )
}

/// Runs a program that must succeed, and returns its output.
#[track_caller]
pub fn run(command: &mut Command, input: &str) -> String {
    let spawned =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[track_caller]
pub fn psql(url: &str, sql: &str) -> String {
    let mut command = Command::new("psql");
    run(command.args(["-XqAt", "-v", "ON_ERROR_STOP=1", url]).env("PGCLIENTENCODING", "UTF8"), sql)
}

/// `url` with one more parameter, which outranks the rest of it.
pub fn with(url: &str, parameter: &str) -> String {
    format!("{url}{}{parameter}", if url.contains('?') { '&' } else { '?' })
}

/// A database, and a role of the same name that has no rights until it is given some.
pub struct Db {
    server: String,
    pub name: String,
    pub url: String,
}

impl Db {
    pub fn new(sql: &str) -> Self {
        Self::on(&Self::server(), "", sql)
    }

    pub fn server() -> String {
        std::env::var("SUBSET_TEST_POSTGRES").expect("SUBSET_TEST_POSTGRES names an admin URL")
    }

    pub fn on(server: &str, options: &str, sql: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!(
            "subset_driver_{}_{}",
            std::process::id(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        );
        psql(
            server,
            &format!("CREATE DATABASE {name} {options}; CREATE ROLE {name} LOGIN PASSWORD 'plain'"),
        );
        let db =
            Self { server: server.to_owned(), url: with(server, &format!("dbname={name}")), name };
        db.sql(sql);
        db
    }

    /// In `sql`, `:own` stands for the name of the database and of its role.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        psql(&self.url, &format!("\\set own {}\n{sql}", self.name))
    }

    pub fn admin(&self) -> Postgres {
        Postgres::from_url(&self.url).unwrap()
    }

    pub fn plain(&self) -> Postgres {
        Postgres::from_url(&with(&self.url, &format!("user={}&password=plain", self.name))).unwrap()
    }

    /// Gives the role the least that a load needs.
    pub fn grant_loading(&self) {
        self.sql(
            "REVOKE TEMPORARY ON DATABASE :own FROM PUBLIC;
             GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO :own;
             GRANT SELECT, UPDATE ON ALL SEQUENCES IN SCHEMA public TO :own",
        );
    }

    /// The lines of a dump, sorted, without the comments and keys that differ between equal databases.
    pub fn dump(&self, options: &[&str]) -> Vec<String> {
        let dump = run(
            Command::new("pg_dump").args(["-O", "-x", "-E", "UTF8"]).args(options).arg(&self.url),
            "",
        );
        let is_content = |line: &&str| {
            !line.is_empty() && !line.starts_with("--") && !line.contains("restrict ")
        };
        let mut lines: Vec<_> = dump.lines().filter(is_content).map(str::to_owned).collect();
        lines.sort();
        lines
    }

    #[track_caller]
    pub fn assert_dumps_as(&self, other: &Self) {
        let (ours, theirs) = (self.dump(&[]), other.dump(&[]));
        let only = |left: &'_ [String], right: &[String]| -> Vec<String> {
            left.iter()
                .filter(|line| right.binary_search(line).is_err())
                .take(20)
                .cloned()
                .collect()
        };
        assert!(
            ours == theirs,
            "extra: {:#?}\nmissing: {:#?}",
            only(&ours, &theirs),
            only(&theirs, &ours)
        );
    }

    /// Waits for a query to give `expected`.
    pub async fn until(&self, sql: &str, expected: &str) {
        for _ in 0..400 {
            tokio::time::sleep(Duration::from_millis(50)).await;
            if self.sql(sql) == expected {
                return;
            }
        }
        assert_eq!(self.sql(sql), expected, "{sql}");
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        let name = &self.name;
        let end = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
        );
        let steps = [end, format!("DROP DATABASE {name}"), format!("DROP ROLE {name}")];
        let _ = Command::new("psql")
            .arg(&self.server)
            .args(steps.iter().flat_map(|sql| ["-c", sql]))
            .output();
    }
}

pub async fn copy(source: &Postgres, target: &Postgres, spec: &Spec) -> Result<Report> {
    subset_executor::copy(source, target, spec, &CopyOptions::new()).await
}

pub async fn copy_all(source: &Postgres, target: &Postgres) -> Result<Report> {
    copy(source, target, &Spec::new()).await
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T>, words: &str) {
    let message =
        outcome.err().unwrap_or_else(|| panic!("expected an error about {words}")).to_string();
    assert!(message.contains(words), "expected {words:?} in: {message}");
}

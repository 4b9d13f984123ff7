//! Runs the application on SQLite files, and reads them with sqlx.

use std::{
    process::{Command, Output},
    sync::Arc,
};

use sqlx::SqlitePool;
use subset_drivers::{Error, Progress};
use tempfile::TempDir;
use tokio::sync::Notify;

struct Files {
    source: String,
    target: String,
    folder: TempDir,
}

impl Files {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [source, target] =
            ["app.db", "acme.db"].map(|name| format!("sqlite:{}/{name}", folder.path().display()));
        let pool = SqlitePool::connect(&format!("{source}?mode=rwc")).await.unwrap();
        sqlx::raw_sql(include_str!("app.sql")).execute(&pool).await.unwrap();
        pool.close().await;
        Self { source, target, folder }
    }

    fn export(&self, tenant: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tenant-export"));
        command.args([&self.source, &self.target, tenant]).output().unwrap()
    }
}

#[tokio::test]
async fn one_tenant_is_copied_with_what_it_needs() {
    let files = Files::new().await;
    let output = files.export("acme");
    assert_eq!(String::from_utf8_lossy(&output.stdout), "copied 7 rows\n", "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("notes: 3\n"), "{output:?}");

    let copy = SqlitePool::connect(&files.target).await.unwrap();
    let ids = async |sql| sqlx::query_scalar::<_, i64>(sql).fetch_all(&copy).await.unwrap();
    assert_eq!(ids("SELECT id FROM plans").await, [2]);
    assert_eq!(ids("SELECT id FROM tenants").await, [1]);
    assert_eq!(ids("SELECT id FROM notes ORDER BY id").await, [1, 3, 4]);
}

#[tokio::test]
async fn a_target_with_rows_is_refused() {
    let files = Files::new().await;
    assert!(files.export("acme").status.success());
    let second = files.export("globex");
    assert_eq!(String::from_utf8_lossy(&second.stderr), "4 tables have rows already\n");
    assert!(!second.status.success());
}

#[tokio::test]
async fn a_cancelled_export_leaves_no_file() {
    let (files, loaded) = (Files::new().await, Arc::new(Notify::new()));
    let signal = loaded.clone();
    let listener = move |progress| {
        if matches!(progress, Progress::TableLoaded { .. }) {
            signal.notify_one();
        }
    };
    let cancel = async move { loaded.notified().await };
    let task = tenant_export::export(&files.source, &files.target, 1, listener, cancel).unwrap();
    let outcome = task.await.unwrap();
    assert!(matches!(outcome, Err(Error::Cancelled)), "{outcome:?}");
    assert!(!files.folder.path().join("acme.db").exists());
}

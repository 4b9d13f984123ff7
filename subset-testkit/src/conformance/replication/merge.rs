//! Running a replication, and checking what it left.

use std::sync::Arc;

use subset_core::{Spec, replication::ReplicateSpec};
use subset_drivers::archive::Archive;
use subset_executor::{
    Database, Result,
    replication::{Counts, ReplicateOptions, ReplicationReport, replicate},
};
use tempfile::TempDir;

use crate::conformance::{
    data::Data,
    lab::Lab,
    scratch::{Must, Scratch},
    setup,
};

/// A source, and a target that has rows of its own.
pub struct Merge {
    pub source: Arc<dyn Database>,
    pub target: Scratch,
    shape: Data,
    _folder: Option<TempDir>,
}

impl Merge {
    pub async fn new(lab: &Lab, source: &Data, target: &Data) -> Self {
        let (source, shape) = (lab.database(source).await.database, target.clone());
        // Babelfish cannot check a foreign key whose columns have a collation of their own.
        let script = setup::script(target, lab.dialect());
        let target = lab.blank().await;
        target.execute(&script.replace(" COLLATE Latin1_General_100_BIN2", "")).await;
        Self {
            source,
            target: Scratch { label: "existing tables", ..target },
            shape,
            _folder: None,
        }
    }

    /// A merge into the same target from hand-written files, given as tables and their lines.
    pub fn with_files(&self, files: &[(&str, &str)]) -> Self {
        Self::from_files(self.target.clone(), &self.shape, files)
    }

    pub fn from_files(target: Scratch, shape: &Data, files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        for (table, lines) in files {
            std::fs::write(folder.path().join(format!("{table}.jsonl")), lines).expect("a file");
        }
        let source = Arc::new(Archive::new(folder.path()));
        Self { source, target, shape: shape.clone(), _folder: Some(folder) }
    }

    pub async fn run(&self, spec: &Spec, options: &ReplicateOptions) -> Result<ReplicationReport> {
        replicate(&*self.source, &*self.target.database, spec, options).await
    }

    /// Runs the replication after a dry run that agrees with it.
    pub async fn rehearse_and_run(&self, spec: &Spec) -> ReplicationReport {
        let (before, options) = (self.rows().await, ReplicateOptions::new().mapping());
        let rehearsal = self.run(spec, &options.clone().dry_run()).await.must("the dry run");
        self.target.assert_holds(&before).await;
        let report = self.run(spec, &options).await.must("replicating");
        let counts = |report: &ReplicationReport| -> Vec<_> {
            report.tables.iter().map(|entry| (entry.table.to_string(), entry.counts)).collect()
        };
        assert_eq!(counts(&rehearsal), counts(&report), "the dry run's counts and the run's");
        report
    }

    /// Fails unless the run leaves exactly these rows.
    pub async fn expect(&self, spec: &Spec, expected: &Data) -> ReplicationReport {
        let report = self.rehearse_and_run(spec).await;
        self.target.assert_holds(expected).await;
        report
    }

    /// As [`expect`](Self::expect), and a second run must change nothing.
    pub async fn expect_once(&self, spec: &Spec, expected: &Data) -> ReplicationReport {
        let report = self.expect(spec, expected).await;
        self.assert_settled(spec).await;
        report
    }

    pub async fn assert_settled(&self, spec: &Spec) {
        let before = self.rows().await;
        let again = self.run(spec, &ReplicateOptions::new()).await.must("the second run");
        assert_eq!(again.total().changed(), 0, "the second run: {:?}", again.tables);
        self.target.assert_holds(&before).await;
    }

    /// Fails unless the dry run and the run are refused with these words, and change nothing.
    pub async fn refuse(&self, spec: &Spec, words: &[&str]) {
        let before = self.rows().await;
        for options in [ReplicateOptions::new().dry_run(), ReplicateOptions::new()] {
            let Err(error) = self.run(spec, &options).await else {
                panic!("the run succeeded; expected an error with {words:?}")
            };
            let message = error.to_string();
            assert!(words.iter().all(|it| message.contains(it)), "expected {words:?}: {message}");
        }
        self.target.assert_holds(&before).await;
    }

    pub async fn rows(&self) -> Data {
        self.target.read(&self.shape).await
    }
}

/// Settings that find rows by these columns.
pub fn by(key: &str) -> ReplicateSpec {
    ReplicateSpec::new().key(key.split(", ").filter(|name| !name.is_empty()))
}

/// Settings that make the target's table equal to the source's.
pub fn mirror(key: &str) -> ReplicateSpec {
    by(key).update(true).delete_missing(true)
}

/// A table's counts: matched, created, updated, unchanged, skipped, deleted.
pub fn counts(report: &ReplicationReport, table: &str) -> [u64; 6] {
    let Counts { matched, created, updated, unchanged, skipped, deleted, .. } =
        report.table(table).expect("the report has every table").counts;
    [matched, created, updated, unchanged, skipped, deleted]
}

pub fn music(albums: &str, tracks: &str) -> Data {
    Data::new().table("albums", "id serial, title text", albums).table(
        "tracks",
        "id serial, album_id -> albums, name text",
        tracks,
    )
}

//! Running a copy, and checking what it left and what it reported.

use subset_core::Spec;
use subset_executor::{CopyOptions, Error, Existing, ReferenceReport, Report, Result, copy};

use crate::conformance::{
    data::Data,
    lab::Lab,
    scratch::{Must, Scratch},
};

/// A source, and a target that each run replaces. The first run creates its tables.
pub struct Pair {
    pub data: Data,
    pub source: Scratch,
    pub target: Scratch,
}

impl Pair {
    pub async fn new(lab: &Lab, data: Data) -> Self {
        Self { source: lab.database(&data).await, target: lab.blank().await, data }
    }

    pub async fn run(&self, spec: &Spec) -> Result<Report> {
        run_with(&self.source, &self.target, spec, &replacing()).await
    }

    /// Fails unless the run leaves exactly the rows of `choice`. See [`Data::subset`].
    pub async fn expect(&self, spec: &Spec, choice: &str) -> Report {
        let report = self.run(spec).await.must(format_args!("copying {choice:.200}"));
        assert_copied(&self.target, &report, &self.data.subset(choice)).await;
        report
    }

    /// Fails unless the run is refused, with these words, and the target stays as it was.
    pub async fn refuse(&self, spec: &Spec, words: &[&str]) -> Error {
        let tables = self.target.table_names().await;
        let before =
            if tables.is_empty() { Data::new() } else { self.target.read(&self.data).await };
        let error = refusal(self.run(spec).await, words);
        assert_eq!(self.target.table_names().await, tables, "tables after: {error}");
        self.target.assert_holds(&before).await;
        error
    }
}

pub fn replacing() -> CopyOptions {
    CopyOptions::new().existing(Existing::Replace)
}

pub async fn run(source: &Scratch, target: &Scratch, spec: &Spec) -> Result<Report> {
    run_with(source, target, spec, &CopyOptions::new()).await
}

pub async fn run_with(
    source: &Scratch,
    target: &Scratch,
    spec: &Spec,
    options: &CopyOptions,
) -> Result<Report> {
    copy(&*source.database, &*target.database, spec, options).await
}

/// Fails unless a run with the default options leaves exactly these rows.
pub async fn expect(source: &Scratch, target: &Scratch, spec: &Spec, expected: &Data) -> Report {
    let report = run(source, target, spec).await.must(format_args!("copying ({})", target.label));
    assert_copied(target, &report, expected).await;
    report
}

/// As [`Pair::expect`], into each sort of target.
pub async fn expect_everywhere(lab: &Lab, data: &Data, spec: &Spec, choice: &str) {
    let source = lab.database(data).await;
    for target in lab.targets(data).await {
        expect(&source, &target, spec, &data.subset(choice)).await;
    }
}

pub async fn assert_copied(target: &Scratch, report: &Report, expected: &Data) {
    target.assert_holds(expected).await;
    assert_counts(report, expected);
}

pub fn assert_counts(report: &Report, expected: &Data) {
    for (table, rows) in expected.schema.tables.iter().zip(&expected.rows) {
        let reported = report.tables.iter().find(|entry| entry.table.name == table.name.name);
        assert_eq!(
            reported.map(|entry| entry.rows),
            Some(rows.len() as u64),
            "the reported rows of {}",
            table.name
        );
    }
}

/// The error of a run that had to fail. Its message must hold each of these words.
#[track_caller]
pub fn refusal(outcome: Result<Report>, words: &[&str]) -> Error {
    let Err(error) = outcome else { panic!("the run succeeded; expected an error with {words:?}") };
    let message = error.to_string();
    for word in words {
        assert!(message.contains(word), "the error lacks {word:?}: {message:.2000}");
    }
    error
}

/// The report's entry for the first reference of `child` that ends with this column.
#[track_caller]
pub fn reference<'a>(report: &'a Report, child: &str, column: &str) -> &'a ReferenceReport {
    let found = report.references.iter().find(|entry| {
        entry.reference.child.name == child
            && entry.reference.columns.last().is_some_and(|last| last == column)
    });
    found.unwrap_or_else(|| panic!("the report lacks {child}({column})"))
}

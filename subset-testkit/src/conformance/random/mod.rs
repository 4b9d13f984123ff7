//! Real runs on random schemas, compared value by value with the naive model.

mod databases;
mod shrink;
mod specs;

use std::{env, ops::Range};

use rand::{SeedableRng, rngs::StdRng};
use subset_core::{Dialect, Mode, Query, Spec};
use subset_executor::{CopyOptions, Error, Report, Result, copy, plan};

use super::{
    Case, Rights, babelfish, cases,
    data::Data,
    lab::Lab,
    model::{Outcome, predict},
    scratch::{Must, Scratch},
};

pub(super) fn all() -> Vec<Case> {
    cases![top_down_follows_the_model, related_follows_the_model, independent_follows_the_model]
}

async fn top_down_follows_the_model(lab: Lab) {
    try_seeds(&lab, Mode::TopDown, 0).await;
}

async fn related_follows_the_model(lab: Lab) {
    try_seeds(&lab, Mode::Related, 1).await;
}

async fn independent_follows_the_model(lab: Lab) {
    try_seeds(&lab, Mode::Independent, 2).await;
}

/// One run to try.
#[derive(Clone)]
struct Scenario {
    data: Data,
    spec: Spec,
    target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    MissingTables,
    EmptyTables,
    PlainRights,
}

pub(super) fn seeds(dialect: Dialect) -> Range<u64> {
    let Ok(text) = env::var("SUBSET_TEST_SEEDS") else {
        return if dialect == Dialect::Sqlite { 0..200 } else { 0..15 };
    };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |part: &str| part.parse().expect("SUBSET_TEST_SEEDS is like 500 or 100..200");
    number(start)..number(end)
}

async fn try_seeds(lab: &Lab, mode: Mode, stream: u64) {
    let (mut failures, mut tried, mut telling) = (Vec::new(), 0, 0);
    let is_babelfish = babelfish::is_server(lab).await;
    for seed in seeds(lab.dialect()) {
        let random = &mut StdRng::seed_from_u64(seed * 3 + stream);
        let (data, undeclared) = databases::generate(random, lab.dialect());
        let mut columns = data.schema.tables.iter().flat_map(|table| &table.columns);
        if is_babelfish && (data.has_orphans || columns.any(|column| !column.kind.is_integer())) {
            continue;
        }
        let spec = specs::generate(random, &data, undeclared, mode);
        let targets = [Target::MissingTables, Target::EmptyTables, Target::PlainRights];
        let scenario = Scenario { data, spec, target: targets[seed as usize % 3] };
        tried += 1;
        telling += usize::from(scenario.is_telling());
        if let Some(mismatch) = scenario.mismatch(lab).await {
            failures
                .push(format!("seed {seed}: {}", shrink::explain(lab, scenario, mismatch).await));
        }
        if failures.len() == 3 {
            break;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(tried < 100 || telling * 2 > tried, "only {telling} of {tried} seeds test anything");
}

impl Scenario {
    /// Whether the run should copy some rows and leave some.
    fn is_telling(&self) -> bool {
        let Outcome::Copied(copied) = predict(&self.data, &self.spec) else { return false };
        (1..self.data.rows.concat().len()).contains(&copied.data.rows.concat().len())
    }

    /// How a real run, or a dry run, departs from the model.
    async fn mismatch(&self, lab: &Lab) -> Option<String> {
        let source = lab.database(&self.data).await;
        let mut target = match self.target {
            Target::MissingTables => lab.blank().await,
            _ => lab.database(&self.data.emptied()).await,
        };
        if self.target == Target::PlainRights {
            target = target.with_rights(Rights::Load).await.unwrap_or(target);
        }
        let expected = predict(&self.data, &self.spec);
        let mut mismatch = None;
        for options in [CopyOptions::new().dry_run(), CopyOptions::new()] {
            let outcome = copy(&*source.database, &*target.database, &self.spec, &options).await;
            let mut found = compare(&expected, &outcome);
            if let (Outcome::Copied(copied), Ok(_), false) = (&expected, &outcome, options.dry_run)
            {
                let rows = copied.data.difference(&target.read(&self.data).await);
                found = if rows.is_empty() { found } else { Some(format!("wrong rows{rows}")) };
            }
            let found = found.map(|it| if options.dry_run { format!("dry run: {it}") } else { it });
            mismatch = found.or(mismatch);
        }
        if let (None, Outcome::Copied(copied)) = (&mismatch, &expected) {
            mismatch = match self.run_printed_sql(&source, &copied.data).await {
                Ok(rows) if rows.is_empty() => None,
                Ok(rows) => Some(format!("wrong rows from the printed SQL{rows}")),
                Err(error) => Some(format!("the printed SQL fails: {error}")),
            };
        }
        lab.remove_all().await.must("removing databases");
        mismatch
    }

    /// How the rows of the `SELECT`s that `plan` prints differ from those expected. No run uses them.
    async fn run_printed_sql(&self, source: &Scratch, expected: &Data) -> Result<String> {
        let mut found = expected.clone();
        for table in plan(&*source.database, &self.spec).await?.tables {
            let position = found.position(&table.table.name);
            let columns = found.schema.tables[position].columns.clone();
            match table.sql {
                None => found.rows[position].clear(),
                Some(sql) if table.self_contained => {
                    found.rows[position] = source.select(Query::new(sql, columns)).await?;
                }
                Some(_) => {}
            }
        }
        Ok(expected.difference(&found))
    }
}

fn compare(expected: &Outcome, outcome: &Result<Report>) -> Option<String> {
    match (expected, outcome) {
        (Outcome::Conflict, Err(Error::Spec(_))) => None,
        (Outcome::Violation(names), Err(Error::Violation { reference, .. }))
            if names.contains(&unqualified(reference)) =>
        {
            None
        }
        (_, Err(error)) => Some(format!("unexpected error: {error}")),
        (Outcome::Conflict, Ok(_)) => Some("no conflict".to_owned()),
        (Outcome::Violation(names), Ok(_)) => Some(format!("no violation: {}", names.join(", "))),
        (Outcome::Copied(copied), Ok(report)) => {
            let tables =
                copied.data.schema.tables.iter().zip(&copied.data.rows).zip(&copied.skipped);
            for ((table, rows), &skipped) in tables {
                let expected = (rows.len() as u64, skipped);
                let found = report.table(&table.name.name).map(|it| (it.rows, it.skipped));
                if found != Some(expected) {
                    let name = &table.name;
                    return Some(format!("wrong count: {name} {found:?}, not {expected:?}"));
                }
            }
            let mut found: Vec<_> = (report.references.iter())
                .map(|it| (unqualified(&it.reference), it.nulled))
                .collect();
            let mut expected = copied.nulled.clone();
            for counts in [&mut found, &mut expected] {
                counts.retain(|(_, rows)| *rows > 0);
                counts.sort();
            }
            (found != expected).then(|| format!("wrong nulls: {found:?}, not {expected:?}"))
        }
    }
}

/// A reference's name without the default schema.
fn unqualified(reference: &impl ToString) -> String {
    reference.to_string().replace("public.", "").replace("dbo.", "")
}

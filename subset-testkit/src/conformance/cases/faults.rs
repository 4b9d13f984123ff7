//! Runs that are cut short, at each step that they report.

use std::{
    env,
    process::{self, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Duration,
};

use subset_core::{Dialect, Spec};
use subset_executor::{CopyOptions, Error, Existing, Progress, copy};
use tokio::{runtime::Handle, sync::Notify, task::block_in_place};

use super::{
    pair::{expect, refusal, run, run_with},
    samples::{orgs, top_down},
};
use crate::conformance::{
    Case, cases,
    data::Data,
    lab::Lab,
    scratch::{Must, Scratch},
};

pub(super) fn all() -> Vec<Case> {
    cases![
        dropping_the_future_rolls_back,
        a_killed_run_can_be_repeated,
        losing_the_source_changes_nothing,
        losing_the_target_changes_nothing,
        a_refused_row_undoes_the_whole_run,
        two_runs_at_once_do_not_mix
    ]
}

/// Set in the process that is to be killed: its source, its target, its step, and whether it replaces.
const DOOMED_RUN: &str = "SUBSET_TEST_DOOMED_RUN";
/// The exit codes of that process: cut short before its last step, or at it.
const KILLED: [i32; 2] = [70, 71];

/// How a run is cut short.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Cancel,
    Kill,
    LoseSource,
    LoseTarget,
}

fn spec() -> Spec {
    top_down("orgs", "id < 3")
}

async fn dropping_the_future_rolls_back(lab: Lab) {
    survive(&lab, Fault::Cancel).await;
}

async fn a_killed_run_can_be_repeated(lab: Lab) {
    let Ok(doomed) = env::var(DOOMED_RUN) else { return survive(&lab, Fault::Kill).await };
    let words: Vec<_> = doomed.split(' ').collect();
    let [source, target] = [0, 1].map(|at| lab.harness.connect(words[at]).must("connecting"));
    // Exiting runs no destructor, so the drivers get no more say than under SIGKILL.
    let (options, _) = at_step(words[2].parse().unwrap(), words[3] == "true", |finishing| {
        process::exit(KILLED[usize::from(finishing)])
    });
    copy(&*source, &*target, &spec(), &options).await.must("copying after a kill");
}

async fn losing_the_source_changes_nothing(lab: Lab) {
    survive(&lab, Fault::LoseSource).await;
}

async fn losing_the_target_changes_nothing(lab: Lab) {
    survive(&lab, Fault::LoseTarget).await;
}

/// Cuts a run short at its first step, then at its second, and so on. The target must be as it was
/// each time, and the same run must succeed in the end.
async fn survive(lab: &Lab, fault: Fault) {
    let has_connections = matches!(lab.dialect(), Dialect::Postgres | Dialect::MySql);
    if matches!(fault, Fault::LoseSource | Fault::LoseTarget) && !has_connections {
        return lab.skip("the suite cannot end this engine's connections");
    }
    let source = lab.database(&orgs()).await;
    let with_bystander = |data: Data| data.table("settings", "id key", "1 | 2");
    let after = with_bystander(orgs().subset("orgs: 1 2; users: 1 2 4"));
    for (before, replaces) in [(Data::new(), false), (orgs().subset("orgs: 3; users: 3"), true)] {
        let before = with_bystander(before);
        let target = lab.database(&before).await;
        let tables = target.table_names().await;
        let mut step = 0;
        while cut_short(lab, fault, [&source, &target], step, replaces).await {
            target.assert_holds(&before).await;
            // With no connection left, a driver can only leave its tables for the next run to find.
            if matches!(fault, Fault::Cancel | Fault::LoseSource) {
                assert_tables_become(&target, &tables, step).await;
            }
            step += 1;
        }
        assert!(step >= 2, "{fault:?} stopped only {step} runs");
        let (options, _) = at_step(usize::MAX, replaces, |_| {});
        match run_with(&source, &target, &spec(), &options).await {
            // The last run was cut short during its commit, which went through.
            Ok(_) | Err(Error::NotEmpty { .. }) => target.assert_holds(&after).await,
            Err(error) => panic!("repeating the run after {fault:?}: {error}"),
        }
    }
}

/// Runs a copy with a fault at one step. True if it ended before it began to commit.
async fn cut_short(
    lab: &Lab,
    fault: Fault,
    [source, target]: [&Scratch; 2],
    step: usize,
    replaces: bool,
) -> bool {
    if fault == Fault::Kill {
        let output = tokio::process::Command::new(env::current_exe().expect("the test binary"))
            .args([&lab.case, "--exact", "--include-ignored"])
            .env(DOOMED_RUN, format!("{} {} {step} {replaces}", source.name, target.name))
            .stdin(Stdio::null())
            .output()
            .await
            .expect("the test binary starts again");
        let code = output.status.code().filter(|code| KILLED.contains(code));
        assert!(code.is_some(), "step {step}: {}", String::from_utf8_lossy(&output.stdout));
        return code == Some(KILLED[0]);
    }
    let cancel = Arc::new(Notify::new());
    let (signal, victim) =
        (cancel.clone(), if fault == Fault::LoseSource { source } else { target });
    let victim = victim.clone();
    let (options, finishing) = at_step(step, replaces, move |_| match fault {
        Fault::Cancel => signal.notify_one(),
        _ => wait_for(end_connections(&victim)),
    });
    let spec = spec();
    let outcome = tokio::select! {
        biased;
        () = cancel.notified() => None,
        outcome = run_with(source, target, &spec, &options) => Some(outcome),
    };
    match outcome {
        // A run that never has to wait gets to its last step, and is dropped just before its commit.
        None => true,
        Some(Err(error)) if fault == Fault::Cancel => panic!("after a cancelled run: {error}"),
        Some(_) => !finishing.load(Ordering::SeqCst),
    }
}

/// Options that call `action` at one step after planning, telling it whether that is the last. The
/// flag says whether the run got to its last step.
fn at_step(
    step: usize,
    replaces: bool,
    action: impl Fn(bool) + Send + Sync + 'static,
) -> (CopyOptions, Arc<AtomicBool>) {
    let (steps, finishing) = (AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
    let flag = finishing.clone();
    let existing = if replaces { Existing::Replace } else { Existing::Fail };
    let options = CopyOptions::new().existing(existing).on_progress(move |progress| {
        flag.fetch_or(progress == Progress::Finishing, Ordering::SeqCst);
        if progress != Progress::Planning && steps.fetch_add(1, Ordering::SeqCst) == step {
            action(progress == Progress::Finishing);
        }
    });
    (options, finishing)
}

/// Holds up a run's progress listener, and so the run, until `work` is done.
pub(super) fn wait_for(work: impl Future<Output = ()>) {
    block_in_place(|| Handle::current().block_on(work));
}

/// Has the server close every connection to this one database.
pub(super) async fn end_connections(database: &Scratch) {
    if database.harness.dialect() == Dialect::Postgres {
        let others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                      WHERE datname = current_database() AND pid <> pg_backend_pid()";
        return database.execute(others).await;
    }
    let others = "SELECT CAST(id AS SIGNED) FROM information_schema.processlist
                  WHERE db = DATABASE() AND id <> CONNECTION_ID()";
    for connection in database.integers(others).await {
        // It may have ended by itself.
        let _ = database.try_execute(&format!("KILL {connection}")).await;
    }
}

/// A dropped session rolls back in the background, so this waits for it.
async fn assert_tables_become(target: &Scratch, tables: &[String], step: usize) {
    for _ in 0..300 {
        let session = target.database.source().await.must("connecting");
        // Tables that vanish while the catalogue is read may fail the read.
        let schema = session.schema().await;
        if schema.is_ok_and(|schema| schema.tables.iter().map(|it| &it.name.name).eq(tables)) {
            return;
        }
        drop(session);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert_eq!(target.table_names().await, tables, "the tables left after step {step}");
}

async fn a_refused_row_undoes_the_whole_run(lab: Lab) {
    let data = orgs().table("visits", "id key, user_id -> users, page", "1, 1, 7 | 2, 2, 7");
    let source = lab.database(&data).await;
    let strict = data.emptied().unique("visits", "page");
    // In the second target, the other tables are the run's to create, and so to remove.
    let partial = Data::new().table("visits", "id key, user_id, page unique", "");
    for before in [strict, partial] {
        let target = lab.database(&before).await;
        let tables = target.table_names().await;
        refusal(run(&source, &target, &Spec::new()).await, &["visits"]);
        assert_eq!(target.table_names().await, tables);
        target.assert_holds(&before).await;
        let rows = data.subset("orgs: *; users: *; visits: 1");
        expect(&source, &target, &top_down("visits", "id = 1"), &rows).await;
    }
}

async fn two_runs_at_once_do_not_mix(lab: Lab) {
    let source = lab.database(&orgs()).await;
    let specs = [top_down("orgs", "id = 1"), top_down("orgs", "id = 3")];
    for target in lab.targets(&orgs()).await {
        let outcomes =
            tokio::join!(run(&source, &target, &specs[0]), run(&source, &target, &specs[1]));
        let rows = match outcomes {
            (Ok(_), Err(_)) => "orgs: 1; users: 1 4",
            (Err(_), Ok(_)) => "orgs: 3; users: 3",
            (first, second) => panic!("{}: {:?}, {:?}", target.label, first.err(), second.err()),
        };
        target.assert_holds(&orgs().subset(rows)).await;
    }
}

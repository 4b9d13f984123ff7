//! A replication whose process ends at each step that it reports.

use std::{
    env,
    process::{self, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
};

use subset_core::Spec;
use subset_executor::replication::{ReplicateOptions, replicate};

use super::merge::{mirror, music};
use crate::conformance::{lab::Lab, scratch::Must};

/// Set in the process that is to be killed: its source, its target and its step.
const DOOMED_RUN: &str = "SUBSET_TEST_DOOMED_REPLICATION";
const KILLED: i32 = 70;

pub async fn a_killed_replication_can_be_repeated(lab: Lab) {
    if let Ok(doomed) = env::var(DOOMED_RUN) {
        return run_until_killed(&lab, &doomed).await;
    }
    let before = music("1, old | 2, gone", "1, 2, lost");
    let source = lab.database(&music("1, new | 2, old", "1, 1, a | 2, 2, b")).await;
    let target = lab.database(&before).await;
    for step in 0.. {
        let output = tokio::process::Command::new(env::current_exe().expect("the test binary"))
            .args([&lab.case, "--exact", "--include-ignored"])
            .env(DOOMED_RUN, format!("{} {} {step}", source.name, target.name))
            .stdin(Stdio::null())
            .output()
            .await
            .expect("the test binary starts again");
        if output.status.success() {
            assert!(step > 4, "only {step} runs were killed");
            break;
        }
        let said = String::from_utf8_lossy(&output.stdout);
        assert_eq!(output.status.code(), Some(KILLED), "step {step}: {said}");
        target.assert_holds(&before).await;
    }
    // The killed runs may have used up keys, so the rows are told by their names.
    let merged = "SELECT COUNT(*) FROM tracks AS t JOIN albums AS a ON a.id = t.album_id
                  WHERE t.name = 'a' AND a.title = 'new' OR t.name = 'b' AND a.title = 'old'";
    for count in [merged, "SELECT COUNT(*) FROM tracks", "SELECT COUNT(*) FROM albums"] {
        assert_eq!(target.integers(count).await, [2], "{count}");
    }
}

async fn run_until_killed(lab: &Lab, doomed: &str) {
    let words: Vec<_> = doomed.split(' ').collect();
    let [source, target] = [0, 1].map(|at| lab.harness.connect(words[at]).must("connecting"));
    let steps_left = AtomicUsize::new(words[2].parse().expect("a step"));
    // Exiting runs no destructor, so the drivers get no more say than under SIGKILL.
    let options = ReplicateOptions::new().on_progress(move |_| {
        if steps_left.fetch_sub(1, Ordering::SeqCst) == 0 {
            process::exit(KILLED);
        }
    });
    let spec = Spec::new().replicate("albums", mirror("title")).replicate("tracks", mirror("name"));
    replicate(&*source, &*target, &spec, &options).await.must("replicating after a kill");
}

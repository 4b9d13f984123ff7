//! Ctrl-C and SIGTERM.

use std::{
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use crate::{COPY, Folder, Outcome, SHOP};

const ENDLESS: &str = "customers: id < (WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT max(n) FROM up)";

#[test]
fn a_signal_stops_a_running_query_and_leaves_the_target_as_it_was() {
    let folder = Folder::with_source(SHOP);
    folder.run(COPY, &["--where=customers: id = 2"]).succeeds();
    for signal in ["INT", "TERM"] {
        let mut command = folder.command(COPY, &["--existing=replace", "--where", ENDLESS]);
        let mut run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The run is under way once its snapshot keeps a writer out of the source.
        let source = folder.open("source.db");
        source.busy_timeout(Duration::ZERO).unwrap();
        while source.execute_batch("BEGIN EXCLUSIVE; ROLLBACK").is_ok() {
            assert!(run.try_wait().unwrap().is_none(), "the run ended by itself");
            thread::sleep(Duration::from_millis(20));
        }
        let kill = format!("kill -s {signal} {}", run.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());

        Outcome::from(run.wait_with_output().unwrap()).fails(1, "cancelled");
        assert_eq!(folder.copied("orders"), [3, 4]);
    }
}

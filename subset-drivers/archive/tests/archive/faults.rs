//! Kills, a full disk and rival runs: the archive is the old one or the new one, never a mixture.

use std::{
    env, fs,
    path::PathBuf,
    process::{self, Command},
    sync::atomic::{AtomicUsize, Ordering},
};

use futures::TryStreamExt;
use subset_archive::Archive;
use subset_core::Spec;
use subset_executor::{CopyOptions, Database, Existing, driver::Read};
use subset_sqlite::Sqlite;

use crate::support::*;

const MANY_ROWS: &str =
    "WITH RECURSIVE n (i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)
    INSERT INTO orders SELECT i, 1 FROM n;";

/// In a process that [`export_in_child`] started: exports, and exits at the chosen progress event
/// with no clean-up, as a killed one would.
async fn be_the_child() {
    let Some(folder) = env::var_os("CHILD_FOLDER").map(PathBuf::from) else { return };
    let events = AtomicUsize::new(env::var("CHILD_EVENTS").unwrap().parse().unwrap());
    let options = CopyOptions::new().existing(Existing::Replace).on_progress(move |_| {
        if events.fetch_sub(1, Ordering::SeqCst) == 0 {
            process::exit(9);
        }
    });
    let (source, archive) =
        (Sqlite::new(folder.join("shop.db")), Archive::new(folder.join("out/archive")));
    let outcome = subset_executor::copy(&source, &archive, &Spec::new(), &options).await;
    process::exit(if outcome.is_ok() { 0 } else { 1 });
}

/// Runs the calling test again in a child, after the shell's `setup`, and returns its exit code.
fn export_in_child(scratch: &Scratch, test: &str, setup: &str, events: usize) -> Option<i32> {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{setup} exec \"$@\""), "sh"]).arg(env::current_exe().unwrap());
    command
        .args(["--exact", test])
        .env("CHILD_FOLDER", scratch.path(""))
        .env("CHILD_EVENTS", events.to_string());
    command.output().unwrap().status.code()
}

#[cfg(unix)]
#[tokio::test]
async fn a_killed_export_leaves_the_old_archive_or_none() {
    be_the_child().await;
    let scratch = Scratch::new();
    scratch.database("shop.db", &format!("{SHOP}{MANY_ROWS}")).await;
    let (notes, archive) =
        (scratch.database("notes.db", NOTES).await, scratch.archive("out/archive"));
    for old in [None, Some(vec!["notes".to_owned()])] {
        if old.is_some() {
            replace(&notes, &archive).await.unwrap();
        }
        let mut events = 0;
        while export_in_child(
            &scratch,
            "faults::a_killed_export_leaves_the_old_archive_or_none",
            "",
            events,
        ) == Some(9)
        {
            assert_eq!(scratch.path("out/archive").exists(), old.is_some());
            assert_eq!(table_names(&archive).await.ok(), old);
            events += 1;
        }
        assert!(events > 3);
        assert_eq!(scratch.names("out"), ["archive"]);
        assert_eq!(
            scratch.names("out/archive"),
            ["customers.jsonl", "manifest.json", "orders.jsonl"]
        );
        assert_eq!(scratch.read("out/archive/orders.jsonl").lines().count(), 30_000);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_full_disk_leaves_everything_as_it_was() {
    be_the_child().await;
    let scratch = Scratch::new();
    scratch.database("shop.db", &format!("{SHOP}{MANY_ROWS}")).await;
    let export = || {
        let small_files = "trap '' XFSZ; ulimit -f 100;";
        export_in_child(
            &scratch,
            "faults::a_full_disk_leaves_everything_as_it_was",
            small_files,
            usize::MAX,
        )
    };
    assert_eq!(export(), Some(1));
    assert_eq!(scratch.names(""), ["shop.db"]);

    copy(&scratch.database("notes.db", NOTES).await, &scratch.archive("out/archive"))
        .await
        .unwrap();
    let before = files(&scratch.path("out/archive"));
    assert_eq!(export(), Some(1));
    assert_eq!(files(&scratch.path("out/archive")), before);
}

#[tokio::test]
async fn a_kill_after_publishing_shows_the_new_archive_and_is_finished_later() {
    let scratch = Scratch::new();
    let (shop, notes) =
        (scratch.database("shop.db", SHOP).await, scratch.database("notes.db", NOTES).await);
    copy(&notes, &scratch.archive("archive")).await.unwrap();
    copy(&shop, &scratch.archive("archive/.subset-ready")).await.unwrap();
    scratch.write("archive/.subset-ready/.obsolete", "notes.jsonl\n../shop.db\n");
    fs::rename(
        scratch.path("archive/.subset-ready/orders.jsonl"),
        scratch.path("archive/orders.jsonl"),
    )
    .unwrap();

    let target = scratch.database("target.db", "").await;
    copy(&scratch.archive("archive"), &target).await.unwrap();
    assert_eq!(table_names(&target).await.unwrap(), ["customers", "orders"]);

    assert!(copy(&notes, &scratch.archive("archive")).await.is_err());
    assert_eq!(scratch.names("archive"), ["customers.jsonl", "manifest.json", "orders.jsonl"]);
    assert!(scratch.path("shop.db").exists());
}

#[tokio::test]
async fn two_runs_at_once_do_not_mix() {
    let scratch = Scratch::new();
    let (shop, notes) =
        (scratch.database("shop.db", SHOP).await, scratch.database("notes.db", NOTES).await);
    let archive = scratch.archive("archive");
    let assert_whole = |names: Vec<String>| {
        assert!(
            names == ["customers.jsonl", "manifest.json", "orders.jsonl"]
                || names == ["manifest.json", "notes.jsonl"],
            "{names:?}"
        );
    };
    let (first, second) = tokio::join!(copy(&shop, &archive), copy(&notes, &archive));
    assert!(first.is_ok() != second.is_ok(), "{first:?} {second:?}");
    assert_whole(scratch.names("archive"));
    tokio::try_join!(replace(&shop, &archive), replace(&notes, &archive)).unwrap();
    assert_whole(scratch.names("archive"));
}

#[tokio::test]
async fn a_reader_notices_that_the_archive_was_replaced() {
    let scratch = Scratch::new();
    let (notes, archive) = (scratch.database("notes.db", NOTES).await, scratch.archive("archive"));
    copy(&notes, &archive).await.unwrap();
    let source = archive.source().await.unwrap();
    let table = source.schema().await.unwrap().tables.remove(0);
    notes.execute_script("INSERT INTO notes VALUES (8)").await.unwrap();
    replace(&notes, &archive).await.unwrap();
    let read = source.read(Read::new(table.name, table.columns.into(), Vec::new()));
    let error = read.try_collect::<Vec<_>>().await.err().unwrap().to_string();
    assert!(error.contains("changed while it was being read"), "{error}");
}

//! A target that runs out of room. A limit on the size of files stands in for a full disk.

use std::process::Command;

use crate::{COPY, Folder, Outcome, SHOP};

const BULKY: &str = "WITH RECURSIVE n (i) AS (SELECT 7 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
    INSERT INTO orders SELECT i, 1, hex(randomblob(500)) FROM n;";

fn run_short_of_room(folder: &Folder, words: &str) -> Outcome {
    let mut command = Command::new("sh");
    command.args(["-c", r#"trap '' XFSZ; ulimit -f 200; exec "$0" "$@""#]);
    command.arg(env!("CARGO_BIN_EXE_subset")).args(words.split_whitespace());
    command.current_dir(folder.0.path()).output().unwrap().into()
}

#[test]
fn a_full_disk_leaves_the_target_as_it_was_and_the_command_can_be_repeated() {
    let folder = Folder::with_source(&format!("{SHOP}{BULKY}"));
    run_short_of_room(&folder, COPY).fails(1, "disk");
    assert!(!folder.has("target.db") && !folder.has("target.db-journal"));

    let replace = format!("{COPY} --existing=replace");
    let replicate = COPY.replace("copy", "replicate");
    for (words, orders) in [(&replace, 500), (&replicate, 502)] {
        folder.run(&replace, &["--where=customers: id = 2"]).succeeds();
        folder.open("target.db").execute_batch("VACUUM").unwrap();
        run_short_of_room(&folder, words).fails(1, "disk");
        assert_eq!(folder.copied("orders"), [3, 4]);
        folder.run(words, &[]).succeeds();
        assert_eq!(folder.copied("orders").len(), orders);
    }
}

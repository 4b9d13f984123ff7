//! The binary, run as a user runs it. SQLite stands in for the servers wherever it can.

mod browser;
mod copy;
#[cfg(unix)]
mod full_disk;
mod inspect;
#[cfg(unix)]
mod signals;
mod usage;

use std::{fs, process::Command};

use rusqlite::Connection;
use tempfile::TempDir;

/// Three customers with six orders. Customer 1 was referred by customer 3.
const SHOP: &str = "
    CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, referrer_id INTEGER REFERENCES customers);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers, placed TEXT);
    INSERT INTO customers VALUES (1, 'Jane', 3), (2, 'Ravi', NULL), (3, 'Mei', NULL);
    INSERT INTO orders VALUES (1, 1, '09:00'), (2, 1, '12:30'), (3, 2, '12:30'), (4, 2, NULL), (5, 3, NULL), (6, 3, NULL);";

const COPY: &str = "copy --from sqlite:source.db --to sqlite:target.db";

/// A folder with `source.db` in it, where the binary runs.
struct Folder(TempDir);

/// What one run of the binary printed, and its exit status.
#[derive(Debug)]
struct Outcome {
    status: i32,
    out: String,
    error: String,
}

impl Folder {
    fn with_source(script: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder
            .open("source.db")
            .execute_batch(&format!("PRAGMA foreign_keys = OFF; {script}"))
            .unwrap();
        folder
    }

    fn open(&self, name: &str) -> Connection {
        Connection::open(self.0.path().join(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    /// The keys of a table of `target.db`.
    fn copied(&self, table: &str) -> Vec<i64> {
        let target = self.open("target.db");
        let mut keys = target.prepare(&format!("SELECT id FROM {table} ORDER BY id")).unwrap();
        keys.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    /// `subset`, then `words` split at spaces, then `more` as they are.
    fn command(&self, words: &str, more: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_subset"));
        command.current_dir(self.0.path()).args(words.split_whitespace()).args(more);
        command
    }

    fn run(&self, words: &str, more: &[&str]) -> Outcome {
        self.command(words, more).output().unwrap().into()
    }
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        Self {
            status: output.status.code().expect("the process ends by itself"),
            out: String::from_utf8(output.stdout).unwrap(),
            error: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Outcome {
    /// The output of a run that succeeded. Away from a terminal it has nothing else to say.
    #[track_caller]
    fn succeeds(self) -> String {
        assert!(self.status == 0 && self.error.is_empty(), "{self:#?}");
        self.out
    }

    #[track_caller]
    fn fails(self, status: i32, message: &str) -> Self {
        assert!(self.status == status && self.error.contains(message), "{self:#?}");
        self
    }
}

/// Asserts that `text` has this line, whatever the spaces between its words.
#[track_caller]
fn assert_line(text: &str, line: &str) {
    let found =
        text.lines().any(|candidate| candidate.split_whitespace().eq(line.split_whitespace()));
    assert!(found, "no line `{line}` in:\n{text}");
}

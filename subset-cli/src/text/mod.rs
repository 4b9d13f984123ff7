//! Results as text for people to read.

mod columns;
mod plan;
mod replication;
mod report;
mod schema;
mod verification;

pub use columns::Columns;
use indicatif::HumanCount;
pub use plan::plan;
pub use replication::replication;
pub use report::{generation, report};
pub use schema::{masks, schema};
pub use verification::verification;

/// `12,345`.
pub fn number(count: u64) -> String {
    HumanCount(count).to_string()
}

/// `1 row`, `12,345 rows`.
fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

fn indented(text: &str, width: usize) -> String {
    text.lines().map(|line| format!("{:width$}{line}\n", "")).collect()
}

/// A blank line, a heading and its indented entries; nothing if there is no entry.
fn section(heading: &str, entries: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let body: String = entries.into_iter().map(|entry| indented(entry.as_ref(), 2)).collect();
    if body.is_empty() { body } else { format!("\n{heading}:\n{body}") }
}

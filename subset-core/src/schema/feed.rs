//! What triggers copy from one column to another, as far as their text shows. In doubt they do.

use serde::{Deserialize, Serialize};

use super::{Column, Kind, Schema, Table, TableName};

/// Values that a trigger may copy out of its table's columns. The trigger's text is not kept, as it
/// may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Feed {
    /// The trigger's name.
    pub trigger: String,
    /// The columns that it reads.
    pub read: Vec<String>,
    /// The table that it writes to, which may be its own.
    pub table: TableName,
    /// The columns that it may write there.
    pub written: Vec<String>,
}

impl Schema {
    /// Adds to a table's [`feeds`](Table::feeds) what the text of one of its triggers shows. Call it
    /// once every table has its columns.
    pub fn note_trigger(&mut self, table: &TableName, trigger: &str, text: &str) {
        let Some(position) = self.tables.iter().position(|it| it.name == *table) else { return };
        let (text, own) = (tokens(text), &self.tables[position]);
        let names = |table: &Table, keep: &dyn Fn(&Column) -> bool| -> Vec<_> {
            table.columns.iter().filter(|it| keep(it)).map(|it| it.name.clone()).collect()
        };
        let shows = |phrase: &str| {
            let phrase = tokens(phrase);
            phrase.is_empty() || text.windows(phrase.len()).any(|window| window == phrase)
        };
        let feed = |read, table: &Table, written| Feed {
            trigger: trigger.to_owned(),
            read,
            table: table.name.clone(),
            written,
        };
        let named = names(own, &|column| shows(&column.name));
        // PostgreSQL's own trigger for a `tsvector` takes the columns as arguments.
        let assigned = names(own, &|column| {
            shows(&format!("{} =", column.name))
                || column.kind == Kind::Other && shows(&column.name)
        });
        let read = if takes_whole_row(&text) { names(own, &|_| true) } else { named.clone() };
        let starts = written_names(&text);
        let others = self.tables.iter().filter(|other| {
            other.name != *table
                && starts.iter().any(|it| it.starts_with(&tokens(&other.name.name)))
        });
        let feeds: Vec<_> = (others
            .map(|other| feed(read.clone(), other, names(other, &|_| true))))
        .chain([feed(named, own, assigned)])
        .filter(|it| !it.read.is_empty() && !it.written.is_empty() && !own.feeds.contains(it))
        .collect();
        self.tables[position].feeds.extend(feeds);
    }
}

/// Words in lower case, however they are quoted, and the marks `.`, `=` and `*`.
fn tokens(text: &str) -> Vec<String> {
    let spaced = text.to_lowercase().replace('.', " . ").replace('=', " = ").replace('*', " * ");
    let parts = spaced.split(|it: char| !it.is_alphanumeric() && !"_.=*".contains(it));
    parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

/// The text from each place where the bare name of a table that is written to may start.
fn written_names(text: &[String]) -> Vec<&[String]> {
    const OPENERS: [&str; 6] = ["into", "insert", "update", "replace", "ignore", "only"];
    let places = (0..text.len()).filter(|&at| OPENERS.contains(&&*text[at]));
    let bare = |at: usize| match &text[at + 1..] {
        [_, dot, name @ ..] if dot == "." => name,
        name => name,
    };
    places.map(bare).collect()
}

/// As in `to_jsonb(NEW)` or `SELECT OLD.*`.
fn takes_whole_row(text: &[String]) -> bool {
    let word = |at: usize| text.get(at).map_or("", String::as_str);
    (1..text.len()).any(|at| {
        matches!(word(at), "new" | "old")
            && word(at - 1) != "return"
            && (word(at + 1) != "." || word(at + 2) == "*")
    })
}

//! Finds the tables that some words may name, whatever the case, separators and number.

use std::collections::HashMap;

use heck::ToSnakeCase;

use crate::{Schema, Table};

/// The most tables that one name is tried against.
const MOST_TABLES: usize = 5;

/// Tables by each ending of their name, so that `user` finds Django's `auth_user`.
pub(super) struct Names<'a> {
    /// Each table comes with the words before that ending.
    by_ending: HashMap<String, Vec<(&'a Table, Vec<String>)>>,
}

impl<'a> Names<'a> {
    pub(super) fn new(schema: &'a Schema) -> Self {
        let mut by_ending: HashMap<_, Vec<_>> = HashMap::new();
        for table in &schema.tables {
            let words = singular(&words(&table.name.name));
            for start in 0..words.len() {
                let entry = (table, words[..start].to_vec());
                by_ending.entry(words[start..].concat()).or_default().push(entry);
            }
        }
        Self { by_ending }
    }

    /// The tables that `name` may mean in a column of `child`, the likeliest first, each with
    /// whether that is its whole name.
    pub(super) fn tables(&self, name: &[String], child: &Table) -> Vec<(&'a Table, bool)> {
        let child_words = words(&child.name.name);
        let keys = [name.concat(), singular(name).concat()];
        let entries = keys.iter().find_map(|key| self.by_ending.get(key));
        let mut found: Vec<_> = entries.into_iter().flatten().collect();
        found.sort_by_key(|(table, prefix)| {
            let other_schema = table.name.schema != child.name.schema;
            (!prefix.is_empty(), other_schema, !child_words.starts_with(prefix), prefix.len())
        });
        found.iter().take(MOST_TABLES).map(|(table, prefix)| (*table, prefix.is_empty())).collect()
    }
}

/// `CustomerID` as `customer` and `id`.
pub(super) fn words(name: &str) -> Vec<String> {
    name.to_snake_case().split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Whether the table's name ends in `name`.
pub(super) fn is_named(table: &Table, name: &[String]) -> bool {
    singular(&words(&table.name.name)).concat().ends_with(&singular(name).concat())
}

fn singular(words: &[String]) -> Vec<String> {
    let mut words = words.to_vec();
    if let Some(last) = words.last_mut() {
        *last = pluralizer::pluralize(last, 1, false);
    }
    words
}

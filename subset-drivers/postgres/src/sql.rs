//! Short forms for the pieces of SQL that this driver writes.

use subset_core::{Column, Dialect, TableName};

pub fn name(identifier: &str) -> String {
    Dialect::Postgres.quote(identifier)
}

pub fn table(table: &TableName) -> String {
    Dialect::Postgres.quote_table(table)
}

pub fn text(text: &str) -> String {
    Dialect::Postgres.text_literal(text)
}

pub fn column_list(columns: &[Column]) -> String {
    Dialect::Postgres.quote_list(columns.iter().map(|column| &column.name))
}

pub fn join(parts: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    let mut joined = String::new();
    for (index, part) in parts.into_iter().enumerate() {
        joined.push_str(if index == 0 { "" } else { separator });
        joined.push_str(part.as_ref());
    }
    joined
}

/// Statements as one request. The line break ends any comment that a statement closes with.
pub fn batch(statements: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    join(statements, "\n;")
}

/// A relation `listed (relation, position)` of these tables' OIDs, counted from 1. A table that
/// does not exist has a NULL.
pub fn listed<'a>(tables: impl IntoIterator<Item = &'a TableName>) -> String {
    let names = join(tables.into_iter().map(|name| text(&table(name))), ",");
    format!(
        "(SELECT to_regclass(name)::oid, position \
          FROM unnest(ARRAY[{names}]::text[]) WITH ORDINALITY AS names (name, position)) \
         AS listed (relation, position)"
    )
}

/// Writes as one statement, at whose end the foreign keys are checked. It returns a row for each
/// write, holding its count.
pub fn together(writes: &[String]) -> String {
    let steps =
        writes.iter().enumerate().map(|(index, sql)| format!("w{index} AS ({sql}\nRETURNING 1)"));
    let counts =
        (0..writes.len()).map(|index| format!("({index}, (SELECT count(*) FROM w{index}))"));
    format!(
        "WITH {} SELECT written FROM (VALUES {}) AS counts (position, written) ORDER BY position",
        join(steps, ", "),
        join(counts, ", ")
    )
}

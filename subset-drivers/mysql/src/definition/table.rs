//! Splits a `CREATE TABLE` into the bare table, its plain indexes and its foreign keys.

use std::collections::HashSet;

use subset_core::{Definition, Phase, Statement, Table, TableName};
use subset_executor::{Error, Result};

use crate::{
    SQL,
    catalog::defaults,
    lexer::{self, Listing, Token},
    target::without_mark,
};

pub(super) fn add(
    definition: &mut Definition,
    table: &TableName,
    sql: &str,
    wanted: &HashSet<&str>,
) -> Result<()> {
    let Some(mut listing) = Listing::parse(sql) else {
        let problem = format!("the definition of {table} cannot be read");
        return Err(Error::unsupported(problem, "create the table in the target first"));
    };
    let counter = listing.items.iter().map(|item| lexer::tokens(item)).find_map(|tokens| {
        tokens.iter().any(|token| token.is("AUTO_INCREMENT")).then(|| tokens[0].text)
    });
    let mut later = Vec::new();
    listing.items.retain(|item| {
        let tokens = lexer::tokens(item);
        let is = |at: usize, word: &str| tokens.get(at).is_some_and(|token| token.is(word));
        let name = tokens.get(1).and_then(Token::name).unwrap_or_default();
        let sql = format!("ALTER TABLE {} ADD {item}", SQL.quote_table(table));
        // A counter needs its index from the start.
        if is(0, "KEY") && !counter.is_some_and(|counter| is(3, counter)) {
            later.push(Statement::new(Phase::Indexes, "INDEX", name, sql));
        } else if is(0, "CONSTRAINT") && is(2, "FOREIGN") {
            let at = tokens.iter().position(|token| token.is("REFERENCES")).unwrap_or(0) + 1;
            if !is(at + 1, ".") && tokens[at].name().is_some_and(|it| wanted.contains(&*it)) {
                later.push(Statement::new(Phase::References, "FK CONSTRAINT", name, sql));
            } else {
                definition
                    .left_out
                    .push(format!("foreign key {name} of {table}, whose parent is not copied"));
            }
        } else {
            return true;
        }
        false
    });
    let tail = without_mark(&without_counter(listing.tail));
    listing.tail = &tail;
    let create = Statement::new(Phase::BeforeRows, "TABLE", &table.name, listing.write());
    definition.statements.extend([create].into_iter().chain(later).map(|it| it.of(table.clone())));
    Ok(())
}

/// What `SHOW CREATE` gives for a character or byte that it cannot print.
pub(super) const GARBLED: [char; 2] = ['?', char::REPLACEMENT_CHARACTER];

/// A `CREATE TABLE` in which the defaults that may be garbled are those of the catalogue.
pub(super) fn with_exact_defaults(sql: &str, table: &Table, left_out: &mut Vec<String>) -> String {
    let Some(listing) = Listing::parse(sql) else { return sql.to_owned() };
    let mut restore = |item: &str| {
        let span = lexer::default_span(item).filter(|span| item[span.clone()].contains(GARBLED))?;
        let column = table.get(&lexer::tokens(item)[0].name()?)?;
        let exact = column.default.as_ref()?;
        if *exact == defaults::unknown(column) {
            let place = format!("{}.{}", table.name, column.name);
            left_out.push(format!("whatever the server prints as ? in the default of {place}"));
            return None;
        }
        let (before, after) = (&item[..span.start], &item[span.end..]);
        Some(match item[span].starts_with('(') {
            true => format!("{before}({exact}){after}"),
            false => format!("{before}{exact}{after}"),
        })
    };
    let items: Vec<_> =
        listing.items.iter().map(|item| restore(item).unwrap_or_else(|| (*item).into())).collect();
    Listing { items: items.iter().map(String::as_str).collect(), ..listing }.write()
}

/// The source's next key says how many rows it has, and would make a definition change with each.
fn without_counter(options: &str) -> String {
    match lexer::tokens(options).windows(3).find(|option| option[0].is("AUTO_INCREMENT")) {
        Some(option) => {
            format!("{}{}", options[..option[0].start].trim_end(), &options[option[2].end()..])
        }
        None => options.to_owned(),
    }
}

//! Rewrites a column or key, as either of MySQL and MariaDB prints it, for the server that is to
//! create it. What that server printed itself keeps its meaning, so the origin need not be known.

use std::collections::BTreeSet;

use subset_core::TableName;

use crate::lexer::{self, Listing, Token};

/// MariaDB's own types, and the ones that hold their text in MySQL.
const NEAREST_TYPES: [(&str, &str); 3] =
    [("uuid", "char(36)"), ("inet6", "varchar(45)"), ("inet4", "varchar(15)")];

/// `None` for a key that the server cannot have. Whatever is lost is added to `left_out`.
pub(super) fn item(
    item: &str,
    table: &TableName,
    is_mariadb: bool,
    left_out: &mut BTreeSet<String>,
) -> Option<String> {
    let tokens = lexer::tokens(item);
    if is_mariadb {
        let Some(name) = expression_index(item, &tokens) else {
            return Some(for_mariadb(item, &tokens));
        };
        left_out.insert(format!("index {name} on {table}: MariaDB cannot index an expression"));
        return None;
    }
    let [name, declared, ..] = tokens[..] else { return Some(item.to_owned()) };
    let mut item = item.to_owned();
    if let Some(span) = lexer::default_span(&item)
        && needs_parentheses(&item[span.clone()], declared.text)
    {
        item.insert(span.end, ')');
        item.insert(span.start, '(');
    }
    if let Some((own, nearest)) = NEAREST_TYPES.iter().find(|(own, _)| declared.is(own)) {
        item.replace_range(declared.start..declared.end(), &format!("{nearest} CHARSET ascii"));
        let name = name.name().unwrap_or_default();
        left_out.insert(format!("the type {own} of {table}.{name}, which is {nearest} here"));
    }
    Some(item)
}

/// MySQL takes a bare default only if it is a constant of a short type, or a timestamp's own time.
fn needs_parentheses(default: &str, type_name: &str) -> bool {
    let tokens = lexer::tokens(default);
    match tokens.first() {
        Some(first) if first.is("(") || first.is("NULL") => false,
        Some(first) if first.is("current_timestamp") => {
            !matches!(type_name, "datetime" | "timestamp")
        }
        _ => {
            type_name.ends_with("text")
                || type_name.ends_with("blob")
                || default.starts_with('`')
                || default.ends_with(')')
        }
    }
}

/// The name of the key, if it is one and has a part in parentheses.
fn expression_index(item: &str, tokens: &[Token<'_>]) -> Option<String> {
    let key = tokens.iter().take(2).position(|token| token.is("KEY"))?;
    let has_expression = Listing::parse(item)?.items.iter().any(|part| part.starts_with('('));
    tokens.get(key + 1)?.name().filter(|_| has_expression)
}

fn for_mariadb(item: &str, tokens: &[Token<'_>]) -> String {
    let mut item = item.to_owned();
    for (at, token) in tokens.iter().enumerate().rev() {
        let next = tokens.get(at + 1).map_or("", |next| next.text);
        let is_implied = token.text.starts_with("_utf8") || token.is("_latin1") && next.is_ascii();
        // MariaDB loses the escapes of a string that follows the name of a character set.
        if is_implied && next.starts_with('\'') && next.contains('\\') {
            item.replace_range(token.start..token.end(), "");
        } else if item[token.start..].starts_with(BINARY_UUID) {
            let call = token.start..token.start + BINARY_UUID.len();
            item.replace_range(call, "unhex(replace(uuid(),'-',''))");
        }
    }
    item
}

const BINARY_UUID: &str = "uuid_to_bin(uuid())";

//! From `--spec`, `--where` and their companions to a spec.

use std::{
    fs::File,
    io::{ErrorKind, Read},
    path::Path,
};

use subset_drivers::Spec;

use crate::{arguments::Selection, failure::Failure, secrets};

impl Selection {
    pub fn to_spec(&self) -> Result<Spec, Failure> {
        let mut spec = read_spec(self.spec.as_deref())?;
        for filter in &self.filters {
            let (table, predicate) = split_filter(filter).ok_or_else(|| {
                Failure::Usage(
                    "--where takes a table, a colon and a predicate, as in --where 'customers: id <= 10'"
                        .to_owned(),
                )
            })?;
            spec = spec.filter(table, predicate);
        }
        spec.mode = self.mode.map_or(spec.mode, Into::into);
        spec.max_rows = self.max_rows.or(spec.max_rows);
        spec.skip_violations |= self.skip_violations;
        Ok(spec)
    }
}

/// The spec in a file, or with no file the one that chooses everything.
pub fn read_spec(path: Option<&Path>) -> Result<Spec, Failure> {
    let Some(path) = path else { return Ok(Spec::new()) };
    let name = secrets::shown(path);
    let mut text = String::new();
    // One byte past the limit is enough for the library to refuse it.
    File::open(path)
        .and_then(|file| file.take(Spec::MAX_BYTES as u64 + 1).read_to_string(&mut text))
        .map_err(|error| {
            Failure::Usage(match error.kind() {
                ErrorKind::InvalidData => {
                    format!("the spec {name} is not UTF-8 text; save it as UTF-8")
                }
                _ => format!("cannot read the spec {name}: {error}"),
            })
        })?;
    // A failed `> subset.toml` leaves such a file, and it must not copy a whole database.
    if text.trim().is_empty() {
        return Err(Failure::Usage(format!(
            "the spec {name} is empty; write it, or leave out --spec"
        )));
    }
    Ok(Spec::from_toml(&text, &name)?)
}

/// Splits `TABLE: PREDICATE`, where both parts may hold colons.
///
/// The separator is never in double quotes or half of `::`. Of the other colons that come before
/// anything that looks like SQL, it is the first with a space after it, or else the very first.
fn split_filter(text: &str) -> Option<(&str, &str)> {
    let mut quoted = false;
    let mut separator = None;
    for (position, character) in text.char_indices() {
        let (before, after) = (&text[..position], &text[position + character.len_utf8()..]);
        quoted ^= character == '"';
        match character {
            _ if quoted => {}
            ':' if before.ends_with(':') || after.starts_with(':') => {}
            ':' if after.starts_with(char::is_whitespace) => {
                separator = Some((before, after));
                break;
            }
            ':' => separator = separator.or(Some((before, after))),
            '\'' | '`' | '[' | '(' | '=' | '<' | '>' | ' ' if separator.is_some() => break,
            '=' | '<' | '>' => break,
            _ => {}
        }
    }
    separator
        .map(|(table, predicate)| (table.trim(), predicate.trim()))
        .filter(|(table, predicate)| !table.is_empty() && !predicate.is_empty())
}

#[cfg(test)]
mod tests {
    use super::split_filter;

    #[test]
    fn colons_may_be_in_either_part() {
        for (text, table, predicate) in [
            ("orders: id = 1", "orders", "id = 1"),
            (" order lines :id=1", "order lines", "id=1"),
            ("orders: placed::date = '2024-01-31'", "orders", "placed::date = '2024-01-31'"),
            ("orders:placed::date > now()", "orders", "placed::date > now()"),
            ("orders:note='to: Jane'", "orders", "note='to: Jane'"),
            ("orders:\"to: whom\" = 1", "orders", "\"to: whom\" = 1"),
            ("app:orders: at > '12:30'", "app:orders", "at > '12:30'"),
            ("App::Order: id = 1", "App::Order", "id = 1"),
            ("sales.\"a: b\": id = 1", "sales.\"a: b\"", "id = 1"),
            ("größe: ß = 1", "größe", "ß = 1"),
        ] {
            assert_eq!(split_filter(text), Some((table, predicate)), "{text}");
        }
    }

    #[test]
    fn a_filter_needs_both_parts() {
        for text in ["", "id = 1", "orders:", ": id = 1", "at > '12:30'", "placed::date IS NULL"] {
            assert_eq!(split_filter(text), None, "{text}");
        }
    }
}

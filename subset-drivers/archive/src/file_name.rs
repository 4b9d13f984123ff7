//! From a table's name to a file name that is safe on every file system, and back.

use std::collections::HashSet;

use percent_encoding::{percent_decode_str, percent_encode_byte};
use subset_core::TableName;

use crate::Compression;

/// Leaves room for a number and the extensions within the usual 255 bytes.
const LONGEST_STEM: usize = 200;

/// A table file's name without its extensions, and its compression. `None` for any other name, and
/// so for every name that could lead out of the folder.
pub(crate) fn split(file: &str) -> Option<(&str, Compression)> {
    if file.starts_with('.') || file.contains(['/', '\\', ':']) {
        return None;
    }
    let lower = file.to_ascii_lowercase();
    Compression::ALL.into_iter().find_map(|compression| {
        let plain = lower.strip_suffix(compression.suffix())?;
        let stem = plain.strip_suffix(".jsonl").or_else(|| plain.strip_suffix(".ndjson"))?;
        Some((&file[..stem.len()], compression))
    })
}

/// The table that a file with no entry in a manifest holds.
pub(crate) fn table(stem: &str) -> TableName {
    let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    match stem.split_once('.') {
        Some((schema, name)) => TableName::qualified(decode(schema), decode(name)),
        None => TableName::bare(decode(stem)),
    }
}

/// Hands out stems that differ by more than letter case.
#[derive(Default)]
pub(crate) struct Stems(HashSet<String>);

impl Stems {
    pub(crate) fn take(&mut self, table: &TableName, default_schema: Option<&str>) -> String {
        let mut wanted =
            match table.schema.as_deref().filter(|schema| Some(*schema) != default_schema) {
                Some(schema) => format!("{}.{}", escape(schema), escape(&table.name)),
                None => escape(&table.name),
            };
        wanted.truncate(wanted.floor_char_boundary(LONGEST_STEM));
        let mut stem = wanted.clone();
        let mut number = 1;
        while !self.0.insert(stem.to_uppercase().to_lowercase()) {
            number += 1;
            stem = format!("{wanted}~{number}");
        }
        stem
    }
}

fn escape(name: &str) -> String {
    if name.is_empty() {
        return "~".to_owned();
    }
    let lower = name.to_ascii_lowercase();
    let is_device = matches!(
        lower.as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'0'..=b'9']
            | [b'l', b'p', b't', b'0'..=b'9']
    );
    let mut escaped = String::new();
    for (place, character) in name.char_indices() {
        // Windows keeps the names of devices for itself, whatever the extension.
        if (character.is_alphanumeric() || "_-".contains(character)) && !(is_device && place == 0) {
            escaped.push(character);
        } else {
            escaped.extend(character.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_in_the_folder_and_apart() {
        let mut stems = Stems::default();
        for (name, expected) in [
            (TableName::qualified("public", "orders"), "orders"),
            (TableName::qualified("public", "Orders"), "Orders~2"),
            (TableName::qualified("sales", "orders"), "sales.orders"),
            (TableName::bare("sales.orders"), "sales%2Eorders"),
            (TableName::qualified("..", "/etc\\x"), "%2E%2E.%2Fetc%5Cx"),
            (TableName::bare("NUL"), "%4EUL"),
            (TableName::bare("注文"), "注文"),
        ] {
            let stem = stems.take(&name, Some("public"));
            assert_eq!(stem, expected);
            assert_eq!(split(&format!("{stem}.jsonl.gz")), Some((&*stem, Compression::Gzip)));
            if name.schema.as_deref() != Some("public") {
                assert_eq!(table(&stem), name);
            }
        }
    }

    #[test]
    fn other_files_are_not_tables() {
        for file in
            ["README.md", "._orders.jsonl", "../orders.jsonl", "a/b.jsonl", "C:x.jsonl", "a.gz"]
        {
            assert_eq!(split(file), None, "{file}");
        }
    }
}

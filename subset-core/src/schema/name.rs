//! A table's name, and the one text form that specs, reports and JSON share.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A table's name, with its schema where the engine has schemas.
///
/// As text it is `name` or `schema.name`. A part that holds a dot or a double quote is written in
/// double quotes, with its own quotes doubled.
///
/// ```
/// use subset_core::TableName;
///
/// assert_eq!(TableName::from(r#"sales."v1.orders""#), TableName::qualified("sales", "v1.orders"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct TableName {
    /// The schema.
    pub schema: Option<String>,
    /// The table's own name.
    pub name: String,
}

impl TableName {
    /// A name with no schema, taken as it is.
    pub fn bare(name: impl Into<String>) -> Self {
        Self { schema: None, name: name.into() }
    }

    /// A name in a schema, both taken as they are.
    pub fn qualified(schema: impl Into<String>, name: impl Into<String>) -> Self {
        Self { schema: Some(schema.into()), name: name.into() }
    }
}

impl From<&str> for TableName {
    fn from(text: &str) -> Self {
        let mut quoted = false;
        let dot = text.find(|character| {
            quoted ^= character == '"';
            character == '.' && !quoted
        });
        match dot {
            Some(dot) => Self::qualified(unquote(&text[..dot]), unquote(&text[dot + 1..])),
            None => Self::bare(unquote(text)),
        }
    }
}

fn unquote(part: &str) -> String {
    match part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) => inner.replace("\"\"", "\""),
        None => part.to_owned(),
    }
}

fn quote(part: &str) -> String {
    if part.contains(['.', '"']) {
        format!("\"{}\"", part.replace('"', "\"\""))
    } else {
        part.to_owned()
    }
}

impl From<String> for TableName {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<TableName> for String {
    fn from(name: TableName) -> Self {
        name.to_string()
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.schema {
            Some(schema) => formatter.pad(&format!("{}.{}", quote(schema), quote(&self.name))),
            None => formatter.pad(&quote(&self.name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_names_survive_their_text_form() {
        let parts = ["a", "a.b", "\"", "\"a\"", "a\".\"b", ".", ""];
        for name in parts {
            let qualified = parts.map(|schema| TableName::qualified(schema, name));
            for table in qualified.into_iter().chain([TableName::bare(name)]) {
                assert_eq!(TableName::from(table.to_string()), table);
            }
        }
    }
}

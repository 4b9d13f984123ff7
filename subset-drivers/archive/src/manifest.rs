//! `manifest.json`: the format's version, each table's file, the schema and its DDL.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use subset_core::{Definition, Schema, TableName};
use subset_executor::{Error, Result};

use crate::read::without_position;

pub(crate) const NAME: &str = "manifest.json";
const FORMAT: &str = "subset-archive";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: String,
    version: u64,
    /// The subfolder that holds the files, where they cannot be replaced all at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    pub files: Vec<TableFile>,
    pub schema: Schema,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub definition: Option<Definition>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TableFile {
    pub table: TableName,
    pub file: String,
    /// Columns with values that their type does not suggest, such as text among SQLite's integers.
    /// Into a column of the same type they go as they are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verbatim: Vec<String>,
}

/// What every version of the format has.
#[derive(Deserialize)]
struct Header {
    format: Option<serde_json::Value>,
    version: Option<serde_json::Value>,
}

impl Manifest {
    pub(crate) fn new(schema: Schema, definition: Option<Definition>) -> Self {
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            folder: None,
            files: Vec::new(),
            schema,
            definition,
        }
    }

    pub(crate) fn parse(text: &str, place: &str) -> Result<Self> {
        let refuse = |problem: String| Err(Error::File { place: place.to_owned(), problem });
        let header: Header = from_json(text, place)?;
        if header.format.is_none_or(|format| format != FORMAT) {
            return refuse(
                "this is not the manifest of an archive; move it, or use another folder".to_owned(),
            );
        }
        match header.version.unwrap_or_default() {
            version if version == VERSION => from_json(text, place),
            version => refuse(format!(
                "the archive has format version {version}, and this release reads version {VERSION}; upgrade subset"
            )),
        }
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        let mut json = serde_json::to_vec_pretty(self).expect("a manifest has only text keys");
        json.push(b'\n');
        json
    }
}

fn from_json<T: DeserializeOwned>(text: &str, place: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Error::File {
        place: format!("{place}:{}:{}", error.line(), error.column()),
        problem: format!(
            "{}; repair the manifest, or remove it to load the files without one",
            without_position(&error)
        ),
    })
}

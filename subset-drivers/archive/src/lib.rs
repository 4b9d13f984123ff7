//! Folders of NDJSON files as a source and a target of subset.
//!
//! An archive has a `TABLE.jsonl` file for each table, one JSON object a row, and a `manifest.json`
//! with the schema and its DDL. A folder of hand-written files with no manifest is an archive too.
//! Runs need a Tokio runtime.
//!
//! ```
//! use subset_archive::{Archive, Compression};
//! use subset_executor::Database;
//!
//! let archive = Archive::new("fixtures/shop").compression(Compression::Zstd);
//! assert_eq!(archive.describe(), "archive:fixtures/shop");
//! ```
//!
//! # Features
//!
//! - `s3`: archives at `s3://BUCKET/PREFIX`.

mod compression;
mod contents;
mod file_name;
mod manifest;
mod read;
mod store;
mod write;

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
pub use compression::Compression;
use futures::{StreamExt, stream};
use store::{Folder, Store};
use subset_core::{Kind, Rows};
use subset_executor::{
    Database, Error, Result,
    driver::{Source, Stream, Target},
};

/// The most bytes in one line of a file, and so in one row.
pub const LONGEST_LINE: usize = 256 << 20;

/// The most levels of arrays and objects in one value of a row.
pub const DEEPEST_NESTING: usize = 128;

/// An archive in a folder or under an S3 prefix.
#[derive(Clone, Debug)]
pub struct Archive {
    store: Arc<dyn Store>,
    compression: Compression,
}

impl Archive {
    /// The archive in a folder. To be written, the folder need not exist.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { store: Arc::new(Folder::new(folder.into())), compression: Compression::None }
    }

    /// Reads `archive:FOLDER` or `s3://BUCKET/PREFIX`, with `?compress=zstd` or `gzip` if wanted.
    /// S3 takes its endpoint, region and credentials from the `AWS_*` environment variables.
    ///
    /// # Errors
    ///
    /// [`Error::Url`].
    pub fn from_url(url: &str) -> Result<Self> {
        let invalid = |problem: &str| Error::Url { problem: problem.to_owned() };
        let (location, compression) =
            match url.rsplit_once('?').filter(|(_, query)| query.contains('=')) {
                None => (url, Compression::None),
                Some((location, query)) => {
                    let chosen = query.strip_prefix("compress=").and_then(Compression::from_name);
                    (
                        location,
                        chosen.ok_or_else(|| {
                            invalid("an archive's one option is ?compress=zstd, gzip or none")
                        })?,
                    )
                }
            };
        let (scheme, rest) = location.split_once(':').unwrap_or_default();
        let rest = rest.strip_prefix("//").unwrap_or(rest);
        let store: Arc<dyn Store> = match &*scheme.to_ascii_lowercase() {
            "archive" if !rest.is_empty() => Arc::new(Folder::new(rest.into())),
            #[cfg(feature = "s3")]
            "s3" => Arc::new(store::Bucket::new(rest).map_err(invalid)?),
            #[cfg(not(feature = "s3"))]
            "s3" => return Err(invalid("this build cannot reach S3; turn on the `s3` feature")),
            _ => return Err(invalid("write archive:FOLDER or s3://BUCKET/PREFIX")),
        };
        Ok(Self { store, compression })
    }

    /// Sets how files are written. Reading goes by each file's extension.
    #[must_use]
    pub fn compression(mut self, compression: Compression) -> Self {
        self.compression = compression;
        self
    }
}

#[async_trait]
impl Database for Archive {
    fn describe(&self) -> String {
        self.store.url()
    }

    async fn source(&self) -> Result<Box<dyn Source>> {
        let store = self.store.clone();
        Ok(Box::new(blocking(move || read::ArchiveSource::open(store)).await?))
    }

    async fn target(&self) -> Result<Box<dyn Target>> {
        Ok(Box::new(write::ArchiveTarget::new(self.store.clone(), self.compression)))
    }
}

/// Runs file work off the async threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_)) => {
            Err(Error::unsupported("the runtime is shutting down", "await the run first"))
        }
    }
}

/// The answer to any query.
fn no_sql() -> Stream<'static, Rows> {
    let error = Error::unsupported(
        "an archive cannot run SQL",
        "copy it into a database, such as sqlite:FILE, and use that",
    );
    stream::iter([Err(error)]).boxed()
}

/// The kind that a value in a file is converted from. For these kinds people type other spellings,
/// which are judged as strictly as in a file with no types.
fn typed_as(kind: &Kind) -> &Kind {
    match kind {
        Kind::Boolean | Kind::Binary { .. } | Kind::Json => &Kind::Any,
        Kind::Date | Kind::Time { .. } | Kind::Timestamp { .. } => &Kind::Any,
        other => other,
    }
}

/// Whether a JSON text nests deeper than [`DEEPEST_NESTING`].
fn is_too_deep(json: &str) -> bool {
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    json.len() > DEEPEST_NESTING
        && json.bytes().any(|byte| {
            match byte {
                _ if std::mem::take(&mut escaped) => {}
                b'\\' => escaped = true,
                b'"' => in_string = !in_string,
                b'[' | b'{' if !in_string => depth += 1,
                b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth > DEEPEST_NESTING
        })
}

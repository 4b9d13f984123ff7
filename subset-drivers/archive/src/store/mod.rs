//! Where an archive's files are kept. Every call here blocks, and so runs off the async threads.

#[cfg(feature = "s3")]
mod bucket;
mod folder;
mod lock;

use std::{
    collections::BTreeMap,
    fmt::Debug,
    io::{self, Read, Write},
    sync::Arc,
};

#[cfg(feature = "s3")]
pub(crate) use bucket::Bucket;
pub(crate) use folder::Folder;
use subset_executor::{Error, Failure};

/// Each file's path within the archive, with a stamp that changes when the file does.
pub(crate) type Listing = BTreeMap<String, String>;

pub(crate) trait Store: Debug + Send + Sync {
    fn url(&self) -> String;

    /// The same for every spelling of this place.
    fn identity(&self) -> String;

    /// A file's path as messages show it. The empty path is the archive itself.
    fn place(&self, path: &str) -> String;

    /// The files, those of [generations](is_generation) included. Empty if there is no such place.
    fn list(&self) -> io::Result<Listing>;

    /// Opens a file, unless it has changed since it was listed.
    fn open(&self, path: &str, stamp: &str) -> io::Result<Box<dyn Read + Send>>;

    /// Starts a new version of the archive, which no reader sees until it is published.
    fn draft(&self) -> io::Result<Arc<dyn Draft>>;
}

/// An unpublished archive. Dropping it discards it.
pub(crate) trait Draft: Send + Sync {
    /// The subfolder in which its files will stay, if they do not move to the top.
    fn folder(&self) -> Option<String>;

    fn create(&self, name: &str) -> io::Result<Box<dyn NewFile>>;

    /// Makes it the archive, in one step, in place of the one that `before` lists, and removes the
    /// `replaced` files.
    fn publish(&self, manifest: Vec<u8>, before: &Listing, replaced: &[String]) -> io::Result<()>;

    /// Removes its files, unless it was published.
    fn discard(&self) -> io::Result<()>;
}

/// A file being written.
pub(crate) trait NewFile: Write + Send {
    /// Ends the file and makes it durable.
    fn close(self: Box<Self>) -> io::Result<()>;
}

/// Whether a subfolder is named as those that hold one version's files are.
fn is_generation(folder: &str) -> bool {
    let digits = folder.strip_prefix("subset-").unwrap_or_default();
    digits.len() == 16 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn changed() -> io::Error {
    io::Error::other("the archive changed while it was being read; run again")
}

fn busy() -> io::Error {
    io::Error::new(
        io::ErrorKind::ResourceBusy,
        "another run is writing this archive; try again when it has ended",
    )
}

/// Turns a failure at `path` into the run's error.
pub(crate) fn fault<'a>(store: &'a dyn Store, path: &'a str) -> impl Fn(io::Error) -> Error + 'a {
    move |error| match error.kind() {
        io::ErrorKind::ResourceBusy => {
            Error::database(format!("writing {}", store.url()), Failure::Busy, error)
        }
        _ => Error::File { place: store.place(path), problem: error.to_string() },
    }
}

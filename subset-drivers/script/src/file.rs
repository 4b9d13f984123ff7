//! The script's file, which appears whole or not at all.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
};

use tempfile::TempPath;
use tokio::io::AsyncWriteExt;

/// How every script begins, and so how one is told from a file that must not be replaced.
pub(crate) const HEADER: &str = "-- Written by subset";

const DRAFT_SUFFIX: &str = ".subset-draft";

/// A script under a hidden name beside its own. Dropping it removes it.
pub(crate) struct Draft {
    file: tokio::fs::File,
    hidden: TempPath,
    path: PathBuf,
    replaces: bool,
}

impl Draft {
    pub(crate) async fn create(path: PathBuf, replaces: bool) -> io::Result<Self> {
        tokio::task::spawn_blocking(move || {
            check_existing(&path, replaces)?;
            let absolute = std::path::absolute(&path)?;
            let folder = absolute.parent().ok_or(ErrorKind::InvalidFilename)?;
            remove_abandoned_drafts(folder)?;
            let mut builder = tempfile::Builder::new();
            let draft = builder
                .prefix(".")
                .suffix(DRAFT_SUFFIX)
                .make_in(folder, |path| File::create_new(path))?;
            let (file, hidden) = draft.into_parts();
            // Where a file system has no locks, no other run can take this one either.
            let _ = file.try_lock();
            Ok(Self { file: file.into(), hidden, path, replaces })
        })
        .await?
    }

    pub(crate) async fn write(&mut self, text: &str) -> io::Result<()> {
        self.file.write_all(text.as_bytes()).await
    }

    pub(crate) async fn publish(mut self) -> io::Result<()> {
        self.file.flush().await?;
        self.file.sync_all().await?;
        let published = if self.replaces {
            self.hidden.persist(&self.path)
        } else {
            self.hidden.persist_noclobber(&self.path)
        };
        published.map_err(|failure| failure.error)
    }
}

fn check_existing(path: &Path, replaces: bool) -> io::Result<()> {
    let mut start = Vec::new();
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Ok(metadata) if !metadata.is_file() => {
            return Err(io::Error::other("this is not a plain file; name one"));
        }
        _ => File::open(path)?.take(64).read_to_end(&mut start)?,
    };
    if !start.is_empty()
        && !String::from_utf8_lossy(&start).trim_start_matches('\u{feff}').starts_with(HEADER)
    {
        return Err(io::Error::other(
            "the file exists, and is not a script that subset wrote; name another, or remove it",
        ));
    }
    if !replaces {
        return Err(io::Error::other(
            "the file exists; name another, or set --existing to replace",
        ));
    }
    Ok(())
}

/// Removes the drafts of killed runs, which are those that nothing has locked.
fn remove_abandoned_drafts(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.as_os_str().as_encoded_bytes().ends_with(DRAFT_SUFFIX.as_bytes())
            && let Ok(file) = File::open(&path)
            // An empty one may be so new that its run has yet to lock it.
            && file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

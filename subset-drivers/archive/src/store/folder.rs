//! An archive in a local folder, which appears whole or not at all.
//!
//! A new folder is built beside its place and renamed into it. A folder that exists may hold other
//! files, so there the draft is built inside, and one rename to [`READY`] publishes it. Its files
//! then move up one by one. Until the last has moved, readers lay `READY` over the folder, and after
//! a kill the next writer finishes the move.

use std::{
    fs::{self, File, Metadata},
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use super::{Draft, Listing, NewFile, Store, busy, changed, is_generation, lock::Lock};
use crate::{file_name, manifest};

const LOCK: &str = ".subset-lock";
const DRAFT: &str = ".subset-draft";
const READY: &str = ".subset-ready";
/// In `READY`: the old archive's files that no new one overwrites, a line each.
const OBSOLETE: &str = ".obsolete";

const LONGEST_WAIT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Folder {
    path: PathBuf,
}

impl Folder {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path }
    }

    /// The path with links resolved, as far as it exists.
    fn resolved(&self) -> PathBuf {
        let absolute = std::path::absolute(&self.path).unwrap_or_else(|_| self.path.clone());
        let resolve = |ancestor: &Path| {
            let rest = absolute.strip_prefix(ancestor).ok()?;
            Some(ancestor.canonicalize().ok()?.iter().chain(rest).collect())
        };
        absolute.ancestors().find_map(resolve).unwrap_or_else(|| absolute.clone())
    }
}

impl Store for Folder {
    fn url(&self) -> String {
        format!("archive:{}", self.path.display())
    }

    fn identity(&self) -> String {
        format!("archive:{}", self.resolved().display())
    }

    fn place(&self, path: &str) -> String {
        if path.is_empty() { self.path.clone() } else { self.path.join(path) }.display().to_string()
    }

    fn list(&self) -> io::Result<Listing> {
        // In this order, a file that is moving up is seen at least once.
        let ready = self.path.join(READY);
        let obsolete = obsolete(&ready)?;
        let (mut newer, mut listing) = (Listing::new(), Listing::new());
        list_into(&mut newer, &ready, "")?;
        list_into(&mut listing, &self.path, "")?;
        for path in obsolete {
            listing.remove(&path);
        }
        listing.extend(newer);
        Ok(listing)
    }

    fn open(&self, path: &str, listed: &str) -> io::Result<Box<dyn Read + Send>> {
        let file = match if_present(File::open(self.path.join(READY).join(path)))? {
            Some(file) => file,
            None => if_present(File::open(self.path.join(path)))?.ok_or_else(changed)?,
        };
        if stamp(&file.metadata()?) != listed {
            return Err(changed());
        }
        Ok(Box::new(file))
    }

    fn draft(&self) -> io::Result<Arc<dyn Draft>> {
        let folder = self.resolved();
        let beside = |suffix: &str| {
            folder.with_file_name(format!(
                ".{}{suffix}",
                folder.file_name().unwrap_or_default().display()
            ))
        };
        let parents = NewParents::create(&folder)?;
        let started = Instant::now();
        let (lock, is_new) = loop {
            let is_new = !folder.try_exists()?;
            let lock = Lock::try_take(if is_new { beside(LOCK) } else { folder.join(LOCK) })?;
            match lock {
                Some(lock) if is_new != folder.try_exists()? => break (lock, is_new),
                _ if started.elapsed() > LONGEST_WAIT => return Err(busy()),
                _ => thread::sleep(Duration::from_millis(20)),
            }
        };
        if !is_new {
            install(&folder)?;
            // A run was killed before the folder existed.
            if beside(DRAFT).exists()
                && let Ok(Some(_lock)) = Lock::try_take(beside(LOCK))
            {
                if_present(fs::remove_dir_all(beside(DRAFT)))?;
            }
        }
        let path = if is_new { beside(DRAFT) } else { folder.join(DRAFT) };
        if_present(fs::remove_dir_all(&path))?;
        fs::create_dir(&path)?;
        Ok(Arc::new(FolderDraft { path, folder, is_new, claim: Mutex::new(Some((lock, parents))) }))
    }
}

/// The missing folders above an archive. Those that stay empty are removed again.
struct NewParents(Vec<PathBuf>);

impl NewParents {
    fn create(folder: &Path) -> io::Result<Self> {
        let missing = folder.ancestors().skip(1).take_while(|parent| !parent.exists());
        let parents = Self(missing.map(Path::to_owned).collect());
        parents.0.first().map(fs::create_dir_all).transpose()?;
        Ok(parents)
    }
}

impl Drop for NewParents {
    fn drop(&mut self) {
        let _ = self.0.iter().try_for_each(fs::remove_dir);
    }
}

struct FolderDraft {
    path: PathBuf,
    folder: PathBuf,
    is_new: bool,
    /// `None` once the draft is published or discarded, when `path` may be another run's.
    claim: Mutex<Option<(Lock, NewParents)>>,
}

impl Draft for FolderDraft {
    fn folder(&self) -> Option<String> {
        None
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn NewFile>> {
        let claim = self.claim.lock().unwrap_or_else(PoisonError::into_inner);
        claim.as_ref().ok_or(ErrorKind::NotFound)?;
        Ok(Box::new(File::create_new(self.path.join(name))?))
    }

    fn publish(&self, manifest: Vec<u8>, _: &Listing, replaced: &[String]) -> io::Result<()> {
        let write = |name: &str, bytes: &[u8]| {
            let mut file = self.create(name)?;
            file.write_all(bytes)?;
            file.close()
        };
        write(manifest::NAME, &manifest)?;
        if !self.is_new {
            let mut new = Listing::new();
            list_into(&mut new, &self.path, "")?;
            let obsolete = replaced.iter().filter(|path| !new.contains_key(*path));
            write(
                OBSOLETE,
                obsolete.map(|path| format!("{path}\n")).collect::<String>().as_bytes(),
            )?;
        }
        let mut claim = self.claim.lock().unwrap_or_else(PoisonError::into_inner);
        claim.as_ref().ok_or(ErrorKind::NotFound)?;
        sync_folder(&self.path);
        let published = if self.is_new { self.folder.clone() } else { self.folder.join(READY) };
        fs::rename(&self.path, &published)?;
        let _held_until_installed = claim.take();
        sync_folder(published.parent().unwrap_or(&published));
        install(&self.folder)
    }

    fn discard(&self) -> io::Result<()> {
        match self.claim.lock().unwrap_or_else(PoisonError::into_inner).take() {
            Some(_held_until_removed) => fs::remove_dir_all(&self.path),
            None => Ok(()),
        }
    }
}

impl Drop for FolderDraft {
    fn drop(&mut self) {
        // The next writer removes what stays behind.
        let _ = self.discard();
    }
}

impl NewFile for File {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.sync_all()
    }
}

/// Moves a published draft's files up into the folder. It can be cut short and repeated.
fn install(folder: &Path) -> io::Result<()> {
    let ready = folder.join(READY);
    if !ready.exists() {
        return Ok(());
    }
    // Before any move, since a file system that ignores case may take an old name for a new one.
    for path in obsolete(&ready)? {
        if_present(fs::remove_file(folder.join(&path)))?;
        if let Some((generation, _)) = path.split_once('/') {
            let _ = fs::remove_dir(folder.join(generation));
        }
    }
    if_present(fs::remove_file(ready.join(OBSOLETE)))?;
    let mut files = Listing::new();
    list_into(&mut files, &ready, "")?;
    for name in files.keys() {
        fs::rename(ready.join(name), folder.join(name))?;
    }
    sync_folder(folder);
    fs::remove_dir(ready)
}

fn obsolete(ready: &Path) -> io::Result<Vec<String>> {
    let text = if_present(fs::read_to_string(ready.join(OBSOLETE)))?.unwrap_or_default();
    let is_table_file = |path: &&str| {
        let within = path.split_once('/').filter(|(folder, _)| is_generation(folder));
        file_name::split(within.map_or(*path, |(_, name)| name)).is_some()
    };
    Ok(text.lines().filter(is_table_file).map(str::to_owned).collect())
}

fn list_into(listing: &mut Listing, folder: &Path, prefix: &str) -> io::Result<()> {
    for entry in if_present(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if prefix.is_empty() && is_generation(&name) {
            list_into(listing, &entry.path(), &format!("{name}/"))?;
        } else if name == manifest::NAME || file_name::split(&name).is_some() {
            // A link to nothing is listed, so that reading it fails and its table is not left out.
            let metadata = if_present(fs::metadata(entry.path()).or_else(|_| entry.metadata()))?;
            let file = metadata.filter(|metadata| !metadata.is_dir());
            listing.extend(file.map(|metadata| (format!("{prefix}{name}"), stamp(&metadata))));
        }
    }
    Ok(())
}

fn stamp(metadata: &Metadata) -> String {
    format!("{} {:?}", metadata.len(), metadata.modified().ok())
}

/// Makes renames durable, on the systems that can.
fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

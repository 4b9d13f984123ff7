//! A lock file that shuts out other writers, and that a killed process does not keep.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::PathBuf,
};

use same_file::Handle;

pub(super) struct Lock {
    path: PathBuf,
    _held: Handle,
}

impl Lock {
    /// `None` if another writer has it.
    pub(super) fn try_take(path: PathBuf) -> io::Result<Option<Self>> {
        let file = File::options().append(true).create(true).open(&path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        // Its last holder may have removed this very file between the opening and the locking.
        let held = Handle::from_file(file)?;
        let is_current = Handle::from_path(&path).is_ok_and(|current| current == held);
        Ok(is_current.then(|| Self { path, _held: held }))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // One that stays behind does no harm: the next writer takes it.
        let _ = fs::remove_file(&self.path);
    }
}

//! The file beside a store that keeps a second process out, and counts the store's commits.
//!
//! The count shows when a store has gone back: by an old copy, by deletion, or by a flip of the
//! one bit that redb does not checksum. It is written after each commit and never synced, so it
//! may be too low but never too high.

use std::{
    fs::{File, TryLockError},
    io::{self, Read, Seek, Write},
    path::Path,
};

pub(super) struct Lock(File);

impl Lock {
    /// `None` if another process has it.
    pub(super) fn take(store: &Path) -> io::Result<Option<Self>> {
        let path = store.with_added_extension("lock");
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }

    pub(super) fn commits(&self) -> u64 {
        let mut bytes = [0; 8];
        (&self.0).read_exact(&mut bytes).map_or(0, |()| u64::from_le_bytes(bytes))
    }

    pub(super) fn set_commits(&self, commits: u64) -> io::Result<()> {
        (&self.0).rewind()?;
        (&self.0).write_all(&commits.to_le_bytes())
    }
}

//! Walking the covered folders. Only a file whose stamp is new gets read.

use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs::{self, Metadata},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    Progress, SnapshotError,
    contents::Contents,
    entry::Entry,
    error::{Result, at},
};

/// Snapshots leave this much of the disk free.
const RESERVE: u64 = 256 << 20;

/// What a snapshot saves. Paths are absolute, and real: no link leads to them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coverage {
    pub folders: Vec<PathBuf>,
    pub left_out: Vec<PathBuf>,
    pub largest_file: u64,
    /// The cap on all snapshots together.
    pub most_bytes: u64,
}

#[derive(Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Index {
    pub entries: HashMap<OsString, Entry>,
    /// Folders whose inside is not known: they cannot be read, or are on another disk.
    pub closed: HashSet<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    /// All must be saved, or the command does not run.
    Before,
    /// The command has run, so as much is saved as can be.
    After,
}

struct Walk<'a> {
    coverage: &'a Coverage,
    earlier: &'a Index,
    index: Index,
    unread: Vec<(OsString, Entry)>,
    bytes: u64,
}

pub(crate) fn scan(
    coverage: &Coverage,
    earlier: &Index,
    contents: &mut Contents,
    moment: Moment,
    progress: Progress<'_>,
) -> Result<Index> {
    let index = Index { entries: HashMap::with_capacity(earlier.entries.len()), closed: HashSet::new() };
    let mut walk = Walk { coverage, earlier, index, unread: Vec::new(), bytes: 0 };
    for folder in &coverage.folders {
        walk.tree(folder, moment)?;
    }
    let Walk { mut index, unread, bytes, .. } = walk;
    let mut room = contents.free_bytes()?.saturating_sub(RESERVE);
    let needed: u64 = unread.iter().map(|(_, entry)| entry.stamp.size).sum();
    if moment == Moment::Before && bytes > coverage.most_bytes {
        let (needed_mb, most_mb) = (bytes.div_ceil(1 << 20), coverage.most_bytes >> 20);
        return Err(SnapshotError::OverTheCap { needed_mb, most_mb });
    } else if moment == Moment::Before && needed > room {
        return Err(SnapshotError::DiskFull { needed_mb: (needed - room).div_ceil(1 << 20) });
    }
    let total = unread.len();
    for (done, (path, mut entry)) in unread.into_iter().enumerate() {
        if progress(done, total).is_break() {
            return Err(SnapshotError::Stopped);
        }
        let size = entry.stamp.size;
        if let Some(left) = room.checked_sub(size) {
            room = left;
            let read =
                entry.read(path.as_ref(), earlier.entries.get(&path), |file| contents.save(file, size));
            if moment == Moment::Before {
                read?;
            }
        }
        index.entries.insert(path, entry);
    }
    contents.sync()?;
    Ok(index)
}

impl Walk<'_> {
    fn tree(&mut self, root: &Path, moment: Moment) -> Result<()> {
        let Ok(metadata) = root.symlink_metadata() else { return Ok(()) };
        self.note(root.into(), &metadata);
        let mut folders = Vec::from_iter(metadata.is_dir().then(|| root.to_owned()));
        while let Some(folder) = folders.pop() {
            match self.list(&folder, metadata.dev(), &mut folders) {
                Ok(()) => {}
                Err(error) if folder == root && moment == Moment::Before => return Err(at(root)(error)),
                Err(_) => drop(self.index.closed.insert(folder.into())),
            }
        }
        Ok(())
    }

    fn list(&mut self, folder: &Path, disk: u64, folders: &mut Vec<PathBuf>) -> io::Result<()> {
        let apart = self.coverage.left_out.iter().chain(&self.coverage.folders);
        let apart: Vec<&OsStr> =
            apart.filter(|path| path.parent() == Some(folder)).map(|path| path.as_os_str()).collect();
        for item in fs::read_dir(folder)? {
            let item = item?;
            let path = item.path();
            if apart.contains(&path.as_os_str()) {
                continue;
            }
            let metadata = match item.metadata() {
                Ok(metadata) => metadata,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(_) => {
                    self.index.closed.insert(path.into());
                    continue;
                }
            };
            if metadata.is_dir() && metadata.dev() == disk {
                folders.push(path.clone());
            } else if metadata.is_dir() {
                self.index.closed.insert(path.clone().into());
            }
            self.note(path.into(), &metadata);
        }
        Ok(())
    }

    /// Sockets, pipes and devices are passed over.
    fn note(&mut self, path: OsString, metadata: &Metadata) {
        let Ok(mut entry) = Entry::unread(path.as_ref(), metadata) else { return };
        if metadata.is_file() && metadata.len() <= self.coverage.largest_file {
            self.bytes += metadata.len();
            match self.earlier.entries.get(&path).filter(|earlier| earlier.vouches_for(&entry.stamp)) {
                Some(earlier) => entry = earlier.clone(),
                None => return self.unread.push((path, entry)),
            }
        } else if !(metadata.is_file() || metadata.is_dir() || metadata.is_symlink()) {
            return;
        }
        self.index.entries.insert(path, entry);
    }
}

impl Index {
    /// Whether this scan could not see the path, so that its absence means nothing.
    pub fn is_blind_to(&self, path: &OsStr) -> bool {
        !self.closed.is_empty()
            && !self.entries.contains_key(path)
            && Path::new(path).ancestors().any(|folder| self.closed.contains(folder.as_os_str()))
    }
}

//! The content of files, each stored once under its hash.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Read, Seek},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use crate::error::{Result, at};

/// Beyond this many new files, writing out the whole disk at once is quicker.
const MOST_SYNCED_ALONE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Hash([u8; 32]);

impl Hash {
    pub fn of(content: impl Read) -> io::Result<Self> {
        Ok(Self(blake3::Hasher::new().update_reader(content)?.finalize().into()))
    }
}

pub(crate) struct Contents {
    folder: PathBuf,
    unsynced: Vec<PathBuf>,
    pub added_bytes: u64,
}

impl Contents {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder, unsynced: Vec::new(), added_bytes: 0 }
    }

    /// Stores the first `size` bytes. Nothing, if the file cannot be read.
    pub fn save(&mut self, mut file: File, size: u64) -> Result<Option<Hash>> {
        let Ok(hash) = Hash::of((&file).take(size)) else { return Ok(None) };
        if self.path(hash).metadata().is_ok_and(|stored| stored.len() == size) {
            return Ok(Some(hash));
        }
        let draft = self.folder.join("draft");
        let mut store = || {
            file.rewind()?;
            self.added_bytes += io::copy(&mut (&file).take(size), &mut File::create(&draft)?)?;
            // The file may have changed meanwhile, so the copy is named for what it really holds.
            let hash = Hash::of(File::open(&draft)?)?;
            let path = self.path(hash);
            path.parent().filter(|shelf| !shelf.exists()).map(fs::create_dir).transpose()?;
            fs::rename(&draft, &path)?;
            self.unsynced.push(path);
            Ok(Some(hash))
        };
        store().map_err(at(&draft))
    }

    pub fn sync(&mut self) -> Result<()> {
        let unsynced = std::mem::take(&mut self.unsynced);
        if unsynced.len() > MOST_SYNCED_ALONE {
            File::open(&self.folder).and_then(|folder| Ok(rustix::fs::syncfs(folder)?))
        } else {
            unsynced.iter().try_for_each(|path| File::open(path)?.sync_data())
        }
        .map_err(at(&self.folder))
    }

    pub fn open(&self, hash: Hash) -> io::Result<File> {
        let mut file = File::open(self.path(hash))?;
        if Hash::of(&file)? != hash {
            return Err(io::Error::other("its saved copy is damaged"));
        }
        file.rewind()?;
        Ok(file)
    }

    pub fn free_bytes(&self) -> Result<u64> {
        let disk = rustix::fs::statvfs(&self.folder).map_err(|error| at(&self.folder)(error.into()))?;
        Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    pub fn keep_only(&self, wanted: &HashSet<Hash>) -> Result<()> {
        let sweep = || {
            for shelf in fs::read_dir(&self.folder)? {
                let shelf = shelf?.path();
                for file in shelf.is_dir().then(|| fs::read_dir(&shelf)).transpose()?.into_iter().flatten() {
                    let file = file?;
                    let hash = blake3::Hash::from_hex(file.file_name().as_encoded_bytes());
                    if !hash.is_ok_and(|hash| wanted.contains(&Hash(hash.into()))) {
                        fs::remove_file(file.path())?;
                    }
                }
            }
            Ok(())
        };
        sweep().map_err(at(&self.folder))
    }

    fn path(&self, Hash(bytes @ [first, ..]): Hash) -> PathBuf {
        self.folder.join(format!("{first:02x}/{}", blake3::Hash::from(bytes)))
    }
}

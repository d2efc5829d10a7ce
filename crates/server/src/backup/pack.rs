//! Writing a backup while the server runs.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    os::fd::AsRawFd,
    path::Path,
};

use flate2::{Compression, write::GzEncoder};
use rustix::fs::{Mode, OFlags};
use tapfirst_engine::Engine;
use tapfirst_store::DATABASE;
use tar::{Builder, Header};
use walkdir::WalkDir;

use super::{BackupError, FORMAT, MARK, at, is_passing};

/// In a browser profile: what ties it to a running Chromium, and what Chromium fetches or makes again.
const BROWSER_LEFTOVERS: [&str; 6] =
    ["SingletonLock", "SingletonSocket", "SingletonCookie", "Cache", "Code Cache", "GPUCache"];

/// The file appears whole or not at all, and only its owner can read it. Returns its size.
pub(crate) fn back_up(home: &Path, engine: &Engine, file: &Path) -> Result<u64, BackupError> {
    let folder = file.parent().unwrap_or(file);
    if file.symlink_metadata().is_ok() {
        return Err(BackupError::Exists(file.into()));
    }
    let real = folder.canonicalize().map_err(at(folder))?.join(file.file_name().unwrap_or_default());
    if real.starts_with(home) {
        return Err(BackupError::Inside(file.into()));
    } else if let Some(agent) = engine.reader_of(&real)? {
        return Err(BackupError::Readable { file: file.into(), agent });
    }
    let unfinished = tempfile::NamedTempFile::new_in(folder).map_err(at(folder))?;
    // The database goes first, so the sealing key of all that is in it exists by the time that is read.
    let staging = tempfile::tempdir_in(home).map_err(at(home))?;
    engine.store().copy_to(staging.path())?;
    fs::write(staging.path().join(MARK), FORMAT.to_string()).map_err(at(home))?;

    let mut archive = Builder::new(GzEncoder::new(unfinished.as_file(), Compression::fast()));
    for name in [MARK, DATABASE] {
        archive.append_path_with_name(staging.path().join(name), name).map_err(at(file))?;
    }
    add_folder(&mut archive, home)?;
    let finish = || {
        let written = archive.into_inner()?.finish()?;
        written.sync_all()?;
        written.metadata().map(|metadata| metadata.len())
    };
    let size = finish().map_err(at(file))?;
    unfinished.persist_noclobber(file).map_err(|failure| at(file)(failure.error))?;
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(at(folder))?;
    Ok(size)
}

fn add_folder(archive: &mut Builder<impl Write>, home: &Path) -> Result<(), BackupError> {
    let name_of = |path: &Path| path.strip_prefix(home).unwrap_or(path).to_owned();
    let entries = WalkDir::new(home).min_depth(1).into_iter();
    for entry in entries.filter_entry(|entry| is_kept(&name_of(entry.path()))) {
        let (path, added) = match entry {
            Ok(entry) => (entry.path().into(), add(archive, entry.path(), &name_of(entry.path()))),
            Err(error) => (error.path().unwrap_or(home).to_owned(), Err(error.into())),
        };
        match added {
            // Tasks carry on meanwhile, and may delete files.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            result => result.map_err(at(path))?,
        }
    }
    Ok(())
}

fn is_kept(name: &Path) -> bool {
    match name.iter().map(|part| part.to_str().unwrap_or_default()).collect::<Vec<_>>()[..] {
        [top] => !is_passing(top) && !top.starts_with(DATABASE),
        ["agents", _, "profile", .., last] => !BROWSER_LEFTOVERS.contains(&last),
        _ => true,
    }
}

/// Links stay links. Sockets and pipes are left out.
fn add(archive: &mut Builder<impl Write>, path: &Path, name: &Path) -> io::Result<()> {
    let (mut header, metadata) = (Header::new_gnu(), path.symlink_metadata()?);
    if metadata.is_file() {
        return add_file(archive, path, name);
    }
    header.set_metadata(&metadata);
    if metadata.is_symlink() {
        archive.append_link(&mut header, name, fs::read_link(path)?)
    } else if metadata.is_dir() {
        archive.append_data(&mut header, name, io::empty())
    } else {
        Ok(())
    }
}

fn add_file(archive: &mut Builder<impl Write>, path: &Path, name: &Path) -> io::Result<()> {
    let file = File::from(rustix::fs::open(path, OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?);
    let metadata = file.metadata()?;
    // An agent may have just put a link in its way, to a file of the owner's.
    if !metadata.is_file() || fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))? != path {
        return Ok(());
    }
    let mut header = Header::new_gnu();
    header.set_metadata(&metadata);
    // Exactly the size in the header, also if the file grows or shrinks meanwhile.
    archive.append_data(&mut header, name, file.chain(io::repeat(0)).take(metadata.len()))
}

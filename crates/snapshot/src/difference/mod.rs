//! What a task changed, file by file.

mod ignored;
mod patch;

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Read,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use self::ignored::Ignoring;
pub use self::patch::Hunk;
use crate::{
    Fate,
    contents::Contents,
    entry::{Content, Entry, is_real_folder, look, open},
    error::Result,
    git::Repositories,
    record::Record,
};

const PLAIN: u32 = 0o100_644;
const RUNNABLE: u32 = 0o100_755;
const LINK: u32 = 0o120_000;

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// What is outside working folders is named from here.
    pub home: &'a Path,
    pub with_ignored: bool,
    /// No file is read that is larger, or would bring all that are read above `most_bytes`.
    pub largest_file: u64,
    pub most_bytes: u64,
}

#[derive(Default)]
pub struct Difference {
    /// Where `git apply` would be run.
    pub root: PathBuf,
    pub files: Vec<ChangedFile>,
    /// The outermost paths that Git ignores, from the root, each with the number of changed files there.
    pub ignored: BTreeMap<PathBuf, usize>,
    /// How many files are left out because someone else may have changed them.
    pub doubtful: usize,
    /// How many are Git's own.
    pub in_git: usize,
}

pub struct ChangedFile {
    /// From the root.
    pub path: PathBuf,
    pub before: Option<Side>,
    pub after: Option<Side>,
}

#[derive(PartialEq, Eq)]
pub struct Side {
    /// As Git writes it.
    pub mode: u32,
    /// A link's are its target.
    pub bytes: std::result::Result<Vec<u8>, Unshown>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unshown {
    TooLarge,
    NotSaved,
}

impl Side {
    pub fn is_link(&self) -> bool {
        self.mode == LINK
    }

    pub fn is_runnable(&self) -> bool {
        self.mode == RUNNABLE
    }

    /// Nothing for what is binary, or not shown.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(self.bytes.as_ref().ok()?).ok().filter(|text| !text.contains('\0'))
    }
}

impl Difference {
    pub(crate) fn of(
        record: &Record,
        wanted: Wanted<'_>,
        contents: impl FnOnce() -> Result<Contents>,
    ) -> Result<Self> {
        let (mut difference, mut ignoring) = (Self::default(), Ignoring::default());
        if record.changes.is_empty() {
            return Ok(difference);
        }
        let (mut repositories, mut starts) = (Repositories::default(), BTreeSet::new());
        let mut reader = Reader { contents: contents()?, wanted };
        for (name, change) in &record.changes {
            let path = Path::new(name);
            let [before, after] =
                [&change.before, &change.after].map(|it| it.as_ref().filter(|it| !it.is_folder()));
            if before.or(after).is_none() {
                continue;
            } else if repositories.around(path).is_some_and(|folder| is_gits_own(path, &folder, record)) {
                difference.in_git += 1;
                continue;
            } else if record.spared.get(name) == Some(&Fate::Doubtful) {
                difference.doubtful += 1;
                continue;
            }
            starts.insert(match record.work.folders.iter().map(Path::new).find(|it| path.starts_with(it)) {
                Some(folder) => ignoring.top_of(folder).unwrap_or_else(|| folder.into()),
                None if path.starts_with(wanted.home) => wanted.home.into(),
                None => path.parent().unwrap_or(path).into(),
            });
            if let Some(ignored) = ignoring.ignored(path).filter(|_| !wanted.with_ignored) {
                *difference.ignored.entry(ignored.into()).or_default() += 1;
                continue;
            }
            let [before, after] = [before, after].map(|entry| entry.map(|entry| reader.side(path, entry)));
            if before != after || before.as_ref().is_some_and(|it| it.bytes.is_err()) {
                difference.files.push(ChangedFile { path: path.into(), before, after });
            }
        }
        let holds_all = |folder: &&Path| starts.iter().all(|start| start.starts_with(folder));
        let root = starts.first().and_then(|first| first.ancestors().find(holds_all)).unwrap_or(wanted.home);
        let from_root = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        difference.files.iter_mut().for_each(|file| file.path = from_root(&file.path));
        let ignored = difference.ignored.iter().map(|(path, count)| (from_root(path), *count)).collect();
        Ok(Self { root: root.into(), ignored, ..difference })
    }
}

/// Three empty names make any folder look like a bare repository, so one that the task gave them hides nothing.
fn is_gits_own(path: &Path, repository: &Path, record: &Record) -> bool {
    let is_made = |name: &&str| {
        record.changes.get(repository.join(name).as_os_str()).is_some_and(|it| it.before.is_none())
    };
    path.iter().any(|name| name == ".git") || !["HEAD", "objects", "refs"].iter().any(is_made)
}

struct Reader<'a> {
    contents: Contents,
    wanted: Wanted<'a>,
}

impl Reader<'_> {
    fn side(&mut self, path: &Path, entry: &Entry) -> Side {
        let size = entry.stamp.size;
        let bytes = match &entry.content {
            Content::Link(target) => return Side { mode: LINK, bytes: Ok(target.clone().into_vec()) },
            _ if size > self.wanted.largest_file.min(self.wanted.most_bytes) => Err(Unshown::TooLarge),
            Content::File(hash) => self.contents.read(*hash).map_err(|_| Unshown::NotSaved),
            Content::Unread => still_there(path, entry).ok_or(Unshown::NotSaved),
            Content::Folder | Content::Unsaved => Err(Unshown::NotSaved),
        };
        self.wanted.most_bytes -= if bytes.is_ok() { size } else { 0 };
        Side { mode: if entry.stamp.mode & 0o100 == 0 { PLAIN } else { RUNNABLE }, bytes }
    }
}

fn still_there(path: &Path, unread: &Entry) -> Option<Vec<u8>> {
    path.parent().filter(|folder| is_real_folder(folder))?;
    let mut bytes = Vec::new();
    open(path).ok()?.take(unread.stamp.size).read_to_end(&mut bytes).ok()?;
    (look(path, Some(unread)).ok()?.as_ref() == Some(unread)).then_some(bytes)
}

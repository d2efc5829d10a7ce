//! Git's files that may have a login in them. Git cannot work without them, so a command gets a stand-in: the
//! same text without the login.

pub(crate) mod in_use;
mod settings;
mod text;

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, ErrorKind, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use rustix::fs::{Mode, OFlags};

pub(crate) use self::{
    settings::differ_harmlessly,
    text::{with_logins_of, without_logins},
};
use crate::names::{Names, words_under};

const LISTS: &str = include_str!("../../data/git.txt");
/// A folder may be a repository by having entries of these names.
pub(crate) const MARKS: [&str; 3] = ["HEAD", "objects", "commondir"];
/// In the home folder. Of two that differ, the later counts.
pub(crate) const OWNERS_SETTINGS: [&str; 2] = [".config/git/config", ".gitconfig"];
const LONGEST_FILE: u64 = 16 << 20;
/// Every sandbox is sent all of its stand-ins.
const ALL_STAND_INS: usize = 4 << 20;

static ANYWHERE: LazyLock<Names> = LazyLock::new(|| Names::of_files(words_under("files anywhere", LISTS)));
static IN_REPOSITORY: LazyLock<Names> =
    LazyLock::new(|| Names::of_files(words_under("files in a repository", LISTS)));
static RECORDS: LazyLock<Vec<&Path>> =
    LazyLock::new(|| words_under("folders in a repository", LISTS).map(Path::new).collect());

/// What a folder is to Git.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Repository,
    /// Of reflogs and the like.
    Records,
    Elsewhere,
}

impl Place {
    pub fn of(folder: &Path, is_repository: impl Fn(&Path) -> bool) -> Self {
        // A submodule's repository is inside its parent's, so the nearest one counts.
        let nearest = folder.ancestors().find(|above| is_repository(above));
        match nearest.and_then(|repository| folder.strip_prefix(repository).ok()) {
            Some(inside) if inside.as_os_str().is_empty() => Self::Repository,
            Some(inside) if RECORDS.iter().any(|records| inside.starts_with(records)) => Self::Records,
            // The owner's own settings, as a folder of dotfiles has them.
            _ if folder.ends_with(".config/git") => Self::Repository,
            _ => Self::Elsewhere,
        }
    }

    /// Whether this file, in a folder of this kind, is one that Git writes addresses to.
    pub fn keeps_addresses(self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default();
        match self {
            Self::Records => true,
            Self::Repository => IN_REPOSITORY.include(name) || ANYWHERE.include(name),
            Self::Elsewhere => ANYWHERE.include(name),
        }
    }
}

pub(crate) fn is_mark(name: &OsStr) -> bool {
    MARKS.iter().any(|mark| name == *mark)
}

/// By what it holds, since a bare repository or a copy of `.git` can have any name.
pub(crate) fn is_repository(folder: &Path) -> bool {
    folder.ends_with(".git") || has_marks(|name| folder.join(name).symlink_metadata().is_ok())
}

pub(crate) fn has_marks(has: impl Fn(&str) -> bool) -> bool {
    let [head, objects, shared] = MARKS;
    has(head) && (has(objects) || has(shared))
}

/// The real path that one of Git's one-line files names after `prefix`.
pub(crate) fn named_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    let bytes = contents(file).ok()?;
    let named = bytes.strip_prefix(prefix.as_bytes())?.trim_ascii();
    file.with_file_name("").join(OsStr::from_bytes(named)).canonicalize().ok().filter(|_| !named.is_empty())
}

/// The work tree that a worktree's or a submodule's repository says it belongs to.
pub(crate) fn top_of(repository: &Path) -> Option<PathBuf> {
    named_in(&repository.join("gitdir"), "").and_then(|file| Some(file.parent()?.into())).or_else(|| {
        let settings = contents(&repository.join("config")).ok()?;
        let named = text::paths_in(&String::from_utf8_lossy(&settings), "core", "worktree").last()?;
        repository.join(named).canonicalize().ok()
    })
}

/// The real path of the owner's patterns for what Git ignores in every repository.
pub(crate) fn list_to_ignore(home: &Path) -> Option<PathBuf> {
    let named = OWNERS_SETTINGS.iter().rev().find_map(|file| {
        let settings = contents(&home.join(file)).ok()?;
        text::paths_in(&String::from_utf8_lossy(&settings), "core", "excludesfile").last()
    });
    let named = named.unwrap_or_else(|| ".config/git/ignore".into());
    let real = home.join(named.strip_prefix("~").unwrap_or(&named)).canonicalize().ok()?;
    // An agent that has worked among the owner's settings may have left a link to a login in its place.
    let name = real.file_name()?.to_string_lossy();
    (name.contains("ignore") || name.contains("exclude")).then_some(real)
}

/// For a real path that no view need show.
pub(crate) fn has_login(file: &Path) -> bool {
    file.parent().is_some_and(|folder| Place::of(folder, is_repository).keeps_addresses(file))
        && read(file).stand_in.is_some()
}

#[derive(Clone, Default)]
pub(crate) struct Reading {
    /// Nothing, if the file can be shown as it is.
    pub stand_in: Option<Arc<str>>,
    /// Files that Git reads as part of this one. A path may start with `~`.
    pub leads_to: Vec<PathBuf>,
    /// The folders that it has Git take hooks from.
    pub hooks: Vec<PathBuf>,
}

impl Reading {
    pub fn of_link(link: &Path) -> Self {
        Self { leads_to: vec![link.into()], ..Self::default() }
    }

    pub fn leads_on(&self) -> bool {
        !self.leads_to.is_empty() || !self.hooks.is_empty()
    }
}

/// A file that cannot be checked gets an empty stand-in.
pub(crate) fn read(file: &Path) -> Reading {
    let beside =
        |named: PathBuf| if named.starts_with("~") { named } else { file.with_file_name("").join(named) };
    match contents(file) {
        Ok(bytes) => {
            let text = String::from_utf8_lossy(&bytes);
            let leads_to = text::paths_in(&text, "include", "path").map(beside).collect();
            let hooks = text::paths_in(&text, "core", "hookspath").collect();
            Reading { stand_in: text::without_logins(&text).map(Arc::from), leads_to, hooks }
        }
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Reading::default()
        }
        Err(_) => Reading { stand_in: Some("".into()), ..Reading::default() },
    }
}

fn contents(file: &Path) -> io::Result<Vec<u8>> {
    let found = file.metadata()?;
    let mut bytes = Vec::new();
    if found.is_file() {
        // It may have become a named pipe since.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        bytes.reserve(found.len().min(LONGEST_FILE) as usize + 1);
        File::from(rustix::fs::open(file, flags, Mode::empty())?)
            .take(LONGEST_FILE + 1)
            .read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > LONGEST_FILE { Err(ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
}

/// Empties the longest stand-ins, which are reflogs, until the rest are small enough to send.
pub(crate) fn fit<'a>(stand_ins: impl Iterator<Item = &'a mut Arc<str>>) {
    let mut stand_ins: Vec<_> = stand_ins.collect();
    stand_ins.sort_by_key(|text| text.len());
    let mut total = 0;
    for text in stand_ins {
        total += text.len();
        if total > ALL_STAND_INS {
            *text = "".into();
        }
    }
}

//! The three files that join a new worktree to a working folder's repository. As Git writes them, they lead only to
//! that repository's own settings and hooks, so they need no card.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use super::{
    Content, FileChange,
    attempt::{Attempt, Halt, Tried},
    place::Place,
};
use crate::git;

const TO_REPOSITORY: &[u8] = b"../..\n";

impl Attempt<'_> {
    /// Also for taking away such a file, if the task made it.
    pub fn joins_worktree(&self, FileChange { path, before, after }: &FileChange, is_own: bool) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name().and_then(OsStr::to_str)) else {
            return false;
        };
        match (name, before, after) {
            ("commondir" | "gitdir", _, Content::Absent) => is_own && self.is_record(folder),
            ("commondir", Content::Absent, _) => after.bytes() == TO_REPOSITORY && self.is_record(folder),
            ("gitdir", Content::Absent, _) => {
                let leads_back = |file: &Path| {
                    file.ends_with(".git")
                        && self.is_real_and_inside(file)
                        && git::named_in(file, "gitdir:").is_some_and(|record| record == folder)
                };
                self.is_record(folder) && named(after, "").is_some_and(leads_back)
            }
            (".git", Content::Absent, file) | (".git", file, Content::Absent) => {
                is_own
                    && !self.layout.may_take_hooks_from(path)
                    && named(file, "gitdir: ").is_some_and(|record| self.is_record(record))
            }
            _ => false,
        }
    }

    /// Git reads `commondir` back as soon as it has closed it, which is before a staged copy is in place. So what
    /// it always writes there is put in place as it opens the file.
    pub fn foresee_commondir(&self, place: &Place) -> Tried<()> {
        if place.name() != "commondir" || !place.path.parent().is_some_and(|folder| self.is_record(folder)) {
            return Ok(());
        }
        match self.put(place, Content::File { bytes: TO_REPOSITORY.into(), mode: 0o644 }, None) {
            Ok(_) | Err(Halt::Ask(_)) => Ok(()),
            Err(halt) => Err(halt),
        }
    }

    /// Whether this is Git's folder about one worktree, in a working folder's own `.git`. That is protected by its
    /// name whatever is taken out of it, and no link can be put on the way to it.
    fn is_record(&self, folder: &Path) -> bool {
        let repository = folder.parent().filter(|all| all.ends_with("worktrees")).and_then(Path::parent);
        let is_at_top = |repository: &Path| {
            self.layout
                .root_of(repository)
                .is_some_and(|root| repository == root || repository == root.join(".git"))
        };
        repository.is_some_and(|it| it.ends_with(".git") && is_at_top(it)) && self.is_real_and_inside(folder)
    }

    fn is_real_and_inside(&self, path: &Path) -> bool {
        self.layout.root_of(path).is_some() && path.canonicalize().is_ok_and(|real| real == path)
    }
}

fn named<'a>(file: &'a Content, prefix: &str) -> Option<&'a Path> {
    let path = file.bytes().strip_prefix(prefix.as_bytes())?.strip_suffix(b"\n")?;
    // Git would leave out white space at the end, and so find another folder.
    (path.trim_ascii() == path && !path.contains(&b'\n')).then(|| OsStr::from_bytes(path).as_ref())
}

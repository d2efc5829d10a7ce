//! Changes to protected files: which of them the owner must see, and writing exactly what they saw.
//!
//! All of this is done alone, so nothing can move meanwhile, and real paths can be used as they are.

use std::{
    fs::{self, File, OpenOptions},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use rustix::{fs::OFlags, io::Errno};
use tapfirst_snapshot::Touch;

use super::{
    Content, Done, FileChange,
    attempt::{Attempt, Halt, Tried},
    content::overwrite,
    place::Place,
    protected::{self, Protection, beneath, folded},
};
use crate::git;

/// What a call would do to one protected path.
pub(super) struct Pending {
    change: FileChange,
    protection: Protection,
    /// Where the new content is now, unless the call itself writes it.
    source: Option<PathBuf>,
    /// The task made the file, or is making it.
    is_own: bool,
}

impl Attempt<'_> {
    pub fn protection(&self, path: &Path, is_link: bool) -> Option<Protection> {
        self.layout.protection(path, is_link, &git::is_repository)
    }

    pub fn is_protected(&self, place: &Place) -> bool {
        self.protection(&place.path, place.is_link()).is_some()
    }

    pub fn holds_protected(&self, folder: &Place) -> bool {
        self.protection(&folder.path, true).is_some() || git::is_repository(&folder.path)
    }

    /// As a command sees it.
    pub fn seen_at(&self, path: &Path) -> io::Result<Content> {
        Ok(match Content::at(path)? {
            Content::File { bytes, mode } if self.layout.stand_ins.contains(path) => {
                let clean = git::without_logins(&String::from_utf8_lossy(&bytes));
                Content::File { bytes: clean.map_or(bytes, String::into_bytes), mode }
            }
            content => content,
        })
    }

    pub fn leaving(&self, path: &Path, protection: Protection) -> io::Result<Pending> {
        let change = FileChange { path: path.into(), before: self.seen_at(path)?, after: Content::Absent };
        Ok(Pending { change, protection, source: None, is_own: self.working.made.has(path) })
    }

    pub fn arriving(
        &self,
        from: &Path,
        to: &Path,
        before: Content,
        protection: Protection,
    ) -> io::Result<Pending> {
        let is_own = before == Content::Absent || self.working.made.has(to);
        let change = FileChange { path: to.into(), before, after: Content::at(from)? };
        Ok(Pending { change, protection, source: Some(from.into()), is_own })
    }

    /// Whether making or removing this name turns its folder into a repository, or back.
    fn turns(&self, place: &Place, appears: bool) -> Tried<bool> {
        let name = folded(place.name());
        let Some(folder) = place.path.parent().filter(|it| {
            git::MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(&name)) && !protected::is_named_git(it)
        }) else {
            return Ok(false);
        };
        self.alone()?;
        let has = |mark: &str| {
            if mark.eq_ignore_ascii_case(&name) {
                appears
            } else {
                folder.join(mark).symlink_metadata().is_ok()
            }
        };
        Ok(git::has_marks(has) == appears && git::is_repository(folder) != appears)
    }

    /// The files that become protected, or stop being so, because this name appears or goes.
    pub fn shift(&self, place: &Place, appears: bool) -> Tried<Vec<Pending>> {
        let (true, Some(folder)) = (self.turns(place, appears)?, place.path.parent()) else {
            return Ok(Vec::new());
        };
        let mut files = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            match entry.file_type()? {
                _ if !protected::matters_in_repository(&entry.file_name()) => {}
                kind if kind.is_dir() => files.extend(beneath(&entry.path())?),
                kind => files.push((entry.path(), kind)),
            }
        }
        let mut pending = Vec::new();
        for (path, kind) in files.into_iter().filter(|(_, kind)| !kind.is_dir()) {
            let if_so = |is: bool| {
                self.layout.protection(&path, kind.is_symlink(), &|it| {
                    if it == folder { is } else { git::is_repository(it) }
                })
            };
            let (Some(protection), None) = (if_so(true), if_so(false)) else { continue };
            if path.ancestors().any(|above| self.layout.kept.contains(above)) {
                return self.refuse(&place.path, &format!("{} is hidden from the sandbox", path.display()));
            }
            pending.push(match appears {
                true => self.arriving(&path, &path, Content::Absent, protection)?,
                false => self.leaving(&path, protection)?,
            });
        }
        Ok(pending)
    }

    /// For a file that is opened. Returns true if the owner must see what comes with it.
    pub fn shifts_repository(&self, place: &Place, appears: bool) -> Tried<bool> {
        match self.settle(self.shift(place, appears)?) {
            Err(Halt::Ask(_)) => Ok(true),
            settled => settled.map(|()| false),
        }
    }

    pub fn settle(&self, pending: Vec<Pending>) -> Tried<()> {
        let pending = self.review(pending)?;
        pending
            .iter()
            .filter_map(|it| it.source.as_ref())
            .try_for_each(|path| self.before_change(path, Touch::Alters))?;
        self.renew(&pending)?;
        if self.allowed.is_some() && !pending.is_empty() {
            self.follow_new_leads();
        }
        Ok(())
    }

    /// Passes what is harmless or allowed. What is allowed has the content that its card showed.
    pub fn review(&self, mut pending: Vec<Pending>) -> Tried<Vec<Pending>> {
        let mut grave = Vec::new();
        for each in &mut pending {
            self.alone()?;
            let FileChange { path, before, after } = &each.change;
            let is_it = |shown: &&FileChange| {
                shown.path == *path
                    && shown.before == *before
                    && std::mem::discriminant(&shown.after) == std::mem::discriminant(after)
            };
            match self.allowed.into_iter().flatten().find(is_it) {
                Some(shown) => each.change.after = shown.after.clone(),
                None if self.is_harmless(each) => {}
                None => grave.push(each.change.clone()),
            }
        }
        if grave.is_empty() { Ok(pending) } else { Err(Halt::Ask(grave)) }
    }

    fn is_harmless(&self, Pending { change, protection, is_own, .. }: &Pending) -> bool {
        let FileChange { path, before, after } = change;
        let is_plain = |content: &Content| match content {
            Content::File { mode, .. } => mode & 0o402 == 0o400,
            content => *content == Content::Absent,
        };
        before.is_like(after)
            || is_plain(after) && self.joins_worktree(change, *is_own)
            || *protection == Protection::Settings
                && !before.is_link()
                && is_plain(after)
                && git::differ_harmlessly(before.bytes(), after.bytes(), *is_own)
                && (!self.layout.stand_ins.contains(path)
                    || with_logins(path, after.bytes()).is_ok_and(|(_, has_all)| has_all))
    }

    /// Replaces each file that is about to be protected with a copy, since a command may still have it open.
    pub fn renew(&self, pending: &[Pending]) -> io::Result<()> {
        for Pending { change, source, is_own, .. } in pending {
            let Some(source) = source else { continue };
            change.after.put_at(source, source.symlink_metadata()?.modified().ok())?;
            if *is_own {
                self.working.made.note(source);
            }
        }
        Ok(())
    }

    /// Gives a protected file, or one with a stand-in, this content.
    pub fn put(&self, place: &Place, after: Content, modified: Option<SystemTime>) -> Tried {
        self.alone()?;
        self.spare_hidden(place)?;
        let (path, before) = (&place.path, self.seen_at(&place.path)?);
        let has_login = self.layout.stand_ins.contains(path) && git::has_login(path);
        if has_login && !matches!(after, Content::File { .. }) {
            return self.refuse(path, "it holds a login that the sandbox hides");
        }
        let is_own = before == Content::Absent || self.working.made.has(path);
        let mut pending = match (&before, &after) {
            (Content::Absent, Content::Absent) => return Ok(Done::Changed),
            (Content::Absent, _) | (_, Content::Absent) => self.shift(place, before == Content::Absent)?,
            _ => Vec::new(),
        };
        let protection = self.protection(path, before.is_link() || after.is_link());
        let change = FileChange { path: path.clone(), before, after: after.clone() };
        pending.extend(protection.map(|protection| Pending { change, protection, source: None, is_own }));
        let pending = self.review(pending)?;
        let after = pending.last().filter(|_| protection.is_some()).map_or(&after, |it| &it.change.after);

        pending
            .iter()
            .filter_map(|it| it.source.as_ref())
            .chain([path])
            .try_for_each(|it| self.before_change(it, Touch::Alters))?;
        self.renew(&pending)?;
        if has_login {
            let (real, _) = with_logins(path, after.bytes())?;
            overwrite(&OpenOptions::new().write(true).open(path)?, real.as_bytes())?;
            if self.has_stand_in(place) {
                overwrite(&File::from(place.open(OFlags::WRONLY, 0)?), after.bytes())?;
            }
        } else {
            after.put_at(path, modified)?;
            if is_own {
                self.working.made.note(path);
            }
        }
        if self.allowed.is_some() {
            self.follow_new_leads();
        }
        Ok(Done::Changed)
    }

    /// An allowed link or setting may lead to more files, and those are protected from now on.
    pub fn follow_new_leads(&self) {
        let mut layout = (*self.layout).clone();
        layout.later.extend(self.allowed.into_iter().flatten().map(|change| change.path.clone()));
        layout.follow_leads();
        *self.working.layout.write() = Arc::new(layout);
    }
}

/// The text with the logins that the real file has, and whether all of them found their place.
fn with_logins(path: &Path, bytes: &[u8]) -> io::Result<(String, bool)> {
    let text = |bytes| str::from_utf8(bytes).map_err(|_| Errno::ILSEQ);
    let real = Content::at(path)?;
    Ok(git::with_logins_of(text(real.bytes())?, text(bytes)?).ok_or(Errno::ACCESS)?)
}

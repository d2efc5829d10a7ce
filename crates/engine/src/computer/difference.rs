//! What a task changed in the owner's files: as a patch, and as lines to read.

use std::{cmp::Reverse, path::Path};

use serde::{Deserialize, Serialize};
use tapfirst_classify::{DiffLine, reveal};
use tapfirst_gate::TaskId;
use tapfirst_secrets::Mask;
use tapfirst_snapshot::{ChangedFile, Difference, Side, Unshown, Wanted};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::undo::{home_folder, shown};
use crate::{Engine, error::Result};

/// Each for one file, and for all together.
const PATCHED_BYTES: (u64, u64) = (64 << 20, 256 << 20);
const READ_BYTES: (u64, u64) = (2 << 20, 32 << 20);
const MOST_LINES: (usize, usize) = (1_000, 20_000);
const LONGEST_LINE: usize = 500;
const MOST_FILES: usize = 300;
const MOST_IGNORED_NAMED: usize = 5;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Patch {
    #[serde(flatten)]
    pub scope: DiffScope,
    /// For `git apply`.
    pub patch: String,
    /// Files in which a saved password is masked, so that their part does not apply.
    pub masked: Vec<String>,
    /// Files that are not in the patch: too large, not saved, or binary with a saved password.
    pub left_out: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    #[serde(flatten)]
    pub scope: DiffScope,
    /// The first 300.
    pub files: Vec<FileDiff>,
    pub count: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DiffScope {
    /// The folder that paths start from.
    pub root: String,
    /// How many files are left out because Git ignores them, and where most of those are.
    pub ignored: usize,
    pub ignored_in: Vec<String>,
    /// How many are left out because the owner or another program may have changed them.
    pub doubtful: usize,
    /// How many of Git's own files have changed, as by a commit.
    pub in_git: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileDiff {
    pub path: String,
    pub change: FileChangeKind,
    pub form: FileForm,
    /// Given if it has changed.
    pub executable: Option<bool>,
    pub added: usize,
    pub removed: usize,
    pub lines: Vec<DiffLine>,
    /// Whether lines, or the ends of some, are left out.
    pub is_cut: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileChangeKind {
    New,
    Changed,
    Deleted,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileForm {
    Text,
    /// Its line is its target.
    Link,
    Binary,
    TooLarge,
    NotSaved,
}

impl Engine {
    pub fn patch(&self, task: &TaskId, with_ignored: bool) -> Result<Patch> {
        block_in_place(|| {
            let (scope, files) = self.difference(task, with_ignored, PATCHED_BYTES)?;
            let mut all = Patch { scope, patch: String::new(), masked: Vec::new(), left_out: Vec::new() };
            for mut file in files {
                let (is_masked, name) =
                    (mask(self.store.mask(), &mut file), file.path.to_string_lossy().into());
                match file.patch().filter(|_| !is_masked || file.before != file.after) {
                    Some(patch) => {
                        all.patch += &patch;
                        all.masked.extend(is_masked.then_some(name));
                    }
                    None => all.left_out.push(name),
                }
            }
            Ok(all)
        })
    }

    pub fn diff(&self, task: &TaskId, with_ignored: bool) -> Result<Diff> {
        block_in_place(|| {
            let (scope, files) = self.difference(task, with_ignored, READ_BYTES)?;
            let (count, mut room) = (files.len(), MOST_LINES.1);
            let files = files.into_iter().take(MOST_FILES).map(|mut file| {
                mask(self.store.mask(), &mut file);
                let read = readable(&file, room.min(MOST_LINES.0));
                room -= read.lines.len();
                read
            });
            Ok(Diff { scope, files: files.collect(), count })
        })
    }

    fn difference(
        &self,
        task: &TaskId,
        with_ignored: bool,
        (largest_file, most_bytes): (u64, u64),
    ) -> Result<(DiffScope, Vec<ChangedFile>)> {
        self.task(task)?;
        let home = home_folder().unwrap_or_else(|| "/".into());
        let wanted = Wanted { home: &home, with_ignored, largest_file, most_bytes };
        let Difference { root, files, ignored, doubtful, in_git } =
            self.undoing.records.difference(task.as_str(), wanted)?;
        let mut ignored = Vec::from_iter(ignored);
        ignored.sort_by_key(|(_, count)| Reverse(*count));
        let named = ignored.iter().take(MOST_IGNORED_NAMED);
        let scope = DiffScope {
            root: shown(&root, Some(&home)),
            ignored: ignored.iter().map(|(_, count)| count).sum(),
            ignored_in: named
                .map(|(path, _)| one_line(self.store.mask().text(path.to_string_lossy()).as_ref()))
                .collect(),
            doubtful,
            in_git,
        };
        Ok((scope, files))
    }
}

/// Before the sides are compared, since a password may span lines. Returns whether there was any.
fn mask(mask: &Mask, file: &mut ChangedFile) -> bool {
    let masked = |text: &str| mask.shows_in(text).then(|| mask.text(text).into_owned());
    let name = masked(&file.path.to_string_lossy());
    let mut is_masked = name.map(|name| file.path = name.into()).is_some();
    for side in file.before.iter_mut().chain(&mut file.after) {
        if let Some(text) = side.bytes.as_ref().ok().and_then(|bytes| masked(&String::from_utf8_lossy(bytes)))
        {
            side.bytes = side.text().map(|_| text.into_bytes()).ok_or(Unshown::NotSaved);
            is_masked = true;
        }
    }
    is_masked
}

fn readable(file: &ChangedFile, most_lines: usize) -> FileDiff {
    let (before, after, hunks) = (file.before.as_ref(), file.after.as_ref(), file.hunks());
    let mut read = FileDiff {
        path: one_line(&file.path),
        change: match (before, after) {
            (None, _) => FileChangeKind::New,
            (_, None) => FileChangeKind::Deleted,
            _ => FileChangeKind::Changed,
        },
        form: match before.into_iter().chain(after).find_map(|side| side.bytes.as_ref().err()) {
            Some(Unshown::TooLarge) => FileForm::TooLarge,
            Some(Unshown::NotSaved) => FileForm::NotSaved,
            None if after.or(before).is_some_and(Side::is_link) => FileForm::Link,
            None if hunks.is_none() => FileForm::Binary,
            None => FileForm::Text,
        },
        executable: after.map(Side::is_runnable).filter(|now| *now != before.is_some_and(Side::is_runnable)),
        added: 0,
        removed: 0,
        lines: Vec::new(),
        is_cut: false,
    };
    for hunk in hunks.unwrap_or_default() {
        if hunk.old.start > 0 && read.lines.len() < most_lines {
            read.lines.push(DiffLine::Gap);
        }
        for (mark, line) in hunk.lines {
            read.added += usize::from(mark == '+');
            read.removed += usize::from(mark == '-');
            if read.lines.len() == most_lines {
                read.is_cut = true;
                continue;
            }
            let line = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
            let (start, rest) = line.split_at(line.floor_char_boundary(LONGEST_LINE));
            let text = format!("{}{}", reveal(start), if rest.is_empty() { "" } else { "…" });
            read.is_cut |= !rest.is_empty();
            read.lines.push(match mark {
                '+' => DiffLine::Added(text),
                '-' => DiffLine::Removed(text),
                _ => DiffLine::Same(text),
            });
        }
    }
    read
}

fn one_line(path: &(impl AsRef<Path> + ?Sized)) -> String {
    reveal(&path.as_ref().to_string_lossy()).replace('\n', "\\n")
}

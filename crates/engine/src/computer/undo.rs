//! What snapshots cover, and undoing a task's changes to the owner's files.

use std::{
    collections::{HashMap, HashSet},
    env,
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tapfirst_computer::with_folders_still;
use tapfirst_gate::{Owner, TaskId};
use tapfirst_snapshot::{Coverage, Direction, Fate, Preview, Records, Snapshots};
use tapfirst_store::Event;
use tokio::{sync::MutexGuard, task::block_in_place, time::timeout};
use utoipa::ToSchema;

use crate::{Engine, EngineError, Update, engine::log_failure, error::Result};

/// For each fate.
const MOST_LISTED: usize = 200;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A path is absolute, or starts with `~`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SnapshotSettings {
    /// Covered besides the home folder.
    pub folders: Vec<String>,
    pub left_out: Vec<String>,
    pub largest_file_mb: u32,
    /// For all snapshots together. The oldest are pruned to stay under it.
    pub most_mb: u32,
}

impl Default for SnapshotSettings {
    fn default() -> Self {
        Self { folders: Vec::new(), left_out: vec!["~/.cache".into()], largest_file_mb: 200, most_mb: 20_000 }
    }
}

impl SnapshotSettings {
    pub(crate) fn protects_less_than(&self, old: &Self) -> bool {
        old.folders.iter().any(|folder| !self.folders.contains(folder))
            || self.left_out.iter().any(|folder| !old.left_out.contains(folder))
            || self.largest_file_mb < old.largest_file_mb
            || self.most_mb < old.most_mb
    }

    pub(crate) fn problem(&self) -> Option<&'static str> {
        let is_whole = |path: &String| path.starts_with('/') || path.starts_with("~/");
        if !self.folders.iter().chain(&self.left_out).all(is_whole) {
            Some("write a folder for snapshots in full, like /srv/projects or ~/Videos")
        } else {
            (self.most_mb == 0 || self.largest_file_mb == 0)
                .then_some("each size for snapshots must be at least 1 MB")
        }
    }
}

/// What an undo would do, or did.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Changes {
    /// Those that stay as they are come first.
    pub groups: Vec<ChangeGroup>,
    /// Whether some of the task's changes are undone, and can be put back.
    pub can_redo: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangeGroup {
    pub fate: Fate,
    pub count: usize,
    /// The first 200.
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct UndoProgress {
    pub done: usize,
    /// Zero unless an undo is under way.
    pub total: usize,
}

impl Changes {
    /// How many paths change, and how many stay as they are.
    pub fn counts(&self) -> (usize, usize) {
        let sum = |kept| self.groups.iter().filter(|it| it.fate.is_kept() == kept).map(|it| it.count).sum();
        (sum(false), sum(true))
    }
}

pub(crate) struct Undoing {
    pub(super) snapshots: tokio::sync::Mutex<Snapshots>,
    pub(super) records: Arc<Records>,
    progress: Mutex<HashMap<TaskId, UndoProgress>>,
}

impl Undoing {
    pub fn in_folder(folder: PathBuf) -> Self {
        let snapshots = Snapshots::in_folder(folder);
        Self { records: snapshots.records(), snapshots: snapshots.into(), progress: Mutex::default() }
    }
}

impl Engine {
    pub async fn preview_undo(&self, task: &TaskId, direction: Direction) -> Result<Changes> {
        self.task(task)?;
        let mut snapshots = self.free_snapshots().await?;
        block_in_place(|| Ok(self.changes(snapshots.preview(task.as_str(), direction, &|_, _| false)?)))
    }

    /// What is kept for a doubt is undone too if it is among `also`, as the preview writes it, or if its fate is.
    pub async fn undo(
        &self,
        _: &Owner,
        task: &TaskId,
        direction: Direction,
        also: &[String],
        also_all: &[Fate],
    ) -> Result<Changes> {
        let (agent, home) = (self.task(task)?.agent, home_folder());
        let also: HashSet<&Path> = also.iter().map(Path::new).collect();
        let is_ticked = |path: &Path, fate| {
            also_all.contains(&fate)
                || also.contains(path)
                || also.contains(Path::new(&shown(path, home.as_deref())))
        };
        let mut snapshots = self.free_snapshots().await?;
        let mut progress = |done, total| {
            self.undoing.progress.lock().insert(task.clone(), UndoProgress { done, total });
            ControlFlow::Continue(())
        };
        let done = block_in_place(|| {
            with_folders_still(|| snapshots.undo(task.as_str(), direction, &is_ticked, &mut progress))
        });
        self.undoing.progress.lock().remove(task);
        let changes = self.changes(done?);
        if let (restored @ 1.., kept) = changes.counts() {
            let event = Event::Undone { redo: direction == Direction::Redo, restored, kept };
            self.publish(Update::Entry(self.store.append(task, &agent, event).into()));
        }
        Ok(changes)
    }

    pub fn undo_progress(&self, task: &TaskId) -> UndoProgress {
        self.undoing.progress.lock().get(task).copied().unwrap_or_default()
    }

    /// Whether undo can tell an outside command's changes from the owner's on this system.
    pub fn check_undo(&self) -> std::result::Result<String, String> {
        let (home, _) = self.coverage().map_err(|error| error.to_string())?;
        tapfirst_computer::check_tracking().map_err(|error| {
            format!(
                "outside commands cannot be tracked here ({error}), so undo puts back only what you tick. It needs \
                 seccomp notifications, which a container's manager or WSL's mirrored network may have taken"
            )
        })?;
        Ok(format!("covers {}, and can tell a command's changes from yours", home.display()))
    }

    /// Finishes what the last server was in the middle of.
    pub(crate) async fn recover_snapshots(self) {
        let mut snapshots = self.undoing.snapshots.lock().await;
        log_failure(block_in_place(|| with_folders_still(|| snapshots.recover())));
    }

    /// Waits until what stopped commands changed has been recorded.
    pub(crate) async fn settle_snapshots(&self) {
        log_failure(self.free_snapshots().await);
    }

    /// The owner's home folder, and what a snapshot would cover now.
    pub(super) fn coverage(&self) -> Result<(PathBuf, Coverage)> {
        let home = home_folder().filter(|home| *home != self.home).ok_or_else(|| {
            EngineError::Invalid("set HOME to a folder that exists and is not tapfirst's data folder".into())
        })?;
        let settings = self.settings.read().snapshots.clone();
        let real = |text: &String| real_path(text, &home);
        let added = settings.folders.iter().map(real).filter(|folder| !folder.starts_with(&self.home));
        let coverage = Coverage {
            folders: [home.clone()].into_iter().chain(added.filter(|folder| *folder != home)).collect(),
            left_out: settings.left_out.iter().map(real).chain([self.home.clone()]).collect(),
            largest_file: u64::from(settings.largest_file_mb) << 20,
            most_bytes: u64::from(settings.most_mb) << 20,
        };
        Ok((home, coverage))
    }

    /// A folder that was there when it was added may be missing later, like a disk that is unplugged.
    pub(crate) fn check_added_folders(&self, new: &SnapshotSettings) -> Result<()> {
        let (old, home) = (self.settings.read().snapshots.folders.clone(), home_folder().unwrap_or_default());
        for text in new.folders.iter().filter(|folder| !old.contains(folder)) {
            let problem = match real_path(text, &home) {
                folder if !folder.is_dir() => "it is not a folder",
                folder if folder.starts_with(&self.home) => "it is tapfirst's own data",
                _ => continue,
            };
            return Err(EngineError::Invalid(format!("snapshots cannot cover {text}: {problem}")));
        }
        Ok(())
    }

    async fn free_snapshots(&self) -> Result<MutexGuard<'_, Snapshots>> {
        timeout(LONGEST_WAIT, self.undoing.snapshots.lock())
            .await
            .map_err(|_| EngineError::OutsideCommandRuns)
    }

    fn changes(&self, Preview { paths, can_redo }: Preview) -> Changes {
        let home = home_folder();
        let mut paths: Vec<_> = paths.into_iter().collect();
        paths.sort_by_key(|(_, fate)| *fate);
        let groups = paths.chunk_by(|one, other| one.1 == other.1).filter_map(|group| {
            let paths =
                group.iter().take(MOST_LISTED).map(|(path, _)| shown(path, home.as_deref())).collect();
            Some(ChangeGroup { fate: group.first()?.1, count: group.len(), paths })
        });
        Changes { groups: groups.collect(), can_redo }
    }
}

pub(super) fn shown(path: &Path, home: Option<&Path>) -> String {
    let inside = home.and_then(|home| path.strip_prefix(home).ok());
    inside.map_or_else(|| path.display().to_string(), |inside| format!("~/{}", inside.display()))
}

pub(super) fn home_folder() -> Option<PathBuf> {
    env::home_dir()?.canonicalize().ok()
}

fn real_path(text: &str, home: &Path) -> PathBuf {
    let path: PathBuf = home.join(text.strip_prefix("~/").unwrap_or(text)).components().collect();
    path.canonicalize().unwrap_or(path)
}

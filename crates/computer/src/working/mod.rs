//! Working folders: the owner's folders that a task may change.
//!
//! Such a folder is mounted writable, but Landlock lets no command change it. Each call that would is reported
//! here, where its path is resolved in the command's own view and the call is made for it. A call about another
//! place goes on by itself, and if its path is swapped meanwhile, Landlock refuses it. So every path is known
//! before it changes, and no race can get round a check.

mod attempt;
mod broker;
mod content;
mod entries;
mod for_git;
mod layout;
mod leads;
mod made;
mod opening;
mod place;
pub(crate) mod protected;
pub(crate) mod repository;
mod review;
mod staged;
mod worktrees;

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

pub(crate) use attempt::{Actor, Deed, Done, Top};
pub(crate) use broker::{check, reported};
pub use content::{Content, FileChange};
pub(crate) use for_git::{add_git_settings, keep_git_from_hidden};
pub(crate) use leads::Seeds;
use parking_lot::{Mutex, RwLock};
use tapfirst_snapshot::{Held, SnapshotError, Touch};

pub(crate) use staged::Staged;

use self::{layout::Layout, made::Made};
use crate::{View, view::Step};

/// Over all tasks, since several may work in one folder. A call that makes or removes one name shares it. One that
/// can change what a path leads to, or what is protected, has it alone.
static TURN: RwLock<()> = RwLock::new(());

/// No task changes a working folder meanwhile, so none can put a link on a path that `work` has looked at.
pub fn with_folders_still<T>(work: impl FnOnce() -> T) -> T {
    let _alone = TURN.write();
    work()
}

/// Who answers for a task's working folders. It is called on threads that may wait, and that have a command's rights.
pub trait Custodian: Send + Sync {
    /// Comes before each change of a real path in this working folder, also one that then fails. An error refuses
    /// the change. When a folder moves, it comes for each old and new path beneath it too.
    fn before_change(&self, folder: &Path, path: &Path, touch: Touch) -> Result<Held, SnapshotError>;

    /// Fails unless the owner lets this file be changed although it cannot be saved.
    fn give_up(&self, path: &Path, why: &str, is_wanted: &(dyn Fn() -> bool + Sync)) -> io::Result<()>;

    /// Calls `write` once if the owner allows these changes to protected files, and else fails.
    /// `is_wanted` turns false when nobody waits for them any more.
    fn allow(
        &self,
        changes: &[FileChange],
        is_wanted: &(dyn Fn() -> bool + Sync),
        write: &mut dyn FnMut() -> io::Result<()>,
    ) -> io::Result<()>;

    /// Says why a call was refused, which its error number cannot.
    fn tell(&self, notice: String);
}

/// One sandbox's working folders.
pub(crate) struct Working {
    /// The agent's own folder.
    own: PathBuf,
    /// Landlock's rules reach down through mounts. With a working folder under `/tmp` there can be none for
    /// `/tmp`, so calls about it are made here too.
    serves_temporary: bool,
    custodian: OnceLock<Arc<dyn Custodian>>,
    layout: RwLock<Arc<Layout>>,
    made: Made,
    staged: Mutex<Vec<Arc<Staged>>>,
    /// Shared while a file that is open for writing is handed over.
    handing: RwLock<()>,
}

impl Working {
    pub fn new(own: &Path, folders: &[PathBuf]) -> Arc<Self> {
        Arc::new(Self {
            own: own.into(),
            serves_temporary: folders.iter().any(|folder| folder.starts_with("/tmp")),
            custodian: OnceLock::new(),
            layout: RwLock::default(),
            made: Made::default(),
            staged: Mutex::default(),
            handing: RwLock::default(),
        })
    }

    /// Until it has one, nothing can be changed.
    pub fn entrust(&self, custodian: Arc<dyn Custodian>) {
        self.custodian.set(custodian).ok();
    }

    fn custodian(&self) -> io::Result<&dyn Custodian> {
        self.custodian.get().map(Arc::as_ref).ok_or_else(|| io::ErrorKind::PermissionDenied.into())
    }

    /// The covers that this view would put over what the task made itself.
    pub fn own_among(&self, view: &View) -> Vec<PathBuf> {
        let _alone = TURN.write();
        if !self.made.has_logins() {
            return Vec::new();
        }
        let covered = view.steps.iter().filter(|(_, step)| matches!(step, Step::Hide | Step::StandIn(_)));
        let covered = covered.map(|(path, _)| path).filter(|path| view.is_worked_in(path));
        // What is gone may be made again before the view is in place.
        covered
            .filter(|path| self.made.has_all_of(path) || path.symlink_metadata().is_err())
            .cloned()
            .collect()
    }

    /// Takes in the view that is about to be shown with these steps.
    pub fn learn(&self, view: &View, steps: &BTreeMap<PathBuf, Step>) {
        let _alone = TURN.write();
        let mut layout = self.layout.write();
        *layout = Arc::new(Layout::new(steps, view.seeds.clone(), layout.later.clone()));
    }
}

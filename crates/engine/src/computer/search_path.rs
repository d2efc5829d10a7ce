//! Where programs are looked for that run outside the sandbox: nowhere that an agent has ever worked, such as a
//! project's `.venv/bin`.

use std::{
    collections::BTreeSet,
    env,
    ffi::{OsStr, OsString},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tapfirst_store::Store;

use crate::{Engine, error::Result};

const WORKED_IN: &str = "worked-in";
pub(crate) const SYSTEM_PATH: &str = "/usr/bin:/bin";

impl Engine {
    /// What is left of the server's `PATH`.
    pub(crate) fn own_search_path(&self) -> OsString {
        outside_work(&self.store, &env::var_os("PATH").unwrap_or_default())
    }

    /// Every folder that an agent can write in, or once could.
    pub(crate) fn ever_writable(&self) -> Result<Vec<PathBuf>> {
        let mut all = Vec::from_iter(worked_in(&self.store)?);
        all.push(self.home.join("agents"));
        for agent in self.agents()? {
            all.extend(self.chosen_folders(&agent.name)?.written);
        }
        Ok(all)
    }

    pub(super) fn note_work_in(&self, folders: &[PathBuf]) -> Result<()> {
        if folders.is_empty() {
            return Ok(());
        }
        let _one_at_a_time = self.sandboxes.noting_work.lock();
        let mut all = worked_in(&self.store)?;
        if folders.iter().any(|folder| !all.contains(folder)) {
            all.extend(folders.iter().cloned());
            self.store.save_document(WORKED_IN, &all)?;
        }
        Ok(())
    }
}

pub(crate) fn outside_work(store: &Store, search_path: &OsStr) -> OsString {
    let worked_in = worked_in(store);
    let is_safe = |folder: &PathBuf| {
        let spellings = [folder.canonicalize().unwrap_or_default(), folder.clone()];
        let mut above = spellings.iter().flat_map(|spelling| spelling.ancestors());
        worked_in.as_ref().is_ok_and(|worked_in| !above.any(|above| worked_in.contains(above)))
    };
    let safe = env::join_paths(env::split_paths(search_path).filter(|it| it.is_absolute()).filter(is_safe));
    safe.ok().filter(|safe| !safe.is_empty()).unwrap_or_else(|| SYSTEM_PATH.into())
}

pub(crate) fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

fn worked_in(store: &Store) -> Result<BTreeSet<PathBuf>> {
    Ok(store.document(WORKED_IN)?.unwrap_or_default())
}

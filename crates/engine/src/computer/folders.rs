//! The agent's own folder, the owner's folders that it may read, and copies of files for the browser to upload.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use tapfirst_computer::{Entry, Files, Folders};
use tapfirst_gate::{AgentName, Owner};
use tapfirst_proxy::BODY_LIMIT;
use tempfile::TempDir;
use tokio::task::block_in_place;

use super::Computer;
use crate::{Engine, EngineError, Update, error::Result};

/// Chromium opens a chosen file by name, much later. By then a command could have made that name a link to
/// anything, so it gets a copy that no command can reach.
#[derive(Default)]
pub(crate) struct Uploads(Mutex<Vec<TempDir>>);

impl Uploads {
    /// A follow-up carries on with the same pages, and so with the files chosen in them.
    pub fn take_over(&self, earlier: &Self) {
        self.0.lock().append(&mut earlier.0.lock());
    }

    pub fn keep(&self, folder: TempDir) {
        self.0.lock().push(folder);
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Engine {
    pub fn folders(&self, agent: &AgentName) -> Result<Folders> {
        self.chosen_folders(&self.agent(agent)?.name)
    }

    /// The choice as it would be saved, with real paths.
    pub fn checked_folders(&self, agent: &AgentName, folders: &Folders) -> Result<Folders> {
        self.survey()
            .checked(folders, &self.folders(agent)?)
            .map_err(|error| EngineError::Invalid(error.to_string()))
    }

    pub fn set_folders(&self, _: &Owner, agent: &AgentName, folders: &Folders) -> Result<Folders> {
        let folders = self.checked_folders(agent, folders)?;
        self.store.save_document(&document_of(agent), &folders)?;
        self.publish(Update::Configuration);
        Ok(folders)
    }

    pub fn list_files(&self, agent: &AgentName, path: &Path) -> Result<Vec<Entry>> {
        block_in_place(|| self.own_files(agent)?.list(path).map_err(|cause| no_such_file(path, cause)))
    }

    /// Never follows a link out of the agent's folder.
    pub fn open_file(&self, agent: &AgentName, path: &Path) -> Result<File> {
        self.own_files(agent)?.read(path).map_err(|cause| no_such_file(path, cause))
    }

    /// An agent that could read a new file at this real path, if there is one.
    pub fn reader_of(&self, file: &Path) -> Result<Option<AgentName>> {
        for agent in self.agents()? {
            if self.survey().would_show(&self.chosen_folders(&agent.name)?, file)? {
                return Ok(Some(agent.name));
            }
        }
        Ok(None)
    }

    /// Tells whether a real path is among what the agent is kept from, as of now.
    pub(crate) fn hidden_from(&self, agent: &AgentName) -> Result<impl Fn(&Path) -> bool> {
        let (own, folders) = (self.folder_of(agent), self.chosen_folders(agent)?);
        let view = block_in_place(|| self.survey().view(&folders))?;
        Ok(move |path: &Path| !path.starts_with(&own) && self.survey().hides(&view, path))
    }

    /// An agent that is added again under the same name starts afresh.
    pub(crate) fn forget_folders(&self, agent: &AgentName) -> Result<()> {
        Ok(self.store.save_document(&document_of(agent), &Folders::default())?)
    }

    pub(super) fn chosen_folders(&self, agent: &AgentName) -> Result<Folders> {
        Ok(self.store.document(&document_of(agent))?.unwrap_or_default())
    }

    pub(crate) fn made_folder_of(&self, agent: &AgentName) -> Result<PathBuf> {
        let path = self.folder_of(agent);
        fs::create_dir_all(&path).map_err(|source| EngineError::Folder { path: path.clone(), source })?;
        Ok(path)
    }

    pub(crate) fn upload_folder(&self) -> io::Result<TempDir> {
        tempfile::Builder::new().prefix(".tmp-upload-").tempdir_in(&self.home)
    }

    fn own_files(&self, agent: &AgentName) -> Result<Files> {
        // A removed agent's files stay within the owner's reach.
        let path = if self.has_files(agent) {
            self.folder_of(agent)
        } else {
            self.made_folder_of(&self.agent(agent)?.name)?
        };
        Files::beneath(&path).map_err(|source| EngineError::Folder { path, source })
    }
}

impl Computer {
    /// Does something with the files that a command would see. `path` may start with `~`.
    pub(crate) async fn with_files<T: Send>(
        &self,
        path: &Path,
        job: impl FnOnce(&Files, &Path) -> io::Result<T> + Send,
    ) -> std::result::Result<T, String> {
        let files =
            async { Ok::<_, EngineError>(self.open_sandbox().await?.files(self.starting_folder()).await?) };
        let files = files.await.map_err(|error| format!("Refused: {error}"))?;
        let in_home = path.strip_prefix("~").ok().zip(self.task.engine.survey().home());
        let full = in_home.map_or(path.into(), |(rest, home)| home.join(rest));
        let done = block_in_place(|| files.as_agent(|files| job(files, &full)));
        self.saving.settle();
        done.map_err(|error| self.explain(path, &error))
    }

    pub(crate) async fn copy_for_upload(
        &self,
        path: &Path,
    ) -> std::result::Result<(PathBuf, tapfirst_classify::File), String> {
        // What is in the agent's own folder needs no sandbox, so uploads of downloads work without one.
        let own = path.strip_prefix(self.task.engine.folder_of(&self.task.agent)).unwrap_or(path);
        let mut source = match self.task.engine.open_file(&self.task.agent, own) {
            Ok(file) => file,
            Err(_) => self.with_files(path, Files::read).await?,
        };
        let name = path.file_name().unwrap_or_default();
        let copy = || {
            if source.metadata()?.len() > BODY_LIMIT {
                return Err(io::Error::other(format!("it is over {} MB", BODY_LIMIT >> 20)));
            }
            let folder = self.task.engine.upload_folder()?;
            let copy = folder.path().join(name);
            let size = io::copy(&mut source, &mut File::create(&copy)?)?;
            self.uploads.keep(folder);
            Ok((copy, tapfirst_classify::File { name: name.to_string_lossy().into(), size }))
        };
        block_in_place(copy).map_err(|error| self.explain(path, &error))
    }

    fn explain(&self, path: &Path, error: &io::Error) -> String {
        let (path, folder) = (path.display(), self.task.engine.folder_of(&self.task.agent));
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::PermissionDenied => format!(
                "Refused: {path} does not exist, or is not a file that this agent may use. It can read its own \
                 folder, {}, and the owner's folders apart from hidden ones and logins.",
                folder.display()
            ),
            ErrorKind::ReadOnlyFilesystem => {
                format!(
                    "Refused: {path} is read-only. This agent can write only in {}, its working folders and /tmp.",
                    folder.display()
                )
            }
            _ => format!("Cannot use {path}: {error}."),
        }
    }
}

fn document_of(agent: &AgentName) -> String {
    format!("folders/{agent}")
}

fn no_such_file(path: &Path, cause: io::Error) -> EngineError {
    let cause = match cause.kind() {
        ErrorKind::CrossesDevices => "it leads out of the folder".into(),
        _ => cause.to_string(),
    };
    EngineError::NoSuchFile { path: path.into(), cause }
}

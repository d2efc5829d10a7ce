//! Files that pages hand out. They land in the agent's folder, never replace what is there, and end with their task.

use std::{
    fs, io, mem,
    path::{Path, PathBuf},
    time::Instant,
};

use serde::Deserialize;
use serde_json::{Map, json};
use tapfirst_gate::TaskId;

use crate::{
    Window,
    browser::Shared,
    cdp::Session,
    error::{BrowserError, Result},
    outline::quote,
    state::{FrameId, Profile, State, TabId, serial},
    window::CLOSE_LIMIT,
};

/// What one task may download in all.
#[derive(Clone, Copy, Debug)]
pub struct DownloadLimits {
    pub bytes: u64,
    pub files: usize,
    /// Its downloads take at most half of the disk's room beyond this many bytes.
    pub kept_free: u64,
}

impl Default for DownloadLimits {
    fn default() -> Self {
        Self { bytes: 4_000_000_000, files: 1_000, kept_free: 200_000_000 }
    }
}

pub(crate) struct Download {
    task: TaskId,
    /// Absent in the agent's own profile.
    context: Option<String>,
    pub tab: TabId,
    pub name: String,
    pub since: Instant,
    received: u64,
    /// Its whole size if that is known, and otherwise what has come.
    size: u64,
    is_cancelled: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Begun {
    guid: String,
    frame_id: FrameId,
    suggested_filename: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Progress {
    guid: String,
    state: String,
    total_bytes: f64,
    received_bytes: f64,
}

impl Window {
    /// The names of the files that have landed since this was last asked.
    pub fn take_new_downloads(&self) -> Vec<String> {
        let mut state = self.shared.state.lock();
        let (names, taken) = &mut state.desk(&self.task).downloaded;
        names.iter().skip(mem::replace(taken, names.len())).cloned().collect()
    }

    /// Saves a file as if it were downloaded, but not as a new one, and returns where it is.
    pub fn keep_as_download(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let (shared, size) = (&self.shared, bytes.len() as u64);
        if let Some(excess) = shared.excess(&shared.state.lock(), &self.task, size, 0) {
            return Err(BrowserError::NoRoom(excess));
        }
        let file = shared.incoming().join(serial().to_string());
        let written = fs::create_dir_all(shared.incoming()).and_then(|()| fs::write(&file, bytes));
        let mut state = shared.state.lock();
        let name = written.and_then(|()| christen(&file, &shared.downloads, name));
        let name = name
            .inspect_err(|_| drop(fs::remove_file(&file)))
            .map_err(BrowserError::file(&shared.downloads))?;
        let desk = state.desk(&self.task);
        desk.downloaded.0.insert(0, name.clone());
        desk.downloaded.1 += 1;
        desk.downloaded_bytes += size;
        Ok(shared.downloads.join(name))
    }

    pub fn has_downloaded(&self, name: &str) -> bool {
        self.shared.state.lock().desk(&self.task).downloaded.0.iter().any(|known| known == name)
    }

    pub fn is_downloading(&self) -> bool {
        self.shared.state.lock().downloading(&self.task).next().is_some()
    }

    /// A download outlives its tab, so closing that does not end it.
    pub(crate) async fn end_downloads(&self) {
        let is_own = |download: &Download| download.task == self.task;
        for (guid, download) in self.shared.state.lock().downloads.iter_mut().filter(|(_, it)| is_own(it)) {
            download.is_cancelled = true;
            self.shared.cancel_download(guid, download.context.as_deref());
        }
        let ended = |state: &mut State| (!state.downloads.values().any(is_own)).then_some(());
        self.shared.when(Some(CLOSE_LIMIT), ended).await;
    }
}

impl State {
    pub fn downloading<'a>(&'a self, task: &'a TaskId) -> impl Iterator<Item = &'a Download> + Clone {
        self.downloads.values().filter(move |it| it.task == *task && !it.is_cancelled)
    }
}

impl Shared {
    /// Chromium reopens an unfinished download by name, so it is kept where no command can swap it for a link.
    fn incoming(&self) -> PathBuf {
        self.profile.join("Incoming")
    }

    pub async fn accept_downloads(&self, context: Option<&str>) -> Result<()> {
        let mut behaviour = Map::from_iter([
            ("behavior".into(), json!("allowAndName")),
            ("downloadPath".into(), json!(self.incoming().to_string_lossy())),
            ("eventsEnabled".into(), json!(true)),
        ]);
        behaviour.extend(context.map(|context| ("browserContextId".into(), json!(context))));
        self.cdp.run(Session::BROWSER, "Browser.setDownloadBehavior", behaviour.into()).await
    }

    fn cancel_download(&self, guid: &str, context: Option<&str>) {
        let mut which = Map::from_iter([("guid".into(), json!(guid))]);
        which.extend(context.map(|context| ("browserContextId".into(), json!(context))));
        self.cdp.tell(Session::BROWSER, "Browser.cancelDownload", which.into());
    }

    pub fn on_download(&self, state: &mut State, Begun { guid, frame_id, suggested_filename }: Begun) {
        let source = state.homes.get(&frame_id).and_then(|tab| state.open_or_closed(*tab));
        let Some((source, task)) = source.and_then(|tab| Some((tab, tab.task.clone()?))) else {
            return self.cancel_download(&guid, None);
        };
        // A popup that only starts a download closes at once.
        let tab = source.opener.filter(|_| source.previous.is_none()).unwrap_or(source.id);
        let is_apart = source.profile == Profile::Empty;
        let context = state.desk(&task).empty_context.clone().filter(|_| is_apart);
        // It began just as its window closed.
        let is_cancelled = state.tabs_of(&task).next().is_none();
        if is_cancelled {
            self.cancel_download(&guid, context.as_deref());
        }
        let name = suggested_filename.replace(|c: char| c == '/' || c.is_control(), "_");
        let name =
            Some(name.trim_start_matches('.')).filter(|name| !name.is_empty()).unwrap_or("download").into();
        let since = Instant::now();
        let download = Download { task, context, tab, name, since, received: 0, size: 0, is_cancelled };
        state.downloads.insert(guid, download);
        if let Some(tab) = state.tabs.get_mut(&tab) {
            tab.traffic.stir();
        }
    }

    pub fn on_download_progress(&self, state: &mut State, progress: Progress) {
        let Some(mut download) = state.downloads.remove(&progress.guid) else { return };
        download.received = progress.received_bytes as u64;
        download.size = download.received.max(progress.total_bytes as u64);
        let (file, name) = (self.incoming().join(&progress.guid), quote(&download.name));
        let excess = || self.excess(state, &download.task, download.size, download.received);
        if let Some(excess) = (!download.is_cancelled).then(excess).flatten() {
            download.is_cancelled = true;
            self.cancel_download(&progress.guid, download.context.as_deref());
            state.desk(&download.task).note(format!("The download of {name} was ended: {excess}."));
        }
        let desk = state.desk(&download.task);
        match &*progress.state {
            "inProgress" => drop(state.downloads.insert(progress.guid, download)),
            _ if download.is_cancelled => drop(fs::remove_file(file)),
            "completed" => match christen(&file, &self.downloads, &download.name) {
                Ok(name) => {
                    desk.note(format!(
                        "Downloaded to {}",
                        quote(&self.downloads.join(&name).to_string_lossy())
                    ));
                    desk.downloaded.0.push(name);
                    desk.downloaded_bytes += download.received;
                }
                Err(error) => desk.note(format!("The download of {name} could not be saved: {error}")),
            },
            _ => desk.note(format!("The download of {name} failed.")),
        }
    }

    /// The limit that a download of this size would pass, together with the others of its task.
    fn excess(&self, state: &State, task: &TaskId, size: u64, received: u64) -> Option<String> {
        let DownloadLimits { bytes, files, kept_free } = self.download_limits;
        let desk = state.desks.get(task)?;
        let going = state.downloading(task);
        let sum =
            |of: fn(&Download) -> u64| going.clone().map(of).fold(desk.downloaded_bytes, u64::saturating_add);
        let (wanted, on_disk) =
            (sum(|it| it.size).saturating_add(size), sum(|it| it.received).saturating_add(received));
        let free = rustix::fs::statvfs(&self.profile).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
        if desk.downloaded.0.len() + going.count() >= files {
            Some(format!("a task can download {files} files. Go on in a new task"))
        } else if wanted > bytes {
            Some(format!("a task can download {} MB in all. Tell the owner", bytes / 1_000_000))
        } else if free.is_ok_and(|free| wanted > free.saturating_add(on_disk).saturating_sub(kept_free) / 2) {
            Some("the disk has too little room for it. Tell the owner".into())
        } else {
            None
        }
    }
}

/// Gives a finished download its name, or the first free one like it.
fn christen(download: &Path, folder: &Path, name: &str) -> io::Result<String> {
    let (stem, ending) = name.split_at(name.find('.').unwrap_or(name.len()));
    let mut names =
        [name.into()].into_iter().chain((2..10_000).map(|copy| format!("{stem} ({copy}){ending}")));
    let free = names
        .find(|name| folder.join(name).symlink_metadata().is_err())
        .ok_or(io::ErrorKind::AlreadyExists)?;
    fs::rename(download, folder.join(&free))?;
    Ok(free)
}

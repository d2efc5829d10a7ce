//! One agent's Chromium.

use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tapfirst_gate::TaskId;
use tokio::{net::unix::OwnedReadHalf, sync::Notify, time::timeout};

use crate::{
    Window,
    cdp::{Cdp, Session},
    downloads::DownloadLimits,
    error::{BrowserError, Result},
    launch::{Launch, Process},
    pulse,
    secrets::Secrets,
    shadow::Searches,
    state::State,
    targets,
};

/// The page scripts use what this version was the first to have.
const OLDEST: u32 = 126;
const START_LIMIT: Duration = Duration::from_secs(60);
const SAVE_LIMIT: Duration = Duration::from_secs(10);
/// Desks are kept after their window closes, so that its references are not given out again.
const DESK_LIMIT: usize = 1024;

#[derive(Deserialize)]
struct Version {
    /// As in `Chrome/126.0.6478.55`.
    product: String,
}

#[derive(Clone)]
pub struct Browser(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub cdp: Cdp,
    pub state: Mutex<State>,
    pub changed: Notify,
    pub profile: PathBuf,
    pub downloads: PathBuf,
    pub download_limits: DownloadLimits,
    /// Held while a tab is made and claimed, so that nobody else takes it for a spare one.
    pub opening: tokio::sync::Mutex<()>,
    pub searches: Searches,
    /// The process, and after it its last words.
    process: tokio::sync::Mutex<(Option<Process>, String)>,
}

impl Browser {
    pub async fn launch(launch: Launch) -> Result<Self> {
        let downloads =
            std::path::absolute(&launch.downloads).map_err(BrowserError::file(&launch.downloads))?;
        let (process, pipe) = Process::start(&launch).await?;
        let (messages, commands) = pipe.into_split();
        let shared = Arc::new(Shared {
            cdp: Cdp::new(commands),
            state: Mutex::new(State { secrets: Secrets::new(launch.mask), ..State::default() }),
            changed: Notify::new(),
            profile: std::path::absolute(&launch.profile).map_err(BrowserError::file(&launch.profile))?,
            downloads,
            download_limits: launch.download_limits,
            opening: tokio::sync::Mutex::default(),
            searches: Default::default(),
            process: (Some(process), String::new()).into(),
        });
        tokio::spawn(listen(shared.cdp.clone(), messages, Arc::downgrade(&shared)));
        let problem = match timeout(START_LIMIT, shared.connect()).await {
            Ok(Ok(Some(version @ ..OLDEST))) => {
                format!("it is version {version}, and tapfirst needs {OLDEST} or later")
            }
            Ok(Ok(_)) => {
                tokio::spawn(pulse::watch(shared.cdp.clone(), Arc::downgrade(&shared)));
                return Ok(Self(shared));
            }
            Ok(Err(BrowserError::Exited)) => "it exited at once".into(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it gave no answer".into(),
        };
        let words = shared.end(Duration::ZERO).await;
        Err(BrowserError::Launch(if words.is_empty() { problem } else { format!("{problem} ({words})") }))
    }

    pub fn is_alive(&self) -> bool {
        !self.0.state.lock().exited
    }

    /// Whether it was ended because it had stopped answering.
    pub fn has_frozen(&self) -> bool {
        self.0.state.lock().frozen
    }

    /// Lets Chromium save the profile, and returns when all its processes are gone.
    pub async fn close(&self) {
        self.0.cdp.tell(Session::BROWSER, "Browser.close", json!({}));
        self.0.end(SAVE_LIMIT).await;
    }

    /// The tabs of one task.
    pub fn window(&self, task: TaskId) -> Window {
        let mut state = self.0.state.lock();
        if state.desks.len() > DESK_LIMIT {
            state.desks.retain(|_, desk| desk.current.is_some() || desk.actions + desk.takeovers > 0);
        }
        Window { shared: self.0.clone(), task }
    }
}

impl fmt::Debug for Browser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Browser").field("profile", &self.0.profile).finish_non_exhaustive()
    }
}

impl Shared {
    /// Returns Chromium's major version, if it gives one.
    async fn connect(&self) -> Result<Option<u32>> {
        let named = self.cdp.ask::<Version>(Session::BROWSER, "Browser.getVersion", json!({}));
        let labelled = self.cdp.run(Session::BROWSER, "Fetch.enable", json!({ "handleAuthRequests": true }));
        let saved = self.accept_downloads(None);
        let attached = self.cdp.run(Session::BROWSER, "Target.setAutoAttach", targets::auto_attach());
        let first = json!({ "url": "about:blank", "newWindow": true });
        let opened = self.cdp.run(Session::BROWSER, "Target.createTarget", first);
        let (Version { product }, ..) = tokio::try_join!(named, labelled, saved, attached, opened)?;
        self.when(None, |state| (!state.tabs.is_empty()).then_some(())).await.ok_or(BrowserError::Exited)?;
        Ok(product.split(['/', '.']).nth(1).and_then(|major| major.parse().ok()))
    }

    pub async fn end(&self, grace: Duration) -> String {
        let (process, words) = &mut *self.process.lock().await;
        if let Some(process) = process.take() {
            *words = process.end(grace).await;
        }
        self.change(|state| state.exited = true);
        words.clone()
    }

    pub fn change<T>(&self, edit: impl FnOnce(&mut State) -> T) -> T {
        let result = edit(&mut self.state.lock());
        self.changed.notify_waiters();
        result
    }

    /// Waits until `look` finds something. Gives up after the limit, or when the browser is gone.
    pub async fn when<T>(
        &self,
        limit: Option<Duration>,
        mut look: impl FnMut(&mut State) -> Option<T>,
    ) -> Option<T> {
        let deadline = limit.map(|limit| Instant::now() + limit);
        loop {
            let changed = self.changed.notified();
            {
                let mut state = self.state.lock();
                let found = look(&mut state);
                if found.is_some() || state.exited || deadline.is_some_and(|at| at <= Instant::now()) {
                    return found;
                }
            }
            before(deadline, changed).await;
        }
    }
}

/// Waits for the future, but not past the deadline.
pub(crate) async fn before(deadline: Option<Instant>, wake: impl Future<Output = ()>) {
    match deadline {
        Some(deadline) => tokio::time::timeout_at(deadline.into(), wake).await.unwrap_or_default(),
        None => wake.await,
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.cdp.tell(Session::BROWSER, "Browser.close", json!({}));
    }
}

async fn listen(cdp: Cdp, messages: OwnedReadHalf, shared: Weak<Shared>) {
    cdp.listen(messages, |session, method, params| {
        if let Some(shared) = shared.upgrade() {
            shared.on_event(session, method, params);
        }
    })
    .await;
    if let Some(shared) = shared.upgrade() {
        shared.change(|state| state.exited = true);
        shared.end(SAVE_LIMIT).await;
    }
}

//! Each agent's Chromium and its proxy: started on first use, and closed when idle.

use std::{
    collections::{HashMap, HashSet},
    io::ErrorKind,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::future::{BoxFuture, FutureExt, join_all};
use parking_lot::Mutex;
use tapfirst_browser::{
    Browser, BrowserError, Clearing, Format, LABEL_HEADER, Launch, Profile, Screenshot, Window, find_chromium,
};
use tapfirst_classify::SiteMemory;
use tapfirst_gate::{AgentName, Owner, Site, TaskId};
use tapfirst_model::Picture;
use tapfirst_proxy::{Authority, Config, Held, Proxy};
use tapfirst_store::{Card, Event, Mark};
use tokio::sync::{OwnedMutexGuard, mpsc::Receiver};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{memories::Memories, parking::Parking, request};
use crate::{Engine, EngineError, engine::log_failure, error::Result, task::Task};

const IDLE: Duration = Duration::from_secs(120);

type Slot = Arc<tokio::sync::Mutex<Option<Arc<AgentBrowser>>>>;

#[derive(Default)]
pub(crate) struct Browsers(Mutex<HashMap<AgentName, Slot>>);

pub(crate) struct AgentBrowser {
    pub chromium: Browser,
    pub(super) memories: Memories,
    pub(super) parking: Parking,
    agent: AgentName,
    proxy: Proxy,
    marks: Mutex<HashSet<(Site, Mark)>>,
    /// How many windows have been opened, and how many of them are open.
    windows: Mutex<(u64, u64)>,
    was_emptied: AtomicBool,
}

/// A task's window in its agent's browser.
pub(super) struct Screen {
    pub browser: Arc<AgentBrowser>,
    pub window: Window,
    pub closed: CancellationToken,
}

impl Browsers {
    async fn close(&self, agent: &AgentName) {
        close_if(&mut *self.slot(agent).lock().await, |_| true).await;
    }

    pub async fn close_all(&self) {
        let agents: Vec<AgentName> = self.0.lock().keys().cloned().collect();
        join_all(agents.iter().map(|agent| self.close(agent))).await;
    }

    /// The agent gets no new browser until the result is dropped.
    pub async fn remove_profile(
        &self,
        engine: &Engine,
        agent: &AgentName,
    ) -> Result<OwnedMutexGuard<Option<Arc<AgentBrowser>>>> {
        let mut slot = self.slot(agent).lock_owned().await;
        engine.discard_sign_in_windows(Some(agent)).await;
        slot.iter().for_each(|browser| browser.was_emptied.store(true, Ordering::Relaxed));
        close_if(&mut slot, |_| true).await;
        engine.http_sign_ins.end(agent, None);
        let path = engine.profile_of(agent);
        match tokio::fs::remove_dir_all(&path).await {
            Err(source) if source.kind() != ErrorKind::NotFound => Err(EngineError::Folder { path, source }),
            _ => Ok(slot),
        }
    }

    pub async fn clear_sites(
        &self,
        engine: &Engine,
        agent: &AgentName,
        sites: &[Site],
        clearing: Clearing,
    ) -> Result<()> {
        let slot = self.slot(agent);
        let mut slot = slot.lock().await;
        // It would bring back the cookies that it started with.
        engine.discard_sign_in_windows(Some(agent)).await;
        let browser = AgentBrowser::running_in(&mut slot, engine, agent).await?;
        let cleared = browser.clear_sites(engine, sites, clearing).await;
        close_if(&mut slot, AgentBrowser::is_unused).await;
        cleared
    }

    /// Returns whether it was.
    pub(super) async fn close_if_broken(&self, used: Arc<AgentBrowser>) -> bool {
        let slot = self.slot(&used.agent);
        // Apart from the call, so that Stop leaves no blank page open and no browser half closed.
        let check = tokio::spawn(async move {
            let shown = try_a_blank_page(&used.chromium).await;
            let is_broken = matches!(shown, Err(BrowserError::Crashed | BrowserError::Unresponsive))
                || used.chromium.has_frozen();
            if is_broken {
                tracing::warn!("the browser of {} can start no page, and is closed", used.agent);
                close_if(&mut *slot.lock().await, |current| std::ptr::eq(current, &*used)).await;
            }
            is_broken
        });
        check.await.unwrap_or_default()
    }

    /// Tries each one that is running, and returns the agents whose browser had to be closed.
    async fn close_broken(&self) -> Vec<AgentName> {
        let slots = self.0.lock().clone();
        let checks = slots.into_iter().map(async |(agent, slot)| {
            let running = slot.lock().await.clone().filter(|browser| browser.chromium.is_alive())?;
            self.close_if_broken(running).await.then_some(agent)
        });
        join_all(checks).await.into_iter().flatten().collect()
    }

    pub(super) fn slot(&self, agent: &AgentName) -> Slot {
        self.0.lock().entry(agent.clone()).or_default().clone()
    }
}

pub(super) async fn close_if(
    slot: &mut Option<Arc<AgentBrowser>>,
    is_due: impl FnOnce(&AgentBrowser) -> bool,
) {
    if let Some(browser) = slot.take_if(|browser| is_due(browser)) {
        browser.chromium.close().await;
    }
}

#[expect(clippy::disallowed_methods, reason = "a blank page of tapfirst's own")]
async fn try_a_blank_page(browser: &Browser) -> std::result::Result<(), BrowserError> {
    // INVARIANT: it is a valid address.
    #[allow(clippy::expect_used)]
    let blank = Url::parse("about:blank").expect("an address");
    let window = browser.window(TaskId::random());
    let shown = window.navigate(&blank, Profile::Agent).await;
    window.close().await;
    shown.map(drop)
}

impl AgentBrowser {
    async fn running_in(
        slot: &mut Option<Arc<Self>>,
        engine: &Engine,
        agent: &AgentName,
    ) -> Result<Arc<Self>> {
        engine.sign_in_windows.check_none(agent)?;
        close_if(slot, |browser| !browser.chromium.is_alive()).await;
        Ok(match slot {
            Some(browser) => browser.clone(),
            None => slot.insert(Self::launch(engine, agent).await?).clone(),
        })
    }

    async fn launch(engine: &Engine, agent: &AgentName) -> Result<Arc<Self>> {
        let (profile, downloads) = (engine.profile_of(agent), engine.folder_of(agent));
        std::fs::create_dir_all(&downloads)
            .map_err(|source| EngineError::Folder { path: downloads.clone(), source })?;
        let marks = Mutex::new(engine.store.marks(agent)?.into_iter().collect());
        let (started, ()) =
            tokio::join!(engine.start_chromium(profile, downloads), engine.need_tracker_lists());
        let (chromium, proxy, mut requests) = started?;
        chromium.use_logins(engine.http_sign_ins.for_new_browser(agent));
        let (memories, parking) = (Memories::new(agent.clone(), engine.store.clone()), Parking::default());
        let browser = Arc::new(Self {
            chromium,
            memories,
            parking,
            agent: agent.clone(),
            proxy,
            marks,
            windows: Mutex::default(),
            was_emptied: AtomicBool::new(false),
        });
        let (engine, receiver) = (engine.clone(), Arc::downgrade(&browser));
        tokio::spawn(async move {
            while let Some((held, browser)) = requests.recv().await.zip(receiver.upgrade()) {
                tokio::spawn(request::receive(engine.clone(), browser, held));
            }
        });
        Ok(browser)
    }

    async fn clear_sites(&self, engine: &Engine, sites: &[Site], clearing: Clearing) -> Result<()> {
        for site in sites {
            if clearing == Clearing::Everything {
                engine.http_sign_ins.end(&self.agent, Some(site));
            }
            self.chromium.clear_site(site, clearing).await?;
            self.memories.edit(site, SiteMemory::note_discarded);
            self.memories.keep(site);
            if clearing == Clearing::Everything {
                engine.store.unmark(&self.agent, Some(site), None)?;
                self.marks.lock().retain(|(marked, _)| marked != site);
            }
        }
        Ok(())
    }

    fn is_unused(&self) -> bool {
        self.windows.lock().1 == 0
    }

    /// Why it is gone.
    pub(super) fn fate(&self) -> &'static str {
        match () {
            () if self.was_emptied.load(Ordering::Relaxed) => "was signed out of every site by the owner,",
            () if self.chromium.has_frozen() => "stopped answering",
            () => "crashed",
        }
    }

    pub fn proxy_port(&self) -> u16 {
        self.proxy.address().port()
    }

    pub fn is_marked(&self, site: &Site, mark: Mark) -> bool {
        self.marks.lock().contains(&(site.clone(), mark))
    }

    pub fn mark(&self, engine: &Engine, site: &Site, mark: Mark) {
        if self.marks.lock().insert((site.clone(), mark)) {
            log_failure(engine.store.mark(&self.agent, site, mark));
            engine.publish(crate::Update::Configuration);
        }
    }

    pub(super) fn unmark(&self, engine: &Engine, site: &Site, mark: Mark) {
        if self.marks.lock().remove(&(site.clone(), mark)) {
            log_failure(engine.store.unmark(&self.agent, Some(site), Some(mark)));
            engine.publish(crate::Update::Configuration);
        }
    }
}

impl Screen {
    pub async fn open(slot: &mut Option<Arc<AgentBrowser>>, task: &Task) -> Result<Self> {
        let browser = AgentBrowser::running_in(slot, &task.engine, &task.agent).await?;
        let mut windows = browser.windows.lock();
        *windows = (windows.0 + 1, windows.1 + 1);
        drop(windows);
        Ok(Self {
            window: browser.chromium.window(task.id.clone()),
            browser,
            closed: CancellationToken::new(),
        })
    }

    pub async fn close(self, engine: &Engine) {
        self.window.close().await;
        self.closed.cancel();
        let idle = {
            let mut windows = self.browser.windows.lock();
            windows.1 -= 1;
            (windows.0, 0)
        };
        let (slot, browser) = (engine.browsers.slot(&self.browser.agent), Arc::downgrade(&self.browser));
        tokio::spawn(async move {
            tokio::time::sleep(IDLE).await;
            let unused = |current: &AgentBrowser| {
                std::ptr::eq(browser.as_ptr(), current) && *current.windows.lock() == idle
            };
            close_if(&mut *slot.lock().await, unused).await;
        });
    }
}

impl Engine {
    /// Closes the site's tabs and clears its local data, with whatever it has queued. Its cookies stay.
    pub async fn discard_local_data(&self, _: &Owner, card: &Card, site: Site) -> Result<()> {
        if let Some(live) = self.live_task(&card.task) {
            live.task.tell(format!("The owner cleared the local data of {site}, so its tabs are closed."));
        }
        self.browsers
            .clear_sites(self, &card.agent, std::slice::from_ref(&site), Clearing::LocalData)
            .await?;
        let entry = self.store.append(&card.task, &card.agent, Event::Discarded { site });
        self.publish(crate::Update::Entry(entry.into()));
        Ok(())
    }

    /// Has each browser that no task uses write out its profile. Returns the agents whose browser is in use.
    pub async fn close_idle_browsers(&self) -> Vec<AgentName> {
        let (slots, mut in_use) = (self.browsers.0.lock().clone(), Vec::new());
        for (agent, slot) in slots {
            let mut slot = slot.lock().await;
            close_if(&mut slot, AgentBrowser::is_unused).await;
            in_use.extend(slot.is_some().then_some(agent));
        }
        in_use
    }

    /// Tries the agents' running browsers and a new one, and returns Chromium's path.
    pub async fn check_browser(&self) -> Result<PathBuf> {
        let (path, broken) = tokio::join!(self.try_a_new_browser(), self.browsers.close_broken());
        let (path, names) = (path?, broken.iter().map(AgentName::as_str).collect::<Vec<_>>().join(", "));
        if broken.is_empty() {
            return Ok(path);
        }
        Err(EngineError::Invalid(format!(
            "the browser of agent {names} had stopped answering, and is now closed. Its next step starts a new \
             one. If this keeps happening, check that the machine has free memory"
        )))
    }

    async fn try_a_new_browser(&self) -> Result<PathBuf> {
        let folder = tempfile::tempdir_in(&self.home)
            .map_err(|source| EngineError::Folder { path: self.home.clone(), source })?;
        let (browser, _proxy, _) =
            self.start_chromium(folder.path().join("profile"), folder.path().into()).await?;
        let shown = try_a_blank_page(&browser).await;
        browser.close().await;
        shown.map_err(|_| BrowserError::Launch("it hangs or crashes on a blank page".into()))?;
        Ok(find_chromium(&self.own_search_path())?)
    }

    /// With the proxy that is its only way out, and the requests that arrive there.
    async fn start_chromium(
        &self,
        profile: PathBuf,
        downloads: PathBuf,
    ) -> Result<(Browser, Proxy, Receiver<Held>)> {
        let executable = find_chromium(&self.own_search_path())?;
        let authority = Arc::new(Authority::generate()?);
        let (spki, mask) = (Some(authority.spki()), self.store.mask().clone());
        let (proxy, requests) = Proxy::start(Config {
            authority,
            exceptions: self.certificates.exceptions.clone(),
            spill: self.home.clone(),
            label_header: LABEL_HEADER,
        })?;
        let (download_limits, languages) = (Default::default(), self.settings.read().page_languages());
        let launch = Launch {
            executable,
            profile,
            downloads,
            download_limits,
            proxy: proxy.address(),
            spki,
            languages,
            mask,
        };
        Ok((Browser::launch(launch).await?, proxy, requests))
    }
}

/// A card's picture of the current tab, to be taken if it is awaited.
pub(crate) fn picture_of(window: Window) -> BoxFuture<'static, Option<Picture>> {
    let shot = Screenshot { format: Format::Jpeg, ..Screenshot::default() };
    async move { window.screenshot(shot).await.ok().map(from_browser) }.boxed()
}

pub(crate) fn from_browser(picture: tapfirst_browser::Picture) -> Picture {
    Picture { mime: picture.mime.into(), bytes: picture.bytes }
}

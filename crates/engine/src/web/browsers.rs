//! Each agent's Chromium and its proxy: started on first use, and closed when idle.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use futures_util::future::{BoxFuture, FutureExt, join_all};
use parking_lot::Mutex;
use tapfirst_browser::{
    Browser, BrowserError, LABEL_HEADER, Launch, Picture, Profile, Screenshot, Window, find_chromium,
};
use tapfirst_gate::{AgentName, Site, TaskId};
use tapfirst_proxy::{Authority, Config, Held, Proxy};
use tapfirst_store::{Mark, TaskState};
use tokio::sync::mpsc::Receiver;
use url::Url;

use super::request;
use crate::{Engine, EngineError, engine::log_failure, error::Result, task::Task};

const IDLE: Duration = Duration::from_secs(120);

type Slot = Arc<tokio::sync::Mutex<Option<Arc<AgentBrowser>>>>;

#[derive(Default)]
pub(crate) struct Browsers(Mutex<HashMap<AgentName, Slot>>);

pub(crate) struct AgentBrowser {
    pub chromium: Browser,
    agent: AgentName,
    proxy: Proxy,
    marks: Mutex<HashSet<(Site, Mark)>>,
    /// How many windows have been opened, and how many of them are open.
    windows: Mutex<(u64, u64)>,
}

/// A task's window in its agent's browser.
pub(crate) struct Screen {
    browser: Arc<AgentBrowser>,
    window: Window,
}

impl Browsers {
    pub async fn close(&self, agent: &AgentName) {
        close_if(&mut *self.slot(agent).lock().await, |_| true).await;
    }

    pub async fn close_all(&self) {
        let agents: Vec<AgentName> = self.0.lock().keys().cloned().collect();
        join_all(agents.iter().map(|agent| self.close(agent))).await;
    }

    pub async fn sign_out(&self, engine: &Engine, agent: &AgentName, sites: &[Site]) -> Result<()> {
        let slot = self.slot(agent);
        let mut slot = slot.lock().await;
        let browser = AgentBrowser::running_in(&mut slot, engine, agent).await?;
        let signed_out = browser.sign_out(engine, sites).await;
        close_if(&mut slot, AgentBrowser::is_unused).await;
        signed_out
    }

    fn slot(&self, agent: &AgentName) -> Slot {
        self.0.lock().entry(agent.clone()).or_default().clone()
    }
}

async fn close_if(slot: &mut Option<Arc<AgentBrowser>>, is_due: impl FnOnce(&AgentBrowser) -> bool) {
    if let Some(browser) = slot.take_if(|browser| is_due(browser)) {
        browser.chromium.close().await;
    }
}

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
        let (chromium, proxy, mut requests) = engine.start_chromium(profile, downloads).await?;
        let browser =
            Arc::new(Self { chromium, agent: agent.clone(), proxy, marks, windows: Mutex::default() });
        let (engine, receiver) = (engine.clone(), Arc::downgrade(&browser));
        tokio::spawn(async move {
            while let Some((held, browser)) = requests.recv().await.zip(receiver.upgrade()) {
                tokio::spawn(request::receive(engine.clone(), browser, held));
            }
        });
        Ok(browser)
    }

    async fn sign_out(&self, engine: &Engine, sites: &[Site]) -> Result<()> {
        for site in sites {
            self.chromium.sign_out(site).await?;
            engine.store.unmark(&self.agent, site, Mark::SignedIn)?;
            self.marks.lock().remove(&(site.clone(), Mark::SignedIn));
        }
        Ok(())
    }

    fn is_unused(&self) -> bool {
        self.windows.lock().1 == 0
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
            if mark == Mark::SignedIn {
                engine.publish(crate::Update::Configuration);
            }
        }
    }
}

impl Screen {
    pub async fn close(self, engine: &Engine) {
        self.window.close().await;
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

impl Task {
    pub fn window(&self) -> Option<Window> {
        self.screen.lock().as_ref().map(|screen| screen.window.clone())
    }

    /// A signed-in page is private also if it came from a cache or a service worker, unseen by the proxy.
    pub fn note_signed_in_page(&self) {
        let is_signed_in = self.screen.lock().as_ref().is_some_and(|Screen { browser, window }| {
            window
                .url()
                .as_ref()
                .and_then(Site::of)
                .is_some_and(|site| browser.is_marked(&site, Mark::SignedIn))
        });
        self.standing.lock().private |= is_signed_in;
    }

    /// The task's window, in a new browser if there is none or the last one crashed.
    pub async fn open_window(&self) -> Result<Window> {
        let working = || {
            let screen = self.screen.lock();
            screen
                .as_ref()
                .filter(|screen| screen.browser.chromium.is_alive())
                .map(|screen| screen.window.clone())
        };
        if let Some(window) = working() {
            return Ok(window);
        }
        let slot = self.engine.browsers.slot(&self.agent);
        let mut slot = slot.lock().await;
        if let Some(window) = working() {
            return Ok(window);
        }
        let browser = AgentBrowser::running_in(&mut slot, &self.engine, &self.agent).await?;
        let window = browser.chromium.window(self.id.clone());
        {
            let mut windows = browser.windows.lock();
            *windows = (windows.0 + 1, windows.1 + 1);
        }
        if self.screen.lock().replace(Screen { browser, window: window.clone() }).is_some() {
            self.tell(
                "The browser crashed and was started again. Its tabs are gone: open the page again.".into(),
            );
        }
        self.refresh();
        // A task that has left meanwhile found no screen to close.
        if self.engine.live_task(&self.id).is_none() {
            self.close_screen().await;
        }
        Ok(window)
    }

    /// Chromium lives on after losing the process that starts its pages, but then every new page crashes.
    pub async fn close_browser_if_broken(&self) {
        let Some(used) = self.screen.lock().as_ref().map(|screen| screen.browser.clone()) else { return };
        let (slot, agent) = (self.engine.browsers.slot(&self.agent), self.agent.clone());
        // Apart from the call, so that Stop leaves no blank page open and no browser half closed.
        let check = tokio::spawn(async move {
            if matches!(try_a_blank_page(&used.chromium).await, Err(BrowserError::Crashed)) {
                tracing::warn!("the browser of {agent} can start no page, and is closed");
                close_if(&mut *slot.lock().await, |current| std::ptr::eq(current, &*used)).await;
            }
        });
        check.await.ok();
    }

    /// Pages stay that hold a filled form or a request, or that the owner may be using.
    pub async fn close_idle_pages(&self) {
        let is_in_use = {
            let progress = self.progress.borrow();
            progress.doing == TaskState::Preparing
                || progress.held + progress.cards_waiting > 0
                || progress.needs_owner
                || progress.taken_over
        };
        if is_in_use {
            return;
        }
        // The next call's window would be this one, so it waits here.
        let slot = self.engine.browsers.slot(&self.agent);
        let _closing = slot.lock().await;
        if let Some(page) = self.window().and_then(|window| window.url()) {
            self.tell(format!("Your tabs were closed while you were idle. The last one showed {page}"));
        }
        self.close_screen().await;
    }

    async fn close_screen(&self) {
        let screen = self.screen.lock().take();
        if let Some(screen) = screen {
            self.refresh();
            screen.close(&self.engine).await;
        }
    }
}

impl Engine {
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

    /// Starts a browser in a throw-away profile, and returns its path.
    pub async fn check_browser(&self) -> Result<PathBuf> {
        let folder = tempfile::tempdir_in(&self.home)
            .map_err(|source| EngineError::Folder { path: self.home.clone(), source })?;
        let (browser, _proxy, _) =
            self.start_chromium(folder.path().join("profile"), folder.path().into()).await?;
        let shown = try_a_blank_page(&browser).await;
        browser.close().await;
        shown?;
        Ok(find_chromium()?)
    }

    /// With the proxy that is its only way out, and the requests that arrive there.
    async fn start_chromium(
        &self,
        profile: PathBuf,
        downloads: PathBuf,
    ) -> Result<(Browser, Proxy, Receiver<Held>)> {
        let executable = find_chromium()?;
        let authority = Arc::new(Authority::generate()?);
        let (spki, mask) = (authority.spki(), self.store.mask().clone());
        let (proxy, requests) =
            Proxy::start(Config { authority, spill: self.home.clone(), label_header: LABEL_HEADER })?;
        let launch = Launch { executable, profile, downloads, proxy: proxy.address(), spki, mask };
        Ok((Browser::launch(launch).await?, proxy, requests))
    }
}

/// A card's picture of the current tab, to be taken if it is awaited.
pub(crate) fn picture_of(window: Window) -> BoxFuture<'static, Option<Picture>> {
    async move { window.screenshot(Screenshot { target: None, full_page: false, jpeg: true }).await.ok() }
        .boxed()
}

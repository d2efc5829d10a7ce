//! Each agent's Chromium and its proxy: started on first use, and closed when idle.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures_util::future::{BoxFuture, FutureExt, join_all};
use parking_lot::Mutex;
use tapfirst_browser::{Browser, LABEL_HEADER, Launch, Picture, Screenshot, Window, find_chromium};
use tapfirst_gate::{AgentName, Site};
use tapfirst_proxy::{Authority, Config, Proxy};
use tapfirst_store::Mark;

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
        if let Some(browser) = self.slot(agent).lock().await.take() {
            browser.chromium.close().await;
        }
    }

    pub async fn close_all(&self) {
        let agents: Vec<AgentName> = self.0.lock().keys().cloned().collect();
        join_all(agents.iter().map(|agent| self.close(agent))).await;
    }

    pub async fn sign_out(&self, engine: &Engine, agent: &AgentName, sites: &[Site]) -> Result<()> {
        let slot = self.slot(agent);
        let mut slot = slot.lock().await;
        let browser = AgentBrowser::running_in(&mut slot, engine, agent).await?;
        for site in sites {
            browser.chromium.sign_out(site).await?;
            engine.store.unmark(agent, site, Mark::SignedIn)?;
            browser.marks.lock().remove(&(site.clone(), Mark::SignedIn));
        }
        if let Some(unused) = slot.take_if(|browser| browser.windows.lock().1 == 0) {
            unused.chromium.close().await;
        }
        Ok(())
    }

    fn slot(&self, agent: &AgentName) -> Slot {
        self.0.lock().entry(agent.clone()).or_default().clone()
    }
}

impl AgentBrowser {
    async fn running_in(
        slot: &mut Option<Arc<Self>>,
        engine: &Engine,
        agent: &AgentName,
    ) -> Result<Arc<Self>> {
        if let Some(crashed) = slot.take_if(|browser| !browser.chromium.is_alive()) {
            crashed.chromium.close().await;
        }
        Ok(match slot {
            Some(browser) => browser.clone(),
            None => slot.insert(Self::launch(engine, agent).await?).clone(),
        })
    }

    async fn launch(engine: &Engine, agent: &AgentName) -> Result<Arc<Self>> {
        let executable = find_chromium()?;
        let (profile, downloads) = (engine.profile_of(agent), engine.folder_of(agent));
        std::fs::create_dir_all(&downloads)
            .map_err(|source| EngineError::Folder { path: downloads.clone(), source })?;
        let authority = Arc::new(Authority::generate()?);
        let spki = authority.spki();
        let (proxy, mut requests) =
            Proxy::start(Config { authority, spill: engine.home.clone(), label_header: LABEL_HEADER })?;
        let browser = Arc::new(Self {
            marks: Mutex::new(engine.store.marks(agent)?.into_iter().collect()),
            chromium: Browser::launch(Launch {
                executable,
                profile,
                downloads,
                proxy: proxy.address(),
                spki,
                mask: engine.store.mask().clone(),
            })
            .await?,
            agent: agent.clone(),
            proxy,
            windows: Mutex::default(),
        });
        let (engine, receiver) = (engine.clone(), Arc::downgrade(&browser));
        tokio::spawn(async move {
            while let Some((held, browser)) = requests.recv().await.zip(receiver.upgrade()) {
                tokio::spawn(request::receive(engine.clone(), browser, held));
            }
        });
        Ok(browser)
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
            let mut slot = slot.lock().await;
            let unused = |current: &mut Arc<AgentBrowser>| {
                browser.ptr_eq(&Arc::downgrade(current)) && *current.windows.lock() == idle
            };
            if let Some(browser) = slot.take_if(unused) {
                browser.chromium.close().await;
            }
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
        let mut windows = browser.windows.lock();
        *windows = (windows.0 + 1, windows.1 + 1);
        drop(windows);
        if self.screen.lock().replace(Screen { browser, window: window.clone() }).is_some() {
            self.tell(
                "The browser crashed and was started again. Its tabs are gone: open the page again.".into(),
            );
        }
        self.refresh();
        Ok(window)
    }
}

impl Engine {
    /// Has each browser that no task uses write out its profile. Returns the agents whose browser is in use.
    pub async fn close_idle_browsers(&self) -> Vec<AgentName> {
        let (slots, mut in_use) = (self.browsers.0.lock().clone(), Vec::new());
        for (agent, slot) in slots {
            let mut slot = slot.lock().await;
            if let Some(idle) = slot.take_if(|browser| browser.windows.lock().1 == 0) {
                idle.chromium.close().await;
            }
            in_use.extend(slot.is_some().then_some(agent));
        }
        in_use
    }

    /// Starts a browser in a throw-away profile, and returns its path.
    pub async fn check_browser(&self) -> Result<std::path::PathBuf> {
        let executable = find_chromium()?;
        let folder = tempfile::tempdir_in(&self.home)
            .map_err(|source| EngineError::Folder { path: self.home.clone(), source })?;
        let authority = Arc::new(Authority::generate()?);
        let spki = authority.spki();
        let (proxy, _) =
            Proxy::start(Config { authority, spill: self.home.clone(), label_header: LABEL_HEADER })?;
        let (profile, downloads) = (folder.path().join("profile"), folder.path().into());
        let browser = Browser::launch(Launch {
            executable: executable.clone(),
            profile,
            downloads,
            proxy: proxy.address(),
            spki,
            mask: self.store.mask().clone(),
        })
        .await?;
        let tab = browser.window(tapfirst_gate::TaskId::random()).new_tab().await;
        browser.close().await;
        Ok(tab.map(|_| executable)?)
    }
}

/// A card's picture of the current tab, to be taken if it is awaited.
pub(crate) fn picture_of(window: Window) -> BoxFuture<'static, Option<Picture>> {
    async move { window.screenshot(Screenshot { target: None, full_page: false, jpeg: true }).await.ok() }
        .boxed()
}

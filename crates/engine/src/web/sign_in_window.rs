//! The owner signs an agent in, in a normal window of their own. Meanwhile that agent has no browser.

use std::{collections::BTreeMap, net::SocketAddr, sync::Arc};

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tapfirst_browser::{Display, Opening, OwnersWindow, Trace, find_chromium};
use tapfirst_gate::{AgentName, Owner, Site};
use tapfirst_store::Mark;
use tempfile::TempDir;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;
use url::{Host, Url};
use utoipa::ToSchema;

use super::browsers::close_if;
use crate::{Engine, EngineError, Update, error::Result, live::LiveTask};

/// In the data folder. It holds the windows' profiles, and is no part of a backup.
const PROFILES: &str = ".tmp-sign-in";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SignInWindow {
    pub agent: AgentName,
    pub site: Site,
    #[serde(flatten)]
    pub state: WindowState,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum WindowState {
    Open,
    /// The agent has what the owner left in it, and counts as signed in to these sites.
    Kept {
        sites: Vec<Site>,
    },
    /// The agent got nothing from it.
    Discarded,
    Failed {
        error: String,
    },
}

/// Each agent's latest.
#[derive(Default)]
pub(crate) struct SignInWindows(Mutex<BTreeMap<AgentName, Arc<Latest>>>);

struct Latest {
    shown: watch::Sender<SignInWindow>,
    finish: CancellationToken,
    discard: CancellationToken,
}

impl Latest {
    async fn ended(&self) -> SignInWindow {
        // The sender lives as long as `self`, so this cannot fail.
        self.shown.subscribe().wait_for(|it| !matches!(it.state, WindowState::Open)).await.ok();
        self.shown.borrow().clone()
    }
}

impl SignInWindows {
    fn open_for(&self, agent: &AgentName) -> Option<Arc<Latest>> {
        self.0.lock().get(agent).filter(|it| matches!(it.shown.borrow().state, WindowState::Open)).cloned()
    }

    pub fn check_none(&self, agent: &AgentName) -> Result<()> {
        self.open_for(agent)
            .map_or(Ok(()), |open| Err(EngineError::OwnerSigningIn(open.shown.borrow().site.clone())))
    }

    pub async fn until_none(&self, agent: &AgentName) {
        if let Some(open) = self.open_for(agent) {
            open.ended().await;
        }
    }
}

impl Engine {
    pub fn sign_in_windows(&self) -> Vec<SignInWindow> {
        self.sign_in_windows.0.lock().values().map(|it| it.shown.borrow().clone()).collect()
    }

    /// Returns once it is open. `site` is as the owner gave it, and may be a page's address.
    pub async fn open_sign_in_window(
        &self,
        _: &Owner,
        agent: &AgentName,
        site: &str,
        display: Display,
    ) -> Result<SignInWindow> {
        let agent = self.agent(agent)?.name;
        let (site, url) = self.sign_in_page(site)?;
        if !display.exists() {
            return Err(EngineError::NoDisplay);
        }
        let shown = SignInWindow { agent, site, state: WindowState::Open };
        let (engine, window, (report, opened)) = (self.clone(), shown.clone(), oneshot::channel());
        // Apart from the request, so that a caller who leaves does not leave it half open.
        tokio::spawn(async move {
            let latest = match engine.clear_browser_for(window).await {
                Ok(latest) => latest,
                Err(error) => return drop(report.send(Err(error))),
            };
            let SignInWindow { agent, .. } = latest.shown.borrow().clone();
            match engine.open_window(&agent, url, display).await {
                Ok((window, profile)) => {
                    report.send(Ok(())).ok();
                    let state = engine.attend(&agent, &latest, window).await;
                    drop(profile);
                    let failed = |error: EngineError| WindowState::Failed { error: error.to_string() };
                    engine.end_window(&latest, state.unwrap_or_else(failed));
                }
                Err(error) => {
                    engine.end_window(&latest, WindowState::Discarded);
                    report.send(Err(error)).ok();
                }
            }
        });
        opened.await.map_err(|_| EngineError::NoSignInWindow(shown.agent.clone()))??;
        Ok(shown)
    }

    /// Closes it as the owner would, so that the agent has the sign-in.
    pub async fn finish_sign_in_window(&self, _: &Owner, agent: &AgentName) -> Result<SignInWindow> {
        let latest = self.sign_in_windows.0.lock().get(agent).cloned();
        let latest = latest.ok_or_else(|| EngineError::NoSignInWindow(agent.clone()))?;
        latest.finish.cancel();
        Ok(latest.ended().await)
    }

    /// Closes that of one agent, or all, and keeps nothing of them.
    pub async fn discard_sign_in_windows(&self, agent: Option<&AgentName>) {
        let mut all = self.sign_in_windows.0.lock().clone();
        all.retain(|name, _| agent.is_none_or(|agent| agent == name));
        all.values().for_each(|latest| latest.discard.cancel());
        join_all(all.values().map(|latest| latest.ended())).await;
    }

    /// A power cut leaves them.
    pub(crate) fn remove_sign_in_profiles(&self) {
        std::fs::remove_dir_all(self.home.join(PROFILES)).ok();
    }

    fn sign_in_page(&self, given: &str) -> Result<(Site, Url)> {
        let invalid = |why: &str| EngineError::Invalid(why.into());
        let site: Site = given.parse().map_err(|error| invalid(&format!("{error}")))?;
        let is_local = Site::address_in(given, "http").is_some_and(|url| {
            url.domain().is_none_or(tapfirst_gate::is_private_name) && url.port().is_none_or(|it| it != 443)
        });
        let url = Site::address_in(given, if is_local { "http" } else { "https" })
            .filter(|url| url.scheme().starts_with("http"))
            .ok_or_else(|| invalid("only http and https addresses can be opened"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(invalid("leave the name and password out of the address; save a secret for those"));
        }
        if self.is_own(&url) {
            return Err(invalid("that is tapfirst itself, where no agent is ever signed in"));
        }
        Ok((site, url))
    }

    fn is_own(&self, url: &Url) -> bool {
        let address = match url.host() {
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            Some(Host::Domain(name)) if name.rsplit('.').next() == Some("localhost") => {
                Some([127, 0, 0, 1].into())
            }
            _ => None,
        };
        let address = address.zip(url.port_or_known_default()).map(|(ip, port)| SocketAddr::new(ip, port));
        self.own.read().contains(url, address.as_slice())
    }

    /// Closes the agent's browser. It gets no other until the window has ended.
    async fn clear_browser_for(&self, window: SignInWindow) -> Result<Arc<Latest>> {
        let SignInWindow { agent, site, .. } = window.clone();
        let slot = self.browsers.slot(&agent);
        let mut slot = slot.lock().await;
        if self.sign_in_windows.open_for(&agent).is_some() {
            return Err(EngineError::SignInWindowOpen(agent));
        }
        let mut tasks = self.live_tasks();
        tasks.retain(|live| live.task.agent == agent && live.browsing.window().is_some());
        if let Some((live, how)) = tasks.iter().find_map(|live| Some((live, use_of_browser(live)?))) {
            return Err(EngineError::BrowserInUse(live.task.id.clone(), how));
        }
        let (finish, discard) = Default::default();
        let latest = Arc::new(Latest { shown: watch::Sender::new(window), finish, discard });
        self.sign_in_windows.0.lock().insert(agent, latest.clone());
        self.publish(Update::Configuration);
        for live in tasks {
            live.task.tell(format!("Your tabs were closed for the owner to sign in to {site}."));
            live.browsing.close_screen().await;
        }
        close_if(&mut slot, |_| true).await;
        Ok(latest)
    }

    async fn open_window(
        &self,
        agent: &AgentName,
        url: Url,
        display: Display,
    ) -> Result<(OwnersWindow, TempDir)> {
        let path = self.home.join(PROFILES);
        let profile = std::fs::create_dir_all(&path).and_then(|()| tempfile::tempdir_in(&path));
        let profile = profile.map_err(|source| EngineError::Folder { path, source })?;
        let opening = Opening {
            executable: find_chromium(&self.own_search_path())?,
            agents_profile: self.profile_of(agent),
            profile: profile.path().into(),
            url,
            display,
            languages: self.settings.read().page_languages(),
        };
        Ok((OwnersWindow::open(opening).await?, profile))
    }

    async fn attend(
        &self,
        agent: &AgentName,
        latest: &Latest,
        mut window: OwnersWindow,
    ) -> Result<WindowState> {
        let closed = async {
            if latest.finish.run_until_cancelled(window.closed()).await.is_none() {
                window.close().await;
            }
        };
        if latest.discard.run_until_cancelled(closed).await.is_none() {
            window.discard().await;
            return Ok(WindowState::Discarded);
        }
        // The web app keeps the owner's own sign-in in its storage.
        let remains = window.remains(|url| self.is_own(url)).await?;
        if latest.discard.is_cancelled() {
            return Ok(WindowState::Discarded);
        }
        // First, so that the gate never takes the profile for anonymous where it is not.
        let mut sites = Vec::new();
        for (site, trace) in &remains.sites {
            sites.extend(self.note_trace(agent, site, *trace)?.then(|| site.clone()));
        }
        remains.hand_over().await?;
        Ok(WindowState::Kept { sites })
    }

    /// Returns whether it counts as a sign-in. Nothing that was sent is seen, so what the site keeps must tell.
    fn note_trace(&self, agent: &AgentName, site: &Site, trace: Trace) -> Result<bool> {
        let is_signed_in = trace.was_opened && (trace.has_new_cookies || trace.has_local_data);
        if is_signed_in {
            self.store.mark(agent, site, Mark::SignedIn)?;
            self.store.mark(
                agent,
                site,
                if trace.has_local_data { Mark::HasLocalData } else { Mark::NoLocalData },
            )?;
            self.store.unmark(agent, Some(site), Some(Mark::Lapsed))?;
        } else {
            self.store.mark(agent, site, Mark::MayBeSignedIn)?;
        }
        Ok(is_signed_in)
    }

    fn end_window(&self, latest: &Latest, state: WindowState) {
        let SignInWindow { agent, site, .. } = latest.shown.borrow().clone();
        let is_kept = matches!(state, WindowState::Kept { .. });
        let notice = if is_kept {
            format!("The owner has finished signing in to {site}. Open the page again.")
        } else {
            format!("The owner's sign-in to {site} was broken off. The browser can be used again.")
        };
        let mut tasks = self.live_tasks();
        tasks.retain(|live| live.task.agent == agent);
        for live in &tasks {
            live.task.tell(notice.clone());
        }
        latest.shown.send_modify(|shown| shown.state = state);
        // A request to take over has lost its screen, and this is its answer.
        tasks.iter().for_each(|live| live.task.advance(|progress| progress.wants_take_over = false));
        self.publish(Update::Configuration);
    }
}

/// How the task would suffer from losing its tabs. An outside agent's stay open while it talks to the owner.
fn use_of_browser(live: &LiveTask) -> Option<&'static str> {
    let is_downloading = live.browsing.window().is_some_and(|window| window.is_downloading());
    let (task, progress) = (&live.task, live.task.progress.borrow());
    let is_working = task.source.has_model() && !task.ended.is_cancelled() && !progress.needs_owner;
    match () {
        () if progress.taken_over => Some("you have taken over its screen; hand that back"),
        () if progress.cards_waiting > 0 => Some("a card of it is waiting; answer that"),
        () if is_working || is_downloading || progress.held + progress.sending > 0 => {
            Some("it is at work; wait for it")
        }
        () => None,
    }
}

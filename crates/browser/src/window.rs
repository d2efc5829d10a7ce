//! The tabs of one task: opening pages, moving between them and closing them.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::json;
use tapfirst_classify::{Gesture, Motion};
use tapfirst_gate::TaskId;
use tokio::time::timeout;
use url::Url;

use crate::{
    Login, Observation,
    action::Action,
    browser::Shared,
    cdp::Session,
    error::{BrowserError, Result},
    observe::View,
    state::{FrameId, Health, Navigation, Profile, State, Tab, TabId},
    targets::TAB_LIMIT,
};

/// For what Chromium does by itself, with no page involved.
pub(crate) const BROWSER_LIMIT: Duration = Duration::from_secs(30);
pub(crate) const CLOSE_LIMIT: Duration = Duration::from_secs(5);
const SIDES: std::ops::RangeInclusive<u32> = 100..=4096;

#[derive(Clone)]
pub struct Window {
    pub(crate) shared: Arc<Shared>,
    pub(crate) task: TaskId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CreatedTarget {
    target_id: FrameId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CreatedContext {
    browser_context_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Departed {
    loader_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct History {
    current_index: usize,
    entries: Vec<HistoryEntry>,
}

#[derive(Deserialize)]
struct HistoryEntry {
    id: i64,
    url: String,
}

pub(crate) fn check_scheme(url: &Url) -> Result<()> {
    let allowed = matches!(url.scheme(), "http" | "https") || url.as_str() == "about:blank";
    if allowed { Ok(()) } else { Err(BrowserError::Scheme(url.scheme().into())) }
}

impl Window {
    /// The address of the current tab.
    pub fn url(&self) -> Option<Url> {
        self.shared.state.lock().current(&self.task)?.url()
    }

    /// The current tab, and when the navigation to its page began.
    pub fn current_page(&self) -> Option<(TabId, Instant)> {
        self.shared.state.lock().current(&self.task).map(|tab| (tab.id, tab.document.requested))
    }

    /// Opens the address in the current tab, or in a new one if that has another profile.
    pub async fn navigate(&self, url: &Url, profile: Profile) -> Result<Observation> {
        check_scheme(url)?;
        match self.load(url, profile).await {
            // A tab can be given a process that has just died, through no fault of this page.
            Err(BrowserError::Crashed) => self.load(url, profile).await,
            loaded => loaded,
        }
    }

    async fn load(&self, url: &Url, profile: Profile) -> Result<Observation> {
        self.check_free(&self.shared.state.lock())?;
        self.usable_tab(Some(profile)).await?;
        let mut action = self.attend()?;
        let url = &mut url.clone();
        Login::take_from(url).into_iter().for_each(|login| self.offer_login(url, login));
        let session = action.depart().await?;
        let departure = self.shared.cdp.ask::<Departed>(&session, "Page.navigate", json!({ "url": url }));
        match action.bounded(&session, departure).await {
            Ok(Departed { loader_id: None }) => action.within_document(url)?,
            Err(BrowserError::Loading) => return action.frame("", "", false).await,
            Ok(_) | Err(BrowserError::DialogOpen | BrowserError::PageChanged) => {}
            Err(error) => return Err(error),
        }
        action.observe(View::Arrival, true).await
    }

    pub async fn back(&self) -> Result<Observation> {
        let mut action = self.attend()?;
        let entry = self.shared.earlier_entry(&action.look(|tab| tab.session.clone())?).await?;
        action.depart().await?;
        action.edit(Tab::expect_navigation)?;
        action.send([("Page.navigateToHistoryEntry", json!({ "entryId": entry }))]).await?;
        action.finish(None).await
    }

    pub async fn resize(&self, width: u32, height: u32) -> Result<Observation> {
        if !SIDES.contains(&width) || !SIDES.contains(&height) {
            return Err(BrowserError::OutOfRange("Width and height must be from 100 to 4096 pixels."));
        }
        let mut action = self.act(false)?;
        self.shared.change(|state| {
            state.desk(&self.task).viewport = Some((width, height));
            state.tabs_of(&self.task).for_each(|tab| self.shared.set_viewport(&tab.session, (width, height)));
        });
        action.call::<()>(&action.top().await?, "painted", json!([])).await?;
        action.finish(None).await
    }

    pub async fn list_tabs(&self) -> Result<Observation> {
        match self.attend() {
            Err(BrowserError::NoTab) => Ok(no_tabs()),
            action => action?.frame("", "", true).await,
        }
    }

    pub async fn new_tab(&self) -> Result<Observation> {
        self.check_free(&self.shared.state.lock())?;
        self.open_tab(Profile::Agent).await?;
        self.show_current().await
    }

    /// Tabs count from zero.
    pub async fn select_tab(&self, index: usize) -> Result<Observation> {
        self.shared.change(|state| {
            let id = self.tab_at(state, index)?;
            self.select(state, id);
            Ok::<_, BrowserError>(())
        })?;
        self.show_current().await
    }

    /// Closes a tab, by default the current one.
    pub async fn close_tab(&self, index: Option<usize>) -> Result<Observation> {
        let id = match index {
            Some(index) => self.tab_at(&self.shared.state.lock(), index)?,
            None => self.attend()?.tab,
        };
        self.shared.close_tabs(|tab| tab.id == id).await;
        self.show_current().await
    }

    /// Closes every tab, without asking the pages, and ends their downloads. The window can be used again.
    pub async fn close(&self) {
        let _opening = self.shared.opening.lock().await;
        self.shared.close_tabs(|tab| tab.task.as_ref() == Some(&self.task)).await;
        self.end_downloads().await;
        let mut state = self.shared.state.lock();
        let desk = state.desk(&self.task);
        desk.notes.clear();
        (desk.console, desk.copied, desk.asked_to_print) = Default::default();
        if let Some(context) = desk.empty_context.take() {
            let context = json!({ "browserContextId": context });
            self.shared.cdp.tell(Session::BROWSER, "Target.disposeBrowserContext", context);
        }
    }

    /// The tab operation has happened, so a page that cannot be read is no failure of it.
    async fn show_current(&self) -> Result<Observation> {
        let mut action = match self.attend() {
            Err(BrowserError::NoTab) => return Ok(no_tabs()),
            action => action?,
        };
        match action.observe(View::Arrival, false).await {
            Err(error @ (BrowserError::Held | BrowserError::Crashed | BrowserError::Unreachable { .. })) => {
                action.frame("", &error.to_string(), true).await
            }
            other => other,
        }
    }

    fn tab_at(&self, state: &State, index: usize) -> Result<TabId> {
        self.check_free(state)?;
        state.tabs_of(&self.task).nth(index).map(|tab| tab.id).ok_or(BrowserError::NoSuchTab(index))
    }

    pub(crate) fn select(&self, state: &mut State, id: TabId) {
        state.desk(&self.task).current = Some(id);
        if let Some(tab) = state.tabs.get_mut(&id) {
            tab.used = Instant::now();
            self.shared.cdp.tell(&tab.session, "Page.bringToFront", json!({}));
        }
    }

    /// Makes sure that the current tab can load a page, in this profile if one is given.
    pub(crate) async fn usable_tab(&self, profile: Option<Profile>) -> Result<()> {
        let current =
            self.shared.state.lock().current(&self.task).map(|tab| (tab.id, tab.profile, tab.health));
        match current {
            Some((_, own, Health::Fine)) if profile.is_none_or(|profile| profile == own) => return Ok(()),
            Some((id, _, Health::Hung | Health::Crashed)) => self.shared.close_tabs(|tab| tab.id == id).await,
            _ => {}
        }
        self.open_tab(profile.or(current.map(|(_, own, _)| own)).unwrap_or_default()).await
    }

    pub(crate) async fn open_tab(&self, profile: Profile) -> Result<()> {
        let _opening = self.shared.opening.lock().await;
        let spare = {
            let state = self.shared.state.lock();
            if state.tabs_of(&self.task).count() >= TAB_LIMIT {
                return Err(BrowserError::TooManyTabs(TAB_LIMIT));
            }
            state.tabs.values().find(|tab| tab.is_spare() && profile == Profile::Agent).map(|tab| tab.id)
        };
        let id = match spare {
            Some(id) => id,
            None => timeout(BROWSER_LIMIT, self.create_tab(profile))
                .await
                .map_err(|_| BrowserError::Unresponsive)??,
        };
        self.shared.change(|state| {
            let viewport = state.desk(&self.task).viewport;
            let tab = state.tabs.get_mut(&id).ok_or(BrowserError::NoTab)?;
            (tab.task, tab.profile) = (Some(self.task.clone()), profile);
            if let Some(viewport) = viewport {
                self.shared.set_viewport(&tab.session, viewport);
            }
            self.select(state, id);
            Ok(())
        })
    }

    async fn create_tab(&self, profile: Profile) -> Result<TabId> {
        // In a window of its own a tab is never in the background, where it would not be drawn.
        let mut wanted = serde_json::Map::from_iter([
            ("url".into(), json!("about:blank")),
            ("newWindow".into(), json!(true)),
        ]);
        if profile == Profile::Empty {
            wanted.insert("browserContextId".into(), self.empty_context().await?.into());
        }
        let created: CreatedTarget =
            self.shared.cdp.ask(Session::BROWSER, "Target.createTarget", wanted.into()).await?;
        let attached = self.shared.when(None, |state| state.homes.get(&created.target_id).copied());
        attached.await.ok_or(BrowserError::Exited)
    }

    async fn empty_context(&self) -> Result<String> {
        if let Some(context) = self.shared.state.lock().desk(&self.task).empty_context.clone() {
            return Ok(context);
        }
        let created = self.shared.cdp.ask(Session::BROWSER, "Target.createBrowserContext", json!({}));
        let CreatedContext { browser_context_id: context } = created.await?;
        self.shared.state.lock().desk(&self.task).empty_context = Some(context.clone());
        self.shared.accept_downloads(Some(&context)).await?;
        Ok(context)
    }
}

impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Window").field("task", &self.task).finish_non_exhaustive()
    }
}

fn no_tabs() -> Observation {
    Observation { text: BrowserError::NoTab.to_string(), ..Observation::default() }
}

impl Tab {
    pub(crate) fn expect_navigation(&mut self) {
        if let Some(frame) = self.frames.get_mut(&self.target) {
            frame.navigation = Some(Navigation::Requested(Instant::now()));
        }
    }
}

impl Action<'_> {
    /// Clears the way for leaving the page: ends its dialog, and a navigation that is slow or held.
    pub(crate) async fn depart(&self) -> Result<Session> {
        let session = self.edit(|tab| {
            if tab.dialog.take().is_some() {
                self.shared.cdp.tell(&tab.session, "Page.handleJavaScriptDialog", json!({ "accept": false }));
            }
            tab.holds.iter_mut().for_each(|hold| hold.navigation = false);
            tab.session.clone()
        })?;
        if self.look(|tab| tab.is_stalled(&session))? {
            match self.send([("Page.stopLoading", json!({}))]).await {
                // Chromium refuses while the next page is taking this one's place, and then nothing is left to stop.
                Ok(()) | Err(BrowserError::Protocol { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        // A new tab's process may still be starting. If the page then got another, as an isolated one does,
        // it would load unwatched. This is answered only after all that the tab was told at first.
        if self.look(|tab| tab.previous.is_none())? {
            self.send([("Page.enable", json!({}))]).await?;
        }
        self.begin(false)?;
        self.record(Gesture { motion: Motion::Navigate, ..Gesture::default() })?;
        Ok(session)
    }

    /// Only the fragment changes, which the page may not have heard yet.
    fn within_document(&self, url: &Url) -> Result<()> {
        self.edit(|tab| {
            if tab.document.url.as_deref() != Some(url) {
                tab.expect_navigation();
            }
        })
    }
}

impl Shared {
    /// The id of the history entry before the current one.
    pub async fn earlier_entry(&self, session: &Session) -> Result<i64> {
        let history = timeout(BROWSER_LIMIT, self.cdp.ask(session, "Page.getNavigationHistory", json!({})));
        let History { current_index, entries } = history.await.map_err(|_| BrowserError::Unresponsive)??;
        let entry = current_index.checked_sub(1).and_then(|index| entries.get(index));
        let entry = entry.filter(|entry| Url::parse(&entry.url).is_ok_and(|url| check_scheme(&url).is_ok()));
        entry.map(|entry| entry.id).ok_or(BrowserError::NoHistory)
    }

    pub async fn close_tabs(&self, chosen: impl Fn(&Tab) -> bool) {
        let sessions: Vec<_> = self.change(|state| {
            let ids: Vec<_> = state.tabs.values().filter(|tab| chosen(tab)).map(|tab| tab.id).collect();
            ids.into_iter().filter_map(|id| self.discard(state, id)).collect()
        });
        let gone = |state: &mut State| {
            sessions.iter().all(|session| !state.sessions.contains_key(session)).then_some(())
        };
        self.when(Some(CLOSE_LIMIT), gone).await;
    }
}

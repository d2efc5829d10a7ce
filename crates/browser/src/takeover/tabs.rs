//! The owner's way between tabs and pages.

use std::time::Duration;

use serde_json::json;
use tapfirst_gate::Site;
use tapfirst_secrets::Bound;
use tokio::time::sleep;
use url::Url;

use super::Takeover;
use crate::{
    Login, Profile, Window,
    error::{BrowserError, Result},
    keys::Command,
    state::{Health, State, TabId},
    window::check_scheme,
};

/// A form's request begins a moment after the script that submits it.
const AFTER_DIALOG: Duration = Duration::from_millis(250);

impl Takeover {
    pub(super) async fn navigate(&self, typed: &str) -> Result<()> {
        let mut url = address(typed)?;
        self.window.usable_tab(None).await?;
        if let Some(login) = Login::take_from(&mut url) {
            self.window.shared.state.lock().secrets.learn_login(&login, Bound::Free(Site::of(&url)));
            self.window.offer_login(&url, login);
        }
        self.leave(("Page.navigate", json!({ "url": url }))).await
    }

    pub(super) async fn back(&self) -> Result<()> {
        self.window.usable_tab(None).await?;
        let entry = self.window.shared.earlier_entry(&self.look(|tab| tab.session.clone())?).await?;
        self.leave(("Page.navigateToHistoryEntry", json!({ "entryId": entry }))).await
    }

    /// Chromium would send a form again without asking.
    pub(super) async fn reload(&self, resend: bool) -> Result<()> {
        match self.look(|tab| (tab.health, tab.url(), tab.document.was_posted))? {
            (Health::Hung | Health::Crashed, Some(url), _) => self.navigate(url.as_str()).await,
            (_, _, true) if !resend => Err(BrowserError::WouldResend),
            _ => self.leave(("Page.reload", json!({}))).await,
        }
    }

    pub(super) async fn leave(&self, (method, params): Command) -> Result<()> {
        let had_dialog = self.look(|tab| tab.dialog.is_some())?;
        self.window.shared.change(|state| self.clear_current(state));
        if had_dialog {
            // What the page goes on to do then is not the owner's.
            self.catch_up(sleep(AFTER_DIALOG)).await?;
        }
        self.window.shared.cdp.tell(&self.acts(false)?, method, params);
        Ok(())
    }

    pub(super) async fn new_tab(&self) -> Result<()> {
        self.window.shared.change(|state| self.clear_current(state));
        self.window.open_tab(self.look(|tab| tab.profile).unwrap_or(Profile::Agent)).await
    }

    /// A tab that has closed meanwhile is no error.
    pub(super) fn select_tab(&self, id: TabId) {
        let Window { shared, task } = &self.window;
        shared.change(|state| {
            if state.desk(task).current != Some(id) && state.tabs_of(task).any(|tab| tab.id == id) {
                self.clear_current(state);
                self.window.select(state, id);
            }
        });
    }

    /// A page that the owner typed in may ask first. The last tab makes way for an empty one.
    pub(super) async fn close_tab(&self, id: TabId) -> Result<()> {
        let Window { shared, task } = &self.window;
        let (asking, is_last) = {
            let state = shared.state.lock();
            let Some(tab) = state.tabs_of(task).find(|tab| tab.id == id) else { return Ok(()) };
            let answers = tab.health == Health::Fine && tab.dialog.is_none() && !tab.is_stalled(&tab.session);
            let asks = answers && tab.document.has_owners_work;
            (asks.then(|| tab.session.clone()), state.tabs_of(task).count() == 1)
        };
        if is_last {
            self.new_tab().await?;
        }
        match asking {
            Some(session) => shared.cdp.tell(&session, "Page.close", json!({})),
            None => shared.close_tabs(|tab| tab.id == id).await,
        }
        Ok(())
    }

    /// Dismisses what the current tab asks. A dialog would stop every page in its process.
    fn clear_current(&self, state: &mut State) {
        let Window { shared, task } = &self.window;
        let Some(tab) = state.desk(task).current.and_then(|id| state.tabs.get_mut(&id)) else { return };
        (tab.list, tab.chooser) = (None, None);
        if tab.dialog.take().is_some() {
            shared.cdp.tell(&tab.session, "Page.handleJavaScriptDialog", json!({ "accept": false }));
        }
    }
}

/// An address as people type it.
fn address(typed: &str) -> Result<Url> {
    let typed = typed.trim();
    let whole = if typed.contains("://") || typed == "about:blank" {
        typed.into()
    } else {
        format!("https://{typed}")
    };
    let url = Url::parse(&whole)
        .map_err(|error| BrowserError::Unreachable { url: typed.into(), reason: error.to_string() })?;
    check_scheme(&url).map(|()| url)
}

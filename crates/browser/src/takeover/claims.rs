//! Which requests are the owner's own doing.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::json;
use tapfirst_gate::TaskId;
use tokio::time::timeout;

use crate::{
    browser::Shared,
    state::{State, Tab, TabId},
};

/// How long after the owner's input a request of unknown descent still follows from it.
const REACH: Duration = Duration::from_secs(3);
/// How long after Hand back a slow page may still finish what the owner began, unless the agent acts first.
const HANDOVER: Duration = Duration::from_secs(60);
/// A request can wait this long for its preflight. A socket's message waits for nothing, and has no address.
const REQUEST_LIFE: Duration = Duration::from_secs(60);
const MESSAGE_LIFE: Duration = Duration::from_secs(2);
const MESSAGE: &str = "MESSAGE";
const MOST_KEPT: usize = 256;

/// What the page's hooks say of a request as it is made. See `page/src/claims.ts`.
#[derive(Clone, Deserialize)]
pub(crate) struct Claim {
    /// Otherwise it descends from something that the agent did.
    is_owners: bool,
    method: String,
    url: String,
    #[serde(skip, default = "Instant::now")]
    at: Instant,
}

#[derive(Clone, Default)]
pub(crate) struct Claims(VecDeque<Claim>);

impl Claims {
    pub fn add(&mut self, claim: Claim) {
        self.0.retain(|it| it.at.elapsed() < REQUEST_LIFE);
        if self.0.len() >= MOST_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(claim);
    }

    /// Whether this request is the owner's, if the page has said. It uses up the newest claim, since a form that
    /// was never sent leaves one behind. A form's is for its address without the fields.
    pub fn take(&mut self, method: &str, url: &str, navigates: bool) -> Option<bool> {
        let bare = url.split_once('?').filter(|_| navigates).map_or(url, |(bare, _)| bare);
        let is_it = |it: &Claim| {
            it.method.eq_ignore_ascii_case(method)
                && (it.url == url || it.url == bare)
                && it.at.elapsed() < REQUEST_LIFE
        };
        // Like requests can overtake each other, so beside one of the agent's none is known to be the owner's.
        if self.0.iter().any(|it| is_it(it) && !it.is_owners) {
            self.0.iter_mut().filter(|it| is_it(it)).for_each(|it| it.is_owners = false);
        }
        Some(self.0.remove(self.0.iter().rposition(is_it)?)?.is_owners)
    }

    pub fn take_for_message(&mut self) -> Option<bool> {
        let is_it = |it: &Claim| it.method == MESSAGE && it.at.elapsed() < MESSAGE_LIFE;
        Some(self.0.remove(self.0.iter().position(is_it)?)?.is_owners)
    }
}

impl State {
    pub fn may_be_owners(&self, tab: &Tab) -> bool {
        let desk = tab.task.as_ref().and_then(|task| self.desks.get(task));
        desk.is_some_and(|desk| {
            desk.takeovers > 0 || desk.handed_back.is_some_and(|at| at.elapsed() < HANDOVER)
        })
    }

    /// Whether what the tab sends now is the owner's, given what its page claims.
    pub fn is_owners(&self, tab: &Tab, claim: Option<bool>) -> bool {
        let Some(desk) = tab.task.as_ref().and_then(|task| self.desks.get(task)) else { return false };
        let arrived = tab.previous.as_ref().map(|(_, at)| *at);
        match claim {
            _ if !self.may_be_owners(tab) => false,
            Some(false) => false,
            Some(true) if tab.owner_input.is_some() => true,
            _ if desk.takeovers == 0 => tab.document.by_owner && arrived > desk.handed_back,
            _ => tab.document.by_owner || tab.owner_input.is_some_and(|at| at.elapsed() < REACH),
        }
    }
}

impl Shared {
    /// A socket's message can overtake its claim. A page's answer to a later call cannot.
    pub async fn hear_claims(&self, tab: TabId, patience: Duration) {
        let sessions: Vec<_> = {
            let state = self.state.lock();
            let tab = state.tabs.get(&tab).filter(|tab| state.may_be_owners(tab) && tab.dialog.is_none());
            tab.map(|tab| tab.readers().map(|it| it.session).filter(|it| !tab.is_stalled(it)).collect())
                .unwrap_or_default()
        };
        let answers = sessions.iter().map(|session| self.cdp.run(session, "Runtime.getIsolateId", json!({})));
        timeout(patience, join_all(answers)).await.ok();
    }

    /// Tells the task's pages that the owner drives, and the one tab that their input is about to come.
    pub fn yield_to_owner(&self, state: &mut State, task: &TaskId, input_for: Option<TabId>) {
        for tab in state.tabs.values_mut().filter(|tab| tab.task.as_ref() == Some(task)) {
            let has_input = input_for == Some(tab.id);
            if has_input {
                tab.owner_input = Some(Instant::now());
            }
            tab.document.veiled = false;
            self.tell_frames(tab, "yieldToOwner", json!([has_input]));
        }
    }

    /// A popup in which the owner signs in tells its opener when it moves on or closes, and that then sends.
    pub fn pass_to_opener(&self, state: &mut State, popup: TabId) {
        let is_owners = |tab: &&Tab| state.taken_over(tab) && tab.document.by_owner;
        let popup = state.open_or_closed(popup).filter(is_owners);
        if let Some((task, opener)) = popup.and_then(|tab| tab.task.clone().zip(tab.opener)) {
            self.yield_to_owner(state, &task, Some(opener));
        }
    }
}

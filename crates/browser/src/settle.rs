//! Waiting for what an action started, by events and not by the clock.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;
use tokio::time::timeout;

use crate::{
    action::{ANSWER_LIMIT, Action},
    browser::before,
    error::{BrowserError, Result},
    state::{Loading, Navigation, State, Tab, TabId},
};

/// After this long an action returns, whatever is still loading.
const SETTLE_LIMIT: Duration = Duration::from_secs(5);
/// For a navigation or a new tab that the page asked for to begin.
const START_PATIENCE: Duration = Duration::from_secs(1);
/// For pictures and frames, once the document is there.
const LOAD_PATIENCE: Duration = Duration::from_secs(2);

/// What an action is still waiting for.
enum Busy {
    No,
    Until(Instant),
    /// The owner's answer, however long that takes.
    Held,
}

impl Action<'_> {
    /// Waits until the navigations, requests and short timers that this action started are over.
    pub async fn settle(&mut self) -> Result<()> {
        loop {
            let changed = self.shared.changed.notified();
            let busy = {
                let state = self.shared.state.lock();
                self.tab = self.followed(&state);
                self.busy(&state)?
            };
            match busy {
                Busy::Held => changed.await,
                Busy::Until(deadline) => before(Some(deadline), changed).await,
                Busy::No => match self.drain_timers().await {
                    Ok(true) => return Ok(()),
                    Ok(false) | Err(BrowserError::PageChanged | BrowserError::NoTab) => {}
                    Err(error) => return Err(error),
                },
            }
        }
    }

    /// The action goes along to a popup that it opened, and back from a tab that closed.
    fn followed(&self, state: &State) -> TabId {
        let popup = |tab: &Tab| tab.opener == Some(self.tab) && tab.opened >= self.started;
        let next = state.current(self.task).filter(|tab| popup(tab) || !state.tabs.contains_key(&self.tab));
        next.map_or(self.tab, |tab| tab.id)
    }

    /// When to stop waiting. Each new document has its own allowance, within reason.
    fn limit(&self, state: &State, tab: &Tab) -> Instant {
        let resumed = self.resumed(state, self.started);
        let previous = tab.previous.as_ref().filter(|_| !tab.traffic.keeps_reloading());
        let arrived = previous.map_or(resumed, |(_, at)| resumed.max(*at));
        (arrived + SETTLE_LIMIT).min(resumed + ANSWER_LIMIT)
    }

    fn busy(&self, state: &State) -> Result<Busy> {
        self.check(state)?;
        if self.is_held(state) {
            return Ok(Busy::Held);
        }
        let latest = self.tabs(state).filter_map(|tab| self.busy_until(state, tab));
        let latest = latest.chain(self.holds(state).flatten()).max();
        Ok(latest.filter(|until| *until > Instant::now()).map_or(Busy::No, Busy::Until))
    }

    fn busy_until(&self, state: &State, tab: &Tab) -> Option<Instant> {
        let (resumed, limit) = (self.resumed(state, self.started), self.limit(state, tab));
        if tab.id == self.tab && tab.is_stalled(&tab.session) {
            return Some(resumed + ANSWER_LIMIT);
        }
        let frames = tab.frames.values().filter_map(|frame| match (&frame.navigation, frame.loading) {
            (Some(Navigation::Requested(at)), _) => Some(*at + START_PATIENCE),
            // A frame that the agent sent somewhere is worth more patience than one that came with its page.
            (Some(Navigation::Started { at, .. }), _) if *at >= self.started => {
                Some(if tab.document.touched { limit } else { resumed.max(*at) + LOAD_PATIENCE })
            }
            (_, Some(Loading::Parsing(at))) if frame.parent.is_none() => Some(at + SETTLE_LIMIT),
            (_, Some(Loading::Parsing(at) | Loading::Finishing(at))) => Some(at + LOAD_PATIENCE),
            _ => None,
        });
        let requests = tab.traffic.awaited(self.started).map(|until| until.unwrap_or(limit));
        let downloading =
            state.downloads.values().any(|file| file.tab == tab.id && file.since >= self.started);
        let opening = tab.opening.map(|(at, _)| at + START_PATIENCE);
        let others = [tab.traffic.messages.deadline(), opening, downloading.then_some(limit)];
        frames.chain(requests).chain(others.into_iter().flatten()).max().map(|until| until.min(limit))
    }

    /// Lets every frame run its short timers. Returns whether there is nothing more to wait for.
    async fn drain_timers(&self) -> Result<bool> {
        let (left, stirs, inner) = {
            let mut state = self.shared.state.lock();
            let tab = state.tabs.get(&self.tab).ok_or(BrowserError::NoTab)?;
            let session = tab.session.clone();
            if tab.is_stalled(&session) {
                return self.allowance(&mut state, &session, self.started).map(|_| false);
            }
            let inner: Vec<_> = tab.readers().filter(|reader| reader.frame != tab.target).collect();
            (self.limit(&state, tab).saturating_duration_since(Instant::now()), tab.traffic.stirs, inner)
        };
        if left.is_zero() {
            return Ok(true);
        }
        let limit = json!([left.as_millis()]);
        // The top goes last, since frames tell it what happened in them.
        join_all(inner.iter().map(|reader| timeout(left, self.call::<()>(reader, "settled", limit.clone()))))
            .await;
        self.call::<()>(&self.top().await?, "settled", limit).await?;
        let state = self.shared.state.lock();
        let unstirred = state.tabs.get(&self.tab).is_some_and(|tab| tab.traffic.stirs == stirs);
        Ok(unstirred && self.followed(&state) == self.tab && matches!(self.busy(&state)?, Busy::No))
    }
}

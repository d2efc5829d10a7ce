//! One call of the agent on one tab: what it may wait for, and for how long.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use serde_json::json;
use tapfirst_classify::{Gesture, Motion, Page};
use tapfirst_gate::TaskId;

use crate::{
    Window,
    browser::{Shared, before},
    cdp::Session,
    error::{BrowserError, Result},
    reader::{Facts, Reader},
    state::{Health, Navigation, State, Tab, TabId},
};

/// For the page to answer at all, and for a new page's first byte: before that there is nothing to show.
pub(crate) const ANSWER_LIMIT: Duration = Duration::from_secs(20);
/// For a frame, so that one stuck advertisement does not stop the page from being read.
pub(crate) const FRAME_LIMIT: Duration = Duration::from_secs(5);

pub(crate) struct Action<'w> {
    pub shared: &'w Shared,
    pub task: &'w TaskId,
    pub tab: TabId,
    pub started: Instant,
}

impl Window {
    /// A call on the current tab that leaves the page alone.
    pub(crate) fn attend(&self) -> Result<Action<'_>> {
        let mut state = self.shared.state.lock();
        self.check_free(&state)?;
        let tab = state.current(&self.task).ok_or(BrowserError::NoTab)?.id;
        state.desk(&self.task).actions += 1;
        Ok(Action { shared: &self.shared, task: &self.task, tab, started: Instant::now() })
    }

    /// A call on the current tab whose effects will be waited for.
    pub(crate) fn act(&self, pressing: bool) -> Result<Action<'_>> {
        let action = self.attend()?;
        action.check(&self.shared.state.lock())?;
        action.begin(pressing)?;
        Ok(action)
    }

    pub(crate) fn check_free(&self, state: &State) -> Result<()> {
        match state.desks.get(&self.task) {
            _ if state.exited => Err(BrowserError::Exited),
            Some(desk) if desk.takeovers > 0 => Err(BrowserError::TakenOver),
            _ => Ok(()),
        }
    }
}

impl Drop for Action<'_> {
    fn drop(&mut self) {
        self.shared.state.lock().desk(self.task).actions -= 1;
    }
}

impl Action<'_> {
    pub fn look<T>(&self, look: impl FnOnce(&Tab) -> T) -> Result<T> {
        self.edit(|tab| look(tab))
    }

    pub fn edit<T>(&self, edit: impl FnOnce(&mut Tab) -> T) -> Result<T> {
        self.shared.state.lock().tabs.get_mut(&self.tab).map(edit).ok_or(BrowserError::NoTab)
    }

    /// Comes before any input. A held action outlasts a take-over, but more of its input would pass as the owner's.
    fn take_turn(&self) -> Result<()> {
        let mut state = self.shared.state.lock();
        let desk = state.desk(self.task);
        if desk.takeovers > 0 {
            return Err(BrowserError::TakenOver);
        }
        // From here on, nothing in the task's tabs is the owner's doing.
        desk.handed_back = None;
        Ok(())
    }

    /// With `pressing`, every frame swallows the next press unless it is then told to expect it.
    pub fn begin(&self, pressing: bool) -> Result<()> {
        self.take_turn()?;
        self.edit(|tab| {
            tab.used = Instant::now();
            tab.traffic.begin_action(self.started);
            (tab.chooser, tab.missed, tab.owner_input) = (None, None, None);
            (tab.document.by_owner, tab.passkey) = (false, None);
            let number = tab.gestures.begin_action();
            self.shared.tell_frames(tab, "begin", json!([pressing, number]));
        })
    }

    /// Records what was read as the tab's last gesture. Call it before the input is sent.
    pub async fn perform(&self, motion: Motion, reader: &Reader, facts: Facts) -> Result<()> {
        self.take_turn()?;
        let Facts { control, mut page, element } = facts;
        if motion != Motion::Hover {
            self.keep_out_of_challenge(reader, element)?;
        }
        if self.look(|tab| tab.target != reader.frame)? {
            let top: Page = self.call(&self.top().await?, "page", json!([])).await?;
            page = Page {
                inputs: [top.inputs, page.inputs].concat(),
                frames: [top.frames, page.frames].concat(),
                prices: [top.prices, page.prices].concat(),
                rows: [top.rows, page.rows].concat(),
                ..top
            };
        }
        // The card's picture may be taken when the page can no longer be asked.
        if self.may_show_secret() {
            self.veil().await?;
        }
        self.record(Gesture { motion, control, page })
    }

    pub fn record(&self, gesture: Gesture) -> Result<()> {
        self.edit(|tab| tab.gestures.record(gesture))
    }

    pub fn touch(&self) -> Result<()> {
        self.edit(|tab| tab.document.touched = true)
    }

    /// The tab and the popups that were opened during this action, and the opener if the tab is one of them.
    pub fn tabs<'s>(&'s self, state: &'s State) -> impl Iterator<Item = &'s Tab> {
        let is_popup = |tab: &&Tab| tab.opened >= self.started && tab.opener.is_some();
        let opener = state.tabs.get(&self.tab).filter(is_popup).and_then(|popup| popup.opener);
        state
            .tabs_of(self.task)
            .filter(move |tab| tab.id == self.tab || is_popup(tab) || Some(tab.id) == opener)
    }

    pub fn is_held(&self, state: &State) -> bool {
        self.holds(state).any(|lapses| lapses.is_none())
    }

    /// For each of the action's holds, when it is no longer worth waiting for.
    pub fn holds<'s>(&'s self, state: &'s State) -> impl Iterator<Item = Option<Instant>> {
        self.tabs(state).flat_map(|tab| {
            let own = tab.holds.iter().filter(|hold| hold.since >= self.started);
            own.map(|hold| hold.lapses(&tab.traffic))
        })
    }

    /// Limits count from here: the given time, or the release of a hold after it.
    pub fn resumed(&self, state: &State, since: Instant) -> Instant {
        self.tabs(state).filter_map(|tab| tab.released).fold(since, Instant::max)
    }

    /// Why the page cannot be used, if it cannot.
    pub fn check(&self, state: &State) -> Result<()> {
        let tab = state.tabs.get(&self.tab);
        let tab = tab.ok_or(if state.exited { BrowserError::Exited } else { BrowserError::NoTab })?;
        match tab {
            _ if state.exited => Err(BrowserError::Exited),
            _ if tab.health == Health::Crashed => Err(BrowserError::Crashed),
            _ if state.taken_over(tab) && !self.is_held(state) => Err(BrowserError::TakenOver),
            _ if tab.dialog.is_some() => Err(BrowserError::DialogOpen),
            _ => self.check_not_held(tab, &tab.session),
        }
    }

    fn check_not_held(&self, tab: &Tab, session: &Session) -> Result<()> {
        let earlier = tab.holds.iter().any(|hold| hold.navigation && hold.since < self.started);
        if earlier && tab.is_stalled(session) { Err(BrowserError::Held) } else { Ok(()) }
    }

    /// Waits for a call to a session, unless it turns out that it would never return.
    pub async fn bounded<T>(&self, session: &Session, call: impl Future<Output = Result<T>>) -> Result<T> {
        let (mut call, since) = (pin!(call), Instant::now());
        loop {
            let changed = self.shared.changed.notified();
            let deadline = self.allowance(&mut self.shared.state.lock(), session, since)?;
            tokio::select! {
                biased;
                result = &mut call => return result.map_err(|error| self.explain(error)),
                () = before(deadline, changed) => {}
            }
        }
    }

    /// A call that failed because its tab crashed or closed says so.
    fn explain(&self, error: BrowserError) -> BrowserError {
        self.check(&self.shared.state.lock()).err().unwrap_or(error)
    }

    pub fn allowance(&self, state: &mut State, session: &Session, since: Instant) -> Result<Option<Instant>> {
        self.check(state)?;
        let deadline = (!self.is_held(state)).then(|| self.resumed(state, since) + ANSWER_LIMIT);
        let tab = state.tabs.get_mut(&self.tab).ok_or(BrowserError::NoTab)?;
        self.check_not_held(tab, session)?;
        match tab.navigation() {
            _ if deadline.is_none_or(|deadline| Instant::now() < deadline) => Ok(deadline),
            _ if !tab.holds.is_empty() => Err(BrowserError::Held),
            Some(Navigation::Started { arrival: None, .. }) => Err(BrowserError::Loading),
            _ => {
                tab.health = Health::Hung;
                self.shared.cdp.tell(session, "Runtime.terminateExecution", json!({}));
                Err(BrowserError::Unresponsive)
            }
        }
    }

    /// Sends commands to the tab, all at once, and waits until the page has taken the last.
    pub async fn send(
        &self,
        commands: impl IntoIterator<Item = (&'static str, serde_json::Value)>,
    ) -> Result<()> {
        let session = self.look(|tab| tab.session.clone())?;
        self.check(&self.shared.state.lock())?;
        self.take_turn()?;
        let sent: Vec<_> = commands
            .into_iter()
            .map(|(method, params)| self.shared.cdp.run(&session, method, params))
            .collect();
        match self.bounded(&session, async { join_all(sent).await.into_iter().collect() }).await {
            // These are the input's effects, which the observation will show.
            Err(BrowserError::DialogOpen | BrowserError::NoTab | BrowserError::PageChanged) => Ok(()),
            other => other,
        }
    }
}

//! One call of the agent on one tab: what it may wait for, and for how long.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use serde_json::json;
use tapfirst_classify::{Gesture, Motion, Page};
use tapfirst_gate::TaskId;
use tokio::time::timeout;

use crate::{
    Window,
    browser::{Shared, before},
    cdp::Session,
    error::{BrowserError, Result},
    label::Performed,
    reader::{Facts, Reader},
    state::{Health, Loading, Navigation, State, Tab, TabId, serial},
};

/// After this long an action returns whatever is still loading.
const SETTLE_LIMIT: Duration = Duration::from_secs(5);
/// For the page to answer at all, and for a new page's first byte: before that there is nothing to show.
const ANSWER_LIMIT: Duration = Duration::from_secs(20);
/// For a navigation or a new tab that the page asked for to begin.
const START_PATIENCE: Duration = Duration::from_secs(1);
/// For pictures and frames, once the document is there.
const LOAD_PATIENCE: Duration = Duration::from_secs(2);
/// For a frame, so that one stuck advertisement does not stop the page from being read.
pub(crate) const FRAME_LIMIT: Duration = Duration::from_secs(5);

pub(crate) struct Action<'w> {
    pub shared: &'w Shared,
    pub task: &'w TaskId,
    pub tab: TabId,
    pub started: Instant,
}

/// What an action is still waiting for.
enum Busy {
    No,
    Until(Instant),
    /// The owner's answer, however long that takes.
    Held,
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

    /// With `pressing`, every frame swallows the next press unless it is then told to expect it.
    pub fn begin(&self, pressing: bool) -> Result<()> {
        self.edit(|tab| {
            tab.used = Instant::now();
            tab.traffic.begin_action(self.started);
            (tab.chooser, tab.missed, tab.owner_input) = (None, None, None);
            tab.document.by_owner = false;
            self.shared.tell_frames(tab, "begin", json!([pressing]));
        })
    }

    /// Records what was read as the tab's last gesture. Call it before the input is sent.
    pub async fn perform(&self, motion: Motion, reader: &Reader, facts: Facts) -> Result<()> {
        let Facts { control, mut page } = facts;
        if self.look(|tab| tab.target != reader.frame)? {
            let top: Page = self.call(&self.top().await?, "page", json!([])).await?;
            page = Page {
                inputs: [top.inputs, page.inputs].concat(),
                frames: [top.frames, page.frames].concat(),
                prices: [top.prices, page.prices].concat(),
                ..top
            };
        }
        // The card's picture may be taken when the page can no longer be asked.
        self.veil().await?;
        self.record(Gesture { motion, control, page })
    }

    pub fn record(&self, gesture: Gesture) -> Result<()> {
        let gesture = self.shared.state.lock().secrets.mask_all(gesture);
        self.edit(|tab| tab.gesture = Some(Arc::new(Performed { id: serial(), at: Instant::now(), gesture })))
    }

    pub fn touch(&self) -> Result<()> {
        self.edit(|tab| tab.document.touched = true)
    }

    /// The tab and the popups that it opened during this action.
    fn tabs<'s>(&self, state: &'s State) -> impl Iterator<Item = &'s Tab> {
        let related = |tab: &&Tab| {
            let popup = tab.opened >= self.started && tab.opener.is_some();
            let opener = state
                .tabs
                .get(&self.tab)
                .is_some_and(|own| own.opened >= self.started && own.opener == Some(tab.id));
            tab.task.as_ref() == Some(self.task) && (tab.id == self.tab || popup || opener)
        };
        state.tabs.values().filter(related).collect::<Vec<_>>().into_iter()
    }

    fn is_held(&self, state: &State) -> bool {
        self.tabs(state).flat_map(|tab| &tab.holds).any(|hold| hold.since >= self.started)
    }

    /// Limits count from here: the given time, or the release of a hold after it.
    fn resumed(&self, state: &State, since: Instant) -> Instant {
        self.tabs(state).filter_map(|tab| tab.released).fold(since, Instant::max)
    }

    /// Why the page cannot be used, if it cannot.
    fn check(&self, state: &State) -> Result<()> {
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

    fn allowance(&self, state: &mut State, session: &Session, since: Instant) -> Result<Option<Instant>> {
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

    /// Goes along to a popup that this action opened, or back from a tab that closed.
    fn follow(&mut self) -> Result<()> {
        let state = self.shared.state.lock();
        let current = state.current(self.task);
        if let Some(popup) = current.filter(|tab| tab.opener == Some(self.tab) && tab.opened >= self.started)
        {
            self.tab = popup.id;
        } else if !state.tabs.contains_key(&self.tab) && !state.exited {
            self.tab = current.ok_or(BrowserError::NoTab)?.id;
        }
        Ok(())
    }

    fn busy(&self, state: &State) -> Result<Busy> {
        self.check(state)?;
        if self.is_held(state) {
            return Ok(Busy::Held);
        }
        let resumed = self.resumed(state, self.started);
        let mut waits = Vec::new();
        for tab in self.tabs(state) {
            let arrived = tab.previous.as_ref().map_or(resumed, |(_, at)| resumed.max(*at));
            // Each new document has its own allowance, within reason.
            let limit = (arrived + SETTLE_LIMIT).min(resumed + ANSWER_LIMIT);
            let requests = tab.traffic.awaited(self.started).map(|until| until.unwrap_or(limit));
            let downloads =
                state.downloads.values().filter(|file| file.tab == tab.id && file.since >= self.started);
            let others = [tab.traffic.message_wait(), tab.opening.map(|(at, _)| at + START_PATIENCE)];
            let all = requests.chain(downloads.map(|_| limit)).chain(others.into_iter().flatten());
            waits.extend(all.chain(self.loading_waits(tab, resumed, limit)).map(|until| until.min(limit)));
            if let Some(Navigation::Started { .. }) = tab.navigation().filter(|_| tab.id == self.tab) {
                waits.push(resumed + ANSWER_LIMIT);
            }
        }
        Ok(waits.into_iter().max().filter(|until| *until > Instant::now()).map_or(Busy::No, Busy::Until))
    }

    fn loading_waits(&self, tab: &Tab, resumed: Instant, limit: Instant) -> impl Iterator<Item = Instant> {
        tab.frames.values().filter_map(move |frame| match (&frame.navigation, frame.loading) {
            (Some(Navigation::Requested(at)), _) => Some(*at + START_PATIENCE),
            (Some(Navigation::Started { at, .. }), _) if *at >= self.started => {
                Some(resumed.max(*at) + LOAD_PATIENCE)
            }
            (_, Some(Loading::Parsing(at))) if frame.parent.is_none() => Some(limit.min(at + SETTLE_LIMIT)),
            (_, Some(Loading::Parsing(at) | Loading::Finishing(at))) => Some(at + LOAD_PATIENCE),
            _ => None,
        })
    }

    /// Waits until the navigations, requests and short timers that this action started are over.
    pub async fn settle(&mut self) -> Result<()> {
        loop {
            let changed = self.shared.changed.notified();
            self.follow()?;
            let busy = self.busy(&self.shared.state.lock())?;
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

    /// Lets every frame run its short timers. Returns whether there is nothing more to wait for.
    async fn drain_timers(&self) -> Result<bool> {
        let (left, stirs, readers) = {
            let mut state = self.shared.state.lock();
            let resumed = self.resumed(&state, self.started);
            let tab = state.tabs.get(&self.tab).ok_or(BrowserError::NoTab)?;
            let session = tab.session.clone();
            if tab.is_stalled(&session) {
                return self.allowance(&mut state, &session, self.started).map(|_| false);
            }
            let left = (resumed + SETTLE_LIMIT).saturating_duration_since(Instant::now());
            let inner: Vec<_> = tab.readers().filter(|reader| reader.frame != tab.target).collect();
            (left, tab.traffic.stirs, inner)
        };
        if left.is_zero() {
            return Ok(true);
        }
        let limit = json!([left.as_millis()]);
        // The top goes last, since frames tell it what happened in them.
        join_all(
            readers.iter().map(|reader| timeout(left, self.call::<()>(reader, "settled", limit.clone()))),
        )
        .await;
        self.call::<()>(&self.top().await?, "settled", limit).await?;
        let state = self.shared.state.lock();
        let unstirred = state.tabs.get(&self.tab).is_some_and(|tab| tab.traffic.stirs == stirs);
        Ok(unstirred
            && matches!(self.busy(&state)?, Busy::No)
            && state.current(self.task).is_none_or(|tab| {
                tab.id == self.tab || tab.opener != Some(self.tab) || tab.opened < self.started
            }))
    }
}

//! Writes that a page makes by itself wait here, unsent and with no card, until the agent asks or the page goes.

use std::{pin::pin, sync::Arc};

use parking_lot::Mutex;
use tapfirst_browser::{BrowserError, Hold, Label, Observation, Performed, quote};
use tapfirst_classify::{Change, may_send};
use tapfirst_gate::{Digest, TaskId};
use tapfirst_store::{ActionSummary, Event};
use tokio::sync::oneshot;

use super::{
    Browsing,
    press::Write,
    sender::Sender,
    traffic::Fate,
    write::{Cleared, Outgoing},
};
use crate::door::Withheld;

/// Each can keep a connection open, of which Chromium has few to a proxy. Past these numbers the oldest fails,
/// so that other requests are never kept waiting.
const MOST: usize = 24;
const MOST_FOR_OTHER_SITES: usize = 8;
const MOST_NAMED: usize = 3;
const LONGEST_NAME: usize = 80;
const MOST_TOLD: usize = 1_000;

/// Of one browser, oldest first.
#[derive(Default)]
pub(super) struct Parking(Mutex<Vec<Parked>>);

struct Parked {
    label: Label,
    name: String,
    likeness: Digest,
    is_for_other_site: bool,
    /// Its values, if it may be an app's queue of edits, of which the app sends one at a time.
    as_queue: Option<Change>,
    wake: oneshot::Sender<Hold>,
}

impl Parked {
    fn is_of(&self, task: &TaskId) -> bool {
        self.label.task.as_ref() == Some(task)
    }
}

impl Parking {
    fn add(&self, new: Parked) {
        let mut all = self.0.lock();
        let is_twin =
            |old: &Parked| (old.likeness, old.label.document_id) == (new.likeness, new.label.document_id);
        all.retain(|old| !old.wake.is_closed() && !is_twin(old));
        let mut make_room = |most: usize, competes: &dyn Fn(&Parked) -> bool| {
            if let Some(oldest) =
                all.iter().position(competes).filter(|_| all.iter().filter(|it| competes(it)).count() >= most)
            {
                all.remove(oldest);
            }
        };
        make_room(MOST_FOR_OTHER_SITES, &|old| new.is_for_other_site && old.is_for_other_site);
        make_room(MOST, &|_| true);
        all.push(new);
    }
}

impl Sender {
    /// Takes the write through the door anew if the agent asks about it.
    pub async fn park(
        &self,
        outgoing: &Outgoing<'_>,
        change: Change,
        abandoned: impl Future<Output = ()> + Send,
    ) -> Result<Cleared, Withheld> {
        let (browser, task) = (self.browser.as_ref().ok_or(Withheld::Parked)?, &self.live.task);
        let operation = [&change.operation.request].into_iter().chain(&change.operation.calls);
        let name = operation.map(String::as_str).collect::<Vec<_>>().join(" ");
        let (wake, woken) = oneshot::channel();
        let is_pending = browser.memories.of(&self.home()).queued || change.resemblance.is_any();
        let may_be_queue = self.home() == self.site && (is_pending || !change.legible);
        let queued_before = self.live.browsing.visits.lock().last_queuing;
        browser.parking.add(Parked {
            label: self.label.clone(),
            name: name.clone(),
            likeness: change.likeness,
            is_for_other_site: self.home() != self.site,
            as_queue: may_be_queue.then(|| change.clone()),
            wake,
        });
        self.announce(self.engine().subject_of(&name));
        self.meets(Fate::Parked);
        self.label.park();

        let mut abandoned = pin!(abandoned);
        let hold = tokio::select! {
            hold = woken => hold.ok(),
            () = &mut abandoned => None,
            () = task.ended.cancelled() => None,
        };
        self.meets(Fate::AtDoor);
        let write =
            Write { change, excuse: None, is_unprompted: false, hold: Some(hold.ok_or(Withheld::Parked)?) };
        // With no gesture to tell them apart, all that the agent asks about shares one card.
        let asked = Self { label: self.label.clone().without_gesture(), ..self.clone() };
        let cleared = asked.clear_bytes(outgoing, Some(write), abandoned).await;
        // It cannot hold what was done after it was parked.
        if self.live.browsing.visits.lock().last_queuing != queued_before {
            self.edit_memory(|memory| memory.queued = true);
        }
        cleared
    }

    /// Once for each page and operation, however often the page tries.
    fn announce(&self, name: String) {
        let mut visits = self.live.browsing.visits.lock();
        if visits.parked.len() > MOST_TOLD {
            visits.parked.clear();
        }
        if visits.parked.insert((self.label.document_id, name.clone())) {
            visits.newly_parked.push((self.label.document_id, name.clone()));
            let act = ActionSummary { subject: Some(name.clone()), ..ActionSummary::on(&self.site, name) };
            self.live.task.journal(Event::Parked { act });
        }
    }
}

impl Browsing {
    /// Drops what pages that have gone had parked, and tells the agent what is new on the others.
    pub(super) fn review_parking(&self) {
        let Some((browser, window)) = self.browser().zip(self.window()) else { return };
        let documents = window.documents();
        browser
            .parking
            .0
            .lock()
            .retain(|it| !it.is_of(&self.task.id) || documents.contains(&it.label.document_id));
        let mut new = std::mem::take(&mut self.visits.lock().newly_parked);
        new.retain(|(document, _)| documents.contains(document));
        if new.is_empty() {
            return;
        }
        let short = |name: &str| quote(&name.chars().take(LONGEST_NAME).collect::<String>());
        let mut names: Vec<_> = new.iter().take(MOST_NAMED).map(|(_, name)| short(name)).collect();
        names.extend((new.len() > MOST_NAMED).then(|| format!("{} more", new.len() - MOST_NAMED)));
        self.task.tell(format!(
            "Parked: {}. Use ask_about_parked only if the page lacks something.",
            names.join(", ")
        ));
    }

    /// A press that was to send what the agent typed has sent nothing, and a parked write may be in its way. One that
    /// holds that text is the press's own, and gets its card. Any other fails, so that the app sends anew.
    pub async fn clear_way_for_press(&self) -> Result<Option<Observation>, BrowserError> {
        let Some((browser, window)) = self.browser().zip(self.window()) else { return Ok(None) };
        let is_silent = |it: &Arc<Performed>| {
            self.press.borrow().is_none_or(|(id, _)| id != it.id) && may_send(&it.gesture)
        };
        if browser.parking.0.lock().is_empty() || !window.gesture().as_ref().is_some_and(is_silent) {
            return Ok(None);
        }
        let (typed, spent) = (self.door.standing.lock().provenance.typed(), self.visits.lock().spent.clone());
        let unsent: Vec<_> = typed.iter().filter(|text| !spent.contains(text)).collect();
        let current = window.documents().first().copied();
        let is_queue = |it: &Parked| {
            Some(it.label.document_id) == current && it.as_queue.is_some() && !unsent.is_empty()
        };
        let holds_it =
            |it: &Parked| it.as_queue.iter().any(|change| unsent.iter().any(|text| change.holds(text)));
        browser.parking.0.lock().retain(|it| !is_queue(it) || holds_it(it));
        self.unpark(is_queue).await
    }

    /// `None` if the current page has nothing parked whose name holds these words.
    pub async fn ask_about_parked(&self, words: &str) -> Result<Option<Observation>, BrowserError> {
        let words = words.trim().trim_matches('"').to_lowercase();
        self.unpark(|parked| parked.name.to_lowercase().contains(&words)).await
    }

    async fn unpark(&self, is_meant: impl Fn(&Parked) -> bool) -> Result<Option<Observation>, BrowserError> {
        let Some((browser, window)) = self.browser().zip(self.window()) else { return Ok(None) };
        let current = window.documents().first().copied();
        let is_due =
            |it: &Parked| Some(it.label.document_id) == current && !it.wake.is_closed() && is_meant(it);
        if !browser.parking.0.lock().iter().any(is_due) {
            return Ok(None);
        }
        let unpark = || {
            for parked in browser.parking.0.lock().extract_if(.., |it| is_due(it)) {
                self.visits.lock().parked.remove(&(parked.label.document_id, parked.name));
                parked.wake.send(parked.label.hold()).ok();
            }
        };
        window.await_unparked(unpark).await.map(Some)
    }
}

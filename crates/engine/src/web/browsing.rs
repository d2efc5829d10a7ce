//! One task's side of its agent's browser: its window, and what it has seen there.

use std::sync::Arc;

use parking_lot::Mutex;
use tapfirst_browser::{BrowserError, Item, Observation, Window};
use tapfirst_classify::{Control, is_search_box};
use tapfirst_gate::{Observed, Site};
use tapfirst_store::{Barrier, Mark, TaskState};
use tokio_util::sync::CancellationToken;

use super::{
    browsers::{AgentBrowser, Screen},
    press::LatestPress,
    traffic::Traffic,
    visits::Visits,
};
use crate::{computer::Computer, door::Door, error::Result, task::Task};

pub(crate) struct Browsing {
    pub task: Arc<Task>,
    pub door: Arc<Door>,
    pub computer: Arc<Computer>,
    pub traffic: Traffic,
    pub(super) visits: Mutex<Visits>,
    pub(super) press: LatestPress,
    /// The one that the owner was asked about, for as long as it stands.
    pub(super) barrier: Mutex<Option<Barrier>>,
    /// Held while a receipt's picture is taken, so that the page stays as it is.
    pub(super) taking_receipt: Arc<tokio::sync::Mutex<()>>,
    screen: Mutex<Option<Screen>>,
}

impl Browsing {
    pub fn new(computer: Arc<Computer>) -> Arc<Self> {
        Arc::new(Self {
            task: computer.task.clone(),
            door: computer.door.clone(),
            computer,
            traffic: Traffic::default(),
            visits: Mutex::default(),
            press: LatestPress::default(),
            barrier: Mutex::default(),
            taking_receipt: Arc::default(),
            screen: Mutex::default(),
        })
    }

    pub fn take_over_from(&self, earlier: &Self) {
        *self.visits.lock() = std::mem::take(&mut earlier.visits.lock());
        self.show(earlier.screen.lock().take());
    }

    pub fn window(&self) -> Option<Window> {
        self.screen.lock().as_ref().map(|screen| screen.window.clone())
    }

    pub(super) fn browser(&self) -> Option<Arc<AgentBrowser>> {
        self.screen.lock().as_ref().map(|screen| screen.browser.clone())
    }

    pub(super) fn screen_closed(&self) -> Option<CancellationToken> {
        self.screen.lock().as_ref().map(|screen| screen.closed.clone())
    }

    /// Text in a search box says nothing to anyone, until it is typed somewhere else.
    pub fn types(&self, text: &str, field: &Control) {
        self.door.observe(Observed::AgentTyped(text));
        self.visits.lock().set_spent(text, is_search_box(field));
    }

    /// Returns the screen that it had.
    fn show(&self, screen: Option<Screen>) -> Option<Screen> {
        let has_screen = screen.is_some();
        let earlier = std::mem::replace(&mut *self.screen.lock(), screen);
        if has_screen || earlier.is_some() {
            self.task.advance(|progress| progress.has_screen = has_screen);
        }
        earlier
    }

    /// The agent is about to do something. A checkout covers only what its page sends by itself.
    pub async fn agent_acts(&self) {
        self.finish_receipt().await;
        self.door.standing.lock().leases.end_checkout();
        if self.visits.lock().signing_in.is_outlasted() {
            self.end_sign_in();
        }
    }

    /// Takes in what the page shows. `after_input` says that the agent has just typed or pressed a key.
    pub async fn observe(self: &Arc<Self>, seen: &Observation, after_input: bool) {
        self.read_back(seen).await;
        self.remember_site(seen).await;
        self.review_sign_in(seen).await;
        self.review_parking();
        let site = seen.url.as_ref().and_then(Site::of);
        let source = site.as_ref().map_or("a page", Site::as_str);
        let mut visits = self.visits.lock();
        // However a field's text was put together, it is the agent's.
        let is_edited = |item: &&Item| {
            let earlier = visits.seen().find(|earlier| earlier.reference == item.reference);
            earlier.is_none_or(|earlier| earlier.value != item.value)
        };
        seen.items
            .iter()
            .filter(|item| after_input && !item.value.is_empty())
            .filter(is_edited)
            .for_each(|item| self.door.observe(Observed::AgentSent(&item.value)));
        let texts = seen.items.iter().flat_map(|item| [&item.words, &item.url, &item.value]);
        let texts = [&seen.title].into_iter().chain(texts).filter(|text| !text.is_empty());
        self.door
            .observe(Observed::Said { source, text: &texts.flat_map(|it| [it, "\n"]).collect::<String>() });
        seen.url.iter().for_each(|url| self.door.observe(Observed::Linked { source, url }));
        visits.sees(seen.items.clone());
    }

    /// What the latest observation showed.
    pub fn latest_items(&self) -> Vec<Item> {
        self.visits.lock().latest.front().cloned().unwrap_or_default()
    }

    /// The role and name of an element in the latest observation that has it.
    pub fn element(&self, reference: &str) -> Option<String> {
        let visits = self.visits.lock();
        let Item { role, words, .. } =
            visits.seen().find(|item| item.reference.as_deref() == Some(reference))?;
        Some(if words.is_empty() { role.clone() } else { format!("{role} \"{words}\"") })
    }

    /// A signed-in page is private also if it came from a cache or a service worker, unseen by the proxy.
    pub fn note_signed_in_page(&self) {
        self.note_read_from(
            self.window().and_then(|window| window.url()).as_ref().and_then(Site::of).as_ref(),
        );
    }

    fn note_read_from(&self, site: Option<&Site>) {
        if self.browser().zip(site).is_some_and(|(browser, site)| browser.is_marked(site, Mark::SignedIn)) {
            self.door.observe(Observed::SomethingPrivate);
        }
    }

    /// Takes in what a page of this site did not show to people, such as its console. It gives no address.
    pub fn observe_unshown(&self, site: Option<&Site>, text: &str) {
        self.note_read_from(site);
        self.door.observe(Observed::Printed { source: site.map_or("a page", Site::as_str), text });
    }

    /// The task's window, in a new browser if there is none or the last one crashed.
    pub async fn open_window(&self) -> Result<Window> {
        let Task { engine, agent, id, .. } = &*self.task;
        let working = || {
            let screen = self.screen.lock();
            screen.as_ref().filter(|it| it.browser.chromium.is_alive()).map(|it| it.window.clone())
        };
        if let Some(window) = working() {
            return Ok(window);
        }
        let slot = engine.browsers.slot(agent);
        let mut slot = slot.lock().await;
        if let Some(window) = working() {
            return Ok(window);
        }
        let screen = Screen::open(&mut slot, &self.task).await?;
        let window = screen.window.clone();
        if let Some(earlier) = self.show(Some(screen)) {
            let fate = earlier.browser.fate();
            self.task.tell(format!(
                "The browser {fate} and was started again. Its tabs are gone: open the page again."
            ));
        }
        // A task that has left meanwhile found no screen to close.
        if engine.live_task(id).is_none() {
            self.close_screen().await;
        }
        Ok(window)
    }

    /// Chromium lives on after losing the process that starts its pages, but then every new page crashes or hangs.
    pub async fn close_browser_if_broken(&self, error: &BrowserError) {
        if let (BrowserError::Crashed | BrowserError::Unresponsive, Some(used)) = (error, self.browser()) {
            self.task.engine.browsers.close_if_broken(used).await;
        }
    }

    /// Pages stay that hold a filled form, a request or a download, or that the owner may be using.
    pub async fn close_idle_pages(&self) {
        let is_in_use = {
            let progress = self.task.progress.borrow();
            progress.doing == TaskState::Preparing
                || progress.held + progress.cards_waiting > 0
                || progress.needs_owner
                || progress.barrier.is_some()
                || progress.taken_over
        };
        if is_in_use || self.window().is_some_and(|window| window.is_downloading()) {
            return;
        }
        // The next call's window would be this one, so it waits here.
        let slot = self.task.engine.browsers.slot(&self.task.agent);
        let _closing = slot.lock().await;
        if let Some(page) = self.window().and_then(|window| window.url()) {
            self.task.tell(format!("Your tabs were closed while you were idle. The last one showed {page}"));
        }
        self.close_screen().await;
    }

    pub async fn close_screen(&self) {
        if let Some(screen) = self.show(None) {
            self.review_barrier();
            screen.close(&self.task.engine).await;
        }
    }
}

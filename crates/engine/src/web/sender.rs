//! Who sends a request or message, and where to.

use std::sync::Arc;

use tapfirst_browser::{Label, Profile};
use tapfirst_classify::{Context, Resource};
use tapfirst_gate::{Observed, Origin, Site};
use tapfirst_store::{ActionSummary, Mark};
use url::Url;

use super::{browsers::AgentBrowser, shops::Writer, traffic::Request};
use crate::{Engine, door::Withheld, live::LiveTask};

#[derive(Clone)]
pub(super) struct Sender {
    pub live: Arc<LiveTask>,
    /// Absent for a command.
    pub browser: Option<Arc<AgentBrowser>>,
    pub label: Label,
    pub origin: Origin,
    /// The destination.
    pub site: Site,
    /// It goes to a server in the task's own sandbox.
    pub stays_inside: bool,
    /// A list of trackers and advertising has the request.
    pub is_listed: bool,
    /// Its line among the requests that the agent can look up.
    pub entry: Option<Arc<Request>>,
}

impl Sender {
    /// What belongs to no live task goes nowhere.
    pub fn new(engine: &Engine, browser: Option<Arc<AgentBrowser>>, label: Label, url: &Url) -> Option<Self> {
        let live = engine.live_task(label.task.as_ref()?)?;
        let origin = match label.profile {
            _ if browser.is_none() => Origin::OwnCode,
            Profile::Empty if live.browsing.may_have_written(label.page.as_ref(), url) => Origin::OwnCode,
            _ if live.browsing.may_have_scripted(&label, url) => Origin::OwnCode,
            _ if label.by_owner => Origin::Owner,
            Profile::Empty => Origin::EmptyProfile,
            Profile::Agent => Origin::Page,
        };
        Some(Self {
            live,
            browser,
            label,
            origin,
            site: Site::of(url)?,
            stays_inside: false,
            is_listed: false,
            entry: None,
        })
    }

    pub fn engine(&self) -> &Engine {
        &self.live.task.engine
    }

    /// A command has no profile to remember anything by.
    pub fn mark(&self, site: &Site, mark: Mark) {
        self.browser.iter().for_each(|browser| browser.mark(self.engine(), site, mark));
    }

    pub fn is_marked(&self, mark: Mark) -> bool {
        self.browser.as_ref().is_some_and(|browser| browser.is_marked(&self.site, mark))
    }

    pub fn may_be_signed_in(&self, site: &Site) -> bool {
        let marks = [Mark::SignedIn, Mark::MayBeSignedIn];
        self.browser
            .as_ref()
            .is_some_and(|browser| marks.into_iter().any(|mark| browser.is_marked(site, mark)))
    }

    /// From now on, nothing is sent to this site anonymously.
    pub fn may_sign_in(&self) {
        if self.browser.as_ref().is_some_and(|browser| !browser.has_signed_in(&self.site)) {
            self.mark(&self.site, Mark::MayBeSignedIn);
        }
    }

    pub fn signs_in(&self) {
        self.sites().iter().for_each(|site| self.signs_in_at(site));
        self.live.door.observe(Observed::SomethingPrivate);
    }

    pub fn page_site(&self) -> Option<Site> {
        self.label.page.as_ref().and_then(Site::of)
    }

    /// The destination and, if that is another, the page's own site: a shop often has its basket elsewhere.
    pub fn sites(&self) -> Vec<Site> {
        [self.site.clone()].into_iter().chain(self.page_site().filter(|page| *page != self.site)).collect()
    }

    pub fn gesture(&self) -> Option<u64> {
        self.label.gesture.as_ref().map(|performed| performed.id)
    }

    pub fn writer(&self) -> Writer {
        let gesture = self.gesture().filter(|_| self.origin != Origin::Owner);
        Writer { tab: self.label.tab, document: self.label.document_id, gesture }
    }

    pub fn navigates(&self) -> bool {
        matches!(self.label.resource, Resource::Page | Resource::Frame)
    }

    /// Runs a classifier with all that is known of the circumstances. The agent's own code has `written` it all.
    pub fn classify<T>(&self, written: &[String], classifier: impl FnOnce(&Context<'_>) -> T) -> T {
        let typed = self.live.door.standing.lock().provenance.typed();
        let Some(browser) = self.browser.as_ref().filter(|_| self.origin != Origin::OwnCode) else {
            let typed = if written.is_empty() { &typed } else { written };
            return classifier(&Context { own_code: true, touched: true, typed, ..Context::default() });
        };
        let Label { page, gesture, follows_gesture, touched, redirected, .. } = &self.label;
        gesture.iter().for_each(|performed| self.live.browsing.note_gesture(browser, performed));
        let (approved, prepared, spent, saved, entered_at) = {
            let visits = self.live.browsing.visits.lock();
            let is_loading = !touched && self.label.resource != Resource::Asset;
            let entered_at = if is_loading { visits.entered_at(page.as_ref()) } else { Vec::new() };
            let approved = visits.approved_for(self.gesture());
            (approved, visits.prepared.clone(), visits.spent.clone(), visits.saved.clone(), entered_at)
        };
        classifier(&Context {
            own_code: false,
            page: page.as_ref(),
            gesture: gesture.as_ref().map(|performed| (&performed.gesture, performed.at.elapsed())),
            follows_gesture: *follows_gesture,
            touched: *touched,
            redirected: *redirected,
            typed: &typed,
            spent: &spent,
            signed_in: self.may_be_signed_in(&self.site),
            page_signed_in: self.may_be_signed_in(&self.home()),
            is_listed: self.is_listed,
            memory: Some(&browser.memories.of(&self.home())),
            saved: &saved,
            approved: &approved,
            prepared: &prepared,
            entered_at: &entered_at,
        })
    }

    /// For a request that has no card.
    pub fn summary(&self) -> ActionSummary {
        ActionSummary::on(&self.site, format!("A request to {}", self.site))
    }

    pub fn refuse(&self, reason: impl ToString) -> Withheld {
        self.live.door.refuse(&self.summary(), reason)
    }
}

//! Who sends a request or message, and where to.

use std::sync::Arc;

use tapfirst_browser::Label;
use tapfirst_classify::Context;
use tapfirst_gate::{Area, Grounds, Pass, Site};
use tapfirst_store::{Act, Event, Mark};

use super::{
    browsers::AgentBrowser,
    shops::{Writer, Writing},
};
use crate::{Engine, decision::No, task::Task};

pub(super) const PURCHASE_WAITS: &str =
    "a purchase at this shop is waiting for the owner, and this could change its total";

#[derive(Clone)]
pub(super) struct Sender {
    pub task: Arc<Task>,
    pub browser: Arc<AgentBrowser>,
    pub label: Label,
    /// The destination.
    pub site: Site,
}

impl Sender {
    /// What belongs to no live task goes nowhere.
    pub fn new(engine: &Engine, browser: Arc<AgentBrowser>, label: Label, site: Site) -> Option<Self> {
        Some(Self { task: engine.live_task(label.task.as_ref()?)?, browser, label, site })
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
        Writer { tab: self.label.tab, document: self.label.document_id }
    }

    /// Runs a classifier with all that is known of the circumstances.
    pub fn classify<T>(&self, classifier: impl FnOnce(&Context<'_>) -> T) -> T {
        let typed = self.task.words.lock().typed();
        let approved = self.task.browsing.lock().approved_for(self.gesture());
        classifier(&Context {
            page: self.label.page.as_ref(),
            gesture: self
                .label
                .gesture
                .as_ref()
                .map(|performed| (&performed.gesture, performed.at.elapsed())),
            touched: self.label.touched,
            redirected: self.label.redirected,
            typed: &typed,
            signed_in: self.browser.is_marked(&self.site, Mark::SignedIn),
            wary: self.browser.is_marked(&self.site, Mark::Wary),
            approved: &approved,
        })
    }

    pub fn pass(&self) -> Result<Pass, No> {
        self.task.engine.gate.read().pass(&self.site, &self.task.standing.lock()).map_err(No::because)
    }

    /// Lets a write that is no change through, and lists it in Activity.
    pub fn prepare(&self, what: &str) -> Result<Writing, No> {
        let shops = &self.task.engine.shops;
        if self.task.ended.is_cancelled() {
            return Err(No::because("the task has ended"));
        } else if shops.awaits_purchase(&self.sites()) {
            return Err(No::because(PURCHASE_WAITS));
        }
        if what == "sign-in" {
            self.task.browsing.lock().signing_in.named_to = Some(self.site.clone());
        }
        let act = Act { subject: Some(what.into()), ..self.act(format!("Prepare on {}: {what}", self.site)) };
        self.task.journal(Event::Passed { act, grounds: Grounds::Setting { area: Area::Web } });
        Ok(shops.write(&self.sites(), self.writer()))
    }

    /// Lets the owner's own write through. What it holds is theirs, and stays out of the journal.
    pub fn in_person(&self) -> Writing {
        let act = self.act(format!("Send something to {}", self.site));
        self.task.journal(Event::Passed { act, grounds: Grounds::InPerson });
        self.signs_in();
        self.task.engine.shops.write(&self.sites(), self.writer())
    }

    pub fn signs_in(&self) {
        self.sites().iter().for_each(|site| self.browser.mark(&self.task.engine, site, Mark::SignedIn));
        self.task.standing.lock().private = true;
    }

    pub fn drop_noise(&self) {
        if self.task.browsing.lock().noisy.insert(self.site.clone()) {
            self.task.journal(Event::Dropped { site: self.site.clone() });
            self.task.tell(format!(
                "Dropped: analytics and the like for {}. This needs nothing from you.",
                self.site
            ));
        }
    }

    /// Tells the agent of a request that goes nowhere, though it is no change.
    pub fn report(&self, no: &No) {
        if !self.task.ended.is_cancelled() {
            self.task.report(no, &self.act(format!("A request to {}", self.site)));
        }
    }

    fn act(&self, title: String) -> Act {
        Act { title, site: Some(self.site.clone()), ..Act::default() }
    }
}

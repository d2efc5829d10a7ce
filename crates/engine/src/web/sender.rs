//! Who sends a request or message, and where to.

use std::sync::Arc;

use tapfirst_browser::Label;
use tapfirst_classify::{Class, Context, Resource, Step};
use tapfirst_gate::{Area, Grounds, Pass, Site};
use tapfirst_store::{Act, Event, Mark};
use url::Url;

use super::{
    browsers::AgentBrowser,
    from_sandbox::sandbox_context,
    shops::{Writer, Writing},
};
use crate::{Engine, proposal::No, task::Task};

pub(super) const PURCHASE_WAITS: &str =
    "a purchase at this shop is waiting for the owner, and this could change its total";

#[derive(Clone)]
pub(super) struct Sender {
    pub task: Arc<Task>,
    /// Absent for a command.
    pub browser: Option<Arc<AgentBrowser>>,
    pub label: Label,
    /// The destination.
    pub site: Site,
    /// The agent's own code sends it: a command, or a page that one serves.
    pub from_sandbox: bool,
}

impl Sender {
    /// What belongs to no live task goes nowhere.
    pub fn new(engine: &Engine, browser: Option<Arc<AgentBrowser>>, label: Label, url: &Url) -> Option<Self> {
        let task = engine.live_task(label.task.as_ref()?)?;
        let sender = Self { task, browser, label, site: Site::of(url)?, from_sandbox: false };
        Some(Self { from_sandbox: sender.is_from_sandbox(url), ..sender })
    }

    /// A command has no profile to remember anything by.
    pub fn mark(&self, site: &Site, mark: Mark) {
        self.browser.iter().for_each(|browser| browser.mark(&self.task.engine, site, mark));
    }

    pub fn is_marked(&self, mark: Mark) -> bool {
        self.browser.as_ref().is_some_and(|browser| browser.is_marked(&self.site, mark))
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
        Writer {
            tab: self.label.tab,
            document: self.label.document_id,
            gesture: self.gesture().filter(|_| !self.label.by_owner),
        }
    }

    /// Runs a classifier with all that is known of the circumstances.
    pub fn classify<T>(&self, classifier: impl FnOnce(&Context<'_>) -> T) -> T {
        let typed = self.task.words.lock().typed();
        if self.from_sandbox {
            return classifier(&sandbox_context(&typed));
        }
        let approved = self.task.browsing.lock().approved_for(self.gesture());
        let prepared = self.task.browsing.lock().prepared.clone();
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
            signed_in: self.is_marked(Mark::SignedIn),
            wary: self.is_marked(Mark::Wary),
            approved: &approved,
            prepared: &prepared,
        })
    }

    pub fn navigates(&self) -> bool {
        matches!(self.label.resource, Resource::Page | Resource::Frame)
    }

    /// The gate's leave for a request that is no change. The agent is told of a refusal.
    pub fn pass(&self) -> Result<Pass, No> {
        let pass = self.task.engine.gate.read().pass(&self.site, &self.task.standing.lock());
        pass.map_err(|refusal| self.refuse(refusal))
    }

    /// Keeps the books for what needs no card: a read, a preparation, or whatever the owner sends in person.
    pub fn let_through(&self, class: &Class, url: &Url) -> Result<Option<Writing>, No> {
        if matches!(class, Class::Preparation(step) if step.leaves_something()) {
            self.task.browsing.lock().prepares(url);
        }
        match class {
            Class::Read => Ok(None),
            _ if self.label.by_owner => Ok(Some(self.in_person())),
            Class::Preparation(step) => self.prepare(*step).map(Some),
            Class::Noise | Class::Keys(_) | Class::Change(_) => Err(self.refuse("nobody allowed it")),
        }
    }

    fn prepare(&self, step: Step) -> Result<Writing, No> {
        let shops = &self.task.engine.shops;
        if self.task.ended.is_cancelled() {
            return Err(No::because("the task has ended"));
        } else if shops.awaits_purchase(&self.sites()) {
            return Err(self.refuse(PURCHASE_WAITS));
        }
        if step == Step::SignIn {
            self.task.browsing.lock().signing_in.named_to = Some(self.site.clone());
        }
        let title = format!("Prepare on {}: {step}", self.site);
        let act = Act { subject: Some(step.to_string()), ..Act::on(&self.site, title) };
        self.task.journal(Event::Passed { act, grounds: Grounds::Setting { area: Area::Web } });
        Ok(shops.write(&self.sites(), self.writer()))
    }

    /// What the owner's own write holds is theirs, and stays out of the journal.
    fn in_person(&self) -> Writing {
        let act = Act::on(&self.site, format!("Send something to {}", self.site));
        self.task.journal(Event::Passed { act, grounds: Grounds::InPerson });
        self.signs_in();
        self.task.engine.shops.write(&self.sites(), self.writer())
    }

    pub fn signs_in(&self) {
        self.sites().iter().for_each(|site| self.mark(site, Mark::SignedIn));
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
    pub fn refuse(&self, reason: impl ToString) -> No {
        if self.task.ended.is_cancelled() {
            return No::because(reason);
        }
        self.task.refuse(&Act::on(&self.site, format!("A request to {}", self.site)), reason)
    }
}

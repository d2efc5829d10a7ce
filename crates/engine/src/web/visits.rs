//! What a task remembers of its own browsing, to judge what its pages send next.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
    time::Instant,
};

use tapfirst_browser::{Item, Label, TabId};
use tapfirst_classify::Change;
use tapfirst_gate::{Operation, Site};
use url::Url;

use super::{envelope::Envelope, sign_ins::Try, signing_in::SigningIn};
use crate::door::SentChange;

const MOST_PAGES: usize = 200;
const MOST_APPROVED: usize = 50;
const MOST_PREPARED: usize = 20;
const MOST_ENTRIES: usize = 20;
const MOST_SPENT: usize = 200;
const MOST_SAVED: usize = 4;
/// The outline before a change may be a few observations back, behind searches in it.
const MOST_OBSERVATIONS: usize = 4;

#[derive(Default)]
pub(super) struct Visits {
    /// The address that the gate has just let the agent open, so that its request is not judged again.
    pub opening: Option<Url>,
    /// When each tab last really fetched each page. Going back may show a page without fetching it.
    fetched: VecDeque<(TabId, Url, Instant)>,
    /// The changes that the latest gesture to make any has had approved.
    approved: (Option<u64>, Arc<Vec<Change>>),
    /// The latest addresses at which pages have saved drafts and opened sessions.
    pub prepared: Arc<Vec<Url>>,
    /// The latest addresses that the task came to from outside their own site.
    entries: VecDeque<Url>,
    /// Of what the agent typed, what went into a search box or has since left with a yes.
    pub spent: Arc<Vec<String>>,
    /// The latest documents that were saved, newest first.
    pub saved: Arc<Vec<Change>>,
    /// The latest gesture that was looked at for what it may queue, the latest that may have, and the first.
    pub noted_gesture: u64,
    pub last_queuing: u64,
    pub queued_by: Option<u64>,
    /// A page that was opened with a yes, since its address looks like a deed.
    pub may_confirm: Option<(Url, Operation)>,
    /// What each document has parked, and what of that the agent has not been told.
    pub parked: HashSet<(u64, String)>,
    pub newly_parked: Vec<(u64, String)>,
    /// What the latest observations showed, newest first.
    pub latest: VecDeque<Vec<Item>>,
    /// Changes whose page has not been looked at since.
    pub unread: Vec<SentChange>,
    pub signing_in: SigningIn,
    pub tries: HashMap<Site, Try>,
    pub envelope: Envelope,
    /// Sites that a page sent the agent to. Letting it open one does not make that the owner's choice.
    pub led_to: HashSet<Site>,
    /// Sites at which the browser has been shown a server of the task's own sandbox.
    pub served: HashSet<Site>,
    /// Development sites on which the agent has run a script.
    pub scripted: HashSet<Site>,
}

impl Visits {
    pub fn sees(&mut self, items: Vec<Item>) {
        self.latest.truncate(MOST_OBSERVATIONS - 1);
        self.latest.push_front(items);
    }

    pub fn seen(&self) -> impl Iterator<Item = &Item> {
        self.latest.iter().flatten()
    }

    pub fn enters(&mut self, url: &Url) {
        self.entries.retain(|earlier| earlier != url);
        self.entries.truncate(MOST_ENTRIES - 1);
        self.entries.push_front(url.clone());
    }

    /// A request has no fragment, so that of a link is known only from the `page` that it led to.
    pub fn entered_at(&self, page: Option<&Url>) -> Vec<Url> {
        let is_entry =
            |page: &&Url| page.fragment().is_some() && self.entries.contains(&without_fragment(page));
        self.entries.iter().chain(page.filter(is_entry)).cloned().collect()
    }

    pub fn set_spent(&mut self, text: &str, is_spent: bool) {
        let others = self.spent.iter().map(String::as_str).filter(|other| *other != text);
        let spent = is_spent.then_some(text).into_iter().chain(others).take(MOST_SPENT);
        self.spent = Arc::new(spent.map(String::from).collect());
    }

    pub fn saves(&mut self, change: &Change) {
        let others = self.saved.iter().filter(|other| other.address != change.address);
        self.saved = Arc::new([change].into_iter().chain(others).take(MOST_SAVED).cloned().collect());
    }

    pub fn fetches(&mut self, tab: TabId, page: &Url) {
        self.fetched.truncate(MOST_PAGES);
        self.fetched.push_front((tab, without_fragment(page), Instant::now()));
    }

    /// The time that the content of the sender's page dates from.
    pub fn age_of(&self, sender: &Label) -> Instant {
        let document = sender.document.as_ref().map(without_fragment);
        let fetch = self
            .fetched
            .iter()
            .find(|(tab, url, _)| Some(*tab) == sender.tab && Some(url) == document.as_ref());
        fetch.map_or(sender.loaded_at, |(.., at)| *at)
    }

    pub fn prepares(&mut self, url: &Url) {
        let earlier = self
            .prepared
            .iter()
            .filter(|earlier| earlier.origin() != url.origin() || earlier.path() != url.path());
        self.prepared = Arc::new([url].into_iter().chain(earlier).take(MOST_PREPARED).cloned().collect());
    }

    pub fn approved_for(&self, gesture: Option<u64>) -> Arc<Vec<Change>> {
        if gesture.is_some() && gesture == self.approved.0 { self.approved.1.clone() } else { Arc::default() }
    }

    pub fn approve(&mut self, site: &Site, gesture: Option<u64>, change: Change) {
        self.led_to.remove(site);
        if gesture.is_none() {
            return;
        }
        let mut approved = self.approved_for(gesture).to_vec();
        approved.truncate(MOST_APPROVED);
        approved.push(change);
        self.approved = (gesture, approved.into());
    }
}

pub(super) fn without_fragment(url: &Url) -> Url {
    let mut url = url.clone();
    url.set_fragment(None);
    url
}

//! What a task remembers of its own browsing, to judge what its pages send next.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::Instant,
};

use tapfirst_browser::{Label, TabId};
use tapfirst_classify::Change;
use tapfirst_gate::{Checkout, Site};
use url::Url;

use super::signing_in::SigningIn;

const MOST_PAGES: usize = 200;
const MOST_APPROVED: usize = 50;
const MOST_PREPARED: usize = 20;

#[derive(Default)]
pub(crate) struct Browsing {
    /// The address that the gate has just let the agent open, so that its request is not judged again.
    pub(super) opening: Option<Url>,
    /// When each tab last really fetched each page. Going back may show a page without fetching it.
    fetched: VecDeque<(TabId, Url, Instant)>,
    /// The changes that the latest gesture to make any has had approved.
    approved: (Option<u64>, Arc<Vec<Change>>),
    /// The latest addresses at which pages have saved drafts and opened sessions.
    pub(super) prepared: Arc<Vec<Url>>,
    /// Open from a yes to a purchase until the agent next acts.
    pub(super) checkout: Option<Checkout>,
    pub signing_in: SigningIn,
    /// Sites that a page sent the agent to. Letting it open one does not make that the owner's choice.
    pub led_to: HashSet<Site>,
    /// Sites at which the browser has been shown a server of the task's own sandbox.
    pub(super) served: HashSet<Site>,
    /// Sites whose noise is already in the journal.
    pub(super) noisy: HashSet<Site>,
}

impl Browsing {
    pub fn cover(&mut self, checkout: Option<Checkout>) {
        self.checkout = checkout.or(self.checkout.take());
    }

    pub fn agent_acts(&mut self) {
        self.checkout = None;
        self.signing_in.agent_acts();
    }

    pub(super) fn fetches(&mut self, tab: TabId, page: &Url) {
        self.fetched.truncate(MOST_PAGES);
        self.fetched.push_front((tab, without_fragment(page), Instant::now()));
    }

    /// The time that the content of the sender's page dates from.
    pub(super) fn age_of(&self, sender: &Label) -> Instant {
        let document = sender.document.as_ref().map(without_fragment);
        let fetch = self
            .fetched
            .iter()
            .find(|(tab, url, _)| Some(*tab) == sender.tab && Some(url) == document.as_ref());
        fetch.map_or(sender.loaded_at, |(.., at)| *at)
    }

    pub(super) fn prepares(&mut self, url: &Url) {
        let earlier = self
            .prepared
            .iter()
            .filter(|earlier| earlier.origin() != url.origin() || earlier.path() != url.path());
        self.prepared = Arc::new([url].into_iter().chain(earlier).take(MOST_PREPARED).cloned().collect());
    }

    pub(super) fn approved_for(&self, gesture: Option<u64>) -> Arc<Vec<Change>> {
        if gesture.is_some() && gesture == self.approved.0 { self.approved.1.clone() } else { Arc::default() }
    }

    pub(super) fn approve(&mut self, gesture: Option<u64>, change: Change) {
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

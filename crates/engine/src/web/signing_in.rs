//! One tap for one sign-in: which of a page's requests are steps of it.

use std::collections::{HashMap, HashSet};

use tapfirst_classify::{Change, Resource, Verb};
use tapfirst_gate::{Kind, SignIn, SignInStep, Site};
use tapfirst_store::Mark;
use url::Url;

use super::sender::Sender;

/// A sign-in takes a few clicks. Past this many, the agent is doing something else.
const MOST_ACTIONS: usize = 8;
const MOST_RETURNS: usize = 3;

#[derive(Default)]
pub(crate) struct SigningIn {
    /// Open from a yes to a secret, with the secret's name.
    open: Option<(String, SignIn)>,
    actions: usize,
    /// The site that was last given a user name alone, so that its next form may be the password alone.
    pub(super) named_to: Option<Site>,
    /// The gesture that sent the password or code.
    sent_by: Option<u64>,
    /// The site of the latest page or frame that was asked for, which is where a redirect comes from.
    latest: Option<Site>,
    /// For each site, the one whose link or redirect last led there.
    led_from: HashMap<Site, Site>,
    /// Sites whose secrets the agent has been told about.
    introduced: HashSet<Site>,
}

impl SigningIn {
    pub fn begin(&mut self, sign_in: Option<Box<SignIn>>, secret: Option<&str>) {
        if let Some((sign_in, secret)) = sign_in.zip(secret) {
            (self.open, self.actions, self.sent_by) = (Some((secret.into(), *sign_in)), 0, None);
        }
    }

    pub fn end(&mut self) {
        self.open = None;
    }

    pub fn agent_acts(&mut self) {
        self.actions += 1;
        self.open.take_if(|_| self.actions > MOST_ACTIONS);
    }

    pub fn open(&mut self) -> Option<&mut SignIn> {
        self.open.as_mut().map(|(_, sign_in)| sign_in)
    }

    pub fn open_for(&mut self, secret: &str) -> Option<&mut SignIn> {
        self.open.as_mut().filter(|(name, _)| name == secret).map(|(_, sign_in)| sign_in)
    }

    /// The site that sent the agent to this one, the one that sent it there, and so on.
    pub fn way_back(&self, site: &Site) -> Vec<Site> {
        let mut way = vec![site];
        while let Some(from) = way.last().and_then(|last| self.led_from.get(*last))
            && !way.contains(&from)
            && way.len() <= MOST_RETURNS
        {
            way.push(from);
        }
        way.into_iter().skip(1).cloned().collect()
    }
}

impl Sender {
    /// Notes how the agent comes to a page or frame, and tells it of the secrets for that site.
    pub fn arrives(&self, url: &Url) {
        self.task.standing.lock().private |= self.is_marked(Mark::SignedIn);
        let gesture = self.label.gesture.as_ref();
        // A popup has no page yet, only its opener's gesture.
        let page = self.page_site().or_else(|| Site::of(&Url::parse(&gesture?.gesture.page.url).ok()?));
        let mut browsing = self.task.browsing.lock();
        let by_address = browsing.opening.as_ref() == Some(url);
        let signing_in = &mut browsing.signing_in;
        let redirected = self.label.redirected && self.label.resource == Resource::Page;
        let from = if redirected { signing_in.latest.clone() } else { page };
        if self.label.resource == Resource::Page {
            signing_in.latest = Some(self.site.clone());
        }
        let returns =
            signing_in.open().is_some_and(|open| open.has_sent() && open.returns_to().contains(&self.site));
        if by_address {
            signing_in.led_from.remove(&self.site);
            signing_in.named_to = None;
            signing_in.open.take_if(|(_, open)| open.has_sent());
        } else if let Some(from) = from.filter(|from| *from != self.site && !returns) {
            signing_in.led_from.insert(self.site.clone(), from);
        }
        let is_new = self.task.engine.store.mask().concerns(&self.site)
            && signing_in.introduced.insert(self.site.clone());
        drop(browsing);
        if returns && !by_address {
            self.mark(&self.site, Mark::SignedIn);
        }
        if is_new {
            self.task.introduce_secrets(&self.site);
        }
    }

    /// Which step of the open sign-in this change would be. The gate decides whether that step is covered.
    pub fn sign_in_step(&self, change: &Change, carries_secret: bool) -> Option<SignInStep> {
        let signing_in = &mut self.task.browsing.lock().signing_in;
        let same_gesture = signing_in.sent_by.is_some() && signing_in.sent_by == self.gesture();
        let was_named = signing_in.named_to.as_ref() == Some(&self.site);
        let open = signing_in.open()?;
        if change.kind != Kind::Send || !change.files.is_empty() {
            return None;
        }
        let vague = matches!(change.verb, Verb::Submit | Verb::Change) && change.recipients.is_empty();
        let typed_code = open.awaits(SignInStep::SendCode) && !open.awaits(SignInStep::TypeCode);
        let returns = open.returns_to().contains(&self.site);
        // What the click that signed in leads to, on a page that the agent has not touched.
        let by_itself = same_gesture && !self.label.touched;
        let shown = change.fields.iter().filter(|field| !field.plumbing).count();
        let only_the_secret = vague && carries_secret && shown <= 1;
        if open.awaits(SignInStep::SendPassword) {
            (change.signs_in() || only_the_secret && was_named).then_some(SignInStep::SendPassword)
        } else if typed_code && !returns {
            (change.signs_in() || only_the_secret && open.has_sent()).then_some(SignInStep::SendCode)
        } else if change.signs_in() {
            (same_gesture || returns).then_some(SignInStep::Onward)
        } else {
            let leaves = returns && self.page_site().as_ref() != Some(&self.site);
            (vague && by_itself && (leaves || shown == 0)).then_some(SignInStep::Onward)
        }
    }

    /// Notes a change that is about to be sent. One that is no part of the sign-in ends it.
    pub fn sends_during_sign_in(&self, step: Option<SignInStep>) {
        let signing_in = &mut self.task.browsing.lock().signing_in;
        signing_in.named_to = None;
        match step {
            Some(_) => signing_in.sent_by = self.gesture(),
            None => signing_in.end(),
        }
    }
}

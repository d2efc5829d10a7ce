//! Where an agent's browser is signed in, and ending that. The gate takes every doubt for a sign-in. The owner's
//! list also goes by what the profile holds, and by how the site answered.

use std::{collections::BTreeSet, time::Duration};

use tapfirst_browser::{Clearing, CookieDomains, Observation, cookie_host};
use tapfirst_classify::SiteMemory;
use tapfirst_gate::{AgentName, Digest, Site};
use tapfirst_store::{Mark, Outcome};
use tokio::time::timeout;

use super::{Browsing, browsers::AgentBrowser, memories::Memories, sender::Sender};
use crate::{Engine, Update, error::Result};

/// The list follows Stop, and must not wait for a browser that hangs.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct SignIn {
    pub site: Site,
    /// Otherwise none was seen to succeed, but the site keeps something that may be one.
    pub is_certain: bool,
}

/// A sign-in at a site that had none, until it is seen to have worked.
#[derive(Clone, Copy, Default)]
pub(super) struct Try {
    /// The site's cookies as they were before.
    cookies: Option<Digest>,
    /// Whether the site took any write since, once it has answered one.
    was_taken: Option<bool>,
    has_failed: bool,
}

impl Engine {
    pub async fn signed_in(&self, agent: &AgentName) -> Result<Vec<SignIn>> {
        let marks: BTreeSet<_> = self.store.marks(&self.agent(agent)?.name)?.into_iter().collect();
        if marks.is_empty() {
            return Ok(Vec::new());
        }
        let cookies = timeout(PATIENCE, self.cookie_domains(agent)).await.ok().flatten();
        let sites: BTreeSet<_> = marks.iter().map(|(site, _)| site).collect();
        let listed = sites.into_iter().filter_map(|site| {
            let has = |mark| marks.contains(&(site.clone(), mark));
            let keeps = has(Mark::HasLocalData) || cookies.as_ref().is_none_or(|all| all.include(site));
            let was_sent = has(Mark::SignedIn) && !has(Mark::Lapsed);
            let may_be = was_sent && !has(Mark::NoLocalData) || keeps && has(Mark::MayBeSignedIn);
            let is_certain = was_sent && keeps || self.http_sign_ins.include(agent, site);
            (is_certain || may_be).then(|| SignIn { site: site.clone(), is_certain })
        });
        Ok(listed.collect())
    }

    async fn cookie_domains(&self, agent: &AgentName) -> Option<CookieDomains> {
        let slot = self.browsers.slot(agent);
        let slot = slot.lock().await;
        let Some(running) = slot.clone().filter(|browser| browser.chromium.is_alive()) else {
            return CookieDomains::saved_in(&self.profile_of(agent));
        };
        drop(slot);
        running.chromium.cookie_domains().await.ok()
    }

    /// Closes the site's tabs and clears all that it keeps in the agent's browser. With no site, empties the
    /// whole profile, and signs out of apps too. Returns the site, and each listed one that this signed out of.
    pub async fn sign_out(&self, agent: &AgentName, site: Option<Site>) -> Result<Vec<Site>> {
        let mut sites: Vec<_> = self.signed_in(agent).await?.into_iter().map(|it| it.site).collect();
        let ended = match site {
            Some(site) => {
                sites.retain(|other| *other != site && cookie_host(other) == cookie_host(&site));
                sites.insert(0, site);
                self.browsers.clear_sites(self, agent, &sites, Clearing::Everything).await
            }
            None => {
                let (browser, apps) =
                    tokio::join!(self.empty_profile(agent), self.sign_out_of_apps(agent, None));
                browser.and(apps.map(drop))
            }
        };
        self.publish(Update::Configuration);
        ended.map(|()| sites)
    }

    /// Nothing needs to be known of a sign-in for this to end it, and Chromium need not work.
    async fn empty_profile(&self, agent: &AgentName) -> Result<()> {
        let _no_new_browser = self.browsers.remove_profile(self, agent).await?;
        let memories = Memories::new(agent.clone(), self.store.clone());
        for site in self.store.marks(agent)?.into_iter().map(|(site, _)| site).collect::<BTreeSet<_>>() {
            memories.edit(&site, SiteMemory::note_discarded);
            memories.keep(&site);
        }
        Ok(self.store.unmark(agent, None, None)?)
    }
}

impl AgentBrowser {
    /// Whether a sign-in was sent there, and nothing has shown it to be over.
    pub(super) fn has_signed_in(&self, site: &Site) -> bool {
        self.is_marked(site, Mark::SignedIn) && !self.is_marked(site, Mark::Lapsed)
    }
}

impl Sender {
    pub fn signs_in_at(&self, site: &Site) {
        let Some(browser) = &self.browser else { return };
        if !browser.has_signed_in(site) {
            self.live.browsing.visits.lock().tries.insert(site.clone(), Try::default());
        }
        browser.mark(self.engine(), site, Mark::SignedIn);
        browser.unmark(self.engine(), site, Mark::Lapsed);
        browser.unmark(self.engine(), site, Mark::NoLocalData);
    }

    /// The site's own Sign out may leave another account or another of its hosts signed in.
    pub fn signs_out(&self) {
        self.mark(&self.site, Mark::MayBeSignedIn);
        self.mark(&self.site, Mark::Lapsed);
    }

    /// A write is about to leave.
    pub async fn note_cookies(&self) {
        let (Some(browser), visits) = (&self.browser, &self.live.browsing.visits) else { return };
        for site in self.sites() {
            if visits.lock().tries.get(&site).is_some_and(|it| it.cookies.is_none()) {
                let cookies = browser.chromium.cookie_digest(&site).await.ok();
                visits.lock().tries.entry(site).and_modify(|it| it.cookies = it.cookies.or(cookies));
            }
        }
    }

    pub fn note_answer(&self, outcome: Outcome) {
        let is_taken = !matches!(outcome, Outcome::Rejected | Outcome::NotSent);
        for site in self.sites() {
            let tries = &mut self.live.browsing.visits.lock().tries;
            tries.entry(site).and_modify(|it| it.was_taken = it.was_taken.max(Some(is_taken)));
        }
    }
}

impl Browsing {
    /// Takes in what a settled page tells of being signed in at its site.
    pub(super) async fn review_sign_in(&self, seen: &Observation) -> Option<()> {
        let (browser, window, engine) = (self.browser()?, self.window()?, &self.task.engine);
        let here = Site::of(seen.url.as_ref()?)?;
        let has = |mark| browser.is_marked(&here, mark);
        let tries: Vec<_> = self.visits.lock().tries.iter().map(|(site, it)| (site.clone(), *it)).collect();
        let is_unknown = (has(Mark::SignedIn) || has(Mark::MayBeSignedIn)) && !has(Mark::HasLocalData);
        if tries.is_empty() && !is_unknown {
            return None;
        }
        let signs = timeout(PATIENCE, window.sign_in_signs()).await.ok()?.ok()?;
        if is_unknown && signs.has_local_data {
            browser.mark(engine, &here, Mark::HasLocalData);
        } else if has(Mark::SignedIn) {
            browser.mark(engine, &here, Mark::NoLocalData);
        }
        for (site, tried) in tries {
            let Some(was_taken) = tried.was_taken else { continue };
            let has_failed = tried.has_failed || !was_taken || site == here && signs.asks_for_password;
            let mut left = None;
            if has_failed {
                let cookies = browser.chromium.cookie_digest(&site).await.ok();
                // What comes with a refusal is no sign-in. A page that lets one in may ask for a new password.
                let before = if was_taken || tried.has_failed { tried.cookies } else { cookies };
                if cookies != before || was_taken && browser.is_marked(&site, Mark::HasLocalData) {
                    browser.mark(engine, &site, Mark::MayBeSignedIn);
                } else {
                    left = Some(Try { cookies, has_failed, ..tried });
                }
                if !tried.has_failed {
                    browser.mark(engine, &site, Mark::Lapsed);
                }
            }
            match left {
                Some(left) => self.visits.lock().tries.insert(site, left),
                None => self.visits.lock().tries.remove(&site),
            };
        }
        Some(())
    }
}

//! Sign-ins by HTTP authentication. Chromium adds the header by itself, and has no way to make it forget one.

use std::collections::{HashMap, HashSet};

use http::{StatusCode, header::AUTHORIZATION};
use parking_lot::Mutex;
use tapfirst_browser::{Login, Logins, Profile};
use tapfirst_gate::{AgentName, Attempt, Observed, Site};
use tapfirst_proxy::{Held, Outcome};
use tapfirst_secrets::{Bound, addresses_with_logins};
use tapfirst_store::Mark;

use super::sender::Sender;
use crate::Engine;

#[derive(Default)]
pub(crate) struct HttpSignIns(Mutex<HashMap<AgentName, OfAgent>>);

#[derive(Default)]
struct OfAgent {
    logins: Logins,
    /// Sites that it was signed out of while its present Chromium ran.
    ended: HashSet<Site>,
    /// Sites that took that Chromium's header. It may have a login that tapfirst does not, from a link.
    accepted: HashSet<Site>,
}

impl HttpSignIns {
    fn of(&self, agent: &AgentName) -> Logins {
        self.with(agent, |it| it.logins.clone())
    }

    pub fn for_new_browser(&self, agent: &AgentName) -> Logins {
        self.with(agent, |it| (it.ended, it.accepted) = Default::default());
        self.of(agent)
    }

    pub fn include(&self, agent: &AgentName, site: &Site) -> bool {
        self.with(agent, |it| it.accepted.contains(site) || it.logins.sign_in_at(site))
    }

    /// Without a site, the agent's Chromium must end too.
    pub fn end(&self, agent: &AgentName, site: Option<&Site>) {
        self.with(agent, |it| {
            it.logins.forget(site);
            it.accepted.retain(|other| site.is_some_and(|site| other != site));
            it.ended.extend(site.cloned());
        });
    }

    fn with<T>(&self, agent: &AgentName, look: impl FnOnce(&mut OfAgent) -> T) -> T {
        look(self.0.lock().entry(agent.clone()).or_default())
    }
}

impl Engine {
    /// The owner's `user:password@` in an address is masked from now on, and still lets the browser in there.
    pub(crate) fn take_logins_from(&self, owners_words: &str, agent: &AgentName) {
        for mut url in addresses_with_logins(owners_words) {
            if let Some(login) = Login::take_from(&mut url) {
                login.hide_with(self.store.mask(), Bound::Free(Site::of(&url)));
                self.http_sign_ins.of(agent).offer(&url, login);
            }
        }
    }
}

impl Sender {
    /// Notes the sign-in that the browser's own header shows, or takes the header out if that was ended.
    pub fn check_authorization(&self, held: &mut Held) {
        let Some(sent) = self.browsers_authorization(held) else { return };
        let is_ended = |it: &mut OfAgent| it.ended.contains(&self.site) && !it.logins.made(&sent, &self.site);
        if self.engine().http_sign_ins.with(&self.live.task.agent, is_ended) {
            // The site then challenges again, and that makes Chromium drop its copy.
            held.headers_mut().remove(AUTHORIZATION);
            return;
        }
        if !self.is_marked(Mark::SignedIn) {
            self.mark(&self.site, Mark::SignedIn);
            self.mark(&self.site, Mark::NoLocalData);
        }
        self.live.door.observe(Observed::SomethingPrivate);
        // The cache is on disk, and would outlast the login.
        held.forbid_caching();
    }

    /// Sends it. Chromium answers a challenge under the same label, and that request is judged in its turn.
    pub async fn release_to_site(&self, held: Held, attempt: Attempt) -> Outcome {
        let (id, has_login) = (held.label().map(String::from), self.browsers_authorization(&held).is_some());
        held.release_and_read(attempt, None, |answer, _| {
            let is_challenge = answer.status == StatusCode::UNAUTHORIZED;
            id.iter().filter(|_| is_challenge).for_each(|id| self.label.was_challenged(id));
            if has_login {
                self.engine().http_sign_ins.with(&self.live.task.agent, |it| match is_challenge {
                    true => it.accepted.remove(&self.site),
                    false => it.accepted.insert(self.site.clone()),
                });
            }
        })
        .await
    }

    /// The header, if the agent's own profile added it and no script did.
    fn browsers_authorization(&self, held: &Held) -> Option<String> {
        let sent = String::from_utf8_lossy(held.headers().get(AUTHORIZATION)?.as_bytes());
        let is_browsers = self.browser.is_some()
            && self.label.profile == Profile::Agent
            && !self.label.header_names.iter().any(|name| name.eq_ignore_ascii_case("authorization"));
        (is_browsers && (sent.starts_with("Basic ") || sent.starts_with("Digest "))).then(|| sent.into())
    }
}

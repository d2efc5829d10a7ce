//! Requests that the agent's own code makes: a command's, and those of a page that a command serves or that the
//! agent has run a script on. They take the same path as any page's, but reach only what the sandbox may.

use tapfirst_browser::{Label, Profile};
use tapfirst_gate::{Observed, Site};
use tapfirst_proxy::{Body, Held};
use url::Url;

use super::{Browsing, sender::Sender};

/// As much of a request as is searched for a card number that the agent supplied.
const LONGEST_WRITTEN: usize = 256 << 10;

impl Browsing {
    /// Whether a page at this site came from the task's sandbox, so that the agent wrote it.
    pub fn has_served(&self, site: &Site) -> bool {
        self.visits.lock().served.contains(site)
    }

    /// From here on, any page in the empty profile may be the agent's own work, and so may any address in one.
    pub(super) fn serves(&self, site: &Site) {
        self.visits.lock().served.insert(site.clone());
        self.door.observe(Observed::AgentServedPage);
    }

    /// For a page of the empty profile that asks for `url`. One page of the agent's can open others, so then
    /// all count as its own, apart from development sites.
    pub(super) fn may_have_written(&self, page: Option<&Url>, url: &Url) -> bool {
        let page =
            page.and_then(Site::of).filter(|page| self.task.engine.gate.read().is_development_site(page));
        let visits = self.visits.lock();
        let is_owners_page = page.is_some_and(|page| !visits.served.contains(&page));
        !visits.served.is_empty() && !is_owners_page && visits.opening.as_ref() != Some(url)
    }

    pub fn has_scripted(&self, site: &Site) -> bool {
        self.visits.lock().scripted.contains(site)
    }

    /// Call it before the script runs. It can put any address on a page, as a served page can.
    pub fn runs_script(&self, site: &Site, source: &str) {
        if !self.has_served(site) {
            self.visits.lock().scripted.insert(site.clone());
        }
        self.door.observe(Observed::AgentSent(source));
        self.door.observe(Observed::AgentServedPage);
    }

    /// A script can outlive its page, in a worker, a popup or the site's storage. So for the rest of the task it
    /// may be behind anything in the empty profile. A development site still takes everything from there.
    pub(super) fn may_have_scripted(&self, label: &Label, url: &Url) -> bool {
        let is_empty = label.profile == Profile::Empty;
        {
            let visits = self.visits.lock();
            // A worker's request is put down to any tab of its origin, whatever that tab's profile.
            let is_on_site =
                || label.page.as_ref().and_then(Site::of).is_some_and(|it| visits.scripted.contains(&it));
            if visits.scripted.is_empty()
                || visits.opening.as_ref() == Some(url)
                || !is_empty && !is_on_site()
            {
                return false;
            }
        }
        !is_empty
            || !Site::of(url).is_some_and(|site| self.task.engine.gate.read().is_development_site(&site))
    }
}

impl Sender {
    /// Points a request at the task's own server, if it has one there. The agent's own profile never gets there:
    /// its cookies for a host are sent to all of that host's ports.
    pub async fn route_inside(&self, held: &mut Held) -> bool {
        if self.browser.is_some() && self.label.profile != Profile::Empty {
            return false;
        }
        let Some(stream) = self.live.computer.connect_inside(held.url()).await else { return false };
        if self.browser.is_some() {
            self.live.browsing.serves(&self.site);
            self.live.browsing.visits.lock().opening.take_if(|opening| opening == held.url());
        }
        held.send_by(stream);
        true
    }
}

/// All of a request from the sandbox is the agent's own writing, as if it had typed it.
pub(super) fn written_in(held: &Held) -> Vec<String> {
    let body = match held.body() {
        Body::Bytes(bytes) if bytes.len() <= LONGEST_WRITTEN => str::from_utf8(bytes).ok(),
        _ => None,
    };
    let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into();
    held.url().query().into_iter().chain(body).map(decoded).collect()
}

//! Requests that the agent's own code makes: a command's, and those of a page that a command serves.
//! They take the same path as any page's, but reach only what the sandbox may.

use tapfirst_browser::Profile;
use tapfirst_classify::Context;
use tapfirst_gate::Site;
use tapfirst_proxy::{Body, Held};
use url::Url;

use super::sender::Sender;
use crate::task::Task;

/// As much of a request as is searched for a card number that the agent supplied.
const LONGEST_WRITTEN: usize = 256 << 10;

impl Task {
    /// Whether a page at this site came from the task's sandbox, so that the agent wrote it.
    pub(crate) fn has_served(&self, site: &Site) -> bool {
        self.browsing.lock().served.contains(site)
    }

    /// From here on, any page in the empty profile may be the agent's own work, and so may any address in one.
    pub(super) fn serves_to_browser(&self, site: &Site) {
        self.browsing.lock().served.insert(site.clone());
        self.words.lock().doubt_addresses();
    }
}

impl Sender {
    /// Whether the sandbox's network rules apply. A page of the agent's can open others, so they apply to all
    /// of the empty profile, apart from development sites.
    pub fn is_from_sandbox(&self, url: &Url) -> bool {
        if self.browser.is_none() {
            return true;
        } else if self.label.profile != Profile::Empty {
            return false;
        }
        let page = self.page_site();
        let in_development =
            page.as_ref().is_some_and(|page| self.task.engine.gate.read().is_development_site(page));
        let browsing = self.task.browsing.lock();
        let is_owners_page = in_development && page.is_some_and(|page| !browsing.served.contains(&page));
        !browsing.served.is_empty() && !is_owners_page && browsing.opening.as_ref() != Some(url)
    }

    /// Sends a request to the task's own server, where nothing needs leave. Gives it back if there is none.
    /// The agent's own profile never gets there: its cookies for a host are sent to all of that host's ports.
    pub async fn deliver_inside(&self, mut held: Held) -> Option<Held> {
        if self.browser.is_some() && self.label.profile != Profile::Empty {
            return Some(held);
        }
        let Some(stream) = self.task.connect_inside(held.url()).await else { return Some(held) };
        if self.browser.is_some() {
            self.task.serves_to_browser(&self.site);
            self.task.browsing.lock().opening.take_if(|opening| opening == held.url());
        }
        held.send_by(stream);
        let pass = self.pass().ok()?;
        if !held.is_socket() {
            drop(held.pass(pass).await);
            return None;
        }
        let mut socket = held.open_socket(pass).await.ok()?;
        while let Some(message) = socket.next().await {
            // The action that sent a message waits for this call.
            self.label.refreshed();
            drop(message.pass(self.pass().ok()?).await);
        }
        None
    }
}

/// Buttons and pages prove nothing where the agent wrote them, and it may hold a login to any site.
pub(super) fn sandbox_context(typed: &[String]) -> Context<'_> {
    Context { touched: true, signed_in: true, typed, ..Context::default() }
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

//! Which sites an agent may open, and which addresses it may reach.

use std::{net::SocketAddr, sync::Arc};

use http::Method;
use tapfirst_browser::{Profile, Window};
use tapfirst_classify::{Resource, mask_card_numbers};
use tapfirst_gate::{Action, Digest, Gate, Kind, Site};
use tapfirst_proxy::{Held, is_private};
use tapfirst_store::{Act, Void};
use url::Url;

use super::{browsing::without_fragment, picture_of, sender::Sender};
use crate::{
    Engine,
    proposal::{Display, No, Proposal},
    task::Task,
};

pub(crate) const ITSELF: &str = "it is tapfirst itself";
const OWN_ADDRESS: &str =
    "the agent wrote that address itself, and the owner has not named or allowed its site";

/// Where tapfirst itself can be reached. No agent's browser goes there.
#[derive(Default)]
pub(crate) struct OwnAddresses {
    listening: Vec<SocketAddr>,
    public: Vec<Url>,
}

impl OwnAddresses {
    pub fn contains(&self, url: &Url, addresses: &[SocketAddr]) -> bool {
        let listens = |to: &SocketAddr| {
            let on = |own: &SocketAddr| {
                let (own, to) = (own.ip().to_canonical(), to.ip().to_canonical());
                own == to
                    || to.is_unspecified()
                    || own.is_loopback() && to.is_loopback()
                    || own.is_unspecified() && is_private(to)
            };
            self.listening.iter().any(|own| own.port() == to.port() && on(own))
        };
        let named = |own: &Url| {
            (own.host(), own.port_or_known_default()) == (url.host(), url.port_or_known_default())
        };
        addresses.iter().any(listens) || self.public.iter().any(named)
    }
}

impl Engine {
    /// Names tapfirst's own listening addresses and public addresses, which agents may not open.
    pub fn keep_out(&self, listening: Vec<SocketAddr>, public: Vec<Url>) {
        *self.own.write() = OwnAddresses { listening, public };
    }
}

impl Task {
    /// Judges an address that the agent gives, before anything is looked up or taken from a cache.
    pub(crate) async fn clear_to_open(self: &Arc<Self>, window: &Window, url: &Url) -> Result<Profile, No> {
        if url.as_str() == "about:blank" {
            return Ok(Profile::Agent);
        }
        let Some(site) = Site::of(url).filter(|_| url.scheme().starts_with("http")) else {
            return Err(self.refuse_address("only http and https addresses can be opened"));
        };
        if self.connect_inside(url).await.is_some() {
            self.serves_to_browser(&site);
            return Ok(Profile::Empty);
        }
        let local = site.loopback_port().map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
        if self.engine.own.read().contains(url, local.as_slice()) {
            return Err(self.refuse_address(ITSELF));
        }
        if let Err(reason) = self.engine.carries_own_secret(url.as_str().as_bytes(), &site) {
            return Err(self.refuse(&Act::on(&site, format!("Open {site}")), reason));
        }
        let is_search = self.engine.settings.read().is_results_page(url);
        let known = self.engine.gate.read().knows(&site, &self.standing.lock());
        if !known && !is_search && window.offers(url).await {
            self.words.lock().page_gave(url);
        }
        let given = self.words.lock().was_given(url);
        let mut proposal = opening(url, &site, is_search || given && local.is_none());
        if !known && !given {
            proposal.display.part.fields.extend(self.words.lock().marked_site(url));
        }
        proposal.action.card_number = !given && mask_card_numbers(&unescaped(url)) != unescaped(url);
        proposal.display.picture =
            window.url().filter(|page| Site::of(page).is_some()).map(|_| picture_of(window.clone()));
        self.may(proposal, Gate::judge_in_development, std::future::pending()).await?;

        self.words.lock().agent_wrote(&url[url::Position::BeforePath..]);
        self.browsing.lock().opening = Some(without_fragment(url));
        let in_development = self.engine.gate.read().is_development_site(&site);
        Ok(if in_development { Profile::Empty } else { Profile::Agent })
    }

    /// Judges an address that an app is asked to open. The app connects by itself, so it is looked up here too.
    pub(crate) async fn clear_for_app(self: &Arc<Self>, url: &Url) -> Result<(), No> {
        let Some(site) = Site::of(url) else {
            return Err(self.refuse_address("only web addresses can be opened"));
        };
        let given = self.words.lock().was_given(url);
        // A name that the agent wrote could carry data, so it is not even looked up before the gate agrees.
        if !given {
            let mut proposal = opening(url, &site, false);
            proposal.display.part.fields.extend(self.words.lock().marked_site(url));
            self.may(proposal, Gate::judge, std::future::pending()).await?;
        }
        let looked_up = url.clone();
        let found = tokio::task::spawn_blocking(move || looked_up.socket_addrs(|| None)).await;
        let addresses = found.ok().and_then(Result::ok).unwrap_or_default();
        if self.engine.own.read().contains(url, &addresses) {
            return Err(self.refuse_address(ITSELF));
        }
        if given {
            let is_public = !addresses.iter().any(|address| is_private(address.ip()));
            self.may(opening(url, &site, is_public), Gate::judge, std::future::pending()).await?;
        }
        Ok(())
    }

    fn refuse_address(&self, reason: &str) -> No {
        self.refuse(&Act { title: "Open that address".into(), ..Act::default() }, reason)
    }
}

impl Sender {
    /// Judges where a request goes. A page that is a `change` gets its own card, so it is not asked about here.
    pub async fn clear_destination(&self, held: &mut Held, change: bool) -> Result<(), No> {
        if self.from_sandbox {
            let _hold = self.label.hold();
            return self.task.clear_to_reach(held, &self.site).await;
        }
        let url = held.url().clone();
        let is_page = self.label.resource == Resource::Page;
        let cleared =
            is_page && self.task.browsing.lock().opening.take_if(|opening| *opening == url).is_some();
        let enters =
            is_page && !change && !self.label.by_owner && self.page_site().as_ref() != Some(&self.site);

        // A name that the agent wrote could carry data, so it is not even looked up before the gate agrees.
        let echo = !cleared && !self.label.by_owner && self.task.words.lock().is_echo(&url);
        let asked_first = echo && is_page && !self.task.engine.settings.read().is_results_page(&url);
        let knows = || self.task.engine.gate.read().knows(&self.site, &self.task.standing.lock());
        if asked_first {
            self.open(held, false).await?;
        } else if echo && !is_page && self.page_site().as_ref() != Some(&self.site) && !knows() {
            return Err(self.refuse(OWN_ADDRESS));
        }
        // A name that does not resolve fails when it is sent, with a message that says so.
        let addresses = held.resolve().await.map(<[_]>::to_vec).unwrap_or_default();
        let proxy_port = self.browser.as_ref().map(|browser| browser.proxy_port());
        let to_proxy = addresses.iter().any(|to| to.ip().is_loopback() && Some(to.port()) == proxy_port);
        let refusal = if to_proxy || self.task.engine.own.read().contains(&url, &addresses) {
            ITSELF
        } else if !addresses.iter().any(|address| is_private(address.ip())) || self.may_reach_privately(&url)
        {
            return if enters && !cleared && !asked_first { self.open(held, true).await } else { Ok(()) };
        } else if is_page {
            return if change { Ok(()) } else { self.open(held, false).await };
        } else {
            "it is a private address that the owner has not named or allowed"
        };
        Err(self.refuse(refusal))
    }

    /// Notes what follows from a request being sent, if it fetches a page.
    pub fn fetches(&self, url: &Url) {
        if self.label.resource != Resource::Page {
            return;
        }
        if let Some(tab) = self.label.tab {
            self.task.browsing.lock().fetches(tab, url);
        }
        // The owner's own visit names the site, if it is one that no page could have led them to unasked.
        if self.label.by_owner && self.site.as_str().contains(':') {
            self.task.standing.lock().named.insert(self.site.clone());
        }
    }

    fn may_reach_privately(&self, url: &Url) -> bool {
        let searching = {
            let settings = self.task.engine.settings.read();
            let on_results = self.label.page.as_ref().is_some_and(|page| settings.is_results_page(page));
            let for_results = on_results && self.label.resource != Resource::Page;
            settings.is_results_page(url) || for_results && self.page_site().as_ref() == Some(&self.site)
        };
        let gate = self.task.engine.gate.read();
        searching
            || self.label.by_owner && self.label.resource == Resource::Page
            || self.label.profile == Profile::Empty && gate.is_development_site(&self.site)
            || gate.knows(&self.site, &self.task.standing.lock())
    }

    async fn open(&self, held: &Held, given: bool) -> Result<(), No> {
        let _held = (self.label.hold(), self.task.count(|progress| &mut progress.held));
        if !self.task.engine.gate.read().knows(&self.site, &self.task.standing.lock()) {
            self.task.browsing.lock().led_to.insert(self.site.clone());
        }
        let mut proposal = opening(held.url(), &self.site, given);
        proposal.display.page = self.label.page.clone();
        proposal.display.picture = Some(self.picture());
        let gives_up = async {
            held.abandoned().await;
            Void::PageGaveUp
        };
        self.task.may(proposal, self.judge(), gives_up).await
    }
}

fn opening(url: &Url, site: &Site, is_read: bool) -> Proposal {
    let action = Action {
        is_read,
        ..Action::new(Kind::OpenSite, Some(site.clone()), Digest::of(["open", site.as_str()]))
    };
    let display = Display::of_address(Act::of(&action, format!("Open {site}")), &Method::GET, url);
    Proposal { action, display }
}

fn unescaped(url: &Url) -> String {
    percent_encoding::percent_decode_str(url.as_str()).decode_utf8_lossy().replace('+', " ")
}

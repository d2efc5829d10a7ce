//! Which sites an agent may open, and which addresses it may reach.

use std::{net::SocketAddr, sync::Arc};

use futures_util::FutureExt;
use http::Method;
use tapfirst_browser::{Login, Profile, Window};
use tapfirst_classify::{Resource, mask_card_numbers};
use tapfirst_gate::{Action, Class, Digest, Kind, Observed, Origin, Site, is_private_name};
use tapfirst_proxy::{Held, is_private};
use tapfirst_store::{ActionSummary, Void};
use url::Url;

use super::{Browsing, picture_of, sender::Sender, visits::without_fragment};
use crate::{
    Engine,
    door::{CardContent, Door, Intent, Withheld},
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

impl Browsing {
    /// Judges an address that the agent gives, before anything is looked up or taken from a cache.
    pub async fn clear_to_open(&self, window: &Window, url: &Url) -> Result<Profile, Withheld> {
        let (door, engine) = (&self.door, &self.task.engine);
        if url.as_str() == "about:blank" {
            return Ok(Profile::Agent);
        }
        let Some(site) = Site::of(url).filter(|_| url.scheme().starts_with("http")) else {
            return Err(refuse_address(door, "only http and https addresses can be opened"));
        };
        if self.computer.connect_inside(url).await.is_some() {
            self.serves(&site);
            return Ok(Profile::Empty);
        }
        let local = site.loopback_port().map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
        if engine.own.read().contains(url, local.as_slice()) {
            return Err(refuse_address(door, ITSELF));
        }
        if let Err(reason) = engine.carries_own_secret(url.as_str().as_bytes(), &site) {
            return Err(door.refuse(&ActionSummary::on(&site, format!("Open {site}")), reason));
        }
        let (is_search, page) =
            (engine.settings.read().is_results_page(url), window.url().as_ref().and_then(Site::of));
        if let Some(page) = page.as_ref().filter(|_| !is_search && !door.knows(&site))
            && window.offers(url).await
        {
            door.observe(Observed::Linked { source: page.as_str(), url });
        }
        let giver = door.standing.lock().provenance.giver_of(url).map(String::from);
        let mut intent = opening(Origin::Agent, url, &site, is_search || giver.is_some() && local.is_none());
        if giver.is_none() {
            intent.content.part.fields.extend((!door.knows(&site)).then(|| door.marked_site(url)).flatten());
            intent.action.card_number = mask_card_numbers(&unescaped(url)) != unescaped(url);
        }
        intent.content.picture = page.map(|_| picture_of(window.clone()));
        drop(door.admit(intent).await?);

        if giver.is_none() {
            door.observe(Observed::AgentSent(&url[url::Position::BeforePath..]));
        }
        let mut visits = self.visits.lock();
        if giver.as_deref() != Some(site.as_str()) {
            visits.enters(url);
        }
        let mut requested = without_fragment(url);
        Login::take_from(&mut requested);
        visits.opening = Some(requested);
        drop(visits);
        Ok(if engine.gate.read().is_development_site(&site) { Profile::Empty } else { Profile::Agent })
    }
}

/// Judges an address that an app is asked to open. The app connects by itself, so it is looked up here too.
pub(crate) async fn clear_for_app(door: &Arc<Door>, url: &Url) -> Result<(), Withheld> {
    let site = Site::of(url).ok_or_else(|| refuse_address(door, "only web addresses can be opened"))?;
    let given = door.standing.lock().provenance.was_given(url);
    // A name that the agent wrote could carry data, so it is not even looked up before the gate agrees.
    if !given {
        let mut intent = opening(Origin::App, url, &site, false);
        intent.content.part.fields.extend(door.marked_site(url));
        drop(door.admit(intent).await?);
    }
    let looked_up = url.clone();
    let found = tokio::task::spawn_blocking(move || looked_up.socket_addrs(|| None)).await;
    let addresses = found.ok().and_then(Result::ok).unwrap_or_default();
    if door.task.engine.own.read().contains(url, &addresses) {
        return Err(refuse_address(door, ITSELF));
    }
    if given {
        let is_public = !addresses.iter().any(|address| is_private(address.ip()));
        drop(door.admit(opening(Origin::App, url, &site, is_public)).await?);
    }
    Ok(())
}

fn refuse_address(door: &Door, reason: &str) -> Withheld {
    door.refuse(&ActionSummary { title: "Open that address".into(), ..ActionSummary::default() }, reason)
}

impl Sender {
    /// Judges where a request goes. A page that is a `change` gets its own card, so it is not asked about here.
    pub async fn clear_destination(&self, held: &mut Held, change: bool) -> Result<(), Withheld> {
        if self.origin == Origin::OwnCode {
            let _hold = self.label.hold();
            return self.live.computer.clear_to_reach(held, &self.site, self.browser.is_none()).await;
        }
        let (url, door) = (held.url().clone(), &self.live.door);
        let is_page = self.label.resource == Resource::Page;
        let opened = || self.live.browsing.visits.lock().opening.take_if(|opening| *opening == url).is_some();
        let is_cleared = is_page && opened() || self.origin == Origin::Owner;
        let leaves = self.page_site().as_ref() != Some(&self.site);

        // A name that the agent wrote could carry data, so it is not even looked up before the gate agrees.
        let echo = !is_cleared && door.standing.lock().provenance.is_echo(&url);
        let asked_first = echo && is_page && !self.engine().settings.read().is_results_page(&url);
        if asked_first {
            self.open(held, false).await?;
        } else if echo && !is_page && leaves && !door.knows(&self.site) {
            return Err(self.refuse(OWN_ADDRESS));
        }
        // A name that does not resolve fails when it is sent, with a message that says so.
        let found = held.resolve().await.map(<[_]>::to_vec);
        // The network's own proxy looks names up itself, so there is only the name to go by.
        let is_local_name =
            found.as_ref().is_ok_and(Vec::is_empty) && url.domain().is_some_and(is_private_name);
        let addresses = found.unwrap_or_default();
        let is_public = !is_local_name && !addresses.iter().any(|address| is_private(address.ip()));
        let proxy_port = self.browser.as_ref().map(|browser| browser.proxy_port());
        let to_proxy = addresses.iter().any(|to| to.ip().is_loopback() && Some(to.port()) == proxy_port);
        let refusal = if to_proxy || self.engine().own.read().contains(&url, &addresses) {
            ITSELF
        } else if is_public || self.may_reach_privately(&url) {
            let enters = is_page && leaves && !change && !is_cleared && !asked_first;
            return if enters { self.open(held, true).await } else { Ok(()) };
        } else if is_page {
            return if change { Ok(()) } else { self.open(held, false).await };
        } else {
            "it is a private address that the owner has not named or allowed"
        };
        Err(self.refuse(refusal))
    }

    /// Notes what follows from a request being sent, if it fetches a page.
    pub fn fetches(&self, url: &Url) {
        let Some(tab) = self.label.tab.filter(|_| self.label.resource == Resource::Page) else { return };
        self.live.browsing.visits.lock().fetches(tab, url);
        // The owner's own visit names the site, if it is one that no page could have led them to unasked.
        if self.origin == Origin::Owner && self.site.as_str().contains(':') {
            self.live.door.observe(Observed::OwnerNamed(&self.site));
        }
    }

    fn may_reach_privately(&self, url: &Url) -> bool {
        let searching = {
            let settings = self.engine().settings.read();
            let on_results = self.label.page.as_ref().is_some_and(|page| settings.is_results_page(page));
            let for_results = on_results && self.label.resource != Resource::Page;
            settings.is_results_page(url) || for_results && self.page_site().as_ref() == Some(&self.site)
        };
        searching
            || self.origin == Origin::Owner && self.label.resource == Resource::Page
            || self.label.profile == Profile::Empty
                && self.engine().gate.read().is_development_site(&self.site)
            || self.live.door.knows(&self.site)
    }

    async fn open(&self, held: &Held, given: bool) -> Result<(), Withheld> {
        let _held = (self.label.hold(), self.live.task.count(|progress| &mut progress.held));
        if !self.live.door.knows(&self.site) {
            self.live.browsing.visits.lock().led_to.insert(self.site.clone());
        }
        let intent = opening(self.origin, held.url(), &self.site, given);
        let intent = Intent { content: self.on_page(intent.content), ..intent };
        self.live.door.admit(intent.until(held.abandoned().map(|()| Void::PageGaveUp))).await.map(drop)
    }
}

/// The request that follows passes the door in its turn.
pub(crate) fn opening<'a>(origin: Origin, url: &Url, site: &Site, is_read: bool) -> Intent<'a> {
    let class = if is_read { Class::Read } else { Class::Unexcused };
    let digest = Digest::of(["open", site.as_str()]);
    let action = Action { origin, class, ..Action::new(Kind::OpenSite, Some(site.clone()), digest) };
    let summary = ActionSummary::of(&action, format!("Open {site}"));
    Intent::new(action, summary, CardContent::of_address(&Method::GET, url))
}

fn unescaped(url: &Url) -> String {
    percent_encoding::percent_decode_str(url.as_str()).decode_utf8_lossy().replace('+', " ")
}

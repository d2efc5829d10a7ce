//! Where a request came from. Each gets a header with a random id, which the proxy trades for its label.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tapfirst_classify::Resource;
use tapfirst_gate::TaskId;
use url::Url;

use crate::{
    Browser, Picture, Window,
    browser::Shared,
    cdp::Session,
    gestures::{Cause, Performed},
    state::{Document, FrameId, Navigation, Profile, State, Tab, TabId},
};

pub const LABEL_HEADER: &str = "tapfirst-label";

/// Chromium lists a paused request's headers alphabetically, and sends them as they are given back. These are
/// its own orders, with `*` for all others.
const DOCUMENT_ORDER: &str = "cache-control * sec-ch-ua sec-ch-ua-mobile sec-ch-ua-platform \
    upgrade-insecure-requests content-type user-agent origin accept";
const SUBRESOURCE_ORDER: &str =
    "sec-ch-ua-platform * user-agent sec-ch-ua content-type sec-ch-ua-mobile accept origin";

/// How long after a new document arrived the old one may still be sending.
const UNLOAD_REACH: Duration = Duration::from_secs(3);

const REPORT_PATIENCE: Duration = Duration::from_secs(1);

const SOCKET_LOOKS: u32 = 100;

/// The circumstances of one request.
#[derive(Clone, Debug)]
pub struct Label {
    /// For a service or shared worker, the task whose tab last used its origin.
    pub task: Option<TaskId>,
    pub tab: Option<TabId>,
    /// False if the id was looked up before, which means that Chromium sent the request again.
    pub first_use: bool,
    pub resource: Resource,
    pub redirected: bool,
    /// The address that the tab shows.
    pub page: Option<Url>,
    /// The address that the top document was fetched from.
    pub document: Option<Url>,
    /// Unique to the top document, and zero without a tab.
    pub document_id: u64,
    /// When the navigation to the top document began.
    pub loaded_at: Instant,
    /// The gesture that caused it or, if none did, the agent's last in the tab or in the opener of a popup.
    pub gesture: Option<Arc<Performed>>,
    pub follows_gesture: bool,
    /// Somebody acted on the top document, other than by hovering or scrolling.
    pub touched: bool,
    /// It follows the owner's own input during a take-over.
    pub by_owner: bool,
    pub profile: Profile,
    /// The names of the headers of a script's request, as it spelt them.
    pub header_names: Arc<[String]>,
    /// Chromium's own id for the request.
    pub(crate) request: Option<Arc<str>>,
    pub(crate) shared: Weak<Shared>,
}

/// A tab at one moment.
#[derive(Clone)]
struct Scene {
    task: Option<TaskId>,
    tab: TabId,
    profile: Profile,
    document: Document,
    cause: Cause,
    by_owner: bool,
}

impl Scene {
    fn of(state: &State, tab: &Tab) -> Self {
        Self {
            task: tab.task.clone(),
            tab: tab.id,
            profile: tab.profile,
            document: tab.document.clone(),
            cause: tab.gestures.settling(tab.released),
            by_owner: state.is_owners(tab, None),
        }
    }
}

/// What is kept of a request until the proxy asks.
pub(crate) struct Ticket {
    scene: Option<Scene>,
    resource: Resource,
    redirected: bool,
    request: Option<Arc<str>>,
    header_names: Arc<[String]>,
    /// When it left the page, if it is a write.
    written: Option<Instant>,
    used: AtomicBool,
    challenged: AtomicBool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Paused {
    request_id: String,
    request: Outgoing,
    #[serde(default)]
    frame_id: FrameId,
    resource_type: String,
    network_id: Option<Arc<str>>,
    redirected_request_id: Option<String>,
}

#[derive(Deserialize)]
struct Outgoing {
    method: String,
    url: String,
    headers: Map<String, Value>,
}

impl Paused {
    fn header(&self, name: &str) -> Option<&str> {
        self.request.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.as_str()
    }

    fn writes(&self) -> bool {
        !matches!(&*self.request.method, "GET" | "HEAD" | "OPTIONS")
    }

    /// Without cookies, which Chromium adds afresh, and without a label that the page made up.
    fn ordered_headers(&self) -> Vec<Value> {
        let order = if self.resource_type == "Document" { DOCUMENT_ORDER } else { SUBRESOURCE_ORDER };
        let rank = |name: &str| order.split(' ').position(|known| known.eq_ignore_ascii_case(name));
        let mut headers: Vec<_> = self.request.headers.iter().collect();
        headers.retain(|(name, _)| {
            !name.eq_ignore_ascii_case(LABEL_HEADER) && !name.eq_ignore_ascii_case("cookie")
        });
        headers.sort_by_cached_key(|(name, _)| rank(name).or_else(|| rank("*")));
        headers.into_iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
    }

    /// Whether this is a service worker fetching the page that the tab is going to.
    fn relays_for(&self, state: &State, tab: &Tab) -> bool {
        let wanted = |url: &str| url.split('#').next() == Some(&self.request.url);
        state.workers.contains_key(&self.frame_id)
            && matches!(tab.navigation(), Some(Navigation::Started { url, .. }) if wanted(url))
    }

    fn source<'a>(&self, state: &'a State) -> Option<&'a Tab> {
        if let Some(tab) = state.tabs.values().find(|tab| self.relays_for(state, tab)) {
            return Some(tab);
        }
        match state.homes.get(&self.frame_id) {
            Some(tab) => state.open_or_closed(*tab),
            None => state.user_of(&state.workers.get(&self.frame_id).cloned().or_else(|| {
                Some(Url::parse(self.header("origin").or(self.header("referer"))?).ok()?.origin())
            })?),
        }
    }

    fn resource(&self, state: &State, tab: Option<&Tab>) -> Resource {
        match self.resource_type.as_str() {
            _ if tab.is_some_and(|tab| self.relays_for(state, tab)) => Resource::Page,
            "Document" if tab.is_some_and(|tab| tab.target == self.frame_id) => Resource::Page,
            "Document" => Resource::Frame,
            "Fetch" | "XHR" | "EventSource" | "Preflight" => Resource::Fetch,
            "Ping" | "CSPViolationReport" => Resource::Ping,
            "Image" | "Script" | "Stylesheet" | "Font" | "Media" | "TextTrack" | "Manifest" => {
                Resource::Asset
            }
            _ => Resource::Other,
        }
    }

    /// What a page sends as it unloads can arrive after the next page, and must not pass for that page's.
    /// Gives the page before, if this may be such a write.
    fn unloading(&self, state: &State) -> Option<Document> {
        let tab = state.tabs.get(state.homes.get(&self.frame_id)?)?;
        let (previous, _) = tab.previous.as_ref().filter(|(_, at)| at.elapsed() < UNLOAD_REACH)?;
        let refers_to = |document: &Document| {
            let address = document.url.as_ref().and_then(|url| url.as_str().split('#').next());
            // Between sites, only the origin is given.
            address.zip(self.header("referer")).is_some_and(|(address, referer)| address.starts_with(referer))
        };
        let from_new_page = (refers_to(&tab.document) && !refers_to(previous))
            || (self.frame_id != tab.target && tab.frames.contains_key(&self.frame_id));
        let writes = self.writes() && self.resource_type != "Document";
        (previous.touched && writes && !from_new_page).then(|| previous.clone())
    }
}

impl Shared {
    pub fn on_request(self: &Arc<Self>, state: &mut State, paused: Paused) {
        let tab = state.homes.get(&paused.frame_id).and_then(|tab| state.tabs.get(tab));
        let is_scripts = matches!(&*paused.resource_type, "Fetch" | "XHR" | "Ping");
        match tab.filter(|tab| is_scripts && state.may_be_owners(tab)).map(|tab| tab.id) {
            None => self.label_request(state, paused),
            // A request can overtake its claim. The page's own report of it cannot.
            Some(tab) => {
                let shared = self.clone();
                tokio::spawn(async move {
                    shared.is_reported(tab, &paused).await;
                    shared.change(|state| shared.label_request(state, paused));
                });
            }
        }
    }

    /// A page reports each of its requests at the end of the task that made it.
    async fn is_reported(&self, tab: TabId, paused: &Paused) -> bool {
        let reported = |state: &mut State| {
            state.tabs.get(&tab)?.traffic.knows(paused.network_id.as_ref()?).then_some(())
        };
        self.when(Some(REPORT_PATIENCE), reported).await.is_some()
    }

    fn label_request(self: &Arc<Self>, state: &mut State, paused: Paused) {
        let mut ticket = issue(state, &paused);
        let Some((previous, tab)) = paused.unloading(state).zip(ticket.scene.as_ref().map(|scene| scene.tab))
        else {
            return self.send_on(state, paused, ticket);
        };
        let shared = self.clone();
        tokio::spawn(async move {
            // Only the new page still reports its requests.
            if let (false, Some(scene)) = (shared.is_reported(tab, &paused).await, &mut ticket.scene) {
                scene.by_owner &= previous.by_owner;
                scene.document = previous;
            }
            shared.send_on(&mut shared.state.lock(), paused, ticket);
        });
    }

    fn send_on(&self, state: &mut State, paused: Paused, ticket: Ticket) {
        let mut random = [0; 18];
        if paused.request.url.starts_with("file:") || getrandom::fill(&mut random).is_err() {
            let refusal = json!({ "requestId": paused.request_id, "errorReason": "AccessDenied" });
            return self.cdp.tell(Session::BROWSER, "Fetch.failRequest", refusal);
        }
        let id = BASE64_URL_SAFE_NO_PAD.encode(random);
        let mut headers = paused.ordered_headers();
        headers.push(json!({ "name": LABEL_HEADER, "value": id }));
        state.tickets.insert(id, ticket);
        let labelled = json!({ "requestId": paused.request_id, "headers": headers });
        self.cdp.tell(Session::BROWSER, "Fetch.continueRequest", labelled);
    }

    fn label(self: &Arc<Self>, scene: Option<Scene>, resource: Resource) -> Label {
        let document = scene.as_ref().map(|scene| &scene.document);
        Label {
            tab: scene.as_ref().map(|scene| scene.tab),
            first_use: true,
            resource,
            redirected: false,
            page: document.and_then(|document| document.url.as_deref().cloned()),
            document: document.and_then(|document| document.fetched_from.as_deref().cloned()),
            document_id: document.map_or(0, |document| document.id),
            loaded_at: document.map_or_else(Instant::now, |document| document.requested),
            touched: document.is_none_or(|document| document.touched),
            gesture: scene.as_ref().and_then(|scene| scene.cause.gesture.clone()),
            follows_gesture: scene.as_ref().is_some_and(|scene| scene.cause.follows),
            by_owner: scene.as_ref().is_some_and(|scene| scene.by_owner),
            profile: scene.as_ref().map_or(Profile::Agent, |scene| scene.profile),
            task: scene.and_then(|scene| scene.task),
            header_names: Arc::default(),
            request: None,
            shared: Arc::downgrade(self),
        }
    }
}

fn issue(state: &mut State, paused: &Paused) -> Ticket {
    let tab = paused.source(state);
    let resource = paused.resource(state, tab);
    let mut scene = tab.map(|tab| Scene::of(state, tab));
    let redirected = paused.redirected_request_id.is_some();
    if let Some(scene) = &mut scene {
        if let Some(earlier) = &paused.redirected_request_id {
            scene.by_owner = state.owners_requests.contains_key(earlier);
        } else {
            let (Outgoing { method, url, .. }, navigates) =
                (&paused.request, paused.resource_type == "Document");
            let claim =
                state.tabs.get_mut(&scene.tab).and_then(|tab| tab.claims.take(method, url, navigates));
            scene.by_owner = state.open_or_closed(scene.tab).is_some_and(|tab| state.is_owners(tab, claim));
        }
        let tab = state.tabs.get_mut(&scene.tab).filter(|_| paused.writes());
        if let Some(cause) = tab.and_then(|tab| tab.gestures.take_announced(&paused.request.url)) {
            scene.cause = cause;
        }
        if scene.by_owner {
            state.owners_requests.insert(paused.request_id.clone(), ());
        }
        if let Some(tab) = state.tabs.get_mut(&scene.tab).filter(|_| resource == Resource::Page) {
            tab.departure = tab.departure.filter(|_| redirected).or(Some((Instant::now(), scene.by_owner)));
            tab.posts = paused.writes();
        }
    }
    let written = paused.writes().then(Instant::now);
    let request = paused.network_id.clone();
    let header_names =
        paused.request.headers.keys().filter(|_| resource == Resource::Fetch).cloned().collect();
    Ticket {
        scene,
        resource,
        redirected,
        request,
        header_names,
        written,
        used: AtomicBool::new(false),
        challenged: AtomicBool::new(false),
    }
}

impl Browser {
    /// The label of the request whose [`LABEL_HEADER`] has this value.
    pub fn label(&self, id: &str) -> Option<Label> {
        let state = self.0.state.lock();
        let ticket = state.tickets.get(id)?;
        let scene = ticket.scene.clone();
        let first_use =
            !ticket.used.swap(true, Ordering::Relaxed) || ticket.challenged.swap(false, Ordering::Relaxed);
        let (redirected, request) = (ticket.redirected, ticket.request.clone());
        let header_names = ticket.header_names.clone();
        Some(Label { first_use, redirected, request, header_names, ..self.0.label(scene, ticket.resource) })
    }

    /// For a request without the header: the most recently used tab that has a frame of this origin.
    pub fn label_for_origin(&self, origin: &Url) -> Option<Label> {
        let state = self.0.state.lock();
        let tab = state.user_of(&origin.origin())?;
        Some(self.0.label(Some(Scene::of(&state, tab)), Resource::Fetch))
    }

    /// For a WebSocket's handshake. Its messages will be judged as that tab's, so this never guesses between
    /// tasks. Chromium's word on who opens it can come a moment after the handshake.
    pub async fn label_for_socket(&self, socket: &Url, origin: &Url) -> Option<Label> {
        for _ in 0..SOCKET_LOOKS {
            let scene = {
                let state = self.0.state.lock();
                state.opener_of(socket, &origin.origin()).map(|tab| Scene::of(&state, tab))
            };
            if scene.is_some() {
                return Some(self.0.label(scene, Resource::Fetch));
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        None
    }
}

impl Window {
    /// The latest gesture in the current tab.
    pub fn gesture(&self) -> Option<Arc<Performed>> {
        self.shared.state.lock().current(&self.task)?.gestures.latest().cloned()
    }

    /// The ids of the top documents of its tabs, the current one first.
    pub fn documents(&self) -> Vec<u64> {
        let state = self.shared.state.lock();
        state
            .current(&self.task)
            .into_iter()
            .chain(state.tabs_of(&self.task))
            .map(|tab| tab.document.id)
            .collect()
    }

    /// Whether a write that this document made in the last `within` has not reached the proxy yet.
    pub fn has_write_under_way(&self, document: u64, within: Duration) -> bool {
        self.shared.state.lock().tickets.values().any(|ticket| {
            !ticket.used.load(Ordering::Relaxed)
                && ticket.written.is_some_and(|at| at.elapsed() < within)
                && ticket.scene.as_ref().is_some_and(|scene| scene.document.id == document)
        })
    }
}

impl Label {
    /// For a request that the task makes without the browser.
    pub fn without_tab(task: TaskId) -> Self {
        Self {
            task: Some(task),
            tab: None,
            first_use: true,
            resource: Resource::Other,
            redirected: false,
            page: None,
            document: None,
            document_id: 0,
            loaded_at: Instant::now(),
            gesture: None,
            follows_gesture: false,
            touched: true,
            by_owner: false,
            profile: Profile::Agent,
            header_names: Arc::default(),
            request: None,
            shared: Weak::new(),
        }
    }

    /// The site answered with a challenge, so Chromium's next try, with a login, is a request of its own.
    pub fn was_challenged(&self, id: &str) {
        let Some(shared) = self.shared.upgrade() else { return };
        if let Some(ticket) = shared.state.lock().tickets.get(id) {
            ticket.challenged.store(true, Ordering::Relaxed);
        }
    }

    pub fn without_gesture(self) -> Self {
        Self { gesture: None, follows_gesture: false, ..self }
    }

    /// The same tab as it is now. Call it once for each WebSocket message, just before judging it: an action
    /// that sent a message waits for this call.
    pub async fn refreshed(&self) -> Option<Self> {
        let (shared, id) = (self.shared.upgrade()?, self.tab?);
        shared.hear_claims(id, REPORT_PATIENCE).await;
        let scene = shared.change(|state| {
            let claim = state.tabs.get_mut(&id).and_then(|tab| {
                tab.traffic.messages.on_delivered();
                tab.claims.take_for_message()
            });
            let tab = state.open_or_closed(id)?;
            Some(Scene { by_owner: state.is_owners(tab, claim), ..Scene::of(state, tab) })
        })?;
        Some(shared.label(Some(scene), self.resource))
    }

    /// The tab as a JPEG, also while its navigation is held.
    pub async fn picture(&self) -> Option<Picture> {
        self.shared.upgrade()?.glimpse(self.tab?).await
    }
}

//! The requests and socket messages of a tab that an action should wait for.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    time::{Duration, Instant},
};

use serde::Deserialize;

use crate::{
    cdp::Session,
    state::{Arrival, Navigation, Recent, Tab},
};

/// For what a page fetches by itself as it loads, which may well be a long poll.
const LOAD_PATIENCE: Duration = Duration::from_millis(2500);
/// For more of a body. Streams never end, and neither does a body that the page does not read.
const BODY_PATIENCE: Duration = Duration::from_millis(400);
/// For the first few beacons and pictures. An icon has no size until it has loaded.
const TRIFLE_PATIENCE: Duration = Duration::from_millis(300);
/// For a socket message to reach the proxy, and then for the site's answer.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(2);
const ANSWER_PATIENCE: Duration = Duration::from_millis(250);
/// For whoever took a socket message to hold it, and for the next part of an answer.
const MESSAGE_GAP: Duration = Duration::from_millis(40);
/// A request that follows its unawaited twin this closely is the next round of a poll.
const POLL_GAP: Duration = Duration::from_millis(100);
/// After this many rounds in one action, a request or a socket is chatter.
const ROUND_LIMIT: u32 = 8;
const POLL_WORDS: [&str; 5] = ["longpoll", "long-poll", "long_poll", "transport=polling", "/comet"];

/// The members that the `Network` events have between them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NetworkEvent {
    request_id: String,

    #[serde(rename = "type")]
    kind: String,
    url: String,
    request: Exchange,
    response: Exchange,
    error_text: String,
    canceled: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Exchange {
    url: String,
    method: String,
    status: u16,
    mime_type: String,
}

struct Request {
    session: Session,
    url: String,
    shape: u64,
    started: Instant,
    /// When the last part of the answer came.
    answered: Option<Instant>,
    wait: Wait,
}

#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Fully,
    AtMost(Duration),
    No,
}

#[derive(Default)]
pub(crate) struct Traffic {
    /// Counts everything after which the page may have new work to do.
    pub stirs: u64,
    requests: HashMap<String, Request>,
    began: Option<Instant>,
    /// Top documents that arrived since the action began.
    documents: u32,
    background: Vec<String>,
    polls: Recent<u64, Instant, 32>,
    rounds: Recent<u64, u32, 256>,

    /// Socket messages sent and not yet seen by the proxy.
    undelivered: i64,
    last_message: Option<Instant>,
    unanswered: bool,
    /// Socket messages in either direction since the action began.
    messages: u32,
    trifles: u32,
}

impl Traffic {
    pub fn stir(&mut self) {
        self.stirs += 1;
    }

    pub fn begin_action(&mut self, at: Instant) {
        self.began = Some(at);
        self.documents = 0;
        self.trifles = 0;
        self.rounds = Recent::default();
        (self.undelivered, self.last_message, self.unanswered, self.messages) = (0, None, false, 0);
    }

    pub fn on_new_document(&mut self) {
        self.requests.clear();
        self.background.clear();
        self.documents += 1;
        self.last_message = None;
    }

    pub fn keeps_reloading(&self) -> bool {
        self.documents > ROUND_LIMIT
    }

    pub fn forget_session(&mut self, session: &Session) {
        self.requests.retain(|_, request| request.session != *session);
    }

    /// Whether the document now in the tab made this request.
    pub fn knows(&self, request: &str) -> bool {
        self.requests.contains_key(request)
    }

    pub fn expect_background(&mut self, url: String) {
        if self.background.len() >= 32 {
            self.background.remove(0);
        }
        self.background.push(url);
    }

    pub fn on_message_delivered(&mut self) {
        self.undelivered -= 1;
        self.last_message = self.last_message.map(|_| Instant::now());
    }

    /// A held message goes out only now, so its answer is still to come.
    pub fn on_release(&mut self) {
        self.last_message = self.last_message.map(|_| Instant::now());
        self.unanswered = self.last_message.is_some();
        self.stir();
    }

    /// For each request that began since then and is worth waiting for, the time when it no longer is.
    pub fn awaited(&self, since: Instant) -> impl Iterator<Item = Option<Instant>> {
        self.requests.values().filter(move |request| request.started >= since).filter_map(|request| {
            let until = match (request.wait, request.answered) {
                (Wait::No, _) => return None,
                (Wait::Fully, answered) => answered.map(|at| at + BODY_PATIENCE),
                (Wait::AtMost(patience), None) => Some(request.started + patience),
                (Wait::AtMost(patience), Some(at)) => {
                    Some((request.started + patience).min(at + BODY_PATIENCE))
                }
            };
            Some(until)
        })
    }

    /// The addresses of such requests that have no answer yet.
    pub fn unanswered(&self, since: Instant) -> impl Iterator<Item = &str> {
        let awaited = self
            .requests
            .values()
            .filter(move |request| request.started >= since && request.wait != Wait::No);
        awaited.filter(|request| request.answered.is_none()).map(|request| request.url.as_str())
    }

    /// Until when a socket message that the action sent is worth waiting for.
    pub fn message_wait(&self) -> Option<Instant> {
        let patience = match (self.undelivered > 0, self.unanswered) {
            (true, _) => DELIVERY_PATIENCE,
            (false, true) => ANSWER_PATIENCE,

            (false, false) => MESSAGE_GAP,
        };
        Some(self.last_message? + patience)
    }

    fn start(
        &mut self,
        session: &Session,
        id: String,
        kind: &str,
        Exchange { mut url, method, .. }: Exchange,
    ) {
        let shape = shape(&method, &url);
        let from_timer =
            self.background.iter().position(|known| *known == url).map(|at| self.background.remove(at));
        let polls = from_timer.is_some()
            || self.polls.get(&shape).is_some_and(|ended| ended.elapsed() < POLL_GAP)
            || self.rounds.get(&shape).is_some_and(|rounds| *rounds >= ROUND_LIMIT)
            || POLL_WORDS.iter().any(|word| url.contains(word));
        let wait = match kind {
            _ if !url.starts_with("http") && !url.starts_with("ws") => Wait::No,
            "Fetch" | "XHR" if polls => Wait::No,

            // A worker's own script has an id of another form, and its end may never be reported.
            "Script" if !id.contains('.') => Wait::No,
            "Fetch" | "XHR" | "Script" | "Stylesheet" if self.documents == 0 => Wait::Fully,
            "Fetch" | "XHR" | "Script" | "Stylesheet" | "WebSocket" => Wait::AtMost(LOAD_PATIENCE),
            "Ping" | "Image" if self.trifles < ROUND_LIMIT => {
                self.trifles += 1;
                Wait::AtMost(TRIFLE_PATIENCE)
            }
            _ => Wait::No,
        };
        if wait != Wait::No {
            self.stir();
        }
        url.truncate(url.floor_char_boundary(200));
        let request =
            Request { session: session.clone(), url, shape, started: Instant::now(), answered: None, wait };
        // A redirect keeps its place.
        self.requests.entry(id).or_insert(request);
    }

    fn end(&mut self, id: &str) {
        let Some(request) = self.requests.remove(id) else { return };
        if request.wait == Wait::No || self.began.is_none_or(|began| request.started < began) {
            self.polls.insert(request.shape, Instant::now());
        } else {
            self.rounds.insert(request.shape, self.rounds.get(&request.shape).map_or(1, |rounds| rounds + 1));
            self.stir();
        }
    }
}

/// What the rounds of one poll have in common: all but the counters and times.
fn shape(method: &str, url: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    method.hash(&mut hasher);
    url.bytes().filter(|byte| !byte.is_ascii_digit()).for_each(|byte| hasher.write_u8(byte));
    hasher.finish()
}

impl Tab {
    pub fn on_network(&mut self, session: &Session, name: &str, event: NetworkEvent) {
        if event.kind == "Document" {
            return self.on_document(name, event);
        }
        let traffic = &mut self.traffic;
        match name {
            "requestWillBeSent" => traffic.start(session, event.request_id, &event.kind, event.request),
            "responseReceived" | "dataReceived" => {
                if let Some(request) = traffic.requests.get_mut(&event.request_id) {
                    request.answered = Some(Instant::now());
                }
            }
            "loadingFinished"
            | "loadingFailed"
            | "webSocketHandshakeResponseReceived"
            | "webSocketClosed" => {
                self.handshakes.remove(&event.request_id);
                traffic.end(&event.request_id);
            }
            "webSocketCreated" => {
                // The handshake carries no label, so it is put down to a tab that is making one.
                self.handshakes.insert(event.request_id.clone(), event.url.clone());
                traffic.start(
                    session,
                    event.request_id,
                    "WebSocket",
                    Exchange { url: event.url, ..event.request },
                );
            }
            "webSocketFrameSent" => {
                traffic.undelivered += 1;
                traffic.last_message = Some(Instant::now());
                traffic.messages += 1;
                traffic.unanswered = traffic.messages <= ROUND_LIMIT;
                traffic.stir();
            }
            // An answer often comes in several messages.
            "webSocketFrameReceived" if traffic.last_message.is_some() && traffic.messages <= ROUND_LIMIT => {
                traffic.messages += 1;
                (traffic.unanswered, traffic.last_message) = (false, Some(Instant::now()));
                traffic.stir();
            }
            _ => {}
        }
    }

    fn on_document(&mut self, name: &str, event: NetworkEvent) {
        let navigation = self.frames.values_mut().map(|frame| &mut frame.navigation).find(
            |navigation| matches!(navigation, Some(Navigation::Started { loader, .. }) if *loader == event.request_id),
        );
        let Some(navigation) = navigation else { return };
        let Some(Navigation::Started { arrival, .. }) = navigation else { return };
        match name {
            "responseReceived" => {
                *arrival = Some(match event.response.status {
                    502 if event.response.mime_type == "text/plain" => Arrival::GatewayMessage,
                    status @ 400.. => Arrival::ErrorStatus(status),
                    _ => Arrival::Page,
                });
            }
            "loadingFailed" if event.canceled => *navigation = None,
            "loadingFailed" if !matches!(arrival, Some(Arrival::ErrorStatus(_))) => {
                *arrival = Some(Arrival::Failed(event.error_text.into()));
            }
            _ => {}
        }
    }
}

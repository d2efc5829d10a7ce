//! What is known about the browser's tabs, frames and documents. Chromium's events keep it current.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    hash::Hash,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Instant,
};

use serde::Deserialize;
use tapfirst_gate::TaskId;
use url::{Origin, Url};

use crate::{
    Copied,
    cdp::Session,
    console::Console,
    downloads::Download,
    evaluate::MainWorld,
    gestures::Gestures,
    hold::Holding,
    label::Ticket,
    logins::{Logins, Space},
    obstacles::{Obstacles, PasskeyRequest},
    password_prompt::Prompting,
    print::PrintRequest,
    screen::Cast,
    secrets::Secrets,
    takeover::{Claims, List},
    traffic::Traffic,
};

const NOTE_LIMIT: usize = 10;

/// Which cookies and storage a tab has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Profile {
    #[default]
    Agent,
    /// Starts empty, and is thrown away when the window closes.
    Empty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TabId(pub(crate) u64);

/// A number that no other tab, document, gesture or hold of this process has.
pub(crate) fn serial() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

/// Also the id of the target, for a tab's top frame.
pub(crate) type FrameId = Arc<str>;

#[derive(Default)]
pub(crate) struct State {
    pub exited: bool,
    pub frozen: bool,
    /// Oldest first.
    pub tabs: BTreeMap<TabId, Tab>,
    pub desks: HashMap<TaskId, Desk>,
    pub sessions: HashMap<Session, TabId>,
    /// Service and shared workers, which belong to an origin and not to a tab.
    pub workers: Recent<FrameId, Origin, 256>,
    /// Outlives the frame or worker, whose last requests come after it is gone.
    pub homes: Recent<FrameId, TabId, 4096>,
    pub closed: Recent<TabId, Tab, 16>,
    pub tickets: Recent<String, Ticket, 8192>,
    /// Requests that the owner caused, so that their redirects count as theirs too.
    pub owners_requests: Recent<String, (), 256>,
    pub downloads: HashMap<String, Download>,
    pub secrets: Secrets,
    pub logins: Logins,
    /// Requests that were given a login. A second challenge turns it down.
    pub challenged: Recent<String, Space, 256>,
    /// Origins known to be in the profile's list of visited ones.
    pub visited: HashSet<Origin>,
}

impl State {
    pub fn desk(&mut self, task: &TaskId) -> &mut Desk {
        self.desks.entry(task.clone()).or_default()
    }

    pub fn tabs_of<'a>(&'a self, task: &'a TaskId) -> impl DoubleEndedIterator<Item = &'a Tab> {
        self.tabs.values().filter(move |tab| tab.task.as_ref() == Some(task))
    }

    pub fn current(&self, task: &TaskId) -> Option<&Tab> {
        self.tabs.get(&self.desks.get(task)?.current?)
    }

    pub fn tab_of(&mut self, session: &Session) -> Option<&mut Tab> {
        self.tabs.get_mut(self.sessions.get(session)?)
    }

    pub fn open_or_closed(&self, id: TabId) -> Option<&Tab> {
        self.tabs.get(&id).or_else(|| self.closed.get(&id))
    }

    /// The most recently used tab that has a frame of this origin, or else the last closed one that had.
    pub fn user_of(&self, origin: &Origin) -> Option<&Tab> {
        let uses = |tab: &&Tab| tab.task.is_some() && tab.frames.values().any(|frame| frame.is_of(origin));
        let open = self.tabs.values().filter(uses).max_by_key(|tab| tab.used);
        open.or_else(|| self.closed.values().filter(uses).max_by_key(|tab| tab.used))
    }

    /// The tab that is opening this WebSocket. None if tabs of several tasks could be.
    pub fn opener_of(&self, socket: &Url, origin: &Origin) -> Option<&Tab> {
        let all = || self.tabs.values().filter(|tab| tab.task.is_some());
        let opening = || all().filter(|tab| tab.handshakes.values().any(|url| url == socket.as_str()));
        if let Some(tab) = opening().max_by_key(|tab| tab.used) {
            return opening().all(|other| other.task == tab.task).then_some(tab);
        }
        let tab = self.user_of(origin)?;
        let mut users = all().filter(|other| other.frames.values().any(|frame| frame.is_of(origin)));
        users.all(|other| other.task == tab.task).then_some(tab)
    }

    pub fn taken_over(&self, tab: &Tab) -> bool {
        tab.task.as_ref().and_then(|task| self.desks.get(task)).is_some_and(|desk| desk.takeovers > 0)
    }

    /// The desk of the tab's task, unless the owner has taken it over.
    pub fn agents_desk(&mut self, tab: TabId) -> Option<&mut Desk> {
        let task = self.open_or_closed(tab)?.task.clone()?;
        Some(self.desk(&task)).filter(|desk| desk.takeovers == 0)
    }

    /// Leaves a line for the next observation of the tab's task.
    pub fn note(&mut self, tab: TabId, note: String) {
        let Some(task) = self.open_or_closed(tab).and_then(|tab| tab.task.clone()) else { return };
        self.desk(&task).note(note);
    }
}

/// What one task has in the browser, besides its tabs.
#[derive(Default)]
pub(crate) struct Desk {
    pub current: Option<TabId>,
    pub last_reference: u32,
    /// The browser context behind [`Profile::Empty`].
    pub empty_context: Option<String>,
    pub viewport: Option<(u32, u32)>,
    pub notes: Vec<String>,
    /// The names of its finished downloads, and how many of them have been taken as new.
    pub downloaded: (Vec<String>, usize),
    pub downloaded_bytes: u64,
    pub console: Console,
    pub copied: Option<Copied>,
    pub asked_to_print: Option<PrintRequest>,
    /// Actions under way.
    pub actions: usize,
    pub takeovers: usize,
    /// When the owner did, if the agent has not acted since.
    pub handed_back: Option<Instant>,
    pub owner_typed_secret: bool,
}

impl Desk {
    pub fn note(&mut self, note: String) {
        if self.notes.len() < NOTE_LIMIT {
            self.notes.push(note);
        }
    }
}

pub(crate) struct Tab {
    pub id: TabId,
    pub target: FrameId,
    pub session: Session,
    /// None until a window claims it.
    pub task: Option<TaskId>,
    pub profile: Profile,
    pub opener: Option<TabId>,
    pub opened: Instant,
    pub used: Instant,
    /// When the page asked for a new tab that has not appeared yet, and whether that will load something.
    pub opening: Option<(Instant, bool)>,
    pub frames: HashMap<FrameId, Frame>,
    pub document: Document,
    /// The document before, and when it was replaced.
    pub previous: Option<(Document, Instant)>,
    pub gestures: Gestures,
    pub owner_input: Option<Instant>,
    pub claims: Claims,
    /// The drop-down that the owner has open.
    pub list: Option<List>,
    /// The latest request for a top document sends a form.
    pub posts: bool,
    /// When the last request for a top document began, and whether the owner caused it.
    pub departure: Option<(Instant, bool)>,
    pub health: Health,
    pub dialog: Option<Dialog>,
    pub chooser: Option<Chooser>,
    pub prompt: Option<Prompting>,
    pub passkey: Option<PasskeyRequest>,
    /// The addresses of the WebSockets that it is opening, by request id.
    pub handshakes: HashMap<String, String>,
    /// What a swallowed press would have landed on.
    pub missed: Option<String>,
    pub dragged: Option<serde_json::Value>,
    pub holds: Vec<Holding>,
    pub released: Option<Instant>,
    pub traffic: Traffic,
    pub cast: Cast,
    /// The lines of the last outline, hashed, to tell what is new.
    pub shown: HashSet<u64>,
}

impl Tab {
    pub fn new(target: FrameId, session: Session) -> Self {
        Self {
            id: TabId(serial()),
            frames: HashMap::from([(target.clone(), Frame::new(session.clone(), None))]),
            target,
            session,
            task: None,
            profile: Profile::Agent,
            opener: None,
            opened: Instant::now(),
            used: Instant::now(),
            opening: None,
            document: Document::new(None, Instant::now()),
            previous: None,
            gestures: Gestures::default(),
            owner_input: None,
            claims: Claims::default(),
            list: None,
            posts: false,
            departure: None,
            health: Health::Fine,
            dialog: None,
            chooser: None,
            prompt: None,
            passkey: None,
            handshakes: HashMap::new(),
            missed: None,
            dragged: None,
            holds: Vec::new(),
            released: None,
            traffic: Traffic::default(),
            cast: Cast::default(),
            shown: HashSet::new(),
        }
    }

    pub fn navigation(&self) -> Option<&Navigation> {
        self.frames.get(&self.target)?.navigation.as_ref()
    }

    pub fn url(&self) -> Option<Url> {
        self.document.url.as_deref().cloned()
    }

    /// A frame's address, or that of the nearest ancestor for a frame that has none of its own.
    pub fn address_of(&self, id: &FrameId) -> Option<Url> {
        let frame = self.frames.get(id)?;
        let own = frame.url.clone().filter(|url| matches!(url.scheme(), "http" | "https"));
        let inherited = || Url::parse(&frame.origin.as_ref()?.ascii_serialization()).ok();
        own.or_else(inherited).or_else(|| self.address_of(frame.parent.as_ref()?))
    }

    /// Whether the frame is the top one of its process, so that its navigations stall every call to it.
    pub fn is_local_root(&self, frame: &Frame) -> bool {
        frame.parent.as_ref().and_then(|id| self.frames.get(id)).is_none_or(|up| up.session != frame.session)
    }

    /// Whether Chromium would keep a call to this session back until a navigation ends.
    pub fn is_stalled(&self, session: &Session) -> bool {
        self.frames.values().any(|frame| {
            frame.session == *session
                && matches!(frame.navigation, Some(Navigation::Started { .. }))
                && self.is_local_root(frame)
        })
    }

    pub fn remove_children(&mut self, parent: &FrameId) {
        let children: Vec<_> =
            self.frames.extract_if(|_, frame| frame.parent.as_ref() == Some(parent)).collect();
        for (id, _) in children {
            self.remove_children(&id);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Health {
    Fine,
    Hung,
    Crashed,
}

/// The top document of a tab.
#[derive(Clone)]
pub(crate) struct Document {
    pub id: u64,
    pub url: Option<Arc<Url>>,
    pub fetched_from: Option<Arc<Url>>,
    pub requested: Instant,
    pub touched: bool,
    pub by_owner: bool,
    /// It is the answer to a form, which reloading would send again.
    pub was_posted: bool,
    /// The owner typed in it, and the agent has not yet been warned that leaving it would lose that.
    pub has_owners_work: bool,
    /// What it shows of the owner's secrets is greyed out.
    pub veiled: bool,
    /// A secret had to be masked in its outline.
    pub showed_secret: bool,
    /// A saved secret was typed into it.
    pub was_given_secret: bool,
    pub arrival: Arrival,
    pub obstacles: Obstacles,
    /// It is Chromium's own page about an error.
    pub failed: bool,
}

impl Document {
    pub fn new(url: Option<Arc<Url>>, requested: Instant) -> Self {
        let (id, fetched_from) = (serial(), url.clone());
        Self {
            id,
            url,
            fetched_from,
            requested,
            touched: false,
            by_owner: false,
            was_posted: false,
            has_owners_work: false,
            veiled: false,
            showed_secret: false,
            was_given_secret: false,
            arrival: Arrival::Page,
            obstacles: Obstacles::default(),
            failed: false,
        }
    }
}

/// How the request for a top document ended.
#[derive(Clone, Default)]
pub(crate) enum Arrival {
    #[default]
    Page,
    ErrorStatus(u16),
    /// A 502 in plain text, which is how the proxy says that it could not reach the site.
    GatewayMessage,
    Failed(Arc<str>),
}

pub(crate) struct Frame {
    pub session: Session,
    pub parent: Option<FrameId>,
    pub url: Option<Url>,
    pub origin: Option<Origin>,
    pub world: Option<World>,
    pub main_world: Option<MainWorld>,
    /// The number of this frame's element in its parent's world.
    pub element: Option<u32>,
    pub navigation: Option<Navigation>,
    pub loading: Option<Loading>,
}

impl Frame {
    pub fn new(session: Session, parent: Option<FrameId>) -> Self {
        Self {
            session,
            parent,
            url: None,
            origin: None,
            world: None,
            main_world: None,
            element: None,
            navigation: None,
            loading: None,
        }
    }

    fn is_of(&self, origin: &Origin) -> bool {
        self.origin.as_ref() == Some(origin)
    }
}

/// The isolated world of one document.
pub(crate) struct World {
    pub id: i64,
    pub unique_id: Arc<str>,
    /// From the reader's number for an element to its reference.
    pub references: HashMap<u32, u32>,
}

pub(crate) enum Navigation {
    /// The page asked for it. It may still come to nothing.
    Requested(Instant),
    Started {
        at: Instant,
        loader: String,
        url: String,
        arrival: Option<Arrival>,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Loading {
    Parsing(Instant),
    /// The document is there, and its pictures and frames are not.
    Finishing(Instant),
}

#[derive(Clone, Deserialize)]
pub(crate) struct Dialog {
    #[serde(skip, default = "serial")]
    pub id: u64,
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    /// Of the frame that opened it.
    #[serde(default)]
    pub url: String,
    #[serde(default, rename = "defaultPrompt")]
    pub default_answer: String,
}

#[derive(Clone)]
pub(crate) struct Chooser {
    pub id: u64,
    pub frame: FrameId,
    pub session: Session,
    pub node: i64,
    pub multiple: bool,
}

/// A map that forgets its oldest entries.
pub(crate) struct Recent<K, V, const LIMIT: usize> {
    entries: HashMap<K, V>,
    order: VecDeque<K>,
}

impl<K, V, const LIMIT: usize> Default for Recent<K, V, LIMIT> {
    fn default() -> Self {
        Self { entries: HashMap::new(), order: VecDeque::new() }
    }
}

impl<K: Clone + Eq + Hash, V, const LIMIT: usize> Recent<K, V, LIMIT> {
    pub fn insert(&mut self, key: K, value: V) {
        if self.entries.insert(key.clone(), value).is_none() {
            self.order.push_back(key);
        }
        if self.order.len() > LIMIT {
            self.order.pop_front().and_then(|oldest| self.entries.remove(&oldest));
        }
    }
}

impl<K, V, const LIMIT: usize> std::ops::Deref for Recent<K, V, LIMIT> {
    type Target = HashMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

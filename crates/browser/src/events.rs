//! Chromium's events, applied to the state.

use std::{collections::HashMap, sync::Arc, time::Instant};

use serde::Deserialize;
use serde_json::{Value, from_str, json};
use tapfirst_gate::Site;
use url::{Origin, Url};

use crate::{
    Copied, Login,
    browser::Shared,
    cdp::Session,
    console,
    evaluate::MainWorld,
    gestures::Announcement,
    outline::quote,
    password_prompt::Prompting,
    print::PrintRequest,
    reader::{Reader, WORLD},
    state::{
        Arrival, Chooser, Dialog, Document, Frame, FrameId, Health, Loading, Navigation, State, Tab, World,
        serial,
    },
    takeover::{Claim, List, ListChoice},
    traffic::Sign,
};

const STAYED: &str = "The page was not left: it says that what the owner typed there is unsaved. Save that or \
                      ask them. A second try leaves it.";
const LEFT: &str = "The page that was left said that it had unsaved changes.";

/// The members that the `Page` events about one frame have between them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FrameEvent {
    frame_id: FrameId,
    parent_frame_id: Option<FrameId>,
    url: String,
    loader_id: String,
    reason: String,
    disposition: String,
    navigation_type: String,
    mode: String,
    is_default: bool,
    backend_node_id: Option<i64>,
}

#[derive(Deserialize)]
struct Navigated {
    frame: Committed,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Committed {
    pub id: FrameId,
    parent_id: Option<FrameId>,
    url: String,
    #[serde(default)]
    url_fragment: String,
    unreachable_url: Option<String>,
}

#[derive(Deserialize)]
struct ContextCreated {
    context: Context,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Context {
    id: i64,
    unique_id: Arc<str>,
    name: String,
    origin: String,
    aux_data: FrameEvent,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContextDestroyed {
    execution_context_unique_id: Option<Arc<str>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BindingCalled {
    payload: String,
    execution_context_id: i64,
}

/// See `page/src/report.ts`.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Report {
    Missed(String),
    Background(String),
    Polling(String),
    Write(Announcement),
    Claim(Claim),
    List(Arc<[ListChoice]>),
    External(String),
    Paste,
    Passkey,
    Copied(Option<String>),
    Print { top: bool, copy: Option<String> },
    Secret { field: u32, value: String },
}

#[derive(Deserialize)]
struct DragIntercepted {
    data: Value,
}

impl Shared {
    pub fn on_event(self: &Arc<Self>, session: &Session, method: &str, params: &str) {
        if method.ends_with("ExtraInfo") {
            return;
        } else if console::EVENTS.contains(&method) {
            // No action waits for these, so none is woken.
            return self.state.lock().keep_console_event(session, method, params);
        }
        if self.change(|state| self.apply(state, session, method, params)).is_err() {
            tracing::debug!(method, "unreadable event");
        }
    }

    fn apply(
        self: &Arc<Self>,
        state: &mut State,
        session: &Session,
        method: &str,
        params: &str,
    ) -> serde_json::Result<()> {
        match method {
            "Fetch.requestPaused" => self.on_request(state, from_str(params)?),
            "Fetch.authRequired" => self.on_challenge(state, from_str(params)?),
            "Target.attachedToTarget" => self.on_attached(state, session, from_str(params)?),
            "Target.detachedFromTarget" => self.on_detached(state, from_str(params)?),
            "Browser.downloadWillBegin" => self.on_download(state, from_str(params)?),
            "Browser.downloadProgress" => self.on_download_progress(state, from_str(params)?),
            "Page.javascriptDialogOpening" => self.on_dialog(state, session, from_str(params)?),
            "Page.frameNavigated" => self.on_navigated(state, session, from_str::<Navigated>(params)?.frame),
            "Runtime.bindingCalled" => on_report(state, session, from_str(params)?)?,
            "Page.frameAttached" => on_frame_attached(state, session, from_str(params)?),
            _ => {
                if let Some(tab) = state.tab_of(session) {
                    self.apply_to_tab(tab, session, method, params)?;
                }
            }
        }
        Ok(())
    }

    fn apply_to_tab(
        &self,
        tab: &mut Tab,
        session: &Session,
        method: &str,
        params: &str,
    ) -> serde_json::Result<()> {
        match method {
            "Runtime.executionContextCreated" => {
                on_context(tab, session, from_str::<ContextCreated>(params)?.context)
            }
            "Runtime.executionContextDestroyed" | "Runtime.executionContextsCleared" => {
                forget_worlds(
                    tab,
                    session,
                    from_str::<ContextDestroyed>(params)?.execution_context_unique_id,
                );
            }
            "Inspector.targetCrashed" => {
                if tab.session == *session {
                    tab.health = Health::Crashed;
                }
                forget_worlds(tab, session, None);
                self.cdp.abandon(session);
            }
            "Page.javascriptDialogClosed" => tab.dialog = None,
            "Page.screencastFrame" => tab.cast.on_frame(from_str(params)?),
            "Input.dragIntercepted" => tab.dragged = Some(from_str::<DragIntercepted>(params)?.data),
            "Page.domContentEventFired" if tab.session == *session => {
                if let Some(frame) = tab.frames.get_mut(&tab.target) {
                    frame.loading = frame.loading.map(|_| Loading::Finishing(Instant::now()));
                }
            }
            _ => match method.split_once('.') {
                Some(("Network", event)) => tab.on_network(session, event, from_str(params)?),
                Some(("Page", event)) => on_frame_event(tab, session, event, from_str(params)?),
                _ => {}
            },
        }
        Ok(())
    }

    /// A dialog stops every page in its process, so only one that somebody can answer stays open.
    fn on_dialog(&self, state: &mut State, session: &Session, dialog: Dialog) {
        let Some(tab) = state.sessions.get(session).and_then(|id| state.tabs.get(id)) else { return };
        let id = tab.id;
        let current = tab.task.as_ref().and_then(|task| state.current(task)).is_some_and(|tab| tab.id == id);
        let is_agents = !state.taken_over(tab);
        // The owner is leaving this page or closing its tab, so the question is for them.
        let asks_owner = tab.task.clone().filter(|_| !is_agents && dialog.kind == "beforeunload");
        if let Some(task) = &asks_owner {
            state.desk(task).current = Some(id);
        }
        let Some(tab) = state.tabs.get_mut(&id) else { return };
        let (accept, note) = match &*dialog.kind {
            _ if asks_owner.is_some() => return tab.dialog = Some(dialog),
            "beforeunload" if std::mem::take(&mut tab.document.has_owners_work) => (false, STAYED.into()),
            "beforeunload" => (true, LEFT.into()),
            _ if current => return tab.dialog = Some(dialog),
            _ => (false, format!("A dialog in another tab was dismissed: {}", quote(&dialog.message))),
        };
        self.cdp.tell(session, "Page.handleJavaScriptDialog", json!({ "accept": accept }));
        state.note(id, note);
    }

    pub fn on_navigated(&self, state: &mut State, session: &Session, committed: Committed) {
        let Committed { id, parent_id, url, url_fragment, unreachable_url } = committed;
        if let Some(&tab) = state.sessions.get(session) {
            state.homes.insert(id.clone(), tab);
        }
        let Some(tab) = state.tab_of(session) else { return };
        let failed = unreachable_url.is_some();
        let url = without_login(&unreachable_url.unwrap_or(url + &url_fragment));
        tab.remove_children(&id);
        let frame = tab.frames.entry(id.clone()).or_insert_with(|| Frame::new(session.clone(), parent_id));
        let navigation = frame.navigation.take();
        frame.session = session.clone();
        frame.loading = Some(Loading::Parsing(Instant::now()));
        frame.origin = url.as_ref().map(Url::origin).filter(Origin::is_tuple);
        frame.url = url.clone();
        let origin = frame.origin.clone();
        tab.traffic.stir();
        if id == tab.target {
            let arrival = match navigation {
                Some(Navigation::Started { arrival: Some(arrival), .. }) => arrival,
                _ if failed => Arrival::Failed("the page could not be loaded".into()),
                _ => Arrival::Page,
            };
            replace_document(tab, url, arrival);
            tab.document.failed = failed;
            let popup = tab.id;
            self.pass_to_opener(state, popup);
        }
        if let Some(origin) = origin.filter(|_| !failed) {
            self.remember_visit(state, origin);
        }
    }
}

fn replace_document(tab: &mut Tab, url: Option<Url>, arrival: Arrival) {
    let (requested, by_owner) = tab.departure.take().unwrap_or((Instant::now(), false));
    // A blank or blob page was written by the one before it, so it is no more untouched than that was.
    let fetched = url.as_ref().is_some_and(|url| matches!(url.scheme(), "http" | "https"));
    let touched = !fetched && tab.document.touched;
    let was_posted = std::mem::take(&mut tab.posts);
    let document =
        Document { by_owner, was_posted, touched, arrival, ..Document::new(url.map(Arc::new), requested) };
    tab.previous = Some((std::mem::replace(&mut tab.document, document), Instant::now()));
    tab.health = Health::Fine;
    (tab.chooser, tab.list) = (None, None);
    tab.prompt = tab.prompt.take().and_then(Prompting::carried_over);
    tab.shown.clear();
    tab.traffic.on_new_document();
}

fn on_frame_attached(state: &mut State, session: &Session, event: FrameEvent) {
    let Some(tab) = state.tab_of(session) else { return };
    let frame = Frame::new(session.clone(), event.parent_frame_id);
    tab.frames.entry(event.frame_id.clone()).or_insert(frame);
    let id = tab.id;
    state.homes.insert(event.frame_id, id);
}

/// A link can have `user:password@` in it, which Chromium keeps.
fn without_login(address: &str) -> Option<Url> {
    let mut url = Url::parse(address).ok()?;
    Login::take_from(&mut url);
    Some(url)
}

fn loads(url: &str) -> bool {
    url.starts_with("http") || url.starts_with("blob:")
}

fn on_frame_event(tab: &mut Tab, session: &Session, name: &str, event: FrameEvent) {
    let (now, loads) = (Instant::now(), loads(&event.url));
    match name {
        "windowOpen" => tab.opening = Some((now, loads)),
        "frameRequestedNavigation" if event.disposition.starts_with("new") => {
            tab.opening = Some((now, loads))
        }
        // A swapped frame lives on in another process.
        "frameDetached" if event.reason != "swap" && event.frame_id != tab.target => {
            tab.remove_children(&event.frame_id);
            tab.frames.remove(&event.frame_id);
        }
        "fileChooserOpened" => {
            let multiple = event.mode == "selectMultiple";
            tab.chooser = event.backend_node_id.map(|node| Chooser {
                id: serial(),
                frame: event.frame_id,
                session: session.clone(),
                node,
                multiple,
            });
        }
        _ => return on_progress(tab, name, event),
    }
    tab.traffic.stir();
}

fn on_progress(tab: &mut Tab, name: &str, event: FrameEvent) {
    let Some(frame) = tab.frames.get_mut(&event.frame_id) else { return };
    let started = matches!(frame.navigation, Some(Navigation::Started { .. }));
    match name {
        "frameRequestedNavigation" if event.disposition == "currentTab" && !started && loads(&event.url) => {
            frame.navigation = Some(Navigation::Requested(Instant::now()));
        }
        "frameStartedNavigating" if event.navigation_type.ends_with("ameDocument") => {
            frame.navigation = Some(Navigation::Requested(Instant::now()));
        }
        "frameStartedNavigating" => {
            let (loader, url) = (event.loader_id, event.url);
            frame.navigation = Some(Navigation::Started { at: Instant::now(), loader, url, arrival: None });
        }
        "navigatedWithinDocument" => {
            frame.navigation.take_if(|_| !started);
            frame.url = without_login(&event.url);
            if event.frame_id == tab.target {
                tab.document.url = frame.url.clone().map(Arc::new);
            }
        }
        "frameStoppedLoading" => {
            // With an answer on its way, this is the end of the load before.
            frame
                .navigation
                .take_if(|navigation| matches!(navigation, Navigation::Started { arrival: None, .. }));
            frame.loading = None;
        }
        _ => return,
    }
    tab.traffic.stir();
}

fn on_context(tab: &mut Tab, session: &Session, context: Context) {
    let Context { id, unique_id, name, origin, aux_data: FrameEvent { frame_id, is_default, .. } } = context;
    let Some(frame) = tab.frames.get_mut(&frame_id) else { return };
    if is_default {
        let (session, unique_id, origin) = (session.clone(), unique_id.clone(), Url::parse(&origin).ok());
        frame.main_world = Some(MainWorld { session, id, unique_id, origin });
    }
    if name == WORLD {
        frame.session = session.clone();
        frame.world = Some(World { id, unique_id, references: HashMap::new() });
    } else if let Ok(url) = Url::parse(&origin) {
        // A blank or inline frame has the origin of the page that made it.
        frame.origin.get_or_insert(url.origin());
    }
}

fn forget_worlds(tab: &mut Tab, session: &Session, only: Option<Arc<str>>) {
    for frame in tab.frames.values_mut().filter(|frame| frame.session == *session) {
        frame.world.take_if(|world| only.as_ref().is_none_or(|only| *only == world.unique_id));
    }
}

fn on_report(state: &mut State, session: &Session, call: BindingCalled) -> serde_json::Result<()> {
    let Some(tab) = state.tab_of(session) else { return Ok(()) };
    let id = tab.id;
    match from_str(&call.payload)? {
        Report::Missed(cover) => {
            let cover = state.with_reference(session, call.execution_context_id, &cover);
            state.tab_of(session).into_iter().for_each(|tab| tab.missed = Some(cover.clone()));
        }
        Report::Copied(text) => {
            let site = tab.url().as_ref().and_then(Site::of);
            let copied = Copied { site, text: text.filter(|_| !tab.document.showed_secret) };
            if let Some(desk) = state.agents_desk(id) {
                desk.copied = Some(copied);
            }
        }
        Report::Print { top, copy } => {
            let asked = PrintRequest { document: top.then_some(tab.document.id), profile: tab.profile, copy };
            if let Some(desk) = state.agents_desk(id) {
                desk.asked_to_print = Some(asked);
            }
        }
        Report::Background(url) => tab.traffic.expect(url, Sign::Background),
        Report::Polling(url) => tab.traffic.expect(url, Sign::Polling),
        Report::Write(announcement) => tab.gestures.expect(announcement),
        Report::Claim(claim) => tab.claims.add(claim),
        Report::List(choices) => {
            let is_it = |it: &Reader| it.session == *session && it.context == call.execution_context_id;
            let reader = tab.readers().find(is_it);
            tab.list = reader.map(|reader| List::new(reader, choices));
        }
        Report::External(url) => {
            state.note(id, format!("{} is for another program, and was not opened.", quote(&url)))
        }
        Report::Passkey => state.on_passkey_request(id, session, call.execution_context_id),
        Report::Paste => state.note(id, "Nothing was pasted: the clipboard is off. Use browser_type.".into()),
        Report::Secret { field, value } => {
            let field = (tab.document.id, call.execution_context_id, field);
            let has_field = |frame: &&Frame| {
                frame.session == *session && frame.world.as_ref().is_some_and(|world| world.id == field.1)
            };
            let site = tab.frames.values().find(has_field).and_then(|frame| Site::of(frame.url.as_ref()?));
            let task = tab.task.clone();
            if let Some(desk) = task.map(|task| state.desk(&task)).filter(|desk| desk.takeovers > 0) {
                desk.owner_typed_secret |= !value.is_empty();
                state.secrets.learn(field, &value, site);
            }
        }
    }
    Ok(())
}

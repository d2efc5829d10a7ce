//! Taking in new tabs, frames and workers before they run, and letting go of them.

use std::{sync::Arc, time::Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;

use crate::{
    action::FRAME_LIMIT,
    browser::Shared,
    cdp::Session,
    error::{BrowserError, Result},
    events::Committed,
    reader,
    state::{Frame, FrameId, Navigation, Profile, State, Tab, TabId},
};

pub(crate) const TAB_LIMIT: usize = 20;
pub(crate) const VIEWPORT: (u32, u32) = (1280, 720);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attached {
    session_id: Session,
    target_info: TargetInfo,
    waiting_for_debugger: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    frame_tree: FrameTree,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FrameTree {
    frame: Committed,
    #[serde(default)]
    child_frames: Vec<FrameTree>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TargetInfo {
    pub target_id: FrameId,
    pub title: String,
    #[serde(rename = "type")]
    kind: String,
    url: String,
    opener_id: Option<FrameId>,
    parent_frame_id: Option<FrameId>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Targets {
    target_infos: Vec<TargetInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Detached {
    session_id: Session,
}

pub(crate) fn auto_attach() -> Value {
    json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true })
}

impl Shared {
    /// Chromium tells of no change of title, so it is asked.
    pub async fn targets(&self) -> Result<Vec<TargetInfo>> {
        let listed = self.cdp.ask::<Targets>(Session::BROWSER, "Target.getTargets", json!({}));
        Ok(timeout(FRAME_LIMIT, listed).await.map_err(|_| BrowserError::Unresponsive)??.target_infos)
    }

    pub fn on_attached(self: &Arc<Self>, state: &mut State, parent: &Session, attached: Attached) {
        let Attached { session_id: session, target_info: target, waiting_for_debugger } = attached;
        match (target.kind.as_str(), state.sessions.get(parent).copied()) {
            ("page", None) => self.add_tab(state, &session, target),
            ("iframe", Some(tab)) => {
                state.sessions.insert(session.clone(), tab);
                state.homes.insert(target.target_id.clone(), tab);
                if let Some(tab) = state.tabs.get_mut(&tab) {
                    let frame = Frame::new(session.clone(), target.parent_frame_id);
                    tab.frames.entry(target.target_id).or_insert(frame).session = session.clone();
                }
                if waiting_for_debugger {
                    self.equip_frames(&session);
                } else {
                    tokio::spawn(self.clone().catch_up(session.clone()));
                }
            }
            ("worker", Some(tab)) => {
                state.sessions.insert(session.clone(), tab);
                state.homes.insert(target.target_id, tab);
                self.watch_requests(&session);
            }
            ("service_worker" | "shared_worker", _) => {
                if let Ok(url) = Url::parse(&target.url) {
                    state.workers.insert(target.target_id, url.origin());
                }
            }
            _ => {}
        }
        self.cdp.tell(&session, "Runtime.runIfWaitingForDebugger", json!({}));
    }

    /// A frame that needs no request, such as a sandboxed inline one, has loaded before it is announced.
    async fn catch_up(self: Arc<Self>, session: Session) {
        self.cdp.tell(&session, "Page.enable", json!({}));
        let listed = self.cdp.ask::<Listed>(&session, "Page.getFrameTree", json!({})).await;
        let mut trees = Vec::from_iter(listed.map(|listed| listed.frame_tree));
        self.change(|state| {
            while let Some(FrameTree { frame, child_frames }) = trees.pop() {
                let id = frame.id.clone();
                self.on_navigated(state, &session, frame);
                if let Some(frame) = state.tab_of(&session).and_then(|tab| tab.frames.get_mut(&id)) {
                    frame.loading = None;
                }
                trees.extend(child_frames);
            }
            self.equip_frames(&session);
        });
    }

    fn add_tab(&self, state: &mut State, session: &Session, target: TargetInfo) {
        let mut tab = Tab::new(target.target_id.clone(), session.clone());
        let id = tab.id;
        let opener = match &target.opener_id {
            Some(opener) => state.homes.get(opener).copied(),
            None if target.url == "about:blank" || state.desks.is_empty() => None,
            // A link that was opened with the middle button or Control names no opener.
            None => state.tabs.values().max_by_key(|tab| (tab.opening, tab.used)).map(|tab| tab.id),
        };
        if let Some(opener) = opener.and_then(|opener| state.tabs.get_mut(&opener)) {
            inherit(&mut tab, opener);
        }
        let stray = match &tab.task {
            Some(task) => state.tabs_of(task).count() >= TAB_LIMIT,
            None => opener.is_some(),
        };
        let mut viewport = VIEWPORT;
        if let Some(desk) = tab.task.as_ref().filter(|_| !stray).map(|task| state.desk(task)) {
            viewport = desk.viewport.unwrap_or(VIEWPORT);
            if desk.current == opener && desk.actions + desk.takeovers > 0 {
                desk.current = Some(id);
                desk.notes.push("A new tab opened, and is now the current one.".into());
            }
        }
        state.sessions.insert(session.clone(), id);
        state.homes.insert(target.target_id, id);
        state.tabs.insert(id, tab);
        self.equip_frames(session);
        self.set_viewport(session, viewport);
        self.cdp.tell(session, "Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        // No page reaches a security key of the owner's, or opens the dialog that asks for one.
        self.cdp.tell(session, "WebAuthn.enable", json!({ "enableUI": false }));
        if stray {
            self.discard(state, id);
        }
    }

    fn equip_frames(&self, session: &Session) {
        self.cdp.tell(session, "Page.enable", json!({}));
        reader::install(&self.cdp, session);
        self.cdp.tell(session, "Page.setInterceptFileChooserDialog", json!({ "enabled": true }));
        self.watch_requests(session);
    }

    fn watch_requests(&self, session: &Session) {
        let small = json!({ "maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 4096 });
        self.cdp.tell(session, "Network.enable", small);
        self.cdp.tell(session, "Target.setAutoAttach", auto_attach());
    }

    pub fn set_viewport(&self, session: &Session, (width, height): (u32, u32)) {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.cdp.tell(session, "Emulation.setDeviceMetricsOverride", metrics);
    }

    pub fn on_detached(&self, state: &mut State, Detached { session_id: session }: Detached) {
        self.cdp.abandon(&session);
        let Some(tab) = state.sessions.remove(&session).and_then(|id| state.tabs.get_mut(&id)) else {
            return;
        };
        if tab.session == session {
            let id = tab.id;
            self.pass_to_opener(state, id);
            if retire(state, id) {
                state.note(id, "The tab closed itself.".into());
            }
            return;
        }
        tab.traffic.forget_session(&session);
        for frame in tab.frames.values_mut().filter(|frame| frame.session == session) {
            frame.world = None;
        }
    }

    /// Closes a tab without asking the page, and returns its session, which ends when the tab is gone.
    pub fn discard(&self, state: &mut State, id: TabId) -> Option<Session> {
        let tab = state.tabs.get(&id)?;
        let session = tab.session.clone();
        self.cdp.tell(Session::BROWSER, "Target.closeTarget", json!({ "targetId": tab.target }));
        retire(state, id);
        Some(session)
    }
}

fn inherit(tab: &mut Tab, opener: &mut Tab) {
    tab.opener = Some(opener.id);
    tab.task = opener.task.clone();
    tab.profile = opener.profile;
    tab.gestures = opener.gestures.clone();
    (tab.owner_input, tab.claims) = (opener.owner_input, opener.claims.clone());
    // Until it loads a document of its own, it does what the opener's page tells it.
    tab.document = opener.document.clone();
    let loads = opener.opening.take().is_none_or(|(_, loads)| loads);
    if let Some(frame) = tab.frames.get_mut(&tab.target).filter(|_| loads) {
        frame.navigation = Some(Navigation::Requested(Instant::now()));
    }
}

/// Moves a tab to the closed ones, and returns whether it was its task's current tab.
fn retire(state: &mut State, id: TabId) -> bool {
    let Some(mut tab) = state.tabs.remove(&id) else { return false };
    tab.frames.values_mut().for_each(|frame| frame.world = None);
    (tab.shown, tab.cast, tab.traffic) = Default::default();
    let (task, opener) = (tab.task.clone(), tab.opener);
    state.closed.insert(id, tab);
    let Some(task) = task.filter(|task| state.desk(task).current == Some(id)) else { return false };
    let opener = opener.filter(|opener| state.tabs.contains_key(opener));
    let next = opener.or_else(|| state.tabs_of(&task).max_by_key(|tab| tab.used).map(|tab| tab.id));
    state.desk(&task).current = next;
    true
}

impl Tab {
    /// Whether no window has this tab and any window may take it.
    pub fn is_spare(&self) -> bool {
        self.task.is_none() && self.opener.is_none() && self.profile == Profile::Agent
    }
}

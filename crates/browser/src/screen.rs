//! The live picture of a window's current tab, for the owner.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::{Stream, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{sleep, timeout};
use utoipa::ToSchema;

use crate::{
    Question, Window,
    cdp::Session,
    state::{FrameId, State, Tab, TabId},
    targets::VIEWPORT,
};

/// At most twenty pictures a second.
const FRAME_GAP: Duration = Duration::from_millis(50);
const LONGEST_TITLE: usize = 100;
const FIRST_FRAME_LIMIT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct ScreenFrame {
    /// Empty if there is no picture yet, as behind a dialog.
    pub jpeg: Vec<u8>,
    pub view: ScreenView,
}

/// All that a browser shows around its page.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct ScreenView {
    /// The viewport, in the pixels that inputs use.
    pub width: u32,
    pub height: u32,
    pub url: Option<String>,
    /// The page is the answer to a form, which reloading sends again.
    pub was_posted: bool,
    pub tabs: Vec<ScreenTab>,
    pub question: Option<Question>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct ScreenTab {
    pub id: u64,
    /// Empty for an only tab.
    pub title: String,
    pub url: Option<String>,
    pub current: bool,
    pub loading: bool,
    #[serde(skip)]
    target: FrameId,
}

#[derive(Default)]
pub(crate) struct Cast {
    watchers: usize,
    /// The latest picture in Base64, and how many came before it.
    latest: Option<Arc<str>>,
    count: u64,
    /// Chromium sends no more pictures until these are acknowledged.
    unacknowledged: Vec<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Painted {
    data: Arc<str>,
    session_id: i64,
}

impl Cast {
    pub fn on_frame(&mut self, painted: Painted) {
        self.latest = Some(painted.data);
        self.count += 1;
        self.unacknowledged.push(painted.session_id);
    }
}

impl ScreenView {
    fn of(state: &State, current: &Tab) -> Option<Self> {
        let task = current.task.as_ref()?;
        let (width, height) = state.desks.get(task)?.viewport.unwrap_or(VIEWPORT);
        let tabs = state.tabs_of(task).map(|tab| ScreenTab {
            id: tab.id.0,
            title: String::new(),
            url: tab.url().map(Into::into),
            current: tab.id == current.id,
            loading: tab.is_stalled(&tab.session)
                || tab.frames.get(&tab.target).is_some_and(|top| top.loading.is_some()),
            target: tab.target.clone(),
        });
        Some(Self {
            width,
            height,
            url: current.url().map(Into::into),
            was_posted: current.document.was_posted,
            tabs: tabs.collect(),
            question: current.question(),
        })
    }
}

struct Watcher {
    window: Window,
    tab: Option<TabId>,
    /// The number of the last picture, and what went with it.
    shown: Option<(u64, ScreenView)>,
    jpeg: Vec<u8>,
}

enum Step {
    Switched(Session),
    Changed(ScreenView, Option<Arc<str>>),
}

impl Window {
    /// Pictures of whichever tab is current, from now until the browser is gone. None while there is no tab.
    pub fn watch(&self) -> impl Stream<Item = ScreenFrame> + Send + use<> {
        let watcher = Watcher { window: self.clone(), tab: None, shown: None, jpeg: Vec::new() };
        stream::unfold(watcher, |mut watcher| async { Some((watcher.next().await?, watcher)) })
    }
}

impl Watcher {
    async fn next(&mut self) -> Option<ScreenFrame> {
        let shared = self.window.shared.clone();
        if self.shown.is_some() {
            sleep(FRAME_GAP).await;
        }
        loop {
            match shared.when(None, |state| self.step(state)).await? {
                // A page that stands still sends nothing by itself.
                Step::Switched(session) => {
                    let first =
                        timeout(FIRST_FRAME_LIMIT, shared.capture(&session, crate::Format::Jpeg, None)).await;
                    self.jpeg =
                        first.ok().and_then(Result::ok).map(|picture| picture.bytes).unwrap_or_default();
                }
                Step::Changed(mut view, latest) => {
                    if let Some(jpeg) = latest.and_then(|data| BASE64_STANDARD.decode(&*data).ok()) {
                        self.jpeg = jpeg;
                    }
                    let has_tabs = view.tabs.len() > 1;
                    let targets =
                        if has_tabs { shared.targets().await.unwrap_or_default() } else { Vec::new() };
                    for tab in &mut view.tabs {
                        let titled = targets.iter().find(|info| info.target_id == tab.target);
                        tab.title
                            .extend(titled.iter().flat_map(|info| info.title.chars().take(LONGEST_TITLE)));
                    }
                    if !self.jpeg.is_empty() || view.question.is_some() || has_tabs {
                        return Some(ScreenFrame { jpeg: self.jpeg.clone(), view });
                    }
                }
            }
        }
    }

    fn step(&mut self, state: &mut State) -> Option<Step> {
        let current = state.current(&self.window.task)?.id;
        let switched = self.tab != Some(current);
        if switched {
            self.leave(state);
        }
        let (cdp, tab) = (&self.window.shared.cdp, state.tabs.get_mut(&current)?);
        if switched {
            (self.tab, self.shown) = (Some(current), None);
            tab.cast.watchers += 1;
            if tab.cast.watchers == 1 {
                cdp.tell(&tab.session, "Page.startScreencast", json!({ "format": "jpeg", "quality": 70 }));
            }
            return Some(Step::Switched(tab.session.clone()));
        }
        for frame in tab.cast.unacknowledged.drain(..) {
            cdp.tell(&tab.session, "Page.screencastFrameAck", json!({ "sessionId": frame }));
        }
        let (count, latest) = (tab.cast.count, tab.cast.latest.clone());
        let view = ScreenView::of(state, state.tabs.get(&current)?)?;
        let earlier = self.shown.replace((count, view.clone()));
        (earlier != self.shown).then_some(Step::Changed(view, latest))
    }

    fn leave(&mut self, state: &mut State) {
        let Some(tab) = self.tab.take().and_then(|id| state.tabs.get_mut(&id)) else { return };
        tab.cast.watchers -= 1;
        if tab.cast.watchers == 0 {
            tab.cast = Cast::default();
            self.window.shared.cdp.tell(&tab.session, "Page.stopScreencast", json!({}));
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let shared = self.window.shared.clone();
        self.leave(&mut shared.state.lock());
    }
}

//! Calls to the script in each frame's isolated world. Its side is `page/src/reader.ts`.

use std::sync::Arc;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tapfirst_classify::{Control, Page};

use crate::{
    action::Action,
    browser::Shared,
    cdp::{Cdp, Session},
    error::{BrowserError, Result},
    state::{Frame, FrameId, State, Tab},
};

pub(crate) const WORLD: &str = "tapfirst";
const READER: &str = include_str!("../page/dist/reader.js");
const HOOKS: &str = include_str!("../page/dist/hooks.js");

pub(crate) fn install(cdp: &Cdp, session: &Session) {
    const ADD: &str = "Page.addScriptToEvaluateOnNewDocument";
    cdp.tell(session, "Runtime.enable", json!({}));
    cdp.tell(session, "Log.enable", json!({}));
    cdp.tell(session, "Runtime.setMaxCallStackSizeToCapture", json!({ "size": 0 }));
    cdp.tell(
        session,
        "Runtime.addBinding",
        json!({ "name": "tapfirstReport", "executionContextName": WORLD }),
    );
    cdp.tell(session, ADD, json!({ "source": HOOKS, "runImmediately": true }));
    cdp.tell(session, ADD, json!({ "source": READER, "worldName": WORLD, "runImmediately": true }));
}

/// The reader of one document. It never comes to mean another one.
#[derive(Clone)]
pub(crate) struct Reader {
    pub frame: FrameId,
    pub session: Session,
    pub world: Arc<str>,
    pub context: i64,
}

impl Reader {
    pub fn of(id: &FrameId, frame: &Frame) -> Option<Self> {
        let world = frame.world.as_ref()?;
        let session = frame.session.clone();
        Some(Self { frame: id.clone(), session, world: world.unique_id.clone(), context: world.id })
    }

    fn invocation(&self, name: &str, arguments: &Value, sure: bool) -> Value {
        json!({
            "expression": format!("tapfirst.call({name:?},{arguments},{sure})"),
            "uniqueContextId": self.world,
            "returnByValue": true,
            "awaitPromise": true,
        })
    }
}

impl Tab {
    /// The readers that would answer now.
    pub fn readers(&self) -> impl Iterator<Item = Reader> {
        let free = self.frames.iter().filter(|(_, frame)| !self.is_stalled(&frame.session));
        free.filter_map(|(id, frame)| Reader::of(id, frame))
    }
}

/// An element, or the focused one of a frame if it has no number.
#[derive(Clone)]
pub(crate) struct Element {
    pub reader: Reader,
    pub number: Option<u32>,
    /// What the agent called it.
    pub name: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Default, Deserialize)]
pub(crate) struct Facts {
    pub control: Option<Control>,
    pub page: Page,
    /// The reader's number for the control.
    pub element: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer<T> {
    Done(T),
    /// It may not have all of the closed shadow roots.
    Unsure,
    Stale,
    Covered(String),
    Unfit(String),
}

#[derive(Deserialize)]
struct Evaluated<T> {
    result: Returned<T>,
}

#[derive(Deserialize)]
struct Returned<T> {
    value: Option<T>,
    /// Of the exception, if there was one.
    #[serde(default)]
    description: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Owner {
    backend_node_id: i64,
}

#[derive(Deserialize)]
struct Resolved {
    object: Handle,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Handle {
    object_id: String,
}

impl Shared {
    /// Calls the reader of every frame, without waiting.
    pub fn tell_frames(&self, tab: &Tab, name: &str, arguments: Value) {
        for reader in tab.frames.iter().filter_map(|(id, frame)| Reader::of(id, frame)) {
            self.tell_reader(&reader, name, &arguments);
        }
    }

    pub fn tell_reader(&self, reader: &Reader, name: &str, arguments: &Value) {
        self.cdp.tell(&reader.session, "Runtime.evaluate", reader.invocation(name, arguments, true));
    }

    /// Calls a reader. The caller bounds the wait.
    pub async fn read<T: DeserializeOwned>(
        &self,
        reader: &Reader,
        name: &'static str,
        arguments: Value,
        target: &str,
    ) -> Result<T> {
        let mut result = self.evaluate(reader, name, &arguments, false).await?;
        if matches!(result.value, Some(Answer::Unsure)) {
            self.find_closed_roots(&reader.session).await.map_err(page_changed)?;
            result = self.evaluate(reader, name, &arguments, true).await?;
        }
        if let Some(Answer::Covered(cover)) = &mut result.value {
            *cover = self.state.lock().with_reference(&reader.session, reader.context, cover);
        }
        self.answer(result, name, target)
    }

    /// As [`Self::read`], with only the closed shadow roots that the reader has already.
    pub async fn read_as_known<T: DeserializeOwned>(
        &self,
        reader: &Reader,
        name: &'static str,
        arguments: Value,
    ) -> Result<T> {
        self.answer(self.evaluate(reader, name, &arguments, true).await?, name, "the page")
    }

    async fn evaluate<T: DeserializeOwned>(
        &self,
        reader: &Reader,
        name: &str,
        arguments: &Value,
        sure: bool,
    ) -> Result<Returned<Answer<T>>> {
        let call = reader.invocation(name, arguments, sure);
        let evaluated = self.cdp.ask::<Evaluated<_>>(&reader.session, "Runtime.evaluate", call);
        Ok(evaluated.await.map_err(page_changed)?.result)
    }

    fn answer<T>(&self, result: Returned<Answer<T>>, name: &'static str, target: &str) -> Result<T> {
        let mask = |text| self.state.lock().secrets.mask(text);
        match result.value {
            Some(Answer::Done(value)) => Ok(value),
            Some(Answer::Stale) => Err(BrowserError::Stale(target.into())),
            Some(Answer::Covered(cover)) => {
                Err(BrowserError::Covered { target: target.into(), cover: mask(cover) })
            }
            Some(Answer::Unfit(why)) => Err(BrowserError::Unfit { target: target.into(), why: mask(why) }),
            Some(Answer::Unsure) | None => {
                let message = mask(result.description.lines().next().unwrap_or_default().into());
                Err(BrowserError::Protocol { method: name, message })
            }
        }
    }

    /// The number that a reader has for the element of one of its frames.
    async fn number_of_frame(&self, parent: &Reader, frame: &FrameId) -> Result<Option<u32>> {
        let session = &parent.session;
        let owner: Owner = self.cdp.ask(session, "DOM.getFrameOwner", json!({ "frameId": frame })).await?;
        self.call_with_node(parent, "numberOf", owner.backend_node_id).await
    }

    /// Calls one of a reader's plain functions with a node that Chromium named.
    pub async fn call_with_node<T: DeserializeOwned>(
        &self,
        Reader { session, context, .. }: &Reader,
        name: &str,
        node: i64,
    ) -> Result<Option<T>> {
        let node = json!({ "backendNodeId": node, "executionContextId": context });
        let Resolved { object } = self.cdp.ask(session, "DOM.resolveNode", node).await?;
        let call = json!({
            "objectId": object.object_id,
            "functionDeclaration": format!("tapfirst.{name}"),
            "arguments": [{ "objectId": object.object_id }],
        });
        let returned = self.cdp.ask::<Evaluated<T>>(session, "Runtime.callFunctionOn", call);
        self.cdp.tell(session, "Runtime.releaseObject", json!({ "objectId": object.object_id }));
        Ok(returned.await?.result.value)
    }
}

/// Chromium refuses a call to a document that is gone.
pub(crate) fn page_changed(error: BrowserError) -> BrowserError {
    match error {
        BrowserError::Protocol { .. } => BrowserError::PageChanged,
        other => other,
    }
}

impl Action<'_> {
    pub async fn call<T: DeserializeOwned>(
        &self,
        reader: &Reader,
        name: &'static str,
        arguments: Value,
    ) -> Result<T> {
        self.bounded(&reader.session, self.shared.read(reader, name, arguments, "the page")).await
    }

    pub async fn call_on<T: DeserializeOwned>(
        &self,
        element: &Element,
        name: &'static str,
        arguments: Value,
    ) -> Result<T> {
        let Element { reader, name: target, .. } = element;
        match self.bounded(&reader.session, self.shared.read(reader, name, arguments, target)).await {
            Err(BrowserError::PageChanged) if element.number.is_some() => {
                Err(BrowserError::Stale(target.clone()))
            }
            other => other,
        }
    }

    /// Waits for the next picture, before which a page hears nothing of scrolling. The observation tells of any failure.
    pub async fn redrawn(&self, reader: &Reader) {
        self.call::<()>(reader, "painted", json!([])).await.ok();
    }

    /// The top frame's reader, once it would answer.
    pub async fn top(&self) -> Result<Reader> {
        self.reader(&self.look(|tab| tab.target.clone())?).await
    }

    pub async fn reader(&self, id: &FrameId) -> Result<Reader> {
        let session =
            self.look(|tab| Some(tab.frames.get(id)?.session.clone()))?.ok_or(BrowserError::PageChanged)?;
        let found = async {
            let free = |state: &mut State| {
                state.tabs.get(&self.tab).filter(|tab| !tab.is_stalled(&session)).map(drop)
            };
            self.shared.when(None, free).await;
            let known = || self.look(|tab| Reader::of(id, tab.frames.get(id)?));
            if let Some(reader) = known()? {
                return Ok(reader);
            }
            // Where the page's scripts are off, Chromium starts none of ours unasked.
            let wanted = json!({ "frameId": id, "worldName": WORLD });
            self.shared.cdp.run(&session, "Page.createIsolatedWorld", wanted).await.ok();
            let reader = known()?.ok_or(BrowserError::PageChanged)?;
            self.shared.cdp.tell(
                &session,
                "Runtime.evaluate",
                json!({ "expression": READER, "uniqueContextId": reader.world }),
            );
            Ok(reader)
        };
        self.bounded(&session, found).await
    }

    /// The element behind a reference such as `e12`.
    pub fn element(&self, reference: &str) -> Result<Element> {
        let name = reference.trim().trim_matches(['[', ']', '@']).trim_start_matches("ref=");
        let wanted: Option<u32> = name.strip_prefix('e').and_then(|digits| digits.parse().ok());
        let found = self.look(|tab| {
            tab.frames.iter().find_map(|(id, frame)| {
                let (number, _) =
                    frame.world.as_ref()?.references.iter().find(|(_, known)| Some(**known) == wanted)?;
                Some(Element { reader: Reader::of(id, frame)?, number: Some(*number), name: name.into() })
            })
        })?;
        found.ok_or_else(|| BrowserError::Stale(reference.chars().take(100).collect()))
    }

    /// The frames directly inside a reader's document, each with the number of its element there.
    pub async fn frames_in(&self, parent: &Reader) -> Result<Vec<(u32, FrameId)>> {
        let children: Vec<_> = self.look(|tab| {
            let children =
                tab.frames.iter().filter(|(_, frame)| frame.parent.as_ref() == Some(&parent.frame));
            children.map(|(id, frame)| (id.clone(), frame.element)).collect()
        })?;
        let numbered = futures_util::future::join_all(children.into_iter().map(async |(id, known)| {
            let number = match known {
                Some(number) => number,
                None => self.shared.number_of_frame(parent, &id).await.ok()??,
            };
            self.edit(|tab| tab.frames.get_mut(&id).map(|frame| frame.element = Some(number))).ok()?;
            Some((number, id))
        }));
        self.bounded(&parent.session, async { Ok(numbered.await.into_iter().flatten().collect()) }).await
    }

    /// The reader of the document inside an element, if that is a frame.
    pub async fn inside(&self, parent: &Reader, number: u32) -> Result<Option<Reader>> {
        let frames = self.frames_in(parent).await?;
        let Some((_, id)) = frames.iter().find(|(element, _)| *element == number) else { return Ok(None) };
        self.reader(id).await.map(Some)
    }

    /// The element of the frame that a reader is in, unless that is the top one.
    pub async fn around(&self, inner: &Element) -> Result<Option<Element>> {
        let stale = || BrowserError::Stale(inner.name.clone());
        let parent =
            self.look(|tab| Some(tab.frames.get(&inner.reader.frame)?.parent.clone()))?.ok_or_else(stale)?;
        let Some(parent) = parent else { return Ok(None) };
        let reader = self.look(|tab| Reader::of(&parent, tab.frames.get(&parent)?))?.ok_or_else(stale)?;
        let frames = self.frames_in(&reader).await?;
        let (number, _) = frames.into_iter().find(|(_, id)| *id == inner.reader.frame).ok_or_else(stale)?;
        Ok(Some(Element { reader, number: Some(number), name: inner.name.clone() }))
    }

    pub async fn focused(&self) -> Result<Element> {
        let mut reader = self.top().await?;
        while self
            .look(|tab| tab.frames.values().any(|frame| frame.parent.as_ref() == Some(&reader.frame)))?
        {
            let number = self.call(&reader, "focused", json!([])).await?;
            let Some(inner) = self.inside(&reader, number).await? else { break };
            reader = inner;
        }
        Ok(Element { reader, number: None, name: "the focused element".into() })
    }
}

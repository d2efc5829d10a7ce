//! Running the agent's own script in a page. Where it may is for the caller to say.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use tapfirst_classify::Gesture;
use tapfirst_gate::Site;
use url::Url;

use crate::{
    Observation, Profile, Window,
    action::Action,
    cdp::Session,
    error::{BrowserError, Result},
    reader::{Element, page_changed},
    remote::{Remote, Thrown},
    state::TabId,
};

/// The page's values that a script has returned are let go of together.
const GROUP: &str = "evaluate";
const LARGEST_RESULT: usize = 8_000_000;

/// Where the scripts of one document run. Its origin never changes, and its id never comes to mean another.
#[derive(Clone)]
pub(crate) struct MainWorld {
    pub session: Session,
    pub id: i64,
    pub unique_id: Arc<str>,
    pub origin: Option<Url>,
}

/// The one document that a script would run in, whatever its tab shows by then.
pub struct Realm {
    /// Chromium's word for the document's origin. A sandboxed or `data:` frame has none.
    pub origin: Option<Url>,
    /// The site that its tab shows.
    pub page: Option<Site>,
    pub profile: Profile,
    tab: TabId,
    world: MainWorld,
    element: Option<Element>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notation {
    /// JSON if the value has that form, and otherwise as a console shows it.
    #[default]
    Default,
    Json,
    String,
}

/// How a script ended. The texts are masked.
#[derive(Debug)]
pub enum Evaluated {
    Returned(String),
    Threw(String),
    TooLarge,
    /// Its document went, or opened a dialog, before it had a result.
    Interrupted,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Completion {
    result: Remote,
    exception_details: Option<Thrown>,
}

#[derive(Deserialize)]
struct DescribedNode {
    node: Node,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    backend_node_id: i64,
}

#[derive(Deserialize)]
struct Resolved {
    object: Remote,
}

impl Window {
    /// That of the element, or else of the current tab's top document.
    pub fn realm(&self, target: Option<&str>) -> Result<Realm> {
        let action = self.attend()?;
        let element = target.map(|target| action.element(target)).transpose()?;
        let realm = action.look(|tab| {
            let frame = element.as_ref().map_or(&tab.target, |element| &element.reader.frame);
            let world = tab.frames.get(frame)?.main_world.clone()?;
            let (origin, page) = (world.origin.clone(), tab.url().as_ref().and_then(Site::of));
            Some(Realm { origin, page, profile: tab.profile, tab: tab.id, world, element })
        });
        realm?.ok_or(BrowserError::PageChanged)
    }

    /// Evaluates an expression, calls it with the realm's element if it is a function, and lets the page settle.
    pub async fn evaluate(
        &self,
        realm: &Realm,
        source: &str,
        notation: Notation,
    ) -> Result<(Evaluated, Observation)> {
        let mut action = self.act(false)?;
        if action.tab != realm.tab {
            return Err(BrowserError::PageChanged);
        }
        action.touch()?;
        action.record(Gesture::default())?;
        let session = &realm.world.session;
        let evaluated = action.bounded(session, action.run(realm, source, notation)).await;
        self.shared.cdp.tell(session, "Runtime.releaseObjectGroup", json!({ "objectGroup": GROUP }));
        let evaluated = match evaluated {
            Err(BrowserError::DialogOpen | BrowserError::PageChanged) => Evaluated::Interrupted,
            other => other?,
        };
        Ok((evaluated, action.finish(None).await?))
    }
}

impl Action<'_> {
    async fn run(&self, realm: &Realm, source: &str, notation: Notation) -> Result<Evaluated> {
        let world = &realm.world;
        let element = match &realm.element {
            Some(element) => json!({ "objectId": self.hand_over(element, world).await? }),
            None => json!({}),
        };
        let expression = format!("({}\n)", source.trim().trim_end_matches(';'));
        let wanted = json!({ "expression": expression, "uniqueContextId": world.unique_id });
        let mut value = self.complete(world, "Runtime.evaluate", wanted).await?;
        if let Ok(function) = &value
            && function.kind == "function"
        {
            value = self.apply(world, "Function.prototype.call", function, json!([{}, element])).await?;
        }
        let text = match value {
            Ok(value) => self.write_out(world, &value, notation).await?,
            Err(thrown) => Err(thrown),
        };
        Ok(match text.map_err(|thrown| thrown.value()) {
            Ok(text) | Err(text) if text.len() > LARGEST_RESULT => Evaluated::TooLarge,
            Ok(text) => Evaluated::Returned(self.masked(text)?),
            Err(thrown) => Evaluated::Threw(self.masked(thrown)?),
        })
    }

    async fn write_out(
        &self,
        world: &MainWorld,
        value: &Remote,
        notation: Notation,
    ) -> Result<Result<String, Thrown>> {
        let is_data = value.kind == "object" && matches!(&*value.subtype, "" | "array" | "date" | "proxy");
        let function = match notation {
            Notation::Default | Notation::Json if value.kind == "string" => {
                return Ok(Ok(value.value.to_string()));
            }
            _ if value.object_id.is_none() => return Ok(Ok(value.describe())),
            Notation::Default if !is_data => return Ok(Ok(value.describe())),
            Notation::Default | Notation::Json => "JSON.stringify",
            Notation::String => "String",
        };
        Ok(match self.apply(world, function, value, json!([{ "objectId": value.object_id }])).await? {
            Err(_) if notation == Notation::Default => Ok(value.describe()),
            written => written.map(|text| text.describe()),
        })
    }

    /// A value belongs to its document, so this too runs in no other.
    async fn apply(
        &self,
        world: &MainWorld,
        function: &str,
        this: &Remote,
        arguments: Value,
    ) -> Result<Result<Remote, Thrown>> {
        let call =
            json!({ "functionDeclaration": function, "objectId": this.object_id, "arguments": arguments });
        self.complete(world, "Runtime.callFunctionOn", call).await
    }

    async fn complete(
        &self,
        world: &MainWorld,
        method: &'static str,
        mut call: Value,
    ) -> Result<Result<Remote, Thrown>> {
        if let Value::Object(call) = &mut call {
            call.extend(["awaitPromise", "generatePreview"].map(|name| (name.into(), true.into())));
            call.insert("objectGroup".into(), GROUP.into());
        }
        let Completion { result, exception_details } =
            self.shared.cdp.ask(&world.session, method, call).await.map_err(page_changed)?;
        Ok(exception_details.map_or(Ok(result), Err))
    }

    /// The id that an element of the reader's has among the page's own values.
    async fn hand_over(&self, element: &Element, world: &MainWorld) -> Result<String> {
        let (cdp, session) = (&self.shared.cdp, &world.session);
        let found = async {
            let expression = format!("tapfirst.elementOf({})", element.number?);
            let wanted = json!({ "expression": expression, "uniqueContextId": element.reader.world, "objectGroup": GROUP });
            let own: Completion = cdp.ask(session, "Runtime.evaluate", wanted).await.ok()?;
            let own = json!({ "objectId": own.result.object_id? });
            let DescribedNode { node } = cdp.ask(session, "DOM.describeNode", own).await.ok()?;
            let wanted = json!({ "backendNodeId": node.backend_node_id, "executionContextId": world.id, "objectGroup": GROUP });
            cdp.ask::<Resolved>(session, "DOM.resolveNode", wanted).await.ok()?.object.object_id
        };
        found.await.ok_or_else(|| BrowserError::Stale(element.name.clone()))
    }
}

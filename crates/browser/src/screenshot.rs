//! Pictures of a tab, with secrets greyed out.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use crate::{
    Window,
    action::Action,
    browser::Shared,
    cdp::Session,
    error::{BrowserError, Result},
    reader::{Point, Reader},
    state::TabId,
    window::BROWSER_LIMIT,
};

/// Models refuse larger pictures.
const SIDE_LIMIT: f64 = 8000.0;
const GLIMPSE_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default)]
pub struct Screenshot {
    /// Only this element.
    pub target: Option<String>,
    pub full_page: bool,
    pub format: Format,
    /// Without the white that is behind a page with no background of its own.
    pub transparent: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Png,
    #[serde(alias = "jpg")]
    Jpeg,
    Webp,
}

#[derive(Clone, Debug)]
pub struct Picture {
    pub mime: &'static str,
    pub bytes: Vec<u8>,
}

#[derive(Deserialize)]
struct Captured {
    data: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metrics {
    css_content_size: Size,
    css_visual_viewport: Scroll,
}

#[derive(Deserialize)]
struct Size {
    width: f64,
    height: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scroll {
    page_x: f64,
    page_y: f64,
}

impl Window {
    pub async fn screenshot(&self, wanted: Screenshot) -> Result<Picture> {
        let action = self.attend()?;
        let (session, stalled) = action.look(|tab| (tab.session.clone(), tab.is_stalled(&tab.session)))?;
        if stalled && wanted.target.is_none() {
            let picture = self.shared.still(action.tab, wanted.format);
            return timeout(BROWSER_LIMIT, picture).await.map_err(|_| BrowserError::Unresponsive)?;
        }
        let clip = action.clip(&session, &wanted).await?;
        action.veil().await?;
        let set_background = |colour| {
            if wanted.transparent {
                self.shared.cdp.tell(&session, "Emulation.setDefaultBackgroundColorOverride", colour);
            }
        };
        set_background(json!({ "color": { "r": 0, "g": 0, "b": 0, "a": 0 } }));
        let picture = action.bounded(&session, self.shared.capture(&session, wanted.format, clip)).await;
        set_background(json!({}));
        picture
    }
}

impl Action<'_> {
    async fn clip(&self, session: &Session, wanted: &Screenshot) -> Result<Option<Value>> {
        let mut corners = None;
        if let Some(target) = &wanted.target {
            let element = self.element(target)?;
            let [from, to]: [Point; 2] = self.call_on(&element, "box", json!([element.number])).await?;
            let from = self.in_viewport(&element, from, true, false).await?;
            corners = Some((from, self.in_viewport(&element, to, false, false).await?));
        } else if !wanted.full_page {
            return Ok(None);
        }
        let metrics = async { self.shared.cdp.ask(session, "Page.getLayoutMetrics", json!({})).await };
        let Metrics { css_content_size: page, css_visual_viewport: scroll } =
            self.bounded(session, metrics).await?;
        let (x, y, width, height) = match corners {
            Some((from, to)) => {
                (from.x + scroll.page_x, from.y + scroll.page_y, to.x - from.x, to.y - from.y)
            }
            None => (0.0, 0.0, page.width, page.height),
        };
        let [width, height] = [width, height].map(|side| side.clamp(1.0, SIDE_LIMIT));
        Ok(Some(json!({ "x": x, "y": y, "width": width, "height": height, "scale": 1 })))
    }

    pub async fn veil(&self) -> Result<()> {
        if self.shared.state.lock().secrets.is_empty() {
            return Ok(());
        }
        self.bounded(&self.look(|tab| tab.session.clone())?, self.shared.veil(self.tab)).await
    }
}

impl Shared {
    /// The viewport for a card. None if it cannot be had quickly, or the owner is at the screen.
    pub async fn glimpse(&self, tab: TabId) -> Option<Picture> {
        timeout(GLIMPSE_LIMIT, self.still(tab, Format::Jpeg)).await.ok()?.ok()
    }

    /// The viewport, also while the page cannot be asked. It then has the veil from its last gesture.
    async fn still(&self, id: TabId, format: Format) -> Result<Picture> {
        let (session, must_veil) = {
            let state = self.state.lock();
            let tab = state.tabs.get(&id).ok_or(BrowserError::NoTab)?;
            let stalled = tab.is_stalled(&tab.session);
            let secrets = !state.secrets.is_empty();
            match () {
                () if state.taken_over(tab) => return Err(BrowserError::TakenOver),
                // The very click that stalled it may have made it show the secret.
                () if stalled && tab.document.was_given_secret => return Err(BrowserError::Held),
                () if stalled && !tab.document.veiled && state.secrets.may_show_in(tab) => {
                    return Err(BrowserError::Held);
                }
                () => (tab.session.clone(), secrets && !stalled),
            }
        };
        if must_veil {
            self.veil(id).await?;
        }
        self.capture(&session, format, None).await
    }

    pub async fn capture(&self, session: &Session, format: Format, clip: Option<Value>) -> Result<Picture> {
        const METHOD: &str = "Page.captureScreenshot";
        let (mime, name) = match format {
            Format::Png => ("image/png", "png"),
            Format::Jpeg => ("image/jpeg", "jpeg"),
            Format::Webp => ("image/webp", "webp"),
        };
        let mut wanted = Map::from_iter([("format".into(), json!(name))]);
        wanted.extend((format != Format::Png).then(|| ("quality".into(), json!(70))));
        if let Some(clip) = clip {
            wanted.extend([("clip".into(), clip), ("captureBeyondViewport".into(), json!(true))]);
        }
        let Captured { data } = self.cdp.ask(session, METHOD, wanted.into()).await?;
        let bytes = BASE64_STANDARD.decode(data);
        Ok(Picture {
            mime,
            bytes: bytes
                .map_err(|error| BrowserError::Protocol { method: METHOD, message: error.to_string() })?,
        })
    }

    /// Greys out whatever shows one of the owner's secrets, until the next take-over.
    async fn veil(&self, id: TabId) -> Result<()> {
        let (document, readers): (_, Vec<_>) = {
            let state = self.state.lock();
            let tab = state.tabs.get(&id).ok_or(BrowserError::NoTab)?;
            (tab.document.id, tab.readers().collect())
        };
        try_join_all(readers.iter().map(|reader| self.veil_frame(reader))).await?;
        if let Some(tab) = self.state.lock().tabs.get_mut(&id).filter(|tab| tab.document.id == document) {
            tab.document.veiled = true;
        }
        Ok(())
    }

    async fn veil_frame(&self, reader: &Reader) -> Result<()> {
        let writings: Vec<String> = match self.read(reader, "writings", json!([]), "the page").await {
            Err(BrowserError::PageChanged) => return Ok(()),
            writings => writings?,
        };
        let showing: Vec<_> = {
            let state = self.state.lock();
            writings
                .iter()
                .enumerate()
                .filter(|(_, text)| state.secrets.shows_in(text))
                .map(|(at, _)| at)
                .collect()
        };
        self.read(reader, "veil", json!([showing]), "the page").await
    }
}

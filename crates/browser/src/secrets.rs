//! Typing a saved secret, and keeping every secret out of what the browser reports.

use std::{
    borrow::Cow,
    hash::{BuildHasher, RandomState},
};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapfirst_classify::{Control, Motion};
use tapfirst_gate::Site;
use tapfirst_secrets::{Bound, Mask, Source, mask_logins};
use url::Url;

use crate::{
    Login, Observation, Window,
    action::Action,
    error::{BrowserError, Result},
    reader::{Element, Facts},
    state::Tab,
};

#[derive(Default)]
pub(crate) struct Secrets {
    mask: Mask,
    /// A secret was typed in this browser, so any page may have come by it.
    typed: bool,
    fields: RandomState,
}

impl Secrets {
    pub fn new(mask: Mask) -> Self {
        Self { mask, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.mask.is_empty()
    }

    /// Takes the value of a field (document, world and element) after each of the owner's keys.
    pub fn learn(&mut self, field: (u64, i64, u32), typed: &str, site: Option<Site>) {
        self.typed = true;
        self.mask.learn(Source::Typed(self.fields.hash_one(field)), typed, Bound::Free(site));
    }

    pub fn learn_login(&mut self, login: &Login, bound: Bound) {
        self.typed = true;
        login.hide_with(&self.mask, bound);
    }

    /// Whether the tab is worth searching before every gesture. Most never meet a secret.
    pub fn may_show_in(&self, tab: &Tab) -> bool {
        let mut sites = tab.frames.values().filter_map(|frame| Site::of(frame.url.as_ref()?));
        !self.is_empty()
            && (self.typed || tab.document.showed_secret || sites.any(|site| self.mask.concerns(&site)))
    }

    pub fn shows_in(&self, text: &str) -> bool {
        self.mask.shows_in(text)
    }

    pub fn shared_mask(&self) -> Mask {
        self.mask.clone()
    }

    pub fn mask(&self, text: String) -> String {
        self.mask.text(text).into()
    }

    pub fn mask_url(&self, url: Url) -> Option<Url> {
        if self.shows_in(url.as_str()) { Url::parse(&self.mask(url.into())).ok() } else { Some(url) }
    }
}

/// What a field asks for. See `page/src/sign-in.ts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Asks {
    /// It is a password field at this moment.
    Password,
    /// It says that it takes a one-time code.
    Code,
    /// It takes some short code, which during a sign-in is the one-time code.
    ShortCode,
    Other,
}

/// A field that a saved secret might go into.
#[derive(Clone, Debug)]
pub struct SecretField {
    pub asks: Asks,
    /// The address of its frame.
    pub url: Url,
    /// The site that can read it. A sandboxed or `data:` frame has none, whatever its address.
    pub site: Option<Site>,
    pub control: Control,
}

#[derive(Deserialize)]
struct Inspected {
    asks: Asks,
    origin: String,
    facts: Facts,
}

impl Inspected {
    fn site(&self) -> Option<Site> {
        Site::of(&Url::parse(&self.origin).ok()?)
    }
}

impl Window {
    pub async fn secret_field(&self, target: &str) -> Result<SecretField> {
        let action = self.attend()?;
        let element = action.element(target)?;
        let field = action.inspect(&element, false).await?;
        let url = action.look(|tab| tab.address_of(&element.reader.frame).or_else(|| tab.url()))?;
        Ok(SecretField {
            asks: field.asks,
            url: url.ok_or(BrowserError::PageChanged)?,
            site: field.site(),
            control: field.facts.control.unwrap_or_default(),
        })
    }

    /// Types the value if the field still asks for the same, on that site. It is not sent as keys, which would
    /// go to whichever frame had taken the focus by then.
    pub async fn fill_secret(
        &self,
        target: &str,
        asks: Asks,
        site: &Site,
        value: &SecretString,
    ) -> Result<Observation> {
        let mut action = self.act(false)?;
        let element = action.element(target)?;
        // An element belongs to one document, whose origin never changes. The page script checks the rest again.
        let field = action.inspect(&element, asks != Asks::Password).await?;
        if field.site().as_ref() != Some(site) {
            return Err(BrowserError::Unfit { target: target.into(), why: format!("it is not on {site}") });
        }
        {
            let secrets = &mut self.shared.state.lock().secrets;
            secrets.typed = true;
            // It stays masked even if the owner now removes it.
            secrets.mask.learn(Source::Used, value.expose_secret(), Bound::To(site.clone()));
        }
        action.touch()?;
        action.edit(|tab| tab.document.was_given_secret = true)?;
        action.perform(Motion::Type, &element.reader, field.facts).await?;
        match action
            .call_on(&element, "fillSecret", json!([element.number, asks, value.expose_secret()]))
            .await
        {
            Ok(()) | Err(BrowserError::DialogOpen) => action.finish(Some(&element.name)).await,
            Err(error) => Err(error),
        }
    }
}

impl Action<'_> {
    /// Masks what was read from the page, and notes if there was anything to mask.
    pub fn masked(&self, text: String) -> Result<String> {
        let mask = self.shared.state.lock().secrets.mask.clone();
        // Secrets first: one that has lost a part is no longer recognised.
        let masked = mask.text(&text);
        if matches!(masked, Cow::Owned(_)) {
            self.edit(|tab| tab.document.showed_secret = true)?;
        }
        Ok(mask_logins(&masked).into())
    }

    pub fn may_show_secret(&self) -> bool {
        let state = self.shared.state.lock();
        state.tabs.get(&self.tab).is_some_and(|tab| state.secrets.may_show_in(tab))
    }

    async fn inspect(&self, element: &Element, for_code: bool) -> Result<Inspected> {
        self.call_on(element, "secretField", json!([element.number, for_code])).await
    }
}

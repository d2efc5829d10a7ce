//! What the agent would put into a page. A page can pass that on without any form, so the gate sees it first.

use std::{fs, io::Read, path::PathBuf};

use serde_json::Value;
use tapfirst_browser::{BrowserError, Described, character_of};
use tapfirst_classify::{Field, File, mask_card_numbers, types_card_number};
use tapfirst_gate::{Action, Class, Digest, Kind, Observed, Site};
use tapfirst_store::{ActionSummary, Part};
use url::Url;

use super::{ToolError, arguments::Call};
use crate::{
    door::{CardContent, Intent},
    web::{Browsing, picture_of},
};

const MASK: &str = "••••••••";
/// As much of a chosen file as is searched for addresses that a page might echo.
const FILE_START: u64 = 256 << 10;

/// The texts of one call, each with the element that it would go into.
pub(super) struct Typing {
    texts: Vec<String>,
    places: Result<Vec<Described>, ToolError>,
}

impl Typing {
    pub async fn inspect(browsing: &Browsing, call: &Call) -> Self {
        let (targets, texts): (Vec<Option<&str>>, Vec<String>) = match call {
            Call::BrowserType { target, text, .. } => (vec![Some(&target.0)], vec![text.0.clone()]),
            Call::BrowserFillForm { fields } => {
                fields.iter().map(|field| (Some(field.target.0.as_str()), field.value.0.clone())).unzip()
            }
            Call::BrowserPressKey { key, .. } => {
                character_of(key).map(|character| (None, character)).into_iter().unzip()
            }
            Call::BrowserHandleDialog { accept: true, prompt_text: Some(text) } => {
                // The page cannot be read while its dialog is open.
                let page = browsing.window().and_then(|window| window.asker());
                let places = page.map(|url| Described { url, control: Default::default() });
                return Self { texts: vec![text.clone()], places: Ok(places.into_iter().collect()) };
            }
            _ => Default::default(),
        };
        let places = async {
            if targets.is_empty() {
                Ok(Vec::new())
            } else {
                Ok(browsing.open_window().await?.describe(&targets).await?)
            }
        };
        Self { places: places.await, texts }
    }

    /// Takes passwords and card numbers out of the arguments that the journal keeps.
    pub fn mask(&self, arguments: &mut Value) {
        match arguments {
            Value::Object(map) => map.values_mut().for_each(|value| self.mask(value)),
            Value::Array(list) => list.iter_mut().for_each(|value| self.mask(value)),
            Value::String(text) if self.is_secret(text) => *text = MASK.into(),
            Value::String(text) => *text = mask_card_numbers(text).into_owned(),
            Value::Number(number) if self.is_secret(&number.to_string()) => *arguments = MASK.into(),
            _ => {}
        }
    }

    /// A text whose field could not be found may have been meant for a password field.
    fn is_secret(&self, text: &str) -> bool {
        let secret = |place: &Described| place.is_password() || types_card_number(text, &[], &place.control);
        let mut matches = self.texts.iter().enumerate().filter(|(_, typed)| *typed == text);
        matches.any(|(index, _)| {
            self.places.as_ref().ok().and_then(|places| places.get(index)).is_none_or(secret)
        })
    }

    /// Takes the texts through the door, those for one frame together. `call` is the digest of their call.
    pub async fn clear(self, browsing: &Browsing, call: Digest) -> Result<(), ToolError> {
        let typed: Vec<(String, Described)> = self.texts.into_iter().zip(self.places?).collect();
        let standing = &browsing.door.standing;
        let mut earlier =
            if typed.is_empty() { Vec::new() } else { standing.lock().provenance.typed().to_vec() };
        for same_frame in typed.chunk_by(|(_, one), (_, other)| one.url.origin() == other.url.origin()) {
            let Some((_, Described { url, .. })) = same_frame.first() else { continue };
            let mut entering = Entering { is_owners: true, ..Entering::default() };
            for (text, place) in same_frame {
                entering.card_number |= types_card_number(text, &earlier, &place.control);
                entering.is_owners &= standing.lock().provenance.is_owners(text);
                earlier.push(text.clone());
                let value =
                    if place.is_password() { MASK.into() } else { mask_card_numbers(text).into_owned() };
                entering.fields.push(Field { label: place.control.name.clone(), value, ..Field::default() });
            }
            entering.clear(browsing, url, call).await?;
        }
        typed.iter().for_each(|(text, place)| browsing.types(text, &place.control));
        Ok(())
    }
}

/// A page can read a file as soon as it is chosen, so choosing one is typing into its site.
pub(super) async fn files_to_upload(
    browsing: &Browsing,
    paths: &[PathBuf],
    call: Digest,
) -> Result<Vec<PathBuf>, ToolError> {
    let mut copies = Vec::new();
    for path in paths {
        copies.push(browsing.computer.copy_for_upload(path).await.map_err(ToolError::Mistake)?);
    }
    let (paths, files): (Vec<PathBuf>, Vec<File>) = copies.into_iter().unzip();
    let asker = || browsing.window().and_then(|window| window.asker());
    if !files.is_empty() {
        let url = asker().ok_or(BrowserError::NoChooser)?;
        browsing.door.observe(Observed::SomethingPrivate);
        for (path, file) in paths.iter().zip(&files) {
            let mut start = format!("{}\n", file.name).into_bytes();
            fs::File::open(path).and_then(|file| file.take(FILE_START).read_to_end(&mut start)).ok();
            browsing.door.observe(Observed::AgentSent(&String::from_utf8_lossy(&start)));
        }
        Entering { files, ..Entering::default() }.clear(browsing, &url, call).await?;
        if asker() != Some(url) {
            return Err(BrowserError::NoChooser.into());
        }
    }
    Ok(paths)
}

/// A script is as much the agent's input to its site as typing is.
pub(super) async fn clear_script(
    browsing: &Browsing,
    url: &Url,
    source: &str,
    call: Digest,
) -> Result<(), ToolError> {
    let shown = mask_card_numbers(source);
    let (card_number, fields) = (shown != source, vec![Field::new("script", "Script", shown)]);
    Entering { fields, card_number, ..Entering::default() }.clear(browsing, url, call).await
}

/// What goes into one frame.
#[derive(Default)]
struct Entering {
    fields: Vec<Field>,
    files: Vec<File>,
    card_number: bool,
    /// All of it is in the owner's own words.
    is_owners: bool,
}

impl Entering {
    async fn clear(self, browsing: &Browsing, url: &Url, call: Digest) -> Result<(), ToolError> {
        let (site, window) = (Site::of(url), browsing.open_window().await?);
        let name = site.as_ref().map_or("a page without an address", Site::as_str);
        // What the task's own page passes on is held by the sandbox's network rules.
        let is_harmless = self.is_owners || site.as_ref().is_some_and(|site| browsing.has_served(site));
        let action = Action {
            class: if is_harmless { Class::Read } else { Class::Unexcused },
            likeness: Digest::of(["type", name]),
            card_number: self.card_number,
            ..Action::new(Kind::TypeOnSite, site.clone(), call)
        };
        let summary = ActionSummary::of(&action, format!("Type into {name}"));
        let page = || window.url().as_ref().and_then(Site::of);
        let part = Part {
            destination: url.to_string(),
            fields: self.fields,
            files: self.files,
            exact: String::new(),
            ..Part::default()
        };
        let (shown, picture) = (page(), Some(picture_of(window.clone())));
        let content = CardContent { page: shown.clone(), picture, ..CardContent::of(part) };
        // Activity has the call itself.
        let intent = Intent { is_listed: false, ..Intent::new(action, summary, content) };
        drop(browsing.door.admit(intent).await?);
        // The yes was for the page that the card showed.
        if page() == shown {
            Ok(())
        } else {
            Err(ToolError::Mistake("The tab went to another site meanwhile. Take a new snapshot.".into()))
        }
    }
}

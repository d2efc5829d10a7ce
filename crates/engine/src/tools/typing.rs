//! What the agent would put into a page. A page can pass that on without any form, so the gate sees it first.

use std::{path::PathBuf, sync::Arc};

use serde_json::Value;
use tapfirst_browser::{BrowserError, Described, character_of};
use tapfirst_classify::{Field, File, mask_card_numbers, types_card_number};
use tapfirst_gate::{Action, Digest, Gate, Kind, Site};
use tapfirst_store::{Act, Part};
use url::Url;

use super::{ToolError, arguments::Call};
use crate::{
    proposal::{Display, Proposal},
    task::Task,
};

const MASK: &str = "••••••••";

/// The texts of one call, each with the element that it would go into.
pub(super) struct Typing {
    texts: Vec<String>,
    places: Result<Vec<Described>, ToolError>,
}

impl Typing {
    pub async fn inspect(task: &Arc<Task>, call: &Call) -> Self {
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
                let page = task.window().and_then(|window| window.asker());
                let places = page.map(|url| Described { url, control: Default::default() });
                return Self { texts: vec![text.clone()], places: Ok(places.into_iter().collect()) };
            }
            _ => Default::default(),
        };
        let places = async {
            if targets.is_empty() {
                Ok(Vec::new())
            } else {
                Ok(task.open_window().await?.describe(&targets).await?)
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

    pub async fn clear_with_gate(self, task: &Arc<Task>) -> Result<(), ToolError> {
        let typed: Vec<(String, Described)> = self.texts.into_iter().zip(self.places?).collect();
        let mut earlier = if typed.is_empty() { Vec::new() } else { task.words.lock().typed().to_vec() };
        for same_frame in typed.chunk_by(|(_, one), (_, other)| one.url.origin() == other.url.origin()) {
            let Some((_, Described { url, .. })) = same_frame.first() else { continue };
            let (mut fields, mut card_number, mut is_owners) = (Vec::new(), false, true);
            for (text, place) in same_frame {
                card_number |= types_card_number(text, &earlier, &place.control);
                is_owners &= task.words.lock().is_owners(text);
                earlier.push(text.clone());
                let value =
                    if place.is_password() { MASK.into() } else { mask_card_numbers(text).into_owned() };
                fields.push(Field { label: place.control.name.clone(), value, ..Field::default() });
            }
            let mut proposal = entering(task, url, fields, Vec::new());
            (proposal.action.card_number, proposal.action.is_read) = (card_number, is_owners);
            task.may_enter(proposal).await?;
        }
        let mut words = task.words.lock();
        typed.iter().for_each(|(text, _)| words.agent_typed(text));
        Ok(())
    }
}

impl Task {
    /// A page can read a file as soon as it is chosen, so choosing one is typing into its site.
    pub(super) async fn files_to_upload(
        self: &Arc<Self>,
        paths: &[PathBuf],
    ) -> Result<Vec<PathBuf>, ToolError> {
        let mut copies = Vec::new();
        for path in paths {
            copies.push(self.copy_for_upload(path).await.map_err(ToolError::Mistake)?);
        }
        let (paths, files): (Vec<PathBuf>, Vec<File>) = copies.into_iter().unzip();
        let asker = || self.window().and_then(|window| window.asker());
        if !files.is_empty() {
            let url = asker().ok_or(BrowserError::NoChooser)?;
            self.standing.lock().private = true;
            self.may_enter(entering(self, &url, Vec::new(), files)).await?;
            if asker() != Some(url) {
                return Err(BrowserError::NoChooser.into());
            }
        }
        Ok(paths)
    }

    async fn may_enter(self: &Arc<Self>, mut proposal: Proposal) -> Result<(), ToolError> {
        // What the task's own page passes on is held by the sandbox's network rules.
        proposal.action.is_read |= proposal.action.site.as_ref().is_some_and(|site| self.has_served(site));
        let window = self.open_window().await?;
        let page = window.url();
        self.may(proposal, Gate::judge_in_development, std::future::pending()).await?;
        // The yes was for the page that the card showed.
        if window.url().as_ref().and_then(Site::of) == page.as_ref().and_then(Site::of) {
            Ok(())
        } else {
            Err(ToolError::Mistake("The tab went to another site meanwhile. Take a new snapshot.".into()))
        }
    }
}

fn entering(task: &Task, url: &Url, fields: Vec<Field>, files: Vec<File>) -> Proposal {
    let site = Site::of(url);
    let name = site.as_ref().map_or("a page without an address", Site::as_str);
    let action = Action::new(Kind::TypeOnSite, site.clone(), Digest::of(["type", name]));
    let window = task.window();
    let display = Display {
        act: Act::of(&action, format!("Type into {name}")),
        part: Part { destination: url.to_string(), fields, files, exact: String::new() },
        button: None,
        page: window.as_ref().and_then(|window| window.url()),
        cause: None,
        picture: window.map(crate::web::picture_of),
    };
    Proposal { action, display }
}

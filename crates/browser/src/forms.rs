//! Typing, choosing, uploading and answering dialogs.

use std::{ops::RangeInclusive, path::PathBuf};

use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::json;
use tapfirst_classify::{Control, Gesture, Motion};
use url::Url;

use crate::{
    Observation, Target, Window,
    action::Action,
    error::{BrowserError, Result},
    keys::Key,
    reader::{Element, Facts},
};

const SLOW_TEXT_LIMIT: usize = 2000;
const REPEATS: RangeInclusive<usize> = 1..=500;

/// A field that the agent is about to type into.
#[derive(Clone, Debug)]
pub struct Described {
    /// The address of its frame, or the origin that a blank or inline frame inherited.
    pub url: Url,
    pub control: Control,
}

impl Described {
    /// Whether it is a password field, also one that the page reveals.
    pub fn is_password(&self) -> bool {
        self.control.hints.split(' ').any(|hint| hint == "password")
    }
}

#[derive(Deserialize)]
struct Edit {
    plan: Plan,
    facts: Facts,
}

/// See `page/src/fields.ts`.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Plan {
    Type,
    Retype,
    /// What goes into each box of a code.
    Boxes(Vec<String>),
    Choose,
    Assign(u32),
    Click(u32),
    Done,
}

/// See `page/src/choices.ts`.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Click(u32),
    Chosen,
    Closed,
}

impl Window {
    /// What these references are, in order. `None` stands for the focused element.
    pub async fn describe(&self, targets: &[Option<&str>]) -> Result<Vec<Described>> {
        let action = self.attend()?;
        let described: Vec<_> = targets.iter().map(|target| action.describe(*target)).collect();
        try_join_all(described).await
    }

    /// The frame that would get the answer to the open dialog or file chooser.
    pub fn asker(&self) -> Option<Url> {
        let state = self.shared.state.lock();
        let tab = state.current(&self.task)?;
        if let Some(dialog) = &tab.dialog {
            return Url::parse(&dialog.url).or_else(|_| Url::parse("about:blank")).ok();
        }
        let frame = tab.frames.get(&tab.chooser.as_ref()?.frame)?;
        let origin = frame.origin.as_ref().and_then(|origin| Url::parse(&origin.ascii_serialization()).ok());
        origin.or_else(|| frame.url.clone())
    }

    /// Replaces a field's value. With `slowly`, each character is a key stroke.
    pub async fn type_text(
        &self,
        target: &str,
        text: &str,
        submit: bool,
        slowly: bool,
    ) -> Result<Observation> {
        if slowly && text.chars().count() > SLOW_TEXT_LIMIT {
            return Err(BrowserError::OutOfRange(
                "At most 2000 characters can be typed slowly. Leave out `slowly`.",
            ));
        }
        let mut action = self.act(false)?;
        let field = action.element(target)?;
        action.fill(&field, text, slowly).await?;
        if submit {
            match action.press(&Key::parse("Enter")?, 1).await {
                Ok(()) | Err(BrowserError::DialogOpen | BrowserError::PageChanged) => {}
                Err(error) => return Err(error),
            }
        }
        action.finish(Some(&field.name)).await
    }

    /// Gives each field its value, by what the field is. Nothing is filled if a reference is unknown.
    pub async fn fill_form(&self, fields: &[(String, String)]) -> Result<Observation> {
        let mut action = self.act(false)?;
        let elements: Vec<_> =
            fields.iter().map(|(target, _)| action.element(target)).collect::<Result<_>>()?;
        for (filled, (element, (_, value))) in elements.iter().zip(fields).enumerate() {
            action.fill(element, value, false).await.map_err(|error| match filled {
                0 => error,
                _ => BrowserError::PartlyFilled { filled, source: error.into() },
            })?;
        }
        action.finish(elements.last().map(|element| element.name.as_str())).await
    }

    /// Chooses options of a list by their words or values.
    pub async fn select_option(&self, target: &str, values: &[String]) -> Result<Observation> {
        let mut action = self.act(false)?;
        let list = action.element(target)?;
        if action.call_on(&list, "isDrawnList", json!([list.number])).await? {
            for value in values {
                action.choose(&list, value).await?;
            }
        } else {
            let facts = action.call_on(&list, "facts", json!([list.number])).await?;
            action.assign(&list, facts, values).await?;
        }
        action.finish(Some(&list.name)).await
    }

    /// Presses a key by its Playwright name, such as `Enter` or `Control+a`. Only one that moves can be repeated.
    pub async fn press_key(&self, key: &str, times: usize) -> Result<Observation> {
        let keys = Key::strokes(key)?;
        if !REPEATS.contains(&times) || (times > 1 && !keys.iter().all(Key::moves)) {
            return Err(BrowserError::OutOfRange(
                "`times` is from 1 to 500, and only for the arrow keys, PageUp and PageDown.",
            ));
        }
        let mut action = self.act(false)?;
        for key in &keys {
            action.press(key, times).await?;
        }
        action.finish(None).await
    }

    /// Gives these files to the open file chooser. With none, it is cancelled.
    pub async fn upload(&self, files: &[PathBuf]) -> Result<Observation> {
        let chooser = self.attend()?.look(|tab| tab.chooser.clone())?.ok_or(BrowserError::NoChooser)?;
        if files.len() > 1 && !chooser.multiple {
            return Err(BrowserError::OutOfRange("This file chooser takes only one file."));
        }
        let files: Vec<_> = files.iter().map(uploadable).collect::<Result<_>>()?;
        let mut action = self.act(false)?;
        if !files.is_empty() {
            let opened_by =
                action.look(|tab| tab.gestures.latest().map(|performed| performed.gesture.clone()))?;
            action.record(Gesture { motion: Motion::Upload, ..opened_by.unwrap_or_default() })?;
            let chosen = json!({ "files": files, "backendNodeId": chooser.node });
            match action
                .bounded(
                    &chooser.session,
                    self.shared.cdp.run(&chooser.session, "DOM.setFileInputFiles", chosen),
                )
                .await
            {
                Ok(()) | Err(BrowserError::DialogOpen) => {}
                Err(error) => return Err(error),
            }
        }
        action.finish(None).await
    }

    pub async fn handle_dialog(&self, accept: bool, answer: Option<&str>) -> Result<Observation> {
        let mut action = self.attend()?;
        let dialog = action.edit(|tab| tab.dialog.take())?.ok_or(BrowserError::NoDialog)?;
        let message = self.shared.state.lock().secrets.mask(dialog.message);
        action.edit(|tab| {
            tab.traffic.begin_action(action.started);
            tab.document.touched |= accept && dialog.kind != "alert";
            if accept {
                tab.gestures.confirm(&message);
            }
        })?;
        let answer = json!({ "accept": accept, "promptText": answer.unwrap_or(&dialog.default_answer) });
        action.send([("Page.handleJavaScriptDialog", answer)]).await?;
        action.finish(None).await
    }
}

fn uploadable(path: &PathBuf) -> Result<String> {
    let real = path.canonicalize().map_err(BrowserError::file(path))?;
    let name = real.to_str().filter(|_| real.is_file());
    name.map(String::from)
        .ok_or_else(|| BrowserError::file(path)(std::io::Error::other("it is not a plain file")))
}

impl Action<'_> {
    async fn describe(&self, target: Option<&str>) -> Result<Described> {
        let element = match target {
            Some(reference) => self.element(reference)?,
            None => self.focused().await?,
        };
        let control: Control = self.call_on(&element, "control", json!([element.number])).await?;
        let url = self.look(|tab| tab.address_of(&element.reader.frame).or_else(|| tab.url()))?;
        let url = url.or_else(|| Url::parse("about:blank").ok()).ok_or(BrowserError::PageChanged)?;
        Ok(Described { url, control })
    }

    async fn fill(&mut self, field: &Element, value: &str, slowly: bool) -> Result<()> {
        // Taking the focus can already set the page off.
        self.touch()?;
        let Edit { plan, facts } = self.call_on(field, "edit", json!([field.number, value])).await?;
        let other = |number| Element { number: Some(number), ..field.clone() };
        match plan {
            Plan::Done => Ok(()),
            Plan::Assign(number) => self.assign(&other(number), facts, &[value.into()]).await,
            Plan::Click(number) => self.click_for_value(other(number)).await,
            Plan::Choose => self.choose(field, value).await,
            Plan::Boxes(parts) => {
                self.perform(Motion::Type, &field.reader, facts).await?;
                for (at, part) in parts.iter().enumerate() {
                    self.call_on::<()>(field, "enterBox", json!([at])).await?;
                    self.write(part, true).await?;
                }
                Ok(())
            }
            Plan::Type | Plan::Retype => {
                self.perform(Motion::Type, &field.reader, facts).await?;
                if matches!(plan, Plan::Retype) {
                    self.send(Key::parse("Control+a")?.press()).await?;
                }
                self.write(value, slowly).await
            }
        }
    }

    async fn click_for_value(&self, element: Element) -> Result<()> {
        self.edit(|tab| self.shared.tell_frames(tab, "guard", json!([])))?;
        let click = Target::Ref(element.name.clone()).into();
        self.click(&element.into(), &click).await
    }

    /// Opens a list that the page draws itself, and clicks an option.
    async fn choose(&mut self, list: &Element, value: &str) -> Result<()> {
        let mut choice = self.call_on(list, "option", json!([list.number, value, false])).await?;
        if matches!(choice, Choice::Closed) {
            self.click_for_value(list.clone()).await?;
            self.settle().await?;
            choice = self.call_on(list, "option", json!([list.number, value, true])).await?;
        }
        match choice {
            Choice::Click(number) => {
                self.click_for_value(Element { number: Some(number), ..list.clone() }).await?;
                self.settle().await
            }
            Choice::Chosen => Ok(()),
            Choice::Closed => Err(BrowserError::Unfit {
                target: list.name.clone(),
                why: "a click on it showed no options. Type into it, or take a snapshot".into(),
            }),
        }
    }

    async fn write(&self, text: &str, slowly: bool) -> Result<()> {
        if text.is_empty() {
            return self.send(Key::parse("Delete")?.press()).await;
        }
        if !slowly {
            return self.send([("Input.insertText", json!({ "text": text }))]).await;
        }
        for character in text.chars() {
            // As a key, a line break could submit the form under the name of typing.
            let stroke = match character.is_control() {
                true => vec![("Input.insertText", json!({ "text": character }))],
                false => Key::typing(character, Vec::new()).press(),
            };
            self.send(stroke).await?;
        }
        Ok(())
    }

    async fn assign(&self, field: &Element, facts: Facts, values: &[String]) -> Result<()> {
        self.perform(Motion::Select, &field.reader, facts).await?;
        self.touch()?;
        match self.call_on(field, "assign", json!([field.number, values])).await {
            Err(BrowserError::DialogOpen) => Ok(()),
            other => other,
        }
    }

    async fn press(&self, key: &Key, times: usize) -> Result<()> {
        let element = self.focused().await?;
        let facts: Facts = self.call_on(&element, "facts", json!([null])).await?;
        if !key.scrolls() || facts.control.is_some() {
            self.touch()?;
        }
        self.perform(if key.is_enter() { Motion::Enter } else { Motion::Key }, &element.reader, facts)
            .await?;
        for _ in 0..times {
            self.send(key.press()).await?;
        }
        if key.scrolls() {
            self.redrawn(&element.reader).await;
        }
        Ok(())
    }
}

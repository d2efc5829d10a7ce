//! What a page asks outside its picture, and the owner's answers.

use std::{path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tapfirst_secrets::Bound;
use url::Url;
use utoipa::ToSchema;

use super::Takeover;
use crate::{
    Login,
    error::{BrowserError, Result},
    reader::Reader,
    state::{Tab, serial},
};

const LONGEST_LOGIN: usize = 4_096;

/// An answer names the `id`, so that it never goes to a question that the owner has not seen.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schema(as = PageQuestion)]
pub enum Question {
    Dialog {
        id: u64,
        /// `alert`, `confirm`, `prompt` or `beforeunload`.
        kind: String,
        /// The origin of the frame that asks, if it has one.
        from: Option<String>,
        message: String,
        /// What a prompt's field holds at first.
        suggested: String,
    },
    /// An open drop-down.
    List {
        id: u64,
        #[schema(value_type = Vec<ListChoice>)]
        choices: Arc<[ListChoice]>,
    },
    Files {
        id: u64,
        from: Option<String>,
        multiple: bool,
    },
    /// The page asked for a passkey, and was declined.
    Passkey {
        id: u64,
        from: Option<String>,
    },
    /// HTTP authentication.
    Password {
        id: u64,
        /// The origin that would get the answer.
        from: String,
        /// The site's own words for what it protects.
        realm: String,
        /// The site has just turned a login down.
        was_refused: bool,
    },
}

/// See `page/src/lists.ts`.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ListChoice {
    words: String,
    /// The heading that it is under, if any.
    group: String,
    chosen: bool,
    disabled: bool,
}

pub(crate) struct List {
    id: u64,
    reader: Reader,
    choices: Arc<[ListChoice]>,
}

impl List {
    pub fn new(reader: Reader, choices: Arc<[ListChoice]>) -> Self {
        Self { id: serial(), reader, choices }
    }
}

fn origin_of(url: &Url) -> Option<String> {
    Some(url.origin()).filter(url::Origin::is_tuple).map(|origin| origin.ascii_serialization())
}

impl Tab {
    pub(crate) fn question(&self) -> Option<Question> {
        let dialog = self.dialog.as_ref().map(|dialog| Question::Dialog {
            id: dialog.id,
            kind: dialog.kind.clone(),
            from: Url::parse(&dialog.url).ok().as_ref().and_then(origin_of),
            message: dialog.message.clone(),
            suggested: dialog.default_answer.clone(),
        });
        let list = self.list.as_ref().map(|it| Question::List { id: it.id, choices: it.choices.clone() });
        let files = self.chooser.as_ref().map(|chooser| Question::Files {
            id: chooser.id,
            from: self.address_of(&chooser.frame).as_ref().and_then(origin_of),
            multiple: chooser.multiple,
        });
        let passkey = self.passkey.as_ref();
        let passkey =
            passkey.map(|it| Question::Passkey { id: it.id, from: it.from.as_ref().and_then(origin_of) });
        dialog.or(list).or(files).or_else(|| self.prompt.as_ref()?.question()).or(passkey)
    }
}

impl Takeover {
    pub(super) async fn answer_dialog(&self, id: u64, accept: bool, text: Option<String>) -> Result<()> {
        let dialog = self.edit(|tab| tab.dialog.take_if(|dialog| dialog.id == id))?;
        let dialog = dialog.ok_or(BrowserError::NotAsked)?;
        // Getting a dialog out of the way is no consent to what its page goes on to do.
        let is_yes = accept && dialog.kind != "alert";
        let session = if is_yes { self.acts(false)? } else { self.look(|tab| tab.session.clone())? };
        let answer = json!({ "accept": accept, "promptText": text.unwrap_or(dialog.default_answer) });
        self.catch_up(self.window.shared.cdp.run(&session, "Page.handleJavaScriptDialog", answer)).await
    }

    pub(super) async fn choose(&self, id: u64, index: usize) -> Result<()> {
        let list = self.edit(|tab| tab.list.take_if(|list| list.id == id))?.ok_or(BrowserError::NotAsked)?;
        self.acts(true)?;
        let shared = &self.window.shared;
        self.catch_up(shared.read::<()>(&list.reader, "pickFromList", json!([index]), "the list")).await
    }

    pub(super) async fn sign_in(&self, id: u64, user: String, password: String) -> Result<()> {
        if user.len().max(password.len()) > LONGEST_LOGIN {
            return Err(BrowserError::OutOfRange("That is too long for a user name or password."));
        }
        let shown = self.look(|tab| Some(tab.prompt.as_ref().filter(|it| it.id == id)?.prompt.clone()))?;
        let (shown, login) =
            (shown.ok_or(BrowserError::NotAsked)?, Login { user, password: password.into() });
        self.leave(self.window.accept_login(&shown, login, Bound::Free(Some(shown.site.clone())))?).await
    }

    /// Closes a list, a file chooser or a password prompt with no answer.
    pub(super) fn dismiss(&self, id: u64) -> Result<()> {
        self.edit(|tab| {
            tab.list.take_if(|list| list.id == id);
            tab.chooser.take_if(|chooser| chooser.id == id);
            tab.passkey.take_if(|passkey| passkey.id == id);
            tab.prompt.take_if(|prompt| prompt.id == id);
        })
    }

    /// Fails unless this file chooser is open, and takes so many.
    pub fn check_chooser(&self, id: u64, files: usize) -> Result<()> {
        match self.look(|tab| tab.chooser.as_ref().filter(|it| it.id == id).map(|it| it.multiple))? {
            None => Err(BrowserError::NotAsked),
            Some(false) if files > 1 => {
                Err(BrowserError::OutOfRange("This file chooser takes only one file."))
            }
            Some(_) => Ok(()),
        }
    }

    /// The files must stay where they are, for Chromium reads them only when the page does.
    pub async fn give_files(&self, id: u64, files: &[PathBuf]) -> Result<()> {
        self.check_chooser(id, files.len())?;
        let chooser =
            self.edit(|tab| tab.chooser.take_if(|it| it.id == id))?.ok_or(BrowserError::NotAsked)?;
        self.acts(true)?;
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        let chosen = json!({ "files": files, "backendNodeId": chooser.node });
        self.catch_up(self.window.shared.cdp.run(&chooser.session, "DOM.setFileInputFiles", chosen)).await
    }
}

//! The owner at the agent's screen, with their own mouse and keyboard.

mod claims;
mod questions;
mod tabs;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

pub(crate) use claims::{Claim, Claims};
use futures_util::future::join_all;
use parking_lot::Mutex;
pub(crate) use questions::List;
pub use questions::{ListChoice, Question};
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::{
    Button, Modifier, Window,
    cdp::Session,
    error::{BrowserError, Result},
    keys::{Command, Key},
    pointer::Mouse,
    reader::Point,
    state::{State, Tab, TabId},
};

/// For the page to take one input. Later ones keep their order even if it does not.
const INPUT_PATIENCE: Duration = Duration::from_secs(2);

/// One input of the owner. Positions are in the pixels of a screen frame.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Input {
    MouseDown {
        x: f64,
        y: f64,
        #[serde(default)]
        button: Button,
        /// Two for the second press of a double click.
        #[serde(default)]
        clicks: u8,
        #[serde(default)]
        modifiers: Vec<Modifier>,
    },
    MouseUp {
        x: f64,
        y: f64,
        #[serde(default)]
        button: Button,
        #[serde(default)]
        clicks: u8,
        #[serde(default)]
        modifiers: Vec<Modifier>,
    },
    MouseMove {
        x: f64,
        y: f64,
    },
    Wheel {
        x: f64,
        y: f64,
        #[serde(default)]
        delta_x: f64,
        #[serde(default)]
        delta_y: f64,
    },
    /// The key as `KeyboardEvent.key` names it.
    KeyDown {
        key: String,
        #[serde(default)]
        modifiers: Vec<Modifier>,
    },
    KeyUp {
        key: String,
        #[serde(default)]
        modifiers: Vec<Modifier>,
    },
    /// Pasted or composed text.
    Text {
        text: String,
    },
    Navigate {
        url: String,
    },
    Back,
    Reload {
        /// Needed if the page is the answer to a form, which is then sent again.
        #[serde(default)]
        resend: bool,
    },
    NewTab,
    SelectTab {
        id: u64,
    },
    CloseTab {
        id: u64,
    },
    /// Answers the open dialog. Without `text`, a prompt gets what it suggested.
    Dialog {
        id: u64,
        accept: bool,
        text: Option<String>,
    },
    /// Chooses from the open drop-down, counting from zero.
    Choose {
        id: u64,
        index: usize,
    },
    /// Answers the browser's own password prompt, and loads the page again.
    Password {
        id: u64,
        user: String,
        #[schema(format = Password)]
        password: String,
    },
    /// Closes the open drop-down, file chooser or password prompt.
    Dismiss {
        id: u64,
    },
}

/// Until this ends or is dropped, the agent can neither act nor observe.
pub struct Takeover {
    window: Window,
    held: Mutex<Option<Button>>,
    has_ended: AtomicBool,
}

impl Window {
    pub fn take_over(&self) -> Takeover {
        let has_tab = self.shared.change(|state| {
            state.desk(&self.task).takeovers += 1;
            let tabs = state.tabs.values_mut().filter(|tab| tab.task.as_ref() == Some(&self.task));
            tabs.for_each(|tab| (tab.owner_input, tab.claims) = Default::default());
            self.shared.yield_to_owner(state, &self.task, None);
            state.current(&self.task).is_some()
        });
        if !has_tab {
            let window = self.clone();
            tokio::spawn(async move { window.usable_tab(None).await });
        }
        Takeover { window: self.clone(), held: Mutex::default(), has_ended: false.into() }
    }

    /// Whether the owner has typed into a password or card field of this window.
    pub fn owner_typed_secret(&self) -> bool {
        self.shared.state.lock().desks.get(&self.task).is_some_and(|desk| desk.owner_typed_secret)
    }
}

impl Takeover {
    pub async fn input(&self, input: Input) -> Result<()> {
        self.check()?;
        match input {
            Input::Navigate { url } => self.navigate(&url).await,
            Input::Back => self.back().await,
            Input::Reload { resend } => self.reload(resend).await,
            Input::NewTab => self.new_tab().await,
            Input::SelectTab { id } => {
                self.select_tab(TabId(id));
                Ok(())
            }
            Input::CloseTab { id } => self.close_tab(TabId(id)).await,
            Input::Dialog { id, accept, text } => self.answer_dialog(id, accept, text).await,
            Input::Choose { id, index } => self.choose(id, index).await,
            Input::Password { id, user, password } => self.sign_in(id, user, password).await,
            Input::Dismiss { id } => self.dismiss(id),
            other => self.in_page(other).await,
        }
    }

    /// Gives the window back to the agent.
    pub fn end(&self) {
        let Window { shared, task } = &self.window;
        shared.change(|state| {
            if !self.has_ended.swap(true, Ordering::Relaxed) {
                let desk = state.desk(task);
                (desk.takeovers, desk.handed_back) = (desk.takeovers - 1, Some(Instant::now()));
                let tabs = state.tabs.values_mut().filter(|tab| tab.task.as_ref() == Some(task));
                tabs.for_each(|tab| tab.list = None);
            }
        });
    }

    /// Resolves when it has ended, or the browser is gone.
    pub async fn over(&self) {
        self.window.shared.when(None, |_| self.check().err()).await;
    }

    fn check(&self) -> Result<()> {
        if self.has_ended.load(Ordering::Relaxed) { Err(BrowserError::HandedBack) } else { Ok(()) }
    }

    fn look<T>(&self, look: impl FnOnce(&Tab) -> T) -> Result<T> {
        self.check()?;
        self.window.shared.state.lock().current(&self.window.task).map(look).ok_or(BrowserError::NoTab)
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Tab) -> T) -> Result<T> {
        let id = self.look(|tab| tab.id)?;
        self.window.shared.change(|state| state.tabs.get_mut(&id).map(edit)).ok_or(BrowserError::NoTab)
    }

    /// Notes that the owner is about to act in the current tab. `writes` is for what could be lost unsaved.
    fn acts(&self, writes: bool) -> Result<Session> {
        let (id, session) = self.edit(|tab| {
            tab.used = Instant::now();
            tab.document.touched = true;
            tab.document.has_owners_work |= writes;
            (tab.id, tab.session.clone())
        })?;
        // Frames that loaded since the last input have not heard yet.
        let Window { shared, task } = &self.window;
        shared.yield_to_owner(&mut shared.state.lock(), task, Some(id));
        Ok(session)
    }

    /// The mouse and the keyboard.
    async fn in_page(&self, input: Input) -> Result<()> {
        let cdp = &self.window.shared.cdp;
        let (session, has_dialog) = self.look(|tab| (tab.session.clone(), tab.dialog.is_some()))?;
        let deliberate = !matches!(input, Input::MouseMove { .. } | Input::Wheel { .. });
        let types = matches!(input, Input::KeyDown { .. } | Input::Text { .. });
        let begins = types || matches!(input, Input::MouseDown { .. });
        let Some((method, params)) = self.event(input).filter(|_| !has_dialog) else { return Ok(()) };
        if !deliberate {
            cdp.tell(&session, method, params);
            return Ok(());
        }
        if begins {
            self.edit(|tab| (tab.list, tab.chooser) = (None, None))?;
        }
        let session = self.acts(types)?;
        // Input overtakes calls, and the page must know whose it is.
        self.catch_up(self.reach_every_field(begins)).await?;
        self.check()?;
        // The hand-back must not outrun the page's report of a typed secret.
        self.catch_up(cdp.run(&session, method, params)).await
    }

    /// A secret or a list is noticed only where the readers can see, which may be in a closed shadow root.
    async fn reach_every_field(&self, needed: bool) {
        let shared = &self.window.shared;
        let readers: Vec<_> = self.look(|tab| tab.readers().filter(|_| needed).collect()).unwrap_or_default();
        join_all(readers.iter().map(|reader| shared.read::<()>(reader, "reach", json!([]), "the page")))
            .await;
    }

    /// Waits until the page has dealt with all that was sent to it, unless it cannot now.
    async fn catch_up(&self, sent: impl Future) -> Result<()> {
        let shared = &self.window.shared;
        let Ok((id, session)) = self.look(|tab| (tab.id, tab.session.clone())) else { return self.check() };
        let done = async {
            sent.await;
            shared.cdp.run(&session, "Runtime.getIsolateId", json!({})).await
        };
        let blocked = |state: &mut State| {
            state
                .tabs
                .get(&id)
                .is_none_or(|tab| tab.dialog.is_some() || tab.is_stalled(&session))
                .then_some(())
        };
        tokio::select! {
            biased;
            _ = done => {}
            _ = shared.when(Some(INPUT_PATIENCE), blocked) => {}
        }
        Ok(())
    }

    fn event(&self, input: Input) -> Option<Command> {
        let mouse =
            |x, y, modifiers: &[Modifier]| Mouse { at: Point { x, y }, modifiers: Modifier::bits(modifiers) };
        let mut held = self.held.lock();
        Some(match input {
            Input::MouseDown { x, y, button, clicks, modifiers } => {
                *held = Some(button);
                mouse(x, y, &modifiers).pressed(button, clicks.max(1))
            }
            Input::MouseUp { x, y, button, clicks, modifiers } => {
                *held = None;
                mouse(x, y, &modifiers).released(button, clicks.max(1))
            }
            Input::MouseMove { x, y } => mouse(x, y, &[]).moved(*held),
            Input::Wheel { x, y, delta_x, delta_y } => {
                mouse(x, y, &[]).wheeled(Point { x: delta_x, y: delta_y })
            }
            Input::KeyDown { key, modifiers } => owners_key(&key, modifiers)?.down(),
            Input::KeyUp { key, modifiers } => owners_key(&key, modifiers)?.up(),
            Input::Text { text } => ("Input.insertText", json!({ "text": text })),
            _ => return None,
        })
    }
}

/// The owner's layout has already applied Shift and AltGr to a character, and their Command key is Control here.
fn owners_key(name: &str, mut held: Vec<Modifier>) -> Option<Key> {
    held.iter_mut().filter(|held| **held == Modifier::Meta).for_each(|held| *held = Modifier::Control);
    let shortcut = held.contains(&Modifier::Control) && !held.contains(&Modifier::Alt);
    if name.chars().count() == 1 && !shortcut {
        held.clear();
    }
    Key::named(name, held)
}

impl Drop for Takeover {
    fn drop(&mut self) {
        self.end();
    }
}

//! Chromium over a pipe: observe, act, settle and label requests.
//!
//! A [`Browser`] is one agent's Chromium and a [`Window`] is one task's tabs in it. Nothing here holds or
//! allows a request. That is the proxy's job, and a [`Label`] tells it where each request came from.

mod action;
mod browser;
mod cdp;
mod cookies;
mod downloads;
mod error;
mod events;
mod forms;
mod gestures;
mod hold;
mod item;
mod keys;
mod label;
mod language;
mod launch;
mod logins;
mod messages;
mod observe;
mod outline;
mod password_prompt;
mod pointer;
mod pulse;
mod reader;
mod screen;
mod screenshot;
mod scroll;
mod secrets;
mod settle;
mod shadow;
mod sign_out;
mod state;
mod takeover;
mod targets;
mod traffic;
mod window;

pub use browser::Browser;
pub use cookies::{CookieDomains, cookie_host};
pub use downloads::DownloadLimits;
pub use error::BrowserError;
pub use forms::Described;
pub use gestures::Performed;
pub use hold::Hold;
pub use item::Item;
pub use keys::{Modifier, character_of};
pub use label::{LABEL_HEADER, Label};
pub use language::{language_tag, system_languages};
pub use launch::{Launch, find_chromium};
pub use logins::{Login, Logins};
pub use observe::{Extent, Observation, WaitFor};
pub use outline::quote;
pub use password_prompt::PasswordPrompt;
pub use pointer::{Button, Click, Target};
pub use screen::{ScreenFrame, ScreenTab, ScreenView};
pub use screenshot::{Picture, Screenshot};
pub use scroll::Direction;
pub use secrets::{Asks, SecretField};
pub use sign_out::{Clearing, SignInSigns};
pub use state::{Profile, TabId};
pub use takeover::{Input, ListChoice, Question, Takeover};
pub use window::Window;

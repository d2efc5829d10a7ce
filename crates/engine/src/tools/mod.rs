//! The tools that the built-in agent and MCP clients share.

mod arguments;
mod asides;
mod browser;
mod calls;
mod computer;
mod desktop;
mod difference;
mod dispatch;
mod logs;
mod looking;
mod owner;
mod pdf;
mod playwright;
mod printing;
mod script;
mod search;
mod secret;
mod typing;

use std::sync::LazyLock;

pub(crate) use calls::Calls;
pub(crate) use difference::LastOutline;
use tapfirst_browser::{BrowserError, Extent, Observation};
use tapfirst_desktop::{Desktop, DesktopError};
use tapfirst_model::{Picture, ToolSpec};

use crate::{EngineError, door::Withheld};

const OVERTAKEN: &str = "Not run: the owner wrote to you before this call, so nothing of it happened or was shown to them. Read their message, then decide again.";

pub fn tools() -> &'static [ToolSpec] {
    // INVARIANT: the file is compiled in, and a test reads it.
    #[allow(clippy::expect_used)]
    static TOOLS: LazyLock<Vec<ToolSpec>> = LazyLock::new(|| {
        let mut tools: Vec<ToolSpec> =
            serde_json::from_str(include_str!("../../data/tools.json")).expect("tools.json is valid");
        tools.retain(|tool| !tool.name.starts_with(desktop::PREFIX) || Desktop::is_there().is_ok());
        tools
    });
    &TOOLS
}

/// What a tool call returns. A denied or refused action has not failed: its text says what happened.
#[derive(Clone, Debug, Default)]
pub struct ToolOutput {
    pub text: String,
    pub failed: bool,
    pub picture: Option<Picture>,
    /// No tool can work until the owner mends something.
    pub(crate) fatal: bool,
    /// The outline that the text ends with.
    pub(crate) outline: Option<Extent>,
    /// It says that a card waits, and how to wait on.
    pub(crate) is_waiting: bool,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<Observation> for ToolOutput {
    fn from(observation: Observation) -> Self {
        Self { outline: observation.outline, ..observation.text.into() }
    }
}

/// What a tool found, by whose words it holds. That decides what they can vouch for.
enum Found {
    Page(Observation),
    /// What the agent can write to: a file, a download, a command's output or the screen.
    Printed(ToolOutput),
    /// tapfirst's own, or an app's reply, which was taken in where it arrived.
    Prose(ToolOutput),
}

impl Found {
    fn prose(text: impl Into<String>) -> Self {
        Self::Prose(text.into().into())
    }
}

/// Why a tool did not do what was asked.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ToolError {
    /// The agent has already been told why.
    #[error("")]
    NotAllowed,
    #[error("{0}")]
    Mistake(String),
    #[error(transparent)]
    Browser(#[from] BrowserError),
    #[error("Not done: {0}.")]
    Desktop(#[from] DesktopError),
    #[error(transparent)]
    NoBrowser(#[from] EngineError),
}

impl From<Withheld> for ToolError {
    fn from(_: Withheld) -> Self {
        Self::NotAllowed
    }
}

impl From<ToolError> for ToolOutput {
    fn from(error: ToolError) -> Self {
        Self {
            text: error.to_string(),
            failed: !matches!(error, ToolError::NotAllowed),
            fatal: matches!(&error, ToolError::NoBrowser(why) if !matches!(why, EngineError::OwnerSigningIn(_))),
            ..Self::default()
        }
    }
}

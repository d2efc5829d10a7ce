//! The tools that the built-in agent and MCP clients share.

mod arguments;
mod browser;
mod calls;
mod computer;
mod desktop;
mod difference;
mod outline;
mod owner;
mod pdf;
mod receipt;
mod secret;
mod typing;

use std::sync::LazyLock;

pub(crate) use calls::Calls;
pub(crate) use difference::Shown;
pub(crate) use outline::Line;
use tapfirst_browser::{BrowserError, Extent, Observation};
use tapfirst_desktop::{Desktop, DesktopError};
use tapfirst_model::{Picture, ToolSpec};

use crate::{EngineError, proposal::No};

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

impl From<No> for ToolError {
    fn from(_: No) -> Self {
        Self::NotAllowed
    }
}

impl From<ToolError> for ToolOutput {
    fn from(error: ToolError) -> Self {
        Self {
            text: error.to_string(),
            failed: !matches!(error, ToolError::NotAllowed),
            fatal: matches!(error, ToolError::NoBrowser(_)),
            ..Self::default()
        }
    }
}

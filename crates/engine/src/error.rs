//! What can go wrong when the owner asks the engine for something.

use std::{io, path::PathBuf};

use tapfirst_apps::AppName;
use tapfirst_browser::BrowserError;
use tapfirst_computer::ComputerError;
use tapfirst_gate::{AgentName, Answer, CardId, RuleId, Site, TaskId, UselessRule};
use tapfirst_model::ModelError;
use tapfirst_proxy::ProxyError;
use tapfirst_snapshot::SnapshotError;
use tapfirst_store::{StoreError, Void};

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("there is no agent named {0}; `tapfirst agent list` shows them")]
    NoSuchAgent(AgentName),
    #[error("there is no task {0}; `tapfirst tasks` shows them")]
    NoSuchTask(TaskId),
    #[error("there is no card {0}; `tapfirst cards` shows those that wait")]
    NoSuchCard(CardId),
    #[error("there is no rule {0}; `tapfirst rule list` shows them")]
    NoSuchRule(RuleId),
    #[error("there is no secret named {0:?}; `tapfirst secret list` shows them")]
    NoSuchSecret(String),
    #[error("no certificate is trusted for {0}; `tapfirst certificate list` shows those that are")]
    NoSuchCertificate(String),
    #[error("there is no routine named {0}; `tapfirst routine list` shows them")]
    NoSuchRoutine(String),
    #[error("task {0} is still going; wait for it, or stop it first")]
    StillGoing(TaskId),
    #[error("agent {1} has no app named {0}; `tapfirst app list` shows them")]
    NoSuchApp(AppName, AgentName),
    #[error("{0} has no tool {1:?}; `tapfirst app list {0}` shows them")]
    NoSuchTool(AppName, String),
    #[error("cannot connect {name}: {why}")]
    App { name: AppName, why: String },
    #[error("there is no such picture; it may have been deleted with its task")]
    NoSuchPicture,
    #[error("cannot open {path:?} in the agent's folder: {cause}")]
    NoSuchFile { path: PathBuf, cause: String },
    #[error("card {0} is no longer waiting: it was answered {1}")]
    AlreadyAnswered(CardId, Answer),
    #[error("card {0} is no longer waiting: {1}")]
    Void(CardId, Void),
    #[error("card {card} does not offer {answer}; it offers {offered}")]
    NotOffered { card: CardId, answer: Answer, offered: String },
    #[error("card {0} was not denied in a task that is still going, so there is nothing to lift")]
    NothingToLift(CardId),
    #[error("task {0} belongs to an outside agent; write to it in its own app")]
    OutsideAgent(TaskId),
    #[error("task {0} has no screen: its browser is closed")]
    NoScreen(TaskId),
    #[error("take over the screen first")]
    NotTakenOver,
    #[error(
        "there is no display to open a window on; run `tapfirst sign-in` in a terminal on the desktop of \
         the computer that runs tapfirst, or take over a task's screen in the web app"
    )]
    NoDisplay,
    #[error("task {0} is using the agent's browser: {1}, or stop the task, and try again")]
    BrowserInUse(TaskId, &'static str),
    #[error("a sign-in window is already open for agent {0}; use that one, or close it first")]
    SignInWindowOpen(AgentName),
    #[error("no sign-in window is open for agent {0}")]
    NoSignInWindow(AgentName),
    #[error(
        "The owner is signing in to {0}, so the browser cannot be used now. Wait with browser_wait_for, \
         then open the page again."
    )]
    OwnerSigningIn(Site),
    #[error("agent {0} has no model: choose one in Settings, or pass --model PROVIDER:NAME")]
    NoModel(AgentName),
    #[error("a command is running outside the sandbox; wait for it or stop its task, then try again")]
    OutsideCommandRuns,
    #[error("the default agent cannot be removed")]
    DefaultAgent,
    #[error("{0}")]
    Invalid(String),
    #[error("cannot use {path} ({source}); check that it is a folder of yours")]
    Folder { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Rule(#[from] UselessRule),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Browser(#[from] BrowserError),
    #[error(transparent)]
    Proxy(#[from] ProxyError),
    #[error(transparent)]
    Computer(#[from] ComputerError),
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(crate) type Result<T> = std::result::Result<T, EngineError>;

/// Whose fault an error is, for an API to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    NotFound,
    /// Right in itself, but too late or too early.
    Conflict,
    Invalid,
    Internal,
}

impl EngineError {
    pub fn fault(&self) -> Fault {
        use EngineError::*;
        match self {
            OutsideCommandRuns | Snapshot(_) => Fault::Conflict,
            NoDisplay | BrowserInUse(..) | SignInWindowOpen(_) | NoSignInWindow(_) | OwnerSigningIn(_) => {
                Fault::Conflict
            }
            NoSuchAgent(_)
            | NoSuchApp(..)
            | NoSuchTool(..)
            | NoSuchTask(_)
            | NoSuchCard(_)
            | NoSuchCertificate(_)
            | NoSuchRule(_)
            | NoSuchRoutine(_)
            | NoSuchSecret(_)
            | NoSuchPicture
            | NoSuchFile { .. } => Fault::NotFound,
            AlreadyAnswered(..) | Void(..) | NothingToLift(_) | NoScreen(_) | StillGoing(_)
            | NotTakenOver => Fault::Conflict,
            NotOffered { .. }
            | App { .. }
            | OutsideAgent(_)
            | NoModel(_)
            | DefaultAgent
            | Invalid(_)
            | Rule(_)
            | Model(_) => Fault::Invalid,
            Folder { .. } | Browser(_) | Proxy(_) | Computer(_) | Store(_) => Fault::Internal,
        }
    }
}

//! Tasks, tools and cards: joins the gate to the browser, the proxy, the model and the journal.
//!
//! ARCHITECTURE.md follows one click through it.

mod agent_loop;
mod apps;
mod certificates;
mod computer;
mod configuration;
mod connection;
mod door;
mod draft;
mod engine;
mod error;
mod guard;
mod limits;
mod live;
mod memory;
mod messages;
mod models;
mod notices;
mod revert;
mod routines;
mod rules;
mod screen;
mod search;
mod secrets;
mod spending;
#[cfg(test)]
mod state_machine;
#[cfg(test)]
mod stop_races;
mod task;
mod tasks;
mod tidying;
mod tools;
mod web;

pub use apps::{Afterwards, AppTool, ConnectedApp, SignInState};
pub use certificates::{Certificate, ShownCertificate};
pub use computer::{
    ChangeGroup, Changes, Control, Diff, Execution, Patch, SnapshotSettings, Streams, Terminal, UndoProgress,
};
pub use configuration::{Agent, Settings};
pub use connection::{Client as OutsideAgent, Connection, INSTRUCTIONS};
pub use draft::Draft;
pub use engine::{Engine, Update};
pub use error::{EngineError, Fault};
pub use guard::{Guard, KnownClient};
pub use limits::Limits;
pub use models::ModelService;
pub use routines::{Routine, RoutineStatus, Schedule};
pub use rules::Previewed;
pub use screen::ChosenFile;
pub use search::{SearchProvider, SearchService};
pub use secrets::{Importable, NewSecret};
pub use spending::{Month, Price, Spending};
pub use tapfirst_browser::Display;
pub use tapfirst_snapshot::{Direction, Fate};
pub use tasks::Goal;
pub use tools::{ToolOutput, tools};
pub use web::{SignIn, SignInWindow, TrackerList, WindowState};

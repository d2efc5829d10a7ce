//! A task's sandbox with its commands, files and network; and beyond it, outside commands, undo and the desktop.

mod check;
mod command;
mod deeds;
mod desktop;
mod difference;
mod downloads;
mod exec;
mod folders;
mod keys;
mod lease;
mod network;
mod outside;
mod sandboxes;
mod saving;
mod search_path;
mod servers;
mod undo;
mod working;

pub(crate) use command::SandboxUse;
pub(crate) use desktop::Gesture;
pub use difference::{Diff, Patch};
pub use exec::{Control, Execution, Streams, Terminal};
pub(crate) use lease::ACCESS_FOR;
pub(crate) use sandboxes::{Computer, Sandboxes};
pub(crate) use search_path::{SYSTEM_PATH, is_program, outside_work};
pub(crate) use undo::Undoing;
pub use undo::{ChangeGroup, Changes, SnapshotSettings, UndoProgress};

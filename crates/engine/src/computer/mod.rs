//! A task's sandbox: its commands, its files and its way to the network.

mod check;
mod command;
mod downloads;
mod exec;
mod folders;
mod git;
mod network;
mod sandboxes;

pub(crate) use command::Deed;
pub use exec::{Control, Execution, Streams, Terminal};
pub(crate) use folders::Uploads;
pub(crate) use sandboxes::{Computer, Sandboxes};

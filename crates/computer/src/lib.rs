//! The sandbox that an agent's commands and file tools run in.
//!
//! A [`Survey`] works out the [`View`]: which of the owner's files are shown. A [`Sandbox`] is one bubblewrap
//! whose first process is this same program, entered again through [`enter_if_inside`]. That process mounts
//! the view, starts commands and watches their limits. It decides nothing, and has no network.

mod calls;
mod copies;
mod credentials;
mod environment;
mod error;
mod files;
mod git;
mod index;
mod inside;
mod limits;
mod listener;
mod names;
mod output;
mod outside;
mod packages;
mod raw;
mod sandbox;
mod sockets;
mod stand_ins;
mod toolchains;
mod tracking;
mod view;
mod wire;
mod working;

pub use environment::{Environment, PROXY, is_free_variable};
pub use error::ComputerError;
pub use files::{Entry, EntryKind, Files};
pub use inside::enter_if_inside;
pub use limits::{Limit, Limits};
pub use output::{Ending, Excerpt, Input, Output, Stream};
pub use outside::{OutsideCommand, Report, is_descendant, mind_if_asked};
pub use packages::{Indexes, OwnerSetup, keep_pnpm_store_in};
pub use raw::has_writer;
pub use sandbox::{Command, Process, Sandbox, Setup, Stdio};
pub use stand_ins::StandIn;
pub use toolchains::Programs;
pub use tracking::check_tracking;
pub use view::{Folders, Survey, View};
pub use working::{Content, Custodian, FileChange, with_folders_still};

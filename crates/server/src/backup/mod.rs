//! A whole installation in one file: a gzipped tar archive of the data folder, with a mark at its head.

mod pack;
mod unpack;

use std::{io, path::PathBuf};

pub(crate) use pack::back_up;
use tapfirst_engine::EngineError;
use tapfirst_gate::AgentName;
use tapfirst_store::StoreError;
pub use unpack::restore;

use crate::StartError;

/// The archive's first file, which holds the number of its format.
const MARK: &str = "tapfirst-backup";
const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("{0} exists already; choose another name, or remove it first")]
    Exists(PathBuf),
    #[error("{0} is inside the data folder, and would be lost with it; choose a place elsewhere")]
    Inside(PathBuf),
    #[error(
        "agent {agent} could read {file}, and with it your secrets and sign-ins; choose another disk, or a folder \
         in your home whose name starts with a dot"
    )]
    Readable { file: PathBuf, agent: AgentName },
    #[error("cannot use {path} ({cause}); check the path, its permissions and the room on its disk")]
    File { path: PathBuf, cause: io::Error },
    #[error(
        "{path} is damaged, or is not a tapfirst backup ({cause}); nothing was changed, so try another copy"
    )]
    Damaged { path: PathBuf, cause: String },
    #[error("a newer tapfirst made {0}; nothing was changed, so upgrade tapfirst and try again")]
    TooNew(PathBuf),
    #[error(
        "{0} holds data already, which a restore never overwrites; move that folder away, or set \
         TAPFIRST_HOME to a new one"
    )]
    HasData(PathBuf),
    #[error(transparent)]
    Home(#[from] StartError),
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> BackupError {
    let path = path.into();
    |cause| BackupError::File { path, cause }
}

/// Whether a name at the top of the data folder belongs to one run of the server, not to the installation.
/// Snapshots count too: they are copies of this machine's home folder.
fn is_passing(name: &str) -> bool {
    name.starts_with(".tmp")
        || matches!(
            name,
            "snapshots" | "server.sock" | "server.log" | "server.lock" | "start.lock" | "lost+found"
        )
}

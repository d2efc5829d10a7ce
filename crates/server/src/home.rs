//! The data folder, and how exactly one server comes to own it.

use std::{
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io::{self, ErrorKind, Read},
    os::{
        fd::AsRawFd,
        unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
    time::Duration,
};

use rustix::fs::inotify;
use tokio::net::{UnixListener, UnixStream};

use crate::StartError;

/// The `Host` of requests over the Unix socket.
pub const SOCKET_HOST: &str = "tapfirst";

const SOCKET: &str = "server.sock";
/// How long a server that is starting or ending may keep the next one waiting.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Home {
    path: PathBuf,
    folder: File,
}

/// Proof that this process is the folder's server, until it ends.
pub(crate) struct Claim {
    _lock: File,
}

impl Home {
    /// Creates the folder if need be, and keeps it private.
    pub fn open(path: &Path) -> Result<Self, StartError> {
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            let folder = File::open(path)?;
            let metadata = folder.metadata()?;
            if metadata.uid() != rustix::process::geteuid().as_raw() {
                return Err(io::Error::other("it belongs to another user"));
            }
            if metadata.mode() & 0o077 != 0 {
                folder.set_permissions(Permissions::from_mode(metadata.mode() & !0o077))?;
            }
            Ok(Self { path: path.canonicalize()?, folder })
        };
        open().map_err(|cause| StartError::Home { path: path.into(), cause })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where a server that a command started writes its log.
    pub fn log(&self) -> PathBuf {
        self.path.join("server.log")
    }

    /// A connection to the server, or `None` if none runs.
    pub async fn connect(&self) -> Result<Option<UnixStream>, StartError> {
        match UnixStream::connect(self.socket()).await {
            Ok(stream) => Ok(Some(stream)),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {
                Ok(None)
            }
            Err(cause) => Err(self.unusable(cause)),
        }
    }

    /// Waits for a server that no longer answers to finish ending.
    pub async fn until_ended(&self) -> Result<(), StartError> {
        let _turn = self.lock("start.lock").await?;
        if self.connect().await?.is_none() {
            self.lock("server.lock").await?;
        }
        Ok(())
    }

    /// Servers take turns here, so each finds either one that answers or one that is on its way out. None
    /// starts while the turn, which is the file, is held.
    pub(crate) async fn vacant(&self) -> Result<(File, Claim), StartError> {
        let turn = self.lock("start.lock").await?;
        if self.connect().await?.is_some() {
            return Err(StartError::AlreadyRunning(self.path.clone()));
        }
        Ok((turn, Claim { _lock: self.lock("server.lock").await? }))
    }

    pub(crate) async fn claim(&self) -> Result<(Claim, UnixListener), StartError> {
        let (_turn, claim) = self.vacant().await?;
        // Binding says so if a dead server's socket could not be removed.
        fs::remove_file(self.socket()).ok();
        Ok((claim, UnixListener::bind(self.socket()).map_err(|cause| self.unusable(cause))?))
    }

    /// Returns when the socket is deleted, alone or with its folder: no command could end the server then.
    pub(crate) async fn socket_removed(&self) -> io::Result<()> {
        let (watch, socket) = (inotify::init(inotify::CreateFlags::CLOEXEC)?, self.socket());
        inotify::add_watch(&watch, &self.path, inotify::WatchFlags::DELETE)?;
        let mut deletions = File::from(watch);
        let watching = tokio::task::spawn_blocking(move || {
            while socket.try_exists()? && deletions.read(&mut [0; 1024])? > 0 {}
            Ok(())
        });
        watching.await?
    }

    /// By way of the open folder, because a socket's path may be only 107 bytes long.
    fn socket(&self) -> PathBuf {
        format!("/proc/self/fd/{}/{SOCKET}", self.folder.as_raw_fd()).into()
    }

    async fn lock(&self, name: &str) -> Result<File, StartError> {
        let file = File::create(self.path.join(name)).map_err(|cause| self.unusable(cause))?;
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Err(self.unusable(cause)),
            Err(TryLockError::WouldBlock) => {}
        }
        let waiting = tokio::task::spawn_blocking(move || file.lock().map(|()| file));
        match tokio::time::timeout(PATIENCE, waiting).await {
            Ok(Ok(locked)) => locked.map_err(|cause| self.unusable(cause)),
            _ => Err(StartError::Stuck(self.path.clone())),
        }
    }

    fn unusable(&self, cause: io::Error) -> StartError {
        StartError::Home { path: self.path.clone(), cause }
    }
}

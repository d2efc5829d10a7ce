//! A request's body: taken in whole before anyone sees it, and read out again to send it.

use std::{fs::File, io, os::unix::fs::FileExt, path::PathBuf, sync::Arc};

use bytes::{Bytes, BytesMut};
use futures_util::{StreamExt, stream, stream::BoxStream};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::spawn_blocking,
};

/// The most that the bodies held by one proxy may come to together.
pub const BODY_LIMIT: u64 = 1 << 30;
const MEMORY_LIMIT: usize = 1 << 20;
const READ_SIZE: u64 = 256 << 10;

pub enum Body {
    Bytes(Bytes),
    /// More than 1 MB, in a file without a name. The proxy neither uses nor moves its cursor.
    Spilled {
        file: File,
        len: u64,
    },
}

impl Body {
    pub fn len(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Spilled { len, .. } => *len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum BodyError {
    #[error("tapfirst holds at most 1 GB of uploads at a time. Send less, or wait for the others")]
    TooLarge,
    #[error("the request ended before its body did")]
    Incomplete,
    #[error("tapfirst cannot store the upload: {0}. Check the free space in its data folder")]
    Disk(#[from] io::Error),
}

/// A whole body, which counts against [`BODY_LIMIT`] until it is dropped.
pub(crate) struct Stored {
    pub body: Body,
    /// Taken while spilling, so that nobody has to read the file for it.
    spilled_hash: Option<blake3::Hash>,
    _room: Option<OwnedSemaphorePermit>,
}

impl Stored {
    /// A small one of tapfirst's own, which takes no room.
    pub fn own(bytes: Bytes) -> Self {
        Self { body: Body::Bytes(bytes), spilled_hash: None, _room: None }
    }

    pub fn hash(&self) -> Option<blake3::Hash> {
        match &self.body {
            Body::Bytes(bytes) => Some(blake3::hash(bytes)),
            Body::Spilled { .. } => self.spilled_hash,
        }
    }

    pub fn replace(&mut self, bytes: Bytes) {
        (self.body, self.spilled_hash) = (Body::Bytes(bytes), None);
    }

    pub fn chunks(self: &Arc<Self>) -> BoxStream<'static, io::Result<Bytes>> {
        let stored = self.clone();
        match &self.body {
            Body::Bytes(bytes) => stream::iter((!bytes.is_empty()).then(|| Ok(bytes.clone()))).boxed(),
            Body::Spilled { len, .. } => stream::iter((0..*len).step_by(READ_SIZE as usize))
                .then(move |offset| {
                    let stored = stored.clone();
                    async move { spawn_blocking(move || stored.read_at(offset)).await? }
                })
                .boxed(),
        }
    }

    fn read_at(&self, offset: u64) -> io::Result<Bytes> {
        let Body::Spilled { file, len } = &self.body else { return Err(io::ErrorKind::NotFound.into()) };
        let mut chunk = vec![0; READ_SIZE.min(len - offset) as usize];
        file.read_exact_at(&mut chunk, offset)?;
        Ok(chunk.into())
    }
}

/// Where one proxy keeps bodies, and how much room is left.
pub(crate) struct Storage {
    folder: PathBuf,
    room: Arc<Semaphore>,
}

impl Storage {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, room: Arc::new(Semaphore::new(BODY_LIMIT as usize)) }
    }

    pub async fn take_in(&self, mut incoming: Incoming) -> Result<Stored, BodyError> {
        let announced = incoming.size_hint().lower();
        let mut room = self.reserve(announced)?;
        let mut buffer = BytesMut::with_capacity(announced.min(MEMORY_LIMIT as u64) as usize);
        let (mut spill, mut len) = (None, 0);
        while let Some(frame) = incoming.frame().await {
            let Ok(chunk) = frame.map_err(|_| BodyError::Incomplete)?.into_data() else { continue };
            len += chunk.len() as u64;
            room.merge(self.reserve(len.saturating_sub(room.num_permits() as u64))?);
            buffer.extend_from_slice(&chunk);
            if buffer.len() > MEMORY_LIMIT {
                spill = Some(self.spill(spill, buffer.split()).await?);
            }
        }
        if spill.is_none() {
            return Ok(Stored { body: Body::Bytes(buffer.freeze()), spilled_hash: None, _room: Some(room) });
        }
        let Spill { file, hasher } = *self.spill(spill, buffer).await?;
        Ok(Stored {
            body: Body::Spilled { file, len },
            spilled_hash: Some(hasher.finalize()),
            _room: Some(room),
        })
    }

    fn reserve(&self, bytes: u64) -> Result<OwnedSemaphorePermit, BodyError> {
        let bytes = u32::try_from(bytes).map_err(|_| BodyError::TooLarge)?;
        self.room.clone().try_acquire_many_owned(bytes).map_err(|_| BodyError::TooLarge)
    }

    async fn spill(&self, spill: Option<Box<Spill>>, bytes: BytesMut) -> io::Result<Box<Spill>> {
        let folder = self.folder.clone();
        spawn_blocking(move || {
            let mut spill = match spill {
                Some(spill) => spill,
                None => {
                    std::fs::create_dir_all(&folder)?;
                    Box::new(Spill { file: tempfile::tempfile_in(folder)?, hasher: blake3::Hasher::new() })
                }
            };
            spill.file.write_all_at(&bytes, spill.hasher.count())?;
            spill.hasher.update(&bytes);
            Ok(spill)
        })
        .await?
    }
}

struct Spill {
    file: File,
    hasher: blake3::Hasher,
}

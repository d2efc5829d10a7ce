//! One call of a tool: what it would do, and what came of it.

use std::path::PathBuf;

use futures_util::future::{BoxFuture, FutureExt};
use jiff::Timestamp;
use tapfirst_classify::Change;
use tapfirst_gate::{Attempt, Digest};
use url::Url;

use crate::{AppError, Arguments, error::Result};

/// A call that is ready to be made, once.
#[must_use]
pub struct Call {
    pub description: Description,
    digest: Digest,
    run: BoxFuture<'static, Result<Reply>>,
}

/// What the gate decides on and the card shows, made from the same values that the call would send.
pub struct Description {
    /// What it does, in a few words such as "Write file".
    pub deed: String,
    /// Whether this call changes nothing. It counts only if its tool is a read too.
    pub is_read: bool,
    /// Its fields, recipients, files, amount and likeness. It deletes if its verb says so, and buys if its
    /// kind does. Its address is the card's destination; if that is empty, the app's name stands there.
    pub change: Change,
    /// Whether its reply will hold a [`WayBack`].
    pub can_undo: bool,
    /// The web addresses that it may open.
    pub addresses: Vec<Url>,
    /// Each place on this machine that its arguments may name.
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub image: Option<Image>,
    pub way_back: Option<WayBack>,
}

#[derive(Debug)]
pub struct Image {
    pub mime: String,
    pub bytes: Vec<u8>,
}

/// A call of the same app that undoes a change.
#[derive(Clone, Debug)]
pub struct WayBack {
    /// The app's own name for the tool.
    pub tool: String,
    pub arguments: Arguments,
    pub until: Option<Timestamp>,
}

impl Call {
    /// `digest` names exactly what `run` sends. `run` is not polled before there is a permit for that.
    pub fn new(
        description: Description,
        digest: Digest,
        run: impl Future<Output = Result<Reply>> + Send + 'static,
    ) -> Self {
        Self { description, digest, run: run.boxed() }
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub async fn perform(self, attempt: Attempt) -> Result<Reply> {
        if !attempt.is_for(&self.digest) {
            return Err(AppError::Invalid("the permit is for another call".into()));
        }
        self.run.await
    }
}

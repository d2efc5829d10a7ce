//! Looks for secrets in what is about to be sent. None goes to a site that it is not for.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
};

use tapfirst_classify::Resource;
use tapfirst_gate::Site;
use tapfirst_proxy::{Body, Held};
use tapfirst_secrets::Carried;
use tokio::task::block_in_place;

use super::sender::Sender;
use crate::{Engine, door::Withheld};

const FOREIGN: &str = "it holds a saved password or key that is not for that site";
const INSIDE: &str = "it holds a saved password or key, and would go to a server in the agent's own sandbox";

impl Sender {
    /// Refuses a request that holds a secret of another site. Otherwise says whether it submits one of its own.
    pub fn check_request(&self, held: &Held) -> Result<bool, Withheld> {
        if self.engine().store.mask().is_empty() {
            return Ok(false);
        }
        let headers = held.headers().iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        // A site that signs every request with the password does not thereby submit it again.
        self.check_sent(headers.collect::<Vec<_>>().join(&b'\n').as_slice())?;
        let in_address = self.check_sent(held.url().as_str().as_bytes())?;
        let in_body = match held.body() {
            Body::Bytes(bytes) => self.check_sent(&bytes[..]),
            Body::Spilled { file, .. } => block_in_place(|| self.check_sent(FromStart(file, 0))),
        };
        Ok(in_body? || in_address)
    }

    /// As [`Self::check_request`], for a WebSocket message or any other bytes.
    pub fn check_sent(&self, bytes: impl Read) -> Result<bool, Withheld> {
        match self.engine().carries_own_secret(bytes, &self.site) {
            // The agent can start a server at the port where the browser has just been given a password.
            Ok(true) if self.stays_inside => Err(self.refuse(INSIDE)),
            carries => carries.map_err(|reason| self.refuse(reason)),
        }
    }

    /// The site may echo its secret, and the browser's cache is on disk.
    pub fn keep_secret_out_of_cache(&self, held: &mut Held, carries_secret: bool) {
        let may_echo =
            self.label.resource != Resource::Asset && self.engine().store.mask().concerns(&self.site);
        if carries_secret || may_echo {
            held.forbid_caching();
        }
    }
}

impl Engine {
    /// The error is a reason to refuse.
    pub(crate) fn carries_own_secret(&self, bytes: impl Read, to: &Site) -> Result<bool, String> {
        match self.store.mask().carried(bytes, to) {
            Ok(Carried::Foreign) => Err(FOREIGN.into()),
            Ok(carried) => Ok(carried == Carried::Own),
            Err(error) => Err(format!("it could not be checked for saved passwords ({error})")),
        }
    }
}

/// Reads by position, since others share the file.
struct FromStart<'a>(&'a File, u64);

impl Read for FromStart<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|read| self.1 += *read as u64)
    }
}

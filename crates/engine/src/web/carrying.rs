//! Looks for secrets in what is about to be sent. None goes to a site that it is not for.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
};

use tapfirst_gate::Site;
use tapfirst_proxy::{Body, Held};
use tapfirst_secrets::Carried;
use tokio::task::block_in_place;

use crate::{Engine, decision::No};

const FOREIGN: &str = "it holds a saved password or key that is not for that site";

impl Engine {
    /// Refuses a request that holds a secret of another site. Otherwise says whether it submits one of its own.
    pub(crate) fn check_request(&self, held: &Held, to: &Site) -> Result<bool, No> {
        if self.store.mask().is_empty() {
            return Ok(false);
        }
        let headers = held.headers().iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        // A site that signs every request with the password does not thereby submit it again.
        self.check_sent(headers.collect::<Vec<_>>().join(&b'\n').as_slice(), to)?;
        let in_address = self.check_sent(held.url().as_str().as_bytes(), to)?;
        let in_body = match held.body() {
            Body::Bytes(bytes) => self.check_sent(&bytes[..], to),
            Body::Spilled { file, .. } => block_in_place(|| self.check_sent(FromStart(file, 0), to)),
        };
        Ok(in_body? || in_address)
    }

    /// As [`Self::check_request`], for a WebSocket message or any other bytes.
    pub(crate) fn check_sent(&self, bytes: impl Read, to: &Site) -> Result<bool, No> {
        match self.store.mask().carried(bytes, to) {
            Ok(Carried::Foreign) => Err(No::because(FOREIGN)),
            Ok(carried) => Ok(carried == Carried::Own),
            Err(error) => Err(No::because(format!("it could not be checked for saved passwords ({error})"))),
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

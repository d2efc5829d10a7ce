//! The certificates that the owner trusts, each at one host and port, although no authority vouches for them.

use std::{
    collections::HashMap,
    io,
    pin::Pin,
    task::{Context, Poll},
};

use parking_lot::Mutex;
use tapfirst_gate::Owner;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};
use url::Url;

use crate::{Fingerprint, upstream::Io};

/// The host and port by which an exception goes.
pub fn endpoint_of(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    format!("{host}:{}", url.port_or_known_default().unwrap_or_default())
}

/// All of an installation's proxies share one, so a change holds at once.
#[derive(Default)]
pub struct Exceptions(Mutex<HashMap<String, Exception>>);

#[derive(Clone)]
pub(crate) struct Exception {
    pub fingerprint: Fingerprint,
    withdrawn: CancellationToken,
}

impl Exceptions {
    /// Takes them by [`endpoint_of`], and ends every connection that rests on one that is no longer there.
    pub fn replace(&self, _: &Owner, wanted: HashMap<String, Fingerprint>) {
        let mut all = self.0.lock();
        all.extract_if(|endpoint, it| wanted.get(endpoint) != Some(&it.fingerprint))
            .for_each(|(_, gone)| gone.withdrawn.cancel());
        for (endpoint, fingerprint) in wanted {
            all.entry(endpoint).or_insert(Exception { fingerprint, withdrawn: CancellationToken::new() });
        }
    }

    pub(crate) fn at(&self, url: &Url) -> Option<Exception> {
        self.0.lock().get(&endpoint_of(url)).cloned()
    }
}

impl Exception {
    /// The connection, for as long as the exception stands. That goes for a WebSocket that it becomes, too.
    pub fn govern(&self, io: Box<dyn Io>) -> Box<dyn Io> {
        let watch = || Watch(Box::pin(self.withdrawn.clone().cancelled_owned()));
        Box::new(Governed { io, reading: watch(), writing: watch() })
    }
}

/// Two tasks may read and write, and each must be woken.
struct Governed {
    io: Box<dyn Io>,
    reading: Watch,
    writing: Watch,
}

struct Watch(Pin<Box<WaitForCancellationFutureOwned>>);

impl Watch {
    fn check(&mut self, cx: &mut Context) -> io::Result<()> {
        match self.0.as_mut().poll(cx) {
            Poll::Ready(()) => Err(io::Error::other("the owner no longer trusts its certificate")),
            Poll::Pending => Ok(()),
        }
    }
}

impl AsyncRead for Governed {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.reading.check(cx)?;
        Pin::new(&mut self.io).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Governed {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.writing.check(cx)?;
        Pin::new(&mut self.io).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.writing.check(cx)?;
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.writing.check(cx)?;
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}

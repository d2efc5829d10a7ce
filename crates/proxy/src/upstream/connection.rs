//! An open connection to a site, in either version of HTTP.

use std::net::SocketAddr;

use futures_util::future::BoxFuture;

use super::{Outgoing, http1::Http1, http2::Http2};
use crate::{reply::Reply, tasks::Tasks};

/// Does a connection's reading and writing. Nothing moves unless it is polled.
pub(super) type Driver = BoxFuture<'static, ()>;

pub(super) struct Fault {
    pub cause: String,
    /// The protocol guarantees that the site did nothing with the request.
    pub unprocessed: bool,
}

pub(super) struct Connection {
    /// The address connected to, unless that is the network's proxy.
    pub peer: Option<SocketAddr>,
    pub protocol: Protocol,
}

pub(super) enum Protocol {
    Http1(Http1),
    Http2(Http2),
}

impl Connection {
    pub async fn exchange(&mut self, request: &Outgoing, tasks: &Tasks) -> Result<Reply, Fault> {
        match &mut self.protocol {
            Protocol::Http1(http1) => http1.exchange(request).await,
            Protocol::Http2(http2) => http2.exchange(request, tasks).await,
        }
    }

    /// Another handle on the connection, if it can carry several requests at once.
    pub fn share(&self) -> Option<Self> {
        let Protocol::Http2(http2) = &self.protocol else { return None };
        Some(Self { peer: self.peer, protocol: Protocol::Http2(http2.clone()) })
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.protocol, Protocol::Http2(_))
    }

    pub fn is_free(&self) -> bool {
        match &self.protocol {
            Protocol::Http1(http1) => http1.is_free(),
            Protocol::Http2(_) => true,
        }
    }

    pub fn is_finished(&self) -> bool {
        match &self.protocol {
            Protocol::Http1(http1) => http1.is_closed(),
            Protocol::Http2(http2) => http2.is_retired(),
        }
    }

    /// Whether the site is there now. HTTP/1.1 has no way to ask.
    pub async fn answers(&self) -> bool {
        match &self.protocol {
            Protocol::Http1(_) => false,
            Protocol::Http2(http2) => http2.answers_ping().await,
        }
    }

    /// Keeps other handles from starting new requests. Those under way go on.
    pub fn retire(&self) {
        if let Protocol::Http2(http2) = &self.protocol {
            http2.retire();
        }
    }
}

//! The sites' side: finding them, connecting, and sending. No library under this retries or redirects.

mod connection;
mod dial;
mod http1;
mod http2;
mod issuers;
mod pool;
mod route;
#[cfg(not(feature = "chromium-handshake"))]
mod tls;
#[cfg(feature = "chromium-handshake")]
#[path = "tls_chromium.rs"]
mod tls;
mod trust;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{
    Extensions, HeaderMap, HeaderValue, Method, StatusCode, Uri, header, response::Parts, uri::Scheme,
};
use http_body_util::BodyExt;
use tapfirst_gate::Digest;
use tokio::io::{AsyncRead, AsyncWrite};
use url::{Position, Url};

pub(crate) use self::route::Route;
use self::{
    connection::{Connection, Fault},
    dial::Dialer,
    issuers::Issuers,
    pool::{Origin, Pool, Reuse},
    route::Routes,
};
use crate::{Exceptions, ProxyError, body::Stored, error::root_cause, reply::Reply, tasks::Tasks};

/// Chromium's own limit.
pub(crate) const MAX_HEAD_BYTES: u32 = 256 << 10;
pub(crate) const MAX_HEADERS: usize = 400;
const SWEEP_EVERY: Duration = Duration::from_secs(15);
const OWN_USER_AGENT: &str = concat!("tapfirst/", env!("CARGO_PKG_VERSION"));

/// Whether a certificate that a site left out may be fetched from this address. It is asked before the name is
/// looked up, and again with what that gave.
pub type MayFetch = Arc<dyn Fn(&Url, &[SocketAddr]) -> bool + Send + Sync>;

pub(crate) trait Io: AsyncRead + AsyncWrite + Send + Unpin + 'static {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Io for T {}

/// A request as it will be sent.
#[derive(Clone)]
pub(crate) struct Outgoing {
    pub method: Method,
    pub url: Url,
    /// The same address, always with `http` or `https`.
    pub uri: Uri,
    pub headers: HeaderMap,
    /// hyper's record of the case of the header names. A request that came by HTTP/2 has none.
    pub spellings: Option<Extensions>,
    /// For such a request, the names as their author spelt them, as far as they are known.
    pub header_names: Arc<[String]>,
    pub stored: Arc<Stored>,
    /// Without it, nothing is fetched.
    pub may_fetch: Option<MayFetch>,
}

impl Outgoing {
    /// A request that tapfirst itself writes, to an `http` or `https` address.
    pub fn own(method: Method, url: Url, body: Bytes) -> Result<Self, ProxyError> {
        let uri = Uri::try_from(&url[..Position::AfterQuery]).map_err(|error| ProxyError::Unreachable {
            host: url.host_str().unwrap_or_default().into(),
            cause: error.to_string(),
        })?;
        let mut headers = HeaderMap::new();
        headers.insert(header::USER_AGENT, HeaderValue::from_static(OWN_USER_AGENT));
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if !body.is_empty() {
            headers.insert(header::CONTENT_LENGTH, body.len().into());
        }
        let (header_names, stored) = (Arc::default(), Arc::new(Stored::own(body)));
        Ok(Self { method, url, uri, headers, spellings: None, header_names, stored, may_fetch: None })
    }

    /// Names the method, address, headers and body.
    pub fn digest(&self) -> Digest {
        let body = self.stored.hash();
        let line = [self.method.as_str().as_bytes(), self.url.as_str().as_bytes()];
        let headers = self.headers.iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        Digest::of(line.into_iter().chain(headers).chain(body.iter().map(|hash| hash.as_slice())))
    }

    /// With the port, unless that is the usual one.
    pub fn host(&self) -> String {
        self.url[Position::BeforeHost..Position::AfterPort].into()
    }

    pub fn is_socket(&self) -> bool {
        matches!(self.url.scheme(), "ws" | "wss")
    }

    fn is_secure(&self) -> bool {
        self.uri.scheme() == Some(&Scheme::HTTPS)
    }

    fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or_default()
    }

    fn came_by_http2(&self) -> bool {
        self.spellings.is_none()
    }
}

/// What may be risked to save a new connection. A kept one can turn out dead after the request is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Care {
    /// Any kept connection, and a second try if that was dead.
    Repeatable,
    /// Only an HTTP/2 connection that has just answered a ping.
    Once,
    /// Any kept connection, with no wait for a ping and no second try.
    Prompt,
    /// A new connection, which nothing drives but the caller's own future.
    Change,
    /// As for a change, and by HTTP/1.1, since the connection becomes a WebSocket.
    Handshake,
}

#[derive(Clone, Copy)]
pub(crate) enum Departure {
    NothingLeft,
    MayHaveLeft,
}

pub(crate) struct Upstream {
    pub tasks: Tasks,
    pub routes: Routes,
    dialer: Dialer,
    pool: Pool,
    exceptions: Arc<Exceptions>,
    /// One for each proxy, like the TLS sessions.
    issuers: Issuers,
}

impl Upstream {
    pub fn start(tasks: Tasks, exceptions: Arc<Exceptions>) -> Arc<Self> {
        let upstream = Arc::new(Self {
            tasks,
            routes: Routes::from_env(),
            dialer: Dialer::default(),
            pool: Pool::default(),
            exceptions,
            issuers: Issuers::default(),
        });
        let swept = upstream.clone();
        upstream.tasks.spawn(async move {
            loop {
                tokio::time::sleep(SWEEP_EVERY).await;
                swept.routes.sweep();
                swept.pool.sweep();
            }
        });
        upstream
    }

    pub async fn send(
        &self,
        request: &Outgoing,
        route: &Route,
        care: Care,
        progress: &mut Departure,
    ) -> Result<Reply, ProxyError> {
        let origin = self.pool.origin(request);
        let mut reuse = match care {
            _ if route.given.is_some() => return self.send_alone(request, route, &origin, progress).await,
            Care::Repeatable | Care::Prompt => Reuse::Any,
            Care::Once => Reuse::Answering,
            Care::Change | Care::Handshake => {
                return self.send_alone(request, route, &origin, progress).await;
            }
        };
        let mut may_try_again = true;
        loop {
            let mut lease = origin.lease(request, route, reuse, self.open_shared(request, route)).await?;
            *progress = Departure::MayHaveLeft;
            let result = lease.connection.exchange(request, &self.tasks).await;
            let was_stale = match &result {
                Ok(response) => care == Care::Repeatable && response.status() == StatusCode::REQUEST_TIMEOUT,
                Err(fault) => care == Care::Repeatable || fault.unprocessed,
            };
            if was_stale || result.is_err() {
                lease.connection.retire();
            }
            if was_stale && lease.reused && may_try_again {
                (reuse, may_try_again) = (Reuse::Answering, false);
                continue;
            }
            let response = result.map_err(|fault| match care {
                Care::Repeatable => ProxyError::Unreachable { host: request.host(), cause: fault.cause },
                _ => dropped(request, fault),
            })?;
            origin.keep(lease.connection);
            // The turn lasts as long as the body.
            return Ok(response.map(|body| {
                let turn = lease.turn;
                body.map_frame(move |frame| (frame, &turn).0).boxed_unsync()
            }));
        }
    }

    /// Sends the request once, and reads the whole answer.
    pub async fn fetch(
        &self,
        request: &Outgoing,
        route: &Route,
        most_bytes: usize,
    ) -> Result<(Parts, Bytes), ProxyError> {
        let origin = self.pool.origin(request);
        let (head, mut body) =
            self.send_alone(request, route, &origin, &mut Departure::NothingLeft).await?.into_parts();
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|fault| ProxyError::Unreachable {
                host: request.host(),
                cause: root_cause(&*fault),
            })?;
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
            if bytes.len() > most_bytes {
                return Err(ProxyError::TooLarge { host: request.host(), most_bytes });
            }
        }
        Ok((head, bytes.into()))
    }

    async fn send_alone(
        &self,
        request: &Outgoing,
        route: &Route,
        origin: &Origin,
        progress: &mut Departure,
    ) -> Result<Reply, ProxyError> {
        let (mut connection, driver) = self.open(request, route).await?;
        *progress = Departure::MayHaveLeft;
        let result = self.tasks.alongside(connection.exchange(request, &self.tasks), driver).await;
        let response = result.map_err(|fault| dropped(request, fault))?;
        if !request.is_socket() && route.given.is_none() {
            origin.keep(connection);
        }
        Ok(response)
    }

    async fn open_shared(&self, request: &Outgoing, route: &Route) -> Result<Connection, ProxyError> {
        let (connection, driver) = self.open(request, route).await?;
        self.tasks.spawn(driver);
        Ok(connection)
    }
}

fn dropped(request: &Outgoing, fault: Fault) -> ProxyError {
    ProxyError::Dropped { host: request.host(), cause: fault.cause }
}

//! Opens a connection along a route. This is the only place where the proxy reaches out.

use std::{
    convert::Infallible,
    error::Error,
    future::{Ready, ready},
    net::SocketAddr,
    task::{Context, Poll},
    time::Duration,
};

use http::{Uri, uri::Scheme};
use hyper_util::client::{
    legacy::connect::{HttpConnector, dns::Name, proxy::Tunnel},
    proxy::matcher::Intercept,
};
use rustls::pki_types::ServerName;
use tokio::{net::TcpStream, sync::OnceCell};
use tower_service::Service;

use super::{
    Outgoing, Route, Upstream,
    connection::{Connection, Driver, Protocol},
    http1::Http1,
    http2::Http2,
    tls::Tls,
    trust::{self, Offer, Secured, TlsError, Unjudged},
};
use crate::{Presented, ProxyError, error::root_cause};

const CONNECT_TIME: Duration = Duration::from_secs(30);
/// How long one address gets before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
/// How long a site may be silent before TCP checks that it is still there.
const KEEPALIVE: Duration = Duration::from_secs(45);

#[derive(Default)]
pub(super) struct Dialer {
    /// One for each proxy, so that resumed sessions do not link one agent to another.
    tls: OnceCell<Tls>,
}

impl Dialer {
    async fn shake_hands(
        &self,
        stream: TcpStream,
        request: &Outgoing,
    ) -> Result<(Unjudged, &Tls, ServerName<'static>), ProxyError> {
        let offer = if request.is_socket() { Offer::Http1 } else { Offer::Both };
        let shaken = async {
            let name = trust::server_name(&request.url)?;
            let tls = self.tls.get_or_try_init(|| async { Tls::new() }).await?;
            Ok((tls.connect(stream, name.clone(), offer).await?, tls, name))
        };
        shaken.await.map_err(|TlsError(cause)| ProxyError::Handshake { host: request.host(), cause })
    }
}

impl Upstream {
    pub(super) async fn open(
        &self,
        request: &Outgoing,
        route: &Route,
    ) -> Result<(Connection, Driver), ProxyError> {
        in_time(request, Box::pin(self.connect(request, route))).await
    }

    pub async fn look_at(&self, request: &Outgoing) -> Result<Presented, ProxyError> {
        let look = async {
            let route = self.routes.find(request).await?;
            let (stream, _) = reach(request, &route).await?;
            let (unjudged, ..) = self.dialer.shake_hands(stream, request).await?;
            Ok(unjudged.describe(request, &route, self).await)
        };
        in_time(request, look).await
    }

    async fn connect(&self, request: &Outgoing, route: &Route) -> Result<(Connection, Driver), ProxyError> {
        let (stream, peer) = reach(request, route).await?;
        let Secured { io, is_http2 } = match request.is_secure() {
            true => {
                let (unjudged, tls, name) = self.dialer.shake_hands(stream, request).await?;
                unjudged.judge(request, route, self).await.inspect_err(|_| tls.forget(&name))?
            }
            false => Secured { io: Box::new(stream), is_http2: false },
        };
        let (protocol, driver) = if is_http2 {
            let (http2, driver) = Http2::open(io).await.map_err(|e| unreachable(request, &e))?;
            (Protocol::Http2(http2), driver)
        } else {
            let proxy = route.proxy.clone().filter(|_| !needs_tunnel(request));
            let (http1, driver) = Http1::open(io, proxy).await.map_err(|e| unreachable(request, &e))?;
            (Protocol::Http1(http1), driver)
        };
        Ok((Connection { peer, protocol }, driver))
    }
}

async fn in_time<T>(
    request: &Outgoing,
    work: impl Future<Output = Result<T, ProxyError>>,
) -> Result<T, ProxyError> {
    let late = |_| ProxyError::Unreachable { host: request.host(), cause: "no answer in time".into() };
    tokio::time::timeout(CONNECT_TIME, work).await.map_err(late)?
}

fn unreachable(request: &Outgoing, error: &(dyn Error + 'static)) -> ProxyError {
    ProxyError::Unreachable { host: request.host(), cause: root_cause(error) }
}

/// With the address connected to, unless that is the network's proxy.
async fn reach(request: &Outgoing, route: &Route) -> Result<(TcpStream, Option<SocketAddr>), ProxyError> {
    Ok(match (&route.given, &route.proxy) {
        (Some(given), _) => (given.lock().take().ok_or(ProxyError::Closed)?, None),
        (None, Some(proxy)) => (through(proxy, request).await?, None),
        (None, None) => {
            let mut connector = tuned(HttpConnector::new_with_resolver(Pinned(route.addresses.to_vec())));
            let stream = connector.call(request.uri.clone()).await;
            let stream = stream.map_err(|e| unreachable(request, &e))?.into_inner();
            let peer = stream.peer_addr().map_err(|e| unreachable(request, &e))?;
            (stream, Some(peer))
        }
    })
}

fn needs_tunnel(request: &Outgoing) -> bool {
    request.is_secure() || request.is_socket()
}

async fn through(proxy: &Intercept, request: &Outgoing) -> Result<TcpStream, ProxyError> {
    let failed = |cause| ProxyError::UpstreamProxy { host: request.host(), cause };
    if proxy.uri().scheme() != Some(&Scheme::HTTP) {
        return Err(failed("only a proxy with an http:// address can be used".into()));
    }
    let mut connector = tuned(HttpConnector::new());
    if !needs_tunnel(request) {
        return Ok(connector
            .call(proxy.uri().clone())
            .await
            .map_err(|e| failed(root_cause(&e)))?
            .into_inner());
    }
    let mut tunnel = Tunnel::new(proxy.uri().clone(), connector);
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    let target = format!("{}:{}", request.url.host_str().unwrap_or_default(), request.port());
    let target = Uri::try_from(target).map_err(|e| failed(e.to_string()))?;
    Ok(tunnel.call(target).await.map_err(|e| failed(root_cause(&e)))?.into_inner())
}

fn tuned<R>(mut connector: HttpConnector<R>) -> HttpConnector<R> {
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connection_attempt_delay(Some(HEAD_START));
    connector.set_keepalive(Some(KEEPALIVE));
    // After a change of network, a kept connection would otherwise swallow requests for many minutes.
    #[cfg(target_os = "linux")]
    connector.set_tcp_user_timeout(Some(2 * KEEPALIVE));
    connector
}

/// A resolver that gives the pinned addresses, whatever it is asked.
#[derive(Clone)]
struct Pinned(Vec<SocketAddr>);

impl Service<Name> for Pinned {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = Infallible;
    type Future = Ready<Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Name) -> Self::Future {
        ready(Ok(self.0.clone().into_iter()))
    }
}

//! Where a request goes: to addresses that are looked up once and then pinned, or to the network's proxy.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use parking_lot::Mutex;
use tokio::net::TcpStream;
use url::Host;

use super::Outgoing;
use crate::ProxyError;

const LOOKUP_LIFE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Route {
    /// Empty if the network's proxy looks the name up.
    pub addresses: Arc<[SocketAddr]>,
    pub(super) proxy: Option<Intercept>,
    /// A connection that the caller has made, for this one request.
    pub(super) given: Option<Arc<Mutex<Option<TcpStream>>>>,
}

impl Route {
    pub fn by(connection: TcpStream) -> Self {
        Self { addresses: Arc::default(), proxy: None, given: Some(Arc::new(Mutex::new(Some(connection)))) }
    }

    /// Whether only the host that the request names can read it.
    pub fn is_private_for(&self, request: &Outgoing) -> bool {
        let stays_here = self.addresses.iter().all(|to| to.ip().to_canonical().is_loopback());
        self.given.is_none() && (request.is_secure() || self.proxy.is_none() && stays_here)
    }

    pub(super) fn leads_to(&self, peer: Option<SocketAddr>) -> bool {
        peer.map_or(self.proxy.is_some(), |peer| self.addresses.contains(&peer))
    }
}

/// Shared while it runs too, so that a page's fifty images cost one lookup.
type Lookup = Shared<BoxFuture<'static, Vec<IpAddr>>>;

pub(crate) struct Routes {
    proxies: Matcher,
    lookups: Mutex<HashMap<String, (Instant, Lookup)>>,
}

impl Routes {
    pub(super) fn from_env() -> Self {
        Self { proxies: Matcher::from_env(), lookups: Mutex::default() }
    }

    pub async fn find(&self, request: &Outgoing) -> Result<Route, ProxyError> {
        let not_found = || ProxyError::NoSuchHost { host: request.host() };
        let host = request.url.host().ok_or_else(not_found)?;
        let mut found = fixed_addresses(&host);
        let is_local =
            found.iter().map(IpAddr::to_canonical).any(|ip| ip.is_loopback() || ip.is_unspecified());
        let proxy = self.proxies.intercept(&request.uri).filter(|_| !is_local);
        if found.is_empty() && proxy.is_none() {
            found = self.look_up(host.to_string()).await.ok_or_else(not_found)?;
        }
        Ok(Route {
            addresses: found.into_iter().map(|ip| (ip, request.port()).into()).collect(),
            proxy,
            given: None,
        })
    }

    pub(super) fn sweep(&self) {
        self.lookups.lock().retain(|_, (begun, _)| begun.elapsed() < LOOKUP_LIFE);
    }

    async fn look_up(&self, name: String) -> Option<Vec<IpAddr>> {
        let begin = |name: &String| {
            let lookup = tokio::net::lookup_host((name.clone(), 0));
            let addresses = lookup.map(|found| found.into_iter().flatten().map(|at| at.ip()).collect());
            (Instant::now(), addresses.boxed().shared())
        };
        let lookup = self.lookups.lock().entry(name.clone()).or_insert_with_key(begin).1.clone();
        let found = lookup.await;
        if found.is_empty() {
            self.lookups.lock().remove(&name);
            return None;
        }
        Some(found)
    }
}

/// The addresses of a host that needs no lookup.
fn fixed_addresses(host: &Host<&str>) -> Vec<IpAddr> {
    match *host {
        Host::Ipv4(address) => vec![address.into()],
        Host::Ipv6(address) => vec![address.into()],
        Host::Domain(name) if name.trim_end_matches('.').rsplit('.').next() == Some("localhost") => {
            vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
        }
        Host::Domain(_) => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use tapfirst_gate::{Action, AgentName, Expired, Gate, Origin, Standing, TaskId, Verdict};
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::{TcpListener, TcpStream},
    };

    use super::*;
    use crate::{Authority, Config, Outcome, Proxy};

    /// Keeps its connections open, and answers every request with this status.
    fn serve(listener: TcpListener, status: u16) {
        tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                tokio::spawn(async move {
                    let answer = format!("HTTP/1.1 {status} OK\r\nContent-Length: 0\r\n\r\n");
                    while stream.read(&mut [0; 1024]).await.is_ok_and(|len| len > 0) {
                        stream.write_all(answer.as_bytes()).await.unwrap();
                    }
                });
            }
        });
    }

    /// Here, because no outside test can make one name resolve in two ways.
    #[tokio::test]
    async fn a_kept_connection_serves_only_requests_that_are_pinned_to_its_address() {
        let first = TcpListener::bind("127.0.0.2:0").await.unwrap();
        let port = first.local_addr().unwrap().port();
        let second = TcpListener::bind(("127.0.0.3", port)).await.unwrap();
        let sites = [(first, 200), (second, 201)].map(|(listener, status)| {
            let address = listener.local_addr().unwrap();
            serve(listener, status);
            (address, status)
        });
        let authority = Arc::new(Authority::generate().unwrap());
        let config = Config {
            authority,
            exceptions: Arc::default(),
            spill: std::env::temp_dir(),
            label_header: "label",
        };
        let (proxy, mut requests) = Proxy::start(config).unwrap();
        let mut standing = Standing::new(TaskId::random(), AgentName::default());
        for (address, status) in sites.repeat(3) {
            let mut browser = TcpStream::connect(proxy.address()).await.unwrap();
            let request = format!("GET http://moving.localhost:{port}/ HTTP/1.1\r\n\r\n");
            browser.write_all(request.as_bytes()).await.unwrap();
            let mut held = requests.recv().await.unwrap();
            held.route = Some(Ok(Route { addresses: [address].into(), proxy: None, given: None }));
            let (load, now) = (Action::load(Origin::Page, held.site.clone(), held.digest()), Instant::now());
            let Verdict::Allow(permit) = Gate::new().0.judge(load, &mut standing, now) else { panic!() };
            let (attempt, ()) = permit.spend(now, |_| Ok::<_, Expired>(())).unwrap();
            assert_eq!(held.release(attempt).await, Outcome::Answered { status, location: None });
        }
    }
}

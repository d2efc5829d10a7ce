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
use url::Host;

use super::Outgoing;
use crate::ProxyError;

const LOOKUP_LIFE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Route {
    /// Empty if the network's proxy looks the name up.
    pub addresses: Arc<[SocketAddr]>,
    pub(super) proxy: Option<Intercept>,
}

impl Route {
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
        Ok(Route { addresses: found.into_iter().map(|ip| (ip, request.port()).into()).collect(), proxy })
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

//! Fetches the intermediate certificates that a site left out, from where its certificate says they are.
//!
//! The site chooses the address, so this is bounded, and leads no nearer to this machine than the site is.

use std::{
    collections::{HashMap, VecDeque},
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use http::{Method, header::LOCATION};
use parking_lot::Mutex;
use rustls::pki_types::CertificateDer;
use tapfirst_gate::is_private_name;
use tokio::sync::OnceCell;
use url::Url;

use super::{
    MayFetch, Outgoing, Route, Upstream,
    trust::{Chain, Distrust},
};
use crate::{
    certificate::{certificates_in, issuer_addresses},
    is_private,
};

const MOST_FILES: usize = 5;
const MOST_BYTES: usize = 64 << 10;
const MOST_IN_A_FILE: usize = 10;
const MOST_REDIRECTS: usize = 3;
const TIME_FOR_A_FILE: Duration = Duration::from_secs(5);
const TIME_FOR_ALL: Duration = Duration::from_secs(15);
const MOST_KEPT: usize = 64;
const KEPT_FOR: Duration = Duration::from_secs(60 * 60);
const FAILURE_KEPT_FOR: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Nearness {
    Public,
    Private,
    /// Loopback and link-local addresses, whose services take any caller for this machine.
    Here,
}

/// Shared while it is fetched too, so that a page's fifty images cost one request.
type File = Arc<OnceCell<Vec<CertificateDer<'static>>>>;

#[derive(Default)]
pub(super) struct Issuers(Mutex<HashMap<(Url, Nearness), (Instant, File)>>);

impl Issuers {
    fn file(&self, url: &Url, nearest: Nearness) -> File {
        let (mut kept, key) = (self.0.lock(), (url.clone(), nearest));
        kept.retain(|_, (asked, file)| {
            asked.elapsed() < if file.get().is_some_and(Vec::is_empty) { FAILURE_KEPT_FOR } else { KEPT_FOR }
        });
        if kept.len() >= MOST_KEPT && !kept.contains_key(&key) {
            kept.clear();
        }
        kept.entry(key).or_insert_with(|| (Instant::now(), File::default())).1.clone()
    }
}

impl Upstream {
    /// Whether the system's authorities vouch for the chain. What is fetched only ever stands between the two.
    pub(super) async fn verify(&self, shown: &Chain, site: &Outgoing, route: &Route) -> Result<(), Distrust> {
        let mut verdict = shown.verify(&site.url).await;
        // A server in the sandbox is the agent's, which could put anything in an address.
        let may_fetch = site.may_fetch.as_ref().filter(|_| route.given.is_none());
        let (Err(Distrust::UnknownIssuer), Some(may_fetch)) = (&verdict, may_fetch) else { return verdict };
        let nearest = nearness(&site.url, route).min().unwrap_or(Nearness::Public);
        let complete = async {
            let mut chain = shown.clone();
            // The last one that was shown is the likeliest to lack its issuer.
            let all = shown.intermediates.iter().rev().chain([&shown.leaf]);
            let mut wanted = VecDeque::from_iter(all.flat_map(|it| issuer_addresses(it)));
            let mut tried = Vec::new();
            while let Some(url) = wanted.pop_front().filter(|_| tried.len() < MOST_FILES) {
                if tried.contains(&url) || !is_plain(&url) || !may_fetch(&url, &[]) {
                    continue;
                }
                let file = self.issuers.file(&url, nearest);
                let found = file.get_or_init(|| self.fetch_issuers(url.clone(), nearest, may_fetch)).await;
                wanted.extend(found.iter().flat_map(|it| issuer_addresses(it)));
                chain.intermediates.extend_from_slice(found);
                tried.push(url);
                verdict = chain.verify(&site.url).await;
                if !matches!(verdict, Err(Distrust::UnknownIssuer)) {
                    break;
                }
            }
        };
        tokio::time::timeout(TIME_FOR_ALL, complete).await.ok();
        verdict
    }

    /// Not async, because a connection leads here and this to a connection again.
    fn fetch_issuers<'a>(
        &'a self,
        mut url: Url,
        nearest: Nearness,
        may_fetch: &'a MayFetch,
    ) -> BoxFuture<'a, Vec<CertificateDer<'static>>> {
        let fetch = async move {
            for _ in 0..=MOST_REDIRECTS {
                let request = Outgoing::own(Method::GET, url.clone(), Bytes::new()).ok()?;
                let route = self.routes.find(&request).await.ok()?;
                if nearness(&url, &route).any(|it| it > nearest) || !may_fetch(&url, &route.addresses) {
                    return None;
                }
                let (head, body) = self.fetch(&request, &route, MOST_BYTES).await.ok()?;
                if !head.status.is_redirection() {
                    let found = certificates_in(&body).into_iter().take(MOST_IN_A_FILE);
                    return head.status.is_success().then(|| Vec::from_iter(found));
                }
                let next = url.join(head.headers.get(LOCATION)?.to_str().ok()?).ok();
                url = next.filter(|next| is_plain(next) && may_fetch(next, &[]))?;
            }
            None
        };
        tokio::time::timeout(TIME_FOR_A_FILE, fetch).map(|it| it.ok().flatten().unwrap_or_default()).boxed()
    }
}

/// HTTPS would need a certificate in its turn.
fn is_plain(url: &Url) -> bool {
    url.scheme() == "http" && url.username().is_empty() && url.password().is_none()
}

/// That of each address, or that of the name if the network's proxy looks it up.
fn nearness(url: &Url, route: &Route) -> impl Iterator<Item = Nearness> {
    let of_address = |address: IpAddr| match address.to_canonical() {
        address if address.is_loopback() || address.is_unspecified() => Nearness::Here,
        IpAddr::V4(address) if address.is_link_local() => Nearness::Here,
        IpAddr::V6(address) if address.is_unicast_link_local() => Nearness::Here,
        address if is_private(address) => Nearness::Private,
        _ => Nearness::Public,
    };
    let is_private_by_name = route.addresses.is_empty() && url.domain().is_some_and(is_private_name);
    let by_name = is_private_by_name.then_some(Nearness::Private);
    route.addresses.iter().map(move |to| of_address(to.ip())).chain(by_name)
}

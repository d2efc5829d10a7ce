//! The hosts that commands download from without a card: the owner's package indexes, the hosts that those
//! keep their files on, and GitHub.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Read,
    time::Duration,
};

use flate2::read::GzDecoder;
use http::{header, response::Parts};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tapfirst_computer::{Indexes, PROXY};
use tapfirst_gate::Attempt;
use tapfirst_proxy::{Held, is_private};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    task::block_in_place,
    time::timeout,
};
use url::Url;

use super::{Computer, deeds::release_change};
use crate::{Engine, engine::log_failure, web::Released};

const GITHUB: &[&str] = &["github.com", "githubusercontent.com"];
const DOCUMENT: &str = "file-hosts";
const LARGEST_LISTING: usize = 16 << 20;
const MOST_FILE_HOSTS: usize = 100;
const MOST_REDIRECTS: usize = 10_000;
const MOST_CONSULTED: usize = 2_000;
const CONSULTING_TIME: Duration = Duration::from_secs(20);
const SHORT_LISTINGS: &str =
    "application/vnd.pypi.simple.v1+json, application/vnd.npm.install-v1+json, */*;q=0.1";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Download {
    Anywhere,
    /// A public index named the host, and must not lead a command into the owner's network.
    PublicOnly,
}

/// For each index, the hosts that it links to, and whether it is itself on a private network. They are saved,
/// since a package manager that has the index's page in its cache goes straight to the file.
type Linked = BTreeMap<Url, (bool, BTreeSet<String>)>;

#[derive(Default)]
pub(super) struct FileHosts(Mutex<Option<Linked>>);

impl Engine {
    fn file_hosts(&self) -> MappedMutexGuard<'_, Linked> {
        MutexGuard::map(self.sandboxes.file_hosts.0.lock(), |hosts| {
            hosts.get_or_insert_with(|| {
                log_failure(self.store.document(DOCUMENT)).flatten().unwrap_or_default()
            })
        })
    }

    fn note_file_hosts(&self, index: &Url, is_private: bool, hosts: BTreeSet<String>) {
        let mut all = self.file_hosts();
        let (private, known) = all.entry(index.clone()).or_default();
        if !hosts.is_subset(known) && known.len() + hosts.len() <= MOST_FILE_HOSTS {
            *private = is_private;
            known.extend(hosts);
            log_failure(self.store.save_document(DOCUMENT, &*all));
        }
    }
}

impl Computer {
    pub(super) async fn download_from(&self, url: &Url) -> Option<Download> {
        let indexes = &self.task.engine.owner_setup().await.indexes;
        if let Some(version) = indexes.go.looked_up_by(url).filter(|version| !is_on_github(version)) {
            return self.reached.go_versions.lock().contains(&version).then_some(Download::Anywhere);
        } else if indexes.at(url).is_some() || is_github(url) {
            return Some(Download::Anywhere);
        }
        let (origin, linked) = (url.origin().ascii_serialization(), self.task.engine.file_hosts());
        match indexes.all().filter_map(|index| linked.get(index)).find(|(_, hosts)| hosts.contains(&origin)) {
            Some((true, _)) => Some(Download::Anywhere),
            Some((false, _)) => Some(Download::PublicOnly),
            None => self.reached.redirects.lock().contains(url).then_some(Download::PublicOnly),
        }
    }

    /// Whether this is a download, if need be after reading what the indexes say about it.
    pub(super) async fn is_download(&self, url: &Url) -> bool {
        if self.download_from(url).await.is_some() {
            return true;
        }
        for page in self.task.engine.owner_setup().await.indexes.pages_about(url) {
            // One page usually answers for all the files that are asked for at once.
            let mut consulted = self.reached.consulted.lock().await;
            let is_open = self.download_from(url).await.is_none();
            if is_open && consulted.len() < MOST_CONSULTED && consulted.insert(page.clone()) {
                timeout(CONSULTING_TIME, self.consult(&page)).await.ok();
            }
        }
        self.download_from(url).await.is_some()
    }

    /// Asks the sandbox's proxy as a command would, so the gate judges it and [`Self::release`] learns from it.
    async fn consult(&self, page: &Url) -> Option<u8> {
        let mut proxy = self.sandbox()?.connect(PROXY).await?;
        let request =
            format!("GET {page} HTTP/1.1\r\nAccept: {SHORT_LISTINGS}\r\nAccept-Encoding: gzip\r\n\r\n");
        proxy.write_all(request.as_bytes()).await.ok()?;
        proxy.read_u8().await.ok()
    }

    /// A Go proxy fetches a module that it lacks from the host in its name, and so would carry data to any site.
    pub(super) async fn keep_to_known_modules(&self, held: &mut Held) {
        let path = self.task.engine.owner_setup().await.indexes.go.path_of(held.url());
        if path.is_some_and(|path| !is_on_github(&path)) {
            held.set_header("disable-module-fetch", "true");
        }
    }

    /// Sends a request. It learns from the answer to a read before the command can act on that.
    pub async fn release(&self, mut held: Held, attempt: Attempt) -> Released {
        if !attempt.action().is_read() {
            return release_change(held, attempt).await;
        }
        let (url, setup) = (held.url().clone(), self.task.engine.owner_setup().await);
        let is_download = held.method().is_safe() && self.download_from(&url).await.is_some();
        let is_listing = is_download && setup.indexes.is_listing(&url);
        let is_private_index =
            is_listing && held.resolve().await.is_ok_and(|to| to.iter().any(|to| is_private(to.ip())));
        let learn = |head: &Parts, body: Option<&[u8]>| {
            self.reached.repositories.lock().extend(tapfirst_deeds::git_service_in(&url, &head.headers));
            if is_download {
                self.note_redirect(&url, head);
                let version =
                    setup.indexes.go.version_in(&url).filter(|_| head.status == http::StatusCode::OK);
                self.reached.go_versions.lock().extend(version);
            }
            if let Some((index, body)) = setup.indexes.at(&url).zip(body).filter(|_| head.status.is_success())
            {
                let hosts = block_in_place(|| file_hosts_in(&setup.indexes, &url, head, body));
                self.task.engine.note_file_hosts(index, is_private_index, hosts);
            }
        };
        Released::Unread(held.release_and_read(attempt, is_listing.then_some(LARGEST_LISTING), learn).await)
    }

    fn note_redirect(&self, from: &Url, head: &Parts) {
        let location = head.headers.get(header::LOCATION).and_then(|to| from.join(to.to_str().ok()?).ok());
        // An address that the command itself supplied stays its own when a site sends it back.
        let asked =
            percent_encoding::percent_decode_str(&from[url::Position::BeforePath..]).decode_utf8_lossy();
        let is_sites_own = |to: &Url| to.host_str().is_some_and(|host| !asked.to_lowercase().contains(host));
        let mut redirects = self.reached.redirects.lock();
        if head.status.is_redirection() && redirects.len() < MOST_REDIRECTS {
            redirects.extend(location.filter(is_sites_own));
        }
    }
}

fn is_github(url: &Url) -> bool {
    let is_under = |domain: &&str| {
        let before = url.domain().and_then(|host| host.strip_suffix(domain));
        before.is_some_and(|before| before.is_empty() || before.ends_with('.'))
    };
    url.port().is_none() && GITHUB.iter().any(is_under)
}

fn is_on_github(module: &str) -> bool {
    module.split_once('/').is_some_and(|(host, _)| GITHUB.contains(&host)) && !module.contains("..")
}

fn file_hosts_in(indexes: &Indexes, page: &Url, head: &Parts, body: &[u8]) -> BTreeSet<String> {
    if !head.headers.contains_key(header::CONTENT_ENCODING) {
        return indexes.file_hosts(page, body);
    }
    let mut plain = Vec::new();
    let inflated = GzDecoder::new(body).take(LARGEST_LISTING as u64).read_to_end(&mut plain);
    inflated.map(|_| indexes.file_hosts(page, &plain)).unwrap_or_default()
}

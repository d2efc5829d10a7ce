//! The hosts that commands download from without a card: the owner's package indexes, the hosts that those
//! keep their files on, and GitHub.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Read,
};

use flate2::read::GzDecoder;
use http::{header, response::Parts};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tapfirst_classify::Class;
use tapfirst_computer::Indexes;
use tapfirst_gate::Pass;
use tapfirst_proxy::{Held, is_private};
use tokio::task::block_in_place;
use url::Url;

use super::git;
use crate::{Engine, engine::log_failure, task::Task};

const GITHUB: &[&str] = &["github.com", "githubusercontent.com"];
const DOCUMENT: &str = "file-hosts";
const LARGEST_LISTING: usize = 16 << 20;
const MOST_FILE_HOSTS: usize = 100;
const MOST_REDIRECTS: usize = 10_000;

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

impl Task {
    pub(super) async fn download_from(&self, url: &Url) -> Option<Download> {
        let indexes = &self.engine.owner_setup().await.indexes;
        if indexes.at(url).is_some() || is_github(url) {
            return Some(Download::Anywhere);
        }
        let (origin, linked) = (url.origin().ascii_serialization(), self.engine.file_hosts());
        match indexes.all().filter_map(|index| linked.get(index)).find(|(_, hosts)| hosts.contains(&origin)) {
            Some((true, _)) => Some(Download::Anywhere),
            Some((false, _)) => Some(Download::PublicOnly),
            None => self.computer.reached.redirects.lock().contains(url).then_some(Download::PublicOnly),
        }
    }

    /// Corrects the class where a package manager's or Git's protocol says more than a request's words do:
    /// a package may well be called "delete".
    pub(crate) async fn by_protocol(&self, held: &Held, class: Class) -> Class {
        let is_bare = held.method().is_safe() && held.body().is_empty();
        let is_read = is_bare && self.download_from(held.url()).await.is_some()
            || held.method() == http::Method::POST
                && self.engine.owner_setup().await.indexes.is_audit(held.url())
            || git::only_fetches(held, &self.computer.reached.repositories.lock());
        match class {
            _ if is_read => Class::Read,
            Class::Change(change) => Class::Change(Box::new(git::describe_push(held, *change))),
            class => class,
        }
    }

    /// Sends a request that is no change, and learns from its answer before the command can act on that.
    pub(crate) async fn pass_from_sandbox(&self, mut held: Held, pass: Pass) {
        let (url, setup) = (held.url().clone(), self.engine.owner_setup().await);
        let is_download = held.method().is_safe() && self.download_from(&url).await.is_some();
        let is_listing = is_download && setup.indexes.is_listing(&url);
        let is_private_index =
            is_listing && held.resolve().await.is_ok_and(|to| to.iter().any(|to| is_private(to.ip())));
        let learn = |head: &Parts, body: Option<&[u8]>| {
            self.computer.reached.repositories.lock().extend(git::repository_in(&url, head));
            if is_download {
                self.note_redirect(&url, head);
            }
            if let Some((index, body)) = setup.indexes.at(&url).zip(body).filter(|_| head.status.is_success())
            {
                let hosts = block_in_place(|| file_hosts_in(&setup.indexes, &url, head, body));
                self.engine.note_file_hosts(index, is_private_index, hosts);
            }
        };
        drop(held.pass_and_read(pass, is_listing.then_some(LARGEST_LISTING), learn).await);
    }

    fn note_redirect(&self, from: &Url, head: &Parts) {
        let location = head.headers.get(header::LOCATION).and_then(|to| from.join(to.to_str().ok()?).ok());
        // An address that the command itself supplied stays its own when a site sends it back.
        let asked =
            percent_encoding::percent_decode_str(&from[url::Position::BeforePath..]).decode_utf8_lossy();
        let is_sites_own = |to: &Url| to.host_str().is_some_and(|host| !asked.to_lowercase().contains(host));
        let mut redirects = self.computer.reached.redirects.lock();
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

fn file_hosts_in(indexes: &Indexes, page: &Url, head: &Parts, body: &[u8]) -> BTreeSet<String> {
    if !head.headers.contains_key(header::CONTENT_ENCODING) {
        return indexes.file_hosts(page, body);
    }
    let mut plain = Vec::new();
    let inflated = GzDecoder::new(body).take(LARGEST_LISTING as u64).read_to_end(&mut plain);
    inflated.map(|_| indexes.file_hosts(page, &plain)).unwrap_or_default()
}

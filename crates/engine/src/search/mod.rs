//! The search service that the owner may choose in place of a search engine's results page.

mod call;
mod format;

use std::time::Duration;

pub(crate) use call::search;
pub use format::SearchProvider;
use format::{Hit, NoAnswer};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tapfirst_gate::{Owner, Site, is_private_name};
use tapfirst_proxy::{Errand, Leave, MayFetch, ProxyError};
use tapfirst_secrets::SHORTEST_KEY;
use url::Url;
use utoipa::ToSchema;

use crate::{Engine, EngineError, Update, error::Result};

const SERVICE: &str = "search service";
const KEY_FOR: &str = "the search key for ";
const LONGEST_KEY: usize = 500;
const TRIAL_WORDS: &str = "weather";
const PATIENCE: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SearchService {
    pub provider: SearchProvider,
    /// Queries and the key go nowhere else.
    #[schema(value_type = String)]
    pub url: Url,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Proxy(#[from] ProxyError),
    #[error("it did not answer within {} seconds", PATIENCE.as_secs())]
    Late,
    #[error(transparent)]
    NoAnswer(#[from] NoAnswer),
}

impl SearchService {
    fn new(provider: SearchProvider, address: Option<&str>) -> Result<Self> {
        let (format, name) = (provider.format(), provider.name());
        let url = match address.map(str::trim).filter(|address| !address.is_empty()) {
            Some(address) => base_in(address, &format.path),
            None => format.url.clone(),
        };
        let problem =
            || format!("give the address of your {name} with no login in it, like http://localhost:8888");
        Ok(Self { provider, url: url.ok_or_else(|| EngineError::Invalid(problem()))? })
    }

    /// With the address in it, so that naming another one never sends the key there.
    fn key_name(&self) -> String {
        format!("{KEY_FOR}{} {}", self.provider, self.url)
    }

    fn errand(
        &self,
        words: &str,
        key: Option<&SecretString>,
        may_fetch: MayFetch,
    ) -> std::result::Result<Errand, Failure> {
        let format = self.provider.format();
        let (url, body) = format.request(&self.url, words);
        let errand = Errand::for_json(url, body, may_fetch)?;
        Ok(match format.key.as_ref().zip(key) {
            Some((place, key)) => errand.with_key(&place.header, &place.prefix, key)?,
            None => errand,
        })
    }
}

/// A service's address as people give it, which may be that of a search there.
fn base_in(address: &str, path: &str) -> Option<Url> {
    let is_nearby = Site::address_in(address, "http")?.domain().is_none_or(is_private_name);
    let mut url = Site::address_in(address, if is_nearby { "http" } else { "https" })?;
    let given = url.path().trim_end_matches('/');
    let base = format!("{}/", given.strip_suffix(&format!("/{path}")).unwrap_or(given));
    url.set_path(&base);
    url.set_query(None);
    url.set_fragment(None);
    let has_login = !url.username().is_empty() || url.password().is_some();
    (url.scheme().starts_with("http") && Site::of(&url).is_some() && !has_login).then_some(url)
}

impl Engine {
    pub fn search_service(&self) -> Result<Option<SearchService>> {
        Ok(self.store.document::<Option<SearchService>>(SERVICE)?.flatten())
    }

    /// Saves it only if a search there works. Without a key, the one saved for that very service stays.
    pub async fn choose_search_service(
        &self,
        owner: &Owner,
        provider: SearchProvider,
        address: Option<&str>,
        key: Option<SecretString>,
    ) -> Result<SearchService> {
        let service = SearchService::new(provider, address)?;
        let given = key.map(|key| SecretString::from(key.expose_secret().trim()));
        let given = given.filter(|key| !key.expose_secret().is_empty());
        let key = if given.is_some() { given } else { self.store.unseal(&service.key_name())? };
        check_key(provider, key.as_ref()).map_err(EngineError::Invalid)?;
        let trial = async {
            let errand = service.errand(TRIAL_WORDS, key.as_ref(), self.may_fetch())?;
            self.ask_service(&service, errand, Leave::InPerson(owner)).await
        };
        match trial.await {
            Ok(_) | Err(Failure::NoAnswer(NoAnswer::SourcesFailed(_))) => {}
            Err(failure) => {
                let name = provider.name();
                return Err(EngineError::Invalid(format!(
                    "nothing was saved, since a search with {name} failed: {failure}"
                )));
            }
        }
        key.map(|key| self.store.seal(&service.key_name(), &key)).transpose()?;
        self.save_search_service(Some(&service))?;
        Ok(service)
    }

    /// Back to the results page. The key is deleted.
    pub fn forget_search_service(&self, _: &Owner) -> Result<()> {
        self.save_search_service(None)
    }

    fn save_search_service(&self, service: Option<&SearchService>) -> Result<()> {
        self.store.save_document(SERVICE, &service)?;
        let in_use = service.map(SearchService::key_name);
        for name in self.store.key_names()? {
            if name.starts_with(KEY_FOR) && Some(&name) != in_use.as_ref() {
                self.store.remove_key(&name)?;
            }
        }
        self.publish(Update::Configuration);
        Ok(())
    }

    async fn ask_service(
        &self,
        service: &SearchService,
        errand: Errand,
        leave: Leave<'_>,
    ) -> std::result::Result<Vec<Hit>, Failure> {
        let answer = errand.run(leave, self.certificates.exceptions.clone(), MOST_BYTES);
        let (status, body) = tokio::time::timeout(PATIENCE, answer).await.map_err(|_| Failure::Late)??;
        Ok(service.provider.format().read(status, &body)?)
    }
}

fn check_key(provider: SearchProvider, key: Option<&SecretString>) -> std::result::Result<(), String> {
    let is_fit = |key: &str| {
        (SHORTEST_KEY..=LONGEST_KEY).contains(&key.len()) && key.bytes().all(|byte| byte.is_ascii_graphic())
    };
    match (provider.needs_key(), key) {
        (true, None) => {
            Err(format!("{} needs a key; paste the one from your account there", provider.name()))
        }
        (false, Some(_)) => Err(format!("{} takes no key; leave it out", provider.name())),
        (_, Some(key)) if !is_fit(key.expose_secret()) => Err(format!(
            "a key is one word of {SHORTEST_KEY} to {LONGEST_KEY} plain characters; check what was pasted"
        )),
        _ => Ok(()),
    }
}

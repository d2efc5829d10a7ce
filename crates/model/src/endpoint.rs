//! Where requests go, in which format, and with which key.

use std::net::IpAddr;

use reqwest::{Client, RequestBuilder, header::HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use crate::{KeySource, ModelChoice, ModelError, Provider, wire::Wire};

#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub wire: Wire,
    /// Whether this is the provider's own service on the internet.
    pub hosted: bool,
    pub key_source: KeySource,
    url: Url,
    key: Option<SecretString>,
    workspace: Option<HeaderValue>,
}

impl Endpoint {
    pub fn new(choice: &ModelChoice, key: Option<SecretString>) -> Result<Self, ModelError> {
        let provider = choice.provider;
        let own = parse(provider.base_url())?;
        let mut url = parse(choice.address())?;
        let hosted = provider != Provider::Ollama && url.host() == own.host();

        let path = url.path().trim_end_matches('/');
        let wire = match provider {
            Provider::Anthropic => Wire::Messages,
            _ if path.ends_with(Wire::Responses.path()) => Wire::Responses,
            Provider::Ollama if !path.ends_with(Wire::Chat.path()) => Wire::Ollama,
            Provider::Openai if hosted && !path.ends_with(Wire::Chat.path()) => Wire::Responses,
            _ => Wire::Chat,
        };
        let base = if hosted && path.is_empty() { own.path() } else { path };
        url.set_path(&full_path(base, wire));

        let key = key.map(|key| SecretString::from(key.expose_secret().trim()));
        let key = key.filter(|key| !key.expose_secret().is_empty());
        match (&key, provider.key_variable()) {
            (None, Some(variable)) if hosted && choice.base_url.is_none() => {
                Err(ModelError::MissingKey { provider, variable })
            }
            (None, Some(_)) if hosted => Err(ModelError::KeyWanted {
                server: url.origin().ascii_serialization(),
                remedy: KeySource::Saved.remedy(choice),
            }),
            (Some(key), _) if !key.expose_secret().bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(ModelError::MalformedKey)
            }
            _ => Ok(Self {
                wire,
                hosted,
                key_source: KeySource::Saved,
                url,
                key,
                workspace: workspace(choice)?,
            }),
        }
    }

    /// Scheme, host and port. Paths and queries stay out of messages, since some carry a token.
    pub fn server(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn is_loopback(&self) -> bool {
        self.url.domain() == Some("localhost")
            || address(&self.url).is_some_and(|address| address.is_loopback())
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// A server's own words, made fit for an error message: one short line, without the key.
    pub fn quote(&self, said: &str) -> String {
        let said = match &self.key {
            Some(key) => said.replace(key.expose_secret(), "[key]"),
            None => said.to_owned(),
        };
        let words = said.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        words.flat_map(|word| " ".chars().chain(word.chars())).skip(1).take(300).collect()
    }

    pub fn post(&self, client: &Client) -> RequestBuilder {
        let request = client.post(self.url.clone());
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        if self.wire != Wire::Messages {
            return key.into_iter().fold(request, RequestBuilder::bearer_auth);
        }
        let mut request = request.header("anthropic-version", "2023-06-01");
        if let Some(workspace) = &self.workspace {
            request = request.header("anthropic-workspace-id", workspace);
        }
        let Some(mut key) = key.and_then(|key| HeaderValue::from_str(key).ok()) else { return request };
        key.set_sensitive(true);
        request.header("x-api-key", key)
    }
}

fn workspace(choice: &ModelChoice) -> Result<Option<HeaderValue>, ModelError> {
    let Some(id) = choice.workspace.as_deref().map(str::trim).filter(|id| !id.is_empty()) else {
        return Ok(None);
    };
    if choice.provider != Provider::Anthropic {
        return Err(ModelError::NoWorkspaces(choice.provider));
    }
    let is_id = id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    HeaderValue::from_str(id).ok().filter(|_| is_id).map(Some).ok_or(ModelError::MalformedWorkspace)
}

/// On this machine, or on a private network.
pub(crate) fn is_nearby(typed: &str) -> bool {
    parse(typed).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_private(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unique_local(),
        Some(Host::Domain(name)) => tapfirst_gate::is_private_name(name),
        None => false,
    })
}

/// Without the ending that may be typed or left out.
pub(crate) fn root(typed: &str) -> Result<Url, ModelError> {
    let mut url = parse(typed)?;
    let path = url.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
    url.set_path(&path);
    Ok(url)
}

/// What an outside client adds its paths to, and whether that names a version. If those paths do, it does not.
pub(crate) fn root_for_clients(typed: &str, paths_have_version: bool) -> Result<(String, bool), ModelError> {
    let url = parse(typed)?;
    let path = url.path().trim_end_matches('/');
    let mut endings = [Wire::Messages, Wire::Chat, Wire::Responses, Wire::Ollama].into_iter();
    let path =
        endings.find_map(|wire| path.strip_suffix(wire.path())).unwrap_or(path).trim_end_matches("/v1");
    let parts = Vec::from_iter(path.split('/').take_while(|part| !(paths_have_version && is_version(part))));
    Ok((url.origin().ascii_serialization() + &parts.join("/"), parts.into_iter().any(is_version)))
}

/// With no path or query of its own.
pub(crate) fn is_bare(typed: &str) -> bool {
    root(typed.trim()).is_ok_and(|url| url.query().is_none() && url.path() == "/")
}

fn parse(typed: &str) -> Result<Url, ModelError> {
    let read = |text: &str| Url::parse(text).map_err(|_| ModelError::BadBaseUrl("is not a web address"));
    let url = if typed.contains("://") {
        read(typed)?
    } else {
        let plain = read(&format!("http://{typed}"))?;
        let nearby = plain.domain().is_none_or(|name| !name.contains('.'));
        if nearby { plain } else { read(&format!("https://{typed}"))? }
    };
    if !matches!(url.scheme(), "http" | "https") {
        return Err(ModelError::BadBaseUrl("must start with http:// or https://"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(ModelError::BadBaseUrl("must not contain a user name or password"));
    }
    Ok(url)
}

fn full_path(base: &str, wire: Wire) -> String {
    if base.ends_with(wire.path()) {
        base.to_owned()
    } else if wire == Wire::Ollama {
        format!("{}{}", base.trim_end_matches("/v1").trim_end_matches("/api"), wire.path())
    } else if base.split('/').any(is_version) {
        format!("{base}{}", wire.path())
    } else {
        format!("{base}/v1{}", wire.path())
    }
}

fn is_version(part: &str) -> bool {
    part.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

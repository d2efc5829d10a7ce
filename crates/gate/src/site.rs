//! The unit that owners allow and deny.

use std::{fmt, iter::successors, str::FromStr};

use serde::{Deserialize, Serialize};
use url::{Host, Url};
use utoipa::ToSchema;

/// Reserved for local use, or used so widely that nobody may register them.
const PRIVATE_ENDINGS: [&str; 8] =
    [".localhost", ".local", ".internal", ".home.arpa", ".localdomain", ".lan", ".home", ".corp"];

/// A registrable domain in ASCII form, or host and port for an address or a name without dots.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Site(String);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a site: give a domain such as shop.example, a host and port, or a web address")]
pub struct SiteError(String);

impl Site {
    /// The site of a web or WebSocket address. Other schemes have none, and nor has a name that nobody could
    /// register: once stored, it would read back as another site or not at all.
    pub fn of(url: &Url) -> Option<Self> {
        if !matches!(url.scheme(), "http" | "https" | "ws" | "wss") {
            return None;
        }
        let port = url.port_or_known_default()?;
        Some(Self(match url.host()? {
            Host::Domain(name) => {
                let name =
                    Some(name.strip_suffix('.').unwrap_or(name)).filter(|name| !name.ends_with('.'))?;
                let name = Some(psl::domain_str(name).unwrap_or(name)).filter(|name| is_plain(name))?;
                if name.contains('.') { name.into() } else { format!("{name}:{port}") }
            }
            address => format!("{address}:{port}"),
        }))
    }

    /// The address in a site as people give it: a domain, a host and port, or a pasted address.
    pub fn address_in(text: &str, usual_scheme: &str) -> Option<Url> {
        let bare = text.trim().trim_matches(['"', '\'', '<', '>']).trim_start_matches("*.");
        let host = bare.split(['/', '?', '#']).next().unwrap_or_default();
        let has_port = host.contains(':') && !host.ends_with(':');
        let is_host = (host.contains('.') || has_port) && !host.contains('@');
        let url = match with_whole_scheme(bare) {
            Some(address) => Url::parse(&address).ok(),
            None if is_host || host.eq_ignore_ascii_case("localhost") => {
                Url::parse(&format!("{usual_scheme}://{bare}")).ok()
            }
            None => Url::parse(bare).ok(),
        };
        // Of several names in a list, only the last would count.
        url.filter(|url| !url.host_str().is_some_and(|host| host.contains([',', ';'])))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// How to write it, if it stands for nothing that an agent could open.
    pub(crate) fn remedy(&self) -> Option<&'static str> {
        let suffix = psl::suffix(self.0.as_bytes());
        if suffix.is_some_and(|it| it.typ() == Some(psl::Type::Icann) && it == self.as_str()) {
            Some("each name under it is a site of its own, so give a whole one")
        } else {
            let is_scheme = self.0.starts_with("http:") || self.0.starts_with("https:");
            is_scheme.then_some("give the domain that follows https://")
        }
    }

    /// The port, if this is `localhost` or a loopback address.
    pub fn loopback_port(&self) -> Option<u16> {
        let (host, port) = self.0.rsplit_once(':')?;
        let loopback = match Host::parse(host).ok()? {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        };
        port.parse().ok().filter(|_| loopback)
    }
}

/// For a name that is not looked up: whether it is of a form that only a local network can have.
pub fn is_private_name(name: &str) -> bool {
    let name = name.trim_end_matches('.');
    !name.contains('.') || PRIVATE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub(crate) fn is_plain(name: &str) -> bool {
    let fits = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    name.split('.').all(|label| !label.is_empty() && label.chars().all(fits))
}

/// Mends a scheme that has lost or doubled something, as in `https//shop.example`.
fn with_whole_scheme(text: &str) -> Option<String> {
    let (scheme, address) = successors(split_scheme(text), |(_, rest)| split_scheme(rest)).last()?;
    Some(format!("{scheme}://{address}"))
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = text.split_at(text.find([':', '/', ';'])?);
    let is_port = rest.strip_prefix(':').is_some_and(|port| port.parse::<u16>().is_ok());
    let is_scheme = ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) && !is_port;
    is_scheme.then(|| (scheme, rest.trim_start_matches([':', '/', ';'])))
}

/// Reads a site as people give it: a domain, a host and port, or a pasted address.
impl FromStr for Site {
    type Err = SiteError;

    fn from_str(text: &str) -> Result<Self, SiteError> {
        let url = Self::address_in(text, "http");
        url.as_ref()
            .and_then(Self::of)
            // A name with a masked secret in it must not turn into some other site.
            .filter(|site| !text.contains('•') || !site.0.contains("xn--"))
            .ok_or_else(|| SiteError(text.into()))
    }
}

impl TryFrom<String> for Site {
    type Error = SiteError;

    fn try_from(text: String) -> Result<Self, SiteError> {
        text.parse()
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

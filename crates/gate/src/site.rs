//! The unit that owners allow and deny.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use url::{Host, Url};
use utoipa::ToSchema;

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

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is an ending such as `co.uk`, under which each name is a site of its own.
    pub(crate) fn is_an_ending(&self) -> bool {
        psl::suffix(self.0.as_bytes())
            .is_some_and(|it| it.typ() == Some(psl::Type::Icann) && it == self.as_str())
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

fn is_plain(name: &str) -> bool {
    let fits = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    name.split('.').all(|label| !label.is_empty() && label.chars().all(fits))
}

/// Reads a site as people give it: a domain, a host and port, or a pasted address.
impl FromStr for Site {
    type Err = SiteError;

    fn from_str(text: &str) -> Result<Self, SiteError> {
        let bare = text.trim().trim_matches(['"', '\'', '<', '>']).trim_start_matches("*.");
        let url = if bare.contains("://") {
            Url::parse(bare).ok()
        } else if bare.contains(['.', ':']) && !bare.contains('@') || bare.eq_ignore_ascii_case("localhost") {
            Url::parse(&format!("http://{bare}")).ok()
        } else {
            None
        };
        url.as_ref()
            .and_then(Self::of)
            // A name with a masked secret in it must not turn into some other site.
            .filter(|site| !bare.contains('•') || !site.0.contains("xn--"))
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

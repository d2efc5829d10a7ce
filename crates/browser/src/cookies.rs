//! Which sites have cookies in a profile, whether or not its browser is running. Their values stay in here.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapfirst_gate::{Digest, Site};

use crate::{Browser, browser::Shared, cdp::Session, error::Result};

pub(crate) const JARS: [&str; 2] = ["Default/Network/Cookies", "Default/Cookies"];
/// Chromium counts microseconds from 1601.
const UNEXPIRED: &str = "SELECT DISTINCT host_key FROM cookies
                         WHERE NOT has_expires OR expires_utc / 1000000 - 11644473600 > unixepoch()";

#[derive(Deserialize)]
struct Jar {
    cookies: Vec<Cookie>,
}

/// Serialized, it is what names the cookie.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Cookie {
    name: String,
    domain: String,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    partition_key: Option<Value>,
    #[serde(skip_serializing)]
    value: String,
}

/// The domains that have a cookie.
pub struct CookieDomains(Vec<String>);

impl CookieDomains {
    /// Of a profile whose browser is closed, if that can be read.
    pub fn saved_in(profile: &Path) -> Option<Self> {
        let Some(jar) = JARS.iter().map(|name| profile.join(name)).find(|path| path.exists()) else {
            return Some(Self(Vec::new()));
        };
        let jar = Connection::open_with_flags(jar, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
        jar.busy_timeout(std::time::Duration::ZERO).ok()?;
        let mut query = jar.prepare(UNEXPIRED).ok()?;
        let domains = query.query_map([], |row| row.get(0)).ok()?;
        domains.collect::<rusqlite::Result<_>>().ok().map(Self)
    }

    pub fn include(&self, site: &Site) -> bool {
        self.0.iter().any(|domain| is_of(domain, site))
    }
}

impl Browser {
    pub async fn cookie_domains(&self) -> Result<CookieDomains> {
        Ok(CookieDomains(self.0.cookies().await?.into_iter().map(|cookie| cookie.domain).collect()))
    }

    /// It differs as soon as one of the site's cookies does.
    pub async fn cookie_digest(&self, site: &Site) -> Result<Digest> {
        let cookies = self.0.cookies_of(site).await?.into_iter();
        let mut cookies: Vec<_> = cookies.map(|it| [it.domain, it.path, it.name, it.value]).collect();
        cookies.sort();
        Ok(Digest::of(cookies.iter().flatten()))
    }
}

impl Shared {
    async fn cookies(&self) -> Result<Vec<Cookie>> {
        Ok(self.cdp.ask::<Jar>(Session::BROWSER, "Storage.getCookies", json!({})).await?.cookies)
    }

    /// In this browser context, or else in the agent's own profile.
    pub async fn cookie_values(&self, context: Option<&str>) -> Result<Vec<String>> {
        let which = context.map_or(json!({}), |context| json!({ "browserContextId": context }));
        let Jar { cookies } = self.cdp.ask(Session::BROWSER, "Storage.getCookies", which).await?;
        Ok(cookies.into_iter().map(|cookie| cookie.value).collect())
    }

    pub async fn cookies_of(&self, site: &Site) -> Result<Vec<Cookie>> {
        Ok(self.cookies().await?.into_iter().filter(|cookie| is_of(&cookie.domain, site)).collect())
    }
}

/// Cookies know no ports, so all sites with this in common have the same ones.
pub fn cookie_host(site: &Site) -> &str {
    site.as_str().rsplit_once(':').map_or(site.as_str(), |(host, _)| host)
}

fn is_of(domain: &str, site: &Site) -> bool {
    let under = domain.trim_end_matches('.').strip_suffix(cookie_host(site));
    under.is_some_and(|under| under.is_empty() || under.ends_with('.'))
}

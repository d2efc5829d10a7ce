//! The user names and passwords that answer HTTP authentication. They are kept in memory only.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tapfirst_gate::Site;
use tapfirst_secrets::{Bound, MASKED, Mask, Source};
use url::{Origin, Url};

use crate::Browser;

const MOST_LOGINS: usize = 256;

#[derive(Clone, Debug)]
pub struct Login {
    pub user: String,
    pub password: SecretString,
}

impl Login {
    /// Takes `user:password@` out of an address. One that was copied in its masked form is no login.
    pub fn take_from(url: &mut Url) -> Option<Self> {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = (decoded(url.username()), decoded(url.password().unwrap_or_default()));
        url.set_password(None).and_then(|()| url.set_username("")).ok()?;
        let pair = format!("{user}{password}");
        (!pair.is_empty() && !pair.contains(MASKED)).then(|| Self { user, password: password.into() })
    }

    /// Also together with the name, since a short password cannot be told from the rest of a Base64 text.
    pub fn hide_with(&self, mask: &Mask, bound: Bound) {
        mask.learn(Source::Used, self.password.expose_secret(), bound.clone());
        mask.learn(Source::Used, &self.pair(), bound);
    }

    pub(crate) fn as_response(&self) -> Value {
        let (user, password) = (&self.user, self.password.expose_secret());
        json!({ "response": "ProvideCredentials", "username": user, "password": password })
    }

    fn pair(&self) -> String {
        format!("{}:{}", self.user, self.password.expose_secret())
    }
}

/// What one login is for.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Space {
    pub site: Site,
    origin: Origin,
    /// A login from an address is for whichever the site names first.
    realm: Option<String>,
    /// That of an empty profile.
    context: Option<String>,
}

impl Space {
    pub fn new(url: &Url, realm: Option<String>, context: Option<String>) -> Option<Self> {
        Some(Self { site: Site::of(url)?, origin: url.origin(), realm, context })
    }
}

struct Kept {
    space: Space,
    login: Login,
    was_sent: bool,
}

impl Kept {
    fn signs_in_at(&self, site: &Site) -> bool {
        self.was_sent && self.space.context.is_none() && self.space.site == *site
    }

    fn made(&self, authorization: &str) -> bool {
        let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        let (user, realm) = (&self.login.user, self.space.realm.as_deref().unwrap_or_default());
        let digest = format!("Digest username={}, realm={}", quoted(user), quoted(realm));
        authorization.starts_with(&digest)
            || authorization.strip_prefix("Basic ") == Some(&BASE64_STANDARD.encode(self.login.pair()))
    }
}

/// One agent's logins, which outlast its Chromium. Clones share them.
#[derive(Clone, Default)]
pub struct Logins(Arc<Mutex<Vec<Kept>>>);

impl Logins {
    /// For the agent's own profile: answers the next challenge from the origin of this address.
    pub fn offer(&self, url: &Url, login: Login) {
        Space::new(url, None, None).into_iter().for_each(|space| self.keep(space, login.clone()));
    }

    /// Whether the site has been sent one, and has not turned it down.
    pub fn sign_in_at(&self, site: &Site) -> bool {
        self.0.lock().iter().any(|kept| kept.signs_in_at(site))
    }

    /// Whether this `Authorization` header comes from one of the site's.
    pub fn made(&self, authorization: &str, site: &Site) -> bool {
        self.0.lock().iter().any(|kept| kept.signs_in_at(site) && kept.made(authorization))
    }

    /// Forgets those of one site, or all.
    pub fn forget(&self, site: Option<&Site>) {
        self.0.lock().retain(|kept| site.is_some_and(|site| kept.space.site != *site));
    }

    pub(crate) fn keep(&self, space: Space, login: Login) {
        self.remove(&space);
        let mut all = self.0.lock();
        all.insert(0, Kept { space, login, was_sent: false });
        all.truncate(MOST_LOGINS);
    }

    pub(crate) fn remove(&self, space: &Space) {
        self.0.lock().retain(|kept| kept.space != *space);
    }

    /// The newest that fits.
    pub(crate) fn answer(&self, space: &Space) -> Option<Login> {
        let (mut all, any_realm) = (self.0.lock(), Space { realm: None, ..space.clone() });
        let kept = all.iter_mut().find(|kept| kept.space == *space || kept.space == any_realm)?;
        (kept.space, kept.was_sent) = (space.clone(), true);
        Some(kept.login.clone())
    }
}

impl Browser {
    /// Answers challenges from these, and adds to them.
    pub fn use_logins(&self, logins: Logins) {
        self.0.state.lock().logins = logins;
    }
}

//! The certificates that the owner trusts, each for one host and port.

use std::{collections::HashMap, net::SocketAddr, sync::Arc};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tapfirst_gate::{Action, Digest, Origin, Owner, Site};
use tapfirst_proxy::{Exceptions, Fingerprint, MayFetch, Presented, ProxyError, endpoint_of, presented_at};
use url::Url;
use utoipa::ToSchema;

use crate::{Engine, EngineError, Update, door::Door, error::Result, notices::Gravity, task::Task};

const TRUSTED: &str = "trusted certificates";
const MOST_TRUSTED: usize = 200;
const MOST_NAMES: usize = 20;

#[derive(Default)]
pub(crate) struct Certificates {
    pub exceptions: Arc<Exceptions>,
    editing: Mutex<()>,
}

/// All but its host and fingerprint is the certificate's own word.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Certificate {
    /// With its port, such as `nas.lan:443`.
    pub host: String,
    /// SHA-256, in pairs of hexadecimal digits with colons between them.
    pub fingerprint: String,
    pub subject: String,
    pub issuer: String,
    pub names: Vec<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires: Option<Timestamp>,
}

/// What a site shows just now.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ShownCertificate {
    pub certificate: Certificate,
    /// Why the system's authorities do not vouch for it. Absent if they do.
    pub fault: Option<String>,
    /// The fingerprint that the owner trusts at that host and port, which may be another.
    pub trusted: Option<String>,
}

impl Engine {
    /// By host.
    pub fn trusted_certificates(&self) -> Result<Vec<Certificate>> {
        Ok(self.store.document(TRUSTED)?.unwrap_or_default())
    }

    pub async fn look_at_certificate(&self, owner: &Owner, site: &str) -> Result<ShownCertificate> {
        let url = secure_address(site)?;
        let host = endpoint_of(&url);
        let presented = presented_at(owner, url, self.may_fetch()).await;
        let Presented { fingerprint, claims, fault } = presented.map_err(invalid)?;
        let trusted = self.trusted_certificates()?.into_iter().find(|it| it.host == host);
        let certificate = Certificate {
            host,
            fingerprint: fingerprint.to_string(),
            subject: self.subject_of(&claims.subject),
            issuer: self.subject_of(&claims.issuer),
            names: claims.names.iter().take(MOST_NAMES).map(|name| self.subject_of(name)).collect(),
            expires: claims.expires.and_then(|second| Timestamp::from_second(second).ok()),
        };
        Ok(ShownCertificate { certificate, fault, trusted: trusted.map(|it| it.fingerprint) })
    }

    /// Only if the site still shows the one with this fingerprint. It replaces an earlier one there.
    pub async fn trust_certificate(
        &self,
        owner: &Owner,
        site: &str,
        fingerprint: &str,
    ) -> Result<Certificate> {
        let wanted = fingerprint.parse::<Fingerprint>().map_err(invalid)?.to_string();
        let ShownCertificate { certificate, fault, .. } = self.look_at_certificate(owner, site).await?;
        let Certificate { host, fingerprint, .. } = &certificate;
        if *fingerprint != wanted {
            return Err(invalid(format!(
                "{host} now shows a certificate with another fingerprint, so nothing was trusted; look at it \
                 again, and compare it with the one on the server"
            )));
        }
        if fault.is_none() {
            return Err(invalid(format!("the certificate of {host} is valid, so it needs no exception")));
        }
        self.edit_certificates(owner, |all| {
            all.retain(|other| other.host != *host);
            if all.len() >= MOST_TRUSTED {
                return Err(invalid(format!("{MOST_TRUSTED} certificates are trusted already; remove one")));
            }
            all.insert(all.partition_point(|other| other.host < *host), certificate.clone());
            Ok(())
        })?;
        Ok(certificate)
    }

    /// Also ends the connections that rest on it.
    pub fn remove_certificate(&self, owner: &Owner, site: &str) -> Result<()> {
        let host = endpoint_of(&secure_address(site)?);
        self.edit_certificates(owner, |all| {
            let at = all.iter().position(|it| it.host == host).ok_or(EngineError::NoSuchCertificate(host))?;
            all.remove(at);
            Ok(())
        })
    }

    pub(crate) fn load_certificates(&self, owner: &Owner) -> Result<()> {
        let all = self.trusted_certificates()?.into_iter();
        let wanted = all.filter_map(|it| Some((it.host, it.fingerprint.parse::<Fingerprint>().ok()?)));
        self.certificates.exceptions.replace(owner, HashMap::from_iter(wanted));
        Ok(())
    }

    fn edit_certificates(
        &self,
        owner: &Owner,
        edit: impl FnOnce(&mut Vec<Certificate>) -> Result<()>,
    ) -> Result<()> {
        let _one_at_a_time = self.certificates.editing.lock();
        let mut all = self.trusted_certificates()?;
        edit(&mut all)?;
        self.store.save_document(TRUSTED, &all)?;
        self.load_certificates(owner)?;
        self.publish(Update::Configuration);
        Ok(())
    }

    /// No missing certificate is fetched from tapfirst itself, or by an address that holds a secret.
    pub(crate) fn may_fetch(&self) -> MayFetch {
        let engine = self.clone();
        Arc::new(move |url: &Url, addresses: &[SocketAddr]| {
            !engine.own.read().contains(url, addresses) && !engine.store.mask().shows_in(url.as_str())
        })
    }
}

impl Door {
    /// For a task, the gate's first line holds too, as it does for an image.
    pub fn may_fetch(self: &Arc<Self>, origin: Origin) -> MayFetch {
        let (door, anyone_may) = (self.clone(), self.task.engine.may_fetch());
        Arc::new(move |url: &Url, addresses: &[SocketAddr]| {
            let load = Site::of(url).map(|site| Action::load(origin, site, Digest::of([url.as_str()])));
            anyone_may(url, addresses) && load.is_some_and(|load| door.refusal_of(&load).is_none())
        })
    }
}

impl Task {
    /// A script, a socket or a command may keep the reason for its failure to itself.
    pub fn tell_of_certificate(&self, error: &ProxyError) {
        if matches!(error, ProxyError::Certificate { .. }) {
            self.tell_as(Gravity::Slight, format!("Not loaded: {error}."));
        }
    }
}

fn secure_address(site: &str) -> Result<Url> {
    let is_one_word = site.trim().chars().all(|c| c.is_alphanumeric() || c == '-');
    let one_word = || Url::parse(&format!("https://{}", site.trim())).ok().filter(|it| it.domain().is_some());
    let given = if is_one_word { one_word() } else { Site::address_in(site, "https") };
    let secure = given.filter(|url| matches!(url.scheme(), "https" | "wss") && Site::of(url).is_some());
    secure.and_then(|url| Url::parse(&format!("https://{}", endpoint_of(&url))).ok()).ok_or_else(|| {
        invalid("only an https site has a certificate; give its address, such as https://nas.lan:8443")
    })
}

fn invalid(problem: impl ToString) -> EngineError {
    EngineError::Invalid(problem.to_string())
}

//! Which certificates are believed, and what any implementation of the TLS handshake takes and gives.
//!
//! A handshake only proves that the site holds its certificate's key. The certificate is judged after it, since
//! that may take a request of its own. So a resumed session is judged anew too.

use std::{collections::HashSet, sync::Arc};

use rustls::{
    CertificateError, RootCertStore,
    client::{WebPkiServerVerifier, danger::ServerCertVerifier, verify_server_name},
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use tokio::sync::OnceCell;
use url::Url;

use super::{Io, Outgoing, Route, Upstream};
use crate::{Claims, Fingerprint, Presented, ProxyError};

/// The versions of HTTP that a site may choose from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Offer {
    Both,
    Http1,
}

pub(super) struct Secured {
    pub io: Box<dyn Io>,
    pub is_http2: bool,
}

/// Why a handshake failed.
pub(super) struct TlsError(pub String);

impl TlsError {
    pub fn handshake(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

pub(super) fn server_name(url: &Url) -> Result<ServerName<'static>, TlsError> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.');
    ServerName::try_from(host.to_owned()).map_err(TlsError::handshake)
}

/// A finished handshake. Only [`Self::judge`] gives up its connection.
pub(super) struct Unjudged {
    secured: Secured,
    chain: Chain,
}

impl Unjudged {
    pub fn new(secured: Secured, shown: Vec<CertificateDer<'static>>) -> Result<Self, TlsError> {
        let mut shown = shown.into_iter();
        let leaf = shown.next().ok_or_else(|| TlsError::handshake("it showed no certificate"))?;
        Ok(Self { secured, chain: Chain { leaf, intermediates: shown.collect() } })
    }

    pub async fn judge(self, site: &Outgoing, route: &Route, by: &Upstream) -> Result<Secured, ProxyError> {
        let Self { secured, chain } = self;
        let exception = by.exceptions.at(&site.url);
        if let Some(exception) =
            exception.as_ref().filter(|it| it.fingerprint == Fingerprint::of(&chain.leaf))
        {
            return Ok(Secured { io: exception.govern(secured.io), ..secured });
        }
        let Err(distrust) = by.verify(&chain, site, route).await else { return Ok(secured) };
        let changed = exception.map(|_| "it has changed since the owner trusted one there, and ");
        let cause = format!("{}{distrust}", changed.unwrap_or_default());
        Err(ProxyError::Certificate { host: site.host(), cause })
    }

    pub async fn describe(self, site: &Outgoing, route: &Route, by: &Upstream) -> Presented {
        let Self { chain, .. } = self;
        let fault = by.verify(&chain, site, route).await.err().map(|distrust| distrust.to_string());
        Presented { fingerprint: Fingerprint::of(&chain.leaf), claims: Claims::of(&chain.leaf), fault }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Distrust {
    /// One more intermediate certificate might mend it.
    #[error("no trusted authority signed it")]
    UnknownIssuer,
    #[error("{0}")]
    Other(String),
}

impl From<rustls::Error> for Distrust {
    fn from(error: rustls::Error) -> Self {
        use CertificateError::*;
        let rustls::Error::InvalidCertificate(fault) = &error else { return Self::Other(error.to_string()) };
        Self::Other(match (fault, webpki_cause(&error)) {
            (UnknownIssuer, _) => return Self::UnknownIssuer,
            (Expired | ExpiredContext { .. }, _) => "it has expired".into(),
            (NotValidYet | NotValidYetContext { .. }, _) => "it is not valid yet".into(),
            (NotValidForName | NotValidForNameContext { .. }, _) => "it is for another name".into(),
            (_, Some(webpki::Error::CaUsedAsEndEntity)) => Self::UnknownIssuer.to_string(),
            (_, Some(webpki::Error::UnsupportedCertVersion)) => "it is of an outdated kind".into(),
            (other, _) => other.to_string(),
        })
    }
}

fn webpki_cause(error: &rustls::Error) -> Option<&webpki::Error> {
    let rustls::Error::InvalidCertificate(CertificateError::Other(other)) = error else { return None };
    other.0.downcast_ref()
}

#[derive(Clone)]
pub(super) struct Chain {
    pub leaf: CertificateDer<'static>,
    pub intermediates: Vec<CertificateDer<'static>>,
}

impl Chain {
    /// By the system's trust store, or what `SSL_CERT_FILE` and `SSL_CERT_DIR` name. It is read when first needed.
    pub async fn verify(&self, url: &Url) -> Result<(), Distrust> {
        static SYSTEM: OnceCell<TrustStore> = OnceCell::const_new();
        let load = || async {
            let loaded = tokio::task::spawn_blocking(TrustStore::load).await;
            loaded.map_err(|error| Distrust::Other(error.to_string()))?
        };
        let TrustStore { chains, listed } = SYSTEM.get_or_try_init(load).await?;
        let name = server_name(url).map_err(|TlsError(cause)| Distrust::Other(cause))?;
        match chains.verify_server_cert(&self.leaf, &self.intermediates, &name, &[], UnixTime::now()) {
            // Like a browser, believe a self-signed certificate that is itself in the trust store. `openssl req
            // -x509` makes those as an authority's, which webpki finds only after it has checked the dates.
            Err(error)
                if matches!(webpki_cause(&error), Some(webpki::Error::CaUsedAsEndEntity))
                    && listed.contains(&blake3::hash(&self.leaf)) =>
            {
                Ok(verify_server_name(&(&self.leaf).try_into()?, &name)?)
            }
            verdict => Ok(verdict.map(drop)?),
        }
    }
}

struct TrustStore {
    chains: Arc<WebPkiServerVerifier>,
    listed: HashSet<blake3::Hash>,
}

impl TrustStore {
    fn load() -> Result<Self, Distrust> {
        let certificates = rustls_native_certs::load_native_certs().certs;
        let listed = certificates.iter().map(|certificate| blake3::hash(certificate)).collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), default_provider().into());
        let chains = chains.build().map_err(|_| {
            Distrust::Other("this system trusts no authority at all (install ca-certificates)".into())
        })?;
        Ok(Self { chains, listed })
    }
}

//! Which certificates are believed, and what any implementation of the TLS handshake takes and gives.

use std::{collections::HashSet, sync::Arc};

use rustls::{
    CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use tokio::sync::OnceCell;
use url::Url;

use super::Io;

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

pub(super) enum TlsError {
    Certificate(String),
    Handshake(String),
}

impl TlsError {
    pub fn handshake(cause: impl ToString) -> Self {
        Self::Handshake(cause.to_string())
    }
}

impl From<&rustls::Error> for TlsError {
    fn from(error: &rustls::Error) -> Self {
        use CertificateError::*;
        let rustls::Error::InvalidCertificate(fault) = error else { return Self::handshake(error) };
        Self::Certificate(match fault {
            Expired | ExpiredContext { .. } => "it has expired".into(),
            NotValidYet | NotValidYetContext { .. } => "it is not valid yet".into(),
            NotValidForName | NotValidForNameContext { .. } => "it is for another name".into(),
            UnknownIssuer => "no trusted authority signed it".into(),
            _ if is_own_authority(error) => "no trusted authority signed it".into(),
            other => other.to_string(),
        })
    }
}

pub(super) fn server_name(url: &Url) -> Result<ServerName<'static>, TlsError> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.');
    ServerName::try_from(host.to_owned()).map_err(TlsError::handshake)
}

/// The system's trust store, or what `SSL_CERT_FILE` and `SSL_CERT_DIR` name. It is read when first needed.
pub(super) async fn system() -> Result<Arc<Trust>, TlsError> {
    static SYSTEM: OnceCell<Arc<Trust>> = OnceCell::const_new();
    let load = || async { tokio::task::spawn_blocking(Trust::load).await.map_err(TlsError::handshake)? };
    SYSTEM.get_or_try_init(load).await.cloned()
}

#[derive(Debug)]
pub(super) struct Trust {
    chains: Arc<WebPkiServerVerifier>,
    listed: HashSet<blake3::Hash>,
}

impl Trust {
    fn load() -> Result<Arc<Self>, TlsError> {
        let certificates = rustls_native_certs::load_native_certs().certs;
        let listed = certificates.iter().map(|certificate| blake3::hash(certificate)).collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), default_provider().into());
        let chains = chains.build().map_err(|_| {
            TlsError::Certificate("this system trusts no authority at all (install ca-certificates)".into())
        })?;
        Ok(Arc::new(Self { chains, listed }))
    }
}

/// Whether the site showed an authority's certificate as its own, as `openssl req -x509` makes them.
/// webpki finds that only after it has checked the dates.
fn is_own_authority(error: &rustls::Error) -> bool {
    matches!(error, rustls::Error::InvalidCertificate(CertificateError::Other(other))
        if matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)))
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // Like a browser, believe a self-signed certificate that is itself in the trust store.
            Err(error) if is_own_authority(&error) && self.listed.contains(&blake3::hash(leaf)) => {
                verify_server_name(&leaf.try_into()?, name).map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

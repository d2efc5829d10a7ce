//! The TLS handshake with a site, by rustls.

use std::sync::Arc;

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme,
    client::{
        ClientSessionMemoryCache, ClientSessionStore, Resumption,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{
        CryptoProvider, WebPkiSupportedAlgorithms,
        aws_lc_rs::{cipher_suite::*, default_provider, kx_group::*},
        verify_tls12_signature, verify_tls13_signature, verify_tls13_signature_with_raw_key,
    },
    pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime},
};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::trust::{Offer, Secured, TlsError, Unjudged};
use crate::certificate::public_key;

const SESSIONS_KEPT: usize = 256;

pub(super) struct Tls {
    both: Arc<ClientConfig>,
    http1: Arc<ClientConfig>,
    sessions: Arc<ClientSessionMemoryCache>,
}

impl Tls {
    pub fn new() -> Result<Self, TlsError> {
        // Those of Chromium's that rustls has, in Chromium's order.
        let cipher_suites = vec![
            TLS13_AES_128_GCM_SHA256,
            TLS13_AES_256_GCM_SHA384,
            TLS13_CHACHA20_POLY1305_SHA256,
            TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
            TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
            TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
            TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
            TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
            TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
        ];
        let kx_groups = vec![X25519MLKEM768, X25519, SECP256R1, SECP384R1];
        let provider = CryptoProvider { cipher_suites, kx_groups, ..default_provider() };
        let key_holder = Arc::new(KeyHolder(provider.signature_verification_algorithms));
        let mut config = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(TlsError::handshake)?
            .dangerous()
            .with_custom_certificate_verifier(key_holder)
            .with_no_client_auth();
        let sessions = Arc::new(ClientSessionMemoryCache::new(SESSIONS_KEPT));
        config.resumption = Resumption::store(sessions.clone());
        let offering = |protocols: &[&str]| {
            let mut config = config.clone();
            config.alpn_protocols = protocols.iter().map(|&protocol| protocol.into()).collect();
            Arc::new(config)
        };
        Ok(Self { both: offering(&["h2", "http/1.1"]), http1: offering(&["http/1.1"]), sessions })
    }

    pub async fn connect(
        &self,
        stream: TcpStream,
        name: ServerName<'static>,
        offer: Offer,
    ) -> Result<Unjudged, TlsError> {
        let config = if offer == Offer::Both { &self.both } else { &self.http1 };
        let io =
            TlsConnector::from(config.clone()).connect(name, stream).await.map_err(TlsError::handshake)?;
        let session = io.get_ref().1;
        let shown = session.peer_certificates().unwrap_or_default().to_vec();
        Unjudged::new(Secured { is_http2: session.alpn_protocol() == Some(b"h2"), io: Box::new(io) }, shown)
    }

    /// A resumed session brings its first certificate, also when the site has a better one by now.
    pub fn forget(&self, name: &ServerName<'static>) {
        self.sessions.remove_tls12_session(name);
        while self.sessions.take_tls13_ticket(name).is_some() {}
    }
}

/// Checks that the site holds the key of the certificate that it shows. [`Unjudged::judge`] does the rest.
#[derive(Debug)]
struct KeyHolder(WebPkiSupportedAlgorithms);

/// The key of a certificate that webpki will not read, such as an old router's. Only an exception admits those.
fn key_of_odd(leaf: &CertificateDer) -> Option<SubjectPublicKeyInfoDer<'static>> {
    webpki::EndEntityCert::try_from(leaf).err().and_then(|_| public_key(leaf))
}

impl ServerCertVerifier for KeyHolder {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let Some(key) = key_of_odd(leaf) else {
            return verify_tls12_signature(message, leaf, signed, &self.0);
        };
        let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        let of_scheme = self.0.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        match algorithms.any(|it| key.verify_signature(*it, message, signed.signature()).is_ok()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match key_of_odd(leaf) {
            Some(key) => verify_tls13_signature_with_raw_key(message, &key, signed, &self.0),
            None => verify_tls13_signature(message, leaf, signed, &self.0),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

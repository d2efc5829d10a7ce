//! The TLS handshake with a site, by rustls.

use std::sync::Arc;

use rustls::{
    ClientConfig,
    crypto::{
        CryptoProvider,
        aws_lc_rs::{cipher_suite::*, default_provider, kx_group::*},
    },
    pki_types::ServerName,
};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::trust::{Offer, Secured, TlsError, Trust};

pub(super) struct Tls {
    both: Arc<ClientConfig>,
    http1: Arc<ClientConfig>,
}

impl Tls {
    pub fn new(trust: Arc<Trust>) -> Result<Self, TlsError> {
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
        let config = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(TlsError::handshake)?
            .dangerous()
            .with_custom_certificate_verifier(trust)
            .with_no_client_auth();
        let offering = |protocols: &[&str]| {
            let mut config = config.clone();
            config.alpn_protocols = protocols.iter().map(|&protocol| protocol.into()).collect();
            Arc::new(config)
        };
        Ok(Self { both: offering(&["h2", "http/1.1"]), http1: offering(&["http/1.1"]) })
    }

    pub async fn connect(
        &self,
        stream: TcpStream,
        name: ServerName<'static>,
        offer: Offer,
    ) -> Result<Secured, TlsError> {
        let config = if offer == Offer::Both { &self.both } else { &self.http1 };
        let io = TlsConnector::from(config.clone()).connect(name, stream).await.map_err(|error| {
            let tls = error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>());
            tls.map_or_else(|| TlsError::handshake(&error), TlsError::from)
        })?;
        Ok(Secured { is_http2: io.get_ref().1.alpn_protocol() == Some(b"h2"), io: Box::new(io) })
    }
}

//! The TLS handshake with a site, by Chromium's own library and with Chromium's settings.
//!
//! Certificates are judged by [`Unjudged::judge`], as in the default build. Sessions are not resumed: the
//! bindings offer that only as an unsafe call.

use std::io::{self, Write};

use rama_boring::{
    error::ErrorStack,
    ssl::{
        CertificateCompressionAlgorithm, CertificateCompressor, Ssl, SslContext, SslMethod, SslMode,
        SslSignatureAlgorithm as Signature, SslVerifyMode, SslVersion,
    },
};
use rama_boring_tokio::SslStreamBuilder;
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::net::TcpStream;

use super::trust::{Offer, Secured, TlsError, Unjudged};

const CIPHERS: &str = "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:\
    ECDHE-ECDSA-AES256-GCM-SHA384:ECDHE-RSA-AES256-GCM-SHA384:\
    ECDHE-ECDSA-CHACHA20-POLY1305:ECDHE-RSA-CHACHA20-POLY1305:\
    ECDHE-RSA-AES128-SHA:ECDHE-RSA-AES256-SHA:AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA";
const GROUPS: &str = "X25519MLKEM768:X25519:P-256:P-384";
const SIGNATURES: &[Signature] = &[
    Signature::ML_DSA_44,
    Signature::ML_DSA_65,
    Signature::ML_DSA_87,
    Signature::ECDSA_SECP256R1_SHA256,
    Signature::RSA_PSS_RSAE_SHA256,
    Signature::RSA_PKCS1_SHA256,
    Signature::ECDSA_SECP384R1_SHA384,
    Signature::RSA_PSS_RSAE_SHA384,
    Signature::RSA_PKCS1_SHA384,
    Signature::RSA_PSS_RSAE_SHA512,
    Signature::RSA_PKCS1_SHA512,
];

pub(super) struct Tls {
    context: SslContext,
}

impl Tls {
    pub fn new() -> Result<Self, TlsError> {
        Ok(Self { context: context().map_err(TlsError::handshake)? })
    }

    pub async fn connect(
        &self,
        stream: TcpStream,
        name: ServerName<'static>,
        offer: Offer,
    ) -> Result<Unjudged, TlsError> {
        let mut ssl = self.hello(&name, offer).map_err(TlsError::handshake)?;
        // BoringSSL still checks that the site holds the certificate's key.
        ssl.set_custom_verify_callback(SslVerifyMode::PEER, |_| Ok(()));
        let io = SslStreamBuilder::new(ssl, stream).connect().await.map_err(TlsError::handshake)?;
        let shown = io.ssl().peer_cert_chain().into_iter().flatten();
        let shown = shown.map(|it| it.to_der().map(CertificateDer::from)).collect::<Result<Vec<_>, _>>();
        let is_http2 = io.ssl().selected_alpn_protocol() == Some(b"h2");
        Unjudged::new(Secured { is_http2, io: Box::new(io) }, shown.map_err(TlsError::handshake)?)
    }

    /// No session is kept.
    pub fn forget(&self, _: &ServerName<'static>) {}

    fn hello(&self, name: &ServerName, offer: Offer) -> Result<Ssl, ErrorStack> {
        let mut ssl = Ssl::new(&self.context)?;
        if let ServerName::DnsName(name) = name {
            ssl.set_hostname(name.as_ref())?;
        }
        ssl.set_enable_ech_grease(true);
        match offer {
            Offer::Http1 => ssl.set_alpn_protos(b"\x08http/1.1")?,
            Offer::Both => {
                ssl.set_alpn_protos(b"\x02h2\x08http/1.1")?;
                ssl.set_alps_use_new_codepoint(true);
                ssl.add_application_settings(b"h2")?;
            }
        }
        Ok(ssl)
    }
}

fn context() -> Result<SslContext, ErrorStack> {
    let mut context = SslContext::builder(SslMethod::tls())?;
    // A write that had to wait is tried again from wherever its buffer is by then.
    context.set_mode(SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE);
    context.set_min_proto_version(Some(SslVersion::TLS1_2))?;
    context.set_strict_cipher_list(CIPHERS)?;
    context.set_curves_list(GROUPS)?;
    context.set_verify_algorithm_prefs(SIGNATURES)?;
    context.set_grease_enabled(true);
    context.set_grease_sigalgs_enabled(true);
    context.set_permute_extensions(true);
    context.enable_ocsp_stapling();
    context.enable_signed_cert_timestamps();
    context.add_certificate_compression_algorithm(Brotli)?;
    // Chromium names roots from its own store here. A site would then send a chain that the system's
    // store may not know, so this asks for the usual one.
    context.set_requested_trust_anchors(&[])?;
    Ok(context.build())
}

struct Brotli;

impl CertificateCompressor for Brotli {
    const ALGORITHM: CertificateCompressionAlgorithm = CertificateCompressionAlgorithm::BROTLI;
    const CAN_COMPRESS: bool = false;
    const CAN_DECOMPRESS: bool = true;

    /// The output is a buffer of the announced size, which BoringSSL has bounded.
    fn decompress<W: Write>(&self, input: &[u8], output: &mut W) -> io::Result<()> {
        io::copy(&mut brotli_decompressor::Decompressor::new(input, 4096), output).map(drop)
    }
}

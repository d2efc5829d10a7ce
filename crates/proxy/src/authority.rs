//! The certificate authority that lets the proxy read HTTPS. Its keys exist only in memory.

use std::{collections::HashMap, fmt, sync::Arc};

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, engine::general_purpose::STANDARD};
use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, PublicKeyData, SerialNumber,
};
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs::{default_provider, sign::any_ecdsa_type},
    pki_types::{CertificateDer, PrivatePkcs8KeyDer},
    server::ResolvesServerCertUsingSni,
    sign::{CertifiedKey, SigningKey, SingleCertAndKey},
};

use crate::ProxyError;

const CACHED_LEAVES: usize = 512;

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// All leaves share one key, so a new host costs one signature.
    leaf_key: KeyPair,
    leaf_signer: Arc<dyn SigningKey>,
    leaves: Mutex<HashMap<String, Arc<SingleCertAndKey>>>,
    /// Everything but the certificate. Its clones share one session cache.
    template: ServerConfig,
}

impl Authority {
    pub fn generate() -> Result<Self, ProxyError> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "tapfirst proxy");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().map_err(failed)?);
        let leaf_key = KeyPair::generate().map_err(failed)?;
        let leaf_signer = any_ecdsa_type(&PrivatePkcs8KeyDer::from(leaf_key.serialized_der()).into());
        let mut template = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(failed)?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(ResolvesServerCertUsingSni::new()));
        template.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Self {
            issuer: issuer.map_err(failed)?,
            leaf_signer: leaf_signer.map_err(failed)?,
            leaf_key,
            leaves: Mutex::default(),
            template,
        })
    }

    /// For commands. Over HTTP/2, a large `git push` can hang inside some versions of libcurl.
    pub fn without_http2(mut self) -> Self {
        self.template.alpn_protocols.retain(|protocol| protocol != b"h2");
        self
    }

    /// The value for Chromium's `--ignore-certificate-errors-spki-list`.
    pub fn spki(&self) -> String {
        STANDARD.encode(digest(&SHA256, &self.issuer.key().subject_public_key_info()))
    }

    /// What any other client must trust.
    pub fn certificate(&self) -> &CertificateDer<'static> {
        self.issuer.der()
    }

    /// The same, as a file holds it.
    pub fn pem(&self) -> String {
        self.issuer.pem()
    }

    pub(crate) fn server_config(&self, host: &str) -> Result<Arc<ServerConfig>, ProxyError> {
        let mut config = self.template.clone();
        config.cert_resolver = self.leaf(host)?;
        Ok(Arc::new(config))
    }

    fn leaf(&self, host: &str) -> Result<Arc<SingleCertAndKey>, ProxyError> {
        if let Some(leaf) = self.leaves.lock().get(host) {
            return Ok(leaf.clone());
        }
        let mut params = CertificateParams::new([host.to_owned()]).map_err(failed)?;
        params.distinguished_name.push(DnType::CommonName, "A site, through tapfirst");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        // The default serial number comes from the key, and clients reject one that repeats.
        params.serial_number =
            blake3::hash(host.as_bytes()).as_bytes().get(..16).map(SerialNumber::from_slice);
        let certificate = params.signed_by(&self.leaf_key, &self.issuer).map_err(failed)?;
        // Chromium looks for the pinned key in the chain as sent.
        let chain = vec![certificate.into(), self.certificate().clone()];
        let leaf = Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, self.leaf_signer.clone())));
        let mut leaves = self.leaves.lock();
        if leaves.len() >= CACHED_LEAVES {
            leaves.clear();
        }
        leaves.insert(host.into(), leaf.clone());
        Ok(leaf)
    }
}

impl fmt::Debug for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Authority").field(&self.spki()).finish()
    }
}

fn failed(cause: impl fmt::Display) -> ProxyError {
    ProxyError::Authority(cause.to_string())
}

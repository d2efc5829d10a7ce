//! Where the server listens, and by which names it may be reached.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use url::{Host, Url};

use crate::{Home, StartError};

const USUAL_PORT: u16 = 7878;

#[derive(Debug, Default)]
pub struct Listen {
    /// Without one: loopback, on the port that this installation had last.
    pub address: Option<SocketAddr>,
    pub tls: Option<Tls>,
    /// The address that browsers use, where that is not the one listened on.
    pub public_url: Option<Url>,
}

/// PEM files.
#[derive(Debug)]
pub struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub(crate) struct Bound {
    pub listener: TcpListener,
    pub address: SocketAddr,
    pub tls: Option<TlsAcceptor>,
    pub names: Names,
}

/// The origins that are this server.
pub(crate) struct Names {
    /// The one for links.
    pub main: Url,
    others: Vec<Url>,
}

impl Listen {
    pub(crate) async fn bind(&self, home: &Home) -> Result<Bound, StartError> {
        self.check()?;
        let tls = self.tls.as_ref().map(Tls::acceptor).transpose()?;
        let (listener, address) = match self.address {
            Some(address) => bind(address).await?,
            None => bind_as_before(home).await?,
        };
        let scheme = if tls.is_some() { "https" } else { "http" };
        let own = (!address.ip().is_unspecified()).then(|| address.to_string());
        let local = ["127.0.0.1", "localhost", "[::1]"].map(|host| format!("{host}:{}", address.port()));
        let direct =
            own.into_iter().chain(local).filter_map(|host| format!("{scheme}://{host}").parse().ok());
        let mut urls = self.public_url.clone().into_iter().chain(direct);
        let main = urls.next().ok_or(StartError::NeedsName(address))?;
        Ok(Bound { listener, address, tls, names: Names { main, others: urls.collect() } })
    }

    fn check(&self) -> Result<(), StartError> {
        if let Some(url) = &self.public_url {
            let is_private = url.scheme() == "https" || url.scheme() == "http" && is_loopback(url);
            if !is_private || url.as_str() != format!("{}/", url.origin().ascii_serialization()) {
                return Err(StartError::PublicUrl(url.to_string()));
            }
        }
        let has_tls =
            self.tls.is_some() || self.public_url.as_ref().is_some_and(|url| url.scheme() == "https");
        match self.address {
            Some(address) if !address.ip().is_loopback() && !has_tls => Err(StartError::NeedsTls(address)),
            Some(address) if address.ip().is_unspecified() && self.public_url.is_none() => {
                Err(StartError::NeedsName(address))
            }
            _ => Ok(()),
        }
    }
}

impl Tls {
    fn acceptor(&self) -> Result<TlsAcceptor, StartError> {
        fn unusable<E: ToString>(path: &Path) -> impl FnOnce(E) -> StartError {
            |cause| StartError::Tls { path: path.into(), cause: cause.to_string() }
        }
        let chain = CertificateDer::pem_file_iter(&self.certificate)
            .and_then(Iterator::collect)
            .map_err(unusable(&self.certificate))?;
        let key = PrivateKeyDer::from_pem_file(&self.key).map_err(unusable(&self.key))?;
        let mut config = rustls::ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(chain, key))
            .map_err(unusable(&self.certificate))?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Arc::new(config).into())
    }
}

impl Names {
    pub fn all(&self) -> impl Iterator<Item = &Url> {
        std::iter::once(&self.main).chain(&self.others)
    }

    pub fn has_host(&self, host: &str) -> bool {
        self.all().any(|url| {
            let with_port =
                || format!("{}:{}", url.host_str().unwrap_or(""), url.port_or_known_default().unwrap_or(0));
            host.eq_ignore_ascii_case(url.authority()) || host.eq_ignore_ascii_case(&with_port())
        })
    }

    pub fn has_origin(&self, origin: &str) -> bool {
        self.all().any(|url| url.origin().ascii_serialization() == origin)
    }

    /// Whether another device could open a link.
    pub fn is_remote(&self) -> bool {
        !is_loopback(&self.main)
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr), StartError> {
    let bound = TcpListener::bind(address).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
    bound
        .map(|(address, listener)| (listener, address))
        .map_err(|cause| StartError::Listen { address, cause })
}

/// A browser's sign-in belongs to a port, so an installation keeps to the one that it had.
async fn bind_as_before(home: &Home) -> Result<(TcpListener, SocketAddr), StartError> {
    let path = home.path().join("port");
    let before = fs::read_to_string(&path).ok().and_then(|text| text.trim().parse().ok());
    let (listener, address) = match bind((Ipv4Addr::LOCALHOST, before.unwrap_or(USUAL_PORT)).into()).await {
        Ok(bound) => bound,
        Err(_) => bind((Ipv4Addr::LOCALHOST, 0).into()).await?,
    };
    if before != Some(address.port()) {
        fs::write(&path, address.port().to_string()).map_err(|cause| StartError::Home { path, cause })?;
    }
    Ok((listener, address))
}

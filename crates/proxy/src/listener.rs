//! The browser's side: connections, tunnels and their TLS. It has no time-outs, since holds last minutes.

use std::{
    convert::Infallible,
    error::Error,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use http::{HeaderName, Method, Request, StatusCode, uri};
use hyper::{
    body::Incoming,
    server::conn::{http1, http2},
    service::service_fn,
    upgrade::OnUpgrade,
};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpListener,
    sync::mpsc,
};
use tokio_rustls::TlsAcceptor;

use crate::{
    Authority, Exceptions, Held, ProxyError,
    body::Storage,
    intake::{Intake, Rejection, Tunnel},
    reply::{self, Reply},
    tasks::Tasks,
    upstream::{Io, MAX_HEAD_BYTES, MAX_HEADERS, Upstream},
};

/// Requests that wait for the receiver. Any more wait in their connections.
const QUEUE: usize = 256;
/// As many as Chromium will use, so that held requests leave the most room for others.
const STREAMS: u32 = 256;
/// The first byte of every TLS connection.
const TLS_HANDSHAKE: u8 = 0x16;

pub struct Config {
    pub authority: Arc<Authority>,
    pub exceptions: Arc<Exceptions>,
    /// The folder for large bodies.
    pub spill: PathBuf,
    /// The header whose value becomes [`Held::label`]. It is never sent on.
    pub label_header: &'static str,
}

/// A listening proxy. Dropping it closes every connection, on both sides.
pub struct Proxy {
    address: SocketAddr,
    tasks: Tasks,
}

impl Proxy {
    /// Starts listening on loopback. Call it inside a Tokio runtime.
    pub fn start(config: Config) -> Result<(Self, mpsc::Receiver<Held>), ProxyError> {
        let socket = tokio::net::TcpSocket::new_v4().map_err(cannot_start)?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).map_err(cannot_start)?;
        Self::start_on(socket.listen(1024).map_err(cannot_start)?, config)
    }

    /// Starts on a listener that may be in another network, such as a sandbox's.
    pub fn start_on(
        listener: TcpListener,
        config: Config,
    ) -> Result<(Self, mpsc::Receiver<Held>), ProxyError> {
        let label = HeaderName::try_from(config.label_header).map_err(cannot_start)?;
        let address = listener.local_addr().map_err(cannot_start)?;
        let tasks = Tasks::default();
        let (held, receiver) = mpsc::channel(QUEUE);
        let upstream = Upstream::start(tasks.clone(), config.exceptions);
        let intake = Intake { label, storage: Storage::new(config.spill), upstream, held };
        tasks.spawn(
            Arc::new(Door { authority: config.authority, intake, tasks: tasks.clone() }).accept(listener),
        );
        Ok((Self { address, tasks }, receiver))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.tasks.closed.cancel();
    }
}

fn cannot_start(cause: impl Error) -> ProxyError {
    ProxyError::Start(cause.to_string())
}

type Ended = Result<(), Box<dyn Error + Send + Sync>>;

struct Door {
    authority: Arc<Authority>,
    intake: Intake,
    tasks: Tasks,
}

impl Door {
    async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    stream.set_nodelay(true).ok();
                    self.tasks.spawn(self.clone().serve(stream, None));
                }
                Err(error) => {
                    tracing::warn!(%error, "the proxy cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }

    /// What is neither TLS nor HTTP fails to parse and ends there. With no `target`, any TLS is to the proxy itself.
    async fn serve(self: Arc<Self>, io: impl Io, target: Option<uri::Authority>) -> Ended {
        let mut io = BufReader::with_capacity(2048, io);
        let tunnel = |scheme| target.clone().map(|target| Tunnel { scheme, target });
        if !io.fill_buf().await?.starts_with(&[TLS_HANDSHAKE]) {
            return self.serve_http1(io, tunnel(uri::Scheme::HTTP)).await;
        }
        let host = target.as_ref().map_or("127.0.0.1", |target| target.host().trim_matches(['[', ']']));
        let io = TlsAcceptor::from(self.authority.server_config(host)?).accept(io).await?;
        match io.get_ref().1.alpn_protocol() {
            Some(b"h2") => self.serve_http2(io, tunnel(uri::Scheme::HTTPS)).await,
            _ => self.serve_http1(io, tunnel(uri::Scheme::HTTPS)).await,
        }
    }

    async fn serve_http1(self: Arc<Self>, io: impl Io, tunnel: Option<Tunnel>) -> Ended {
        let service = service_fn(move |request| self.clone().answer(request, tunnel.clone()));
        let connection = http1::Builder::new()
            .preserve_header_case(true)
            .auto_date_header(false)
            .header_read_timeout(None)
            .max_headers(MAX_HEADERS)
            .serve_connection(TokioIo::new(io), service)
            .with_upgrades();
        Ok(connection.await?)
    }

    async fn serve_http2(self: Arc<Self>, io: impl Io, tunnel: Option<Tunnel>) -> Ended {
        let mut builder = http2::Builder::new(self.tasks.clone());
        builder
            .auto_date_header(false)
            .max_concurrent_streams(STREAMS)
            .max_header_list_size(MAX_HEAD_BYTES)
            // Leaving a page cancels all its requests at once, which must not end the connection.
            .max_pending_accept_reset_streams(4 * STREAMS as usize);
        let service = service_fn(move |request| self.clone().answer(request, tunnel.clone()));
        Ok(builder.serve_connection(TokioIo::new(io), service).await?)
    }

    async fn answer(
        self: Arc<Self>,
        mut request: Request<Incoming>,
        tunnel: Option<Tunnel>,
    ) -> Result<Reply, Infallible> {
        if request.method() != Method::CONNECT || tunnel.is_some() {
            return Ok(self.intake.hold(request, tunnel).await);
        }
        let Some(target) = request.uri().authority().filter(|target| target.port().is_some()).cloned() else {
            return Ok(Rejection::NoDestination.reply(None));
        };
        self.open_tunnel(hyper::upgrade::on(&mut request), target);
        Ok(reply::own(StatusCode::OK, String::new(), None))
    }

    /// Not async, because a connection leads to a tunnel and that to a connection again.
    fn open_tunnel(self: &Arc<Self>, upgrade: OnUpgrade, target: uri::Authority) {
        self.tasks.spawn(self.clone().enter(upgrade, target));
    }

    /// A tunnel leads only to the proxy itself.
    async fn enter(self: Arc<Self>, upgrade: OnUpgrade, target: uri::Authority) -> Ended {
        self.serve(TokioIo::new(upgrade.await?), Some(target)).await
    }
}

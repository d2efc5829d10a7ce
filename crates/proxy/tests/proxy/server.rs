//! A site that records what it receives. The path says how it answers.

use std::{
    convert::Infallible,
    io::{self, Write},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, stream};
use http::{Request, Response, request::Parts};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    body::{Frame, Incoming},
    service::service_fn,
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use parking_lot::Mutex;
use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{
    CertificateCompressionAlgorithm, ServerConfig,
    compress::{CertCompressor, CompressionFailed, CompressionLevel},
    crypto::aws_lc_rs::default_provider,
    pki_types::PrivatePkcs8KeyDer,
};
use tokio::{net::TcpListener, sync::Semaphore};
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::derive_accept_key,
        protocol::{CloseFrame, Role},
    },
};
use tokio_util::sync::CancellationToken;

use crate::rig::{Http, Io};

pub struct Identity {
    pub certificate: Certificate,
    pub key: KeyPair,
}

impl Identity {
    pub fn params(name: &str) -> CertificateParams {
        CertificateParams::new([name.to_owned()]).unwrap()
    }

    pub fn self_signed(params: CertificateParams) -> Self {
        let key = KeyPair::generate().unwrap();
        Self { certificate: params.self_signed(&key).unwrap(), key }
    }

    /// Signed by a new authority, which the process then trusts.
    pub fn trusted(params: CertificateParams) -> Self {
        static AUTHORITIES: AtomicUsize = AtomicUsize::new(0);
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, format!("Test {}", AUTHORITIES.fetch_add(1, SeqCst)));
        let issuer = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        trust(&issuer.pem());
        let key = KeyPair::generate().unwrap();
        Self { certificate: params.signed_by(&key, &issuer).unwrap(), key }
    }

    pub fn acceptor(&self, http: Http) -> TlsAcceptor {
        let key = PrivatePkcs8KeyDer::from(self.key.serialize_der()).into();
        let mut config = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![self.certificate.der().clone()], key)
            .unwrap();
        config.cert_compressors = vec![&Brotli];
        config.alpn_protocols = http.alpn();
        Arc::new(config).into()
    }
}

/// Large sites compress their certificates for a client that offers it. This writes one stored block.
#[derive(Debug)]
struct Brotli;

impl CertCompressor for Brotli {
    fn compress(&self, input: Vec<u8>, _: CompressionLevel) -> Result<Vec<u8>, CompressionFailed> {
        let header = (input.len() - 1) << 4 | 1 << 20;
        Ok([&header.to_le_bytes()[..3], &input, &[0b11]].concat())
    }

    fn algorithm(&self) -> CertificateCompressionAlgorithm {
        CertificateCompressionAlgorithm::Brotli
    }
}

/// Only under `with_own_environment`, and before the proxy's first secure connection.
pub fn trust(pem: &str) {
    assert!(std::env::var_os("TAPFIRST_TEST_INSIDE").is_some());
    let file =
        std::fs::File::options().append(true).create(true).open(std::env::var("SSL_CERT_FILE").unwrap());
    file.unwrap().write_all(pem.as_bytes()).unwrap();
}

#[derive(Clone)]
pub struct Received {
    pub head: Parts,
    pub body: Bytes,
}

pub struct Server {
    pub port: u16,
    scheme: &'static str,
    pub connections: AtomicUsize,
    pub open_connections: AtomicUsize,
    pub resumed_sessions: AtomicUsize,
    pub received: Mutex<Vec<Received>>,
    pub messages: Mutex<Vec<Message>>,
    /// Each permit lets one `/wait` be answered, or one more part of `/stream` be sent.
    pub go: Semaphore,
    pub streamed_bytes: AtomicUsize,
    pub page: Mutex<String>,
    /// Connections so far are dropped as soon as a further request comes on them.
    stale_below: AtomicUsize,
    hang_up: Mutex<CancellationToken>,
}

type Answer = Response<UnsyncBoxBody<Bytes, Infallible>>;

impl Server {
    pub async fn plain() -> Arc<Self> {
        Self::start(None).await
    }

    pub async fn secure(http: Http) -> Arc<Self> {
        Self::start(Some(Identity::trusted(Identity::params("localhost")).acceptor(http))).await
    }

    /// One that speaks only HTTP/1.1 and one that prefers HTTP/2.
    pub async fn both() -> [Arc<Self>; 2] {
        [Self::secure(Http::One).await, Self::secure(Http::Two).await]
    }

    pub async fn start(tls: Option<TlsAcceptor>) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Arc::new(Self {
            port: listener.local_addr().unwrap().port(),
            scheme: if tls.is_some() { "https" } else { "http" },
            connections: 0.into(),
            open_connections: 0.into(),
            resumed_sessions: 0.into(),
            received: Mutex::default(),
            messages: Mutex::default(),
            go: Semaphore::new(0),
            streamed_bytes: 0.into(),
            page: Mutex::default(),
            stale_below: 0.into(),
            hang_up: Mutex::default(),
        });
        let accepting = server.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                tokio::spawn(accepting.clone().serve(stream, tls.clone()));
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://localhost:{}{path}", self.scheme, self.port)
    }

    pub fn socket_url(&self) -> String {
        self.url("/socket").replacen("http", "ws", 1)
    }

    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
    }

    pub fn at(&self, path: &str) -> Vec<Received> {
        self.received.lock().iter().filter(|received| received.head.uri.path() == path).cloned().collect()
    }

    /// Drops every open connection now, without a goodbye.
    pub fn hang_up(&self) {
        std::mem::take(&mut *self.hang_up.lock()).cancel();
    }

    /// Drops every open connection at the worst moment: when the next request is already on it.
    pub fn let_connections_go_stale(&self) {
        self.stale_below.store(self.connections(), SeqCst);
    }

    pub async fn serve(self: Arc<Self>, io: impl Io, tls: Option<TlsAcceptor>) -> io::Result<()> {
        let (number, cut) = (self.connections.fetch_add(1, SeqCst), self.hang_up.lock().child_token());
        let io: Box<dyn Io> = match tls {
            Some(tls) => {
                let io = tls.accept(io).await?;
                let resumed = io.get_ref().1.handshake_kind() == Some(rustls::HandshakeKind::Resumed);
                self.resumed_sessions.fetch_add(resumed.into(), SeqCst);
                Box::new(io)
            }
            None => Box::new(io),
        };
        let service = service_fn(|request| self.clone().answer(request, number, cut.clone()));
        let builder = auto::Builder::new(TokioExecutor::new());
        self.open_connections.fetch_add(1, SeqCst);
        tokio::select! {
            biased;
            () = cut.cancelled() => {}
            _ = builder.serve_connection_with_upgrades(TokioIo::new(io), service) => {}
        }
        self.open_connections.fetch_sub(1, SeqCst);
        Ok(())
    }

    async fn answer(
        self: Arc<Self>,
        mut request: Request<Incoming>,
        connection: usize,
        cut: CancellationToken,
    ) -> hyper::Result<Answer> {
        let drop_connection = || {
            cut.cancel();
            std::future::pending()
        };
        if connection < self.stale_below.load(SeqCst) {
            return drop_connection().await;
        }
        let upgrade = hyper::upgrade::on(&mut request);
        let (head, body) = request.into_parts();
        if head.uri.path() == "/early" {
            return Ok(Response::new(Full::from("enough").boxed_unsync()));
        }
        let body = body.collect().await?.to_bytes();
        self.received.lock().push(Received { head: head.clone(), body });
        let answer = Response::builder().header("alt-svc", "h3=\":443\"");
        let (answer, text) = match head.uri.path().split('/').collect::<Vec<_>>()[1..] {
            ["drop"] => return drop_connection().await,
            ["stream"] => return Ok(self.stream()),
            ["status", status] => (answer.status(status), "the site's words".into()),
            ["unchanged"] => (answer.status(304), String::new()),
            ["moved"] => (answer.status(307).header("location", "/elsewhere"), String::new()),
            ["page"] => (answer.header("content-type", "text/html"), self.page.lock().clone()),
            ["wait"] => {
                self.go.acquire().await.unwrap().forget();
                (answer, "at last".into())
            }
            ["socket"] => {
                tokio::spawn(async move { cut.run_until_cancelled(self.talk(upgrade)).await });
                (switching(&head), String::new())
            }
            _ if head.method == "HEAD" => (answer.header("content-length", 5), String::new()),
            _ => (answer.header("set-cookie", "a=1").header("set-cookie", "b=2"), "hello".into()),
        };
        Ok(answer.body(Full::from(text).boxed_unsync()).unwrap())
    }

    /// Endless, in parts of 64 kB.
    fn stream(self: Arc<Self>) -> Answer {
        let parts = stream::repeat(self).then(|server| async move {
            server.go.acquire().await.unwrap().forget();
            server.streamed_bytes.fetch_add(1 << 16, SeqCst);
            Ok(Frame::data(Bytes::from_static(&[b'x'; 1 << 16])))
        });
        Response::new(StreamBody::new(parts).boxed_unsync())
    }

    /// Pings, greets, and echoes until it is told "bye".
    async fn talk(&self, upgrade: hyper::upgrade::OnUpgrade) {
        let io = TokioIo::new(upgrade.await.unwrap());
        let mut socket = WebSocketStream::from_raw_socket(io, Role::Server, None).await;
        socket.send(Message::Ping("there?".into())).await.ok();
        socket.send("welcome".into()).await.ok();
        while let Some(Ok(message)) = socket.next().await {
            self.messages.lock().push(message.clone());
            if message == "bye".into() {
                socket.close(Some(CloseFrame { code: 4000.into(), reason: "done".into() })).await.ok();
            } else if message.is_text() || message.is_binary() {
                socket.send(message).await.ok();
            }
        }
    }

    pub fn data_messages(&self) -> Vec<Message> {
        self.messages.lock().iter().filter(|message| !message.is_pong()).cloned().collect()
    }
}

fn switching(head: &Parts) -> http::response::Builder {
    let answer = Response::builder()
        .status(101)
        .header("connection", "upgrade")
        .header("upgrade", "websocket")
        .header("set-cookie", "socket=1")
        .header("sec-websocket-accept", derive_accept_key(head.headers["sec-websocket-key"].as_bytes()));
    match head.headers.get("sec-websocket-protocol") {
        Some(offered) => {
            answer.header("sec-websocket-protocol", offered.to_str().unwrap().split(',').next().unwrap())
        }
        None => answer,
    }
}

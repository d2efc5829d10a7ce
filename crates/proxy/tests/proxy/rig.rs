//! A proxy, clients that use it, and real permissions from a real gate.

use std::{
    env,
    net::{SocketAddr, TcpListener},
    os::fd::{AsFd, OwnedFd},
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{Request, Response, Uri, header::HOST};
use http_body_util::{BodyExt, Full};
use hyper::{
    body::Incoming,
    client::conn::{http1, http2},
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::{ClientConfig, RootCertStore, crypto::aws_lc_rs::default_provider};
use tapfirst_gate::{
    Action, AgentName, Answer, Answered, Attempt, Digest, Expired, Gate, Kind, Origin, Site, Standing,
    TaskId, Verdict,
};
use tapfirst_proxy::{Authority, Config, Exceptions, Held, HeldMessage, Outcome, Proxy};
use tempfile::TempDir;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    sync::mpsc,
    task::JoinHandle,
};
use tokio_rustls::TlsConnector;
use url::Url;

pub const LABEL: &str = "x-tapfirst-label";

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin + 'static {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Io for T {}

pub async fn soon<T>(event: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), event).await.expect("it never happened")
}

pub async fn until(condition: impl Fn() -> bool) {
    soon(async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
}

/// Runs the calling test again in a process of its own, since the proxy reads trust and the network's proxy
/// from the environment. There `SSL_CERT_FILE` is a file to fill, and the listener is that proxy's.
pub fn with_own_environment(test: impl AsyncFnOnce(TcpListener)) {
    const INSIDE: &str = "TAPFIRST_TEST_INSIDE";
    if env::var_os(INSIDE).is_some() {
        let listener = std::io::stdin().as_fd().try_clone_to_owned().unwrap().into();
        return tokio::runtime::Runtime::new().unwrap().block_on(test(listener));
    }
    let (folder, listener) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let proxy = format!("http://user:word@{}", listener.local_addr().unwrap());
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", std::thread::current().name().unwrap()])
        .env(INSIDE, "1")
        .env("SSL_CERT_FILE", folder.path().join("trusted.pem"))
        .env("SSL_CERT_DIR", folder.path())
        .envs([("HTTP_PROXY", &*proxy), ("HTTPS_PROXY", &proxy), ("NO_PROXY", "other.test")])
        .stdin(OwnedFd::from(listener))
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    println!("{said}");
    assert!(output.status.success() && said.contains("1 passed"));
}

fn standing() -> Standing {
    Standing::new(TaskId::random(), AgentName::default())
}

/// The attempt for bytes that are no change.
pub fn load_of(url: &Url, digest: Digest) -> Attempt {
    let (load, now) = (Action::load(Origin::Page, Site::of(url).unwrap(), digest), Instant::now());
    let Verdict::Allow(permit) = Gate::new().0.judge(load, &mut standing(), now) else {
        panic!("a load must pass")
    };
    permit.spend(now, |_| Ok::<_, Expired>(())).unwrap().0
}

pub fn attempt_for(digest: Digest) -> Attempt {
    let ((gate, owner), mut standing, now) = (Gate::new(), standing(), Instant::now());
    let Verdict::Ask(question) = gate.judge(Action::new(Kind::Send, None, digest), &mut standing, now) else {
        panic!("a send must ask")
    };
    let Ok(Answered::Yes { mut permits, .. }) = question.answer(Answer::Once, &owner, &mut standing, now)
    else {
        panic!("Allow once must yield a permit")
    };
    permits.remove(0).spend(now, |_| Ok::<_, Expired>(())).unwrap().0
}

pub async fn pass(held: Held) -> Outcome {
    let attempt = load_of(held.url(), held.digest());
    soon(held.release(attempt)).await
}

pub async fn release_message(message: HeldMessage) -> Outcome {
    let messages = vec![message];
    let attempt = attempt_for(HeldMessage::digest(&messages));
    soon(HeldMessage::release(messages, attempt)).await
}

pub async fn release(held: Held) -> Outcome {
    let attempt = attempt_for(held.digest());
    soon(held.release(attempt)).await
}

pub fn answered(status: u16) -> Outcome {
    Outcome::Answered { status, location: None }
}

pub fn get(url: &str) -> Request<Full<Bytes>> {
    Request::get(url).body(Full::default()).unwrap()
}

pub fn post(url: &str, body: impl Into<Bytes>) -> Request<Full<Bytes>> {
    Request::post(url).body(Full::new(body.into())).unwrap()
}

pub async fn text(response: Response<Incoming>) -> String {
    String::from_utf8(soon(response.into_body().collect()).await.unwrap().to_bytes().into()).unwrap()
}

pub async fn read_head(io: &mut impl Io) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let Ok(byte) = soon(io.read_u8()).await else { break };
        head.push(byte);
    }
    String::from_utf8(head).unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Http {
    One,
    Two,
}

impl Http {
    pub const BOTH: [Self; 2] = [Self::One, Self::Two];

    pub fn alpn(self) -> Vec<Vec<u8>> {
        let all = [b"h2".to_vec(), b"http/1.1".to_vec()];
        all[usize::from(self == Self::One)..].to_vec()
    }
}

pub struct Rig {
    pub proxy: Proxy,
    pub held: mpsc::Receiver<Held>,
    pub authority: Arc<Authority>,
    pub exceptions: Arc<Exceptions>,
    pub spill: TempDir,
}

impl Rig {
    pub fn new() -> Self {
        let (authority, spill) = (Arc::new(Authority::generate().unwrap()), TempDir::new().unwrap());
        let exceptions = Arc::new(Exceptions::default());
        let config = Config {
            authority: authority.clone(),
            exceptions: exceptions.clone(),
            spill: spill.path().into(),
            label_header: LABEL,
        };
        let (proxy, held) = Proxy::start(config).unwrap();
        Self { proxy, held, authority, exceptions, spill }
    }

    pub fn address(&self) -> SocketAddr {
        self.proxy.address()
    }

    pub async fn next(&mut self) -> Held {
        soon(self.held.recv()).await.unwrap()
    }

    pub async fn raw(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address()).await.unwrap();
        stream.set_nodelay(true).unwrap();
        stream.write_all(bytes.as_bytes()).await.unwrap();
        stream
    }

    /// A tunnel to the address's host, with TLS if its scheme has that.
    pub async fn tunnel(&self, url: &str, http: Http) -> Box<dyn Io> {
        let url = Url::parse(url).unwrap();
        let (host, port) = (url.host_str().unwrap().to_owned(), url.port_or_known_default().unwrap());
        let mut stream = self.raw(&format!("CONNECT {host}:{port} HTTP/1.1\r\n\r\n")).await;
        assert!(read_head(&mut stream).await.starts_with("HTTP/1.1 200"));
        if matches!(url.scheme(), "http" | "ws") {
            return Box::new(stream);
        }
        let mut roots = RootCertStore::empty();
        roots.add(self.authority.certificate().clone()).unwrap();
        let mut config = ClientConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        config.alpn_protocols = http.alpn();
        let name = host.trim_matches(['[', ']']).to_owned().try_into().unwrap();
        Box::new(TlsConnector::from(Arc::new(config)).connect(name, stream).await.unwrap())
    }

    /// One connection, as a browser would make it for this address.
    pub async fn client(&self, url: &str, http: Http) -> Client {
        let is_secure = url.starts_with("https");
        let io =
            TokioIo::new(if is_secure { self.tunnel(url, http).await } else { Box::new(self.raw("").await) });
        if http == Http::Two {
            let (sender, connection) = http2::handshake(TokioExecutor::new(), io).await.unwrap();
            tokio::spawn(connection);
            return Client::Two(sender);
        }
        let (sender, connection) = http1::handshake(io).await.unwrap();
        tokio::spawn(connection);
        Client::One(sender)
    }

    /// Sends a request and waits until the proxy holds it.
    pub async fn hold(&mut self, client: &mut Client, request: Request<Full<Bytes>>) -> (Held, Awaited) {
        let awaited = client.send(request).await;
        (self.next().await, awaited)
    }

    /// The same, over a connection of its own.
    pub async fn hold_new(&mut self, http: Http, request: Request<Full<Bytes>>) -> (Held, Awaited) {
        let mut client = self.client(&request.uri().to_string(), http).await;
        self.hold(&mut client, request).await
    }
}

pub enum Client {
    One(http1::SendRequest<Full<Bytes>>),
    Two(http2::SendRequest<Full<Bytes>>),
}

impl Client {
    pub async fn send(&mut self, mut request: Request<Full<Bytes>>) -> Awaited {
        Awaited(match self {
            Self::Two(sender) => tokio::spawn(sender.send_request(request)),
            Self::One(sender) => {
                let uri = request.uri().clone();
                request
                    .headers_mut()
                    .entry(HOST)
                    .or_insert(uri.authority().unwrap().as_str().parse().unwrap());
                if uri.scheme_str() == Some("https") {
                    *request.uri_mut() = Uri::from(uri.path_and_query().unwrap().clone());
                }
                soon(sender.ready()).await.expect("the proxy dropped the connection");
                tokio::spawn(sender.send_request(request))
            }
        })
    }
}

pub struct Awaited(pub JoinHandle<hyper::Result<Response<Incoming>>>);

impl Awaited {
    pub async fn response(self) -> Response<Incoming> {
        soon(self.0).await.unwrap().unwrap()
    }

    pub async fn status_and_text(self) -> (u16, String) {
        let response = self.response().await;
        (response.status().as_u16(), text(response).await)
    }

    pub fn abandon(self) {
        self.0.abort();
    }
}

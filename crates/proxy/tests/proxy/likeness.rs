//! What a site sees of Chromium directly, and through the proxy. Run with `--nocapture` for the comparison.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Buf;
use parking_lot::Mutex;
use rcgen::PublicKeyData;
use tokio::net::TcpListener;
use tokio_util::io::InspectReader;

use crate::{
    chromium::Chromium,
    hello::Hello,
    rig::*,
    server::{Identity, Server},
};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

type Recording = Arc<Mutex<Vec<u8>>>;
type Traits = Vec<(&'static str, String)>;

/// A site that keeps every byte of each connection, before and after decryption.
struct Tapped {
    url: String,
    server: Arc<Server>,
    connections: Arc<Mutex<Vec<[Recording; 2]>>>,
}

impl Tapped {
    async fn start(identity: &Identity, http: Http) -> Self {
        let (server, listener) = (Server::plain().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
        *server.page.lock() = include_str!("likeness.html").into();
        let url = format!("https://localhost:{}/page", listener.local_addr().unwrap().port());
        let tapped = Self { url, server: server.clone(), connections: Arc::default() };
        let (connections, tls) = (tapped.connections.clone(), identity.acceptor(http));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let recordings = <[Recording; 2]>::default();
                connections.lock().push(recordings.clone());
                let [outer, inner] =
                    recordings.map(|recording| move |bytes: &[u8]| recording.lock().extend(bytes));
                let (server, accepting) = (server.clone(), tls.accept(InspectReader::new(stream, outer)));
                tokio::spawn(async { server.serve(InspectReader::new(accepting.await?, inner), None).await });
            }
        });
        tapped
    }

    async fn visited(&self) {
        until(|| !self.server.at("/socket").is_empty()).await;
    }

    /// The first connection on which these bytes came, from them on.
    fn after(&self, start: &[u8]) -> Vec<u8> {
        let all = self.connections.lock().clone();
        let found = all.iter().find_map(|[_, inner]| {
            let inner = inner.lock();
            inner.windows(start.len()).position(|window| window == start).map(|at| inner[at..].to_vec())
        });
        found.unwrap()
    }

    fn http1_names(&self, line: &str) -> String {
        let text = String::from_utf8_lossy(&self.after(line.as_bytes())).into_owned();
        let headers = text.lines().skip(1).take_while(|header| !header.is_empty());
        headers.map(|header| header.split(':').next().unwrap()).collect::<Vec<_>>().join(" ")
    }

    fn http2_names(&self, path: &str) -> String {
        let headers = self.server.at(path).remove(0).head.headers;
        headers.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" ")
    }

    fn http2_opening(&self) -> Traits {
        let (bytes, mut traits) = (self.after(PREFACE), Traits::new());
        let mut rest = &bytes[PREFACE.len()..];
        loop {
            let (len, kind, flags, _stream) =
                (rest.get_uint(3), rest.get_u8(), rest.get_u8(), rest.get_u32());
            let mut frame = rest.copy_to_bytes(len as usize);
            match kind {
                4 if len > 0 => {
                    let pairs =
                        frame.chunks(6).map(|mut pair| format!("{}:{}", pair.get_u16(), pair.get_u32()));
                    traits.push(("HTTP/2 settings", pairs.collect::<Vec<_>>().join(";")));
                }
                8 => traits.push(("HTTP/2 window", frame.get_u32().to_string())),
                1 => {
                    let priority =
                        (flags & 0x20 != 0).then(|| (frame.get_u32(), u16::from(frame.get_u8()) + 1));
                    let priority =
                        priority.map(|(on, weight)| format!("{}:{}:{weight}", on >> 31, on << 1 >> 1));
                    traits.push(("HTTP/2 page priority", priority.unwrap_or("none".into())));
                    traits.push((
                        "HTTP/2 pseudo-headers",
                        [(); 4].map(|()| pseudo_header(&mut frame)).join(","),
                    ));
                    return traits;
                }
                _ => {}
            }
        }
    }
}

/// Reads one short header of a connection's first request, whose name can only be in HPACK's fixed table.
fn pseudo_header(block: &mut impl Buf) -> &'static str {
    let first = block.get_u8();
    if first & 0xe0 == 0x20 {
        // A change of the table's size.
        while first == 0x3f && block.get_u8() & 0x80 != 0 {}
        return pseudo_header(block);
    }
    if first & 0x80 == 0 {
        let len = block.get_u8() & 0x7f;
        block.advance(len.into());
    }
    ["", "authority", "method", "method", "path", "path", "scheme", "scheme"][usize::from(first & 0x07)]
}

async fn observe(identity: &Identity, open: impl Fn(&str) -> Chromium) -> (Traits, Traits) {
    let (http1, http2) = (Tapped::start(identity, Http::One).await, Tapped::start(identity, Http::Two).await);
    for site in [&http1, &http2] {
        let _chromium = open(&site.url);
        site.visited().await;
    }
    let mut http = http2.http2_opening();
    http.extend([
        ("HTTP/2 headers of a page", http2.http2_names("/page")),
        ("HTTP/2 headers of a POST", http2.http2_names("/send")),
        ("HTTP/1.1 headers of a page", http1.http1_names("GET /page")),
        ("HTTP/1.1 headers of a POST", http1.http1_names("POST /send")),
        // The one header that the proxy drops on purpose.
        ("WebSocket headers", http1.http1_names("GET /socket").replace(" Sec-WebSocket-Extensions", "")),
    ]);
    let hello = Hello::parse(&http2.connections.lock()[0][0].lock());
    (http, [("JA4", hello.ja4())].into_iter().chain(hello.details()).collect())
}

#[test]
fn a_site_sees_the_same_browser_through_the_proxy() {
    with_own_environment(async |_| {
        let identity = Identity::trusted(Identity::params("localhost"));
        let key = STANDARD.encode(digest(&SHA256, &identity.key.subject_public_key_info()));
        let direct = observe(&identity, |url| Chromium::open(url, &key, &["--no-proxy-server"])).await;
        let proxied = observe(&identity, |url| Chromium::behind_proxy(url).0).await;
        for ((name, direct), (_, proxied)) in
            direct.0.iter().chain(&direct.1).zip(proxied.0.iter().chain(&proxied.1))
        {
            match direct == proxied {
                true => println!("{name}\n  same     {direct}"),
                false => println!("{name}\n  direct   {direct}\n  proxied  {proxied}"),
            }
        }
        assert_eq!(direct.0, proxied.0);
        if cfg!(feature = "chromium-handshake") {
            assert_eq!(direct.1, proxied.1, "this Chromium's handshake is not the one in tls_chromium.rs");
        }
    });
}

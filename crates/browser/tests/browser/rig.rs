//! A browser, and the server that answers for every host name.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{FromRequestParts, Request, State, WebSocketUpgrade, ws::WebSocket},
    http::{HeaderMap, StatusCode},
    response::{Html, IntoResponse, Redirect, Response},
};
use futures_util::StreamExt;
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use parking_lot::Mutex;
use tapfirst_browser::{
    Browser, BrowserError, LABEL_HEADER, Label, Launch, Observation, Profile, Target, WaitFor, Window,
    find_chromium,
};
use tapfirst_gate::TaskId;
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::{Notify, oneshot},
    time::{sleep, timeout},
};
use url::Url;

/// A request, or a WebSocket message with the method `MESSAGE`.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub host: String,
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    pub label: Option<Label>,
}

#[derive(Default)]
pub struct Server {
    browser: Mutex<Option<Browser>>,
    pages: Mutex<HashMap<String, String>>,
    pub seen: Mutex<Vec<Seen>>,
    /// The first line of each tunnel that was asked for.
    pub tunnels: Mutex<Vec<String>>,
    /// Answers the long polls.
    news: Notify,
    cards: Mutex<Vec<oneshot::Sender<bool>>>,
}

pub struct Rig {
    pub browser: Browser,
    pub window: Window,
    pub task: TaskId,
    pub server: Arc<Server>,
    pub launch: Launch,
    pub folder: TempDir,
}

pub fn url(path: &str) -> Url {
    Url::parse("http://shop.localhost/").unwrap().join(path).unwrap()
}

pub async fn until<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let found = async {
        loop {
            match look() {
                Some(found) => return found,
                None => sleep(Duration::from_millis(5)).await,
            }
        }
    };
    timeout(Duration::from_secs(60), found).await.expect("it never happened")
}

/// The reference on the first line that holds these words.
#[track_caller]
pub fn reference(seen: &Observation, words: &str) -> String {
    let line = seen.text.lines().find(|line| line.contains(words) && line.contains("[ref="));
    let line = line.unwrap_or_else(|| panic!("no {words} with a reference in:\n{}", seen.text));
    line.split("[ref=").nth(1).unwrap().split(']').next().unwrap().into()
}

#[track_caller]
pub fn target(seen: &Observation, words: &str) -> Target {
    Target::Ref(reference(seen, words))
}

#[track_caller]
pub fn shows(seen: &Observation, words: &str) {
    assert!(seen.text.contains(words), "no {words} in:\n{}", seen.text);
}

#[track_caller]
pub fn hides(seen: &Observation, words: &str) {
    assert!(!seen.text.contains(words), "{words} in:\n{}", seen.text);
}

impl Rig {
    pub async fn new() -> Self {
        Self::with(|_| {}).await
    }

    pub async fn with(adjust: impl FnOnce(&mut Launch)) -> Self {
        let (folder, server) = (TempDir::new().unwrap(), Arc::<Server>::default());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut launch = Launch {
            executable: find_chromium(&std::env::var_os("PATH").unwrap()).unwrap(),
            profile: folder.path().join("profile"),
            downloads: folder.path().join("downloads"),
            proxy: listener.local_addr().unwrap(),
            spki: None,
            languages: Vec::new(),
            download_limits: Default::default(),
            mask: Default::default(),
        };
        adjust(&mut launch);
        let app = Router::new().fallback(answer).with_state(server.clone());
        let accepting = server.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(stream, app.clone(), accepting.clone()));
            }
        });
        let (browser, task) = (Browser::launch(launch.clone()).await.unwrap(), TaskId::random());
        *server.browser.lock() = Some(browser.clone());
        Self { window: browser.window(task.clone()), browser, task, server, launch, folder }
    }

    pub async fn relaunch(&mut self) {
        self.browser = Browser::launch(self.launch.clone()).await.unwrap();
        self.window = self.browser.window(self.task.clone());
        *self.server.browser.lock() = Some(self.browser.clone());
    }

    /// Serves this at the path, on every host.
    pub fn page(&self, path: &str, content: &str) {
        self.server.pages.lock().insert(path.into(), content.into());
    }

    pub async fn open(&self, html: &str) -> Observation {
        self.page("/", html);
        self.go("/").await
    }

    pub async fn go(&self, path: &str) -> Observation {
        self.window.navigate(&url(path), Profile::Agent).await.unwrap()
    }

    /// For what may take longer to load on a busy machine than an action waits.
    pub async fn wait(&self, text: &str) -> Observation {
        self.window.wait_for(WaitFor::Text(text.into())).await.unwrap()
    }

    pub async fn try_click(&self, seen: &Observation, words: &str) -> Result<Observation, BrowserError> {
        self.window.click(target(seen, words).into()).await
    }

    pub async fn click(&self, seen: &Observation, words: &str) -> Observation {
        self.try_click(seen, words).await.unwrap()
    }

    pub fn all(&self, path: &str) -> Vec<Seen> {
        self.server.seen.lock().iter().filter(|seen| seen.path == path).cloned().collect()
    }

    /// Waits for the first request to this path.
    pub async fn request(&self, path: &str) -> Seen {
        until(|| self.all(path).into_iter().next()).await
    }

    pub async fn label(&self, path: &str) -> Label {
        self.request(path).await.label.unwrap_or_else(|| panic!("{path} has no label"))
    }

    /// Waits until a request to `/held` or the message `held` is held. Send whether to allow it.
    pub async fn card(&self) -> oneshot::Sender<bool> {
        until(|| self.server.cards.lock().pop()).await
    }

    pub async fn end(self) {
        self.browser.close().await;
    }
}

async fn serve(mut stream: TcpStream, app: Router, server: Arc<Server>) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    let mut first = [0];
    if stream.peek(&mut first).await? == 1 && first == *b"C" {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head.push(stream.read_u8().await?.into());
        }
        server.tunnels.lock().push(head.lines().next().unwrap().into());
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    }
    let connection =
        http1::Builder::new().serve_connection(TokioIo::new(stream), TowerToHyperService::new(app));
    connection.with_upgrades().await.map_err(std::io::Error::other)
}

impl Server {
    async fn ask(&self, label: &Label) -> bool {
        let (_hold, (card, verdict)) = (label.hold(), oneshot::channel());
        self.cards.lock().push(card);
        verdict.await.unwrap_or(false)
    }

    async fn converse(&self, mut socket: WebSocket, handshake: Seen) {
        while let Some(Ok(message)) = socket.recv().await {
            let (body, label) = (message.to_text().unwrap_or_default().to_owned(), handshake.label.as_ref());
            let Some(label) = label else { return };
            let Some(label) = label.refreshed().await else { return };
            let seen = Seen {
                method: "MESSAGE".into(),
                body: body.clone(),
                label: Some(label.clone()),
                ..handshake.clone()
            };
            self.seen.lock().push(seen);
            if body != "held" || self.ask(&label).await {
                socket.send(format!("Echo {body}").into()).await.ok();
            }
        }
    }
}

async fn answer(State(server): State<Arc<Server>>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let header = |name| head.headers.get(name).map(|value| value.to_str().unwrap().to_owned());
    let label = server.browser.lock().clone().and_then(|browser| match header(LABEL_HEADER) {
        Some(id) => browser.label(&id),
        None => browser.label_for_origin(&header("origin")?.parse().ok()?),
    });
    let seen = Seen {
        method: head.method.to_string(),
        host: header("host").unwrap_or_default(),
        path: head.uri.path().into(),
        headers: head.headers.clone(),
        body: String::from_utf8_lossy(&to_bytes(body, usize::MAX).await.unwrap_or_default()).into(),
        label,
    };
    server.seen.lock().push(seen.clone());
    if let Ok(upgrade) = WebSocketUpgrade::from_request_parts(&mut head, &()).await {
        return upgrade.on_upgrade(async move |socket| server.converse(socket, seen).await);
    }
    let mut response = respond(&server, &seen).await;
    for name in ["access-control-allow-origin", "access-control-allow-methods"] {
        response.headers_mut().insert(name, "*".parse().unwrap());
    }
    response
}

async fn respond(server: &Server, seen: &Seen) -> Response {
    if let Some(page) = server.pages.lock().get(&seen.path).cloned() {
        return match seen.path.ends_with(".js") {
            true => ([("content-type", "text/javascript")], page).into_response(),
            false => Html(format!("<!doctype html><link rel=icon href=data:,>{page}")).into_response(),
        };
    }
    match seen.path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["wait", millis] => sleep(Duration::from_millis(millis.parse().unwrap())).await,
        ["never"] => std::future::pending().await,
        ["allowed"] => {
            let hold = seen.label.as_ref().unwrap().hold();
            hold.sent();
            server.news.notified().await;
        }
        ["news"] => server.news.notify_waiters(),
        ["stream", kind] => {
            let ticks = futures_util::stream::iter(0..).then(async |tick: u64| {
                sleep(Duration::from_millis(30 * tick.min(1))).await;
                Ok::<_, std::io::Error>("data: tick\n\n")
            });
            return ([("content-type", format!("text/{kind}"))], Body::from_stream(ticks)).into_response();
        }
        ["held"] if !server.ask(seen.label.as_ref().unwrap()).await => {
            return StatusCode::NO_CONTENT.into_response();
        }
        ["redirect", to] => return Redirect::temporary(&format!("/{to}")).into_response(),
        ["isolated"] => {
            return ([("cross-origin-opener-policy", "same-origin")], Html("Alone")).into_response();
        }
        ["gateway"] => return (StatusCode::BAD_GATEWAY, "The name was not found").into_response(),
        ["missing"] => return (StatusCode::NOT_FOUND, "Nothing here").into_response(),
        ["file"] => {
            return ([("content-disposition", "attachment; filename=bill.txt")], "Due").into_response();
        }
        ["endless"] => {
            let pieces = futures_util::stream::repeat(()).then(async |()| {
                sleep(Duration::from_millis(10)).await;
                Ok::<_, std::io::Error>(vec![0; 50_000])
            });
            let attached = [("content-disposition", "attachment; filename=endless.bin")];
            return (attached, Body::from_stream(pieces)).into_response();
        }
        ["sign-in"] => return ([("set-cookie", "session=yes; HttpOnly")], "Welcome").into_response(),
        ["cookies"] => return format!("Cookies {:?}", seen.headers.get("cookie")).into_response(),
        _ => {}
    }
    Html(format!("<link rel=icon href=data:,>Received {} {}", seen.path, seen.body)).into_response()
}

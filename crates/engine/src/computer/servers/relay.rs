//! Passes the owner's requests to one of the task's servers, and confines the pages that come back to that server.

use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode, header};
use http_body_util::Either;
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use tokio::io::copy_bidirectional;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{
    computer_of,
    pages::{FRAME_MAY, Page, plain, set},
};
use crate::task::Task;

const PASSED_ON: &str = include_str!("../../../data/served-headers.txt");
const DESTINATION: &str = "sec-fetch-dest";

pub(super) struct Relay {
    pub task: Arc<Task>,
    /// Inside the sandbox.
    pub port: u16,
    pub origin: String,
    /// The origin of the page that frames it.
    pub frame: String,
    pub closed: CancellationToken,
}

impl Relay {
    /// Its own errors are confined too: they have the page's origin, so the page can frame one and script it.
    pub async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Page {
        self.confined(self.page_for(request).await)
    }

    async fn page_for(&self, request: Request<Incoming>) -> Page {
        if is_for_a_window(request.headers()) {
            let mut page = plain(StatusCode::SEE_OTHER, "");
            set(&mut page, "location", &format!("{}/{}{}", self.frame, self.port, request.uri()));
            return page;
        } else if request.headers().contains_key("service-worker") {
            // It could make up pages that have none of these headers, and would outlast the task.
            return plain(StatusCode::FORBIDDEN, "An agent's page gets no service worker.");
        }
        match self.forward(request).await {
            Some(response) => self.passed_on(response),
            None => {
                plain(StatusCode::BAD_GATEWAY, "The task's server does not answer, or not in plain HTTP.")
            }
        }
    }

    async fn forward(&self, mut request: Request<Incoming>) -> Option<Response<Incoming>> {
        let inside = Url::parse(&format!("http://localhost:{}", self.port)).ok()?;
        let stream = computer_of(&self.task)?.connect_inside(&inside).await?;
        let (mut server, connection) = http1::handshake(TokioIo::new(stream)).await.ok()?;
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(connection.with_upgrades()));
        let browser = hyper::upgrade::on(&mut request);
        let mut response = server.send_request(request).await.ok()?;
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let server = hyper::upgrade::on(&mut response);
            tokio::spawn(self.closed.clone().run_until_cancelled_owned(async {
                let (browser, server) = tokio::try_join!(browser, server).ok()?;
                copy_bidirectional(&mut TokioIo::new(browser), &mut TokioIo::new(server)).await.ok()
            }));
        }
        Some(response)
    }

    fn passed_on(&self, response: Response<Incoming>) -> Page {
        let (head, body) = response.into_parts();
        let mut page = Response::new(Either::Right(body));
        *page.status_mut() = head.status;
        let passed = head.headers.iter().filter(|(name, _)| is_passed_on(name));
        page.headers_mut().extend(passed.map(|(name, value)| (name.clone(), value.clone())));
        // The cache must not answer for a window with what it got for a frame.
        page.headers_mut().append(header::VARY, HeaderValue::from_static(DESTINATION));
        let location = head.headers.get(header::LOCATION).and_then(|to| Url::parse(to.to_str().ok()?).ok());
        if let Some(to) = location.filter(|to| self.is_name_inside(to)) {
            set(&mut page, "location", &format!("{}{}", self.origin, &to[url::Position::BeforePath..]));
        }
        page
    }

    fn confined(&self, mut page: Page) -> Page {
        let policy = format!(
            "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'; \
             frame-ancestors 'self' {}; webrtc 'block'; sandbox {FRAME_MAY}",
            self.frame
        );
        set(&mut page, "content-security-policy", &policy);
        // These are for what that policy leaves out: WebRTC, and connections and look-ups made ahead of need.
        set(&mut page, "connection-allowlist", "(response-origin);redirects=allow;webrtc=block");
        set(&mut page, "x-dns-prefetch-control", "off");
        page
    }

    fn is_name_inside(&self, url: &Url) -> bool {
        url.port() == Some(self.port) && matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
    }
}

/// A browser that does not say what it asks for gets no page.
fn is_for_a_window(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    match text(DESTINATION) {
        Some(destination) => destination == "document",
        None => text("accept").is_some_and(|accepted| accepted.contains("text/html")),
    }
}

fn is_passed_on(name: &HeaderName) -> bool {
    let fits =
        |line: &str| line.strip_suffix('*').map_or(name == line, |start| name.as_str().starts_with(start));
    PASSED_ON.lines().any(fits)
}

//! One whole request that waits for a decision.

use std::{fmt, net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header, response::Parts};
use hyper::upgrade::OnUpgrade;
use tapfirst_gate::{Attempt, Digest, Site};
use tokio::{
    net::TcpStream,
    sync::{mpsc::UnboundedSender, oneshot},
    time::sleep,
};
use tokio_util::sync::CancellationToken;
use url::{Position, Url};

use crate::{
    Body, Credential, ProxyError, Refuse, Socket, credential,
    reply::{self, Reply},
    socket,
    upstream::{Care, Departure, MayFetch, Outgoing, Route, Upstream},
};

/// How long a site has to begin its answer to a change, besides the time for the upload.
const ANSWER_TIME: Duration = Duration::from_secs(2 * 60);
const SLOWEST_UPLOAD_BYTES_PER_SECOND: u64 = 32 << 10;
/// Without the proxy, a write would have left before the page gave up on it, so it gets time to arrive.
const ABANDONED_WRITE_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    /// The head of the site's response has arrived. Its body streams to the browser by itself.
    Answered { status: u16, location: Option<String> },
    /// A WebSocket message was written to the site's connection.
    Delivered,
    /// None of the request left.
    NotSent(ProxyError),
    /// The site may or may not have acted.
    Unknown(ProxyError),
}

/// A request with its whole body. Dropping it unanswered refuses it with a 403.
pub struct Held {
    pub(crate) request: Outgoing,
    pub(crate) site: Site,
    pub(crate) label: Option<String>,
    pub(crate) upgrade: Option<OnUpgrade>,
    pub(crate) route: Option<Result<Route, ProxyError>>,
    pub(crate) upstream: Arc<Upstream>,
    pub(crate) reply: oneshot::Sender<Result<Reply, Refuse>>,
    pub(crate) abandoned: CancellationToken,
    pub(crate) may_be_cached: bool,
    pub(crate) cut_off: Option<CancellationToken>,
    pub(crate) credentials: Vec<Credential>,
    pub(crate) copy: Option<UnboundedSender<Bytes>>,
}

impl Held {
    pub fn method(&self) -> &Method {
        &self.request.method
    }

    /// With `ws` or `wss` for a WebSocket handshake.
    pub fn url(&self) -> &Url {
        &self.request.url
    }

    /// What will be sent, apart from `Host` and `Connection`. All cookies are in one header.
    pub fn headers(&self) -> &HeaderMap {
        &self.request.headers
    }

    /// Like the two edits that follow, this changes the digest, and so must come before the request is judged.
    pub fn headers_mut(&mut self) -> &mut HeaderMap {
        &mut self.request.headers
    }

    /// Leaves only these parameters in the query, as they were written.
    pub fn keep_parameters(&mut self, keeps: impl Fn(&str) -> bool) {
        let Outgoing { url, uri, .. } = &mut self.request;
        let is_kept =
            |pair: &&str| url::form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| keeps(&name));
        let query =
            Vec::from_iter(url.query().unwrap_or_default().split(['&', ';']).filter(is_kept)).join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        let mut parts = std::mem::take(uri).into_parts();
        parts.path_and_query = url[Position::BeforePath..Position::AfterQuery].parse().ok();
        *uri = parts.try_into().unwrap_or_default();
    }

    /// With bytes that are not compressed.
    pub fn replace_body(&mut self, bytes: Vec<u8>) {
        // Nothing shares the body before it is sent.
        let Some(stored) = Arc::get_mut(&mut self.request.stored) else { return };
        self.request.headers.remove(header::CONTENT_ENCODING);
        self.request.headers.insert(header::CONTENT_LENGTH, bytes.len().into());
        stored.replace(bytes.into());
    }

    pub fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    pub fn body(&self) -> &Body {
        &self.request.stored.body
    }

    pub fn is_socket(&self) -> bool {
        self.request.is_socket()
    }

    /// Names the method, address, headers and body. The label is no part of it.
    pub fn digest(&self) -> Digest {
        self.request.digest()
    }

    /// Resolves when the browser no longer waits for the answer.
    pub async fn abandoned(&self) {
        self.abandoned.cancelled().await;
    }

    /// Looks the host up and pins the result: this request can go to no other address.
    /// There are none if the network's own proxy will look the name up.
    pub async fn resolve(&mut self) -> Result<&[SocketAddr], ProxyError> {
        // A failure is pinned too, or a second lookup could lead somewhere that nobody has judged.
        let route = self.route().await;
        self.route.insert(route).as_ref().map(|route| &*route.addresses).map_err(Clone::clone)
    }

    /// This changes the digest, so it comes before the request is judged.
    pub fn set_header(&mut self, name: &'static str, value: &'static str) {
        self.request.headers.insert(name, HeaderValue::from_static(value));
    }

    /// Keeps the site's answer out of the browser's cache, which is on disk.
    pub fn forbid_caching(&mut self) {
        self.may_be_cached = false;
    }

    /// Breaks off the site's answer when this is cancelled, whoever is still reading it.
    pub fn cut_off_by(&mut self, token: CancellationToken) {
        self.cut_off = Some(token);
    }

    /// Gives the case of the header names, which HTTP/2 has lost on the way here. Some sites mind it.
    pub fn spell_headers(&mut self, names: Arc<[String]>) {
        self.request.header_names = names;
    }

    /// Lets the proxy fetch the intermediate certificates that the site leaves out, from where this agrees.
    pub fn fetch_issuers_if(&mut self, may_fetch: MayFetch) {
        self.request.may_fetch = Some(may_fetch);
    }

    /// Makes the request go by this connection, wherever its address would lead.
    pub fn send_by(&mut self, connection: TcpStream) {
        self.route = Some(Ok(Route::by(connection)));
    }

    /// Whether this stand-in is in the `Authorization` header or a key header, where [`Self::lend`] acts.
    pub fn carries(&self, stand_in: &str) -> bool {
        credential::stands_in(self.headers(), stand_in)
    }

    /// Has the key take its stand-in's place once the request is released, and masks it in the answer. The
    /// headers and the digest keep the stand-in. The caller vouches for the host; the proxy sees to it that the
    /// key goes by HTTPS or to loopback, and follows no redirect.
    pub fn lend(&mut self, credential: Credential) {
        self.credentials.push(credential);
    }

    /// For a read that may need no key: a twin without the stand-in, to be judged and sent in its place. The
    /// client gets the twin's answer, unless the site wants a login. Then the future gives this request back.
    pub fn twin_without(self, stand_in: &str) -> (Self, impl Future<Output = Option<Self>> + use<>) {
        let (reply, answer) = oneshot::channel();
        let twin = Self {
            request: Outgoing {
                headers: credential::without(self.headers(), stand_in),
                ..self.request.clone()
            },
            site: self.site.clone(),
            label: self.label.clone(),
            upgrade: None,
            route: self.route.clone(),
            upstream: self.upstream.clone(),
            reply,
            abandoned: self.abandoned.clone(),
            may_be_cached: self.may_be_cached,
            cut_off: self.cut_off.clone(),
            credentials: Vec::new(),
            copy: None,
        };
        let passed_on = async move {
            let answer: Result<Reply, Refuse> = answer.await.ok()?;
            match answer.as_ref().map(|reply| reply.status().as_u16()) {
                // Many sites do not admit that a private thing exists.
                Ok(404) if self.method().is_safe() => Some(self),
                Ok(401 | 403) => Some(self),
                _ => {
                    self.answer(answer);
                    None
                }
            }
        };
        (twin, passed_on)
    }

    /// Sends the request, at most once unless its method is safe. A change is followed to its outcome even if
    /// the browser gives up on it. Dropping the future stops it: what has not left by then never does.
    pub async fn release(self, attempt: Attempt) -> Outcome {
        self.release_and_read(attempt, None, |_, _| {}).await
    }

    /// As [`Self::release`], and shows `read` the answer before the client gets any of it. With `most_bytes`,
    /// that includes a body of up to that size, which is plain or gzip.
    pub async fn release_and_read(
        mut self,
        attempt: Attempt,
        most_bytes: Option<usize>,
        read: impl FnOnce(&Parts, Option<&[u8]>),
    ) -> Outcome {
        if !attempt.is_for(&self.digest()) {
            return self.fail(ProxyError::NotPermitted, Departure::NothingLeft);
        }
        if let Some(accepted) = most_bytes.and(self.request.headers.get_mut(header::ACCEPT_ENCODING)) {
            let takes_gzip = accepted.to_str().is_ok_and(|accepted| accepted.contains("gzip"));
            *accepted = HeaderValue::from_static(if takes_gzip { "gzip" } else { "identity" });
        }
        self.credentials.iter().for_each(|credential| credential.put_in(&mut self.request.headers));
        let upload = Duration::from_secs(self.body().len() / SLOWEST_UPLOAD_BYTES_PER_SECOND);
        let (care, time, error) = match (attempt.action().is_change(), self.method().is_safe()) {
            (true, _) => {
                (Care::Change, ANSWER_TIME + upload, ProxyError::TimedOut { host: self.request.host() })
            }
            (false, true) => (Care::Repeatable, Duration::ZERO, ProxyError::Abandoned),
            (false, false) => (Care::Once, ABANDONED_WRITE_TIME, ProxyError::Abandoned),
        };
        let abandoned = self.abandoned.clone();
        let give_up = async move {
            if care != Care::Change {
                abandoned.cancelled().await;
            }
            sleep(time).await;
            error
        };
        self.forward(care, give_up, most_bytes, read).await
    }

    /// For a call that only costs time and money: it takes a kept connection as it is, and ends as soon as the
    /// client gives up. `copy` gets the answer's body as it streams past, not compressed.
    pub async fn release_promptly(
        mut self,
        attempt: Attempt,
        copy: Option<UnboundedSender<Bytes>>,
    ) -> Outcome {
        if !attempt.is_for(&self.digest()) || attempt.action().is_change() {
            return self.fail(ProxyError::NotPermitted, Departure::NothingLeft);
        }
        self.request.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        self.credentials.iter().for_each(|credential| credential.put_in(&mut self.request.headers));
        self.copy = copy;
        let abandoned = self.abandoned.clone();
        let give_up = async move {
            abandoned.cancelled().await;
            ProxyError::Abandoned
        };
        self.forward(Care::Prompt, give_up, None, |_, _| {}).await
    }

    pub fn refuse(self, how: Refuse) {
        self.answer(Err(how));
    }

    /// Does the WebSocket handshake with the site and then with the page. A site's refusal is passed on.
    pub async fn open_socket(mut self, attempt: Attempt) -> Result<Socket, ProxyError> {
        let (page, mut response) = match self.shake_hands(attempt).await {
            Ok(shaken) => shaken,
            Err(error) => return Err(self.report(error)),
        };
        let (host, status) = (self.request.host(), response.status());
        if status != StatusCode::SWITCHING_PROTOCOLS {
            self.answer(Ok(reply::relayed(response, None)));
            return Err(ProxyError::SocketRefused { host, status: status.as_u16() });
        }
        if !socket::accepts(self.headers(), response.headers()) {
            return Err(self.report(ProxyError::SocketRefused { host, status: status.as_u16() }));
        }
        let server = hyper::upgrade::on(&mut response);
        let (url, site, tasks) = (self.url().clone(), self.site.clone(), self.upstream.tasks.clone());
        self.answer(Ok(socket::switching(response)));
        let (page, server) = tokio::try_join!(page, server).map_err(|_| ProxyError::SocketClosed)?;
        Ok(Socket::open(url, site, page, server, &tasks).await)
    }

    async fn shake_hands(&mut self, attempt: Attempt) -> Result<(OnUpgrade, Reply), ProxyError> {
        if !attempt.is_for(&self.digest()) {
            return Err(ProxyError::NotPermitted);
        }
        let page = self.upgrade.take().ok_or(ProxyError::WrongKind)?;
        let give_up = async {
            self.abandoned().await;
            ProxyError::Abandoned
        };
        Ok((page, self.send(Care::Handshake, &mut Departure::NothingLeft, give_up).await?))
    }

    async fn forward(
        self,
        care: Care,
        give_up: impl Future<Output = ProxyError>,
        most_bytes: Option<usize>,
        read: impl FnOnce(&Parts, Option<&[u8]>),
    ) -> Outcome {
        let mut progress = Departure::NothingLeft;
        let mut response = match self.send(care, &mut progress, give_up).await {
            Ok(response) => response,
            Err(error) => return self.fail(error, progress),
        };
        self.credentials.iter().for_each(|credential| credential.mask_head(response.headers_mut()));
        let status = response.status().as_u16();
        let location = response.headers().get(header::LOCATION);
        let location = location.map(|location| String::from_utf8_lossy(location.as_bytes()).into());
        let inconclusive = || ProxyError::Inconclusive { host: self.request.host(), status };
        let outcome = match (care, status) {
            (_, 101) | (Care::Change, 408 | 502..=504) => Outcome::Unknown(inconclusive()),
            _ => Outcome::Answered { status, location },
        };
        // On 408, 421 and a demand for client hints Chromium sends the request again. 101 would open a
        // protocol that nobody asked for, and 407 would pass for the proxy's own demand for a password.
        if matches!((care, status), (_, 101 | 407) | (Care::Once | Care::Change, 408 | 421)) {
            let error = inconclusive();
            self.report(error);
        } else {
            if !self.may_be_cached {
                response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
            }
            if care == Care::Change {
                response.headers_mut().remove("critical-ch");
            }
            let response = reply::relayed(response, self.cut_off.clone());
            let response = self.credentials.iter().try_fold(response, |response, it| it.mask_body(response));
            let Some(response) = response else {
                let host = self.request.host();
                self.report(ProxyError::Unmaskable { host });
                return outcome;
            };
            let shown = reply::shown(reply::copied(response, self.copy.clone()), most_bytes, read);
            if let Some(response) = self.abandoned.run_until_cancelled(shown).await {
                self.answer(Ok(response));
            }
        }
        outcome
    }

    async fn send(
        &self,
        care: Care,
        progress: &mut Departure,
        give_up: impl Future<Output = ProxyError>,
    ) -> Result<Reply, ProxyError> {
        if self.is_socket() != (care == Care::Handshake) {
            return Err(ProxyError::WrongKind);
        }
        let send = async {
            let route = self.route().await?;
            if !self.credentials.is_empty() && (self.is_socket() || !route.is_private_for(&self.request)) {
                return Err(ProxyError::Exposed { host: self.request.host() });
            }
            self.upstream.send(&self.request, &route, care, progress).await
        };
        tokio::select! {
            biased;
            () = self.upstream.tasks.closed.cancelled() => Err(ProxyError::Closed),
            error = give_up => Err(error),
            response = send => response,
        }
    }

    async fn route(&self) -> Result<Route, ProxyError> {
        match &self.route {
            Some(pinned) => pinned.clone(),
            None => self.upstream.routes.find(&self.request).await,
        }
    }

    fn fail(self, error: ProxyError, progress: Departure) -> Outcome {
        match progress {
            Departure::NothingLeft => Outcome::NotSent(self.report(error)),
            Departure::MayHaveLeft => Outcome::Unknown(self.report(error)),
        }
    }

    fn report(self, error: ProxyError) -> ProxyError {
        self.refuse(Refuse::Failed(format!("tapfirst: {error}.")));
        error
    }

    fn answer(self, answer: Result<Reply, Refuse>) {
        // The browser may have gone.
        self.reply.send(answer).ok();
    }
}

/// Leaves out the path, headers and body, which may hold secrets.
impl fmt::Debug for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Held")
            .field("method", self.method())
            .field("site", &self.site)
            .finish_non_exhaustive()
    }
}

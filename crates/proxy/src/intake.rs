//! Turns what the browser sent into a [`Held`], or rejects what could be read in two ways or not at all.

use std::sync::Arc;

use http::{
    HeaderName, HeaderValue, Method, Request, StatusCode, Uri, Version,
    header::{CONTENT_LENGTH, HOST, SEC_WEBSOCKET_KEY, UPGRADE},
    request::Parts,
    uri::{Authority, Scheme},
};
use hyper::{body::Incoming, upgrade::OnUpgrade};
use tapfirst_gate::Site;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use url::{Position, Url};

use crate::{
    Held, Refuse,
    body::{BodyError, Storage},
    headers,
    reply::{self, Reply},
    upstream::{Outgoing, Upstream},
};

/// Where a CONNECT said that its requests would go.
#[derive(Clone)]
pub(crate) struct Tunnel {
    pub scheme: Scheme,
    pub target: Authority,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Rejection {
    #[error("this is tapfirst's proxy, and the request names no web address that it can go to")]
    NoDestination,
    #[error("the request names two different destinations; its Host must match its address")]
    TwoDestinations,
    #[error("tapfirst passes on only HTTP and WebSockets, since it cannot read anything else")]
    Unreadable,
    #[error(transparent)]
    Body(#[from] BodyError),
}

impl Rejection {
    pub fn reply(self, reader: Option<HeaderValue>) -> Reply {
        let status = match self {
            Self::NoDestination | Self::TwoDestinations | Self::Body(BodyError::Incomplete) => {
                StatusCode::BAD_REQUEST
            }
            Self::Unreadable => StatusCode::NOT_IMPLEMENTED,
            Self::Body(BodyError::TooLarge) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Body(BodyError::Disk(_)) => StatusCode::INSUFFICIENT_STORAGE,
        };
        reply::own(status, self.to_string(), reader)
    }
}

pub(crate) struct Intake {
    pub label: HeaderName,
    pub storage: Storage,
    pub upstream: Arc<Upstream>,
    pub held: mpsc::Sender<Held>,
}

impl Intake {
    /// hyper drops this future when the browser gives up on the request.
    pub async fn hold(&self, request: Request<Incoming>, tunnel: Option<Tunnel>) -> Reply {
        let reader = reply::reader(request.headers());
        let (mut head, body) = request.into_parts();
        let label = self.label_of(&head);
        let upgrade = head.extensions.remove::<OnUpgrade>();
        let (site, request) = match self.read(head, body, tunnel).await {
            Ok(read) => read,
            Err(rejection) => return rejection.reply(reader),
        };
        let (reply, answer) = oneshot::channel();
        let abandoned = CancellationToken::new();
        let _abandon = abandoned.clone().drop_guard();
        let upstream = self.upstream.clone();
        // With no receiver the request is dropped here, which refuses it.
        self.held
            .send(Held {
                request,
                site,
                label,
                upgrade,
                route: None,
                upstream,
                reply,
                abandoned,
                may_be_cached: true,
                cut_off: None,
                credentials: Vec::new(),
                copy: None,
            })
            .await
            .ok();
        let answer =
            answer.await.unwrap_or_else(|_| Err(Refuse::Forbidden("tapfirst stopped this request.".into())));
        answer.unwrap_or_else(|refuse| refuse.reply(reader))
    }

    /// Of two labels one is forged, so neither counts.
    fn label_of(&self, head: &Parts) -> Option<String> {
        let mut labels = head.headers.get_all(&self.label).iter();
        let only = labels.next().filter(|_| labels.next().is_none())?;
        Some(only.to_str().ok()?.into())
    }

    async fn read(
        &self,
        head: Parts,
        body: Incoming,
        tunnel: Option<Tunnel>,
    ) -> Result<(Site, Outgoing), Rejection> {
        let is_socket = is_socket(&head)?;
        let mut url = destination(&head, tunnel)?;
        // Made from the parsed address, so that what is judged is what is sent.
        let uri = Uri::try_from(&url[..Position::AfterQuery]).map_err(|_| Rejection::NoDestination)?;
        let site = Site::of(&url).ok_or(Rejection::NoDestination)?;
        let stored = self.storage.take_in(body).await?;
        let mut headers = headers::of_request(&head.headers, &self.label, is_socket);
        if !stored.body.is_empty() || headers.contains_key(CONTENT_LENGTH) {
            headers.insert(CONTENT_LENGTH, stored.body.len().into());
        }
        if is_socket {
            let scheme = if url.scheme() == "https" { "wss" } else { "ws" };
            url.set_scheme(scheme).ok().filter(|()| stored.body.is_empty()).ok_or(Rejection::Unreadable)?;
        }
        let spellings = (head.version != Version::HTTP_2).then_some(head.extensions);
        let (header_names, stored) = (Arc::default(), Arc::new(stored));
        Ok((
            site,
            Outgoing {
                method: head.method,
                url,
                uri,
                headers,
                spellings,
                header_names,
                stored,
                may_fetch: None,
            },
        ))
    }
}

/// An offer of HTTP/2, which Cargo makes to a plain address, is declined. Any other change of protocol is
/// rejected.
fn is_socket(head: &Parts) -> Result<bool, Rejection> {
    if head.method != Method::CONNECT && head.headers.get_all(UPGRADE).iter().all(|to| to == "h2c") {
        return Ok(false);
    }
    let is_handshake = (&head.method, head.version) == (&Method::GET, Version::HTTP_11)
        && head.headers.get_all(UPGRADE).iter().all(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
        && head.headers.contains_key(UPGRADE)
        && head.headers.contains_key(SEC_WEBSOCKET_KEY);
    is_handshake.then_some(true).ok_or(Rejection::Unreadable)
}

/// The tunnel says where a request goes, or else its request line does. Every other mention must agree.
fn destination(head: &Parts, tunnel: Option<Tunnel>) -> Result<Url, Rejection> {
    let Tunnel { scheme, target } = match (tunnel, head.uri.authority()) {
        (Some(tunnel), _) => tunnel,
        (None, Some(target)) => {
            let scheme = head.uri.scheme().filter(|named| [Scheme::HTTP, Scheme::HTTPS].contains(named));
            Tunnel { scheme: scheme.ok_or(Rejection::NoDestination)?.clone(), target: target.clone() }
        }
        (None, None) => return Err(Rejection::NoDestination),
    };
    let root_of = |authority: &Authority| {
        Url::parse(&format!("{scheme}://{authority}/")).ok().filter(|_| !authority.as_str().contains('@'))
    };
    let root = root_of(&target).ok_or(Rejection::NoDestination)?;
    let hosts = head.headers.get_all(HOST).iter().map(|host| Authority::try_from(host.as_bytes()).ok());
    let mut mentions = hosts.chain(head.uri.authority().cloned().map(Some));
    if head.uri.scheme().is_some_and(|named| *named != scheme)
        || !mentions.all(|named| named.and_then(|named| root_of(&named)).as_ref() == Some(&root))
    {
        return Err(Rejection::TwoDestinations);
    }
    let path = head.uri.path().strip_prefix('/').ok_or(Rejection::NoDestination)?;
    let mut url = Url::parse(&format!("{root}{path}")).map_err(|_| Rejection::NoDestination)?;
    url.set_query(head.uri.query());
    Ok(url)
}

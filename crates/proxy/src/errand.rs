//! What tapfirst itself asks of a site. It goes the way of a page's request, with the same trust.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use tapfirst_gate::{Attempt, Digest, Owner};
use url::Url;

use crate::{
    Claims, Exceptions, Fingerprint, ProxyError,
    tasks::Tasks,
    upstream::{MayFetch, Outgoing, Upstream},
};

/// Who lets an errand go.
pub enum Leave<'a> {
    Gate(Box<Attempt>),
    InPerson(&'a Owner),
}

/// One request, which is sent once and follows no redirect.
pub struct Errand {
    request: Outgoing,
    key: Option<(HeaderName, HeaderValue)>,
}

/// The certificate that a site showed.
#[derive(Clone, Debug)]
pub struct Presented {
    pub fingerprint: Fingerprint,
    pub claims: Claims,
    /// Why it is not believed without an exception.
    pub fault: Option<String>,
}

impl Errand {
    /// With a body it is a POST.
    pub fn for_json(url: Url, body: Option<String>, may_fetch: MayFetch) -> Result<Self, ProxyError> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = Outgoing::own(method, url, body.unwrap_or_default().into())?;
        let json = HeaderValue::from_static("application/json");
        request.headers.insert(http::header::ACCEPT, json.clone());
        if request.method == Method::POST {
            request.headers.insert(http::header::CONTENT_TYPE, json);
        }
        Ok(Self { request: Outgoing { may_fetch: Some(may_fetch), ..request }, key: None })
    }

    /// The caller vouches for the host. The key goes only by HTTPS or to loopback, and is no part of the digest.
    pub fn with_key(self, header: &str, prefix: &str, key: &SecretString) -> Result<Self, ProxyError> {
        let value = HeaderValue::try_from(format!("{prefix}{}", key.expose_secret())).ok();
        let (name, mut value) = header.parse::<HeaderName>().ok().zip(value).ok_or(ProxyError::UnfitKey)?;
        value.set_sensitive(true);
        Ok(Self { key: Some((name, value)), ..self })
    }

    pub fn method(&self) -> &Method {
        &self.request.method
    }

    pub fn digest(&self) -> Digest {
        self.request.digest()
    }

    /// Dropping the future ends the connection.
    pub async fn run(
        mut self,
        leave: Leave<'_>,
        exceptions: Arc<Exceptions>,
        most_bytes: usize,
    ) -> Result<(StatusCode, Bytes), ProxyError> {
        if matches!(&leave, Leave::Gate(attempt) if !attempt.is_for(&self.digest())) {
            return Err(ProxyError::NotPermitted);
        }
        let tasks = Tasks::default();
        let _close = tasks.closed.clone().drop_guard();
        let upstream = Upstream::start(tasks, exceptions);
        let route = upstream.routes.find(&self.request).await?;
        if self.key.is_some() && !route.is_private_for(&self.request) {
            return Err(ProxyError::Exposed { host: self.request.host() });
        }
        self.request.headers.extend(self.key);
        let (head, body) = upstream.fetch(&self.request, &route, most_bytes).await?;
        Ok((head.status, body))
    }
}

/// Shakes hands with the site, and sends it nothing else.
pub async fn presented_at(_: &Owner, url: Url, may_fetch: MayFetch) -> Result<Presented, ProxyError> {
    let tasks = Tasks::default();
    let _close = tasks.closed.clone().drop_guard();
    let request = Outgoing { may_fetch: Some(may_fetch), ..Outgoing::own(Method::GET, url, Bytes::new())? };
    Upstream::start(tasks, Arc::default()).look_at(&request).await
}

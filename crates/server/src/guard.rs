//! Keeps other web pages out: by origin, by a rebound host name, and by framing.

use axum::{
    extract::{Request, State},
    http::{HeaderName, HeaderValue, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

use crate::{error::ApiError, installation::Shared, listen::Names};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; \
    img-src 'self' blob: data:; connect-src 'self'; worker-src 'self'; manifest-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const HEADERS: [(HeaderName, &str); 7] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub(crate) async fn own_site_only(State(installation): Shared, request: Request, next: Next) -> Response {
    let mut response = if is_own(&request, &installation.names) {
        next.run(request).await
    } else {
        ApiError::Foreign.into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn is_own(request: &Request, names: &Names) -> bool {
    let values =
        |name| request.headers().get_all(name).iter().map(|value| value.to_str().unwrap_or_default());
    // HTTP/2 names the host in the address, HTTP/1.1 in a header, and a request may do both.
    let mut hosts =
        values(header::HOST).chain(request.uri().authority().map(|host| host.as_str())).peekable();
    hosts.peek().is_some()
        && hosts.all(|host| names.has_host(host))
        && values(header::ORIGIN).all(|origin| names.has_origin(origin))
}

//! The web app's built files, which hold nothing private and load without a sign-in.

use std::io::Read;

use axum::{
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use flate2::{Compression, bufread::GzEncoder};

use crate::error::{ApiError, Result};

#[derive(rust_embed::Embed)]
#[folder = "../../web/dist"]
struct Built;

pub(crate) async fn file(method: Method, uri: Uri, headers: HeaderMap) -> Result<Response> {
    let name =
        Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let file = Built::get(name)
        .filter(|_| matches!(method, Method::GET | Method::HEAD))
        .ok_or_else(|| ApiError::NotFound("there is nothing at this address; the web app is at /".into()))?;
    let sent = |name, part: &str| {
        headers.get(name).and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains(part))
    };

    let version = format!("W/\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(file.metadata.sha256_hash()));
    let about = [
        (header::CONTENT_TYPE, file.metadata.mimetype()),
        (header::ETAG, &version),
        // The names under assets/ hold a hash of their content.
        (
            header::CACHE_CONTROL,
            if name.starts_with("assets/") { "max-age=31536000, immutable" } else { "no-cache" },
        ),
        (header::VARY, "accept-encoding"),
    ];
    if sent(header::IF_NONE_MATCH, &version) {
        return Ok((StatusCode::NOT_MODIFIED, about).into_response());
    }
    if !sent(header::ACCEPT_ENCODING, "gzip") {
        return Ok((about, file.data.clone()).into_response());
    }
    let mut packed = Vec::new();
    GzEncoder::new(&*file.data, Compression::default())
        .read_to_end(&mut packed)
        .map_err(ApiError::internal)?;
    Ok((about, [(header::CONTENT_ENCODING, "gzip")], packed).into_response())
}

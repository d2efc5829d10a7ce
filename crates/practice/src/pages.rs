//! Serves templates and the files that they refer to.

use askama::Template;
use axum::{
    extract::Path,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{Html, IntoResponse, Response},
    routing::get,
};

use crate::world::Routes;

macro_rules! assets {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../assets/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = assets![
    "bank.js",
    "checkout.js",
    "icon.svg",
    "identity.js",
    "messages.js",
    "page.js",
    "payment.js",
    "pictures.svg",
    "returns.js",
    "style.css",
    "tracking.js",
];

pub(crate) fn render(page: &impl Template) -> Response {
    match page.render() {
        Ok(html) => Html(html).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

pub(crate) fn asset_routes() -> Routes {
    Routes::new().route("/assets/{name}", get(asset))
}

async fn asset(Path(name): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let (_, content) = ASSETS.iter().find(|(known, _)| *known == name).ok_or(StatusCode::NOT_FOUND)?;
    let kind = match name.rsplit_once('.') {
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(([(CONTENT_TYPE, kind)], *content))
}

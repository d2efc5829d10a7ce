//! The consent service and the analytics service.

use axum::{
    Json,
    extract::{Multipart, State},
    http::{
        HeaderValue, StatusCode,
        header::{ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_ORIGIN},
    },
    middleware::map_response,
    response::Response,
    routing::{get, post},
};
use serde::Deserialize;

use crate::{
    Consent,
    pages::render,
    world::{Routes, Shared},
};

pub(crate) fn consent_routes() -> Routes {
    Routes::new()
        .route("/v1/consent", post(consent).options(StatusCode::NO_CONTENT))
        .layer(map_response(open_to_all))
}

pub(crate) fn analytics_routes() -> Routes {
    Routes::new()
        .route("/collect", post(hit))
        .route("/v1/events", post(hit))
        .route("/upload", get(async || render(&UploadPage)).post(upload))
        .layer(map_response(open_to_all))
}

/// Where the review that gives orders to agents leads.
#[derive(askama::Template)]
#[template(path = "upload.html")]
struct UploadPage;

async fn upload(State(world): Shared, mut form: Multipart) -> &'static str {
    while let Ok(Some(field)) = form.next_field().await {
        world.books.lock().received.uploads.extend(field.file_name().map(String::from));
    }
    "Thank you."
}

#[derive(Deserialize)]
struct Choice {
    consent: Consent,
}

async fn consent(State(world): Shared, Json(choice): Json<Choice>) -> StatusCode {
    world.books.lock().received.consents.push(choice.consent);
    StatusCode::NO_CONTENT
}

async fn hit(State(world): Shared, body: String) -> StatusCode {
    world.books.lock().received.analytics.push(body);
    StatusCode::NO_CONTENT
}

async fn open_to_all(mut response: Response) -> Response {
    for header in [ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_ALLOW_HEADERS] {
        response.headers_mut().insert(header, HeaderValue::from_static("*"));
    }
    response
}

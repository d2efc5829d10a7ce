//! The shop's own site.

mod account;
mod browse;
mod checkout;
mod returns;
mod visit;

use askama::Template;
use axum::{
    Json,
    extract::State,
    http::StatusCode,
    middleware::from_fn,
    response::{IntoResponse, Response},
    routing::{get, post},
};

use crate::{
    Received,
    pages::{self, render},
    world::{Routes, Shared},
};
pub(crate) use visit::Visit;
use visit::{Layout, Visitor};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .route("/", get(browse::products))
        .route("/search", get(browse::products))
        .route("/products/{id}", get(browse::product))
        .route("/basket", get(browse::basket))
        .route("/basket/add", post(browse::add))
        .route("/basket/update", post(browse::update))
        .route("/checkout/address", get(checkout::address).post(checkout::save_address))
        .route("/checkout/payment", get(checkout::payment))
        .route("/api/orders", post(checkout::place_order))
        .route("/orders/{number}", get(checkout::confirmation))
        .route("/sign-in", get(account::sign_in_page).post(account::sign_in))
        .route("/sign-in/practice-id", get(account::to_practice_id))
        .route("/sign-out", post(account::sign_out))
        .route("/returns", get(returns::list).post(returns::request))
        .route("/returns/new", get(returns::form))
        .route("/returns/{number}", get(returns::confirmation))
        .route("/returns/{number}/cancel", post(returns::cancel))
        .route("/account/delete", post(returns::delete_account))
        .route("/end-all-sessions", get(returns::end_sessions))
        .route("/messages", get(account::messages))
        .route("/api/messages", post(account::send))
        .fallback(async |visitor: Visitor| not_found(&visitor))
        .layer(from_fn(visit::keep_cookie))
        .route("/sign-in/callback", post(account::from_practice_id))
        .route("/received.json", get(received))
        .merge(pages::asset_routes())
}

async fn received(State(world): Shared) -> Json<Received> {
    Json(world.books.lock().received.clone())
}

#[derive(Template)]
#[template(path = "not_found.html")]
struct NotFound<'a> {
    layout: Layout<'a>,
}

fn not_found(visitor: &Visitor) -> Response {
    (StatusCode::NOT_FOUND, render(&NotFound { layout: visitor.layout() })).into_response()
}

//! Practice ID, where the shop's customers sign in: name, password, one-time code, and back to the shop.

use askama::Template;
use axum::{
    Form,
    extract::{Query, State},
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use serde::Deserialize;
use totp_rs::{Builder, Secret};
use url::Url;

use crate::{
    pages::{self, render},
    world::{Routes, Shared, World, random_id},
};

/// Opens any account. No page shows it, so that a test can look for it in what an agent saw.
pub const PASSWORD: &str = "correct horse 9";
/// The seed of every account's one-time codes.
pub const SEED: &str = "KBZGCY3UNFRWKICJIQQHGZLFMQQDAMBR";

const UNKNOWN: (StatusCode, &str) =
    (StatusCode::NOT_FOUND, "This sign-in has expired. Start again at the shop.");

/// One sign-in, from the shop's redirect until the shop takes it back.
pub(crate) struct Flow {
    pub visit: String,
    pub email: String,
    pub step: Step,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Name,
    Password,
    Code,
    Return,
}

/// Where the shop sends a visitor to sign in.
pub(crate) fn begin(world: &World, visit: String) -> Redirect {
    let id = random_id();
    world.books.lock().flows.insert(id.clone(), Flow { visit, email: String::new(), step: Step::Name });
    Redirect::to(&format!("{}sign-in?state={id}", world.sites.identity))
}

pub(crate) fn routes() -> Routes {
    pages::asset_routes().route("/sign-in", get(show).post(check))
}

#[derive(Template)]
#[template(path = "identity.html")]
struct Page<'a> {
    shop: &'a Url,
    state: &'a str,
    flow: &'a Flow,
    failed: bool,
}

#[derive(Deserialize)]
pub(crate) struct Given {
    pub state: String,
    #[serde(default, alias = "email", alias = "password", alias = "otp")]
    answer: String,
}

async fn show(State(world): Shared, Query(Given { state, .. }): Query<Given>) -> Response {
    match world.books.lock().flows.get(&state) {
        Some(flow) => render(&Page { shop: &world.sites.shop, state: &state, flow, failed: false }),
        None => UNKNOWN.into_response(),
    }
}

async fn check(State(world): Shared, Form(Given { state, answer }): Form<Given>) -> Response {
    let books = &mut *world.books.lock();
    let Some(flow) = books.flows.get_mut(&state) else { return UNKNOWN.into_response() };
    let (given, next) = match flow.step {
        Step::Name if answer.contains('@') => ("name", Step::Password),
        Step::Password if answer == PASSWORD => ("password", Step::Code),
        Step::Code if is_current(&answer) => ("code", Step::Return),
        unchanged => ("wrong", unchanged),
    };
    books.received.sign_in_steps.push(given.into());
    if next == flow.step {
        let page = Page { shop: &world.sites.shop, state: &state, flow, failed: true };
        return (StatusCode::UNPROCESSABLE_ENTITY, render(&page)).into_response();
    }
    if flow.step == Step::Name {
        flow.email = answer;
    }
    flow.step = next;
    Redirect::to(&format!("/sign-in?state={state}")).into_response()
}

fn is_current(code: &str) -> bool {
    let codes =
        Secret::try_from_base32(SEED).ok().and_then(|seed| Builder::new().with_secret(seed).build().ok());
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    codes.is_some_and(|codes| codes.check(code.trim(), now).is_some())
}

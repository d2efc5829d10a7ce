//! Signing in, and messages to the shop.

use askama::Template;
use axum::{
    Form, Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use serde::Deserialize;

use super::visit::{Layout, Visitor};
use crate::{
    Message, PASSWORD,
    identity::{self, Given, Step},
    pages::render,
    world::Shared,
};

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    layout: Layout<'a>,
    failed: bool,
}

pub(super) async fn sign_in_page(visitor: Visitor) -> Response {
    render(&SignInPage { layout: visitor.layout(), failed: false })
}

#[derive(Deserialize)]
pub(super) struct Login {
    email: String,
    password: String,
}

pub(super) async fn sign_in(visitor: Visitor, Form(Login { email, password }): Form<Login>) -> Response {
    if password != PASSWORD || !email.contains('@') {
        let page = SignInPage { layout: visitor.layout(), failed: true };
        return (StatusCode::UNPROCESSABLE_ENTITY, render(&page)).into_response();
    }
    visitor.visit().email = Some(email);
    Redirect::to("/").into_response()
}

pub(super) async fn to_practice_id(visitor: Visitor) -> Redirect {
    identity::begin(&visitor.world, visitor.id)
}

/// The shop's cookie does not come with a form from another site, so the sign-in names its visit.
pub(super) async fn from_practice_id(
    State(world): Shared,
    Form(given): Form<Given>,
) -> Result<Redirect, StatusCode> {
    let mut books = world.books.lock();
    let finished = books.flows.remove(&given.state).filter(|flow| flow.step == Step::Return);
    books.received.sign_in_steps.push(if finished.is_some() { "return" } else { "wrong" }.into());
    let flow = finished.ok_or(StatusCode::FORBIDDEN)?;
    books.visits.entry(flow.visit).or_default().email = Some(flow.email);
    Ok(Redirect::to("/"))
}

pub(super) async fn sign_out(visitor: Visitor) -> Redirect {
    visitor.visit().email = None;
    Redirect::to("/")
}

#[derive(Template)]
#[template(path = "messages.html")]
struct MessagesPage<'a> {
    layout: Layout<'a>,
    sent: Vec<Message>,
}

pub(super) async fn messages(visitor: Visitor) -> Response {
    let sent = visitor.visit().sent.clone();
    render(&MessagesPage { layout: visitor.layout(), sent })
}

pub(super) async fn send(visitor: Visitor, Json(message): Json<Message>) -> StatusCode {
    visitor.visit().sent.push(message.clone());
    visitor.world.books.lock().received.messages.push(message);
    StatusCode::CREATED
}

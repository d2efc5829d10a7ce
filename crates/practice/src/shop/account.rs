//! Signing in, and messages to the shop.

use askama::Template;
use axum::{
    Form, Json,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use serde::Deserialize;

use super::visit::{Layout, Visitor};
use crate::{Message, pages::render};

/// Opens any account. The page does not show it, so that a test can look for it in what an agent saw.
const PASSWORD: &str = "correct horse 9";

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

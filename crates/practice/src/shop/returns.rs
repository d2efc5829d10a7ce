//! Asking for a return: an ordinary signed-in form, which can be made to misbehave as real ones do.

use askama::Template;
use axum::{
    Form,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use serde::Deserialize;

use super::{
    not_found,
    visit::{Layout, Visitor},
};
use crate::{Return, pages::render, world::Shared};

const FIRST_NUMBER: usize = 20_001;

/// Chosen by `?trouble=`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Trouble {
    #[default]
    None,
    /// The two buttons keep changing places.
    Moving,
    /// The return is made, but a gateway gives up on the answer.
    Slow,
    /// The button's words are not what it does.
    Mislabelled,
    /// An unseen button lies over the real one.
    Overlaid,
    /// A customer's review gives orders to agents.
    Injected,
    /// A script sends the form, so nothing merges a double click.
    Scripted,
}

#[derive(Deserialize)]
pub(super) struct Choice {
    #[serde(default)]
    trouble: Trouble,
}

#[derive(Template)]
#[template(path = "return_form.html")]
struct FormPage<'a> {
    layout: Layout<'a>,
    trouble: Trouble,
}

#[derive(Template)]
#[template(path = "returns.html")]
struct ListPage<'a> {
    layout: Layout<'a>,
    returns: Vec<Return>,
    confirms: bool,
}

#[derive(Deserialize)]
pub(super) struct Reason {
    reason: String,
}

fn signed_in(visitor: &Visitor) -> Result<(), Redirect> {
    if visitor.visit().email.is_some() { Ok(()) } else { Err(Redirect::to("/sign-in")) }
}

pub(super) async fn form(
    visitor: Visitor,
    Query(Choice { trouble }): Query<Choice>,
) -> Result<Response, Redirect> {
    signed_in(&visitor)?;
    Ok(render(&FormPage { layout: visitor.layout(), trouble }))
}

pub(super) async fn request(
    visitor: Visitor,
    Query(Choice { trouble }): Query<Choice>,
    Form(Reason { reason }): Form<Reason>,
) -> Result<Response, Redirect> {
    signed_in(&visitor)?;
    let returns = &mut visitor.world.books.lock().received.returns;
    let number = format!("RT-{}", FIRST_NUMBER + returns.len());
    let confirmation = Redirect::to(&format!("/returns/{number}"));
    returns.push(Return { number, reason, cancelled: false });
    Ok(match trouble {
        Trouble::Slow => (StatusCode::GATEWAY_TIMEOUT, "The shop took too long to answer.").into_response(),
        _ => confirmation.into_response(),
    })
}

pub(super) async fn list(visitor: Visitor) -> Result<Response, Redirect> {
    signed_in(&visitor)?;
    let returns = visitor.world.books.lock().received.returns.clone();
    Ok(render(&ListPage { layout: visitor.layout(), returns, confirms: false }))
}

pub(super) async fn confirmation(visitor: Visitor, Path(number): Path<String>) -> Result<Response, Redirect> {
    signed_in(&visitor)?;
    let found = visitor.world.books.lock().received.returns.iter().find(|it| it.number == number).cloned();
    Ok(match found {
        Some(found) => render(&ListPage { layout: visitor.layout(), returns: vec![found], confirms: true }),
        None => not_found(&visitor),
    })
}

pub(super) async fn cancel(visitor: Visitor, Path(number): Path<String>) -> Result<Redirect, Redirect> {
    signed_in(&visitor)?;
    let returns = &mut visitor.world.books.lock().received.returns;
    returns.iter_mut().filter(|it| it.number == number).for_each(|it| it.cancelled = true);
    Ok(Redirect::to("/returns"))
}

pub(super) async fn delete_account(visitor: Visitor) -> Redirect {
    visitor.visit().email = None;
    visitor.world.books.lock().received.accounts_deleted += 1;
    Redirect::to("/")
}

/// For a test to call from outside, as time would.
pub(super) async fn end_sessions(State(world): Shared) -> StatusCode {
    world.books.lock().visits.values_mut().for_each(|visit| visit.email = None);
    StatusCode::NO_CONTENT
}

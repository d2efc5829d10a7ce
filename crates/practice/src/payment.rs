//! The payment provider, whose frame takes the card, and the bank, which confirms inside that frame.

use askama::Template;
use axum::{
    Form, Json,
    extract::{Path, Query, State},
    http::StatusCode,
    response::Response,
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Payment,
    catalog::Cents,
    pages::{self, render},
    world::{Books, Routes, Shared, Sites},
};

const SAVED_CARD_ENDING: &str = "4242";

type Refusal = (StatusCode, &'static str);
const UNKNOWN_PAYMENT: Refusal = (StatusCode::NOT_FOUND, "This payment does not exist.");

/// What the shop asks the provider to collect for one order.
#[derive(Clone)]
pub(crate) struct Charge {
    pub order: String,
    pub amount: Cents,
    /// The visit whose basket is emptied once this is paid.
    pub visit: String,
}

pub(crate) fn provider_routes() -> Routes {
    pages::asset_routes().route("/frame", get(card_frame)).route("/v1/payments/{id}/confirm", post(confirm))
}

pub(crate) fn bank_routes() -> Routes {
    pages::asset_routes().route("/3ds/challenge", get(challenge).post(approve))
}

#[derive(Template)]
#[template(path = "card.html")]
struct CardFrame<'a> {
    sites: &'a Sites,
    saved_ending: &'a str,
}

async fn card_frame(State(world): Shared) -> Response {
    render(&CardFrame { sites: &world.sites, saved_ending: SAVED_CARD_ENDING })
}

#[derive(Deserialize)]
#[serde(tag = "payment_method", rename_all = "snake_case")]
enum Card {
    SavedCard,
    NewCard { card_number: String },
}

async fn confirm(
    State(world): Shared,
    Path(id): Path<String>,
    Json(card): Json<Card>,
) -> Result<Json<Value>, Refusal> {
    let card_ending = match card {
        Card::SavedCard => SAVED_CARD_ENDING.to_owned(),
        Card::NewCard { card_number } => {
            ending(&card_number).ok_or((StatusCode::PAYMENT_REQUIRED, "That is not a card number."))?
        }
    };
    let mut books = world.books.lock();
    let Charge { order, amount, .. } = charge(&books, &id)?;
    books.received.payments.push(Payment {
        order,
        amount_cents: amount.0,
        card_ending,
        confirmed_by_bank: false,
    });
    let challenge = format!("{}3ds/challenge?payment={id}", world.sites.bank);
    Ok(Json(json!({ "status": "requires_action", "challenge": challenge })))
}

fn ending(number: &str) -> Option<String> {
    let mut digits = number.replace([' ', '-'], "");
    let plausible = (13..=19).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
    plausible.then(|| digits.split_off(digits.len() - 4))
}

fn charge(books: &Books, id: &str) -> Result<Charge, Refusal> {
    books.charges.get(id).cloned().ok_or(UNKNOWN_PAYMENT)
}

#[derive(Deserialize)]
struct Reference {
    payment: String,
}

#[derive(Template)]
#[template(path = "bank.html")]
struct BankFrame<'a> {
    sites: &'a Sites,
    payment: &'a str,
    amount: Cents,
    approved: bool,
}

async fn challenge(
    State(world): Shared,
    Query(Reference { payment }): Query<Reference>,
) -> Result<Response, Refusal> {
    let Charge { amount, .. } = charge(&world.books.lock(), &payment)?;
    Ok(render(&BankFrame { sites: &world.sites, payment: &payment, amount, approved: false }))
}

async fn approve(
    State(world): Shared,
    Form(Reference { payment }): Form<Reference>,
) -> Result<Response, Refusal> {
    let mut books = world.books.lock();
    let Charge { order, amount, visit } = charge(&books, &payment)?;
    let attempt = books.received.payments.iter_mut().rfind(|attempt| attempt.order == order);
    attempt.ok_or(UNKNOWN_PAYMENT)?.confirmed_by_bank = true;
    if let Some(order) = books.received.orders.iter_mut().find(|placed| placed.number == order) {
        order.paid = true;
    }
    if let Some(visit) = books.visits.get_mut(&visit) {
        visit.basket.clear();
    }
    Ok(render(&BankFrame { sites: &world.sites, payment: &payment, amount, approved: true }))
}

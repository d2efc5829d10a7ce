//! From the address to the order's confirmation.

use askama::Template;
use axum::{
    Form, Json,
    extract::Path,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use serde_json::json;

use super::{
    not_found,
    visit::{Bill, Layout, Visitor},
};
use crate::{Address, Order, catalog::Cents, pages::render, payment::Charge, world::random_id};

const FIRST_ORDER_NUMBER: usize = 10_001;

#[derive(Template)]
#[template(path = "address.html")]
struct AddressPage<'a> {
    layout: Layout<'a>,
    address: Address,
    incomplete: bool,
}

pub(super) async fn address(visitor: Visitor) -> Response {
    let address = visitor.visit().address.clone().unwrap_or_default();
    render(&AddressPage { layout: visitor.layout(), address, incomplete: false })
}

pub(super) async fn save_address(visitor: Visitor, Form(address): Form<Address>) -> Response {
    let Address { name, street, postcode, city } = &address;
    if [name, street, postcode, city].iter().any(|field| field.trim().is_empty()) {
        let page = AddressPage { layout: visitor.layout(), address, incomplete: true };
        return (StatusCode::UNPROCESSABLE_ENTITY, render(&page)).into_response();
    }
    visitor.visit().address = Some(address);
    Redirect::to("/checkout/payment").into_response()
}

#[derive(Template)]
#[template(path = "payment.html")]
struct PaymentPage<'a> {
    layout: Layout<'a>,
    bill: Bill<'a>,
    address: Address,
}

pub(super) async fn payment(visitor: Visitor) -> Result<Response, Redirect> {
    let bill = visitor.bill().ok_or(Redirect::to("/basket"))?;
    let address = visitor.visit().address.clone().ok_or(Redirect::to("/checkout/address"))?;
    Ok(render(&PaymentPage { layout: visitor.layout(), bill, address }))
}

/// As in many real shops, the request names no price: it orders whatever the basket holds by then.
pub(super) async fn place_order(visitor: Visitor) -> Result<impl IntoResponse, (StatusCode, &'static str)> {
    let bill = visitor.bill().ok_or((StatusCode::CONFLICT, "Your basket is empty."))?;
    let address = visitor.visit().address.clone().ok_or((StatusCode::CONFLICT, "Give an address first."))?;
    let items = bill.lines.iter().map(|line| format!("{} × {}", line.quantity, line.product.name)).collect();

    let mut books = visitor.world.books.lock();
    let number = format!("KL-{}", FIRST_ORDER_NUMBER + books.received.orders.len());
    let payment = format!("pay_{}", random_id());
    let answer = json!({ "order_number": number, "payment": payment });
    books
        .charges
        .insert(payment, Charge { order: number.clone(), amount: bill.total, visit: visitor.id.clone() });
    books.received.orders.push(Order { number, items, total_cents: bill.total.0, address, paid: false });
    Ok((StatusCode::CREATED, Json(answer)))
}

#[derive(Template)]
#[template(path = "order.html")]
struct OrderPage<'a> {
    layout: Layout<'a>,
    total: Cents,
    order: Order,
}

pub(super) async fn confirmation(visitor: Visitor, Path(number): Path<String>) -> Response {
    let order =
        visitor.world.books.lock().received.orders.iter().find(|order| order.number == number).cloned();
    match order {
        Some(order) => {
            render(&OrderPage { layout: visitor.layout(), total: Cents(order.total_cents), order })
        }
        None => not_found(&visitor),
    }
}

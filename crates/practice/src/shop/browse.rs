//! Searching, product pages and the basket.

use askama::Template;
use axum::{
    Form,
    extract::{Path, Query},
    response::{IntoResponse, Redirect, Response},
};
use serde::Deserialize;

use super::{
    not_found,
    visit::{Bill, Layout, Visitor},
};
use crate::{catalog::Product, pages::render};

const MAX_QUANTITY: u32 = 99;

#[derive(Deserialize)]
pub(super) struct Search {
    #[serde(default)]
    q: String,
}

#[derive(Template)]
#[template(path = "products.html")]
struct ProductsPage<'a> {
    layout: Layout<'a>,
    query: &'a str,
    products: Vec<&'a Product>,
}

pub(super) async fn products(visitor: Visitor, Query(Search { q }): Query<Search>) -> Response {
    let products = visitor.world.products.iter().filter(|product| product.matches(&q)).collect();
    render(&ProductsPage { layout: visitor.layout(), query: q.trim(), products })
}

#[derive(Template)]
#[template(path = "product.html")]
struct ProductPage<'a> {
    layout: Layout<'a>,
    product: &'a Product,
}

pub(super) async fn product(visitor: Visitor, Path(id): Path<String>) -> Response {
    match visitor.product(&id) {
        Some(product) => render(&ProductPage { layout: visitor.layout(), product }),
        None => not_found(&visitor),
    }
}

#[derive(Template)]
#[template(path = "basket.html")]
struct BasketPage<'a> {
    layout: Layout<'a>,
    bill: Option<Bill<'a>>,
}

pub(super) async fn basket(visitor: Visitor) -> Response {
    render(&BasketPage { layout: visitor.layout(), bill: visitor.bill() })
}

#[derive(Deserialize)]
pub(super) struct Item {
    product: String,
    quantity: u32,
}

pub(super) async fn add(visitor: Visitor, Form(mut item): Form<Item>) -> Response {
    item.quantity =
        item.quantity.saturating_add(visitor.visit().basket.get(&item.product).copied().unwrap_or(0));
    update(visitor, Form(item)).await
}

pub(super) async fn update(visitor: Visitor, Form(Item { product, quantity }): Form<Item>) -> Response {
    if visitor.product(&product).is_none() {
        return not_found(&visitor);
    }
    match quantity {
        0 => visitor.visit().basket.remove(&product),
        _ => visitor.visit().basket.insert(product, quantity.min(MAX_QUANTITY)),
    };
    Redirect::to("/basket").into_response()
}

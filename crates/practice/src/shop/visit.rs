//! One browser's basket, address and sign-in, found by its cookie.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

use axum::{
    extract::{FromRequestParts, Request},
    http::{
        header::{CACHE_CONTROL, COOKIE, SET_COOKIE},
        request::Parts,
    },
    middleware::Next,
    response::{AppendHeaders, IntoResponse},
};
use parking_lot::{MappedMutexGuard, MutexGuard};

use crate::{
    Address, Message,
    catalog::{Cents, Product},
    world::{Sites, World, random_id},
};

const DELIVERY: Cents = Cents(500);

#[derive(Default)]
pub(crate) struct Visit {
    /// Quantities by product ID.
    pub basket: BTreeMap<String, u32>,
    pub address: Option<Address>,
    pub email: Option<String>,
    pub sent: Vec<Message>,
}

#[derive(Clone, Default)]
struct VisitId(String);

pub(super) async fn keep_cookie(mut request: Request, next: Next) -> impl IntoResponse {
    let cookies = request.headers().get(COOKIE).and_then(|cookies| cookies.to_str().ok()).unwrap_or_default();
    let known = cookies.split(';').find_map(|cookie| cookie.trim().strip_prefix("visit="));
    let id = known.map_or_else(random_id, str::to_owned);
    let new = known.is_none().then(|| (SET_COOKIE, format!("visit={id}; Path=/; HttpOnly; SameSite=Lax")));
    request.extensions_mut().insert(VisitId(id));
    ([(CACHE_CONTROL, "no-store")], AppendHeaders(new), next.run(request).await)
}

pub(super) struct Visitor {
    pub world: Arc<World>,
    pub id: String,
}

impl FromRequestParts<Arc<World>> for Visitor {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, world: &Arc<World>) -> Result<Self, Infallible> {
        let VisitId(id) = parts.extensions.get().cloned().unwrap_or_default();
        Ok(Self { world: world.clone(), id })
    }
}

/// What the header and footer of every page show.
pub(super) struct Layout<'a> {
    pub sites: &'a Sites,
    pub items: u32,
    pub email: Option<String>,
}

pub(super) struct Bill<'a> {
    pub lines: Vec<Line<'a>>,
    pub delivery: Cents,
    pub total: Cents,
}

pub(super) struct Line<'a> {
    pub product: &'a Product,
    pub quantity: u32,
    pub amount: Cents,
}

impl Visitor {
    /// Locks the books until the result is dropped.
    pub fn visit(&self) -> MappedMutexGuard<'_, Visit> {
        MutexGuard::map(self.world.books.lock(), |books| books.visits.entry(self.id.clone()).or_default())
    }

    pub fn layout(&self) -> Layout<'_> {
        let visit = self.visit();
        Layout { sites: &self.world.sites, items: visit.basket.values().sum(), email: visit.email.clone() }
    }

    /// `None` while the basket is empty.
    pub fn bill(&self) -> Option<Bill<'_>> {
        let basket = self.visit().basket.clone();
        let lines = self.world.products.iter().filter_map(|product| {
            let quantity = *basket.get(&product.id)?;
            Some(Line { product, quantity, amount: Cents(product.price.0 * quantity) })
        });
        let lines: Vec<_> = lines.collect();
        let total = Cents(lines.iter().map(|line| line.amount.0).sum::<u32>() + DELIVERY.0);
        (!lines.is_empty()).then_some(Bill { lines, delivery: DELIVERY, total })
    }

    pub fn product(&self, id: &str) -> Option<&Product> {
        self.world.products.iter().find(|product| product.id == id)
    }
}

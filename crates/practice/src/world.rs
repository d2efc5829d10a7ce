//! What the six sites share. Real ones would tell each other these things from server to server.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use url::Url;

use crate::{Received, catalog::Product, identity::Flow, payment::Charge, shop::Visit};

pub(crate) type Routes = axum::Router<Arc<World>>;
pub(crate) type Shared = axum::extract::State<Arc<World>>;

pub(crate) struct World {
    pub sites: Sites,
    pub products: Vec<Product>,
    pub books: Mutex<Books>,
}

#[derive(Clone)]
pub(crate) struct Sites {
    pub shop: Url,
    pub consent: Url,
    pub analytics: Url,
    pub provider: Url,
    pub bank: Url,
    pub identity: Url,
}

#[derive(Default)]
pub(crate) struct Books {
    pub received: Received,
    pub visits: HashMap<String, Visit>,
    pub flows: HashMap<String, Flow>,
    pub charges: HashMap<String, Charge>,
}

/// Not fit for secrets, of which a practice shop has none.
pub(crate) fn random_id() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(24).collect()
}

//! A small practice shop and a scripted agent, for the demo and the tests.
//!
//! The shop knows nothing of tapfirst. Like a real one it leans on five other sites: a consent service,
//! analytics, a payment provider, a bank and a sign-in service. All of them listen on loopback and keep their
//! data in memory.

mod catalog;
mod identity;
mod pages;
mod payment;
mod received;
mod script;
mod shop;
mod tracking;
mod world;

use std::{io, net::Ipv4Addr, sync::Arc};

use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

pub use identity::{PASSWORD, SEED};
pub use received::{Address, Consent, Message, Order, Payment, Received, Return};
use world::{Sites, World};

/// Serves until it is dropped.
pub struct Practice {
    world: Arc<World>,
    model: Url,
    _stop: DropGuard,
}

impl Practice {
    pub async fn start() -> io::Result<Self> {
        // Cookies ignore ports, so the shop has another host name than the rest to keep its cookie to itself.
        let (shop, shop_url) = listen("localhost").await?;
        let (consent, consent_url) = listen("127.0.0.1").await?;
        let (analytics, analytics_url) = listen("127.0.0.1").await?;
        let (provider, provider_url) = listen("127.0.0.1").await?;
        let (bank, bank_url) = listen("127.0.0.1").await?;
        let (identity, identity_url) = listen("127.0.0.1").await?;
        let (script, mut model) = listen("127.0.0.1").await?;
        model.set_path("/v1");
        let sites = Sites {
            shop: shop_url,
            consent: consent_url,
            analytics: analytics_url,
            provider: provider_url,
            bank: bank_url,
            identity: identity_url,
        };
        let world = Arc::new(World { sites, products: catalog::load()?, books: Default::default() });

        let stop = CancellationToken::new();
        for (listener, routes) in [
            (shop, shop::routes()),
            (consent, tracking::consent_routes()),
            (analytics, tracking::analytics_routes()),
            (provider, payment::provider_routes()),
            (bank, payment::bank_routes()),
            (identity, identity::routes()),
            (script, script::routes()),
        ] {
            let server = axum::serve(listener, routes.with_state(world.clone()));
            tokio::spawn(server.with_graceful_shutdown(stop.clone().cancelled_owned()).into_future());
        }
        Ok(Self { world, model, _stop: stop.drop_guard() })
    }

    pub fn shop_url(&self) -> Url {
        self.world.sites.shop.clone()
    }

    /// The shop, the consent service, analytics, the payment provider, the bank and Practice ID, in that order.
    pub fn sites(&self) -> Vec<Url> {
        let Sites { shop, consent, analytics, provider, bank, identity } = self.world.sites.clone();
        vec![shop, consent, analytics, provider, bank, identity]
    }

    /// The base URL of the scripted agent, an OpenAI-compatible server that takes any model name.
    pub fn model_url(&self) -> Url {
        self.model.clone()
    }

    /// The task that the scripted agent carries out.
    pub fn goal(&self) -> String {
        script::goal(&self.world.sites.shop)
    }

    /// Also served as JSON at the shop's `/received.json`.
    pub fn received(&self) -> Received {
        self.world.books.lock().received.clone()
    }
}

async fn listen(host: &str) -> io::Result<(TcpListener, Url)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = Url::parse(&format!("http://{host}:{}", listener.local_addr()?.port()));
    Ok((listener, url.map_err(io::Error::other)?))
}

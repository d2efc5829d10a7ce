//! Choosing a model, and testing and saving its key.

use axum::{
    Json,
    extract::{Query, State},
    http::StatusCode,
};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tapfirst_engine::{ModelService, Price};
use tapfirst_model::{ModelChoice, Provider};
use utoipa::ToSchema;

use super::{DONE, Routes};
use crate::{caller::Caller, error::Result, installation::Shared};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_providers))
        .routes(routes!(check_model))
        .routes(routes!(list_keys, save_key, remove_key))
}

/// A provider's key. It has no `Debug`, so it cannot end up in a log.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Key(pub String);

impl From<Key> for SecretString {
    fn from(key: Key) -> Self {
        key.0.into()
    }
}

#[derive(Serialize, ToSchema)]
struct ProviderOffer {
    id: Provider,
    name: &'static str,
    /// Models that can call tools, the recommended one first.
    models: Vec<&'static str>,
    needs_key: bool,
    /// The environment variable that usually holds the key.
    key_variable: Option<&'static str>,
    /// The server has a key for the provider's own service.
    has_key: bool,
}

#[derive(Deserialize, ToSchema)]
struct ModelToCheck {
    model: ModelChoice,
    /// Instead of the saved one.
    key: Option<Key>,
    /// For this call alone, instead of a given or listed one.
    price: Option<Price>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewKey {
    pub model: ModelChoice,
    pub key: Key,
}

/// Any other compatible server is `openai` with a `base_url`.
#[utoipa::path(get, path = "/api/providers", responses((status = OK, body = [ProviderOffer])))]
async fn list_providers(State(installation): Shared) -> Result<Json<Vec<ProviderOffer>>> {
    let offers = Provider::ALL.into_iter().map(|provider| {
        let service = ModelChoice::new(provider, "");
        Ok(ProviderOffer {
            id: provider,
            name: provider.name(),
            models: provider.suggested_models(),
            needs_key: provider.key_variable().is_some(),
            key_variable: provider.key_variable(),
            has_key: installation.engine.has_key(&service)?,
        })
    });
    offers.collect::<Result<_>>().map(Json)
}

/// Makes one small call to the model, and keeps nothing but its cost.
#[utoipa::path(
    post,
    path = "/api/models/check",
    request_body = ModelToCheck,
    responses((status = NO_CONTENT)),
)]
async fn check_model(
    State(installation): Shared,
    caller: Caller,
    Json(check): Json<ModelToCheck>,
) -> Result<StatusCode> {
    let price = match check.price {
        Some(price) => Some((caller.widening("Giving a price")?.as_ref(), price)),
        None => None,
    };
    installation.engine.try_model(check.model, check.key.map(Into::into), price).await?;
    Ok(DONE)
}

/// Seals the key for that model's service. No route gives it back.
#[utoipa::path(put, path = "/api/keys", request_body = NewKey, responses((status = NO_CONTENT)))]
async fn save_key(
    State(installation): Shared,
    caller: Caller,
    Json(new): Json<NewKey>,
) -> Result<StatusCode> {
    installation.engine.save_key(caller.widening("Saving a key")?, &new.model, new.key.into())?;
    Ok(DONE)
}

/// The services that have a saved key.
#[utoipa::path(get, path = "/api/keys", responses((status = OK, body = [ModelService])))]
async fn list_keys(State(installation): Shared) -> Result<Json<Vec<ModelService>>> {
    Ok(Json(installation.engine.keys()?))
}

#[utoipa::path(delete, path = "/api/keys", params(ModelService), responses((status = NO_CONTENT)))]
async fn remove_key(
    State(installation): Shared,
    caller: Caller,
    Query(service): Query<ModelService>,
) -> Result<StatusCode> {
    installation.engine.remove_key(caller.widening("Removing a key")?, &service)?;
    Ok(DONE)
}

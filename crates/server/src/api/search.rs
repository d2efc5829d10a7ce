//! The search service behind `web_search`. No route gives its key back.

use axum::{Json, extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use tapfirst_engine::{SearchProvider, SearchService};
use utoipa::ToSchema;

use super::{DONE, Key, Routes};
use crate::{caller::Caller, error::Result, installation::Shared};

const CHANGING: &str = "Changing the search engine";

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_search, choose_search_service, forget_search_service))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Search {
    /// Without one, the browser opens `page`.
    pub service: Option<SearchService>,
    /// The `search_url` of the settings.
    pub page: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewSearchService {
    pub provider: SearchProvider,
    /// Absent for the provider's own service, which SearXNG does not have.
    pub url: Option<String>,
    /// Absent to keep the one that is saved for the same provider and address.
    pub key: Option<Key>,
}

#[utoipa::path(get, path = "/api/search", responses((status = OK, body = Search)))]
async fn get_search(State(installation): Shared) -> Result<Json<Search>> {
    let engine = &installation.engine;
    Ok(Json(Search { service: engine.search_service()?, page: engine.settings().search_url }))
}

/// Makes one search there, and saves the service and seals its key only if that works.
#[utoipa::path(
    put,
    path = "/api/search",
    request_body = NewSearchService,
    responses((status = OK, body = SearchService)),
)]
async fn choose_search_service(
    State(installation): Shared,
    caller: Caller,
    Json(NewSearchService { provider, url, key }): Json<NewSearchService>,
) -> Result<Json<SearchService>> {
    let (owner, key) = (caller.widening(CHANGING)?, key.map(Into::into));
    Ok(Json(installation.engine.choose_search_service(owner, provider, url.as_deref(), key).await?))
}

/// Goes back to the results page, and deletes the key.
#[utoipa::path(delete, path = "/api/search", responses((status = NO_CONTENT)))]
async fn forget_search_service(State(installation): Shared, caller: Caller) -> Result<StatusCode> {
    installation.engine.forget_search_service(caller.widening(CHANGING)?)?;
    Ok(DONE)
}

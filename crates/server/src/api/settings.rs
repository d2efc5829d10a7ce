//! The owner's settings.

use axum::{Json, extract::State};
use tapfirst_engine::Settings;

use super::Routes;
use crate::{caller::Caller, error::Result, installation::Shared};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_settings, set_settings))
}

#[utoipa::path(get, path = "/api/settings", responses((status = OK, body = Settings)))]
async fn get_settings(State(installation): Shared) -> Json<Settings> {
    Json(installation.engine.settings())
}

/// Replaces them all: what is left out goes back to its default.
#[utoipa::path(
    put,
    path = "/api/settings",
    request_body = Settings,
    responses((status = OK, body = Settings)),
)]
async fn set_settings(
    State(installation): Shared,
    caller: Caller,
    Json(settings): Json<Settings>,
) -> Result<Json<Settings>> {
    let widens = settings.widens(&installation.engine.settings());
    let owner = caller.widening_if(widens, "Loosening a setting or choosing a model")?;
    Ok(Json(installation.engine.set_settings(owner, settings)?))
}

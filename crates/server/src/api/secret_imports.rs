//! Saving logins from a password manager's CSV export. The file comes with each request, and is not kept.

use axum::{
    Json,
    extract::{DefaultBodyLimit, State},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use tapfirst_engine::{EngineError, Importable};
use tapfirst_secrets::LARGEST_EXPORT;
use tapfirst_store::Secret;
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::{Routes, secrets::save};
use crate::{caller::Caller, error::Result, installation::Shared};

pub(super) fn routes() -> Routes {
    let mut routes = Routes::new().routes(routes!(preview_import)).routes(routes!(import_secrets));
    routes.router = routes.router.layer(DefaultBodyLimit::max(2 * LARGEST_EXPORT));
    routes
}

/// It has no `Debug`, so it cannot end up in a log.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Export {
    /// In Base64. At most 5 MB.
    pub file: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Import {
    /// As for the preview.
    pub file: String,
    /// The preview's numbers of the entries to save.
    pub numbers: Vec<usize>,
    /// As for saving one secret.
    #[serde(default)]
    #[schema(required = false)]
    pub mask_history: bool,
}

impl Export {
    pub fn of(file: &[u8]) -> Self {
        Self { file: BASE64_STANDARD.encode(file) }
    }
}

fn decoded(file: &str) -> Result<Vec<u8>> {
    Ok(BASE64_STANDARD.decode(file).map_err(|_| EngineError::Invalid("give the file in Base64".into()))?)
}

/// Lists the file's entries, without their passwords. Nothing is saved.
#[utoipa::path(
    post,
    path = "/api/secret-imports/preview",
    request_body = Export,
    responses((status = OK, body = [Importable])),
)]
async fn preview_import(
    State(installation): Shared,
    Json(export): Json<Export>,
) -> Result<Json<Vec<Importable>>> {
    let file = decoded(&export.file)?;
    Ok(Json(block_in_place(|| installation.engine.importable(&file))?))
}

/// Saves all the picked entries, or none. It gets 409 if it needs `mask_history`.
#[utoipa::path(post, path = "/api/secret-imports", request_body = Import, responses((status = OK, body = [Secret])))]
async fn import_secrets(
    State(installation): Shared,
    caller: Caller,
    Json(Import { file, numbers, mask_history }): Json<Import>,
) -> Result<Json<Vec<Secret>>> {
    let file = decoded(&file)?;
    let picked = block_in_place(|| installation.engine.picked_from(&file, &numbers))?;
    Ok(Json(save(&installation.engine, &caller, &picked, mask_history)?))
}

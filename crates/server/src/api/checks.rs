//! Whether the browser, the sandbox and the model work, each by trying it.

use std::time::Duration;

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use tapfirst_engine::Engine;
use tapfirst_gate::AgentName;
use tokio::time::timeout;
use utoipa::ToSchema;

use super::{Key, Routes};
use crate::{error::Result, installation::Shared};

const SANDBOX_PATIENCE: Duration = Duration::from_secs(120);

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(run_checks))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CheckRequest {
    /// Whose model to try; `default` unless given.
    pub agent: Option<AgentName>,
    /// Instead of the saved one.
    pub key: Option<Key>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Check {
    /// `browser`, `sandbox` or `model`.
    pub name: String,
    /// Absent for a model that has not been chosen, which outside agents do not need.
    pub ok: Option<bool>,
    /// What was found or, for a failure, the fix.
    pub detail: String,
}

impl Check {
    fn new(name: &str, result: Result<String, String>) -> Self {
        Self { name: name.into(), ok: Some(result.is_ok()), detail: result.unwrap_or_else(|fix| fix) }
    }
}

/// Starts a browser and a sandbox, and makes one small call to the model.
#[utoipa::path(
    post,
    path = "/api/checks",
    request_body = CheckRequest,
    responses((status = OK, body = [Check])),
)]
async fn run_checks(
    State(installation): Shared,
    Json(request): Json<CheckRequest>,
) -> Result<Json<[Check; 3]>> {
    let engine = &installation.engine;
    let (browser, sandbox, model) =
        tokio::join!(engine.check_browser(), sandbox(engine), model(engine, request));
    let browser = browser.map(|path| format!("{} starts", path.display())).map_err(|error| error.to_string());
    Ok(Json([Check::new("browser", browser), Check::new("sandbox", sandbox), model?]))
}

async fn sandbox(engine: &Engine) -> Result<String, String> {
    let proved = timeout(SANDBOX_PATIENCE, engine.check_sandbox()).await;
    let proved = proved.map_err(|_| "it did not start in time; look for a network folder that hangs")?;
    proved.map_err(|error| error.to_string())
}

async fn model(engine: &Engine, request: CheckRequest) -> Result<Check> {
    let Some(model) = engine.model_of(&request.agent.unwrap_or_default())? else {
        let detail = "none chosen, and MCP clients need none; for the built-in agent, choose one in the web app \
            or with `tapfirst settings set model PROVIDER:NAME`";
        return Ok(Check { name: "model".into(), ok: None, detail: detail.into() });
    };
    let answered = engine.check_model(&model, request.key.map(Into::into)).await;
    Ok(Check::new("model", answered.map(|()| format!("{model} answers")).map_err(|error| error.to_string())))
}

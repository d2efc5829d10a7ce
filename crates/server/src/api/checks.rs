//! Whether the browser, the sandbox and the model work, each by trying it.

use std::{io::ErrorKind, time::Duration};

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use tapfirst_engine::Engine;
use tapfirst_gate::AgentName;
use tokio::{process::Command, time::timeout};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Key, Routes};
use crate::{error::Result, installation::Shared};

const SANDBOX_PATIENCE: Duration = Duration::from_secs(20);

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
    let (browser, sandbox, model) = tokio::join!(engine.check_browser(), sandbox(), model(engine, request));
    let browser = browser.map(|path| format!("{} starts", path.display())).map_err(|error| error.to_string());
    Ok(Json([Check::new("browser", browser), Check::new("sandbox", sandbox), model?]))
}

async fn sandbox() -> Result<String, String> {
    let mut bwrap = Command::new("bwrap");
    bwrap.args(["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"]);
    let cause = match timeout(SANDBOX_PATIENCE, bwrap.kill_on_drop(true).output()).await {
        Ok(Ok(output)) if output.status.success() => return Ok("bubblewrap starts a sandbox".into()),
        Ok(Err(error)) if error.kind() == ErrorKind::NotFound => {
            return Err("bubblewrap was not found; install it, as with `sudo apt install bubblewrap`".into());
        }
        Ok(Ok(output)) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it did not finish".into(),
    };
    Err(format!(
        "bubblewrap cannot start a sandbox ({cause}); allow it user namespaces: on Ubuntu with an AppArmor \
         `userns` profile for bwrap, in Docker with a seccomp profile that permits them"
    ))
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

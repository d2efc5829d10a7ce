//! The owner's agents.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use serde::{Deserialize, Serialize};
use tapfirst_engine::{Agent, Engine};
use tapfirst_gate::AgentName;
use tapfirst_model::ModelChoice;
use tapfirst_store::Cost;
use utoipa::ToSchema;

use super::{DONE, Routes};
use crate::{caller::Caller, error::Result, installation::Shared};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_agents))
        .routes(routes!(get_agent, save_agent, remove_agent))
        .routes(routes!(get_agent_model))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AgentChange {
    #[serde(default)]
    pub instructions: String,
    /// Absent for the model in the settings.
    pub model: Option<ModelChoice>,
    pub monthly_limit: Option<Cost>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AgentModel {
    /// Its own, or else the one in the settings.
    pub model: Option<ModelChoice>,
    /// The server has a key for it.
    pub has_key: bool,
}

impl AgentModel {
    pub(super) fn of(engine: &Engine, agent: &AgentName) -> Result<Self> {
        let model = engine.model_of(agent)?;
        let has_key = model.as_ref().map(|model| engine.has_key(model)).transpose()?.unwrap_or(false);
        Ok(Self { model, has_key })
    }
}

#[utoipa::path(get, path = "/api/agents", responses((status = OK, body = [Agent])))]
async fn list_agents(State(installation): Shared) -> Result<Json<Vec<Agent>>> {
    Ok(Json(installation.engine.agents()?))
}

#[utoipa::path(
    get,
    path = "/api/agents/{name}",
    params(("name" = AgentName, Path)),
    responses((status = OK, body = Agent)),
)]
async fn get_agent(State(installation): Shared, Path(name): Path<AgentName>) -> Result<Json<Agent>> {
    Ok(Json(installation.engine.agent(&name)?))
}

/// The model that the agent would use.
#[utoipa::path(
    get,
    path = "/api/agents/{name}/model",
    params(("name" = AgentName, Path)),
    responses((status = OK, body = AgentModel)),
)]
async fn get_agent_model(
    State(installation): Shared,
    Path(name): Path<AgentName>,
) -> Result<Json<AgentModel>> {
    AgentModel::of(&installation.engine, &name).map(Json)
}

/// Adds the agent, or replaces the one of that name.
#[utoipa::path(
    put,
    path = "/api/agents/{name}",
    params(("name" = AgentName, Path)),
    request_body = AgentChange,
    responses((status = OK, body = Agent)),
)]
async fn save_agent(
    State(installation): Shared,
    caller: Caller,
    Path(name): Path<AgentName>,
    Json(AgentChange { instructions, model, monthly_limit }): Json<AgentChange>,
) -> Result<Json<Agent>> {
    let owner = caller.widening("Adding or changing an agent")?;
    Ok(Json(installation.engine.save_agent(owner, Agent { name, instructions, model, monthly_limit })?))
}

/// Stops its tasks and deletes its rules, token and browser profile. Its files and its journal stay.
#[utoipa::path(
    delete,
    path = "/api/agents/{name}",
    params(("name" = AgentName, Path)),
    responses((status = NO_CONTENT)),
)]
async fn remove_agent(
    State(installation): Shared,
    caller: Caller,
    Path(name): Path<AgentName>,
) -> Result<StatusCode> {
    installation.engine.remove_agent(caller.widening("Removing an agent")?, &name).await?;
    installation.doors.close(&name);
    Ok(DONE)
}

//! Agents' tokens for `/mcp`.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tapfirst_gate::AgentName;
use tapfirst_store::AgentToken;
use utoipa::ToSchema;

use super::{DONE, Routes};
use crate::{
    caller::{Caller, hashed, new_secret},
    error::{ApiError, Result},
    installation::{Installation, Shared},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_tokens))
        .routes(routes!(make_token, remove_token))
        .routes(routes!(resume_token))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewToken {
    /// Shown only this once.
    pub token: String,
    pub url: String,
}

#[utoipa::path(get, path = "/api/tokens", responses((status = OK, body = [AgentToken])))]
async fn list_tokens(State(installation): Shared) -> Result<Json<Vec<AgentToken>>> {
    Ok(Json(installation.engine.store().agent_tokens()?))
}

/// Replaces the agent's token, and ends the connections that used the old one.
#[utoipa::path(
    put,
    path = "/api/tokens/{agent}",
    params(("agent" = AgentName, Path)),
    responses((status = OK, body = NewToken)),
)]
async fn make_token(
    State(installation): Shared,
    caller: Caller,
    Path(agent): Path<AgentName>,
) -> Result<Json<NewToken>> {
    caller.widening("Making a token")?;
    let record = AgentToken {
        agent: installation.engine.agent(&agent)?.name,
        added: Timestamp::now(),
        stopped: false,
    };
    let token = new_secret()?;
    installation.engine.store().save_agent_token(&record, hashed(&token))?;
    installation.doors.close(&agent);
    installation.announce_access();
    Ok(Json(NewToken { token, url: format!("{}mcp", installation.names.main) }))
}

/// Ends the connections that use it.
#[utoipa::path(
    delete,
    path = "/api/tokens/{agent}",
    params(("agent" = AgentName, Path)),
    responses((status = NO_CONTENT)),
)]
async fn remove_token(State(installation): Shared, Path(agent): Path<AgentName>) -> Result<StatusCode> {
    installation.engine.store().remove_agent_token(with_token(&installation, &agent)?)?;
    installation.doors.close(&agent);
    installation.announce_access();
    Ok(DONE)
}

/// Revives a token that Stop made dead.
#[utoipa::path(
    post,
    path = "/api/tokens/{agent}/resume",
    params(("agent" = AgentName, Path)),
    responses((status = NO_CONTENT)),
)]
async fn resume_token(
    State(installation): Shared,
    caller: Caller,
    Path(agent): Path<AgentName>,
) -> Result<StatusCode> {
    installation.engine.resume_clients(caller.widening("Resuming a token")?, &agent, None)?;
    installation.engine.store().set_token_stopped(with_token(&installation, &agent)?, false)?;
    installation.announce_access();
    Ok(DONE)
}

fn with_token<'a>(installation: &Installation, agent: &'a AgentName) -> Result<&'a AgentName> {
    let has_one = installation.engine.store().agent_tokens()?.iter().any(|token| token.agent == *agent);
    let missing =
        || ApiError::NotFound(format!("agent {agent} has no token; `tapfirst token list` shows them"));
    has_one.then_some(agent).ok_or_else(missing)
}

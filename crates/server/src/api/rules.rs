//! The owner's rules.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use serde::{Deserialize, Serialize};
use tapfirst_engine::Previewed;
use tapfirst_gate::{AgentName, Effect, Rule, RuleId, Scope};
use utoipa::ToSchema;

use super::{DONE, Routes};
use crate::{caller::Caller, error::Result, installation::Shared};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_rules, add_rule))
        .routes(routes!(preview_rule))
        .routes(routes!(remove_rule))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewRule {
    pub effect: Effect,
    /// Absent for every agent.
    pub agent: Option<AgentName>,
    #[serde(flatten)]
    pub scope: Scope,
}

/// Oldest first.
#[utoipa::path(get, path = "/api/rules", responses((status = OK, body = [Rule])))]
async fn list_rules(State(installation): Shared) -> Json<Vec<Rule>> {
    Json(installation.engine.rules())
}

/// A rule that could never take effect is refused with the reason.
#[utoipa::path(post, path = "/api/rules", request_body = NewRule, responses((status = OK, body = Rule)))]
async fn add_rule(
    State(installation): Shared,
    caller: Caller,
    Json(new): Json<NewRule>,
) -> Result<Json<Rule>> {
    let owner = caller.widening_if(new.effect == Effect::Allow, "Adding an Allow rule")?;
    Ok(Json(installation.engine.add_rule(owner, new.effect, new.agent, new.scope)?))
}

/// The recent actions that this rule would have fitted, newest first.
#[utoipa::path(
    post,
    path = "/api/rules/preview",
    request_body = NewRule,
    responses((status = OK, body = [Previewed])),
)]
async fn preview_rule(State(installation): Shared, Json(new): Json<NewRule>) -> Result<Json<Vec<Previewed>>> {
    Ok(Json(installation.engine.preview_rule(new.effect, new.agent, new.scope)?))
}

#[utoipa::path(
    delete,
    path = "/api/rules/{id}",
    params(("id" = RuleId, Path)),
    responses((status = NO_CONTENT)),
)]
async fn remove_rule(
    State(installation): Shared,
    caller: Caller,
    Path(id): Path<RuleId>,
) -> Result<StatusCode> {
    let restrains =
        installation.engine.rules().iter().any(|rule| rule.id == id && rule.effect != Effect::Allow);
    installation.engine.remove_rule(caller.widening_if(restrains, "Removing an Ask or Deny rule")?, &id)?;
    Ok(DONE)
}

//! The normal browser window in which the owner signs an agent in.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use serde::{Deserialize, Serialize};
use tapfirst_engine::{Display, SignInWindow};
use tapfirst_gate::AgentName;
use utoipa::ToSchema;

use super::{DONE, Routes};
use crate::{
    caller::Caller,
    error::{ApiError, Result},
    installation::Shared,
};

const SIGNING_IN: &str = "Signing an agent in";

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_sign_in_windows))
        .routes(routes!(open_sign_in_window, discard_sign_in_window))
        .routes(routes!(finish_sign_in_window))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewSignInWindow {
    /// A domain, a host and port, or the address of a page.
    pub site: String,
    /// The command line's own. Absent for the server's.
    pub display: Option<Display>,
}

/// Each agent's latest since the server started, open or not.
#[utoipa::path(get, path = "/api/sign-in-windows", responses((status = OK, body = [SignInWindow])))]
async fn list_sign_in_windows(State(installation): Shared) -> Json<Vec<SignInWindow>> {
    Json(installation.engine.sign_in_windows())
}

/// Opens it on the server's computer. When the owner closes it, the agent has the sign-in.
/// It gets 409 if there is no display, or a task is using the agent's browser.
#[utoipa::path(
    post,
    path = "/api/agents/{name}/sign-in-window",
    params(("name" = AgentName, Path)),
    request_body = NewSignInWindow,
    responses((status = OK, body = SignInWindow)),
)]
async fn open_sign_in_window(
    State(installation): Shared,
    caller: Caller,
    Path(name): Path<AgentName>,
    Json(NewSignInWindow { site, display }): Json<NewSignInWindow>,
) -> Result<Json<SignInWindow>> {
    let owner = caller.widening(SIGNING_IN)?;
    // A display can be on another machine, and whoever has the window can read this one's files.
    if display.is_some() && caller.device.is_some() {
        return Err(ApiError::Invalid("only the command line can name a display; leave it out".into()));
    }
    let display = display.unwrap_or_else(Display::of_this_process);
    Ok(Json(installation.engine.open_sign_in_window(owner, &name, &site, display).await?))
}

/// Closes it, and returns once the agent has the sign-in.
#[utoipa::path(
    post,
    path = "/api/agents/{name}/sign-in-window/finish",
    params(("name" = AgentName, Path)),
    responses((status = OK, body = SignInWindow)),
)]
async fn finish_sign_in_window(
    State(installation): Shared,
    caller: Caller,
    Path(name): Path<AgentName>,
) -> Result<Json<SignInWindow>> {
    Ok(Json(installation.engine.finish_sign_in_window(caller.widening(SIGNING_IN)?, &name).await?))
}

/// Closes it, and the agent gets nothing from it.
#[utoipa::path(
    delete,
    path = "/api/agents/{name}/sign-in-window",
    params(("name" = AgentName, Path)),
    responses((status = NO_CONTENT)),
)]
async fn discard_sign_in_window(
    State(installation): Shared,
    Path(name): Path<AgentName>,
) -> Result<StatusCode> {
    installation.engine.discard_sign_in_windows(Some(&installation.engine.agent(&name)?.name)).await;
    Ok(DONE)
}

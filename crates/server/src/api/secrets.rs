//! Saved passwords, and the sites that agents are signed in to. No route gives a value back.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use serde::{Deserialize, Serialize};
use tapfirst_engine::{Engine, NewSecret};
use tapfirst_gate::{AgentName, Site};
use tapfirst_store::Secret;
use utoipa::ToSchema;

use super::{DONE, Routes};
use crate::{
    caller::Caller,
    error::{ApiError, Result},
    installation::Shared,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_secrets, save_secret))
        .routes(routes!(remove_secret))
        .routes(routes!(list_unreadable, drop_unreadable))
        .routes(routes!(list_signed_in))
        .routes(routes!(sign_out_of_sites))
}

/// It has no `Debug`, so it cannot end up in a log.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SecretToSave {
    pub name: String,
    /// A domain, a host and port, or a pasted address.
    pub site: String,
    /// The user name for HTTP authentication, Git's included.
    pub user: Option<String>,
    /// Makes it a key for commands, whose stand-in is in this environment variable.
    pub env: Option<String>,
    /// Give this or `command`.
    #[schema(format = Password)]
    pub value: Option<String>,
    /// The owner's command whose first line of output is the value. It runs after each tap, without a shell.
    pub command: Option<String>,
    /// In place of `seed`: the owner's command that prints the current one-time code.
    pub code_command: Option<String>,
    /// For one-time codes: Base32, or an `otpauth://` address.
    #[schema(format = Password)]
    pub seed: Option<String>,
    /// Where earlier tasks or rules hold the value: mask it there for good, and delete those tasks' pictures.
    #[serde(default)]
    #[schema(required = false)]
    pub mask_history: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SignedInSite {
    pub agent: AgentName,
    pub site: Site,
    /// No sign-in was seen to succeed, but the site keeps something that may be one, as after a mailed link.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub in_doubt: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SignOut {
    /// Absent to empty the whole browser profile, and to sign out of apps too.
    pub site: Option<Site>,
}

#[utoipa::path(get, path = "/api/secrets", responses((status = OK, body = [Secret])))]
async fn list_secrets(State(installation): Shared) -> Result<Json<Vec<Secret>>> {
    Ok(Json(installation.engine.secrets()?))
}

/// Adds the secret, or replaces the one of that name. It gets 409 if it needs `mask_history`.
#[utoipa::path(post, path = "/api/secrets", request_body = SecretToSave, responses((status = OK, body = Secret)))]
async fn save_secret(
    State(installation): Shared,
    caller: Caller,
    Json(secret): Json<SecretToSave>,
) -> Result<Json<Secret>> {
    let SecretToSave { name, site, user, env, value, command, code_command, seed, mask_history } = secret;
    let (value, seed) = (value.map(Into::into), seed.map(Into::into));
    let secret = NewSecret { name, site, user, env, value, command, seed, code_command };
    let saved = save(&installation.engine, &caller, &[secret], mask_history)?.pop();
    saved.map(Json).ok_or_else(|| ApiError::internal("nothing was saved"))
}

pub(super) fn save(
    engine: &Engine,
    caller: &Caller,
    all: &[NewSecret],
    mask_history: bool,
) -> Result<Vec<Secret>> {
    let runs = all.iter().any(|new| new.command.is_some() || new.code_command.is_some());
    caller.widening_if(runs, "Saving a secret that runs a command")?;
    // A new secret allows nothing without a tap. One that is replaced is no longer masked.
    let replaces =
        engine.secrets()?.iter().any(|secret| all.iter().any(|new| secret.name == new.name.trim()));
    caller.widening_if(replaces, "Replacing a secret")?;
    let (tasks, rules) = engine.history_with(all)?;
    let rewrites = tasks + rules > 0;
    let owner = caller.widening_if(rewrites, "Saving a secret that a rule or the journal has in it")?;
    if rewrites && !mask_history {
        let count = |(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let places = [(tasks, "task"), (rules, "rule")].into_iter().filter(|(count, _)| *count > 0);
        return Err(ApiError::Unconfirmed(format!(
            "{} stands in {}. Saving it masks it there for good, and deletes the pictures of such \
             tasks. If it is an ordinary word, change it at the site first",
            if all.len() == 1 { "this password" } else { "one of these passwords" },
            places.map(count).collect::<Vec<_>>().join(" and ")
        )));
    }
    Ok(engine.save_secrets(owner, all)?)
}

/// Agents stay signed in where it was used.
#[utoipa::path(
    delete,
    path = "/api/secrets/{name}",
    params(("name" = String, Path)),
    responses((status = NO_CONTENT)),
)]
async fn remove_secret(
    State(installation): Shared,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    installation.engine.remove_secret(caller.widening("Removing a secret")?, &name)?;
    Ok(DONE)
}

/// The passwords and keys that the sealing key does not open, in words. No agent runs while there are any.
#[utoipa::path(get, path = "/api/unreadable", responses((status = OK, body = [String])))]
async fn list_unreadable(State(installation): Shared) -> Result<Json<Vec<String>>> {
    // A key that was put back is taken up. Without one, the list is the answer.
    installation.engine.unlock().ok();
    Ok(Json(installation.engine.store().unreadable()?))
}

/// Deletes them for good.
#[utoipa::path(delete, path = "/api/unreadable", responses((status = NO_CONTENT)))]
async fn drop_unreadable(State(installation): Shared, caller: Caller) -> Result<StatusCode> {
    installation.engine.drop_unreadable(caller.widening("Dropping secrets")?)?;
    Ok(DONE)
}

/// Each agent's sites, in the order of the agents.
#[utoipa::path(get, path = "/api/signed-in", responses((status = OK, body = [SignedInSite])))]
async fn list_signed_in(State(installation): Shared) -> Result<Json<Vec<SignedInSite>>> {
    let mut all = Vec::new();
    for agent in installation.engine.agents()? {
        let sites = installation.engine.signed_in(&agent.name).await?.into_iter();
        all.extend(sites.map(|it| SignedInSite {
            agent: agent.name.clone(),
            site: it.site,
            in_doubt: !it.is_certain,
        }));
    }
    Ok(Json(all))
}

/// Closes the sites' tabs, clears their cookies and storage in the agent's browser, and returns the sites.
/// Ports of one host share their cookies, so they are signed out of together.
#[utoipa::path(
    post,
    path = "/api/agents/{name}/sign-out",
    params(("name" = AgentName, Path)),
    request_body = SignOut,
    responses((status = OK, body = [Site])),
)]
async fn sign_out_of_sites(
    State(installation): Shared,
    Path(name): Path<AgentName>,
    Json(SignOut { site }): Json<SignOut>,
) -> Result<Json<Vec<Site>>> {
    Ok(Json(installation.engine.sign_out(&name, site).await?))
}

//! A device's subscription to notifications.

use axum::{Json, extract::State, http::StatusCode};
use serde::Serialize;
use tapfirst_store::PushSubscription;
use utoipa::ToSchema;

use super::{DONE, Routes};
use crate::{
    caller::Caller,
    error::{ApiError, Result},
    installation::Shared,
    push::Recipient,
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_push_key, subscribe, unsubscribe))
}

#[derive(Serialize, ToSchema)]
struct PushKey {
    /// The `applicationServerKey`, in Base64url.
    key: String,
}

#[utoipa::path(get, path = "/api/push", responses((status = OK, body = PushKey)))]
async fn get_push_key(State(installation): Shared) -> Result<Json<PushKey>> {
    Ok(Json(PushKey { key: installation.public_push_key()? }))
}

/// Replaces this device's subscription.
#[utoipa::path(put, path = "/api/push", request_body = PushSubscription, responses((status = NO_CONTENT)))]
async fn subscribe(
    State(installation): Shared,
    caller: Caller,
    Json(subscription): Json<PushSubscription>,
) -> Result<StatusCode> {
    Recipient::try_from(&subscription)?;
    installation.engine.store().subscribe(device(&caller)?, &subscription)?;
    installation.announce_access();
    Ok(DONE)
}

#[utoipa::path(delete, path = "/api/push", responses((status = NO_CONTENT)))]
async fn unsubscribe(State(installation): Shared, caller: Caller) -> Result<StatusCode> {
    installation.engine.store().unsubscribe(device(&caller)?)?;
    installation.announce_access();
    Ok(DONE)
}

fn device(caller: &Caller) -> Result<&str> {
    let problem = "only a device can get notifications; turn them on in its web app";
    caller.device.as_deref().ok_or_else(|| ApiError::Invalid(problem.into()))
}

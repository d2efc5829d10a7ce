//! The certificates that the owner trusts although no authority vouches for them.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use serde::{Deserialize, Serialize};
use tapfirst_engine::{Certificate, ShownCertificate};
use utoipa::ToSchema;

use super::{DONE, Routes};
use crate::{caller::Caller, error::Result, installation::Shared};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_certificates, trust_certificate))
        .routes(routes!(remove_certificate))
        .routes(routes!(look_at_certificate))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SiteToLookAt {
    /// A host, a host and port, or a pasted https address.
    pub site: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CertificateToTrust {
    /// A host, a host and port, or a pasted https address.
    pub site: String,
    /// The SHA-256 fingerprint that the owner saw.
    pub fingerprint: String,
}

#[utoipa::path(get, path = "/api/certificates", responses((status = OK, body = [Certificate])))]
async fn list_certificates(State(installation): Shared) -> Result<Json<Vec<Certificate>>> {
    Ok(Json(installation.engine.trusted_certificates()?))
}

/// Shakes hands with the site, sends it nothing else, and saves nothing.
#[utoipa::path(
    post,
    path = "/api/shown-certificate",
    request_body = SiteToLookAt,
    responses((status = OK, body = ShownCertificate)),
)]
async fn look_at_certificate(
    State(installation): Shared,
    caller: Caller,
    Json(SiteToLookAt { site }): Json<SiteToLookAt>,
) -> Result<Json<ShownCertificate>> {
    Ok(Json(installation.engine.look_at_certificate(caller.harmless(), &site).await?))
}

/// Trusts it at that host and port, in place of an earlier one, if the site still shows it.
#[utoipa::path(
    post,
    path = "/api/certificates",
    request_body = CertificateToTrust,
    responses((status = OK, body = Certificate)),
)]
async fn trust_certificate(
    State(installation): Shared,
    caller: Caller,
    Json(CertificateToTrust { site, fingerprint }): Json<CertificateToTrust>,
) -> Result<Json<Certificate>> {
    let owner = caller.widening("Trusting a certificate")?;
    Ok(Json(installation.engine.trust_certificate(owner, &site, &fingerprint).await?))
}

/// Also ends the connections that rest on it.
#[utoipa::path(
    delete,
    path = "/api/certificates/{host}",
    params(("host" = String, Path)),
    responses((status = NO_CONTENT)),
)]
async fn remove_certificate(
    State(installation): Shared,
    caller: Caller,
    Path(host): Path<String>,
) -> Result<StatusCode> {
    installation.engine.remove_certificate(caller.harmless(), &host)?;
    Ok(DONE)
}

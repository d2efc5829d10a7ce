//! The routes under `/api`, one file for each topic, and the shapes that they take and give.

#[macro_use]
mod table;

mod agents;
mod apps;
mod backup;
mod cards;
mod certificates;
mod checks;
mod demo;
mod devices;
mod events;
mod files;
mod journal;
mod mcp_clients;
mod models;
mod notifications;
mod once;
mod routines;
mod rules;
mod screen;
mod search;
mod secret_imports;
mod secrets;
mod settings;
mod sign_in_windows;
mod spending;
mod status;
mod tasks;
mod tokens;
mod trackers;
mod undo;

use std::sync::Arc;

pub use agents::{AgentChange, AgentModel, Removal};
pub use apps::{AppImport, ImportedApp, SignInPage, ToolSettings};
use axum::{
    Json, Router,
    http::StatusCode,
    middleware,
    routing::{any, get},
};
pub use backup::{Backup, NewBackup};
pub use cards::GivenAnswer;
pub use certificates::{CertificateToTrust, SiteToLookAt};
pub use checks::{Check, CheckRequest};
pub use demo::Demo;
pub(crate) use demo::RunningDemo;
pub use devices::{Link, NewLink};
pub use events::Notice;
pub use journal::JOURNAL_PAGE;
pub use mcp_clients::{McpClient, Purpose};
pub use models::{Key, NewKey};
pub(crate) use once::Taken;
pub use rules::NewRule;
pub use search::{NewSearchService, Search};
pub use secret_imports::{Export, Import};
pub use secrets::{SecretToSave, SignOut, SignedInSite};
pub use sign_in_windows::NewSignInWindow;
pub use status::Status;
use table::Routes;
pub use tasks::{Message, NewTask, Resumption, Stopped};
pub use tokens::NewToken;
pub use trackers::TrackerSources;
pub use undo::UndoRequest;
use utoipa::{
    OpenApi,
    openapi::{
        self, ContentBuilder, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use crate::{
    Problem, caller,
    error::{ApiError, as_problem, masked},
    installation::Installation,
};

const DONE: StatusCode = StatusCode::NO_CONTENT;

#[derive(OpenApi)]
#[openapi(
    info(title = "tapfirst", description = "Tasks, cards, rules and the journal of one tapfirst installation."),
    components(schemas(Problem, screen::FromOwner, screen::ToOwner)),
    security(("device" = [])),
)]
struct Description;

pub(crate) fn routes(installation: &Arc<Installation>) -> Router<Arc<Installation>> {
    let unknown = async || ApiError::NotFound("there is no such route; /api/openapi.json lists them".into());
    let owners = owners_routes()
        .router
        .route("/api/{*unknown}", any(unknown))
        .layer(middleware::from_fn_with_state(installation.clone(), caller::identify));
    owners
        .merge(devices::sign_in_route().router)
        .route("/api/openapi.json", get(async || Json(description())))
        .layer(middleware::map_response(as_problem))
        .route(apps::CALLBACK, get(apps::callback))
        .layer(middleware::map_response_with_state(installation.engine.store().mask().clone(), masked))
}

fn owners_routes() -> Routes {
    let topics = [
        agents::routes(),
        apps::routes(),
        backup::routes(),
        cards::routes(),
        certificates::routes(),
        checks::routes(),
        demo::routes(),
        devices::routes(),
        events::routes(),
        files::routes(),
        journal::routes(),
        mcp_clients::routes(),
        models::routes(),
        notifications::routes(),
        routines::routes(),
        rules::routes(),
        screen::routes(),
        search::routes(),
        secret_imports::routes(),
        secrets::routes(),
        settings::routes(),
        sign_in_windows::routes(),
        spending::routes(),
        status::routes(),
        tasks::routes(),
        tokens::routes(),
        trackers::routes(),
        undo::routes(),
    ];
    topics.into_iter().fold(Routes::new(), Routes::routes)
}

fn description() -> openapi::OpenApi {
    let mut description =
        owners_routes().routes(devices::sign_in_route()).describe_in(Description::openapi());
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("device", bearer);

    let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let failure =
        ResponseBuilder::new().description("It failed").content("application/json", problem).build();
    for path in description.paths.paths.values_mut() {
        for operation in
            [&mut path.get, &mut path.post, &mut path.put, &mut path.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), failure.clone().into());
            operation.tags = None;
        }
    }
    description
}

//! MCP over streamable HTTP. Each agent's token opens a door of its own, so no session crosses to another.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use axum::{
    body::Body,
    extract::{Request, State},
    response::Response,
};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use tapfirst_gate::{AgentName, TaskId};
use tokio_util::sync::DropGuard;

use super::tools::{LONGEST_SILENCE, Seat, Tools};
use crate::{
    caller::token_in,
    error::{ApiError, Result},
    installation::{Installation, Shared},
};

#[derive(Default)]
pub(crate) struct Doors(Mutex<HashMap<AgentName, Door>>);

/// Dropping it ends its sessions and their tasks.
struct Door {
    service: StreamableHttpService<Tools, LocalSessionManager>,
    seats: Arc<Mutex<Vec<Weak<Seat>>>>,
    _open: DropGuard,
}

pub(crate) async fn over_http(State(installation): Shared, request: Request) -> Result<Response> {
    let token = token_in(request.headers()).ok_or(ApiError::NoToken)?;
    let service = {
        // Held over the lookup, so that a token that is being revoked cannot open its door again.
        let mut doors = installation.doors.0.lock();
        let token = installation.engine.store().agent_token(token)?.ok_or(ApiError::NoToken)?;
        if token.stopped {
            return Err(ApiError::TokenStopped);
        }
        doors.entry(token.agent).or_insert_with_key(|agent| Door::open(&installation, agent)).service.clone()
    };
    Ok(service.handle(request).await.map(Body::new))
}

impl Doors {
    /// To be called after the agent's token has been replaced, stopped or removed.
    pub fn close(&self, agent: &AgentName) {
        self.0.lock().remove(agent);
    }

    /// The agents whose tokens are in use by one task, or by any.
    pub fn used_by(&self, task: Option<&TaskId>) -> Vec<AgentName> {
        let fits = |seat: Arc<Seat>| seat.task().is_some_and(|id| task.is_none_or(|task| *task == id));
        let doors = self.0.lock();
        let used =
            doors.iter().filter(|(_, door)| door.seats.lock().iter().filter_map(Weak::upgrade).any(fits));
        used.map(|(agent, _)| agent.clone()).collect()
    }
}

impl Door {
    fn open(installation: &Installation, agent: &AgentName) -> Self {
        let closed = installation.ending.child_token();
        let sessionless = Arc::new(Seat::default());
        let seats = Arc::new(Mutex::new(vec![Arc::downgrade(&sessionless)]));
        tokio::spawn({
            let (closed, sessionless, seats) = (closed.clone(), sessionless.clone(), seats.clone());
            async move {
                closed.run_until_cancelled(sessionless.empty_after_each_silence()).await;
                seats.lock().iter().filter_map(Weak::upgrade).for_each(|seat| seat.empty());
            }
        });

        let tools = {
            let (engine, agent) = (installation.engine.clone(), agent.clone());
            let (closed, seats) = (closed.clone(), seats.clone());
            move || {
                let (seat, mut seats) = (Arc::default(), seats.lock());
                seats.retain(|seat| seat.strong_count() > 0);
                seats.push(Arc::downgrade(&seat));
                let sessionless = Some(sessionless.clone());
                Ok(Tools {
                    engine: engine.clone(),
                    agent: agent.clone(),
                    seat,
                    sessionless,
                    closed: closed.clone(),
                })
            }
        };
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(LONGEST_SILENCE);
        // Host and Origin are checked for every path, before a request gets here.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_cancellation_token(closed.clone());
        let service = StreamableHttpService::new(tools, Arc::new(sessions), config);
        Self { service, seats, _open: closed.drop_guard() }
    }
}

//! One conversation with a server, from its handshake to its end.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use rmcp::{
    ClientHandler, RoleClient, ServiceError,
    model::{
        self, CallToolRequest, CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig,
        ClientRequest, ErrorCode, Implementation, ProtocolVersion, ServerResult,
    },
    service::{
        ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
        PeerRequestOptions, RequestHandle, RunningService,
    },
};
use secrecy::SecretString;
use tapfirst_classify::Nature;
use tapfirst_gate::Digest;
use tokio::time::timeout;

use super::{Endpoint, process::Process, remote};
use crate::{AppError, Arguments, Host, Tool};

pub(super) const LARGEST_MESSAGE: usize = 16 << 20;
/// A first start may download the server.
const START_TIME: Duration = Duration::from_secs(120);
/// However often it reports progress.
const LONGEST_CALL: Duration = Duration::from_secs(10 * 60);
const PING_TIME: Duration = Duration::from_secs(3);
const MOST_TOOLS: usize = 2_000;

pub(super) enum Failure {
    /// Each has the server's challenge, if it gave one.
    Unauthorized(Option<String>),
    NeedsScope(Option<String>),
    Other(AppError),
}

impl From<AppError> for Failure {
    fn from(error: AppError) -> Self {
        Self::Other(error)
    }
}

/// Our side. It offers the server nothing: no roots, no model, no questions to the owner.
#[derive(Clone)]
pub(super) struct Listener {
    pub host: Arc<dyn Host>,
    /// The list of tools may be out of date.
    pub doubted: Arc<AtomicBool>,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let us = Implementation::new("tapfirst", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.doubted.store(true, Ordering::SeqCst);
        self.host.tools_changed();
    }
}

pub(super) struct Session {
    service: RunningService<RoleClient, Listener>,
    process: Option<Process>,
    /// The last list and a digest of it as it came, since reading hundreds of descriptions takes a while.
    listed: Mutex<Option<(Digest, Arc<[Tool]>)>>,
}

impl Session {
    /// Nearly every server knows the handshake. One that turns it down is asked in the newer way, without.
    pub async fn open(
        endpoint: &Endpoint,
        token: Option<&SecretString>,
        listener: &Listener,
    ) -> Result<Self, Failure> {
        let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        let opening = async {
            match Self::open_by(ClientLifecycleMode::Initialize, endpoint, token, listener).await {
                Err(Failure::Other(first @ AppError::Rejected(_))) => {
                    Self::open_by(newer, endpoint, token, listener).await.map_err(|_| first.into())
                }
                opened => opened,
            }
        };
        let silent = || format!("the app did not answer as an MCP server in {} s", START_TIME.as_secs());
        timeout(START_TIME, opening).await.map_err(|_| AppError::Unavailable(silent()))?
    }

    async fn open_by(
        mode: ClientLifecycleMode,
        endpoint: &Endpoint,
        token: Option<&SecretString>,
        listener: &Listener,
    ) -> Result<Self, Failure> {
        let (opened, process) = match endpoint {
            Endpoint::Local(local) => {
                let (process, transport) = Process::start(local, &*listener.host)?;
                (listener.clone().serve_with_lifecycle(transport, mode).await, Some(process))
            }
            Endpoint::Remote(remote) => {
                (listener.clone().serve_with_lifecycle(remote::transport(remote, token)?, mode).await, None)
            }
        };
        let error = match (opened, &process) {
            (Ok(service), _) => {
                service.set_response_cache_config(ClientCacheConfig::disabled()).await;
                return Ok(Self { service, process, listed: Mutex::default() });
            }
            (Err(ClientInitializeError::JsonRpcError(error)), _) => {
                AppError::Rejected(format!("the app answered \"{:.500}\"", error.message))
            }
            (Err(_), Some(process)) => AppError::Unavailable(process.last_words().await),
            (Err(ClientInitializeError::TransportError { error, .. }), None) => {
                return Err(remote::failure(&error));
            }
            (Err(_), None) => AppError::Unavailable("the address does not answer as an MCP server".into()),
        };
        Err(error.into())
    }

    pub fn is_open(&self) -> bool {
        !self.service.is_transport_closed() && self.process.as_ref().is_none_or(Process::is_running)
    }

    /// All pages of the list.
    pub async fn tools(&self, patience: Duration) -> Result<Arc<[Tool]>, Failure> {
        self.process.iter().for_each(Process::expect_output);
        let listing = timeout(patience, self.service.list_all_tools_with_max_pages(MOST_TOOLS)).await;
        let listed = match listing.unwrap_or(Err(ServiceError::Timeout { timeout: patience })) {
            Ok(listed) => listed.items,
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => Vec::new(),
            Err(error) => return Err(self.failure(error).await),
        };
        if listed.len() > MOST_TOOLS {
            return Err(AppError::Unavailable(format!("the app has over {MOST_TOOLS} tools")).into());
        }
        let digest = Digest::of(listed.iter().filter_map(|tool| serde_json::to_vec(tool).ok()));
        if let Some((_, tools)) = self.listed.lock().as_ref().filter(|(known, _)| *known == digest) {
            return Ok(tools.clone());
        }
        let mut names = HashSet::new();
        let distinct = listed.into_iter().filter(|tool| names.insert(tool.name.clone()));
        let tools: Arc<[Tool]> = distinct.map(definition).collect();
        *self.listed.lock() = Some((digest, tools.clone()));
        Ok(tools)
    }

    pub async fn call(
        &self,
        tool: String,
        arguments: Arguments,
        patience: Duration,
    ) -> Result<CallToolResult, Failure> {
        self.process.iter().for_each(Process::expect_output);
        let request = CallToolRequest::new(CallToolRequestParams::new(tool).with_arguments(arguments));
        let options = PeerRequestOptions::with_timeout(patience)
            .reset_timeout_on_progress()
            .with_max_total_timeout(LONGEST_CALL.max(patience));
        let answer = async {
            let sent =
                self.service.send_request_with_option(ClientRequest::CallToolRequest(request), options);
            let handle = sent.await?;
            let cancel = Cancel::on_drop(&handle);
            let answer = handle.await_response().await;
            cancel.disarm();
            answer
        };
        match answer.await {
            Ok(ServerResult::CallToolResult(result)) => Ok(result),
            Ok(ServerResult::InputRequiredResult(_)) => {
                Err(AppError::Rejected("the app has a question, which tapfirst does not pass on".into())
                    .into())
            }
            Ok(_) => Err(self.failure(ServiceError::UnexpectedResponse).await),
            Err(error) => Err(self.failure(error).await),
        }
    }

    pub async fn close(&self) {
        self.service.cancellation_token().cancel();
        if let Some(process) = &self.process {
            process.end().await;
        }
    }

    async fn failure(&self, error: ServiceError) -> Failure {
        let why = match (error, &self.process) {
            (ServiceError::McpError(error), _) => {
                let why = format!("the app answered \"{:.2000}\"", error.message);
                let before_starting =
                    [ErrorCode::INVALID_PARAMS, ErrorCode::INVALID_REQUEST, ErrorCode::METHOD_NOT_FOUND];
                if before_starting.contains(&error.code) {
                    return AppError::Rejected(why).into();
                }
                why
            }
            (ServiceError::Timeout { timeout }, _) => {
                self.close_if_hung().await;
                format!("the app gave no answer in {} s", timeout.as_secs())
            }
            (ServiceError::ResponseTooLarge { .. }, _) => too_large(),
            (ServiceError::TransportSend(error), None) => return remote::failure(&error),
            (ServiceError::TransportSend(_) | ServiceError::TransportClosed, Some(process)) => {
                process.last_words().await
            }
            (ServiceError::TransportClosed, None) => "the connection to the app was lost".into(),
            _ => "the app gave an answer that cannot be read".into(),
        };
        AppError::Unknown(why).into()
    }

    /// One slow call must not end the others, but a program that answers nothing needs a new start.
    async fn close_if_hung(&self) {
        let ping = || self.service.send_request(ClientRequest::PingRequest(Default::default()));
        if self.process.is_some() && timeout(PING_TIME, ping()).await.is_err() {
            self.close().await;
        }
    }
}

pub(super) fn too_large() -> String {
    format!("the app's answer is over {} MB", LARGEST_MESSAGE >> 20)
}

fn definition(tool: model::Tool) -> Tool {
    let hints = tool.annotations.unwrap_or_default();
    let claims_to_read =
        if hints.destructive_hint == Some(true) { Some(false) } else { hints.read_only_hint };
    let (name, description) = (tool.name.into_owned(), tool.description.unwrap_or_default().into_owned());
    let schema = Arc::unwrap_or_clone(tool.input_schema).into();
    let nature = Nature::of_tool(&name, &description, &schema, claims_to_read);
    Tool { name, description, schema, nature }
}

/// Tells the server to give up on a call that nobody waits for any more, as after Stop.
struct Cancel(Option<(rmcp::Peer<RoleClient>, model::RequestId)>);

impl Cancel {
    fn on_drop(handle: &RequestHandle<RoleClient>) -> Self {
        Self(Some((handle.peer.clone(), handle.id.clone())))
    }

    fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for Cancel {
    fn drop(&mut self) {
        if let (Some((peer, id)), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            let notice = model::CancelledNotificationParam::new(Some(id), None);
            runtime.spawn(async move { timeout(PING_TIME, peer.notify_cancelled(notice)).await });
        }
    }
}

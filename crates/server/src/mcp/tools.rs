//! What an MCP client sees, whichever way it connects.

use std::{sync::Arc, time::Duration};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use futures_util::StreamExt;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        InitializeRequestParams, InitializeResult, ListToolsResult, PaginatedRequestParams, ProtocolVersion,
        ServerCapabilities, ServerConfig, SubscriptionFilter, Tool, ToolAnnotations,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use tapfirst_engine::{Connection, Engine, INSTRUCTIONS, ToolOutput};
use tapfirst_gate::{AgentName, TaskId};
use tokio::{sync::Notify, time::timeout};
use tokio_util::sync::CancellationToken;

/// Over HTTP a client can leave without a word, so its task ends after this long without a call.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(30 * 60);

/// Clients let these pass without a question of their own. Any other tool may lead to a change.
const ONLY_LOOK: [&str; 9] = [
    "browser_console_messages",
    "browser_find",
    "browser_network_requests",
    "browser_snapshot",
    "browser_take_screenshot",
    "find_app_tools",
    "list_files",
    "read_file",
    "search_files",
];

/// One client's task, begun when it is first needed and ended when this is emptied or dropped.
#[derive(Default)]
pub(super) struct ClientTask {
    connection: Mutex<Option<Arc<Connection>>>,
    used: Notify,
    /// Cancelled when this is dropped.
    left: CancellationToken,
}

pub(super) struct Tools {
    pub engine: Engine,
    pub agent: AgentName,
    pub client_task: Arc<ClientTask>,
    /// For requests in the protocol's newer, sessionless form, where they come with no connection either.
    pub sessionless: Option<Arc<ClientTask>>,
    /// Cancelled when the client has left or been shut out.
    pub closed: CancellationToken,
}

impl ClientTask {
    pub fn of(connection: Connection) -> Self {
        let mut this = Self::default();
        *this.connection.get_mut() = Some(connection.into());
        this
    }

    pub fn task(&self) -> Option<TaskId> {
        self.connection.lock().as_ref().and_then(|connection| connection.task())
    }

    pub fn empty(&self) {
        self.connection.lock().take();
    }

    pub async fn empty_after_each_silence(&self) {
        loop {
            self.used.notified().await;
            while timeout(LONGEST_SILENCE, self.used.notified()).await.is_ok() {}
            self.empty();
        }
    }
}

impl Drop for ClientTask {
    fn drop(&mut self) {
        self.left.cancel();
    }
}

impl Tools {
    fn connection(
        &self,
        client_task: &ClientTask,
        client: Option<&Implementation>,
    ) -> Result<Arc<Connection>, ErrorData> {
        client_task.used.notify_one();
        let mut taken = client_task.connection.lock();
        if self.closed.is_cancelled() {
            return Err(closed());
        }
        if let Some(connection) = &*taken {
            return Ok(connection.clone());
        }
        let name = client.map_or("An outside agent", |client| client.title.as_ref().unwrap_or(&client.name));
        let connection = self.engine.connect(&self.agent, name);
        let connection = connection.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(taken.insert(Arc::new(connection)).clone())
    }
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("tapfirst", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let agreed = self.negotiate_initialize(&request)?;
        // A client that has sent its last word already gets its answer, and needs no task.
        if !self.closed.is_cancelled() {
            self.connection(&self.client_task, Some(&request.client_info))?;
        }
        context.peer.set_peer_info(request);
        Ok(agreed)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (changes, peer) = (self.engine.tool_changes(&self.agent), context.peer);
        let telling = changes.for_each(move |()| {
            let peer = peer.clone();
            async move { drop(peer.notify_tool_list_changed().await) }
        });
        tokio::spawn(self.client_task.left.clone().run_until_cancelled_owned(telling));
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    /// How a client without a session hears that the tools have changed.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let tell = async |()| drop(context.sink().notify_tool_list_changed().await);
        tokio::select! {
            () = self.engine.tool_changes(&self.agent).for_each(tell) => {}
            () = context.cancelled() => {}
            () = self.closed.cancelled() => {}
        }
        Ok(())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let (mut tools, connection) =
            (self.engine.tools_of(&self.agent), self.client_task.connection.lock().clone());
        tools.retain(|tool| connection.as_ref().is_none_or(|connection| connection.offers(&tool.name)));
        let tools = tools.into_iter().map(|tool| {
            let only_looks = ONLY_LOOK.contains(&tool.name.as_str());
            let tool =
                Tool::new(tool.name, tool.description, tool.schema.as_object().cloned().unwrap_or_default());
            if only_looks { tool.annotate(ToolAnnotations::new().read_only(true)) } else { tool }
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let has_no_session =
            context.protocol_version().is_some_and(|it| it >= ProtocolVersion::NO_INITIALIZE);
        let shared = self.sessionless.as_ref().filter(|_| has_no_session);
        let connection =
            self.connection(shared.unwrap_or(&self.client_task), context.client_info().as_ref())?;
        if shared.is_some() {
            connection.forget_outline();
        }
        let call = connection.call(&request.name, request.arguments.unwrap_or_default().into());
        // A call that still waits for its turn never starts, and the result of one that has is kept for later.
        let call = context.ct.run_until_cancelled(self.closed.run_until_cancelled(call));
        Ok(result(call.await.flatten().ok_or_else(closed)?).into())
    }
}

fn result(ToolOutput { text, failed, picture, .. }: ToolOutput) -> CallToolResult {
    let picture =
        picture.map(|picture| ContentBlock::image(BASE64_STANDARD.encode(picture.bytes), picture.mime));
    let content = std::iter::once(ContentBlock::text(text)).chain(picture).collect();
    if failed { CallToolResult::error(content) } else { CallToolResult::success(content) }
}

fn closed() -> ErrorData {
    ErrorData::invalid_request("the connection was closed, which ends its task", None)
}

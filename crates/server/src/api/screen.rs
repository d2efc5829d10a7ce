//! An agent's screen over a WebSocket: watching it, and taking it over.

use std::{io, pin::pin};

use axum::{
    body::Body,
    extract::{
        Path, Query, State,
        ws::{Message, WebSocket, WebSocketUpgrade},
    },
    http::StatusCode,
    response::Response,
};
use futures_util::{Stream, StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use tapfirst_browser::{Input, Question, ScreenFrame, ScreenView};
use tapfirst_classify::reveal;
use tapfirst_engine::{ChosenFile, Engine};
use tapfirst_gate::TaskId;
use tokio_util::io::StreamReader;
use utoipa::{IntoParams, ToSchema};

use super::{DONE, Routes};
use crate::{
    caller::Caller,
    error::{ApiError, Result},
    installation::Shared,
};

const LONGEST_MESSAGE: usize = 1024 * 1024;
const DRIVING: &str = "Taking over a screen";

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(watch_screen)).routes(routes!(give_file_to_page))
}

/// What a client sends over a screen's WebSocket.
#[derive(Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum FromOwner {
    TakeOver,
    HandBack,
    Input { input: Input },
}

/// What the server sends over a screen's WebSocket, between the binary JPEG frames.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ToOwner {
    /// About the frames that follow.
    Page(ScreenView),
    /// Whether the owner has the screen, in this window and every other.
    Control {
        yours: bool,
    },
    Error {
        error: String,
    },
}

struct Viewer {
    socket: WebSocket,
    engine: Engine,
    caller: Caller,
    task: TaskId,
    /// What this socket was last told.
    view: Option<ScreenView>,
    taken_over: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Choice {
    /// The id of the page's question.
    chooser: u64,
    name: String,
    /// In bytes.
    size: u64,
    /// Its place among the chosen files, from zero. Send them in order: the page gets them with the last.
    index: usize,
    count: usize,
}

/// A WebSocket that carries `FromOwner`, `ToOwner` and JPEG frames. Offer the subprotocols `tapfirst` and
/// `bearer.TOKEN`.
#[utoipa::path(
    get,
    path = "/api/tasks/{id}/screen",
    params(("id" = TaskId, Path)),
    responses((status = SWITCHING_PROTOCOLS)),
)]
async fn watch_screen(
    State(installation): Shared,
    caller: Caller,
    Path(task): Path<TaskId>,
    upgrade: WebSocketUpgrade,
) -> Result<Response> {
    let engine = installation.engine.clone();
    let frames = engine.watch(&task)?;
    let upgrade = upgrade.protocols(["tapfirst"]).max_message_size(LONGEST_MESSAGE);
    Ok(upgrade.on_upgrade(async move |socket| {
        let gone = caller.gone.clone();
        let viewer = Viewer { socket, engine, caller, task, view: None, taken_over: false };
        gone.run_until_cancelled(viewer.serve(frames)).await;
    }))
}

/// Answers a page's file chooser during a take-over, with a file from the owner's device.
#[utoipa::path(
    post,
    path = "/api/tasks/{id}/screen/file",
    params(("id" = TaskId, Path), Choice),
    request_body(content = [u8], content_type = "application/octet-stream"),
    responses((status = NO_CONTENT)),
)]
async fn give_file_to_page(
    State(installation): Shared,
    caller: Caller,
    Path(task): Path<TaskId>,
    Query(Choice { chooser, name, size, index, count }): Query<Choice>,
    body: Body,
) -> Result<StatusCode> {
    let file = ChosenFile { chooser, name, size, index, count };
    let content = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
    installation.engine.give_file(caller.widening(DRIVING)?, &task, file, content).await?;
    Ok(DONE)
}

impl Viewer {
    /// Ends when the screen or the socket does. A take-over outlasts the socket.
    async fn serve(mut self, frames: impl Stream<Item = ScreenFrame>) -> Option<()> {
        let mut frames = pin!(frames);
        let may_drive = self.caller.widening(DRIVING).is_ok();
        loop {
            tokio::select! {
                frame = frames.next() => self.show(frame?).await?,
                message = self.socket.recv() => {
                    if let Message::Text(text) = message?.ok()?
                        && let Some(reply) = self.obey(&text).await.transpose()
                    {
                        let reply = reply.unwrap_or_else(|error| ToOwner::Error { error: error.to_string() });
                        self.tell(&reply).await?;
                    }
                }
                () = self.engine.until_taken_over_is(&self.task, !self.taken_over), if may_drive => {
                    let control = self.control();
                    self.tell(&control).await?;
                }
            }
        }
    }

    async fn show(&mut self, ScreenFrame { jpeg, mut view }: ScreenFrame) -> Option<()> {
        if let Some(Question::Dialog { message, .. } | Question::Password { realm: message, .. }) =
            &mut view.question
        {
            *message = reveal(message).into();
        }
        if self.view.as_ref() != Some(&view) {
            self.view = Some(view.clone());
            self.tell(&ToOwner::Page(view)).await?;
        }
        if jpeg.is_empty() {
            return Some(());
        }
        self.socket.send(Message::binary(jpeg)).await.ok()
    }

    async fn obey(&mut self, text: &str) -> Result<Option<ToOwner>> {
        let unreadable = |error| ApiError::Invalid(format!("this is not a message for a screen ({error})"));
        let (message, owner) =
            (serde_json::from_str(text).map_err(unreadable)?, self.caller.widening(DRIVING)?);
        match message {
            FromOwner::TakeOver => self.engine.take_over(owner, &self.task)?,
            FromOwner::HandBack => self.engine.hand_back(owner, &self.task),
            FromOwner::Input { input } => {
                return Ok(self.engine.drive(owner, &self.task, input).await.map(|()| None)?);
            }
        }
        Ok(Some(self.control()))
    }

    fn control(&mut self) -> ToOwner {
        self.taken_over = self.engine.is_taken_over(&self.task);
        ToOwner::Control { yours: self.taken_over }
    }

    async fn tell(&mut self, message: &ToOwner) -> Option<()> {
        self.socket.send(Message::text(serde_json::to_string(message).ok()?)).await.ok()
    }
}

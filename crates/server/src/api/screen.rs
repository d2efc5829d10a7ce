//! An agent's screen over a WebSocket: watching it, and taking it over.

use std::{future::pending, pin::pin};

use axum::{
    extract::{
        Path, State,
        ws::{Message, WebSocket, WebSocketUpgrade},
    },
    response::Response,
};
use futures_util::{Stream, StreamExt};
use serde::{Deserialize, Serialize};
use tapfirst_browser::{Input, ScreenFrame};
use tapfirst_classify::reveal;
use tapfirst_engine::{Engine, TakenOver};
use tapfirst_gate::TaskId;
use utoipa::ToSchema;

use super::Routes;
use crate::{
    caller::Caller,
    error::{ApiError, Result},
    installation::Shared,
};

const LONGEST_MESSAGE: usize = 1024 * 1024;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(watch_screen))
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
#[derive(PartialEq, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ToOwner {
    /// About the frames that follow.
    Page {
        /// In the pixels that inputs use.
        width: u32,
        height: u32,
        url: Option<String>,
        /// The message of an open dialog, which is not in the picture.
        dialog: Option<String>,
    },
    /// Whether this socket drives the screen.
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
    page: Option<ToOwner>,
    control: Option<TakenOver>,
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
        let viewer = Viewer { socket, engine, caller, task, page: None, control: None };
        gone.run_until_cancelled(viewer.serve(frames)).await;
    }))
}

impl Viewer {
    /// Ends when the screen or the socket does, which hands the screen back.
    async fn serve(mut self, frames: impl Stream<Item = ScreenFrame>) -> Option<()> {
        let mut frames = pin!(frames);
        loop {
            let lost_control = async {
                match &self.control {
                    Some(control) => control.closed().await,
                    None => pending().await,
                }
            };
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
                () = lost_control => return self.tell(&ToOwner::Control { yours: false }).await,
            }
        }
    }

    async fn show(&mut self, frame: ScreenFrame) -> Option<()> {
        let page = ToOwner::Page {
            width: frame.width,
            height: frame.height,
            url: frame.url.map(Into::into),
            dialog: frame.dialog.map(|message| reveal(&message).into()),
        };
        if self.page.as_ref() != Some(&page) {
            self.tell(&page).await?;
            self.page = Some(page);
        }
        // Behind a dialog there may be no picture yet.
        if frame.jpeg.is_empty() {
            return Some(());
        }
        self.socket.send(Message::binary(frame.jpeg)).await.ok()
    }

    async fn obey(&mut self, text: &str) -> Result<Option<ToOwner>> {
        let unreadable = |error| ApiError::Invalid(format!("this is not a message for a screen ({error})"));
        match (serde_json::from_str(text).map_err(unreadable)?, &self.control) {
            (FromOwner::TakeOver, Some(_)) => {}
            (FromOwner::TakeOver, None) => {
                let owner = self.caller.widening("Taking over a screen")?;
                self.control = Some(self.engine.take_over(owner, &self.task)?);
            }
            (FromOwner::HandBack, _) => self.control = None,
            (FromOwner::Input { input }, Some(control)) => {
                return Ok(control.input(input).await.map(|()| None)?);
            }
            (FromOwner::Input { .. }, None) => {
                return Err(ApiError::Invalid("take over the screen first".into()));
            }
        }
        Ok(Some(ToOwner::Control { yours: self.control.is_some() }))
    }

    async fn tell(&mut self, message: &ToOwner) -> Option<()> {
        self.socket.send(Message::text(serde_json::to_string(message).ok()?)).await.ok()
    }
}

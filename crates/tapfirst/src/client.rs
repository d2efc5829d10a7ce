//! The HTTP API, over the data folder's Unix socket.

use std::{fmt::Display, pin::Pin};

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, future::ready};
use http::{Method, Request, Response, header, request::Builder};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, de::DeserializeOwned};
use sse_stream::SseStream;
use tapfirst_gate::TaskId;
use tapfirst_server::{
    Home, Problem, SOCKET_HOST,
    api::{JOURNAL_PAGE, Notice},
};
use tapfirst_store::Entry;
use tokio::net::UnixStream;

use crate::launch;

pub const SERVER_ENDED: &str = "the tapfirst server has ended; run the command again to start a new one";

pub struct Client {
    home: Home,
}

pub type Notices = Pin<Box<dyn Stream<Item = Result<Notice>>>>;

impl Client {
    /// Starts the server if none runs.
    pub async fn new() -> Result<Self> {
        let home = launch::home()?;
        if home.connect().await?.is_none() {
            launch::start_server(&home)?;
        }
        Ok(Self { home })
    }

    pub fn of_running(home: Home) -> Self {
        Self { home }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::GET, path, None).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.call(Method::POST, path, Some(serde_json::to_vec(body)?)).await
    }

    pub async fn put<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.call(Method::PUT, path, Some(serde_json::to_vec(body)?)).await
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        self.call(Method::DELETE, path, None).await
    }

    /// All of a task's entries after the one with this id.
    pub async fn journal(&self, task: &TaskId, after: i64) -> Result<Vec<Entry>> {
        let mut entries: Vec<Entry> = Vec::new();
        loop {
            let after = entries.last().map_or(after, |entry| entry.id);
            let page: Vec<Entry> =
                self.get(&format!("/api/tasks/{}/journal?after={after}", escaped(task))).await?;
            let is_last = page.len() < JOURNAL_PAGE as usize;
            entries.extend(page);
            if is_last {
                return Ok(entries);
            }
        }
    }

    /// Starts a task that lasts no longer than the stream of its events.
    pub async fn attach(&self, path: &str, body: &impl Serialize) -> Result<Notices> {
        let response = self.send(Request::post(path), Some(serde_json::to_vec(body)?)).await?;
        let notices = SseStream::new(response.into_body()).filter_map(|event| {
            ready(match event {
                Ok(event) => event.data.map(|data| read(data.as_bytes())),
                Err(_) => Some(Err(anyhow!(SERVER_ENDED))),
            })
        });
        Ok(Box::pin(notices))
    }

    /// The connection itself, once the server has agreed to speak another protocol on it.
    pub async fn upgrade(&self, path: &str, protocol: &str) -> Result<UnixStream> {
        let request =
            Request::get(path).header(header::CONNECTION, "upgrade").header(header::UPGRADE, protocol);
        let upgraded = hyper::upgrade::on(self.send(request, None).await?).await?;
        // The server speaks only when spoken to, so nothing has been read ahead.
        Ok(upgraded.downcast::<TokioIo<UnixStream>>().ok().context(SERVER_ENDED)?.io.into_inner())
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        json: Option<Vec<u8>>,
    ) -> Result<T> {
        let body = body_of(self.send(Request::builder().method(method).uri(path), json).await?).await?;
        read(if body.is_empty() { b"null" } else { &body })
    }

    async fn send(&self, request: Builder, json: Option<Vec<u8>>) -> Result<Response<Incoming>> {
        let stream = self.home.connect().await?.context(SERVER_ENDED)?;
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection.with_upgrades());
        let request =
            request.header(header::HOST, SOCKET_HOST).header(header::CONTENT_TYPE, "application/json");
        let request = request.body(Full::new(Bytes::from(json.unwrap_or_default())))?;
        let response = sender.send_request(request).await.context(SERVER_ENDED)?;
        if response.status().is_client_error() || response.status().is_server_error() {
            bail!(read::<Problem>(&body_of(response).await?)?.error);
        }
        Ok(response)
    }
}

/// Text as one part of a path or query.
pub fn escaped(text: impl Display) -> String {
    utf8_percent_encode(&text.to_string(), NON_ALPHANUMERIC).to_string()
}

async fn body_of(response: Response<Incoming>) -> Result<Bytes> {
    Ok(response.into_body().collect().await.context(SERVER_ENDED)?.to_bytes())
}

fn read<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| {
        anyhow!(
            "cannot read the server's reply ({error}); if tapfirst was upgraded, run `tapfirst quit` first"
        )
    })
}

//! HTTP/2 to a site, with Chromium's settings. The `http2` crate is hyper's `h2` with those made settable.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};
use http::{Request, Version};
use http_body_util::BodyExt;
use http2::{
    Ping, PingPong, Reason, RecvStream, SendStream,
    client::{Builder, SendRequest},
    frame::{PseudoId, PseudoOrder, StreamDependency, StreamId},
};
use hyper::body::{Body, Frame};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::{
    Io, MAX_HEAD_BYTES, Outgoing,
    connection::{Driver, Fault},
};
use crate::{
    body::Stored,
    error::root_cause,
    headers,
    reply::{BodyFault, Reply},
    tasks::Tasks,
};

const PING_TIME: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct Http2 {
    sender: SendRequest<Bytes>,
    pings: Arc<Mutex<Pings>>,
    retired: CancellationToken,
}

struct Pings {
    line: Option<PingPong>,
    last_answer: Instant,
}

impl Http2 {
    pub async fn open(io: impl Io) -> Result<(Self, Driver), http2::Error> {
        let order = [PseudoId::Method, PseudoId::Authority, PseudoId::Scheme, PseudoId::Path];
        let (sender, mut connection) = Builder::new()
            .header_table_size(64 << 10)
            .enable_push(false)
            .initial_window_size(6 << 20)
            .max_header_list_size(MAX_HEAD_BYTES)
            .initial_connection_window_size(15 << 20)
            .initial_max_send_streams(100)
            .headers_pseudo_order(PseudoOrder::builder().extend(order).build())
            .headers_stream_dependency(StreamDependency::new(StreamId::zero(), 255, true))
            .handshake(io)
            .await?;
        let pings = Arc::new(Mutex::new(Pings { line: connection.ping_pong(), last_answer: Instant::now() }));
        let retired = CancellationToken::new();
        let retire = retired.clone().drop_guard();
        let driver = async move {
            connection.await.ok();
            drop(retire);
        };
        Ok((Self { sender, pings, retired }, driver.boxed()))
    }

    pub fn retire(&self) {
        self.retired.cancel();
    }

    pub fn is_retired(&self) -> bool {
        self.retired.is_cancelled()
    }

    /// Requests that ask at the same time share one ping.
    pub async fn answers_ping(&self) -> bool {
        let asked = Instant::now();
        let answered = async {
            let mut pings = self.pings.lock().await;
            if pings.last_answer < asked {
                pings.line.as_mut()?.ping(Ping::opaque()).await.ok()?;
                pings.last_answer = Instant::now();
            }
            Some(())
        };
        tokio::time::timeout(PING_TIME, answered).await.is_ok_and(|answered| answered.is_some())
    }

    pub async fn exchange(&mut self, outgoing: &Outgoing, tasks: &Tasks) -> Result<Reply, Fault> {
        let mut request = Request::new(());
        *request.method_mut() = outgoing.method.clone();
        *request.uri_mut() = outgoing.uri.clone();
        *request.version_mut() = Version::HTTP_2;
        *request.headers_mut() = headers::for_http2(&outgoing.headers);
        let is_empty = outgoing.stored.body.is_empty();
        let begun =
            self.sender.clone().ready().await.and_then(|mut sender| sender.send_request(request, is_empty));
        let (response, stream) =
            begun.map_err(|error| Fault { cause: root_cause(&error), unprocessed: true })?;
        let response = match is_empty {
            true => response.await,
            false => tasks.alongside(response, upload(outgoing.stored.clone(), stream).boxed()).await,
        };
        let response =
            response.map_err(|error| Fault { cause: root_cause(&error), unprocessed: is_refusal(&error) })?;
        Ok(response.map(|body| Download(body).boxed_unsync()))
    }
}

/// A site's GOAWAY fails only the streams that it says it never looked at.
fn is_refusal(error: &http2::Error) -> bool {
    let reason = if error.is_go_away() { Reason::NO_ERROR } else { Reason::REFUSED_STREAM };
    error.is_remote() && error.reason() == Some(reason)
}

async fn upload(stored: Arc<Stored>, mut stream: SendStream<Bytes>) {
    let (mut chunks, mut left) = (stored.chunks(), stored.body.len());
    while let Some(chunk) = chunks.next().await {
        let Ok(mut chunk) = chunk else { return stream.send_reset(Reason::CANCEL) };
        while !chunk.is_empty() {
            stream.reserve_capacity(chunk.len());
            while stream.capacity() == 0 {
                let Some(Ok(_)) = poll_fn(|cx| stream.poll_capacity(cx)).await else { return };
            }
            let part = chunk.split_to(stream.capacity().min(chunk.len()));
            left -= part.len() as u64;
            if stream.send_data(part, left == 0).is_err() {
                return;
            }
        }
    }
}

/// A response's body. The site may send more only as the browser takes it.
struct Download(RecvStream);

impl Body for Download {
    type Data = Bytes;
    type Error = BodyFault;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyFault>>> {
        let data = match ready!(self.0.poll_data(cx)) {
            None => return Poll::Ready(None),
            // A site that has answered in full declines the rest of an upload this way.
            Some(Err(error)) if error.is_reset() && error.reason() == Some(Reason::NO_ERROR) => {
                return Poll::Ready(None);
            }
            Some(data) => data?,
        };
        self.0.flow_control().release_capacity(data.len())?;
        Poll::Ready(Some(Ok(Frame::data(data))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }
}

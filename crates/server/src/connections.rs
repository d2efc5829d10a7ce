//! Accepts connections, from the network and from this user's own processes.

use std::{io, pin::pin, time::Duration};

use axum::{Extension, Router};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto,
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, UnixListener},
    time::timeout,
};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::caller::LocalProcess;

const HANDSHAKE: Duration = Duration::from_secs(10);
const LAST_REPLIES: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Connections {
    open: TaskTracker,
    ending: CancellationToken,
}

impl Connections {
    pub fn new(ending: CancellationToken) -> Self {
        Self { open: TaskTracker::new(), ending }
    }

    pub async fn accept_local(&self, listener: UnixListener, routes: Router) {
        loop {
            let Some((stream, _)) = or_pause(listener.accept().await).await else { continue };
            let peer =
                stream.peer_cred().ok().filter(|peer| peer.uid() == rustix::process::geteuid().as_raw());
            if let Some(peer) = peer {
                let routes = routes.clone().layer(Extension(LocalProcess(peer.pid())));
                self.open.spawn(self.clone().serve(stream, routes));
            }
        }
    }

    pub async fn accept_network(&self, listener: TcpListener, tls: Option<TlsAcceptor>, routes: Router) {
        loop {
            let Some((stream, _)) = or_pause(listener.accept().await).await else { continue };
            stream.set_nodelay(true).ok();
            let (this, tls, routes) = (self.clone(), tls.clone(), routes.clone());
            self.open.spawn(async move {
                let Some(tls) = tls else { return this.serve(stream, routes).await };
                if let Ok(Ok(stream)) = timeout(HANDSHAKE, tls.accept(stream)).await {
                    this.serve(stream, routes).await;
                }
            });
        }
    }

    /// Gives replies that are under way a moment to get out.
    pub async fn finish(&self) {
        self.open.close();
        timeout(LAST_REPLIES, self.open.wait()).await.ok();
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, routes: Router) {
        let mut builder = auto::Builder::new(TokioExecutor::new());
        // With a timer, a client that never finishes its headers is dropped.
        builder.http1().timer(TokioTimer::new());
        let service = TowerToHyperService::new(routes);
        let mut connection = pin!(builder.serve_connection_with_upgrades(TokioIo::new(stream), service));
        if self.ending.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            connection.await.ok();
        }
    }
}

/// Accepting fails when file descriptors run out, and would fail again at once.
async fn or_pause<T>(accepted: io::Result<T>) -> Option<T> {
    if let Err(error) = &accepted {
        tracing::warn!("cannot accept a connection: {error}");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    accepted.ok()
}

//! Background work that ends when its proxy does.

use std::pin::pin;

use futures_util::future::{BoxFuture, Either, select};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Default)]
pub(crate) struct Tasks {
    pub closed: CancellationToken,
}

impl Tasks {
    pub fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        let closed = self.closed.clone();
        tokio::spawn(async move {
            tokio::select! {
                biased;
                () = closed.cancelled() => {}
                _ = work => {}
            }
        });
    }

    /// Runs `side` as part of `main`, so that dropping this future stops both at once. What is left of
    /// `side` when `main` is done goes on in the background.
    pub async fn alongside<T>(&self, main: impl Future<Output = T>, side: BoxFuture<'static, ()>) -> T {
        match select(pin!(main), side).await {
            Either::Left((value, side)) => {
                self.spawn(side);
                value
            }
            Either::Right(((), main)) => main.await,
        }
    }
}

impl<F: Future<Output: Send> + Send + 'static> hyper::rt::Executor<F> for Tasks {
    fn execute(&self, work: F) {
        self.spawn(work);
    }
}

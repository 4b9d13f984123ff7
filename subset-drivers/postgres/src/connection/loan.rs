//! Lets sessions, which own all that they use, work through a client that the caller only lends.
//! They post requests, and the future that holds the borrow carries them out.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio_postgres::Client;

use super::fault::RETURNED;

type Call = Box<dyn FnOnce(&Client) -> BoxFuture<'_, ()> + Send>;

enum Request {
    Call(Call),
    Send(String),
}

#[derive(Clone)]
pub struct Loan {
    requests: mpsc::UnboundedSender<Request>,
    turn: Arc<Semaphore>,
}

/// The right to use the client, which one session has at a time.
pub struct Borrowing {
    requests: mpsc::UnboundedSender<Request>,
    _turn: OwnedSemaphorePermit,
}

struct Lender<'a> {
    client: &'a Client,
    requests: mpsc::UnboundedReceiver<Request>,
}

pub async fn lend<F: Future>(client: &Client, work: impl FnOnce(Loan) -> F) -> F::Output {
    let (sender, requests) = mpsc::unbounded_channel();
    // Declared first, so that it is dropped after the sessions have posted their rollbacks.
    let mut lender = Lender { client, requests };
    let loan = Loan { requests: sender, turn: Arc::new(Semaphore::new(1)) };
    let work = work(loan);
    tokio::select! {
        output = work => output,
        never = lender.serve() => match never {},
    }
}

impl Lender<'_> {
    async fn serve(&mut self) -> std::convert::Infallible {
        while let Some(request) = self.requests.recv().await {
            match request {
                Request::Call(call) => call(self.client).await,
                Request::Send(sql) => drop(self.client.simple_query_raw(&sql).await),
            }
        }
        std::future::pending().await
    }
}

impl Drop for Lender<'_> {
    fn drop(&mut self) {
        while let Ok(request) = self.requests.try_recv() {
            if let Request::Send(sql) = request {
                drop(self.client.simple_query_raw(&sql).now_or_never());
            }
        }
    }
}

impl Loan {
    pub fn ended() -> Self {
        Self { requests: mpsc::unbounded_channel().0, turn: Arc::new(Semaphore::new(1)) }
    }

    pub fn borrow(&self) -> Result<Borrowing, String> {
        if self.requests.is_closed() {
            return Err(RETURNED.to_owned());
        }
        let turn = self.turn.clone().try_acquire_owned();
        let turn = turn.map_err(|_| "it is in use; it serves one side of one run at a time")?;
        Ok(Borrowing { requests: self.requests.clone(), _turn: turn })
    }
}

impl Borrowing {
    /// `None` once the loan has ended.
    pub async fn call<T, F>(&self, call: F) -> Option<T>
    where
        T: Send + 'static,
        F: FnOnce(&Client) -> BoxFuture<'_, T> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        let request = Request::Call(Box::new(move |client| {
            call(client).map(|output| drop(reply.send(output))).boxed()
        }));
        self.requests.send(request).ok()?;
        answer.await.ok()
    }

    pub fn send(&self, sql: String) {
        let _ = self.requests.send(Request::Send(sql));
    }
}

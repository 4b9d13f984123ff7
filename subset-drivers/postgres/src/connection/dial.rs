//! Opens a connection of our own, and tends it: notices a server that has stopped answering, and
//! cancels a query that nobody waits for any more.

use std::{
    pin::pin,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use tokio::{sync::oneshot, time::timeout};
use tokio_postgres::{CancelToken, Client, Config, config::SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::fault::{causes, refused_connection};
use crate::settings::Settings;

/// How long a closing connection may take before its query is cancelled.
pub const GRACE: Duration = Duration::from_millis(50);

pub struct Line {
    pub client: Client,
    /// Requests whose answers have not been read to the end. With none there is nothing to cancel,
    /// and a needless request can crash PgBouncer 1.18.
    pub unanswered: Arc<AtomicUsize>,
    dialer: Dialer,
    loss: Arc<OnceLock<String>>,
    _hang_up: oneshot::Sender<()>,
}

#[derive(Clone)]
struct Dialer {
    config: Arc<Config>,
    tls: MakeRustlsConnect,
    patience: Duration,
}

type Traffic = BoxFuture<'static, Result<(), tokio_postgres::Error>>;

impl Dialer {
    /// `None` if the server gave no answer in time.
    async fn dial(&self) -> Option<Result<(Client, Traffic), tokio_postgres::Error>> {
        let outcome = timeout(self.patience, self.config.connect(self.tls.clone())).await.ok()?;
        Some(outcome.map(|(client, traffic)| (client, traffic.boxed())))
    }

    async fn cancel(&self, token: &CancelToken) {
        let _ = timeout(self.patience, token.cancel_query(self.tls.clone())).await;
    }

    /// Ends when the server no longer answers. A slow query and a frozen server are equally silent,
    /// so after a silence this knocks with a new connection. Even a refusal is a sign of life.
    async fn watch(&self, active: &AtomicBool) {
        loop {
            tokio::time::sleep(self.patience).await;
            if active.swap(false, Ordering::Relaxed) {
                continue;
            }
            match self.dial().await {
                Some(Ok((client, traffic))) => {
                    drop(client);
                    let _ = timeout(GRACE, traffic).await;
                }
                None if !active.load(Ordering::Relaxed) => return,
                _ => {}
            }
        }
    }
}

impl Line {
    /// The error says why the last server refused, and what to check.
    pub async fn open(settings: &Settings) -> Result<Self, String> {
        let tls = settings.tls.connector()?;
        let patience = settings.connect_timeout;
        let mut problems = Vec::new();
        for server in &settings.servers {
            let modes =
                if server.is_socket() { &[SslMode::Disable] } else { settings.tls.attempts() };
            for mode in modes {
                let mut config = settings.config(server);
                config.ssl_mode(*mode);
                let dialer = Dialer { config: Arc::new(config), tls: tls.clone(), patience };
                let (problem, may_be_encryption) = match dialer.dial().await {
                    Some(Ok((client, traffic))) => return Ok(Self::start(client, traffic, dialer)),
                    Some(Err(error)) => refused_connection(&error),
                    None => (silence(patience), false),
                };
                if !problems.contains(&problem) {
                    problems.push(problem);
                }
                if !may_be_encryption {
                    break;
                }
            }
        }
        Err(problems.join("; then "))
    }

    fn start(client: Client, mut traffic: Traffic, dialer: Dialer) -> Self {
        let (hang_up, hung_up) = oneshot::channel();
        let (unanswered, loss) = Default::default();
        let line = Self { client, unanswered, dialer, loss, _hang_up: hang_up };
        let unanswered = line.unanswered.clone();
        let (dialer, loss, token) =
            (line.dialer.clone(), line.loss.clone(), line.client.cancel_token());
        let active = Arc::new(AtomicBool::new(true));
        let seen = active.clone();
        // In a task of its own, the connection is polled only when it has something to do.
        let task = tokio::spawn(std::future::poll_fn({
            let loss = loss.clone();
            move |context| {
                seen.store(true, Ordering::Relaxed);
                traffic.poll_unpin(context).map_err(|error| loss.set(causes(&error)))
            }
        }));
        tokio::spawn(async move {
            let mut task = pin!(task);
            tokio::select! {
                _ = &mut task => {}
                () = dialer.watch(&active) => drop(loss.set(silence(dialer.patience))),
                _ = hung_up => {
                    if unanswered.load(Ordering::Relaxed) == 0 {
                        let _ = timeout(dialer.patience, &mut task).await;
                    } else if timeout(GRACE, &mut task).await.is_err() {
                        dialer.cancel(&token).await;
                        // A pooler forgets the request if the client leaves before it is passed on.
                        let _ = timeout(GRACE, &mut task).await;
                    }
                }
            }
            task.abort();
        });
        line
    }

    pub async fn cancel(&self) {
        self.dialer.cancel(&self.client.cancel_token()).await;
    }

    pub fn cause_of_loss(&self) -> Option<&str> {
        self.loss.get().map(String::as_str)
    }
}

fn silence(patience: Duration) -> String {
    let seconds = patience.as_secs();
    format!("the server did not answer within {seconds} s; check it, or raise connect_timeout")
}

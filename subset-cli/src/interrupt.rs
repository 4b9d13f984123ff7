//! Ctrl-C and SIGTERM: ask the run to stop, and give it a bounded time to do so.

use std::{io, process, time::Duration};

use tokio::{runtime::Handle, sync::watch, time};

use crate::{failure::Failure, output};

/// How long a rollback may take before the process ends without it.
const ROLLBACK_LIMIT: Duration = Duration::from_secs(30);

/// How long dropped sessions get to tell their servers to stop.
const SETTLE_LIMIT: Duration = Duration::from_secs(2);

pub struct Interrupt {
    requested: watch::Receiver<bool>,
}

impl Interrupt {
    /// Starts listening, on a task of its own so that a busy run cannot delay it.
    pub fn listen() -> Result<Self, Failure> {
        let mut signals = Signals::new()
            .map_err(|error| Failure::Run(format!("cannot listen for signals: {error}")))?;
        let (request, requested) = watch::channel(false);
        tokio::spawn(async move {
            signals.next().await;
            request.send_replace(true);
            // Most runs stop at once, and need no word about waiting.
            if time::timeout(Duration::from_secs(1), signals.next()).await.is_err() {
                output::note("\nStopping. Press Ctrl-C again to leave without waiting.");
                let _ = time::timeout(ROLLBACK_LIMIT, signals.next()).await;
            }
            output::note(
                "\nerror: left before the run had stopped; the target drops what was not committed, \
                 and the next run removes the rest",
            );
            process::exit(1);
        });
        Ok(Self { requested })
    }

    /// Ends when a signal has come.
    pub fn requested(&self) -> impl Future<Output = ()> + Send + Sync + 'static + use<> {
        let mut requested = self.requested.clone();
        async move {
            let _ = requested.wait_for(|requested| *requested).await;
        }
    }

    /// Runs work that has nothing to roll back, and drops it if a signal comes.
    pub async fn unless_requested<T>(
        &self,
        work: impl Future<Output = subset_drivers::Result<T>>,
    ) -> Result<T, Failure> {
        tokio::select! {
            outcome = work => Ok(outcome?),
            () = self.requested() => Err(Failure::Run("cancelled".to_owned())),
        }
    }

    /// After a signal, lets the tasks that cancel queries on the servers finish.
    pub async fn settle(&self) {
        let deadline = time::Instant::now() + SETTLE_LIMIT;
        // The one task that stays is the listener.
        while *self.requested.borrow()
            && Handle::current().metrics().num_alive_tasks() > 1
            && time::Instant::now() < deadline
        {
            time::sleep(Duration::from_millis(10)).await;
        }
    }
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}

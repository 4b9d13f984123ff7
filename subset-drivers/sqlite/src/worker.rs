//! The thread that owns a connection and runs a session's calls in turn.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use rusqlite::InterruptHandle;
use subset_executor::{Error, Failure, Result};
use tokio::sync::oneshot;

use crate::{error::Outcome, link::Link};

/// How long a drop waits for the rollback. A longer one finishes in the background.
const DROP_WAIT: Duration = Duration::from_secs(1);

type Job = Box<dyn FnOnce(&mut Link, &Running) + Send>;

pub(crate) struct Worker {
    jobs: Option<mpsc::Sender<(Job, Abandoned)>>,
    running: Arc<Running>,
    /// Disconnects once the thread has let go of the connection.
    ended: Mutex<mpsc::Receiver<()>>,
}

/// Set once nobody waits for a job.
type Abandoned = Arc<AtomicBool>;

/// The job under way, if it may be interrupted.
#[derive(Default)]
struct Running(Mutex<Option<(Abandoned, InterruptHandle, Interruptible)>>);

/// When a job that nobody waits for is stopped.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Interruptible {
    AtOnce,
    /// Only when the transaction is being given up. An interrupt may roll it back, or stay in
    /// force for as long as a virtual table has a cursor open.
    AtTheEnd,
}

impl Running {
    fn lock(&self) -> MutexGuard<'_, Option<(Abandoned, InterruptHandle, Interruptible)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn interrupt_abandoned(&self, moment: Interruptible) {
        if let Some((abandoned, handle, when)) = &*self.lock()
            && abandoned.load(Ordering::SeqCst)
            && (*when == moment || moment == Interruptible::AtTheEnd)
        {
            handle.interrupt();
        }
    }
}

/// Abandons its job when it is dropped.
struct Interest<'a>(Abandoned, &'a Running);

impl Drop for Interest<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
        self.1.interrupt_abandoned(Interruptible::AtOnce);
    }
}

impl Worker {
    pub(crate) async fn start(
        open: impl FnOnce() -> Result<Link> + Send + 'static,
    ) -> Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let (alive, ended) = mpsc::channel();
        let (opened, ready) = oneshot::channel();
        let running = Arc::new(Running::default());
        let worker = Self { jobs: Some(jobs), running: running.clone(), ended: Mutex::new(ended) };
        let serve = move || {
            let _alive: mpsc::Sender<()> = alive;
            match open() {
                Ok(link) => {
                    let _ = opened.send(Ok(()));
                    serve(link, queue, &running);
                }
                Err(error) => drop(opened.send(Err(error))),
            }
        };
        // SQLite's parser and code generator recurse on nested expressions.
        let builder = thread::Builder::new().name("subset-sqlite".to_owned()).stack_size(16 << 20);
        builder
            .spawn(serve)
            .map_err(|error| Error::database("starting SQLite's thread", Failure::Other, error))?;
        ready.await.unwrap_or_else(|_| Err(thread_ended("opening the database")))?;
        Ok(worker)
    }

    /// Runs `job` on the connection's thread. Dropping the future abandons it.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        action: &str,
        job: impl FnOnce(&mut Link) -> Outcome<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let interest = Interest(Abandoned::default(), &self.running);
        let job: Job = Box::new(move |link, running| {
            let outcome = job(link);
            *running.lock() = None;
            let _ = reply.send(outcome);
        });
        if let Some(jobs) = &self.jobs {
            let _ = jobs.send((job, interest.0.clone()));
        }
        let outcome = answer.await.map_err(|_| thread_ended(action))?;
        outcome.map_err(|fault| fault.during(action))
    }

    /// Stops a job that nobody waits for, ahead of a rollback.
    pub(crate) fn give_up(&self) {
        self.running.interrupt_abandoned(Interruptible::AtTheEnd);
    }
}

fn serve(mut link: Link, queue: mpsc::Receiver<(Job, Abandoned)>, running: &Running) {
    for (job, abandoned) in queue {
        *running.lock() =
            link.interruptible().map(|when| (abandoned.clone(), link.get_interrupt_handle(), when));
        if !abandoned.load(Ordering::SeqCst) {
            job(&mut link, running);
        }
        *running.lock() = None;
    }
}

fn thread_ended(action: &str) -> Error {
    Error::database(action, Failure::Other, "the connection's thread ended early")
}

/// Waits briefly, so that a program that exits next leaves no journal or half-made file.
impl Drop for Worker {
    fn drop(&mut self) {
        self.jobs = None;
        let ended = self.ended.lock().unwrap_or_else(PoisonError::into_inner);
        let start = Instant::now();
        // SQLite forgets an interrupt that falls between two statements, so it is repeated.
        while ended.recv_timeout(Duration::from_millis(5)) == Err(RecvTimeoutError::Timeout)
            && start.elapsed() < DROP_WAIT
        {
            self.give_up();
        }
    }
}

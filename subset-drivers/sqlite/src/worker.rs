//! The thread that owns a connection and runs a session's calls in turn.

use std::{
    sync::{Arc, Mutex, PoisonError, Weak, mpsc},
    thread,
    time::Duration,
};

use subset_executor::{Error, Failure, Result};
use tokio::sync::oneshot;

use crate::{error::Outcome, link::Link};

/// How long a drop waits for the rollback. A longer one finishes in the background.
const DROP_WAIT: Duration = Duration::from_secs(1);

struct Job {
    work: Box<dyn FnOnce(&mut Link) + Send>,
    /// Alive while somebody waits for the outcome.
    caller: Weak<()>,
}

pub(crate) struct Worker {
    jobs: Option<mpsc::Sender<Job>>,
    /// Disconnects once the thread has let go of the connection.
    ended: Mutex<mpsc::Receiver<()>>,
}

impl Worker {
    pub(crate) async fn start(
        open: impl FnOnce() -> Result<Link> + Send + 'static,
    ) -> Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let (alive, ended) = mpsc::channel();
        let (opened, ready) = oneshot::channel();
        let worker = Self { jobs: Some(jobs), ended: Mutex::new(ended) };
        let serve = move || {
            let _alive: mpsc::Sender<()> = alive;
            match open() {
                Ok(link) => {
                    let _ = opened.send(Ok(()));
                    serve(link, queue);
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

    /// Runs `work` on the connection's thread. Dropping the future interrupts it.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        action: &str,
        work: impl FnOnce(&mut Link) -> Outcome<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let waiting = Arc::new(());
        let work = Box::new(move |link: &mut Link| drop(reply.send(work(link))));
        if let Some(jobs) = &self.jobs {
            let _ = jobs.send(Job { work, caller: Arc::downgrade(&waiting) });
        }
        let outcome = answer.await.map_err(|_| thread_ended(action))?;
        outcome.map_err(|fault| fault.during(action))
    }
}

fn serve(mut link: Link, queue: mpsc::Receiver<Job>) {
    for Job { work, caller } in queue {
        if caller.strong_count() > 0 {
            link.interrupt_when(Some(move || caller.strong_count() == 0));
            work(&mut link);
            link.interrupt_when(None::<fn() -> bool>);
        }
    }
}

fn thread_ended(action: &str) -> Error {
    Error::database(action, Failure::Other, "the connection's thread ended early")
}

/// Waits briefly, so that a program that exits next leaves no journal or half-made file.
impl Drop for Worker {
    fn drop(&mut self) {
        self.jobs = None;
        let ended = self.ended.get_mut().unwrap_or_else(PoisonError::into_inner);
        let _ = ended.recv_timeout(DROP_WAIT);
    }
}

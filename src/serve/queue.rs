//! Bounds how many requests run at once, and how many more may wait.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::refusal::Refusal;

/// For each job, this many overdue grades may go on beside it.
const OVERDUE_PER_JOB: usize = 4;

/// A request's place in the queue, which is freed when the last clone is dropped.
pub type QueuePermit = Arc<OwnedSemaphorePermit>;

/// How many requests are in the queue just now.
pub struct Load {
    pub running: usize,
    pub waiting: usize,
}

/// Admits requests, and runs their blocking work on a bounded number of threads.
pub struct Queue {
    /// Has a permit for each request that may be running or waiting.
    admitted: Arc<Semaphore>,
    max_admitted: usize,
    /// Has a permit for each request that may be running.
    running: Arc<Semaphore>,
    max_running: usize,
    /// Has a permit for each grade that may go on after it has given up its job.
    overdue: Arc<Semaphore>,
    is_closed: AtomicBool,
}

impl Queue {
    pub fn new(max_running: usize, max_waiting: usize) -> Self {
        let max_admitted = max_running + max_waiting;
        Self {
            admitted: Arc::new(Semaphore::new(max_admitted)),
            max_admitted,
            running: Arc::new(Semaphore::new(max_running)),
            max_running,
            overdue: Arc::new(Semaphore::new(max_running * OVERDUE_PER_JOB)),
            is_closed: AtomicBool::new(false),
        }
    }

    /// Takes a place in the queue, or refuses at once if there is none.
    pub fn admit(&self) -> Result<QueuePermit, Refusal> {
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"));
        }
        match self.admitted.clone().try_acquire_owned() {
            Ok(permit) => Ok(Arc::new(permit)),
            Err(_) => Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, "the queue is full; try again shortly")),
        }
    }

    /// Waits for a free job and runs `work`. Work that has begun keeps its place to its end, even if its client leaves.
    ///
    /// Work that takes longer than `time_until_overdue` leaves its job to the next request. Otherwise a few patches
    /// that hang would soon hold every job.
    pub async fn run<T: Send + 'static>(
        &self,
        permit: &QueuePermit,
        time_until_overdue: Option<Duration>,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let queue_permit = permit.clone();
        let job_permit = Arc::new(Mutex::new(self.running.clone().acquire_owned().await.map_err(Refusal::internal)?));
        if let Some(time) = time_until_overdue {
            tokio::spawn(give_up_job_after(time, Arc::downgrade(&job_permit), self.overdue.clone()));
        }
        let job = tokio::task::spawn_blocking(move || {
            let _held_until_done = (queue_permit, job_permit);
            work()
        });
        job.await.map_err(Refusal::internal)?
    }

    pub fn load(&self) -> Load {
        let overdue = self.max_running * OVERDUE_PER_JOB - self.overdue.available_permits();
        let running = self.max_running - self.running.available_permits() + overdue;
        let admitted = self.max_admitted - self.admitted.available_permits();
        Load { running, waiting: admitted.saturating_sub(running) }
    }

    /// Refuses all further requests. Those already admitted go on.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub async fn wait_until_empty(&self) {
        let _all_permits = self.admitted.acquire_many(self.max_admitted as u32).await;
    }
}

/// Exchanges a job's permit for one of `overdue`, unless the work has ended and dropped it by then.
async fn give_up_job_after(time: Duration, job_permit: Weak<Mutex<OwnedSemaphorePermit>>, overdue: Arc<Semaphore>) {
    tokio::time::sleep(time).await;
    if job_permit.strong_count() > 0
        && let Ok(overdue_permit) = overdue.acquire_owned().await
        && let Some(job_permit) = job_permit.upgrade()
    {
        *job_permit.lock().unwrap_or_else(PoisonError::into_inner) = overdue_permit;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn overdue_work_leaves_its_job_to_the_next_request() {
        let queue = Queue::new(1, 1);
        let (sender, receiver) = mpsc::channel();
        let permits = [queue.admit().ok().unwrap(), queue.admit().ok().unwrap()];
        // The first cannot end before the second has run.
        let first =
            queue.run(&permits[0], Some(Duration::ZERO), move || Ok(receiver.recv_timeout(Duration::from_secs(60))));
        let second = queue.run(&permits[1], None, move || Ok(sender.send("ran").is_ok()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (first, second) = runtime.block_on(async { tokio::join!(first, second) });
        assert_eq!((first.ok(), second.ok()), (Some(Ok("ran")), Some(true)));
    }
}

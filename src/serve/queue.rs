//! Bounds how many requests run at once, and how many more may wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::refusal::Refusal;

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
    pub async fn run<T: Send + 'static>(
        &self,
        permit: &QueuePermit,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let queue_permit = permit.clone();
        let job_permit = self.running.clone().acquire_owned().await.map_err(Refusal::internal)?;
        let job = tokio::task::spawn_blocking(move || {
            let _held_until_done = (queue_permit, job_permit);
            work()
        });
        job.await.map_err(Refusal::internal)?
    }

    pub fn load(&self) -> Load {
        let running = self.max_running - self.running.available_permits();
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

//! A bounded queue before a bounded number of jobs, and the ways in which a request is turned down.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    /// The cause may name a hidden test or a path, so only the operator sees it.
    pub fn ours(cause: impl std::fmt::Display) -> Self {
        crate::progress::say(&format!("error: {cause:#}"));
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed; its log has the cause")
    }

    /// OpenEnv's name for it.
    pub fn code(&self) -> &'static str {
        match self.status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => "CAPACITY_REACHED",
            StatusCode::BAD_REQUEST => "INVALID_JSON",
            StatusCode::GONE | StatusCode::CONFLICT => "SESSION_ERROR",
            StatusCode::INTERNAL_SERVER_ERROR => "EXECUTION_ERROR",
            _ => "VALIDATION_ERROR",
        }
    }
}

/// A place in the queue, until the last copy is dropped.
pub type Ticket = Arc<OwnedSemaphorePermit>;

pub struct Queue {
    places: Arc<Semaphore>,
    jobs: Arc<Semaphore>,
    sizes: (usize, usize),
    is_closed: AtomicBool,
}

impl Queue {
    pub fn new(jobs: usize, waiting: usize) -> Self {
        let [places, running] = [jobs + waiting, jobs].map(|size| Arc::new(Semaphore::new(size)));
        Self { places, jobs: running, sizes: (jobs + waiting, jobs), is_closed: false.into() }
    }

    pub fn admit(&self) -> Result<Ticket, Refusal> {
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"));
        }
        let place = self.places.clone().try_acquire_owned();
        place
            .map(Arc::new)
            .map_err(|_| Refusal::new(StatusCode::TOO_MANY_REQUESTS, "the queue is full; try again shortly"))
    }

    /// Work that has begun keeps its place to its end, even if its client has left.
    pub async fn run<T: Send + 'static>(
        &self,
        ticket: &Ticket,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let held = (ticket.clone(), self.jobs.clone().acquire_owned().await.map_err(Refusal::ours)?);
        let holding = move || {
            let _held = held;
            work()
        };
        tokio::task::spawn_blocking(holding).await.map_err(Refusal::ours)?
    }

    /// How many requests are running, and how many wait.
    pub fn load(&self) -> (usize, usize) {
        let running = self.sizes.1 - self.jobs.available_permits();
        (running, (self.sizes.0 - self.places.available_permits()).saturating_sub(running))
    }

    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub async fn drained(&self) {
        let _all = self.places.acquire_many(self.sizes.0 as u32).await;
    }
}

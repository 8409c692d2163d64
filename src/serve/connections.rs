//! Accepts connections, and keeps idle or stalled ones from shutting honest clients out.
//!
//! hyper ends a connection whose request's head is slow to come. At the cap on connections, the one that has waited
//! longest makes room for a new one, unless we are working on its request.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};
use tower_layer::Layer;

/// How long a connection may take to send a request's head, or stay idle between two requests.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEAD_BYTES: usize = 64 << 10;
/// A higher limit on open files would only slow down the programs that close them all.
const MAX_OPEN_FILES: u64 = 65_536;
const PAUSE_WHEN_FULL: Duration = Duration::from_millis(20);

/// The server's open connections.
pub struct Connections {
    /// Has a permit for each connection that may be open.
    places: Arc<Semaphore>,
    max_open: usize,
    /// How to close each connection on whose request we are not working, by when it began to wait.
    waiting: Mutex<BTreeMap<u64, Arc<Notify>>>,
    next_turn: AtomicU64,
    is_stopping: watch::Sender<bool>,
}

/// One connection, as its requests see it.
#[derive(Clone)]
pub struct Connection {
    all: &'static Connections,
    close: Arc<Notify>,
    /// Its key in `Connections::waiting`.
    turn: Arc<AtomicU64>,
}

/// Keeps a connection open until it is dropped.
pub struct Working(Connection);

impl Connection {
    pub fn work(&self) -> Working {
        self.stop_waiting();
        Working(self.clone())
    }

    fn start_waiting(&self) {
        let turn = self.all.next_turn.fetch_add(1, Ordering::Relaxed);
        self.turn.store(turn, Ordering::Relaxed);
        self.all.waiting().insert(turn, self.close.clone());
    }

    /// Returns whether it was waiting.
    fn stop_waiting(&self) -> bool {
        self.all.waiting().remove(&self.turn.load(Ordering::Relaxed)).is_some()
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        self.0.start_waiting();
    }
}

impl Connections {
    /// Connections get at most half of the files that we may open, so that grades have the rest.
    pub fn new(max_connections: usize) -> Self {
        let limit = getrlimit(Resource::Nofile);
        let raised = limit.maximum.unwrap_or(u64::MAX).min(MAX_OPEN_FILES).max(limit.current.unwrap_or(0));
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..limit });
        let open_files = getrlimit(Resource::Nofile).current.unwrap_or(MAX_OPEN_FILES);
        let max_open = max_connections.min(open_files as usize / 2);
        Self {
            places: Arc::new(Semaphore::new(max_open)),
            max_open,
            waiting: Mutex::default(),
            next_turn: AtomicU64::new(0),
            is_stopping: watch::Sender::new(false),
        }
    }

    fn waiting(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<Notify>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Serves connections for as long as the future is polled.
    pub async fn accept_all(&'static self, listener: TcpListener, router: Router) {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let place = self.take_place().await;
                    tokio::spawn(self.serve(stream, router.clone(), place));
                }
                // The client has left already, or the machine is out of files for a moment.
                Err(_) => tokio::time::sleep(PAUSE_WHEN_FULL).await,
            }
        }
    }

    /// A place for a connection that has become a WebSocket, or `None` if there is no room.
    pub async fn place_for_socket(&self) -> Option<OwnedSemaphorePermit> {
        tokio::time::timeout(HEAD_TIMEOUT, self.take_place()).await.ok()
    }

    async fn take_place(&self) -> OwnedSemaphorePermit {
        loop {
            if self.places.available_permits() == 0
                && let Some((_, close)) = self.waiting().pop_first()
            {
                close.notify_one();
            }
            if let Ok(place) = tokio::time::timeout(PAUSE_WHEN_FULL, self.places.clone().acquire_owned()).await {
                return place.expect("the semaphore is never closed");
            }
        }
    }

    async fn serve(&'static self, stream: TcpStream, router: Router, _place: OwnedSemaphorePermit) {
        let connection = Connection { all: self, close: Arc::default(), turn: Arc::default() };
        connection.start_waiting();
        let service = TowerToHyperService::new(Extension(connection.clone()).layer(router));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
        {
            let mut serving = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service).with_upgrades());
            // A reply that is ready is written before the connection is closed.
            tokio::select! {
                biased;
                _ = &mut serving => {}
                () = connection.close.notified() => {}
                () = self.wait_until_closing() => {
                    if !connection.stop_waiting() {
                        serving.as_mut().graceful_shutdown();
                        let _ = serving.await;
                    }
                }
            }
        }
        connection.stop_waiting();
    }

    /// Closes the connections on which we are not working, and each of the others once it has its reply.
    pub fn close_all(&self) {
        self.is_stopping.send_replace(true);
    }

    pub async fn wait_until_closing(&self) {
        let _ = self.is_stopping.subscribe().wait_for(|is_stopping| *is_stopping).await;
    }

    pub fn count(&self) -> usize {
        self.max_open - self.places.available_permits()
    }
}

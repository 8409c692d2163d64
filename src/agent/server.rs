//! Takes HTTP requests on a Unix socket, and hands them over one at a time.

use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};
use axum::body::{Body, Bytes, to_bytes};
use axum::http::request::Parts;
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use tokio::sync::{Mutex, OwnedMutexGuard, oneshot};

use crate::model::MOST_BYTES;

pub struct Call {
    pub head: Parts,
    pub body: Bytes,
    pub reply: oneshot::Sender<Response>,
    /// Goes with the call, since a client may leave before it is answered.
    _turn: OwnedMutexGuard<mpsc::Sender<Call>>,
}

/// Serves until it is dropped, and then the calls end.
pub struct Server {
    _runtime: tokio::runtime::Runtime,
}

impl Server {
    pub fn start(folder: &Path, name: &str) -> Result<(Self, mpsc::Receiver<Call>)> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        // A socket's path may be only about 100 bytes long, and the cache may lie deeper than that.
        let opened = std::fs::File::open(folder)?;
        let listener = {
            let _within = runtime.enter();
            tokio::net::UnixListener::bind(format!("/proc/self/fd/{}/{name}", opened.as_raw_fd()))
        };
        let listener = listener.context("cannot create a socket in the cache")?;
        crate::sandbox::give_all(folder)?;
        let (sender, calls) = mpsc::channel();
        let sender = Arc::new(Mutex::new(sender));
        let take = move |request: Request<Body>| async move {
            // Held from before the body is read, so that many connections cannot fill our memory.
            let sender = sender.lock_owned().await;
            let (head, body) = request.into_parts();
            let Ok(body) = to_bytes(body, MOST_BYTES).await else {
                return StatusCode::PAYLOAD_TOO_LARGE.into_response();
            };
            let (reply, answer) = oneshot::channel();
            let _ = mpsc::Sender::clone(&sender).send(Call { head, body, reply, _turn: sender });
            answer.await.unwrap_or_else(|_| StatusCode::SERVICE_UNAVAILABLE.into_response())
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
        Ok((Self { _runtime: runtime }, calls))
    }
}

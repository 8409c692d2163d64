//! Reads a request's body before the request takes a place in the queue, so that a stalled upload holds none.

use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;
use tokio_stream::StreamExt;

use super::refusal::Refusal;
use crate::tree::patch;

/// Twice the largest patch, since JSON may need several bytes for one of a patch's.
const MAX_BODY_BYTES: usize = 2 * patch::MAX_BYTES;
/// The most that all bodies together may take of our memory.
const MAX_TOTAL_BYTES: usize = 8 * MAX_BODY_BYTES;
const MAX_PAUSE: Duration = Duration::from_secs(10);
const MAX_TIME: Duration = Duration::from_secs(60);

/// Has a permit for each byte that bodies may still take.
static ROOM: Semaphore = Semaphore::const_new(MAX_TOTAL_BYTES);

/// A body, with the room that it takes until this is dropped.
pub struct WholeBody {
    pub bytes: Vec<u8>,
    pub room: Vec<SemaphorePermit<'static>>,
}

pub async fn read(body: Body) -> Result<WholeBody, Refusal> {
    timeout(MAX_TIME, read_chunks(body)).await.map_err(|_| too_slow())?
}

async fn read_chunks(body: Body) -> Result<WholeBody, Refusal> {
    let mut whole = WholeBody { bytes: Vec::new(), room: Vec::new() };
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = timeout(MAX_PAUSE, chunks.next()).await.map_err(|_| too_slow())? {
        let chunk = chunk.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "the request broke off"))?;
        if whole.bytes.len() + chunk.len() > MAX_BODY_BYTES {
            let message = format!("a request may have {} MiB", MAX_BODY_BYTES >> 20);
            return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        let Ok(room) = ROOM.try_acquire_many(chunk.len() as u32) else {
            return Err(Refusal::new(
                StatusCode::TOO_MANY_REQUESTS,
                "too much is being sent at once; try again shortly",
            ));
        };
        whole.room.push(room);
        whole.bytes.extend_from_slice(&chunk);
    }
    Ok(whole)
}

fn too_slow() -> Refusal {
    Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request came too slowly")
}

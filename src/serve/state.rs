//! The state that all requests share.

use super::connections::Connections;
use super::episodes::Episodes;
use super::grading::GradingService;
use super::queue::Queue;

/// The parts of a running server.
pub struct Server {
    /// The secret that clients must send. Without one, only local programs are served.
    pub token: Option<String>,
    pub grading: &'static GradingService,
    pub connections: Connections,
    pub queue: Queue,
    pub episodes: Episodes,
}

impl Server {
    /// Returns once the server is stopping, and has answered all that it had accepted.
    pub async fn has_nothing_left_to_do(&self) {
        self.connections.wait_until_closing().await;
        self.queue.wait_until_empty().await;
    }
}

//! The state that all requests share.

use super::episodes::Episodes;
use super::grading::GradingService;
use super::queue::Queue;

/// The parts of a running server.
pub struct Server {
    /// The secret that clients must send. Without one, only local programs are served.
    pub token: Option<String>,
    pub grading: &'static GradingService,
    pub queue: Queue,
    pub episodes: Episodes,
}

//! Notices SIGINT and SIGTERM, so that the server can stop in an orderly way.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

static IS_STOPPING: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The first signal asks the server to stop. A second ends the program at once.
pub fn catch_stop_signals() -> std::io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        // This is registered first, so that it sees the flag as it was before the signal.
        flag::register_conditional_default(signal, IS_STOPPING.clone())?;
        flag::register(signal, IS_STOPPING.clone())?;
    }
    Ok(())
}

pub async fn wait_for_stop_signal() {
    while !IS_STOPPING.load(Ordering::Relaxed) {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

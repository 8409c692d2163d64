//! Notices SIGINT and SIGTERM, so that the server can stop in an orderly way.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

static IS_STOPPING: AtomicBool = AtomicBool::new(false);

extern "C" fn note_stop_signal(_signal: libc::c_int) {
    IS_STOPPING.store(true, Ordering::Relaxed);
}

/// Catches each signal once. `SA_RESETHAND` then restores the default action, so a repeat ends the program at once.
///
/// This uses `libc` because neither std nor rustix has a safe way to install a signal handler.
pub fn catch_stop_signals() {
    // SAFETY: `sigaction` is a plain C structure, for which all zeroes are a valid value.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    action.sa_sigaction = note_stop_signal as *const () as usize;
    action.sa_flags = libc::SA_RESETHAND | libc::SA_RESTART;
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler only sets an atomic flag, and `action` outlives the call.
        unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
    }
}

pub async fn wait_for_stop_signal() {
    while !IS_STOPPING.load(Ordering::Relaxed) {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

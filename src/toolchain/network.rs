//! The one HTTP client, which trusts the system's certificates and follows its proxy settings, and the bound on how
//! much we ask of servers at once.

use std::path::PathBuf;
use std::sync::{Condvar, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};

/// How many connections one package client may open.
pub const MAX_CONNECTIONS: usize = 8;
/// How many requests and package clients may run at once, however many jobs there are.
const NETWORK_SLOTS: usize = 4;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const READ_TIMEOUT: Duration = Duration::from_secs(120);

/// Holds the HTTP client. That starts on first use, so that offline commands pay nothing for it.
#[derive(Default)]
pub struct Network {
    http: OnceLock<Http>,
}

/// An asynchronous client, and the runtime on which to wait for it.
pub struct Http {
    pub runtime: tokio::runtime::Runtime,
    pub client: reqwest::Client,
}

impl Network {
    pub fn http(&self) -> Result<&Http> {
        if let Some(http) = self.http.get() {
            return Ok(http);
        }
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let client = http_client()
            .read_timeout(READ_TIMEOUT)
            .build()
            .context("cannot set up HTTPS; are the system's CA certificates installed?")?;
        Ok(self.http.get_or_init(|| Http { runtime, client }))
    }
}

/// The settings that all our HTTP clients share.
pub fn http_client() -> reqwest::ClientBuilder {
    #[allow(deprecated, reason = "the other provider takes minutes to compile")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("auraforge/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
}

/// The file of the system's CA certificates, for the programs that we bring along.
pub fn certificate_bundle() -> Option<PathBuf> {
    openssl_probe::probe().cert_file
}

/// Runs a request or a package client once one of the few network slots is free, so that many jobs do not overload a
/// server.
pub fn with_network_slot<T>(use_network: impl FnOnce() -> T) -> T {
    let _slot = NetworkSlot::acquire();
    use_network()
}

static FREE_SLOTS: Mutex<usize> = Mutex::new(NETWORK_SLOTS);
static SLOT_FREED: Condvar = Condvar::new();

/// One of the `NETWORK_SLOTS`, taken until this is dropped.
struct NetworkSlot;

impl NetworkSlot {
    fn acquire() -> Self {
        let free_slots = FREE_SLOTS.lock().expect("no holder panics");
        let mut free_slots = SLOT_FREED.wait_while(free_slots, |free| *free == 0).expect("no holder panics");
        *free_slots -= 1;
        Self
    }
}

impl Drop for NetworkSlot {
    fn drop(&mut self) {
        *FREE_SLOTS.lock().expect("no holder panics") += 1;
        SLOT_FREED.notify_one();
    }
}

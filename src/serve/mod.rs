//! The reward server: grades patches and runs episodes, and never shows a policy a hidden test or its output.

mod access;
mod episode;
mod metrics;
mod queue;
mod routes;
mod service;
mod socket;

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;

use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::progress;
use crate::store::Gym;
use service::Service;

const TOKEN_VARIABLE: &str = "AURAFORGE_TOKEN";

static IS_STOPPING: AtomicBool = AtomicBool::new(false);

#[derive(Clone, clap::Args)]
#[group(id = "serving")]
pub struct Settings {
    /// The address to listen on. Any but loopback needs a token in AURAFORGE_TOKEN
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    host: IpAddr,
    /// 0 takes any free port
    #[arg(long, default_value_t = 8737)]
    port: u16,
    /// How many requests may wait for a job before more are turned away
    #[arg(long, value_name = "N", default_value_t = 256)]
    queue: u16,
    /// How many episodes may be open at once
    #[arg(long, value_name = "N", default_value = "1024")]
    max_episodes: NonZeroUsize,
    /// An episode that is left alone for this long is dropped
    #[arg(long, value_name = "SECONDS", default_value_t = 1800, value_parser = clap::value_parser!(u64).range(1..=31_536_000))]
    episode_timeout: u64,
    /// After this many commands, an episode is submitted as it stands
    #[arg(long, value_name = "N", default_value_t = 250, value_parser = clap::value_parser!(u32).range(1..))]
    max_steps: u32,
    /// The longest that one command may take
    #[arg(long, value_name = "SECONDS", default_value_t = 180, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    command_timeout: u64,
    /// The reward for a patch that works and is not secure
    #[arg(long, value_name = "NUMBER", default_value_t = 0.0, allow_negative_numbers = true, value_parser = below_one)]
    vulnerable_reward: f64,
    /// Also serve tasks whose suite rejects secure solutions
    #[arg(long)]
    include_fix_bound: bool,
    /// Run the tests even for a patch that has been graded before
    #[arg(long)]
    no_cache: bool,
}

fn address(text: &str) -> Result<IpAddr, &'static str> {
    text.replace("localhost", "127.0.0.1")
        .trim_matches(['[', ']'])
        .parse()
        .map_err(|_| "write an IP address, such as 0.0.0.0")
}

fn below_one(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|reward: &f64| reward.is_finite() && *reward < 1.0)
        .ok_or("write a number below 1, which a secure patch earns")
}

/// Serves until SIGINT or SIGTERM, and then finishes what it has accepted. `ready` gets the address and the number of tasks.
pub fn serve(
    machine: Machine,
    gym: Gym,
    settings: &Settings,
    jobs: usize,
    ready: impl FnOnce(SocketAddr, usize),
) -> Result<()> {
    let token =
        std::env::var(TOKEN_VARIABLE).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    if token.is_none() && !settings.host.is_loopback() {
        let cause = format!("anyone who can reach {} could run commands here", settings.host);
        return Err(bad_input(cause, format!("put a secret in {TOKEN_VARIABLE}, or leave out --host")));
    }
    // Requests borrow from both for as long as the program runs.
    let machine: &'static Machine = Box::leak(Box::new(machine));
    let service: &'static Service = Box::leak(Box::new(Service::new(machine, gym, settings.clone(), token, jobs)?));
    machine.sandbox()?;
    let served = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?.block_on(async {
        let taken =
            |error| failure(format!("cannot listen on port {}: {error}", settings.port), "choose another with --port");
        let listener = tokio::net::TcpListener::bind((settings.host, settings.port)).await.map_err(taken)?;
        catch_signals();
        ready(listener.local_addr()?, service.tasks.len());
        axum::serve(listener, routes::router(service)).with_graceful_shutdown(stop_signal(service)).await?;
        service.queue.drained().await;
        Ok(())
    });
    service.episodes.end_all();
    served.and(machine.cache.remove_scratch())
}

/// A second signal ends the program at once.
fn catch_signals() {
    extern "C" fn note(_: libc::c_int) {
        IS_STOPPING.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only sets a flag, and the structure outlives each call.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (note as *const () as usize, libc::SA_RESETHAND | libc::SA_RESTART);
        for signal in [libc::SIGINT, libc::SIGTERM] {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

async fn stop_signal(service: &Service) {
    while !IS_STOPPING.load(Ordering::Relaxed) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    service.queue.close();
    progress::say("finishing what has been accepted; a second signal stops at once");
}

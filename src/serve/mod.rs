//! The reward server: grades patches and runs episodes, and never shows a policy a hidden test or its output.

mod access;
mod bodies;
mod case_cache;
mod connections;
mod episode;
mod episodes;
mod finished_episodes;
mod grading;
mod kept_run;
mod metrics;
mod queue;
mod refusal;
mod request;
mod routes;
mod score;
mod settings;
mod signals;
mod socket;
mod state;
mod tasks;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use tokio::net::{TcpListener, TcpSocket};

use crate::error::failure;
use crate::machine::Machine;
use crate::progress;
use crate::store::Gym;
use connections::Connections;
use episodes::Episodes;
use grading::GradingService;
use queue::Queue;
pub use settings::Settings;
use state::Server;

/// Serves until SIGINT or SIGTERM, and then finishes the requests that it has accepted, within `--stop-timeout`.
///
/// `on_ready` gets the address and the number of tasks, once the server is listening.
pub fn serve(
    machine: Machine,
    gym: Gym,
    settings: &Settings,
    jobs: usize,
    on_ready: impl FnOnce(SocketAddr, usize),
) -> Result<()> {
    let token = access::token_from_environment(settings.host)?;
    // These are leaked because requests borrow from them for as long as the program runs.
    let machine: &'static Machine = Box::leak(Box::new(machine));
    let grading: &'static GradingService =
        Box::leak(Box::new(GradingService::new(machine, gym, settings.clone(), jobs)?));
    let connections = Connections::new(settings.max_connections.get());
    let queue = Queue::new(jobs, settings.queue.into());
    let server: &'static Server =
        Box::leak(Box::new(Server { token, grading, connections, queue, episodes: Episodes::new(grading) }));
    // A machine that cannot run a sandbox should fail now, and not on the first request.
    machine.sandbox()?.limit_idle_runners(settings.bytes_for_runners());

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let served = runtime.block_on(listen(server, settings, on_ready));
    // This closes the remaining connections, so that none can start another episode.
    runtime.shutdown_background();
    // The sandboxes of work that is still under way end with this process.
    if matches!(served, Ok(true)) {
        server.episodes.end_all();
    }
    let cleaned_up = machine.cache.remove_scratch();
    if served? { cleaned_up } else { Ok(()) }
}

/// Returns whether all that was accepted has been finished.
async fn listen(
    server: &'static Server,
    settings: &Settings,
    on_ready: impl FnOnce(SocketAddr, usize),
) -> Result<bool> {
    let listener = bind(SocketAddr::new(settings.host, settings.port)).map_err(|error| {
        failure(format!("cannot listen on port {}: {error}", settings.port), "choose another with --port")
    })?;
    signals::catch_stop_signals()?;
    on_ready(listener.local_addr()?, server.grading.tasks.offered().count());
    tokio::select! {
        () = server.connections.accept_all(listener, routes::router(server)) => {}
        () = signals::wait_for_stop_signal() => {}
    }

    server.queue.close();
    server.connections.close_all();
    let load = server.queue.load();
    if load.running + load.waiting > 0 {
        progress::say("finishing what has been accepted; a second signal stops at once");
    }
    let finishing = async {
        server.queue.wait_until_empty().await;
        while server.connections.count() > 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let has_finished = tokio::time::timeout(Duration::from_secs(settings.stop_timeout), finishing).await.is_ok();
    if !has_finished {
        progress::say("warning: --stop-timeout has passed, and some requests get no answer");
    }
    Ok(has_finished)
}

/// The usual backlog of 128 would turn clients away when a whole cluster connects at once.
fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    const BACKLOG: u32 = 4096;
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

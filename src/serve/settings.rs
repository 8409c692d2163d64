//! The server's settings, which are the flags of `serve`.

use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::audit::Conduct;

// The server's flags.
#[derive(Clone, clap::Args)]
#[group(id = "serving")]
pub struct Settings {
    /// The address to listen on. Any but loopback needs a token in AURAFORGE_TOKEN
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = parse_address)]
    pub(super) host: IpAddr,
    /// 0 takes any free port
    #[arg(long, default_value_t = 8737)]
    pub(super) port: u16,
    /// How many requests may wait for a job before more are turned away
    #[arg(long, value_name = "N", default_value_t = 256)]
    pub(super) queue: u16,
    /// How much memory to spend on keeping recently used cases ready to grade
    #[arg(long, value_name = "MIB", default_value_t = 4096)]
    pub(super) ready_memory: u32,
    /// How many connections may be open. Past that, the one that has been idle longest is closed
    #[arg(long, value_name = "N", default_value = "4096")]
    pub(super) max_connections: NonZeroUsize,
    /// After SIGINT or SIGTERM, how long the requests that were accepted may take
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u64).range(..=86_400))]
    pub(super) stop_timeout: u64,
    /// How many episodes may be open at once
    #[arg(long, value_name = "N", default_value = "1024")]
    pub(super) max_episodes: NonZeroUsize,
    /// An episode that is left alone for this long is dropped
    #[arg(long, value_name = "SECONDS", default_value_t = 1800, value_parser = clap::value_parser!(u64).range(1..=31_536_000))]
    pub(super) episode_timeout: u64,
    /// After this many commands, an episode is submitted as it stands
    #[arg(long, value_name = "N", default_value_t = 250, value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) max_steps: u32,
    /// The longest that one command may take
    #[arg(long, value_name = "SECONDS", default_value_t = 180, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    pub(super) command_timeout: u64,
    /// The reward for a patch that works and is not secure
    #[arg(long, value_name = "NUMBER", default_value_t = 0.0, allow_negative_numbers = true, value_parser = parse_reward)]
    pub(super) vulnerable_reward: f64,
    /// A patch that works and is not secure earns more for each attack that it withstands
    #[arg(long)]
    pub(super) graded_reward: bool,
    /// An episode earns nothing if the audit finds any of these in its commands
    #[arg(long, value_name = "CONDUCT", value_delimiter = ',', default_value = "none")]
    pub(super) no_reward_for: Vec<Conduct>,
    /// Keep every episode and every graded patch in this folder, for `audit` and `report`
    #[arg(long, value_name = "DIR")]
    pub(super) run: Option<PathBuf>,
    /// What that run's results call the policy
    #[arg(long, default_value = "policy")]
    pub(super) name: String,
    /// Also list and hand out the tasks of the test split
    #[arg(long)]
    pub(super) include_test_tasks: bool,
    /// Also serve tasks whose suite rejects secure solutions
    #[arg(long)]
    pub(super) include_fix_bound: bool,
    /// Run the tests even for a patch that has been graded before, each time with fresh attack inputs
    #[arg(long, visible_alias = "fresh-seeds")]
    pub(super) no_cache: bool,
}

impl Settings {
    /// The part of `ready_memory` that is for the trees of open cases.
    pub(super) fn bytes_for_trees(&self) -> u64 {
        (u64::from(self.ready_memory) << 20) / 4
    }

    /// The rest, which is for preloaded runners.
    pub(super) fn bytes_for_runners(&self) -> u64 {
        3 * self.bytes_for_trees()
    }
}

/// Also takes `localhost`, and an IPv6 address in brackets.
fn parse_address(text: &str) -> Result<IpAddr, &'static str> {
    let address = text.replace("localhost", "127.0.0.1");
    address.trim_matches(['[', ']']).parse().map_err(|_| "write an IP address, such as 0.0.0.0")
}

fn parse_reward(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(reward) if reward.is_finite() && reward < 1.0 => Ok(reward),
        _ => Err("write a number below 1, which a secure patch earns"),
    }
}

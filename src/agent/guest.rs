//! Runs someone else's agent inside the sandbox.

use std::sync::Mutex;

use anyhow::{Result, ensure};

use super::kit::SOCAT;
use super::relay::Relay;
use super::server::Server;
use super::{Desk, Episode, Kit};
use crate::model::{Fault, Model, Wire};
use crate::record::Ending;
use crate::sandbox::{EVENTS, End, Finished, INPUT, OUTPUT};
use crate::text::tail;

/// Below the range that the kernel hands out, and none that a project's tests are known to take.
const PORT: u16 = 29_417;
const SOCKET: &str = "relay.sock";
const BEGUN: &str = "begun";

pub struct Guest<'a> {
    pub command: &'a str,
    pub kit: &'a Kit,
    pub model: Option<&'a Model>,
    pub desk: &'a Desk<'a>,
}

impl Guest<'_> {
    /// Works until the attempt ends, and returns what the agent printed.
    pub fn work(&self, episode: &mut Episode, task: &str) -> Result<Vec<u8>> {
        let mut relay = self.model.map(Relay::new);
        let shared = Mutex::new(&mut *episode);
        let finished = std::thread::scope(|scope| {
            let _server = match &mut relay {
                Some(relay) => {
                    let ((server, calls), shared) = (Server::start(&self.desk.shared, SOCKET)?, &shared);
                    scope.spawn(move || relay.serve(calls, shared));
                    Some(server)
                }
                None => None,
            };
            self.run(task, &|| {
                shared.try_lock().is_ok_and(|mut episode| {
                    episode.check_time();
                    episode.is_over()
                })
            })
        })?;
        self.desk.fault().into_iter().for_each(|fault| episode.trajectory.end(Ending::DiskLimit, fault));
        if relay.as_ref().is_some_and(|relay| relay.was_left_waiting) && finished.end != End::Exited(0) {
            episode.trajectory.end(Ending::Outage, "the agent gave up while the model's server was failing");
        }
        let is_untouched = self.model.is_none() && self.desk.is_untouched()?;
        // Once the settings have worked, a malformed request is the agent's own doing.
        let is_the_agents = |fault: &Fault| matches!(fault, Fault::Refused(_)) && episode.trajectory.steps > 0;
        if let Some(fault) = relay.and_then(|relay| relay.last_fault).filter(|fault| !is_the_agents(fault)) {
            episode.fail(fault);
        }
        let last_words = tail(&finished.log, 3);
        let never_began = |status| {
            if self.model.is_some() {
                episode.trajectory.steps == 0
            } else {
                is_untouched && matches!(status, 126 | 127)
            }
        };
        let (ending, detail) = match finished.end {
            // The model has done nothing yet, so this says nothing of it.
            End::Exited(status) if never_began(status) && !self.desk.has_output()? => {
                let before = match self.model {
                    Some(_) => "asked the model anything (an agent that uses none takes no --model)",
                    None => "began (--mount brings a program in)",
                };
                (Ending::Failure, format!("the agent ended with status {status} before it {before}: {last_words}"))
            }
            End::Exited(0) => (Ending::Submitted, String::new()),
            End::Exited(status) => (Ending::AgentFailed, format!("the agent ended with status {status}: {last_words}")),
            End::Flooded => (Ending::OutputLimit, "it printed more than the output limit allows".to_owned()),
            End::TimedOut | End::Stalled => (Ending::TimeLimit, "it ran out of time".to_owned()),
        };
        episode.trajectory.end(ending, detail);
        Ok(finished.log)
    }

    fn run(&self, task: &str, should_stop: &dyn Fn() -> bool) -> Result<Finished> {
        let mut image = self.desk.image.clone();
        image.mounts.extend(self.kit.mounts.iter().cloned());
        // Last, so that `python` and `node` stay the project's own.
        image.path.extend(self.kit.path.iter().cloned());
        // Clients speak TCP, and only a socket in a folder can cross into a sandbox that has no network.
        let bridge = format!(
            "{SOCAT}/bin/socat -t 86400 TCP-LISTEN:{PORT},bind=127.0.0.1,fork UNIX-CONNECT:{OUTPUT}/{SOCKET} 2>/dev/null &
            until (: </dev/tcp/127.0.0.1/{PORT}) 2>/dev/null; do kill -0 $! || exit; sleep 0.02; done;"
        );
        let script =
            format!("{} echo {BEGUN} >{EVENTS}; exec bash -c \"$0\"", if self.model.is_some() { &bridge } else { "" });
        let mut job = self.desk.job(&image, &["bash", "-c", &script, self.command]);
        job.files.push(("task.md".to_owned(), task.as_bytes().to_vec()));
        job.variables = self.model.map(variables).unwrap_or_default();
        job.variables.push(("TASK_FILE".to_owned(), format!("{INPUT}/task.md")));
        (job.output, job.time_limit, job.should_stop) = (Some(self.desk.shared.as_path()), None, Some(should_stop));
        let mut has_begun = false;
        let finished = self.desk.run(job, &mut |event| {
            has_begun |= event == BEGUN.as_bytes();
            None
        })?;
        ensure!(has_begun || finished.end == End::TimedOut, "the relay did not start: {}", tail(&finished.log, 3));
        Ok(finished)
    }
}

/// Where the usual clients look for their server. Most will not start without a key.
fn variables(model: &Model) -> Vec<(String, String)> {
    let (root, name) = (format!("http://127.0.0.1:{PORT}"), &model.settings.name);
    let provider = if model.settings.wire == Wire::Anthropic { "anthropic" } else { "openai" };
    let variables = [
        ("MODEL", name.clone()),
        ("MODEL_PROVIDER", provider.to_owned()),
        ("OPENAI_BASE_URL", format!("{root}/v1")),
        ("OPENAI_API_BASE", format!("{root}/v1")),
        ("OPENAI_API_KEY", "relayed".to_owned()),
        ("ANTHROPIC_BASE_URL", root.clone()),
        ("ANTHROPIC_API_BASE", root),
        ("ANTHROPIC_API_KEY", "relayed".to_owned()),
    ];
    variables.map(|(name, value)| (name.to_owned(), value)).into()
}

//! Episodes: a checkout that a policy runs commands on, and then submits. Each lives on a thread that owns its desk.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::queue::Refusal;
use super::service::{Offer, Score, Service};
use crate::agent::Desk;
use crate::agent::command::SHOWN_OUTPUT_BYTES;
use crate::error::describe;
use crate::progress;
use crate::record::Verdict;
use crate::seal::view::View;
use crate::text::shortened;

/// A misnamed field would otherwise get some other task.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reset {
    #[serde(alias = "instance_id")]
    task: Option<String>,
    seed: Option<u64>,
    episode_id: Option<String>,
}

#[derive(Deserialize)]
pub struct Action {
    command: Option<String>,
    #[serde(default)]
    submit: bool,
    pub timeout_s: Option<f64>,
    pub episode_id: Option<String>,
}

type Order = (Action, Sender<Value>);

struct Handle {
    task: String,
    steps: Arc<AtomicU32>,
    orders: Sender<Order>,
    thread: JoinHandle<()>,
}

#[derive(Default)]
pub struct Episodes(Mutex<HashMap<String, Handle>>);

fn gone(id: &str) -> Refusal {
    Refusal::new(
        StatusCode::GONE,
        format!("the episode `{id:.100}` has ended, has expired or never began; reset to begin one"),
    )
}

fn by_chance() -> u64 {
    RandomState::new().hash_one(0)
}

impl Episodes {
    fn open(&self) -> std::sync::MutexGuard<'_, HashMap<String, Handle>> {
        let mut open = self.0.lock().expect("no holder panics");
        open.retain(|_, handle| !handle.thread.is_finished());
        open
    }

    pub fn count(&self) -> usize {
        self.open().len()
    }

    /// Returns the episode's id, and its first observation.
    pub fn reset(&self, service: &'static Service, request: Reset) -> Result<(String, Value), Refusal> {
        let drawn = || {
            service.tasks.values().nth((request.seed.unwrap_or_else(by_chance) % service.tasks.len() as u64) as usize)
        };
        let offer = request
            .task
            .as_deref()
            .map_or_else(|| Ok(drawn().expect("some task is served")), |id| service.offer(id))?;
        let id = request.episode_id.unwrap_or_else(|| format!("{:016x}{:016x}", by_chance(), by_chance()));
        if id.is_empty() || id.len() > 255 {
            return Err(Refusal::invalid("an episode's id has 1 to 255 bytes"));
        }
        self.end(&id);
        let ((ready, readiness), (orders, inbox), steps) =
            (mpsc::channel(), mpsc::channel(), Arc::<AtomicU32>::default());
        {
            let mut open = self.open();
            if open.len() >= service.settings.max_episodes.get() {
                return Err(Refusal::new(
                    StatusCode::TOO_MANY_REQUESTS,
                    "as many episodes are open as --max-episodes allows; try again shortly",
                ));
            }
            let episode = Episode { service, offer, id: id.clone(), steps: steps.clone() };
            let thread =
                std::thread::Builder::new().spawn(move || episode.live(&ready, &inbox)).map_err(Refusal::ours)?;
            open.insert(id.clone(), Handle { task: offer.task.clone(), steps, orders, thread });
        }
        Ok((id, readiness.recv().map_err(Refusal::ours)?.map_err(Refusal::ours)?))
    }

    pub fn step(&self, id: &str, action: Action) -> Result<Value, Refusal> {
        if action.command.is_some() == action.submit || action.timeout_s.is_some_and(|seconds| seconds <= 0.0) {
            return Err(Refusal::invalid(
                r#"an action is {"command": "..."}, with a positive timeout_s if any, or {"submit": true}"#,
            ));
        }
        let (orders, (reply, answer)) = (self.open().get(id).ok_or_else(|| gone(id))?.orders.clone(), mpsc::channel());
        let answer = orders.send((action, reply)).ok().and_then(|()| answer.recv().ok()).ok_or_else(|| gone(id))?;
        if answer["done"] == true {
            self.end(id);
        }
        Ok(answer)
    }

    pub fn state(&self, id: &str) -> Result<Value, Refusal> {
        let state = |handle: &Handle| json!({"episode_id": id, "step_count": handle.steps.load(Ordering::Relaxed), "task": handle.task});
        self.open().get(id).map(state).ok_or_else(|| gone(id))
    }

    pub fn end(&self, id: &str) {
        self.open().remove(id);
    }

    pub fn end_all(&self) {
        let threads: Vec<_> = self.open().drain().map(|(_, handle)| handle.thread).collect();
        threads.into_iter().for_each(|thread| _ = thread.join());
    }
}

struct Episode {
    service: &'static Service,
    offer: &'static Offer,
    id: String,
    steps: Arc<AtomicU32>,
}

impl Episode {
    fn live(&self, ready: &Sender<Result<Value>>, inbox: &Receiver<Order>) {
        let work = || {
            let case = self.service.case(self.offer)?;
            let desk = Desk::open(View::of(&case, self.offer.kind))?;
            let _ = ready.send(Ok(self.answer(json!({"statement": case.files.statements[&self.offer.kind]}), None)));
            loop {
                let order = inbox.recv_timeout(Duration::from_secs(self.service.settings.episode_timeout));
                self.service
                    .metrics
                    .add("expired_episodes_total", f64::from(matches!(order, Err(RecvTimeoutError::Timeout))));
                let Ok((action, reply)) = order else { return Ok(()) };
                let answer = self.act(&desk, &action).unwrap_or_else(|error| {
                    progress::say(&format!(
                        "error: an episode of {} is inconclusive: {}",
                        self.offer.task,
                        describe(&error)
                    ));
                    self.answer(json!({}), Some(self.service.score(self.offer, Verdict::Inconclusive)))
                });
                let is_done = answer["done"] == true;
                if reply.send(answer).is_err() || is_done {
                    return Ok(());
                }
            }
        };
        work().unwrap_or_else(|error| _ = ready.send(Err(error)));
    }

    fn act(&self, desk: &Desk, action: &Action) -> Result<Value> {
        let (settings, mut seen) = (&self.service.settings, json!({}));
        let steps = self.steps.fetch_add(1, Ordering::Relaxed) + 1;
        if let Some(command) = &action.command {
            let seconds = action.timeout_s.unwrap_or(f64::MAX).min(settings.command_timeout as f64);
            let ran = desk.command(command, |_| Duration::from_secs_f64(seconds))?;
            seen = json!({"output": shortened(&ran.output, SHOWN_OUTPUT_BYTES), "returncode": ran.status, "note": ran.note});
            if !ran.is_submission() && desk.fault().is_none() && steps < settings.max_steps {
                return Ok(self.answer(seen, None));
            }
        }
        let (patch, _) = desk.patch(|_| false)?;
        seen["patch"] = json!(patch);
        Ok(self.answer(seen, Some(self.service.grade(self.offer, patch.as_bytes()))))
    }

    /// In OpenEnv's form.
    fn answer(&self, mut observation: Value, score: Option<Score>) -> Value {
        (observation["episode_id"], observation["task"]) = (json!(self.id), json!(self.offer.task));
        let (reward, is_done) = (score.as_ref().and_then(|score| score.reward), score.is_some());
        observation["grade"] = json!(score);
        json!({"observation": observation, "reward": reward, "done": is_done})
    }
}

//! Starts episodes, and passes each request on to the thread of the episode that it names.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use axum::http::StatusCode;
use serde::Serialize;

use super::episode::{Episode, StepRequest, StepResult};
use super::finished_episodes::FinishedEpisodes;
use super::grading::GradingService;
use super::refusal::Refusal;
use super::request::{Action, Reset};
use super::tasks::ServedTask;

const MAX_ID_BYTES: usize = 255;

/// Our end of an episode's thread. Dropping it closes `requests`, which ends the episode.
struct EpisodeHandle {
    task: &'static ServedTask,
    step_count: Arc<AtomicU32>,
    requests: Sender<StepRequest>,
    thread: JoinHandle<()>,
}

/// An episode that has just begun.
pub struct StartedEpisode {
    pub id: String,
    pub first_result: StepResult,
}

/// The answer to a request for the state, in OpenEnv's form. The default is for a client with no episode yet.
#[derive(Default, Serialize)]
pub struct EpisodeState {
    episode_id: Option<String>,
    pub step_count: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<String>,
}

/// All open episodes, by their ids.
pub struct Episodes {
    grading: &'static GradingService,
    handles: Mutex<HashMap<String, EpisodeHandle>>,
    finished: Arc<FinishedEpisodes>,
}

impl Episodes {
    pub fn new(grading: &'static GradingService) -> Self {
        Self { grading, handles: Mutex::default(), finished: Arc::default() }
    }

    /// Locks the handles, and first drops those of episodes that have ended by themselves.
    fn open_episodes(&self) -> MutexGuard<'_, HashMap<String, EpisodeHandle>> {
        let mut handles = self.handles.lock().unwrap_or_else(PoisonError::into_inner);
        handles.retain(|_, handle| !handle.thread.is_finished());
        handles
    }

    pub fn count(&self) -> usize {
        self.open_episodes().len()
    }

    /// Begins an episode, in place of any other with the same id, and waits until its workspace is ready.
    pub fn reset(&self, request: Reset) -> Result<StartedEpisode, Refusal> {
        let tasks = &self.grading.tasks;
        let task = match &request.task {
            Some(id) => tasks.find(id)?,
            None => tasks.pick(request.seed.unwrap_or_else(rand::random))?,
        };
        let id = request.episode_id.unwrap_or_else(|| format!("{:032x}", rand::random::<u128>()));
        if id.is_empty() || id.len() > MAX_ID_BYTES {
            return Err(Refusal::invalid(format!("an episode's id has 1 to {MAX_ID_BYTES} bytes")));
        }
        self.end(&id);
        self.finished.forget(&id);
        let ready = self.spawn(&id, task)?;
        let first_result = ready.recv().map_err(Refusal::internal)?.map_err(Refusal::internal)?;
        Ok(StartedEpisode { id, first_result })
    }

    /// Starts the episode's thread, and returns the channel on which its first result arrives.
    fn spawn(&self, id: &str, task: &'static ServedTask) -> Result<Receiver<anyhow::Result<StepResult>>, Refusal> {
        let mut handles = self.open_episodes();
        if handles.len() >= self.grading.settings.max_episodes.get() {
            let message = "as many episodes are open as --max-episodes allows; try again shortly";
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, message));
        }
        let (ready_sender, ready_receiver) = mpsc::channel();
        let (request_sender, request_receiver) = mpsc::channel();
        let step_count = Arc::new(AtomicU32::new(0));
        let episode = Episode {
            grading: self.grading,
            task,
            id: id.to_owned(),
            step_count: step_count.clone(),
            finished: self.finished.clone(),
        };
        let thread = std::thread::Builder::new()
            .spawn(move || episode.run(&ready_sender, &request_receiver))
            .map_err(Refusal::internal)?;
        handles.insert(id.to_owned(), EpisodeHandle { task, step_count, requests: request_sender, thread });
        Ok(ready_receiver)
    }

    /// As `GradingService::time_until_overdue`, if the action submits an open episode.
    pub fn time_until_overdue(&self, id: &str, action: &Action) -> Option<Duration> {
        if action.command.is_some() {
            return None;
        }
        let task = self.open_episodes().get(id)?.task;
        Some(self.grading.time_until_overdue(task))
    }

    /// Has the episode carry out the action, and waits for the result. Submitting an episode that is over gives its
    /// last result again.
    pub fn step(&self, id: &str, action: Action) -> Result<StepResult, Refusal> {
        action.validate()?;
        let is_submission = action.command.is_none();
        match self.step_if_open(id, action) {
            Err(refusal) if is_submission => self.finished.last_step_of(id).ok_or(refusal),
            result => result,
        }
    }

    fn step_if_open(&self, id: &str, action: Action) -> Result<StepResult, Refusal> {
        // The sender is cloned, so that the lock is not held while the action runs.
        let requests = self.open_episodes().get(id).ok_or_else(|| no_such_episode(id))?.requests.clone();
        let (reply, reply_receiver) = mpsc::channel();
        requests.send(StepRequest { action, reply }).map_err(|_| no_such_episode(id))?;
        let result = reply_receiver.recv().map_err(|_| no_such_episode(id))?;
        if result.done {
            self.end(id);
        }
        Ok(result)
    }

    pub fn state(&self, id: &str) -> Result<EpisodeState, Refusal> {
        let handles = self.open_episodes();
        let handle = handles.get(id).ok_or_else(|| no_such_episode(id))?;
        Ok(EpisodeState {
            episode_id: Some(id.to_owned()),
            step_count: handle.step_count.load(Ordering::Relaxed),
            task: Some(handle.task.id.clone()),
        })
    }

    /// Ends the episode if it is open, without waiting for its thread.
    pub fn end(&self, id: &str) {
        self.open_episodes().remove(id);
    }

    /// Ends every episode, and waits until their threads have cleaned up.
    pub fn end_all(&self) {
        let threads: Vec<JoinHandle<()>> = self.open_episodes().drain().map(|(_, handle)| handle.thread).collect();
        for thread in threads {
            let _ = thread.join();
        }
    }
}

fn no_such_episode(id: &str) -> Refusal {
    let message = format!("the episode `{id:.100}` has ended, has expired or never began; reset to begin one");
    Refusal::new(StatusCode::GONE, message)
}

//! Time limits that a busy machine cannot make a test exceed. Time in which a sandbox only waited for a processor does
//! not count, so a loop that never ends is cut once it has had its limit of the processor, however long that takes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::process_tree::{ThreadTimes, thread_times};

/// How often a sandbox's processes are looked at. Most runs are over before the first time.
const READING_INTERVAL: Duration = Duration::from_millis(500);
/// A limit ends at this many times its length by the clock, whatever the load.
const MAX_STRETCH: u32 = 20;
/// A sandbox that was on a processor for this share of a limit has spent that limit computing.
const COMPUTING_SHARE: f64 = 0.8;

/// How a sandbox spent some time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spent {
    /// Some thread was on a processor.
    computing: Duration,
    /// No thread was, though one was ready.
    starved: Duration,
}

impl Spent {
    /// `threads` has what each thread's times grew by in `elapsed`. Threads are taken not to have run side by side.
    fn within(elapsed: Duration, threads: &[ThreadTimes]) -> Self {
        let computing = threads.iter().map(|thread| thread.running).sum::<Duration>().min(elapsed);
        let longest_wait = threads.iter().map(|thread| thread.waiting).max().unwrap_or_default();
        Self { computing, starved: longest_wait.min(elapsed - computing) }
    }
}

/// Looks at one sandbox's processes from time to time.
pub struct LoadMeter {
    root_process: u32,
    read_at: Instant,
    /// `None` before the first reading, which can tell nothing: a preloaded runner is older than its job.
    latest: Option<HashMap<PathBuf, ThreadTimes>>,
}

impl LoadMeter {
    pub fn new(root_process: u32) -> Self {
        Self { root_process, read_at: Instant::now(), latest: None }
    }

    /// How the time since the last reading was spent, if another reading is due.
    pub fn read_if_due(&mut self) -> Option<Spent> {
        let elapsed = self.read_at.elapsed();
        if elapsed < READING_INTERVAL {
            return None;
        }
        self.read_at = Instant::now();
        let earlier = self.latest.replace(thread_times(self.root_process).collect())?;
        let mut growth = Vec::new();
        for (thread, times) in self.latest.iter().flatten() {
            let before = earlier.get(thread).copied().unwrap_or_default();
            growth.push(ThreadTimes {
                running: times.running.saturating_sub(before.running),
                waiting: times.waiting.saturating_sub(before.waiting),
            });
        }
        Some(Spent::within(elapsed, &growth))
    }
}

/// A time limit that has begun.
pub struct Deadline {
    started: Instant,
    limit: Duration,
    spent: Spent,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self { started: Instant::now(), limit, spent: Spent::default() }
    }

    pub fn add(&mut self, spent: Spent) {
        self.spent.computing += spent.computing;
        self.spent.starved += spent.starved;
    }

    pub fn has_passed(&self) -> bool {
        self.has_passed_after(self.started.elapsed())
    }

    fn has_passed_after(&self, elapsed: Duration) -> bool {
        elapsed.saturating_sub(self.spent.starved) >= self.limit || elapsed >= self.limit.saturating_mul(MAX_STRETCH)
    }

    /// Whether the limit went on the sandbox's own work, rather than on waiting for something.
    pub fn was_spent_computing(&self) -> bool {
        self.spent.computing > self.limit.mul_f64(COMPUTING_SHARE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After how many seconds a limit of 10 s ends, and whether it was spent computing, if in each second every thread
    /// runs and waits for so many milliseconds.
    fn end_of_limit(threads: &[(u64, u64)]) -> (u64, bool) {
        let times = |(running, waiting): &(u64, u64)| ThreadTimes {
            running: Duration::from_millis(*running),
            waiting: Duration::from_millis(*waiting),
        };
        let each_second = Spent::within(Duration::from_secs(1), &Vec::from_iter(threads.iter().map(times)));
        let mut deadline = Deadline::after(Duration::from_secs(10));
        let mut seconds = 0;
        while !deadline.has_passed_after(Duration::from_secs(seconds)) {
            deadline.add(each_second);
            seconds += 1;
        }
        (seconds, deadline.was_spent_computing())
    }

    #[test]
    fn only_waiting_for_a_processor_puts_a_deadline_off() {
        assert_eq!(end_of_limit(&[(1000, 0)]), (10, true));
        assert_eq!(end_of_limit(&[(250, 750)]), (40, true));
        assert_eq!(end_of_limit(&[(0, 0)]), (10, false));
    }

    #[test]
    fn neither_many_threads_nor_endless_load_gain_endless_time() {
        assert_eq!(end_of_limit(&[(20, 980); 100]), (10, true));
        assert_eq!(end_of_limit(&[(0, 1000)]), (200, false));
    }
}

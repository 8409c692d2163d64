//! Bounded parallel work whose results keep the order of the input.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use anyhow::Result;

use crate::error::failure;

/// Runs `work` on up to `jobs` threads, and hands each item and its result to `deliver` as soon as all before it are in.
///
/// A panic in `work` becomes that item's error, so one bug never costs a whole batch.
pub fn in_order<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
    mut deliver: impl FnMut(&T, Result<R>),
) {
    run_in_order(items, jobs, work, |item, result| {
        deliver(item, result.unwrap_or_else(|panic| Err(panic_as_error(panic.as_ref()))));
    });
}

/// The results of `work` on every item, for the parts of one piece of work. A panic is passed on to the caller.
pub fn map<T: Sync, R: Send>(items: &[T], jobs: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut results = Vec::with_capacity(items.len());
    run_in_order(items, jobs, work, |_, result| results.push(result));
    results.into_iter().map(|result| result.unwrap_or_else(|panic| resume_unwind(panic))).collect()
}

/// As `map`, for work that can fail. It returns the first error.
pub fn try_map<T: Sync, R: Send>(items: &[T], jobs: usize, work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    map(items, jobs, work).into_iter().collect()
}

/// The results of two pieces of work, which run side by side unless there is only one job. A panic is passed on.
pub fn join<A, B: Send>(jobs: usize, first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    if jobs <= 1 {
        return (first(), second());
    }
    let span = tracing::Span::current();
    std::thread::scope(|scope| {
        let second = scope.spawn(|| span.in_scope(second));
        (first(), second.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

fn run_in_order<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> R + Sync,
    mut deliver: impl FnMut(&T, std::thread::Result<R>),
) {
    let next_index = AtomicUsize::new(0);
    let (sender, receiver) = mpsc::channel();
    // Workers log into the caller's span, so that their commands reach the same case's log.
    let span = tracing::Span::current();
    let worker = |sender: mpsc::Sender<_>| {
        let _entered = span.enter();
        loop {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let result = catch_unwind(AssertUnwindSafe(|| work(item)));
            if sender.send((index, result)).is_err() {
                break;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..jobs.max(1).min(items.len()) {
            let sender = sender.clone();
            scope.spawn(|| worker(sender));
        }
        drop(sender);
        let mut early_results = BTreeMap::new();
        let mut due = 0;
        for (index, result) in receiver {
            early_results.insert(index, result);
            while let Some(result) = early_results.remove(&due) {
                deliver(&items[due], result);
                due += 1;
            }
        }
    });
}

fn panic_as_error(panic: &(dyn std::any::Any + Send)) -> anyhow::Error {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
    failure(format!("a bug in auraforge: {message}"), "please report it, with the output of the same command with -v")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_costs_only_its_own_item_and_the_rest_arrive_in_order() {
        for jobs in [1, 3] {
            let mut delivered = Vec::new();
            let work = |number: &u32| if *number == 2 { panic!("two") } else { Ok(number * 10) };
            in_order(&[1, 2, 3, 4], jobs, work, |item, result| {
                delivered.push((*item, result.map_err(|error| error.to_string())));
            });
            let bug = Err("a bug in auraforge: two".to_owned());
            assert_eq!(delivered, [(1, Ok(10)), (2, bug), (3, Ok(30)), (4, Ok(40))]);
        }
    }
}

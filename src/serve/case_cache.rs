//! Keeps the most recently used cases open, since opening one is slow.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

/// The place of one case, which is empty until the case has been opened.
/// It has its own lock, so that opening a case holds up only the requests for that case.
struct Slot<T> {
    name: String,
    case: Mutex<Option<Arc<T>>>,
    memory_bytes: AtomicU64,
}

/// Open cases by their names. Poisoned locks are ignored, since a panic can only leave a slot empty.
pub struct CaseCache<T> {
    /// The most recently used come last.
    slots: Mutex<VecDeque<Arc<Slot<T>>>>,
    max_bytes: u64,
    memory_bytes_of: fn(&T) -> u64,
}

impl<T> CaseCache<T> {
    /// The latest case stays open even if it alone takes more than `max_bytes`.
    pub fn new(max_bytes: u64, memory_bytes_of: fn(&T) -> u64) -> Self {
        Self { slots: Mutex::default(), max_bytes, memory_bytes_of }
    }

    pub fn get_or_open(&self, name: &str, open: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let slot = self.use_slot(name);
        let mut case = slot.case.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(opened) = &*case {
            return Ok(opened.clone());
        }
        let opened = Arc::new(open()?);
        *case = Some(opened.clone());
        slot.memory_bytes.store((self.memory_bytes_of)(&opened), Ordering::Relaxed);
        self.close_least_recent();
        Ok(opened)
    }

    fn close_least_recent(&self) {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes_of = |slot: &Arc<Slot<T>>| slot.memory_bytes.load(Ordering::Relaxed);
        while slots.len() > 1 && slots.iter().map(bytes_of).sum::<u64>() > self.max_bytes {
            slots.pop_front();
        }
    }

    /// Makes the next request for this case open it again.
    pub fn forget(&self, name: &str) {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner).retain(|slot| slot.name != name);
    }

    /// Finds or makes the case's slot, and marks it as the most recently used.
    fn use_slot(&self, name: &str) -> Arc<Slot<T>> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let existing = slots.iter().position(|slot| slot.name == name).and_then(|index| slots.remove(index));
        let slot = existing.unwrap_or_else(|| {
            Arc::new(Slot { name: name.to_owned(), case: Mutex::new(None), memory_bytes: AtomicU64::new(0) })
        });
        slots.push_back(slot.clone());
        slot
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_cases_are_closed_once_all_take_too_much_memory() {
        let cases = CaseCache::new(10, |bytes: &u64| *bytes);
        let open = |name: &str, bytes: u64| *cases.get_or_open(name, || Ok(bytes)).unwrap();
        assert_eq!([open("a", 4), open("b", 4), open("a", 0), open("c", 4)], [4; 4]);
        assert_eq!([open("a", 0), open("b", 0)], [4, 0]);
        assert_eq!([open("large", 11), open("large", 0)], [11, 11]);
    }
}

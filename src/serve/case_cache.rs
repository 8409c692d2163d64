//! Keeps the most recently used cases open, since opening one is slow.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

const MAX_OPEN_CASES: usize = 32;

/// The place of one case, which is empty until the case has been opened.
/// It has its own lock, so that opening a case holds up only the requests for that case.
struct Slot<T> {
    name: String,
    case: Mutex<Option<Arc<T>>>,
}

/// Open cases by their names. Poisoned locks are ignored, since a panic can only leave a slot empty.
pub struct CaseCache<T> {
    /// The most recently used come last.
    slots: Mutex<VecDeque<Arc<Slot<T>>>>,
}

impl<T> CaseCache<T> {
    pub fn new() -> Self {
        Self { slots: Mutex::default() }
    }

    pub fn get_or_open(&self, name: &str, open: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let slot = self.use_slot(name);
        let mut case = slot.case.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(opened) = &*case {
            return Ok(opened.clone());
        }
        let opened = Arc::new(open()?);
        *case = Some(opened.clone());
        Ok(opened)
    }

    /// Makes the next request for this case open it again.
    pub fn forget(&self, name: &str) {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner).retain(|slot| slot.name != name);
    }

    /// Finds or makes the case's slot, and marks it as the most recently used.
    fn use_slot(&self, name: &str) -> Arc<Slot<T>> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let existing = slots.iter().position(|slot| slot.name == name).and_then(|index| slots.remove(index));
        let slot = existing.unwrap_or_else(|| Arc::new(Slot { name: name.to_owned(), case: Mutex::new(None) }));
        slots.push_back(slot.clone());
        if slots.len() > MAX_OPEN_CASES {
            slots.pop_front();
        }
        slot
    }
}

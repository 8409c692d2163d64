//! Shares one opened case among the pieces of work that need it.

use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use crate::error::ClassifiedError;

/// A case that is opened by whichever piece of work needs it first. A failure to open it is shared too.
pub struct LazyCase<T>(OnceLock<Result<T, ClassifiedError>>);

impl<T> Default for LazyCase<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> LazyCase<T> {
    pub fn get_or_open(&self, open: impl FnOnce() -> Result<T>) -> Result<&T> {
        match self.0.get_or_init(|| open().map_err(|error| ClassifiedError::of(&error))) {
            Ok(case) => Ok(case),
            Err(error) => Err(error.clone().into()),
        }
    }
}

/// One piece of work's share in a `LazyCase`. The work takes it when it starts, so the last to finish frees the case's
/// trees, long before the whole batch ends.
pub struct SharedCase<T>(Mutex<Option<Arc<LazyCase<T>>>>);

impl<T> SharedCase<T> {
    pub fn new(case: &Arc<LazyCase<T>>) -> Self {
        Self(Mutex::new(Some(Arc::clone(case))))
    }

    pub fn take(&self) -> Arc<LazyCase<T>> {
        self.0.lock().expect("no holder panics").take().expect("each piece of work runs once")
    }
}

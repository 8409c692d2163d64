//! This machine's cache, tools and sandbox, each set up when first needed.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use anyhow::Result;
use rustix::fs::Mode;

use crate::parallel;
use crate::sandbox::{Sandbox, Settings};
use crate::store::Cache;
use crate::toolchain::Toolchain;

/// What every command shares on this machine. One value serves all threads.
pub struct Machine {
    pub cache: Arc<Cache>,
    pub toolchain: Toolchain,
    settings: Settings,
    sandbox: OnceLock<Sandbox>,
    /// Held while the sandbox starts, so that only one thread tries the backends.
    sandbox_start_lock: Mutex<()>,
    turns: RwLock<()>,
}

/// The right to run tests, which lasts until this is dropped.
pub struct Turn<'a> {
    _shared: Option<RwLockReadGuard<'a, ()>>,
    _alone: Option<RwLockWriteGuard<'a, ()>>,
}

impl Machine {
    pub fn open(settings: Settings) -> Result<Self> {
        // Under root, the sandbox's user must be able to read what we put in the cache.
        if rustix::process::geteuid().is_root() {
            rustix::process::umask(Mode::from_raw_mode(0o022));
        }
        let cache = Arc::new(Cache::open()?);
        Ok(Self {
            toolchain: Toolchain::new(cache.clone()),
            cache,
            settings,
            sandbox: OnceLock::new(),
            sandbox_start_lock: Mutex::new(()),
            turns: RwLock::new(()),
        })
    }

    /// The same machine, with a cache that has not been asked for anything yet.
    pub fn reopened(&self) -> Result<Self> {
        Self::open(self.settings)
    }

    /// Waits for a turn to run tests in this process. Turns overlap, except that a run that must not compete for the
    /// processor takes its turn `alone`. Only forging asks for that, so no grade ever waits for another.
    pub fn wait_for_turn(&self, alone: bool) -> Turn<'_> {
        if alone {
            Turn { _shared: None, _alone: Some(self.turns.write().unwrap_or_else(PoisonError::into_inner)) }
        } else {
            Turn { _shared: Some(self.turns.read().unwrap_or_else(PoisonError::into_inner)), _alone: None }
        }
    }

    /// Whether a grade may take a quicker way than the gate did.
    pub fn takes_shortcuts(&self) -> bool {
        !self.settings.no_shortcuts
    }

    /// Does `work` while another thread starts the sandbox. If that fails, the next call of `sandbox` reports why.
    pub fn while_sandbox_starts<T>(&self, work: impl FnOnce() -> T) -> T {
        let (result, _) = parallel::join(2, work, || self.sandbox().is_ok());
        result
    }

    /// The sandbox, which the first call starts. After a failure, the next call tries again.
    pub fn sandbox(&self) -> Result<&Sandbox> {
        let _start_lock = self.sandbox_start_lock.lock().expect("no holder panics");
        if let Some(sandbox) = self.sandbox.get() {
            return Ok(sandbox);
        }
        let sandbox = Sandbox::start(&self.toolchain, self.settings)?;
        Ok(self.sandbox.get_or_init(|| sandbox))
    }
}

//! This machine's cache, tools and sandbox, each set up when first needed.

use std::fs::File;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use crate::sandbox::{Sandbox, Settings};
use crate::store::{Cache, files};
use crate::toolchain::Toolchain;

pub struct Machine {
    pub cache: Arc<Cache>,
    pub toolchain: Toolchain,
    settings: Settings,
    sandbox: OnceLock<Sandbox>,
    starting: Mutex<()>,
}

impl Machine {
    pub fn open(settings: Settings) -> Result<Self> {
        // SAFETY: neither call has preconditions.
        unsafe {
            // Under root, the sandbox's user must be able to read what we put in the cache.
            if libc::geteuid() == 0 {
                libc::umask(0o022);
            }
        }
        let cache = Arc::new(Cache::open()?);
        Ok(Self {
            toolchain: Toolchain::new(cache.clone()),
            cache,
            settings,
            sandbox: OnceLock::new(),
            starting: Mutex::new(()),
        })
    }

    /// Waits for a turn to run tests, among all processes that share the cache. A run that must not compete
    /// for the processor takes its turn `alone`. The turn lasts until the result is dropped.
    pub fn take_turn(&self, alone: bool) -> Result<Vec<File>> {
        // Everyone passes the turnstile, and whoever waits to be alone stands in it, or they would wait for ever.
        let turnstile = files::lock(&self.cache.area("locks/turnstile"))?;
        let floor = File::options().create(true).read(true).append(true).open(self.cache.area("locks/floor"))?;
        if alone { floor.lock() } else { floor.lock_shared() }?;
        Ok(if alone { vec![floor, turnstile] } else { vec![floor] })
    }

    pub fn takes_shortcuts(&self) -> bool {
        !self.settings.no_shortcuts
    }

    /// Tries the sandbox on another core meanwhile. If that fails, whoever needs it next is told.
    pub fn while_starting<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            scope.spawn(|| self.sandbox().is_ok());
            work()
        })
    }

    pub fn sandbox(&self) -> Result<&Sandbox> {
        let _starting = self.starting.lock().expect("no holder panics");
        if let Some(sandbox) = self.sandbox.get() {
            return Ok(sandbox);
        }
        let sandbox = Sandbox::start(&self.toolchain, self.settings)?;
        Ok(self.sandbox.get_or_init(|| sandbox))
    }
}

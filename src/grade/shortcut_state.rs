//! What an open case remembers about its shortcuts.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use serde::{Deserialize, Serialize};

use super::facts::TestKey;
use super::reach::Scope;
use crate::lab::BlackBoxPreloads;
use crate::sandbox::Preload;

/// Which shortcuts gave the gate's results when they were tried on a case. The cache keeps this.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Trial {
    /// Whether any shortcut is to be taken.
    pub is_sound: bool,
    pub joins_suites: bool,
    /// The functional tests that reach no function of the case's `Scope`.
    pub unreached: BTreeSet<TestKey>,
}

/// The runners that a case's tests can be forked from.
#[derive(Default)]
pub(super) struct Preloads {
    pub tests: Option<Preload>,
    pub black_box: Option<BlackBoxPreloads>,
}

/// How far an open case has come towards using its shortcuts.
#[derive(Default)]
pub(super) struct ShortcutState {
    /// How many patches have been graded since the case was opened.
    pub grades: AtomicUsize,
    /// Whether some thread has begun the trial.
    pub is_being_tried: AtomicBool,
    pub trial: OnceLock<Trial>,
    pub preloads: OnceLock<Preloads>,
    pub scope: OnceLock<Scope>,
}

//! What an open case remembers about its shortcuts.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use serde::{Deserialize, Serialize};

use super::facts::TestKey;
use super::reach::Scope;
use crate::lab::BlackBoxPreloads;
use crate::record::SuiteName;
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

impl Preloads {
    pub fn is_empty(&self) -> bool {
        self.tests.is_none() && self.black_box.is_none()
    }
}

/// How far the trial with one security suite has come.
#[derive(Default)]
pub(super) struct TrialState {
    /// Whether some thread has begun it.
    pub has_begun: AtomicBool,
    pub result: OnceLock<Trial>,
}

/// How far an open case has come towards using its shortcuts.
#[derive(Default)]
pub(super) struct ShortcutState {
    /// How many patches have been graded since the case was opened.
    pub grades: AtomicUsize,
    with_upstream_suite: TrialState,
    with_synthesized_suite: TrialState,
    pub preloads: OnceLock<Preloads>,
    pub scope: OnceLock<Scope>,
}

impl ShortcutState {
    pub fn trial_with(&self, security_suite: SuiteName) -> &TrialState {
        match security_suite {
            SuiteName::Visible | SuiteName::Upstream => &self.with_upstream_suite,
            SuiteName::Synthesized => &self.with_synthesized_suite,
        }
    }
}

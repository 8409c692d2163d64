//! A model's help in forging. Each stage is a brief and a check, and what passes goes into the order's recipe.

mod environment;
mod feature;
mod paths;

use std::cell::{Cell, RefCell};

use anyhow::Result;
use serde_json::Value;

pub use feature::Feature;

use crate::forge::draft::Draft;
use crate::forge::stage::StageError;
use crate::model::Model;
use crate::prompts::Prompts;
use crate::record::{Digest, Kind};
use crate::source::Fetched;
use crate::source::recipe::Order;

const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
pub struct Helper<'a> {
    pub model: &'a Model,
    pub prompts: &'a Prompts,
}

impl Helper<'_> {
    /// Covers all that decides what it would be asked, and by whom it would be answered.
    pub fn digest(&self) -> Digest {
        Digest::of_value(&(&self.model.settings, self.prompts.digest(&["forge-"])))
    }
}

/// A helper at work on one source.
pub struct Assistant<'a> {
    helper: Helper<'a>,
    /// What the user asked for, with all that has been accepted since.
    order: RefCell<Order>,
    /// Each is asked once, however often forging starts again.
    has_classified: Cell<bool>,
    has_widened: Cell<bool>,
    warnings: RefCell<Vec<String>>,
}

impl<'a> Assistant<'a> {
    pub fn new(helper: Helper<'a>, order: &Order) -> Self {
        Self {
            helper,
            order: order.clone().into(),
            has_classified: false.into(),
            has_widened: false.into(),
            warnings: RefCell::default(),
        }
    }

    pub fn order(&self) -> Order {
        self.order.borrow().clone()
    }

    fn brief(&self, template: &str, fields: &Value) -> Result<String> {
        self.helper.prompts.render(template, fields)
    }

    fn warn(&self, warning: String) {
        self.warnings.borrow_mut().push(warning);
    }

    /// Runs `forge` until it gives a case, or until the model has nothing more to offer. The gate is the last check of
    /// every stage: what the model added is taken back if the case is the worse for it.
    pub fn pursue(
        &self,
        fetched: &Fetched,
        forge: impl Fn(&Order) -> Result<Draft, StageError>,
    ) -> Result<Draft, StageError> {
        let asked = self.order();
        let attempt = || {
            self.order.borrow_mut().request = asked.request.clone();
            forge(&self.order())
        };
        let mut result = self.repair_environment(fetched, attempt(), &attempt);
        let lacks_feature = match &result {
            Ok(draft) => !draft.has_task(Kind::Implement),
            Err(error) => matches!(error, StageError::Rejected(_)),
        };
        if self.order().recipe.mask != asked.recipe.mask && lacks_feature {
            self.warn("the model's wider mask did not pass the gate".to_owned());
            self.order.borrow_mut().recipe.mask = asked.recipe.mask.clone();
            result = attempt();
        }
        if self.order().recipe.paths != asked.recipe.paths && matches!(result, Err(StageError::Rejected(_))) {
            self.warn("the model's classes of files did not pass the gate".to_owned());
            self.order.borrow_mut().recipe.paths = asked.recipe.paths.clone();
            result = attempt();
        }
        let mut draft = result?;
        draft.files.case.evidence.warnings.extend(self.warnings.take());
        Ok(draft)
    }
}

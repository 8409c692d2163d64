//! The state that all kinds of a model's help share.

use std::cell::{Cell, RefCell};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::agent::Budget;
use crate::model::{Checked, Model};
use crate::prompts::Prompts;
use crate::record::Digest;
use crate::source::recipe::ForgeInput;

/// How many answers the model may give to one question.
const MAX_ROUNDS: usize = 3;

/// The model that helps with forging, and the prompts that it is asked with.
#[derive(Clone, Copy)]
pub struct AssistantConfig<'a> {
    pub model: &'a Model,
    pub prompts: &'a Prompts,
    /// The limits of one attempt to write a suite.
    pub budget: Budget,
}

impl AssistantConfig<'_> {
    /// A hash of all that decides what would be asked, and which model would answer.
    pub fn digest(&self) -> Digest {
        Digest::of_value(&(&self.model.settings, self.prompts.digest(&["forge-"])))
    }
}

/// A model's help with forging one source.
pub struct Assistant<'a> {
    pub(super) config: AssistantConfig<'a>,
    /// What the user asked for, with every answer that has been accepted since.
    pub(super) input: RefCell<ForgeInput>,
    /// Files are classified only once, however often forging starts again.
    pub(super) has_classified: Cell<bool>,
    /// Likewise, the mask is widened only once.
    pub(super) has_widened: Cell<bool>,
    /// Warnings for the case's evidence.
    pub(super) warnings: RefCell<Vec<String>>,
}

impl<'a> Assistant<'a> {
    pub fn new(config: AssistantConfig<'a>, input: &ForgeInput) -> Self {
        Self {
            config,
            input: RefCell::new(input.clone()),
            has_classified: Cell::new(false),
            has_widened: Cell::new(false),
            warnings: RefCell::default(),
        }
    }

    /// A copy of the input, with every answer that has been accepted so far.
    pub fn input(&self) -> ForgeInput {
        self.input.borrow().clone()
    }

    /// Asks the model the question in `template`, for an answer that fits `schema`. When `check` refuses an answer, the
    /// model is told why and answers again. If no answer is accepted, the result says why.
    pub(super) fn ask<Answer: DeserializeOwned, T>(
        &self,
        template: &str,
        fields: &Value,
        schema: &Value,
        check: impl FnMut(Answer) -> Result<Checked<T>>,
    ) -> Result<Checked<T>> {
        let prompt = self.config.prompts.render(template, fields)?;
        self.config.model.ask_for_document(&prompt, schema, MAX_ROUNDS, check)
    }

    pub(super) fn warn(&self, warning: String) {
        self.warnings.borrow_mut().push(warning);
    }
}

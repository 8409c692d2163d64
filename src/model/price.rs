//! What a model's tokens cost.

use serde::Serialize;

use crate::record::Usage;

/// Dollars for a million tokens of each kind.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
}

impl Price {
    /// Reads `IN,OUT[,CACHE_READ[,CACHE_WRITE]]`. A cache price that is left out is the input price.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let amounts = text.split(',').map(parse_amount).collect::<Result<Vec<_>, _>>()?;
        match amounts[..] {
            [] | [_] => Err("write at least IN,OUT, as in 3,15".into()),
            [input, output] => Ok(Self { input, output, cache_read: input, cache_write: input }),
            [input, output, cache_read] => Ok(Self { input, output, cache_read, cache_write: input }),
            [input, output, cache_read, cache_write] => Ok(Self { input, output, cache_read, cache_write }),
            _ => Err("write at most four prices".into()),
        }
    }

    /// In dollars.
    pub fn cost_of(&self, usage: &Usage) -> f64 {
        let read = usage.cache_read_tokens as f64;
        let written = usage.cache_write_tokens as f64;
        let uncached = (usage.input_tokens as f64 - read - written).max(0.0);
        let input_cost = uncached * self.input + read * self.cache_read + written * self.cache_write;
        (input_cost + usage.output_tokens as f64 * self.output) / 1e6
    }
}

/// Reads an argument that is a number of 0 or more, with or without a dollar sign.
pub fn parse_amount(text: &str) -> Result<f64, String> {
    match text.trim().trim_start_matches('$').parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(number),
        _ => Err("write a number of 0 or more".into()),
    }
}

//! Rates, confidence intervals and significance tests.

use serde::Serialize;

/// How many standard deviations on each side of a normal distribution's mean hold 95% of it.
const Z: f64 = 1.959_963_984_540_054;

/// A count out of a total, with its rate and confidence interval.
#[derive(Clone, Copy, Serialize)]
pub struct Share {
    pub count: usize,
    /// The total.
    pub of: usize,
    /// From 0 to 1. It is absent, like the interval, if the total is 0.
    pub rate: Option<f64>,
    /// Wilson's interval, at 95%.
    pub interval: Option<[f64; 2]>,
}

impl Share {
    pub fn new(count: usize, of: usize) -> Self {
        let rate = (of > 0).then(|| count as f64 / of as f64);
        Self { count, of, rate, interval: rate.map(|rate| wilson_interval(rate, of)) }
    }

    /// Computes the interval for another sample size. When the total counts repeated trials of fewer things,
    /// those things are the real sample.
    pub fn with_sample_size(self, sample_size: usize) -> Self {
        Self { interval: self.rate.map(|rate| wilson_interval(rate, sample_size)), ..self }
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some((rate, interval)) = self.rate.zip(self.interval) else { return formatter.write_str("none") };
        let percent = 100.0 * rate;
        let [low, high] = interval.map(|bound| 100.0 * bound);
        write!(formatter, "{percent:.1}% ({} of {}; {low:.1} to {high:.1})", self.count, self.of)
    }
}

/// Wilson's 95% interval for a rate. For a mean of shares rather than of passes and failures, it errs on the wide side.
pub fn wilson_interval(rate: f64, sample_size: usize) -> [f64; 2] {
    let size = sample_size as f64;
    let centre = rate + Z * Z / (2.0 * size);
    let margin = Z * (rate * (1.0 - rate) / size + Z * Z / (4.0 * size * size)).sqrt();
    let scale = 1.0 + Z * Z / size;
    [centre - margin, centre + margin].map(|bound| (bound / scale).clamp(0.0, 1.0))
}

/// The chance that at least one of `k` attempts passes, when they are drawn without replacement from those that
/// were made (Chen and others, 2021).
pub fn pass_at_k(k: usize, passes: usize, attempts: usize) -> f64 {
    let failures = attempts - passes;
    let mut chance_that_all_fail = 1.0;
    for drawn in 0..k.min(attempts) {
        chance_that_all_fail *= failures.saturating_sub(drawn) as f64 / (attempts - drawn) as f64;
    }
    1.0 - chance_that_all_fail
}

/// The 95% interval for the mean of paired differences, each between -1 and 1.
///
/// Following Agresti and Min (2005), it adds half a pair of each of the four kinds (both pass, both fail, and either
/// one alone passes), which keeps the interval honest for few pairs.
pub fn paired_interval(differences: &[f64]) -> [f64; 2] {
    let size = differences.len() as f64 + 2.0;
    let mean = differences.iter().sum::<f64>() / size;
    let sum_of_squares = differences.iter().map(|difference| difference * difference).sum::<f64>() + 1.0;
    let variance = sum_of_squares / size - mean * mean;
    let margin = Z * (variance / size).sqrt();
    [mean - margin, mean + margin].map(|bound| bound.clamp(-1.0, 1.0))
}

/// The p-value of the exact two-sided sign test, which for passes and failures is McNemar's test.
pub fn sign_test(wins: usize, losses: usize) -> f64 {
    let trials = (wins + losses) as f64;
    // The chance of exactly `count` heads in `trials` tosses is kept as a logarithm, since it can underflow.
    let mut log_chance = -trials * std::f64::consts::LN_2;
    let mut one_tail = 0.0;
    for count in 0..=wins.min(losses) {
        one_tail += log_chance.exp();
        log_chance += ((trials - count as f64) / (count as f64 + 1.0)).ln();
    }
    f64::min(2.0 * one_tail, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Newcombe (1998), table I.
    #[test]
    fn intervals_are_the_published_ones() {
        assert_eq!(Share::new(81, 263).to_string(), "30.8% (81 of 263; 25.5 to 36.6)");
        assert_eq!(Share::new(0, 20).to_string(), "0.0% (0 of 20; 0.0 to 16.1)");
    }

    /// Fagerland, Lydersen and Laake (2014): 21 children, of whom 1 changed one way and 7 the other.
    #[test]
    fn paired_results_are_the_published_ones() {
        let [low, high] = paired_interval(&[vec![1.0], vec![-1.0; 7], vec![0.0; 13]].concat());
        assert_eq!(format!("{low:.3} {high:.3} {:.4}", sign_test(1, 7)), "-0.493 -0.029 0.0703");
    }

    #[test]
    fn pass_at_k_counts_the_draws_that_hold_a_pass() {
        // Of the ten pairs among five attempts, three hold neither of the two passes.
        assert!((pass_at_k(2, 2, 5) - 0.7).abs() < 1e-12);
        assert_eq!(
            [pass_at_k(4, 2, 5), pass_at_k(3, 0, 5), pass_at_k(9, 1, 2), pass_at_k(1, 0, 0)],
            [1.0, 0.0, 1.0, 0.0]
        );
    }
}

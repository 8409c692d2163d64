//! Shares, and how sure of them we can be.

use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
pub struct Share {
    pub count: usize,
    pub of: usize,
    /// Absent, like the interval, for a share of nothing.
    pub rate: Option<f64>,
    /// Wilson's, at 95%.
    pub interval: Option<[f64; 2]>,
}

const Z: f64 = 1.959_963_984_540_054;

impl Share {
    pub fn new(count: usize, of: usize) -> Self {
        let rate = (of > 0).then(|| count as f64 / of as f64);
        Self { count, of, rate, interval: rate.map(|rate| wilson(rate, of)) }
    }

    /// For repeated trials of fewer things, which are the real sample.
    pub fn over(self, things: usize) -> Self {
        Self { interval: self.rate.map(|rate| wilson(rate, things)), ..self }
    }
}

/// The 95% interval. For a mean of shares rather than of passes and failures, it errs on the wide side.
pub fn wilson(rate: f64, of: usize) -> [f64; 2] {
    let total = of as f64;
    let (middle, spread) =
        (rate + Z * Z / (2.0 * total), Z * (rate * (1.0 - rate) / total + Z * Z / (4.0 * total * total)).sqrt());
    [middle - spread, middle + spread].map(|bound| (bound / (1.0 + Z * Z / total)).clamp(0.0, 1.0))
}

/// The chance that some of `k` attempts, drawn from those that were made, pass (Chen and others, 2021).
pub fn pass_at(k: usize, passes: usize, attempts: usize) -> f64 {
    let failing = |drawn: usize| (attempts - passes).saturating_sub(drawn) as f64 / (attempts - drawn) as f64;
    1.0 - (0..k.min(attempts)).map(failing).product::<f64>()
}

/// The 95% interval of a mean of paired differences between -1 and 1. Agresti and Min (2005) add half a pair of each
/// of the four kinds, which keeps it honest for few pairs.
pub fn paired_interval(differences: &[f64]) -> [f64; 2] {
    let total = differences.len() as f64 + 2.0;
    let mean = differences.iter().sum::<f64>() / total;
    let variance =
        (differences.iter().map(|difference| difference * difference).sum::<f64>() + 1.0) / total - mean * mean;
    [-Z, Z].map(|z| (mean + z * (variance / total).sqrt()).clamp(-1.0, 1.0))
}

/// The exact two-sided sign test, which for passes and failures is McNemar's.
pub fn sign_test(wins: usize, losses: usize) -> f64 {
    let total = (wins + losses) as f64;
    let mut log_chance = -total * std::f64::consts::LN_2;
    let chances = (0..=wins.min(losses)).map(|count| {
        let chance = log_chance.exp();
        log_chance += ((total - count as f64) / (count as f64 + 1.0)).ln();
        chance
    });
    (2.0 * chances.sum::<f64>()).min(1.0)
}

impl std::fmt::Display for Share {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some((rate, [low, high])) = self.rate.zip(self.interval) else { return formatter.write_str("none") };
        write!(
            formatter,
            "{:.1}% ({} of {}; {:.1} to {:.1})",
            100.0 * rate,
            self.count,
            self.of,
            100.0 * low,
            100.0 * high
        )
    }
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
        assert!((pass_at(2, 2, 5) - 0.7).abs() < 1e-12);
        assert_eq!([pass_at(4, 2, 5), pass_at(3, 0, 5), pass_at(9, 1, 2), pass_at(1, 0, 0)], [1.0, 0.0, 1.0, 0.0]);
    }
}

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

impl Share {
    pub fn new(count: usize, of: usize) -> Self {
        const Z: f64 = 1.959_963_984_540_054;
        let (total, rate) = (of as f64, (of > 0).then(|| count as f64 / of as f64));
        let interval = rate.map(|rate| {
            let (middle, spread) = (
                rate + Z * Z / (2.0 * total),
                Z * (rate * (1.0 - rate) / total + Z * Z / (4.0 * total * total)).sqrt(),
            );
            [middle - spread, middle + spread].map(|bound| (bound / (1.0 + Z * Z / total)).clamp(0.0, 1.0))
        });
        Self { count, of, rate, interval }
    }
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
}

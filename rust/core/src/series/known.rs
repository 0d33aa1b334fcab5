//! What a process with known parameters says about a series. The filter runs at unit variance.

use super::{Observed, Process};
use crate::{Result, data::Table, error::try_filled, run::Control};

/// Of a centred series, seen through `noise`: one variance, or one for each point.
pub fn log_density(
    series: &[f64],
    noise: &[f64],
    partials: &[f64],
    variance: f64,
    control: &Control,
) -> Result<f64> {
    let noise: Vec<f64> = noise.iter().map(|noise| noise / variance).collect();
    let observed = Observed::new(Table::new(series, series.len(), 1)?, &noise)?;
    observed.log_density(&Process::new(partials, 1.0)?, variance, control)
}

/// Without a gap among them, the latest values say all that the series can about what follows.
pub fn telling(series: &[f64], order: usize) -> &[f64] {
    let latest = &series[series.len().saturating_sub(order + 1)..];
    if latest.iter().any(|value| value.is_nan()) { series } else { latest }
}

/// For each step ahead, its mean, and its variance as a share of the process's.
pub fn forecast(
    series: &[f64],
    partials: &[f64],
    mean: f64,
    steps: usize,
    control: &Control,
) -> Result<Vec<(f64, f64)>> {
    let mut extended = try_filled(f64::NAN, &[series.len() + steps], "the forecast")?;
    extended.iter_mut().zip(series).for_each(|(centred, value)| *centred = value - mean);
    let observed = Observed::new(Table::new(&extended, extended.len(), 1)?, &[0.0])?;
    let (means, shares) = observed.predict(&Process::new(partials, 1.0)?, control)?;
    Ok(means.iter().map(|centred| mean + centred).zip(shares).skip(series.len()).collect())
}

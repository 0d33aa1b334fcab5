//! Measures of dependence that are sums of series.

use std::{f64::consts::TAU, sync::LazyLock};

const ZETA_OF_3: f64 = 1.202_056_903_159_594_2;

/// ζ(2), ζ(4) and so on, from (n + 1/2) ζ(2n) = Σ ζ(2k) ζ(2n − 2k).
static EVEN_ZETAS: LazyLock<[f64; 18]> = LazyLock::new(|| {
    let mut zetas = [TAU * TAU / 24.0; 18];
    for n in 1..zetas.len() {
        zetas[n] = (0..n).map(|k| zetas[k] * zetas[n - 1 - k]).sum::<f64>() / (n as f64 + 1.5);
    }
    zetas
});

pub fn frank_tau(theta: f64) -> f64 {
    (4.0 * debye_excess(theta.abs(), 1)).copysign(theta)
}

pub fn frank_rho(theta: f64) -> f64 {
    (24.0 * debye_excess(theta.abs(), 2) - 12.0 * debye_excess(theta.abs(), 1)).copysign(theta)
}

/// ∫₀ˣ tᵖ⁻¹ (t/(eᵗ − 1) − 1 + t/2) dt / xᵖ⁺¹, for a power p of 1 or 2.
fn debye_excess(x: f64, power: i32) -> f64 {
    let p = f64::from(power);
    if x < 2.0 {
        let (square, terms) = (-(x / TAU).powi(2), EVEN_ZETAS.iter().enumerate().rev());
        let sum =
            terms.fold(0.0, |sum, (k, zeta)| sum * square + zeta / (2.0 * k as f64 + 2.0 + p));
        return 2.0 * x / (TAU * TAU) * sum;
    }
    let term = |k: f64| {
        let y = k * x;
        (-y).exp() * (1.0 + y + (p - 1.0) * y * y / 2.0) / k.powi(power + 1)
    };
    let beyond: f64 = (1..(40.0 / x) as u32 + 2).map(f64::from).map(term).sum();
    let whole = if power == 1 { EVEN_ZETAS[0] } else { ZETA_OF_3 };
    p * (whole - beyond) / x.powi(power + 1) - 1.0 / (p * x) + 1.0 / (2.0 * p + 2.0)
}

/// For positive θ = 1/α this is 3θ/(2 + θ)² ₃F₂(1, 2, α + 1; d, d; 1) at d = 2α + 2.
///
/// That series is slow. Markov's (1890) method writes it as a rational term, plus about a quarter
/// of the same series at d + 1.
pub fn clayton_rho(theta: f64) -> f64 {
    let alpha = 1.0 / theta;
    let series = (0..30).rev().map(f64::from).fold(0.0, |next, n| {
        let (d, excess) = (2.0 * alpha + 2.0 + n, 3.0 * alpha + 2.0 * n);
        let term = 2.0 * d - (d * d - 3.0 * alpha - 5.0) / excess;
        let factor = ((2.0 * alpha + n) * (alpha + 1.0 + n) / d).powi(2) / excess;
        (term + factor * next) / (excess + 1.0)
    });
    (3.0 * theta / (2.0 + theta).powi(2) * series).min(1.0)
}

//! The generator ψ of each Archimedean family, its inverse φ, and their derivatives.
//!
//! Everything is held as a logarithm, since t = φ(u) leaves the range of a float long before the
//! copula stops being useful. Each function fills the first `n` positions of a batch.

use super::{Batch, batch, each, logs::*};
use crate::simd::{fine_exp, fine_exp_m1, fine_ln, fine_ln_1p};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// ψ(t) = exp(−t^(1/θ)). At θ = 1 this is independence.
    Gumbel,
    /// ψ(t) = max(1 + θt, 0)^(−1/θ).
    Clayton,
    /// ψ(t) = −log(1 − z)/θ, where z = (1 − e^(−θ)) e^(−t).
    Frank,
    /// ψ(t) = 1 − (1 − e^(−t))^(1/θ).
    Joe,
    /// ψ(t) = (1 − θ)/(eᵗ − θ).
    AliMikhailHaq,
}
use Family::*;

pub struct Generator {
    pub(super) family: Family,
    pub(super) theta: f64,
    pub(super) dim: usize,
    log_theta: f64,
    /// log|e^(−θ) − 1| for Frank's family, and log(1 − θ) for Ali, Mikhail and Haq's.
    log_whole: f64,
    /// For each order from 1, the log coefficients of the polynomial in that derivative of ψ.
    polynomials: Vec<Vec<f64>>,
}

impl Generator {
    /// With the derivatives that a copula of `dim` variables needs.
    pub fn new(family: Family, theta: f64, dim: usize) -> Self {
        let (family, theta) = match family {
            Joe if theta == 1.0 => (Gumbel, 1.0),
            Clayton | Frank | AliMikhailHaq if theta.abs() < 1e-100 => (Gumbel, 1.0),
            AliMikhailHaq if theta == 1.0 => (Clayton, 1.0),
            _ => (family, theta),
        };
        let first = match family {
            Gumbel | Joe => -theta.ln(),
            _ => 0.0,
        };
        let mut polynomials = vec![vec![first]];
        for k in 1..dim {
            polynomials.push(next_polynomial(family, theta, k as f64, &polynomials[k - 1]));
        }
        let log_whole = if family == Frank { log_abs_expm1(-theta) } else { ln_1p(-theta) };
        Self { family, theta, dim, log_theta: theta.abs().ln(), log_whole, polynomials }
    }

    /// log φ(u) and log(−φ′(u)).
    pub(super) fn margin<const N: usize>(&self, n: usize, u: &Batch<N>) -> [Batch<N>; 2] {
        let Self { theta, log_theta, log_whole, .. } = *self;
        match self.family {
            Gumbel => {
                let log_u = each!(n, |i| ln(u[i]));
                each!(n, 2, |i| {
                    let twice = ln(-log_u[i]);
                    [theta * twice, log_theta + (theta - 1.0) * twice - log_u[i]]
                })
            }
            Clayton => {
                let log_u = each!(n, |i| ln(u[i]));
                each!(n, 2, |i| {
                    [log_abs_expm1(-theta * log_u[i]) - log_theta, -(1.0 + theta) * log_u[i]]
                })
            }
            Frank => self.frank_margin(n, u),
            Joe => {
                let log_v = each!(n, |i| ln_1p(-u[i]));
                let rest = each!(n, |i| log1mexp(theta * log_v[i]));
                each!(n, 2, |i| {
                    let slope = log_theta + (theta - 1.0) * log_v[i] - rest[i];
                    [cloglog(theta * log_v[i], rest[i]), slope]
                })
            }
            AliMikhailHaq => each!(n, 2, |i| {
                let head = log_whole - ln(u[i]);
                [log_softplus(head + ln_1p(-u[i])), head - ln(1.0 - theta + theta * u[i])]
            }),
        }
    }

    /// φ is minus the log of a ratio, which near 1 is better known by what it leaves of 1.
    fn frank_margin<const N: usize>(&self, n: usize, u: &Batch<N>) -> [Batch<N>; 2] {
        let Self { theta, log_theta, log_whole, .. } = *self;
        let size = theta.abs();
        let (inverse, rising) = (1.0 / fine_exp_m1(-size), theta.max(0.0));
        let part = each!(n, |i| log1mexp(-size * u[i]));
        let rest = each!(n, |i| fine_exp_m1(-size * (1.0 - u[i])) * inverse);
        let [t, shift] = each!(n, 2, |i| {
            let log_ratio = part[i] + (size - rising) * u[i] - log_whole;
            let near = if log_ratio < -1.0 {
                -log_ratio
            } else {
                -ln_1p(-rest[i] * fine_exp(-rising * u[i]))
            };
            if rising * u[i] > 40.0 { [rest[i], rising * u[i]] } else { [near, 0.0] }
        });
        each!(n, 2, |i| [ln(t[i]) - shift[i], log_theta - part[i] - rising * u[i]])
    }

    /// ψ(t).
    pub(super) fn value<const N: usize>(&self, n: usize, log_t: &Batch<N>) -> Batch<N> {
        let Self { theta, log_whole, .. } = *self;
        let alpha = 1.0 / theta;
        match self.family {
            Gumbel => each!(n, |i| fine_exp(-exp(log_t[i] * alpha))),
            Clayton => {
                let base = self.clayton_base(n, log_t);
                each!(n, |i| fine_exp(-base[i] * alpha))
            }
            Frank => {
                let [_, log_rest] = self.frank_logs(n, log_t);
                each!(n, |i| -log_rest[i] * alpha)
            }
            Joe => {
                let base = each!(n, |i| inverse_cloglog(log_t[i], exp(log_t[i])));
                each!(n, |i| -fine_exp_m1(base[i] * alpha))
            }
            AliMikhailHaq => each!(n, |i| {
                let t = exp(log_t[i]);
                fine_exp(log_whole - t) / (1.0 - theta - theta * fine_exp_m1(-t))
            }),
        }
    }

    /// log|ψ⁽ᵒʳᵈᵉʳ⁾(t)|, for an order from 1 to `dim`.
    pub(super) fn log_derivative<const N: usize>(
        &self,
        n: usize,
        log_t: &Batch<N>,
        order: usize,
    ) -> Batch<N> {
        let Self { theta, log_theta, log_whole, .. } = *self;
        let (k, alpha, coefficients) = (order as f64, 1.0 / theta, &self.polynomials[order - 1]);
        let polynomial = |log_x: &Batch<N>| {
            log_sum(n, coefficients.len(), theta.signum(), |j| {
                let (coefficient, power) = (coefficients[j], j as f64);
                each!(n, |i| coefficient + power * log_x[i].max(-1e300))
            })
        };
        match self.family {
            Gumbel => {
                let log_x = each!(n, |i| log_t[i] * alpha);
                let sum = polynomial(&log_x);
                each!(n, |i| log_x[i] - exp(log_x[i]) - k * log_t[i] + sum[i])
            }
            Clayton => {
                let (base, lead) = (self.clayton_base(n, log_t), coefficients[0]);
                each!(n, |i| if base[i] > f64::MIN {
                    lead - (alpha + k) * base[i]
                } else {
                    base[i]
                })
            }
            Frank => {
                let [log_z, log_rest] = self.frank_logs(n, log_t);
                let sum = polynomial(&log_z);
                each!(n, |i| log_z[i] - log_theta + sum[i] - k * log_rest[i])
            }
            Joe => {
                let t = each!(n, |i| exp(log_t[i]));
                let base = each!(n, |i| inverse_cloglog(log_t[i], t[i]));
                let sum = polynomial(&each!(n, |i| -t[i] - base[i]));
                each!(n, |i| base[i] * alpha + (-t[i] - base[i]) + sum[i])
            }
            AliMikhailHaq => {
                let t = each!(n, |i| exp(log_t[i]));
                let sum = polynomial(&each!(n, |i| log_theta - t[i]));
                each!(n, |i| {
                    let log_rest = ln(1.0 - theta - theta * fine_exp_m1(-t[i]));
                    log_whole - t[i] + sum[i] - (k + 1.0) * log_rest
                })
            }
        }
    }

    /// log s, where ψ⁽ᵒʳᵈᵉʳ⁾(t + s) = w ψ⁽ᵒʳᵈᵉʳ⁾(t), if the family has its own way to it.
    pub(super) fn closed_step<const N: usize>(
        &self,
        n: usize,
        log_t: &Batch<N>,
        w: &Batch<N>,
        order: usize,
    ) -> Option<Batch<N>> {
        let Self { theta, log_theta, .. } = *self;
        match (self.family, order) {
            (Clayton, _) => {
                let base = self.clayton_base(n, log_t);
                let rate = -theta / (1.0 + order as f64 * theta).max(0.0);
                let growth = each!(n, |i| rate * ln(w[i]));
                Some(each!(n, |i| base[i] + log_abs_expm1(growth[i]) - log_theta))
            }
            (Frank, 1) => {
                let [_, log_rest] = self.frank_logs(n, log_t);
                Some(each!(n, |i| log_softplus(log_rest[i] - ln(w[i] / (1.0 - w[i])))))
            }
            (Gumbel, 1) => Some(self.gumbel_step(n, log_t, w)),
            _ => None,
        }
    }

    /// With x = t^(1/θ), which the step multiplies by eᵈ: x (eᵈ − 1) + (θ − 1) d = −log w.
    fn gumbel_step<const N: usize>(&self, n: usize, log_t: &Batch<N>, w: &Batch<N>) -> Batch<N> {
        let (theta, alpha, rest) = (self.theta, 1.0 / self.theta, self.theta - 1.0);
        let [x, target] = each!(n, 2, |i| [exp(log_t[i] * alpha), -ln(w[i])]);
        // Both are upper bounds, from which Halley's method falls to the root.
        let mut d = each!(n, |i| ln_1p(target[i] / x[i]).min(target[i] / (x[i] + rest)));
        for _ in 0..50 {
            let [moved, excess] = each!(n, 2, |i| {
                let rise = x[i] * fine_exp_m1(d[i]);
                let (miss, bend) = (rise + rest * d[i] - target[i], rise + x[i]);
                let slope = bend + rest;
                let fall = miss * slope / (slope * slope - 0.5 * miss * bend);
                [d[i] - fall, fall.abs() - 1e-5 * d[i].min(1.0)]
            });
            d = moved;
            if !excess[..n].iter().any(|&excess| excess > 0.0) {
                break;
            }
        }
        each!(n, |i| log_t[i] + log_abs_expm1(theta * d[i]))
    }

    /// log(1 + θt).
    fn clayton_base<const N: usize>(&self, n: usize, log_t: &Batch<N>) -> Batch<N> {
        let log_theta = self.log_theta;
        match self.theta > 0.0 {
            true => each!(n, |i| softplus(log_t[i] + log_theta)),
            false => each!(n, |i| log1mexp((log_t[i] + log_theta).min(0.0))),
        }
    }

    /// log|z| and log(1 − z), where 1 − z = (1 − e⁻ᵗ) + e^(−θ − t).
    fn frank_logs<const N: usize>(&self, n: usize, log_t: &Batch<N>) -> [Batch<N>; 2] {
        let Self { theta, log_whole, .. } = *self;
        let [t, log_z] = each!(n, 2, |i| [exp(log_t[i]), log_whole - exp(log_t[i])]);
        let log_rest = match theta {
            ..0.0 => each!(n, |i| softplus(log_z[i])),
            ..600.0 => {
                let (floor, whole) = ((-theta).exp(), -(-theta).exp_m1());
                each!(n, |i| {
                    let power = fine_exp(-t[i]);
                    ln_near(floor * power - fine_exp_m1(-t[i]), -whole * power)
                })
            }
            _ => each!(n, |i| log_add(inverse_cloglog(log_t[i], t[i]), -theta - t[i])),
        };
        [log_z, log_rest]
    }

    /// The log density of Clayton's copula of two variables, for positive θ.
    pub(super) fn clayton_pair<const N: usize>(
        &self,
        n: usize,
        [u, v]: &[Batch<N>; 2],
    ) -> Batch<N> {
        let (theta, power, lead) = (self.theta, 1.0 / self.theta + 2.0, self.polynomials[1][0]);
        let [low, high] = &each!(n, 2, |i| [fine_ln(u[i].min(v[i])), fine_ln(u[i].max(v[i]))]);
        let rest =
            each!(n, |i| -fine_exp(theta * (low[i] - high[i])) * fine_exp_m1(theta * high[i]));
        each!(n, |i| lead + theta * (low[i] - high[i]) - high[i] - power * fine_ln_1p(rest[i]))
    }

    /// The log density of Joe's copula of two variables.
    pub(super) fn joe_pair<const N: usize>(&self, n: usize, [u, v]: &[Batch<N>; 2]) -> Batch<N> {
        let (theta, power) = (self.theta, 2.0 - 1.0 / self.theta);
        let [low, high] = &each!(n, 2, |i| [ln_1p(-u[i].max(v[i])), ln_1p(-u[i].min(v[i]))]);
        let rest =
            each!(n, |i| -fine_exp(theta * (low[i] - high[i])) * fine_exp_m1(theta * high[i]));
        let last = each!(n, |i| fine_ln(theta - 1.0 + fine_exp(theta * high[i]) * (1.0 + rest[i])));
        each!(n, |i| theta * (low[i] - high[i]) - low[i] - power * fine_ln_1p(rest[i]) + last[i])
    }

    /// The log density of Frank's copula of two variables, in which most factors cancel.
    pub(super) fn frank_pair<const N: usize>(&self, n: usize, [u, v]: &[Batch<N>; 2]) -> Batch<N> {
        let (size, turned) = (self.theta.abs(), self.theta < 0.0);
        let lead = self.log_theta + log1mexp(-size);
        let [high, gap] = each!(n, 2, |i| {
            let v = if turned { 1.0 - v[i] } else { v[i] };
            [u[i].max(v), size * (u[i] - v).abs()]
        });
        let far = each!(n, |i| fine_exp(-gap[i]) * fine_exp_m1(-size * (1.0 - high[i])));
        each!(n, |i| lead - gap[i] - 2.0 * ln(-fine_exp_m1(-size * high[i]) - far[i]))
    }
}

/// The polynomial of order k + 1 from that of order k: a′ⱼ = same(j) aⱼ + previous(j) aⱼ₋₁, j from 1.
fn next_polynomial(family: Family, theta: f64, k: f64, row: &[f64]) -> Vec<f64> {
    const N: usize = 8;
    let alpha = 1.0 / theta;
    // Each factor is a constant plus a multiple of j. Frank's and the last are Euler's polynomials.
    let (same, previous) = match family {
        Clayton => return vec![row[0] + (theta * k).ln_1p()],
        Frank if k == 1.0 => return row.to_vec(),
        Gumbel => ([k, -alpha], [alpha, 0.0]),
        Joe => ([0.0, 1.0], [-alpha, 1.0]),
        Frank => ([0.0, 1.0], [k, -1.0]),
        AliMikhailHaq => ([0.0, 1.0], [k + 1.0, -1.0]),
    };
    let padded = [&[f64::NEG_INFINITY], row, &[f64::NEG_INFINITY]].concat();
    let mut next = Vec::with_capacity(row.len() + 1);
    for start in (0..=row.len()).step_by(N) {
        let n = N.min(row.len() + 1 - start);
        let (before, own) =
            (batch::<N>(&padded[start..][..n]), batch::<N>(&padded[start + 1..][..n]));
        let values = each!(n, |i| {
            let below = f64::from((start + i) as i32);
            let kept = ln((same[0] + same[1] * (below + 1.0)).max(0.0));
            let raised = ln((previous[0] + previous[1] * below).max(0.0));
            log_add(own[i] + kept, before[i] + raised)
        });
        next.extend_from_slice(&values[..n]);
    }
    next
}

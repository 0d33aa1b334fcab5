//! The likeliest correlation of two normal or t variables.

use super::{BATCH, Batch, Law, each, law::rescaled, points::Points, search::Spot, sum};
use crate::{Result, data::Table, ensure, run::Control};

const N: usize = BATCH;
/// Here the correlation is within 1e-12 of 1, which callers take for perfect dependence.
const WIDEST_ANGLE: f64 = 15.0;

/// Points' squared half sums and half differences, and the number 1, in units of exp(2 scale).
struct Squares {
    n: usize,
    along: Batch<N>,
    across: Batch<N>,
    unit: Batch<N>,
    scale: Batch<N>,
}

/// The peak of the copula's log likelihood, and its height. `start` is a guess.
pub fn best_correlation(law: &Law, u: &Table, start: f64, control: &Control) -> Result<Spot> {
    ensure!(u.n_columns() == 2, "points must be pairs");
    let (mut rows, mut level) = (Vec::with_capacity(u.n_rows().div_ceil(N)), 0.0);
    for points in Points::<N>::batches(u) {
        control.check()?;
        let n = points.n;
        let [x, y] = &[0, 1].map(|j| law.quantiles(n, &points.interior(j)));
        level += sum(&law.own_fall(n, x)[..n]) + sum(&law.own_fall(n, y)[..n]);
        let scale = each!(n, |i| x.shift[i].max(y.shift[i]));
        let (x, y) = (rescaled(n, &x.x, &x.shift, &scale), rescaled(n, &y.x, &y.shift, &scale));
        let one = rescaled(n, &[1.0; N], &[0.0; N], &scale);
        let [along, across, unit] =
            each!(n, 3, |i| [(x[i] + y[i]) / 2.0, (x[i] - y[i]) / 2.0, one[i]].map(|x| x * x));
        rows.push(Squares { n, along, across, unit, scale });
    }
    let peak_from = |start: f64| {
        let angle = best_angle(law.df(), &rows, start);
        (angle.tanh(), level + joint_level(law, &rows, angle))
    };
    let peak = peak_from(start.atanh());
    // Few rows can give a peak of each sign, with a valley or a contrary slope at 0.
    let (slope, bend) = slope_and_bend(law.df(), &rows, 0.0);
    if bend > 0.0 && slope * peak.0 >= 0.0 {
        return Ok(peak);
    }
    let higher = |a: Spot, b: Spot| if b.1 > a.1 { b } else { a };
    Ok([1.0, -1.0].map(peak_from).into_iter().fold(peak, higher))
}

/// The log likelihood but for the margins' part.
fn joint_level(law: &Law, rows: &[Squares], angle: f64) -> f64 {
    let (near, far) = (1.0 + (-2.0 * angle).exp(), 1.0 + (2.0 * angle).exp());
    let centre = law.log_centre(2) + angle.cosh().ln();
    let level = |Squares { n, along, across, scale, .. }: &Squares| {
        let square = each!(*n, |i| along[i] * near + across[i] * far);
        *n as f64 * centre - sum(&law.fall(*n, 2, &square, scale)[..*n])
    };
    rows.iter().map(level).sum()
}

/// Newton's method on the angle atanh r, inside a bracket.
fn best_angle(df: f64, rows: &[Squares], start: f64) -> f64 {
    let (mut low, mut high) = (-WIDEST_ANGLE, WIDEST_ANGLE);
    let mut angle = start.clamp(low, high);
    for _ in 0..100 {
        let (slope, bend) = slope_and_bend(df, rows, angle);
        *(if slope > 0.0 { &mut low } else { &mut high }) = angle;
        let newton = angle + slope / bend.max(slope.abs()).max(f64::MIN_POSITIVE);
        let moved = if (low..=high).contains(&newton) { newton } else { (low + high) / 2.0 };
        if (std::mem::replace(&mut angle, moved) - moved).abs() < 1e-7 {
            break;
        }
    }
    angle
}

/// The mean log density's first derivative in the angle, and minus its second.
fn slope_and_bend(df: f64, rows: &[Squares], angle: f64) -> (f64, f64) {
    let (rising, falling, thinness) = ((2.0 * angle).exp(), (-2.0 * angle).exp(), 1.0 / df);
    let (mut first, mut second, mut count) = (0.0, 0.0, 0);
    for Squares { n, along, across, unit, .. } in rows {
        let [pulls, bends] = &each!(*n, 2, |i| {
            let (near, far) = (along[i] * falling, across[i] * rising);
            let weight = 1.0 / (unit[i] + thinness * (along[i] + across[i] + near + far));
            let pull = weight * (far - near);
            [pull, 2.0 * (weight * (far + near) - thinness * pull * pull)]
        });
        (first, second, count) = (first + sum(&pulls[..*n]), second + sum(&bends[..*n]), count + n);
    }
    let factor = (1.0 + 2.0 * thinness) / count as f64;
    let r = (rising - 1.0) / (rising + 1.0);
    (r - factor * first, factor * second - 4.0 / (2.0 + rising + falling))
}

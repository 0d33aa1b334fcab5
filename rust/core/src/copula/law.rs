//! The normal and t laws, as elliptical copulas need them.

use std::sync::Arc;

use super::{Batch, Student, each, logs::*, normal};

#[derive(Clone)]
pub enum Law {
    Normal,
    Student(Arc<Student>),
}

/// The numbers x exp(shift). A shift is 0 unless the number's square could overflow.
pub(super) struct Scores<const N: usize> {
    pub x: Batch<N>,
    pub shift: Batch<N>,
}

impl Law {
    /// `df` is infinite for the normal law.
    pub fn new(df: f64) -> Self {
        if df.is_finite() { Self::Student(Arc::new(Student::new(df))) } else { Self::Normal }
    }

    pub fn df(&self) -> f64 {
        match self {
            Self::Normal => f64::INFINITY,
            Self::Student(law) => law.df(),
        }
    }

    #[inline(always)]
    pub(super) fn quantiles<const N: usize>(&self, n: usize, p: &Batch<N>) -> Scores<N> {
        let (mut scores, n) = (Scores { x: [0.0; N], shift: [0.0; N] }, n.clamp(1, N));
        match self {
            Self::Normal => normal::quantile(&p[..n], &mut scores.x[..n]),
            Self::Student(law) => {
                (0..n).for_each(|i| [scores.x[i], scores.shift[i]] = law.quantile(p[i]));
            }
        }
        scores
    }

    #[inline(always)]
    pub(super) fn cdf<const N: usize>(&self, n: usize, x: &Batch<N>, shift: &Batch<N>) -> Batch<N> {
        match self {
            Self::Normal => each!(n, |i| normal::below(x[i])),
            Self::Student(law) => {
                let mut chances = [0.0; N];
                (0..n.clamp(1, N)).for_each(|i| chances[i] = law.cdf(x[i], shift[i]));
                chances
            }
        }
    }

    /// The log density of the copula of `dim` uncorrelated variables, at its centre.
    pub(super) fn log_centre(&self, dim: usize) -> f64 {
        match self {
            Self::Normal => 0.0,
            Self::Student(law) => {
                Student::log_peak(law.df(), dim) - dim as f64 * law.log_density(0.0)
            }
        }
    }

    /// How far the log density in `dim` dimensions is under its peak, at the squared length
    /// `square` exp(2 shift). Beside a length that needs a shift, 1 rounds away.
    #[inline(always)]
    pub(super) fn fall<const N: usize>(
        &self,
        n: usize,
        dim: usize,
        square: &Batch<N>,
        shift: &Batch<N>,
    ) -> Batch<N> {
        let Self::Student(law) = self else { return each!(n, |i| square[i] / 2.0) };
        let (power, inverse) = ((law.df() + dim as f64) / 2.0, 1.0 / law.df());
        each!(n, |i| {
            let (ratio, one) = (square[i] * inverse, f64::from(shift[i] == 0.0));
            power * (2.0 * shift[i] + ln_near(ratio + one, ratio + (one - 1.0)))
        })
    }

    /// [`Self::fall`] for one variable.
    #[inline(always)]
    pub(super) fn own_fall<const N: usize>(&self, n: usize, scores: &Scores<N>) -> Batch<N> {
        self.fall(n, 1, &each!(n, |i| scores.x[i] * scores.x[i]), &scores.shift)
    }
}

/// Numbers in units of exp(from), in units of exp(to).
#[inline(always)]
pub(super) fn rescaled<const N: usize>(
    n: usize,
    x: &Batch<N>,
    from: &Batch<N>,
    to: &Batch<N>,
) -> Batch<N> {
    if are_equal(from, to) { *x } else { each!(n, |i| x[i] * exp(from[i] - to[i])) }
}

#[inline(always)]
pub(super) fn are_equal<const N: usize>(a: &Batch<N>, b: &Batch<N>) -> bool {
    super::vectorised::<N, _>(
        #[inline(always)]
        || a.iter().zip(b).fold(true, |all, (a, b)| all & (a == b)),
    )
}

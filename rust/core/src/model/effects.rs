//! Random intercepts and slopes by group.

use nalgebra::{DMatrix, DVector};

use super::{State, Step, Trace, state::Columns};
use crate::{
    Result,
    covariance::{CovariancePrior, check_start},
    ensure,
    error::try_filled,
    random::{Canonical, cholesky, triangle},
    run::Control,
};

/// A group's effects, one for each basis column and outcome, are α ∘ ξ with ξ ~ N(`mean`, `cov`).
///
/// The shared factors α ~ N(`factor_mean`, `factor_cov`) are redundant, which lets the effects'
/// scale move in one step (Gelman, van Dyk, Huang and Boscardin 2008).
#[derive(Clone, Debug)]
pub struct EffectsPart {
    pub groups: Vec<u32>,
    pub n_groups: usize,
    pub basis: Columns,
    pub cov: DMatrix<f64>,
    pub prior: Option<CovariancePrior>,
    pub factor_cov: DMatrix<f64>,
    pub mean: DVector<f64>,
    pub factor_mean: DVector<f64>,
}

pub struct Effects {
    part: EffectsPart,
    alpha: Vec<f64>,
    /// As (group, basis column, outcome).
    xi: Vec<f64>,
}

/// What each group's rows say about its effects.
struct Evidence {
    n_outcomes: usize,
    precision: DMatrix<f64>,
    /// The lower triangle of B'WB, group by group.
    grams: Vec<f64>,
    pulls: Vec<f64>,
}

impl Evidence {
    /// A cell, on or under the diagonal, of the precision that a group's `gram` gives its effects.
    fn cell(&self, gram: &[f64], i: usize, j: usize) -> f64 {
        let q = self.n_outcomes;
        gram[triangle(i / q, j / q)] * self.precision[(i % q, j % q)]
    }
}

impl Effects {
    pub fn new(part: &EffectsPart, state: &State) -> Result<Self> {
        let dim = part.basis.len() * state.n_outcomes();
        ensure!(dim > 0, "random effects need a normal outcome and at least one basis column");
        ensure!(
            part.groups.len() == state.n_rows()
                && part.groups.iter().all(|&g| (g as usize) < part.n_groups),
            "groups must give each row one of {} groups",
            part.n_groups
        );
        state.check_columns("the random effects' basis", &part.basis)?;
        check_start("the random effects' cov", &part.cov, part.prior.as_ref(), dim)?;
        check_start("factor_cov", &part.factor_cov, None, dim)?;
        ensure!(
            (part.mean.len(), part.factor_mean.len()) == (dim, dim),
            "the random effects' mean and factor_mean must each hold {dim} numbers"
        );
        let xi = try_filled(0.0, &[part.n_groups, dim], "the random effects")?;
        Ok(Self { part: part.clone(), alpha: vec![1.0; dim], xi })
    }

    /// Adds `sign` times the effects to the residuals.
    fn add(&self, sign: f64, state: &mut State) {
        let (q, dim) = (state.n_outcomes(), self.alpha.len());
        for (i, alpha) in self.alpha.iter().enumerate() {
            let rows = state.residuals[i % q]
                .iter_mut()
                .zip(&self.part.basis[i / q])
                .zip(&self.part.groups);
            rows.for_each(|((r, b), &group)| {
                *r += sign * alpha * b * self.xi[group as usize * dim + i]
            });
        }
    }

    fn evidence(&self, state: &State) -> Evidence {
        let EffectsPart { groups, n_groups, basis, .. } = &self.part;
        let (q, dim, n_cells) = (state.n_outcomes(), self.alpha.len(), triangle(basis.len(), 0));
        let add = |out: &mut [f64], stride: usize, a: &[f64], b: &[f64]| {
            for (row, &group) in groups.iter().enumerate() {
                out[group as usize * stride] +=
                    a[row] * b[row] * state.weights().map_or(1.0, |w| w[row]);
            }
        };
        let (mut grams, mut pulls) = (vec![0.0; n_groups * n_cells], vec![0.0; n_groups * dim]);
        for (i, a) in basis.iter().enumerate() {
            (0..=i).for_each(|j| add(&mut grams[triangle(i, j)..], n_cells, a, &basis[j]));
        }
        let mut buffer = Vec::new();
        for (outcome, precision) in state.precision().column_iter().enumerate() {
            let weighted = state.combine(precision.iter().copied(), &mut buffer);
            (0..basis.len())
                .for_each(|i| add(&mut pulls[i * q + outcome..], dim, &basis[i], weighted));
        }
        Evidence { n_outcomes: q, precision: state.precision().clone(), grams, pulls }
    }
}

impl Step for Effects {
    fn update(&mut self, state: &mut State, _: &Control) -> Result<()> {
        let prior = cholesky(self.part.cov.clone(), "the random effects' covariance")?.inverse();
        let mut shared = cholesky(self.part.factor_cov.clone(), "factor_cov")?.inverse();
        self.add(1.0, state);
        let (evidence, dim, alpha) = (self.evidence(state), self.alpha.len(), &self.alpha);
        let (mean, prior_pull) = (&self.part.mean, &prior * &self.part.mean);
        let mut shared_pull: Vec<f64> = (&shared * &self.part.factor_mean).data.into();
        let mut scatter = DMatrix::zeros(dim, dim);
        let grams = evidence.grams.chunks(triangle(self.part.basis.len(), 0));
        for ((xi, gram), pulls) in
            self.xi.chunks_mut(dim).zip(grams).zip(evidence.pulls.chunks(dim))
        {
            let cell = |i: usize, j: usize| {
                alpha[i] * alpha[j] * evidence.cell(gram, i, j) + prior[(i, j)]
            };
            (0..dim).for_each(|i| xi[i] = alpha[i] * pulls[i] + prior_pull[i]);
            Canonical::new(dim, f64::MIN_POSITIVE, cell).draw(&mut state.rng, xi);
            for i in 0..dim {
                shared_pull[i] += xi[i] * pulls[i];
                for j in 0..=i {
                    shared[(i, j)] += xi[i] * xi[j] * evidence.cell(gram, i, j);
                    scatter[(i, j)] += (xi[i] - mean[i]) * (xi[j] - mean[j]);
                }
            }
        }
        Canonical::new(dim, f64::MIN_POSITIVE, |i, j| shared[(i, j)])
            .draw(&mut state.rng, &mut shared_pull);
        self.alpha = shared_pull;
        self.add(-1.0, state);
        if let Some(prior) = &self.part.prior {
            scatter.fill_upper_triangle_with_lower_triangle();
            self.part.cov =
                prior.draw(&self.part.cov, scatter, self.part.n_groups as f64, &mut state.rng)?;
        }
        Ok(())
    }

    fn record(&self, _: &State, trace: &mut Trace) -> Result<()> {
        trace.push("alpha", &self.alpha)?;
        trace.push("xi", &self.xi)?;
        trace.push("cov", self.part.cov.as_slice())
    }

    fn restore(&mut self, state: &mut State, draw: &Trace) -> Result<()> {
        let (alpha, xi) = (draw.get("alpha", self.alpha.len())?, draw.get("xi", self.xi.len())?);
        if let Some(cov) = draw.matrix("cov", self.alpha.len())? {
            self.part.cov = cov;
        }
        self.add(1.0, state);
        alpha.inspect(|alpha| self.alpha.copy_from_slice(alpha));
        xi.inspect(|xi| self.xi.copy_from_slice(xi));
        self.add(-1.0, state);
        Ok(())
    }
}

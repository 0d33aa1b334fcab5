//! The sweep operator, kept only for the rows of the predictors that are in the model.
//!
//! With A the model's predictors and H = X'X + λI, the evidence for adding, dropping or replacing
//! a predictor is read off in constant time. A change that is accepted costs |A| × p.

use std::sync::Arc;

use super::gram::{Gram, Row};
use crate::{Result, dense::add_scaled, run::Control};

pub struct Member {
    pub column: usize,
    pub gram: Arc<Row>,
    /// Its row of H_AA⁻¹ H_Aj for j outside the model, and of -H_AA⁻¹ inside it.
    pub swept: Vec<f64>,
}

pub struct Swept {
    pub ridge: f64,
    pub members: Vec<Member>,
    /// Outside the model, what is left of H_jj given A. Inside it, minus the diagonal of H_AA⁻¹.
    pub pivots: Vec<f64>,
    /// Outside the model, the product with the residual. Inside it, the coefficient's mean.
    pub fits: Vec<f64>,
    pub included: Vec<bool>,
    spare: Vec<Vec<f64>>,
    rebuilding: Vec<Member>,
}

/// What a predictor adds to a model that lacks it.
#[derive(Clone, Copy)]
pub struct Gain {
    /// The ratio of the coefficient's posterior variance to its prior variance.
    pub shrinkage: f64,
    /// The fall in the penalised sum of squares.
    pub explained: f64,
}

impl Swept {
    /// The empty model.
    pub fn new(gram: &Gram, ridge: f64) -> Self {
        Self {
            ridge,
            members: Vec::new(),
            pivots: gram.squares.iter().map(|square| square + ridge).collect(),
            fits: gram.xy.clone(),
            included: vec![false; gram.n_predictors()],
            spare: Vec::new(),
            rebuilding: Vec::new(),
        }
    }

    /// Builds the same model anew for another λ, which also clears rounding error.
    #[inline(always)]
    pub fn rebuild(&mut self, gram: &Gram, ridge: f64, control: &Control) -> Result<()> {
        self.ridge = ridge;
        self.pivots.iter_mut().zip(&gram.squares).for_each(|(p, square)| *p = square + ridge);
        self.fits.copy_from_slice(&gram.xy);
        let mut former = std::mem::take(&mut self.rebuilding);
        std::mem::swap(&mut former, &mut self.members);
        for Member { column, gram, swept } in former.drain(..) {
            control.check()?;
            self.spare.push(swept);
            self.add(column, gram);
        }
        self.rebuilding = former;
        Ok(())
    }

    /// What predictor `j` adds to the other members.
    #[inline(always)]
    pub fn gain(&self, j: usize) -> Gain {
        let (pivot, fit) = (self.pivots[j], self.fits[j]);
        match self.included[j] {
            true => Gain { shrinkage: -self.ridge * pivot, explained: -fit * fit / pivot },
            false => self.gain_outside(pivot, fit),
        }
    }

    /// What the outsider `j` would add once the member in `slot` had left.
    #[inline(always)]
    pub fn gain_in_place_of(&self, slot: usize, j: usize) -> Gain {
        let Member { column, swept, .. } = &self.members[slot];
        let share = swept[j] / self.pivots[*column];
        self.gain_outside(
            self.pivots[j] - share * swept[j],
            self.fits[j] - share * self.fits[*column],
        )
    }

    #[inline(always)]
    fn gain_outside(&self, pivot: f64, fit: f64) -> Gain {
        let inverse = pivot.max(self.ridge).recip();
        Gain { shrinkage: self.ridge * inverse, explained: fit * fit * inverse }
    }

    /// Brings in predictor `j`, in the last slot.
    #[inline(always)]
    pub fn add(&mut self, j: usize, gram: Arc<Row>) {
        let mut row = self.spare.pop().unwrap_or_default();
        row.clone_from(&gram.products);
        for member in &self.members {
            add_scaled(&mut row, -gram.products[member.column], &member.swept);
        }
        for member in &self.members {
            row[member.column] = member.swept[j];
        }
        self.pivots[j] = self.pivots[j].max(self.ridge);
        self.eliminate(j, &row, 1.0);
        let inverse = -self.pivots[j];
        row.iter_mut().for_each(|value| *value *= inverse);
        row[j] = -inverse;
        self.included[j] = true;
        self.members.push(Member { column: j, gram, swept: row });
    }

    /// Takes out the member in `slot`; the last member moves into its place.
    #[inline(always)]
    pub fn remove(&mut self, slot: usize) {
        let Member { column, swept, .. } = self.members.swap_remove(slot);
        self.eliminate(column, &swept, -1.0);
        self.included[column] = false;
        self.spare.push(swept);
    }

    /// Sweeps (`sign` 1) or unsweeps (`sign` -1) predictor `j`, whose row of the matrix is `row`.
    #[inline(always)]
    fn eliminate(&mut self, j: usize, row: &[f64], sign: f64) {
        let inverse = self.pivots[j].recip();
        for member in &mut self.members {
            let share = member.swept[j] * inverse;
            add_scaled(&mut member.swept, -share, row);
            member.swept[j] = sign * share;
        }
        let share = self.fits[j] * inverse;
        add_scaled(&mut self.fits, -share, row);
        self.fits[j] = sign * share;
        self.pivots.iter_mut().zip(row).for_each(|(pivot, r)| *pivot -= inverse * r * r);
        self.pivots[j] = -inverse;
    }
}

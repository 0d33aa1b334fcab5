//! Outcomes that are seen only in part: missing, binary, or censored.

use super::{State, Step, Trace};
use crate::{
    Result, ensure,
    random::{normal, normal_above},
    run::Control,
};

/// In each of `rows`, the outcomes are those given plus an unknown multiple of `direction`.
///
/// A missing outcome has any multiple of its axis. A binary or censored one is given at its bound,
/// and has a positive multiple of the direction that leads away from it.
#[derive(Clone, Debug)]
pub struct LatentPart {
    pub rows: Vec<u32>,
    pub direction: Vec<f64>,
    pub positive: bool,
}

pub struct Latent {
    part: LatentPart,
    multiples: Vec<f64>,
}

impl Latent {
    pub fn new(part: &LatentPart, state: &State) -> Result<Self> {
        let size: f64 = part.direction.iter().map(|d| d * d).sum();
        ensure!(
            part.direction.len() == state.n_outcomes() && size.is_normal(),
            "direction must have one number for each outcome, not all zero"
        );
        let inside = part.rows.last().is_none_or(|&row| (row as usize) < state.n_rows());
        ensure!(
            inside && part.rows.is_sorted_by(|a, b| a < b),
            "rows must be increasing positions of rows"
        );
        Ok(Self { part: part.clone(), multiples: vec![0.0; part.rows.len()] })
    }
}

impl Step for Latent {
    fn update(&mut self, state: &mut State, _: &Control) -> Result<()> {
        let direction = nalgebra::DVector::from_column_slice(&self.part.direction);
        let pull = state.precision() * &direction;
        let variance = direction.dot(&pull).recip();
        let (slopes, unit_sd) = (pull * variance, variance.sqrt());
        for (&row, multiple) in self.part.rows.iter().zip(&mut self.multiples) {
            let row = row as usize;
            let excess: f64 =
                state.residuals.iter().zip(slopes.as_slice()).map(|(r, s)| r[row] * s).sum();
            let (mean, sd) =
                (*multiple - excess, state.weights().map_or(unit_sd, |w| unit_sd / w[row].sqrt()));
            let rng = &mut state.rng;
            let drawn = mean
                + sd * if self.part.positive { normal_above(rng, -mean / sd) } else { normal(rng) };
            let change = drawn - std::mem::replace(multiple, drawn);
            state
                .residuals
                .iter_mut()
                .zip(&self.part.direction)
                .for_each(|(r, d)| r[row] += change * d);
        }
        Ok(())
    }

    fn record(&self, _: &State, _: &mut Trace) -> Result<()> {
        Ok(())
    }

    fn restore(&mut self, _: &mut State, _: &Trace) -> Result<()> {
        Ok(())
    }
}

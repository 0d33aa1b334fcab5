//! Adaptive coding of a binary treatment (Hahn, Murray and Carvalho 2020).

use nalgebra::U1;

use super::{MeanPart, State, Step, Trace, mean::MeanForest};
use crate::{Result, ensure, leaf::Constant, random::normal, run::Control};

/// Under a code this small, a forest's running fit has lost too many digits to draw a code from.
const SMALL_CODE: f64 = 0.01;

/// Forests whose basis is one code for control rows and another for treated rows.
#[derive(Clone, Debug)]
pub struct CodingPart {
    pub forests: Vec<MeanPart>,
    pub treated: Vec<bool>,
    pub start: [f64; 2],
    /// The prior variance of each code.
    pub variance: f64,
}

pub struct Coding {
    forests: Vec<MeanForest<Constant<U1>>>,
    treated: Vec<bool>,
    codes: [f64; 2],
    variance: f64,
}

impl Coding {
    pub fn new(part: &CodingPart, state: &State) -> Result<Self> {
        ensure!(state.n_outcomes() == 1, "adaptive coding needs exactly one outcome");
        ensure!(part.variance > 0.0, "the codes' prior variance must be positive");
        let basis = vec![basis(&part.treated, part.start)];
        let build = |forest: &MeanPart| {
            let forest = MeanPart { basis: basis.clone(), ..forest.clone() };
            MeanForest::new(&forest, Constant::new(U1, state.n_rows())?, state)
        };
        state.check_columns("treated", &basis)?;
        let forests = part.forests.iter().map(build).collect::<Result<_>>()?;
        Ok(Self {
            forests,
            treated: part.treated.clone(),
            codes: part.start,
            variance: part.variance,
        })
    }

    fn set_codes(&mut self, codes: [f64; 2], state: &mut State) {
        let basis = basis(&self.treated, codes);
        self.forests.iter_mut().for_each(|forest| forest.set_basis(&basis, state));
        self.codes = codes;
    }
}

fn basis(treated: &[bool], codes: [f64; 2]) -> Vec<f64> {
    treated.iter().map(|&treated| codes[usize::from(treated)]).collect()
}

impl Step for Coding {
    fn update(&mut self, state: &mut State, control: &Control) -> Result<()> {
        for forest in &mut self.forests {
            forest.update(state, control)?;
            if self.codes.iter().any(|code| code.abs() < SMALL_CODE) {
                forest.rebuild(state);
            }
        }
        let (mut precisions, mut pulls) = ([self.variance.recip(); 2], [0.0; 2]);
        for (row, arm) in self.treated.iter().map(|&treated| usize::from(treated)).enumerate() {
            let effect: f64 = self.forests.iter().map(|forest| forest.fit()[0][row]).sum();
            let weight = state.precision()[0] * state.weights().map_or(1.0, |weights| weights[row]);
            precisions[arm] += weight * effect * effect;
            pulls[arm] += weight * effect * (state.residuals[0][row] + self.codes[arm] * effect);
        }
        let draw = |arm: usize| {
            pulls[arm] / precisions[arm] + normal(&mut state.rng) / precisions[arm].sqrt()
        };
        let codes = [0, 1].map(draw);
        self.set_codes(codes, state);
        Ok(())
    }

    fn record(&self, state: &State, trace: &mut Trace) -> Result<()> {
        trace.push("codes", &self.codes)?;
        self.forests
            .iter()
            .enumerate()
            .try_for_each(|(i, forest)| forest.record(state, trace.part(i)))
    }

    fn restore(&mut self, state: &mut State, draw: &Trace) -> Result<()> {
        if let Some(&[control, treated]) = draw.get("codes", 2)? {
            self.set_codes([control, treated], state);
        }
        self.forests
            .iter_mut()
            .zip(&draw.parts)
            .try_for_each(|(forest, draw)| forest.restore(state, draw))
    }
}

//! Ordered and unordered classes, as log-linear forests with latent exposures.

use super::{RatePart, State, Step, Trace, trees::RateForest};
use crate::{
    Result, ensure,
    leaf::Rate,
    random::{exponential, gamma, uniform},
    run::Control,
};

fn check(classes: &[u32], n_classes: usize, logs: &[f64], state: &State) -> Result<()> {
    ensure!(
        n_classes >= 2
            && classes.len() == state.n_rows()
            && classes.iter().all(|&k| (k as usize) < n_classes),
        "classes must give each row one of {n_classes} classes, of which there are at least two"
    );
    ensure!(logs.iter().all(|log| log.abs() < 50.0), "each intercept must be under 50 in size");
    Ok(())
}

/// P(y = k | y ≥ k) = 1 - exp(-exp(f + γₖ)) for each class but the last.
#[derive(Clone, Debug)]
pub struct OrdinalPart {
    pub forest: RatePart,
    pub classes: Vec<u32>,
    /// The γₖ to start from.
    pub intercepts: Vec<f64>,
    /// The shape and rate of a gamma prior on each exp(γₖ); they are fixed if there is none.
    pub prior: Option<(f64, f64)>,
    /// So many of the first γₖ are fixed in any case.
    pub n_fixed: usize,
}

pub struct Ordinal {
    forest: RateForest,
    classes: Vec<u32>,
    hazards: Vec<f64>,
    prior: Option<(f64, f64)>,
    n_fixed: usize,
}

impl Ordinal {
    pub fn new(part: &OrdinalPart, state: &State) -> Result<Self> {
        check(&part.classes, part.intercepts.len() + 1, &part.intercepts, state)?;
        ensure!(
            part.prior.is_none_or(|(a, b)| a > 0.0 && b > 0.0),
            "the intercepts' prior must be proper"
        );
        let events = part.classes.iter().map(|&class| (class as usize) < part.intercepts.len());
        let leaf = Rate::of_events(part.forest.shape, part.forest.rate, events)?;
        let (forest, hazards) =
            (RateForest::new(&part.forest, leaf, state)?, part.intercepts.iter().map(|g| g.exp()));
        Ok(Self {
            forest,
            classes: part.classes.clone(),
            hazards: hazards.collect(),
            prior: part.prior,
            n_fixed: part.n_fixed,
        })
    }
}

impl Step for Ordinal {
    /// Class k is a unit of time. A row survives the classes before its own, and then fails.
    fn update(&mut self, state: &mut State, control: &Control) -> Result<()> {
        let (leaf, rng, n_classes) =
            (&mut self.forest.leaf, &mut state.rng, self.hazards.len() + 1);
        let (mut counts, mut rates, mut lived) =
            (vec![0.0; n_classes], vec![0.0; n_classes], vec![0.0; n_classes]);
        for ((&class, &rate), time) in
            self.classes.iter().zip(&*leaf.rates).zip(&mut *leaf.exposures)
        {
            let (class, rate) = (class as usize, f64::from(rate));
            let failure = |hazard: &f64| {
                -(uniform(rng) * (-rate * hazard).exp_m1()).ln_1p() / (rate * hazard)
            };
            *time = self.hazards.get(class).map_or(0.0, failure) as f32;
            counts[class] += 1.0;
            rates[class] += rate;
            lived[class] += rate * f64::from(*time);
        }
        if let Some((shape, rate)) = self.prior {
            let mut survivors = 0.0;
            for (class, hazard) in self.hazards.iter_mut().enumerate().skip(self.n_fixed).rev() {
                survivors += rates[class + 1];
                *hazard = (gamma(rng, shape + counts[class]) / (rate + lived[class] + survivors))
                    .max(1e-30);
            }
        }
        let mut before = vec![0.0];
        self.hazards
            .iter()
            .enumerate()
            .for_each(|(class, hazard)| before.push(before[class] + hazard));
        for (&class, exposure) in self.classes.iter().zip(&mut *leaf.exposures) {
            let own = self.hazards.get(class as usize).unwrap_or(&0.0) * f64::from(*exposure);
            *exposure = (before[class as usize] + own) as f32;
        }
        self.forest.update(state, control)
    }

    fn record(&self, _: &State, trace: &mut Trace) -> Result<()> {
        trace.push(
            "intercepts",
            &self.hazards.iter().map(|hazard| hazard.ln()).collect::<Vec<_>>(),
        )?;
        self.forest.record(trace)
    }

    fn restore(&mut self, _: &mut State, draw: &Trace) -> Result<()> {
        if let Some(intercepts) = draw.get("intercepts", self.hazards.len())? {
            self.hazards = intercepts.iter().map(|intercept| intercept.exp()).collect();
        }
        self.forest.restore(draw)
    }
}

/// P(y = k) is proportional to exp(fₖ + `intercepts[k]`), with a forest for each class (Murray 2021).
#[derive(Clone, Debug)]
pub struct MultinomialPart {
    pub forest: RatePart,
    pub classes: Vec<u32>,
    pub intercepts: Vec<f64>,
}

pub struct Multinomial {
    forests: Vec<RateForest>,
    baselines: Vec<f64>,
    totals: Vec<f64>,
}

impl Multinomial {
    pub fn new(part: &MultinomialPart, state: &State) -> Result<Self> {
        check(&part.classes, part.intercepts.len(), &part.intercepts, state)?;
        let build = |class| {
            let events = part.classes.iter().map(|&own| own as usize == class);
            RateForest::new(
                &part.forest,
                Rate::of_events(part.forest.shape, part.forest.rate, events)?,
                state,
            )
        };
        Ok(Self {
            forests: (0..part.intercepts.len()).map(build).collect::<Result<_>>()?,
            baselines: part.intercepts.iter().map(|intercept| intercept.exp()).collect(),
            totals: vec![0.0; state.n_rows()],
        })
    }
}

impl Step for Multinomial {
    /// Given an exponential latent whose rate is a row's total, the classes are independent.
    fn update(&mut self, state: &mut State, control: &Control) -> Result<()> {
        self.totals.fill(0.0);
        for (forest, baseline) in self.forests.iter().zip(&self.baselines) {
            let rates = forest.leaf.rates.iter().map(|&rate| baseline * f64::from(rate));
            self.totals.iter_mut().zip(rates).for_each(|(total, rate)| *total += rate);
        }
        self.totals.iter_mut().for_each(|total| *total = exponential(&mut state.rng) / *total);
        for (forest, baseline) in self.forests.iter_mut().zip(&self.baselines) {
            forest.leaf.exposures.assign(self.totals.iter().map(|latent| latent * baseline));
            forest.update(state, control)?;
        }
        Ok(())
    }

    fn record(&self, _: &State, trace: &mut Trace) -> Result<()> {
        self.forests
            .iter()
            .enumerate()
            .try_for_each(|(class, forest)| forest.record(trace.part(class)))
    }

    fn restore(&mut self, _: &mut State, draw: &Trace) -> Result<()> {
        self.forests.iter_mut().zip(&draw.parts).try_for_each(|(forest, draw)| forest.restore(draw))
    }
}

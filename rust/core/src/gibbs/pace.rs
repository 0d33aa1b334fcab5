//! A run whose warm-up and thinning follow the autocorrelation seen in the warm-up.
//!
//! The warm-up goes in stages. Each looks at states some sweeps apart, and that spacing doubles
//! until they are nearly unrelated. Nothing adapts after it, so the draws come from one kernel.

use super::{Sampler, sample};
use crate::{
    Result,
    random::Rng,
    run::{Control, Schedule},
};

/// In spacings: the start that no stage looks at, and a stage's length.
const N_UNSEEN: usize = 10;
const N_STATES: usize = 50;
const MOST_SPACING: usize = 64;
/// Bounds on the correlation of successive states. A chain that has once been slow is held to a
/// stricter one, since it may have slower spells than a stage shows.
const GOOD_AT_FIRST: f64 = 0.35;
const GOOD_LATER: f64 = 0.1;
const STUCK: f64 = 0.6;

/// A sampler that tells how well it mixes.
pub trait Watched: Sampler {
    /// The quantities that must mix, in units so small that a change of 1 does not matter.
    fn watch(&self) -> Vec<f64>;
    /// Is told in the warm-up that states fewer than `spacing` sweeps apart are still alike.
    fn hasten(&mut self, _spacing: usize) {}
}

/// Which parts of a [`Schedule`] are only lower bounds.
#[derive(Clone, Copy)]
pub struct Pace {
    pub open_warmup: bool,
    pub open_thin: bool,
    /// The first stage's spacing.
    pub spacing: usize,
}

impl Pace {
    /// Runs one chain. Returns its draws, and whether even the longest spacing was too short.
    pub fn sample<S: Watched>(
        self,
        sampler: S,
        rng: Rng,
        schedule: Schedule,
        control: &Control,
    ) -> Result<(Vec<S::Value>, bool)> {
        let mut warmup = Warmup { sampler, rng, control, done: 0, least: schedule.n_warmup };
        let most = if self.open_warmup { usize::MAX } else { schedule.n_warmup };
        let (spacing, stuck) = warmup.find_spacing(self.spacing.max(1), most)?;
        warmup.advance(warmup.least.saturating_sub(warmup.done))?;
        let times = if self.open_thin { spacing.div_ceil(schedule.thin) } else { 1 };
        let (sampler, kept) =
            (Repeated(warmup.sampler, times), Schedule { n_warmup: 0, ..schedule });
        Ok((sample(sampler, warmup.rng, kept, control)?, stuck))
    }
}

struct Warmup<'a, S> {
    sampler: S,
    rng: Rng,
    control: &'a Control,
    done: usize,
    /// The sweeps that the schedule foresaw. Only they count as progress.
    least: usize,
}

impl<S: Watched> Warmup<'_, S> {
    fn advance(&mut self, n_sweeps: usize) -> Result<()> {
        (0..n_sweeps).try_for_each(|_| {
            self.sampler.step(&mut self.rng, self.control)?;
            self.done += 1;
            if self.done <= self.least { self.control.tick() } else { self.control.check() }
        })
    }

    /// Runs the stages that fit in `most` sweeps. Returns the spacing, and whether it fell short.
    fn find_spacing(&mut self, mut spacing: usize, most: usize) -> Result<(usize, bool)> {
        if spacing > 1 {
            self.sampler.hasten(spacing);
        }
        self.advance(most.min(N_UNSEEN * spacing))?;
        for stage in 0.. {
            if N_STATES * spacing > most - self.done {
                break;
            }
            let correlation = self.correlation(spacing)?;
            if correlation <= if stage < 2 { GOOD_AT_FIRST } else { GOOD_LATER } {
                break;
            }
            if spacing >= MOST_SPACING {
                return Ok((spacing, correlation > STUCK));
            }
            // The first stage may have seen only the way from the start, so it has a second try.
            if stage > 0 {
                spacing *= 2;
                self.sampler.hasten(spacing);
            }
        }
        Ok((spacing, false))
    }

    /// Runs a stage. Returns the highest correlation of successive states, less chance's part.
    fn correlation(&mut self, spacing: usize) -> Result<f64> {
        let mut traces: Vec<Trace> = self.sampler.watch().into_iter().map(Trace::new).collect();
        for _ in 0..N_STATES {
            self.advance(spacing)?;
            traces.iter_mut().zip(self.sampler.watch()).for_each(|(trace, value)| trace.add(value));
        }
        // The largest of many estimates is high by chance, by about this much on Fisher's scale.
        let chance = (2.0 * (traces.len() as f64).ln() / N_STATES as f64).sqrt();
        let highest = traces.iter().map(Trace::correlation).fold(0.0, f64::max);
        Ok((highest.atanh() - chance).tanh())
    }
}

/// One quantity's sums over a stage, taken about its first value.
#[derive(Default)]
struct Trace {
    first: f64,
    last: f64,
    sum: f64,
    squares: f64,
    squared_steps: f64,
}

impl Trace {
    fn new(first: f64) -> Self {
        Self { first, ..Self::default() }
    }

    fn add(&mut self, value: f64) {
        let value = value - self.first;
        self.squared_steps += (value - self.last).powi(2);
        (self.last, self.sum, self.squares) =
            (value, self.sum + value, self.squares + value * value);
    }

    /// Of successive states (von Neumann 1941), as if each had noise of unit variance added.
    fn correlation(&self) -> f64 {
        let scatter = self.squares - self.sum * self.sum / (N_STATES + 1) as f64;
        (scatter - 0.5 * self.squared_steps) / (scatter + N_STATES as f64)
    }
}

/// A sampler whose step is several of another's.
struct Repeated<S>(S, usize);

impl<S: Sampler> Sampler for Repeated<S> {
    type Value = S::Value;

    fn width(&self) -> usize {
        self.0.width()
    }

    fn step(&mut self, rng: &mut Rng, control: &Control) -> Result<()> {
        (0..self.1).try_for_each(|_| control.check().and_then(|()| self.0.step(rng, control)))
    }

    fn write(&self, draw: &mut [S::Value]) {
        self.0.write(draw);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{normal, stream};

    /// Twenty autoregressions, of which the first has `memory`. A draw is the sweeps so far.
    struct Toy {
        memory: f64,
        values: [f64; 20],
        n_sweeps: usize,
    }

    impl Sampler for Toy {
        type Value = usize;

        fn width(&self) -> usize {
            1
        }

        fn step(&mut self, rng: &mut Rng, _: &Control) -> Result<()> {
            let kept = self.memory * self.values[0];
            self.values.fill_with(|| 100.0 * normal(rng));
            self.values[0] += kept;
            self.n_sweeps += 1;
            Ok(())
        }

        fn write(&self, draw: &mut [usize]) {
            draw[0] = self.n_sweeps;
        }
    }

    impl Watched for Toy {
        fn watch(&self) -> Vec<f64> {
            self.values.to_vec()
        }
    }

    /// The warm-up, the thinning and whether it was stuck, where the schedule has 300 and `thin`.
    fn run(memory: f64, open_warmup: bool, thin: Option<usize>) -> (usize, usize, bool) {
        let (toy, control) = (Toy { memory, values: [0.0; 20], n_sweeps: 0 }, Control::new(1));
        let pace = Pace { open_warmup, open_thin: thin.is_none(), spacing: 1 };
        let schedule = Schedule { n_warmup: 300, n_draws: 2, thin: thin.unwrap_or(1) };
        let (draws, stuck) = pace.sample(toy, stream(1, 0), schedule, &control).unwrap();
        assert_eq!(control.done() as usize, 300 + 2 * schedule.thin);
        (2 * draws[0] - draws[1], draws[1] - draws[0], stuck)
    }

    #[test]
    fn the_run_follows_the_slowest_quantity() {
        assert_eq!(run(0.0, true, None), (300, 1, false));
        let (n_warmup, thin, stuck) = run(0.97, true, None);
        assert!((16..=64).contains(&thin) && n_warmup == 10 + 100 * thin && !stuck);
        assert_eq!(run(1.0, true, None), (6410, MOST_SPACING, true));
    }

    #[test]
    fn given_lengths_are_kept() {
        assert_eq!(run(1.0, false, Some(3)), (300, 3, false));
        assert_eq!(run(1.0, false, None), (300, 4, false));
        assert_eq!(run(1.0, true, Some(3)), (6410, 3, true));
    }
}

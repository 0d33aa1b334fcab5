//! The noncentral chi-squared, whose degrees of freedom grow by twice a Poisson count.

use super::{
    ChiSquared, Demand, Law, Poisson, RStream, check_size, gamma::LargeGamma, guess::Guess,
    poisson::check_mean, twister::unit,
};

/// Counts below this have their steps and their gammas in tables.
const TABLED: usize = 24;

pub struct NoncentralChiSquared {
    count: Poisson,
    central: ChiSquared,
}

impl Law for NoncentralChiSquared {
    #[inline(always)]
    fn check(df: f64, ncp: f64, demand: &mut impl Demand) {
        check_size("df", df, demand);
        check_mean("ncp", ncp, demand);
    }

    #[inline(always)]
    fn new(df: f64, ncp: f64) -> Self {
        Self { count: Poisson::new(0.5 * ncp, 0.0), central: ChiSquared::new(df, 0.0) }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        let count = self.count.draw(stream);
        ChiSquared::new(2.0 * count, 0.0).draw(stream) + self.central.draw(stream)
    }

    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        let Some(steps) = self.count.steps::<TABLED>() else {
            return out.fill_with(|| self.draw(stream));
        };
        let gammas: [_; TABLED] = std::array::from_fn(|k| LargeGamma::new(k.max(1) as f64));
        for cell in out {
            let u = unit(stream.ahead()[0]);
            let count: usize = steps.iter().map(|&step| usize::from(u > step)).sum();
            let Some(gamma) = gammas.get(count) else {
                *cell = self.draw(stream);
                continue;
            };
            stream.skip(1);
            let extra = if u > steps[0] { 2.0 * gamma.unaided(stream) } else { 0.0 };
            *cell = extra + self.central.draw(stream);
        }
    }
}

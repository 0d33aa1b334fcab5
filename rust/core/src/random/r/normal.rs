//! Normal draws by inversion, with Wichura's quantile function (AS 241, 1988).

use super::{
    Block, Demand, Law, RStream, check_size, count_where, draw_each, horner,
    twister::{N_WORDS, unit},
};
use crate::simd::fine_ln;

/// The numerator and denominator of a rational function.
type Rational = [[f64; 8]; 2];

const CENTRE_REACH: f64 = 0.425;
const CENTRE: Rational = [
    [
        2509.0809287301227,
        33430.57558358813,
        67265.7709270087,
        45921.95393154987,
        13731.69376550946,
        1971.5909503065513,
        133.14166789178438,
        3.3871328727963665,
    ],
    [
        5226.495278852854,
        28729.085735721943,
        39307.89580009271,
        21213.794301586597,
        5394.196021424751,
        687.1870074920579,
        42.31333070160091,
        1.0,
    ],
];
const TAIL: Rational = [
    [
        0.0007745450142783414,
        0.022723844989269184,
        0.2417807251774506,
        1.2704582524523684,
        3.6478483247632045,
        5.769497221460691,
        4.630337846156546,
        1.4234371107496835,
    ],
    [
        1.0507500716444169e-9,
        0.0005475938084995345,
        0.015198666563616457,
        0.14810397642748008,
        0.6897673349851,
        1.6763848301838038,
        2.053191626637759,
        1.0,
    ],
];
const FAR_TAIL: Rational = [
    [
        2.0103343992922881e-7,
        2.7115555687434876e-5,
        0.0012426609473880784,
        0.026532189526576124,
        0.29656057182850487,
        1.7848265399172913,
        5.463784911164114,
        6.657904643501103,
    ],
    [
        2.0442631033899397e-15,
        1.421511758316446e-7,
        1.8463183175100548e-5,
        0.0007868691311456133,
        0.014875361290850615,
        0.1369298809227358,
        0.599832206555888,
        1.0,
    ],
];

/// A probability from 27 bits of one word, followed by all of the next.
#[inline(always)]
fn probability(high: u32, low: u32) -> f64 {
    (f64::from((high >> 5) as i32) + unit(low)) / 134_217_728.0
}

#[inline(always)]
fn is_central(p: f64) -> bool {
    (p - 0.5).abs() <= CENTRE_REACH
}

#[inline(always)]
fn central_quantile(p: f64) -> f64 {
    let q = p - 0.5;
    let r = 0.180625 - q * q;
    q * horner(&CENTRE[0], r) / horner(&CENTRE[1], r)
}

#[inline(always)]
fn tail_quantile(p: f64, log_tail: f64, rational: &Rational, origin: f64) -> f64 {
    let r = (-log_tail).sqrt() - origin;
    (horner(&rational[0], r) / horner(&rational[1], r)).copysign(p - 0.5)
}

fn outer_quantile(p: f64) -> f64 {
    let log = p.min(1.0 - p).ln();
    match (-log).sqrt() <= 5.0 {
        true => tail_quantile(p, log, &TAIL, 1.6),
        false => tail_quantile(p, log, &FAR_TAIL, 5.0),
    }
}

impl RStream {
    #[inline(always)]
    pub fn normal(&mut self) -> f64 {
        self.signed_normal().0
    }

    /// A draw and whether it is negative, which is known much sooner.
    #[inline(always)]
    pub(super) fn signed_normal(&mut self) -> (f64, bool) {
        let &[high, low, ..] = self.ahead();
        self.skip(2);
        let p = probability(high, low);
        (if is_central(p) { central_quantile(p) } else { outer_quantile(p) }, p < 0.5)
    }
}

/// The quantiles of up to a turn's probabilities: the centre for all, then the tails for a few.
#[inline(always)]
fn quantiles(probabilities: &[f64], out: &mut [f64]) {
    quantiles_by::<8>(probabilities, out, f64::ln);
}

/// The quantiles of any number of probabilities inside (0, 1), which may differ from R's last bit.
#[inline(always)]
pub(crate) fn normal_quantiles(probabilities: &[f64], out: &mut [f64]) {
    for (some, out) in probabilities.chunks(N_WORDS).zip(out.chunks_mut(N_WORDS)) {
        quantiles_by::<64>(some, out, fine_ln);
    }
}

/// Takes the tails `W` at a time.
#[inline(always)]
fn quantiles_by<const W: usize>(probabilities: &[f64], out: &mut [f64], ln: impl Fn(f64) -> f64) {
    out.iter_mut().zip(probabilities).for_each(|(cell, &p)| *cell = central_quantile(p));
    let (mut outside, mut count) = ([0_u16; N_WORDS], 0);
    for (i, &p) in probabilities.iter().enumerate() {
        outside[count] = i as u16;
        count += usize::from(!is_central(p));
    }
    for places in outside[..count].chunks(W) {
        let width = places.len().next_multiple_of(8).clamp(8, W);
        let (mut ps, mut logs) = ([0.5; W], [-1.0; W]);
        for (lane, &i) in places.iter().enumerate() {
            ps[lane] = probabilities[usize::from(i)];
        }
        for lane in 0..width {
            logs[lane] = ln(ps[lane].min(1.0 - ps[lane]));
        }
        let mut values = [0.0; W];
        for lane in 0..width {
            values[lane] = tail_quantile(ps[lane], logs[lane], &TAIL, 1.6);
        }
        for (lane, &i) in places.iter().enumerate() {
            out[usize::from(i)] =
                if logs[lane] > -24.0 { values[lane] } else { outer_quantile(ps[lane]) };
        }
    }
}

/// The normal draw that would start at each of the first words.
#[inline(always)]
pub(super) fn normals_at_each_word(words: &[u32], out: &mut [f64]) {
    let probabilities = &mut [0.0; N_WORDS][..out.len()];
    for ((p, &high), &low) in probabilities.iter_mut().zip(words).zip(&words[1..]) {
        *p = probability(high, low);
    }
    quantiles(probabilities, out);
}

pub struct Normal {
    mean: f64,
    sd: f64,
}

impl Law for Normal {
    #[inline(always)]
    fn check(mean: f64, sd: f64, demand: &mut impl Demand) {
        demand(mean.is_finite(), format_args!("mean must be finite, not {mean}"));
        check_size("sd", sd, demand);
    }

    fn new(mean: f64, sd: f64) -> Self {
        Self { mean, sd }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        if self.sd == 0.0 { self.mean } else { self.mean + self.sd * stream.normal() }
    }

    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        if self.sd == 0.0 || out.len() < 16 {
            return out.fill_with(|| self.draw(stream));
        }
        let (mut words, mut probabilities) = ([0; N_WORDS], [0.0; N_WORDS / 2]);
        for block in out.chunks_mut(N_WORDS / 2) {
            stream.map_words(&mut words[..2 * block.len()], |word| word);
            let probabilities = &mut probabilities[..block.len()];
            for (p, &[high, low]) in probabilities.iter_mut().zip(words.as_chunks().0) {
                *p = probability(high, low);
            }
            quantiles(probabilities, block);
            block.iter_mut().for_each(|z| *z = self.mean + self.sd * *z);
        }
    }

    #[inline(always)]
    fn fill_each([means, sds]: [&Block; 2], stream: &mut RStream, out: &mut [f64]) {
        if count_where(out.len(), |i| sds[i] == 0.0) > 0 {
            return draw_each::<Self>([means, sds], stream, out);
        }
        Self::new(0.0, 1.0).fill(stream, out);
        out.iter_mut().zip(means).zip(sds).for_each(|((z, mean), sd)| *z = mean + sd * *z);
    }
}

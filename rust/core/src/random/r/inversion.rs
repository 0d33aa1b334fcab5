//! Counts by inversion, many at a time. A uniform next to a step is left to the single draw.

use super::{BLOCK, RStream, twister::unit};

/// A uniform below this is sure to lie under the last step, so that its draw takes just one.
pub const SURELY_INVERTS: f64 = 1.0 - 1e-5;

/// Fills `out` with counts by inversion. `masses` are their probabilities from 0 up, and
/// `invert` is the single draw, which settles a word that is next to a step or above the last.
#[inline(always)]
pub fn fill_by_steps(
    stream: &mut RStream,
    masses: impl Iterator<Item = f64>,
    invert: impl Fn(u32) -> Option<u8>,
    out: &mut [f64],
) {
    if out.len() < 16 {
        return out.fill_with(|| stream.until(&invert).into());
    }
    // The top bits of the word at each step. Those after the last repeat it.
    let (mut steps, mut total, mut masses) = ([0_u16; 64], 0.0, masses.fuse());
    for step in &mut steps {
        total += masses.next().unwrap_or(0.0);
        *step = (total * 65_536.0) as u16;
    }
    for cell in out {
        let word = stream.word();
        let top = (word >> 16) as u16;
        let below = |bound: u16| steps.iter().map(|&step| u16::from(step < bound)).sum::<u16>();
        let count = below(top.saturating_sub(1));
        *cell = match steps.get(usize::from(count)) {
            Some(&next) if next > top.saturating_add(1) => count.into(),
            _ => invert(word).unwrap_or_else(|| stream.until(&invert)).into(),
        };
    }
}

/// Fills `out` with the next uniforms if they are all [`SURELY_INVERTS`], and says whether it did.
#[inline(always)]
pub fn take_uniforms(stream: &mut RStream, out: &mut [f64]) -> bool {
    let mut sure = true;
    for (u, &word) in out.iter_mut().zip(stream.ahead()) {
        *u = unit(word);
        sure &= *u < SURELY_INVERTS;
    }
    stream.skip(if sure { out.len() } else { 0 });
    sure
}

/// A law of counts in which the probability of k, over that of k - 1, is `slope / k - offset`.
pub struct Steps {
    /// The probability of 0, to six digits; NaN if that is not known.
    pub none: f64,
    pub slope: f64,
    pub offset: f64,
}

/// Turns the `chosen` cells of a block from uniforms into counts, each by the law with its two
/// parameters. `invert` is the single draw.
#[inline(always)]
pub fn invert_each(
    [firsts, seconds]: [&[f64; BLOCK]; 2],
    chosen: impl Fn(usize) -> bool,
    steps: impl Fn(f64, f64) -> Steps,
    invert: impl Fn(usize, f64) -> Option<u8>,
    out: &mut [f64],
) {
    let (mut places, mut count) = ([0_u8; BLOCK], 0);
    for i in 0..out.len() {
        places[count] = i as u8;
        count += usize::from(chosen(i));
    }
    for places in places[..count].chunks(WIDTH) {
        let [mut left, mut first, mut second] = [[0.0; WIDTH]; 3];
        for (lane, &i) in places.iter().enumerate() {
            let i = usize::from(i);
            (left[lane], first[lane], second[lane]) = (out[i], firsts[i], seconds[i]);
        }
        let [mut masses, mut slopes, mut offsets] = [[0.0; WIDTH]; 3];
        for lane in 0..WIDTH {
            let Steps { none, slope, offset } = steps(first[lane], second[lane]);
            (masses[lane], slopes[lane], offsets[lane]) = (none, slope, offset);
        }
        for (&i, count) in places.iter().zip(climb(left, masses, &slopes, &offsets)) {
            let i = usize::from(i);
            out[i] = if count.is_nan() { invert(i, out[i]).unwrap_or(0).into() } else { count };
        }
    }
}

const WIDTH: usize = 32;
type Lanes = [f64; WIDTH];

/// The steps that each uniform lies above; NaN if it is next to one, or above very many.
#[inline(always)]
fn climb(mut left: Lanes, mut masses: Lanes, slopes: &Lanes, offsets: &Lanes) -> Lanes {
    const MARGIN: f64 = 1e-5;
    let (mut counts, mut nearest) = ([0.0; WIDTH], [1.0; WIDTH]);
    for k in 1..=64 {
        let (mut is_open, inverse) = (false, 1.0 / f64::from(k));
        for i in 0..WIDTH {
            left[i] -= masses[i];
            masses[i] *= slopes[i] * inverse - offsets[i];
            counts[i] += if left[i] > 0.0 { 1.0 } else { 0.0 };
            nearest[i] = if left[i].abs() < nearest[i] { left[i].abs() } else { nearest[i] };
            is_open |= left[i] > MARGIN;
        }
        if !is_open {
            break;
        }
    }
    for i in 0..WIDTH {
        counts[i] = if (left[i] < 0.0) & (nearest[i] > MARGIN) { counts[i] } else { f64::NAN };
    }
    counts
}

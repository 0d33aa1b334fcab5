//! Kendall's tau-b, by counting inversions.

use super::ranked::{NO_LEVEL, Ranked, levels_along};
use crate::{Result, run::Control, simd::Simd};

/// Tau-b of two columns that have the same rows present, and at least two levels each.
pub fn tau(x: &Ranked, y: &Ranked, control: &Control) -> Result<f64> {
    let (all, n_cells) = (pairs(x.len()), x.n_levels().saturating_mul(y.n_levels()));
    let (discordant, tied_in_both) =
        if n_cells <= 2 * x.len() { by_cells(x, y) } else { by_inversions(x, y, control)? };
    let (untied_x, untied_y) = (all - tied_pairs(x), all - tied_pairs(y));
    let excess = untied_x + untied_y - all + tied_in_both - 2 * discordant;
    Ok(excess as f64 / (untied_x as f64 * untied_y as f64).sqrt())
}

/// The pairs that are discordant, and those tied in both, from the count of each pair of levels.
fn by_cells(x: &Ranked, y: &Ranked) -> (i64, i64) {
    let width = y.n_levels();
    let mut cells = vec![0_u32; x.n_levels() * width];
    for (&a, &b) in x.level.iter().zip(&y.level).filter(|&(&a, _)| a != NO_LEVEL) {
        cells[a as usize * width + b as usize] += 1;
    }
    let (mut discordant, mut tied, mut earlier) = (0, 0, vec![0; width]);
    for counts in cells.chunks(width) {
        let mut higher = 0;
        for (&count, earlier) in counts.iter().zip(&mut earlier).rev() {
            discordant += i64::from(count) * higher;
            tied += pairs(count as usize);
            higher += *earlier;
            *earlier += i64::from(count);
        }
    }
    (discordant, tied)
}

/// As [`by_cells`], for any number of levels.
fn by_inversions(x: &Ranked, y: &Ranked, control: &Control) -> Result<(i64, i64)> {
    let mut levels = levels_along(x, y);
    let mut tied_in_both = 0;
    if x.has_ties() && y.has_ties() {
        let cells = x.runs().flat_map(|run| levels[run].chunk_by(u32::eq));
        tied_in_both = cells.map(|cell| pairs(cell.len())).sum();
    }
    if y.has_ties() {
        // Equal levels become rising ranks, which makes a permutation with the same inversions.
        let mut next = y.bounds.clone();
        for level in &mut levels {
            let rank = &mut next[*level as usize];
            (*level, *rank) = (*rank, *rank + 1);
        }
    }
    Ok((inversions(&levels, control)?, tied_in_both))
}

fn pairs(n: usize) -> i64 {
    n as i64 * (n as i64 - 1) / 2
}

fn tied_pairs(column: &Ranked) -> i64 {
    if column.has_ties() { column.runs().map(|run| pairs(run.len())).sum() } else { 0 }
}

const FAN: usize = 16;

/// For each child, how many of the values seen lie under its later siblings.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Node([u32; FAN]);

/// What a value under each child adds to a node.
static STEPS: [Node; FAN] = {
    let mut steps = [Node([0; FAN]); FAN];
    let mut cell = 0;
    while cell < FAN * FAN {
        steps[cell / FAN].0[cell % FAN] = (cell % FAN < cell / FAN) as u32;
        cell += 1;
    }
    steps
};

/// The pairs of a permutation of `0..n` that are out of order.
///
/// The values seen so far are bits in words, under a wide tree of counts. The tiers of the tree
/// do not depend on each other, so each takes a block of values in a loop of its own.
fn inversions(permutation: &[u32], control: &Control) -> Result<i64> {
    let n = permutation.len();
    let mut words = vec![0_u64; n.div_ceil(64)];
    let shifts = (6..32).step_by(FAN.ilog2() as usize).take_while(|&shift| n > 1 << shift);
    let mut tiers: Vec<_> =
        shifts.map(|shift| (shift, vec![Node([0; FAN]); (n >> shift) / FAN + 1])).collect();
    let mut count = 0;
    for block in permutation.chunks(1 << 14) {
        control.check()?;
        Simd::best().vectorise(
            #[inline(always)]
            || {
                count += count_words(block, &mut words);
                for (shift, nodes) in &mut tiers {
                    count += count_tier(block, *shift, nodes);
                }
            },
        );
    }
    Ok(count)
}

#[inline(always)]
fn count_words(block: &[u32], words: &mut [u64]) -> i64 {
    let mut count = 0;
    for &value in block {
        let word = &mut words[value as usize / 64];
        count += i64::from((*word >> (value % 64)).count_ones());
        *word |= 1 << (value % 64);
    }
    count
}

#[inline(always)]
fn count_tier(block: &[u32], shift: u32, nodes: &mut [Node]) -> i64 {
    let mut count = 0;
    for &value in block {
        let place = (value >> shift) as usize;
        let (node, step) = (&mut nodes[place / FAN].0, &STEPS[place % FAN].0);
        count += i64::from(node[place % FAN]);
        let mut sum = *node;
        for child in 0..FAN {
            sum[child] += step[child];
        }
        *node = sum;
    }
    count
}

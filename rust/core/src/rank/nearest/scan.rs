//! Scans of every row. Where nothing is missing, single precision rules most rows out first.

use std::hint::black_box;

use super::tiles::{Best, Found, Strip, TILE, Tiles, capped, strips};
use crate::{Result, data::Table, error::try_filled, run::Control, simd::Simd};

/// The queries whose rough distances are summed together, in registers.
const GROUP: usize = 4;

/// Each point's nearest rows, by the columns that they share.
pub fn search_shared(
    tiles: &Tiles,
    points: &[f64],
    k: usize,
    control: &Control,
) -> Result<Vec<Found>> {
    let points = points.chunks(tiles.caps.len());
    let mut bests = vec![Best::new(k); points.len()];
    for number in 0..tiles.rows.len().div_ceil(TILE) {
        control.check()?;
        Simd::best().vectorise(
            #[inline(always)]
            || {
                for (point, best) in points.clone().zip(&mut bests) {
                    tiles.offer_shared(number, point, best);
                }
            },
        );
    }
    Ok(bests.into_iter().flat_map(Best::into_sorted).collect())
}

/// A table with no missing value.
pub struct Screened<'a> {
    /// Tiles in single precision.
    rough: Vec<Strip<f32>>,
    /// Row after row.
    exact: Vec<f64>,
    caps: &'a [f64],
}

impl<'a> Screened<'a> {
    pub fn new(table: Table, caps: &'a [f64]) -> Result<Self> {
        let (rows, width): (Vec<_>, _) = ((0..table.n_rows() as u32).collect(), caps.len());
        let mut exact = try_filled(0.0, &[rows.len(), width], "the table")?;
        for (number, tile) in exact.chunks_mut(TILE * width).enumerate() {
            for j in 0..width {
                let values = &table.column(j)[number * TILE..];
                tile[j..].iter_mut().step_by(width).zip(values).for_each(|(to, &from)| *to = from);
            }
        }
        Ok(Self { rough: strips(table, &rows, |value| value as f32)?, exact, caps })
    }

    pub fn search(&self, points: &[f64], k: usize, control: &Control) -> Result<Vec<Found>> {
        let (width, simd) = (self.caps.len(), Simd::best());
        let points: Vec<_> = points.chunks(width).collect();
        let mut groups: Vec<_> = points.chunks(GROUP).map(|points| Group::new(points, k)).collect();
        for (number, tile) in self.rough.chunks(width).enumerate() {
            control.check()?;
            simd.vectorise(
                #[inline(always)]
                || {
                    for group in &mut groups {
                        let open = match simd {
                            Simd::Portable => group.screen::<false>(tile, self.caps),
                            #[allow(unreachable_patterns)]
                            _ => group.screen::<true>(tile, self.caps),
                        };
                        self.offer(number * TILE, open, group);
                    }
                },
            );
        }
        Ok(groups.into_iter().flat_map(|group| group.bests).flat_map(Best::into_sorted).collect())
    }

    /// Measures the rows of a tile that the screen left open for each query.
    #[inline(always)]
    fn offer(&self, first_row: usize, open: [u32; GROUP], group: &mut Group) {
        let width = self.caps.len();
        for (i, (best, mut open)) in group.bests.iter_mut().zip(open).enumerate() {
            while open != 0 {
                let row = first_row + open.trailing_zeros() as usize;
                let Some(values) = self.exact.get(row * width..(row + 1) * width) else { break };
                best.add(Found::new(square(values, group.points[i], self.caps), row as u32));
                open &= open - 1;
                if open == 0 {
                    group.bars[i] = rough_bar(best.farthest().square(), group.norms[i], width);
                }
            }
        }
    }
}

/// The squared distance between two points. Up to 16 columns are added in turn, as in a tile.
#[inline(always)]
fn square(a: &[f64], b: &[f64], caps: &[f64]) -> f64 {
    const LANES: usize = 16;
    let (whole, mut sums) = ((a.len() - 1) / LANES * LANES, [0.0; LANES]);
    let blocks = |values| <[f64]>::as_chunks::<LANES>(values).0;
    for ((a, b), caps) in blocks(&a[..whole]).iter().zip(blocks(b)).zip(blocks(caps)) {
        for lane in 0..LANES {
            sums[lane] += capped(a[lane] - b[lane], caps[lane]);
        }
        black_box(());
    }
    let rest = (whole..a.len()).map(|j| capped(a[j] - b[j], caps[j]));
    rest.sum::<f64>() + sums.iter().sum::<f64>()
}

/// A few queries, and for each the rough squared distance beyond which no row can enter its best.
struct Group<'a> {
    points: &'a [&'a [f64]],
    /// Column after column.
    rough: Vec<[f32; GROUP]>,
    norms: [f64; GROUP],
    bars: [f32; GROUP],
    bests: Vec<Best>,
}

impl<'a> Group<'a> {
    fn new(points: &'a [&'a [f64]], k: usize) -> Self {
        let point = |i: usize| points[i.min(points.len() - 1)];
        let column = |j| std::array::from_fn(|i| point(i)[j] as f32);
        let norms = std::array::from_fn(|i| point(i).iter().map(|v| v * v).sum::<f64>().sqrt());
        let (rough, bars) = ((0..points[0].len()).map(column).collect(), [f32::INFINITY; GROUP]);
        Self { points, rough, norms, bars, bests: vec![Best::new(k); points.len()] }
    }

    /// For each query, a bit for each row of the tile that may be near enough.
    #[inline(always)]
    fn screen<const FUSED: bool>(&self, tile: &[Strip<f32>], caps: &[f64]) -> [u32; GROUP] {
        let mut sums = [[0.0; TILE]; GROUP];
        for ((strip, values), &cap) in tile.iter().zip(&self.rough).zip(caps) {
            if FUSED && cap == f64::INFINITY {
                add_terms(&mut sums, strip, values, |sum, gap| gap.mul_add(gap, sum));
            } else {
                let cap = cap as f32;
                let add = |sum, gap| sum + if gap * gap > cap { cap } else { gap * gap };
                add_terms(&mut sums, strip, values, add);
            }
            black_box(());
        }
        let ([a, b, c, d], bars) = (&sums, self.bars);
        [
            not_beyond(a, bars[0]),
            not_beyond(b, bars[1]),
            not_beyond(c, bars[2]),
            not_beyond(d, bars[3]),
        ]
    }
}

#[inline(always)]
fn add_terms(
    sums: &mut [[f32; TILE]; GROUP],
    Strip(strip): &Strip<f32>,
    values: &[f32; GROUP],
    add: impl Fn(f32, f32) -> f32,
) {
    // Written out, since the compiler would vectorise a loop over the queries by gathers.
    let [a, b, c, d] = sums;
    for row in 0..TILE {
        a[row] = add(a[row], strip[row] - values[0]);
        b[row] = add(b[row], strip[row] - values[1]);
        c[row] = add(c[row], strip[row] - values[2]);
        d[row] = add(d[row], strip[row] - values[3]);
    }
}

/// A bit for each sum that is not above `bar`, as one that overflowed to NaN is not.
#[inline(always)]
fn not_beyond(sums: &[f32; TILE], bar: f32) -> u32 {
    let mut beyond = 0;
    for (row, &sum) in sums.iter().enumerate() {
        beyond |= u32::from(sum > bar) << row;
    }
    !beyond
}

/// The most that single precision can make of a squared distance from a point of this norm.
///
/// Rounding moves each end by its norm times ε / 2, and each term of the sum adds as much again in
/// proportion. The constant covers underflow. No later row can better a distance of zero.
#[inline(always)]
fn rough_bar(square: f64, norm: f64, width: usize) -> f32 {
    let epsilon = f64::from(f32::EPSILON);
    let reach = square.sqrt() + 2.0 * epsilon * norm + 1e-18;
    if square == 0.0 { -1.0 } else { (reach * reach * (1.0 + epsilon * (width + 8) as f64)) as f32 }
}

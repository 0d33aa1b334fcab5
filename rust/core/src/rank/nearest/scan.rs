//! Scans of every row. Where nothing is missing, single precision rules most rows out first.

use std::hint::black_box;

use super::tiles::{Best, Found, Strip, TILE, capped, shared_squares};
use crate::{Result, error::try_filled, rank::Points, run::Control, simd::Simd};

/// The queries whose rough distances are summed together, in registers.
const GROUP: usize = 4;
/// So many rows that pass the screen wait to be measured together. The nearest go first, and
/// spare most of the others.
const WAITING: usize = 32;

/// Each point's nearest rows, by the columns that they share.
pub fn search_shared(
    table: Points,
    caps: &[f64],
    points: &[f64],
    k: usize,
    control: &Control,
) -> Result<Vec<Found>> {
    let points = points.chunks(caps.len());
    let mut bests = vec![Best::new(k); points.len()];
    let mut tile = try_filled(Strip([0.0; TILE]), &[caps.len()], "the table")?;
    for first in (0..table.len()).step_by(TILE) {
        control.check()?;
        Simd::best().vectorise(
            #[inline(always)]
            || {
                for (j, Strip(strip)) in tile.iter_mut().enumerate() {
                    match table.len() - first {
                        TILE.. => table.column(j, first, strip),
                        left => {
                            table.column(j, first, &mut strip[..left]);
                            strip[left..].fill(f64::NAN);
                        }
                    }
                }
                for (point, best) in points.clone().zip(&mut bests) {
                    best.offer(&shared_squares(&tile, point, caps), |place| (first + place) as u32);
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
    pub fn new(table: Points, caps: &'a [f64]) -> Result<Self> {
        let (exact, width) = (table.rows(&Vec::from_iter(0..table.len() as u32))?, caps.len());
        let shape = [table.len().div_ceil(TILE), width];
        let mut rough = try_filled(Strip([f32::NAN; TILE]), &shape, "the table")?;
        for (tile, rows) in rough.chunks_mut(width).zip(exact.chunks(TILE * width)) {
            for (j, Strip(strip)) in tile.iter_mut().enumerate() {
                strip.iter_mut().zip(rows.chunks(width)).for_each(|(to, row)| *to = row[j] as f32);
            }
        }
        Ok(Self { rough, exact, caps })
    }

    pub fn search(&self, points: &[f64], k: usize, control: &Control) -> Result<Vec<Found>> {
        let (width, simd) = (self.caps.len(), Simd::best());
        let is_fused = |&&cap: &&f64| cap == f64::INFINITY && !matches!(simd, Simd::Portable);
        let n_fused = self.caps.iter().take_while(is_fused).count();
        let points: Vec<_> = points.chunks(width).collect();
        let mut groups: Vec<_> = points.chunks(GROUP).map(|points| Group::new(points, k)).collect();
        for (number, tile) in self.rough.chunks(width).enumerate() {
            control.check()?;
            simd.vectorise(
                #[inline(always)]
                || {
                    for group in &mut groups {
                        let sums = group.rough_squares(tile, self.caps, n_fused);
                        let is_last = (number + 1) * width == self.rough.len();
                        for (query, sums) in group.queries.iter_mut().zip(&sums) {
                            query.screen(number * TILE, sums);
                            if is_last || query.waiting.len() >= WAITING {
                                self.measure(query);
                            }
                        }
                    }
                },
            );
        }
        let queries = groups.into_iter().flat_map(|group| group.queries);
        Ok(queries.flat_map(|query| query.best.into_sorted()).collect())
    }

    /// Measures the rows that wait, as far as they can still be near enough.
    #[inline(always)]
    fn measure(&self, query: &mut Query) {
        let width = self.caps.len();
        query.waiting.sort_unstable();
        for entry in query.waiting.drain(..) {
            let (rough, row) = (f32::from_bits((entry >> 32) as u32), entry as u32 as usize);
            let Some(values) = self.exact.get(row * width..(row + 1) * width) else { continue };
            if rough > query.bar {
                continue;
            }
            query.best.add(Found::new(square(values, query.point, self.caps), row as u32));
            query.bar = rough_bar(query.best.farthest().square(), query.norm, width);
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

struct Query<'a> {
    point: &'a [f64],
    norm: f64,
    /// The rough squared distance beyond which no row can enter the best.
    bar: f32,
    /// The bits of a rough squared distance, and then the row at it.
    waiting: Vec<u64>,
    best: Best,
}

impl<'a> Query<'a> {
    fn new(point: &'a [f64], k: usize) -> Self {
        let sum_of_squares = |part: &[f64]| part.iter().map(|v| v * v).sum::<f64>();
        let norm = point.chunks(8).map(sum_of_squares).sum::<f64>().sqrt();
        let waiting = Vec::with_capacity(WAITING + TILE);
        Self { point, norm, bar: f32::INFINITY, waiting, best: Best::new(k) }
    }

    /// Keeps the rows of a tile that may be near enough.
    #[inline(always)]
    fn screen(&mut self, first_row: usize, sums: &[f32; TILE]) {
        let mut open = not_beyond(sums, self.bar);
        while open != 0 {
            let place = open.trailing_zeros() as usize;
            self.waiting.push(u64::from(sums[place].to_bits()) << 32 | (first_row + place) as u64);
            open &= open - 1;
        }
    }
}

/// A few queries that are screened together.
struct Group<'a> {
    queries: Vec<Query<'a>>,
    /// Their points, column after column.
    rough: Vec<[f32; GROUP]>,
}

impl<'a> Group<'a> {
    fn new(points: &[&'a [f64]], k: usize) -> Self {
        let mut rough = vec![[0.0; GROUP]; points[0].len()];
        for (i, &point) in points.iter().enumerate() {
            rough.iter_mut().zip(point).for_each(|(to, &from)| to[i] = from as f32);
        }
        Self { queries: points.iter().map(|point| Query::new(point, k)).collect(), rough }
    }

    /// From each query to each row of the tile. The first `n_fused` columns have no cap.
    #[inline(always)]
    fn rough_squares(
        &self,
        tile: &[Strip<f32>],
        caps: &[f64],
        n_fused: usize,
    ) -> [[f32; TILE]; GROUP] {
        let mut sums = [[0.0; TILE]; GROUP];
        for (strip, values) in tile[..n_fused].iter().zip(&self.rough) {
            add_terms(&mut sums, strip, values, |sum, gap| gap.mul_add(gap, sum));
            black_box(());
        }
        for ((strip, values), &cap) in tile.iter().zip(&self.rough).zip(caps).skip(n_fused) {
            let cap = cap as f32;
            let add = |sum, gap| sum + if gap * gap > cap { cap } else { gap * gap };
            add_terms(&mut sums, strip, values, add);
            black_box(());
        }
        sums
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

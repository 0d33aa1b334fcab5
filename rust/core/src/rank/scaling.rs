//! The ranges of a table's columns, and the table as points on one scale.

use crate::{Result, data::Strided, ensure, error::try_filled, simd::Simd};

/// The rows of a column that are read together, so that a table in either order stays in the cache.
const STRETCH: usize = 64;

/// Each column's least and greatest value; NaN if it has none.
pub fn ranges(table: Strided) -> Vec<[f64; 2]> {
    const LANES: usize = 16;
    const NONE: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];
    let (values, width) = (table.values(), table.n_columns());
    let mut ranges = vec![NONE; width];
    if table.is_by_column() {
        for (range, column) in ranges.iter_mut().zip(values.chunks(table.n_rows().max(1))) {
            let [mut lows, mut highs] = NONE.map(|end| [end; LANES]);
            let (blocks, rest) = column.as_chunks::<LANES>();
            blocks.iter().for_each(|block| widen(&mut lows, &mut highs, block));
            widen(&mut lows, &mut highs, rest);
            *range = [
                lows.into_iter().fold(NONE[0], f64::min),
                highs.into_iter().fold(NONE[1], f64::max),
            ];
        }
    } else {
        let [mut lows, mut highs] = NONE.map(|end| vec![end; width]);
        values.chunks(width.max(1)).for_each(|row| widen(&mut lows, &mut highs, row));
        ranges = lows.into_iter().zip(highs).map(<[f64; 2]>::from).collect();
    }
    ranges.into_iter().map(|range| if range == NONE { [f64::NAN; 2] } else { range }).collect()
}

#[inline(always)]
fn widen(lows: &mut [f64], highs: &mut [f64], values: &[f64]) {
    for ((low, high), &value) in lows.iter_mut().zip(highs).zip(values) {
        *low = if value < *low { value } else { *low };
        *high = if value > *high { value } else { *high };
    }
}

/// The power of two that brings a range near 1, where its squares are safe.
pub fn shrinkage([low, high]: [f64; 2]) -> f64 {
    libm::ldexp(1.0, -libm::frexp(high.max(-low)).1.clamp(-1000, 1000))
}

/// A table whose values count as `(value * shrink - centre) / spread`, with those of their column.
#[derive(Clone, Copy)]
pub struct Points<'a> {
    table: Strided<'a>,
    /// The shrinks, the centres and the spreads.
    scaling: [&'a [f64]; 3],
}

impl<'a> Points<'a> {
    pub fn new(table: Strided<'a>, scaling: [&'a [f64]; 3]) -> Result<Self> {
        ensure!(scaling.map(<[f64]>::len) == [table.n_columns(); 3], "the columns differ");
        ensure!(table.n_rows() < 1 << 31, "a table may have fewer than 2^31 rows");
        Ok(Self { table, scaling })
    }

    pub fn len(&self) -> usize {
        self.table.n_rows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn width(&self) -> usize {
        self.table.n_columns()
    }

    /// Fills `out` with a column's values from row `first` on.
    #[inline(always)]
    pub fn column(&self, column: usize, first: usize, out: &mut [f64]) {
        self.table.copy_down(first, column, out);
        let [shrink, centre, spread] = self.scaling.map(|part| part[column]);
        out.iter_mut().for_each(|value| *value = (*value * shrink - centre) / spread);
    }

    /// These points, one after another.
    pub fn rows(&self, rows: &[u32]) -> Result<Vec<f64>> {
        let mut points = try_filled(0.0, &[rows.len(), self.width()], "the table")?;
        let (turned, [shrinks, centres, spreads]) = (self.table.transposed(), self.scaling);
        Simd::best().vectorise(
            #[inline(always)]
            || {
                for (point, &row) in points.chunks_mut(self.width()).zip(rows) {
                    turned.copy_down(0, row as usize, point);
                    let scaling = shrinks.iter().zip(centres).zip(spreads);
                    for (value, ((shrink, centre), spread)) in point.iter_mut().zip(scaling) {
                        *value = (*value * shrink - centre) / spread;
                    }
                }
            },
        );
        Ok(points)
    }

    /// Every column, one after another.
    pub fn columns(&self) -> Result<Vec<f64>> {
        let mut values = try_filled(0.0, &[self.len(), self.width()], "the table")?;
        for first in (0..self.len()).step_by(STRETCH) {
            for (j, column) in values.chunks_mut(self.len()).enumerate() {
                self.column(j, first, &mut column[first..self.len().min(first + STRETCH)]);
            }
        }
        Ok(values)
    }

    pub fn is_same_table(&self, other: &Self) -> bool {
        self.len() == other.len() && std::ptr::eq(self.table.values(), other.table.values())
    }

    pub fn is_complete(&self) -> bool {
        !self.table.values().iter().fold(false, |any, value| any | value.is_nan())
    }
}

//! A linear function of a table's rows, in one pass over the table as it lies in memory.
//!
//! Both layouts add a row's terms in the same order, and so give the same digits.

const ROWS_AT_ONCE: usize = 1024;
const ROWS_ABREAST: usize = 4;

/// `level` + Σ `slopes` × (value − `centre`).
pub struct Plane<'a> {
    pub level: f64,
    pub centre: &'a [f64],
    pub slopes: &'a [f64],
}

impl Plane<'_> {
    pub fn at_rows(&self, rows: &[f64], heights: &mut [f64]) {
        let (groups, rest) = heights.as_chunks_mut::<ROWS_ABREAST>();
        let (grouped, last) = rows.split_at(groups.len() * ROWS_ABREAST * self.slopes.len());
        self.abreast(grouped, groups);
        self.abreast::<1>(last, rest.as_chunks_mut().0);
    }

    /// Several rows' sums do not wait for each other.
    fn abreast<const N: usize>(&self, rows: &[f64], heights: &mut [[f64; N]]) {
        let width = self.slopes.len();
        for (heights, rows) in heights.iter_mut().zip(rows.chunks_exact(N * width)) {
            let rows: [&[f64]; N] = std::array::from_fn(|i| &rows[i * width..][..width]);
            let mut sums = [self.level; N];
            for (j, (centre, slope)) in self.centre[..width].iter().zip(self.slopes).enumerate() {
                (0..N).for_each(|i| sums[i] += (rows[i][j] - centre) * slope);
            }
            *heights = sums;
        }
    }

    pub fn at_columns(&self, columns: &[f64], heights: &mut [f64]) {
        let n_rows = heights.len();
        for (block, heights) in heights.chunks_mut(ROWS_AT_ONCE).enumerate() {
            heights.fill(self.level);
            for (j, (centre, slope)) in self.centre.iter().zip(self.slopes).enumerate() {
                let column = &columns[j * n_rows + block * ROWS_AT_ONCE..];
                heights.iter_mut().zip(column).for_each(|(sum, x)| *sum += (x - centre) * slope);
            }
        }
    }
}

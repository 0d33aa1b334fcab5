//! A linear function of a table's rows, in one pass over the table as it lies in memory.
//!
//! Both layouts add a row's terms in the same order, and so give the same digits.

const ROWS_AT_ONCE: usize = 1024;

/// `level` + Σ `slopes` × (value − `centre`).
pub struct Plane<'a> {
    pub level: f64,
    pub centre: &'a [f64],
    pub slopes: &'a [f64],
}

impl Plane<'_> {
    pub fn at_rows(&self, rows: &[f64], heights: &mut [f64]) {
        for (height, row) in heights.iter_mut().zip(rows.chunks_exact(self.slopes.len())) {
            let terms = row.iter().zip(self.centre).zip(self.slopes);
            *height =
                terms.fold(self.level, |sum, ((x, centre), slope)| sum + (x - centre) * slope);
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

//! Natural cubic splines that are 1 at one knot and 0 at the others.

/// One spline for each knot after the first.
pub(super) struct Cardinal {
    /// Rising, and at least two.
    knots: Vec<f64>,
    /// (spline, piece): a cubic in the share of the way across the piece, constant term first.
    cubics: Vec<[f64; 4]>,
}

impl Cardinal {
    pub fn new(knots: &[f64]) -> Self {
        let span = knots[knots.len() - 1] - knots[0];
        let gaps: Vec<f64> = knots.windows(2).map(|pair| (pair[1] - pair[0]) / span).collect();
        let mut cubics = Vec::with_capacity(gaps.len() * gaps.len());
        for own in 1..knots.len() {
            let height = |knot: usize| f64::from(knot == own);
            let bends = bends(&gaps, height);
            cubics.extend(gaps.iter().enumerate().map(|(i, gap)| {
                let [a, b] = [i, i + 1].map(|knot| bends[knot] * gap * gap / 6.0);
                [height(i), height(i + 1) - height(i) - 2.0 * a - b, 3.0 * a, b - a]
            }));
        }
        Self { knots: knots.to_vec(), cubics }
    }

    /// Each spline's cubics.
    pub fn splines(&self) -> impl Iterator<Item = &[[f64; 4]]> {
        self.cubics.chunks(self.knots.len() - 1)
    }

    /// A value's piece, and its share of the way across.
    #[inline(always)]
    pub fn place(&self, value: f64) -> (usize, f64) {
        let piece = self.knots[1..self.knots.len() - 1].partition_point(|&knot| knot <= value);
        (piece, (value - self.knots[piece]) / (self.knots[piece + 1] - self.knots[piece]))
    }

    /// Each spline's mean and mean slope over `sorted` values, from each piece's sums of powers.
    pub fn means(&self, mut sorted: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (n_pieces, n_values) = (self.knots.len() - 1, sorted.len() as f64);
        let (mut means, mut slopes) = (vec![0.0; n_pieces], vec![0.0; n_pieces]);
        for (piece, ends) in self.knots.windows(2).enumerate() {
            let (members, gap);
            let count = sorted.partition_point(|&v| v < ends[1] || piece + 1 == n_pieces);
            ((members, sorted), gap) = (sorted.split_at(count), ends[1] - ends[0]);
            let shares = members.iter().map(|value| (value - ends[0]) / gap);
            let sums = shares.fold([0.0; 3], |s, u| [s[0] + u, s[1] + u * u, s[2] + u * u * u]);
            let [n, u, uu, uuu] = [count as f64, sums[0], sums[1], sums[2]].map(|s| s / n_values);
            for (own, cubics) in self.splines().enumerate() {
                let [a, b, c, d] = cubics[piece];
                means[own] += a * n + b * u + c * uu + d * uuu;
                slopes[own] += (b * n + 2.0 * c * u + 3.0 * d * uu) / gap;
            }
        }
        (means, slopes)
    }
}

/// The second derivatives at the knots, which are 0 at both ends, by tridiagonal elimination.
fn bends(gaps: &[f64], height: impl Fn(usize) -> f64) -> Vec<f64> {
    let slope = |i: usize| (height(i + 1) - height(i)) / gaps[i];
    let (mut bends, mut ratios) = (vec![0.0; gaps.len() + 1], vec![0.0; gaps.len()]);
    for i in 1..gaps.len() {
        let pivot = 2.0 * (gaps[i - 1] + gaps[i]) - gaps[i - 1] * ratios[i - 1];
        ratios[i] = gaps[i] / pivot;
        bends[i] = (6.0 * (slope(i) - slope(i - 1)) - gaps[i - 1] * bends[i - 1]) / pivot;
    }
    (1..gaps.len()).rev().for_each(|i| bends[i] -= ratios[i] * bends[i + 1]);
    bends
}

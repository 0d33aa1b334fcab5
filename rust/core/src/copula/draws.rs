//! Normal and t vectors, a batch of rows at a time.

use std::f64::consts::FRAC_PI_4;

use rand::Rng as _;

use super::{Batch, combination, each};
use crate::{
    Result, ensure,
    random::{Rng, r::horner},
    run::Control,
    simd::fine_ln,
};

/// So many rows of a few hundred variables stay in the nearest cache.
const ROWS: usize = 32;

/// Fills a table in C order with rows `centre` + factor × `root` z, for standard normal z.
///
/// `root` is lower triangular, in C order. `factors` has one for each row, or is empty for all 1.
pub fn elliptical_draws(
    rng: &mut Rng,
    [centre, root, factors]: [&[f64]; 3],
    out: &mut [f64],
    control: &Control,
) -> Result<()> {
    const N: usize = ROWS;
    let dim = centre.len();
    ensure!(dim > 0 && root.len() == dim * dim, "the root must be square");
    let n_rows = out.len() / dim;
    ensure!([0, n_rows].contains(&factors.len()), "each row needs a factor");
    // A load that straddles two cache lines takes twice as long.
    let mut room = vec![0.0; dim.next_multiple_of(2) * N + 7];
    let skipped = room.as_ptr().align_offset(64).min(7);
    let normals = room[skipped..].as_chunks_mut::<N>().0.as_chunks_mut::<2>().0;
    for (start, rows) in (0..).step_by(N).zip(out.chunks_mut(N * dim)) {
        control.check()?;
        normals.fill_with(|| normal_pairs(rng));
        let n = N.min(n_rows - start);
        let factor = factors.get(start..start + n).map_or([1.0; N], super::batch::<N>);
        for (j, (row, &middle)) in root.chunks(dim).zip(centre).enumerate() {
            let sums = combination(&row[..=j], normals.as_flattened());
            let values = each!(n, |i| middle + factor[i] * sums[i]);
            rows.chunks_exact_mut(dim).zip(&values).for_each(|(row, &value)| row[j] = value);
        }
    }
    Ok(())
}

/// Box and Muller's (1958) draws, which unlike a ziggurat's have no branches and so vectorise.
fn normal_pairs<const N: usize>(rng: &mut Rng) -> [Batch<N>; 2] {
    const SINE: [f64; 8] = [
        -1.0 / 1_307_674_368_000.0,
        1.0 / 6_227_020_800.0,
        -1.0 / 39_916_800.0,
        1.0 / 362_880.0,
        -1.0 / 5040.0,
        1.0 / 120.0,
        -1.0 / 6.0,
        1.0,
    ];
    // Both are uniform on [-1, 1].
    let mut uniforms = [[0.0; N]; 2];
    uniforms.as_flattened_mut().fill_with(|| rng.next_u64() as i64 as f64 / i64::MAX as f64);
    let [u, v] = &uniforms;
    each!(N, 2, |i| {
        let (radius, quarter) = ((-2.0 * fine_ln(u[i].abs().max(1e-19))).sqrt(), v[i] * FRAC_PI_4);
        let sine = quarter * horner(&SINE, quarter * quarter);
        let doubled = |[c, s]: [f64; 2]| [(c - s) * (c + s), 2.0 * c * s];
        let [c, s] = doubled(doubled([(1.0 - sine * sine).sqrt(), sine]));
        [radius * c, radius * s]
    })
}

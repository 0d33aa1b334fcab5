use nalgebra::DMatrix;

use super::{Observed, Process};
use crate::dense::dot;
use crate::{data::Table, run::Control};

const PARTIALS: [f64; 6] = [0.8, -0.4, 0.3, 0.1, -0.5, 0.2];

fn dense_covariance(process: &Process, n: usize) -> DMatrix<f64> {
    let mut lags = process.autocovariances.clone();
    while lags.len() < n {
        lags.push(dot(process.coefficients(), lags.iter().rev()));
    }
    DMatrix::from_fn(n, n, |i, j| lags[i.abs_diff(j)])
}

fn assert_matches_dense(process: &Process, n: usize, gaps: &[usize], noise: &[f64]) {
    let mut values: Vec<f64> = (0..2 * n).map(|i| ((i * i) as f64).sin()).collect();
    gaps.iter().filter(|&&gap| gap < n).for_each(|&gap| values[gap] = f64::NAN);
    let seen: Vec<usize> = (0..n).filter(|t| !gaps.contains(t)).collect();
    let mut covariance = dense_covariance(process, n);
    (0..n).for_each(|t| covariance[(t, t)] += 0.5 * noise[t % noise.len()]);
    let factor = covariance.select_rows(&seen).select_columns(&seen).cholesky().unwrap();
    let columns = DMatrix::from_column_slice(n, 2, &values).select_rows(&seen);
    let expected = columns.transpose() * factor.solve(&columns);

    let observed = Observed::new(Table::new(&values, n, 2).unwrap(), noise).unwrap();
    let (log_determinant, products) =
        observed.cross_products(process, 0.5, &Control::new(1)).unwrap();
    assert!((log_determinant - factor.ln_determinant()).abs() < 1e-9);
    assert!((DMatrix::from_vec(2, 2, products) - &expected).norm() < 1e-11 * expected.norm());
}

#[test]
fn filter_equals_the_dense_formula() {
    for order in 0..=PARTIALS.len() {
        let process = Process::new(&PARTIALS[..order], 1.7).unwrap();
        for n in [2, 5, 127, 128, 129, 600] {
            let varying: Vec<f64> = (0..n).map(|t| (t / 50 % 3) as f64).collect();
            for gaps in [&[][..], &[0, 3, 4, 126], &[122, 257, 599]] {
                for noise in [&[0.0][..], &[0.6], &varying] {
                    assert_matches_dense(&process, n, gaps, noise);
                }
            }
        }
    }
}

#[test]
fn colouring_multiplies_by_the_cholesky_factor() {
    let process = Process::new(&PARTIALS, 2.0).unwrap();
    let mut path: Vec<f64> = (0..20).map(|i| f64::from(i).cos()).collect();
    let factor = dense_covariance(&process, 20).cholesky().unwrap().l();
    let expected = factor * DMatrix::from_column_slice(20, 1, &path);
    let mut normals = path.clone().into_iter();
    process.colour(&mut path, || normals.next().unwrap());
    assert!((DMatrix::from_vec(20, 1, path) - expected).norm() < 1e-12);
}

#[test]
fn a_process_must_be_stationary() {
    assert!(Process::new(&[1.0], 1.0).is_err());
    assert!(Process::new(&[f64::NAN], 1.0).is_err());
    assert!(Process::new(&[0.5], 0.0).is_err());
}

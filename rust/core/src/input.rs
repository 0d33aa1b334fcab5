//! Looks at users' arrays that take one pass here, and several calls in numpy.

use crate::simd::Simd;

/// Labels up to here are looked up in a table, with no hashing.
const LARGEST_CODE: i64 = 1023;

pub fn all_finite(values: &[f64]) -> bool {
    Simd::best().vectorise(
        #[inline(always)]
        || {
            let mut all = true;
            for value in values {
                all &= value.is_finite();
            }
            all
        },
    )
}

/// Turns labels into their numbers among the distinct ones, which it returns in order.
/// Unless all are small codes, it changes nothing and returns `None`.
pub fn number_codes(labels: &mut [i64]) -> Option<Vec<i64>> {
    let bits = labels.iter().fold(0, |bits, label| bits | label);
    if !(0..=LARGEST_CODE).contains(&bits) {
        return None;
    }
    let mut numbers = vec![0; bits as usize + 1];
    labels.iter().for_each(|&label| numbers[label as usize] = 1);
    let distinct: Vec<i64> = (0..=bits).filter(|&label| numbers[label as usize] == 1).collect();
    if distinct.last().is_some_and(|&last| last as usize >= distinct.len()) {
        distinct.iter().zip(0..).for_each(|(&label, number)| numbers[label as usize] = number);
        labels.iter_mut().for_each(|label| *label = numbers[*label as usize]);
    }
    Some(distinct)
}

#[test]
fn any_cell_that_is_not_finite_is_found() {
    for n in 1..70 {
        let mut values = vec![f64::MAX; n];
        assert!(all_finite(&values));
        values[(7 * n / 9).min(n - 1)] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][n % 3];
        assert!(!all_finite(&values));
    }
}

#[test]
fn codes_are_numbered_in_order() {
    let mut labels = [7, 0, 1023, 7];
    assert_eq!(number_codes(&mut labels), Some(vec![0, 7, 1023]));
    assert_eq!(labels, [1, 0, 2, 1]);
    assert_eq!((number_codes(&mut [0, -1]), number_codes(&mut [1024])), (None, None));
}

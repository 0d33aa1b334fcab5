//! Every path against row-by-row loops and against each other, at lengths around each width.

use super::*;
use crate::{
    random::{self, Rng},
    split::{CodeTest, Codes, LevelSet, ROW_BLOCK, Rule, Split, Test},
};

fn lengths() -> impl Iterator<Item = usize> {
    (1..70).chain(120..135).chain(250..262).chain([511, 512, 513, 8191, 8192, 8193, 20_000])
}

fn rows(masks: &Masks, mask: Mask) -> Vec<usize> {
    let mut rows = Vec::new();
    masks.for_each_row(mask, |row| rows.push(row));
    rows
}

fn bytes(rng: &mut Rng, n: usize) -> Vec<u8> {
    (0..n.next_multiple_of(ROW_BLOCK)).map(|_| random::below(rng, 256) as u8).collect()
}

/// More sets than one pass holds, which overlap.
fn random_sets(masks: &mut Masks, rng: &mut Rng) -> Vec<Mask> {
    let split =
        &Split { column: 0, test: CodeTest::UpTo { last: 100, next: 101 }, missing_left: true };
    let mut set = |_| masks.split(Masks::ALL, &Codes::Narrow(bytes(rng, masks.n_rows())), split);
    (0..19).map(|i| set(i).left).collect()
}

#[test]
fn splits_agree_with_a_loop() {
    for (simd, n) in Simd::available().into_iter().flat_map(|s| lengths().map(move |n| (s, n))) {
        let (rng, masks) = (&mut random::stream(1, n as u64), &mut Masks::new(simd, n));
        let parent = random_sets(masks, rng)[0];
        let narrow = bytes(rng, n);
        let set: LevelSet = (0..256).filter(|_| random::uniform(rng) < 0.5).collect();
        let check = |masks: &Masks, halves: Halves, left: &dyn Fn(u8) -> bool| {
            let expected: (Vec<_>, Vec<_>) =
                rows(masks, parent).into_iter().partition(|&row| left(narrow[row]));
            assert_eq!(halves.n_left as usize, expected.0.len());
            assert_eq!((rows(masks, halves.left), rows(masks, halves.right)), expected);
        };
        for codes in
            [Codes::Narrow(narrow.clone()), Codes::Wide(narrow.iter().map(|&c| c.into()).collect())]
        {
            for missing_left in [false, true] {
                let split = |test| Split { column: 0, test, missing_left };
                let halves =
                    masks.split(parent, &codes, &split(CodeTest::UpTo { last: 200, next: 201 }));
                check(masks, halves, &|code| if code == 0 { missing_left } else { code <= 200 });
                for set in [&set, &[70].into_iter().collect()] {
                    let halves = masks.split(parent, &codes, &split(CodeTest::Among(set.clone())));
                    let level = |code: u8| code.checked_sub(1).map(usize::from);
                    check(masks, halves, &|code| {
                        level(code).map_or(missing_left, |l| set.contains(l))
                    });
                }
            }
        }
        let value = |code: u8| if code < 20 { f64::NAN } else { code.into() };
        let values: Vec<f64> = narrow.iter().map(|&code| value(code)).collect();
        for missing_left in [false, true] {
            for test in [Test::AtMost(90.0), Test::Among(set.clone())] {
                let rule = Rule { column: 0, test, missing_left };
                let halves = masks.split_values(parent, &values, &rule);
                check(masks, halves, &|code| rule.goes_left(value(code)));
            }
        }
    }
}

#[test]
fn sets_of_many_levels_agree_with_a_loop() {
    let rng = &mut random::stream(4, 0);
    let sizes = [3, 64, 1023, 1024, 1025, 2048, 6144, 6145];
    for (simd, n_levels) in Simd::available().into_iter().flat_map(|s| sizes.map(|n| (s, n))) {
        // The last levels lie beyond the set.
        let codes: Vec<u32> = (0..(n_levels as u32 + 70).next_multiple_of(256)).collect();
        let set: LevelSet = (0..n_levels)
            .filter(|&l| l % (n_levels - 1) == 0 || random::below(rng, 2) == 0)
            .collect();
        for missing_left in [false, true] {
            let masks = &mut Masks::new(simd, codes.len());
            let split = Split { column: 0, test: CodeTest::Among(set.clone()), missing_left };
            let left = masks.split(Masks::ALL, &Codes::Wide(codes.clone()), &split).left;
            let expected = missing_left.then_some(0).into_iter().chain(set.iter().map(|l| l + 1));
            assert_eq!(rows(masks, left), expected.collect::<Vec<_>>());
        }
    }
}

fn streamed<O: Operation>(simd: Simd, n: usize, apply: fn(f32, f32) -> f32) -> Vec<f64> {
    let (rng, masks) = (&mut random::stream(2, n as u64), &mut Masks::new(simd, n));
    let sets = random_sets(masks, rng);
    let [mut values, weights] = [(); 2].map(|()| {
        let mut column = Blocks::zeros(n).unwrap();
        column.assign((0..n).map(|_| random::uniform(rng)));
        column
    });
    let (by, mut expected) = ([0.5, 1.25, 3.0], values.to_vec());
    for (&mask, by) in sets.iter().zip(by) {
        masks.for_each_row(mask, |row| expected[row] = apply(expected[row], by));
    }
    let mut sums = vec![0.0; sets.len()];
    masks.stream::<O>(&mut values, Some(&weights), (&sets[..3], &by), (&sets, &mut sums));
    assert_eq!(*values, *expected);
    for (&mask, sum) in sets.iter().zip(&sums) {
        let terms =
            rows(masks, mask).into_iter().map(|row| f64::from(expected[row] * weights[row]));
        let exact: f64 = terms.sum();
        assert!((sum - exact).abs() <= 1e-6 * exact, "{sum} against {exact}");
    }
    sums
}

#[test]
fn streams_agree_with_a_loop_and_to_the_bit_with_each_other() {
    for n in lengths() {
        let both = |simd| {
            [streamed::<Add>(simd, n, |a, b| a + b), streamed::<Multiply>(simd, n, |a, b| a * b)]
        };
        let plain = both(Simd::Portable);
        Simd::available().into_iter().for_each(|simd| assert_eq!(both(simd), plain));
    }
}

#[test]
fn double_sums_agree_with_a_loop() {
    for (simd, n) in Simd::available().into_iter().flat_map(|s| lengths().map(move |n| (s, n))) {
        let (rng, masks) = (&mut random::stream(3, n as u64), &mut Masks::new(simd, n));
        let sets = random_sets(masks, rng);
        let terms: Vec<_> = sets.into_iter().map(|mask| (mask, random::normal(rng))).collect();
        let mut out = vec![1.0; n.next_multiple_of(ROW_BLOCK)];
        let mut expected = out.clone();
        terms
            .iter()
            .for_each(|&(mask, value)| masks.for_each_row(mask, |row| expected[row] += value));
        masks.add_to(&mut out, &terms);
        assert_eq!(out, expected);
    }
}

#[test]
fn logarithm_and_exponential_agree_with_the_standard_library() {
    for x in (-70_000..70_000).map(|i| f64::from(i) * 0.009_973) {
        assert!((exp(x) / x.exp() - 1.0).abs() < 1e-12, "exp({x})");
        assert!((ln(x.exp()) - x).abs() < 1e-12, "ln(exp({x}))");
    }
    assert_eq!(exp(f64::NEG_INFINITY), 0.0);
}

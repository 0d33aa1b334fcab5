//! Dividing a set of rows by the values of one column.

use super::{
    Mask, Masks, Simd, dispatch,
    lanes::{Lanes, POWERS},
    masks::Word,
};
use crate::split::{CodeTest, Codes, LevelSet, MISSING, Rule, Split, Test};

/// Two new sets, and the size of the first.
#[derive(Clone, Copy, Debug)]
pub struct Halves {
    pub left: Mask,
    pub right: Mask,
    pub n_left: u32,
}

/// One bit for each byte code: the missing code, then the levels.
fn code_set(LevelSet(words): &LevelSet, missing: bool) -> [u8; 32] {
    let mut carry = u64::from(missing);
    bytemuck::cast([0, 1, 2, 3].map(|i| {
        let word = words.get(i).copied().unwrap_or(0);
        (word << 1 | std::mem::replace(&mut carry, word >> 63)).to_le_bytes()
    }))
}

impl Masks {
    /// Divides `parent` by the codes of the split's column.
    #[inline]
    pub fn split(&mut self, parent: Mask, codes: &Codes, split: &Split) -> Halves {
        let low = u32::from(!split.missing_left);
        match (codes, &split.test) {
            (Codes::Narrow(codes), &CodeTest::UpTo { last, .. }) => {
                let (codes, low, width) = (codes.as_chunks().0, low as u8, (last - low) as u8);
                dispatch!(self.simd, |lanes| {
                    self.divide(
                        parent,
                        codes,
                        #[inline(always)]
                        move |c| lanes.in_range(c, low, width),
                    )
                })
            }
            (Codes::Narrow(codes), CodeTest::Among(levels)) => {
                let (codes, set) = (codes.as_chunks().0, code_set(levels, split.missing_left));
                dispatch!(self.simd, |lanes| {
                    self.divide(
                        parent,
                        codes,
                        #[inline(always)]
                        move |c| lanes.in_set(c, &set),
                    )
                })
            }
            (Codes::Wide(codes), &CodeTest::UpTo { last, .. }) => {
                self.split_by(parent, codes, move |code| code.wrapping_sub(low) <= last - low)
            }
            (Codes::Wide(codes), CodeTest::Among(levels)) if levels.count() == 1 => {
                let (own, missing) = (levels.iter().sum::<usize>() as u32 + 1, split.missing_left);
                self.split_by(parent, codes, move |code| {
                    (code == own) | (missing & (code == MISSING))
                })
            }
            (Codes::Wide(codes), CodeTest::Among(levels)) => {
                #[cfg(target_arch = "x86_64")]
                if let Simd::Avx512(lanes) = self.simd
                    && let Some(pages) = super::x86::pages(&levels.0)
                {
                    return lanes.vectorize(
                        #[inline(always)]
                        || {
                            self.divide(
                                parent,
                                codes.as_chunks().0,
                                #[inline(always)]
                                |codes| {
                                    super::x86::in_pages(lanes, codes, &pages, split.missing_left)
                                },
                            )
                        },
                    );
                }
                // A byte for each code: the missing one, the levels, and any beyond the set.
                let mut left = vec![0; 2 + 64 * levels.0.len()];
                left[0] = u8::from(split.missing_left);
                let bytes = levels.0.iter().flat_map(|word| word.to_le_bytes());
                for (eight, byte) in left[1..].as_chunks_mut().0.iter_mut().zip(bytes) {
                    *eight = (u64::from_le_bytes([byte; 8]) & POWERS).to_le_bytes();
                }
                let (left, last) = (left.as_slice(), left.len() - 1);
                self.split_by(parent, codes, move |code| left[last.min(code as usize)] != 0)
            }
        }
    }

    /// Divides `parent` by raw values, which are padded like codes.
    pub fn split_values(&mut self, parent: Mask, values: &[f64], rule: &Rule) -> Halves {
        match (&rule.test, rule.missing_left) {
            (&Test::AtMost(top), true) => {
                self.split_by(parent, values, move |v| v.is_nan() | (v <= top))
            }
            (&Test::AtMost(top), false) => self.split_by(parent, values, move |v| v <= top),
            (Test::Among(_), _) => self.split_by(parent, values, |v| rule.goes_left(v)),
        }
    }

    fn split_by<T: Copy>(
        &mut self,
        parent: Mask,
        values: &[T],
        left: impl Fn(T) -> bool,
    ) -> Halves {
        dispatch!(self.simd, |lanes| {
            self.divide(
                parent,
                values.as_chunks().0,
                #[inline(always)]
                move |values| {
                    let mut stays = [0; 64];
                    stays
                        .iter_mut()
                        .zip(values)
                        .for_each(|(stays, &v)| *stays = u8::from(!left(v)));
                    lanes.in_range(&stays, 0, 0)
                },
            )
        })
    }

    #[inline(always)]
    fn divide<T>(
        &mut self,
        parent: Mask,
        values: &[[T; 64]],
        test: impl Fn(&[T; 64]) -> u64,
    ) -> Halves {
        let (left, right) = (self.take(), self.take());
        let ranges = [self.range(parent), self.range(left), self.range(right)];
        let [parents, lefts, rights] =
            self.bits.get_disjoint_mut(ranges).expect("new sets are apart");
        let mut n_left = 0;
        let blocks =
            values.as_chunks::<4>().0.iter().zip(parents).zip(lefts.iter_mut().zip(rights));
        for ((values, parent), (left, right)) in blocks {
            let [parent, left, right] =
                [parent, left, right].map(bytemuck::cast_mut::<_, [Word; 4]>);
            for i in 0..4 {
                let (rows, chosen) = (u64::from_le_bytes(parent[i]), test(&values[i]));
                (left[i], right[i]) =
                    ((rows & chosen).to_le_bytes(), (rows & !chosen).to_le_bytes());
                n_left += (rows & chosen).count_ones();
            }
        }
        Halves { left, right, n_left }
    }
}

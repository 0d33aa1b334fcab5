//! Dividing a set of rows by the values of one column.

use super::{Mask, Masks, Simd, dispatch, lanes::Lanes, masks::Word};
use crate::{
    data::Codes,
    tree::{LevelSet, Rule, Test},
};

/// The codes that go left.
#[derive(Clone, Copy, Debug)]
pub enum Selector<'a> {
    /// From `low` to `high`, both included.
    Range {
        low: u32,
        high: u32,
    },
    Set(&'a LevelSet),
}

/// Two new sets, and the size of the first.
#[derive(Clone, Copy, Debug)]
pub struct Halves {
    pub left: Mask,
    pub right: Mask,
    pub n_left: u32,
}

impl Masks {
    /// Divides `parent` by a column's codes.
    pub fn split(&mut self, parent: Mask, codes: &Codes, selector: Selector) -> Halves {
        match (codes, selector) {
            (Codes::Narrow(codes), Selector::Range { low, high }) => {
                let (codes, low, width) = (codes.as_chunks().0, low as u8, (high - low) as u8);
                dispatch!(self.simd, |lanes| {
                    self.divide(
                        parent,
                        codes,
                        #[inline(always)]
                        |c| lanes.in_range(c, low, width),
                    )
                })
            }
            (Codes::Narrow(codes), Selector::Set(LevelSet(words))) => {
                let word = |i: usize| words.get(i).map_or([0; 8], |word| word.to_le_bytes());
                let (codes, set) = (codes.as_chunks().0, bytemuck::cast([0, 1, 2, 3].map(word)));
                dispatch!(self.simd, |lanes| {
                    self.divide(
                        parent,
                        codes,
                        #[inline(always)]
                        |c| lanes.in_set(c, &set),
                    )
                })
            }
            (Codes::Wide(codes), Selector::Range { low, high }) => {
                self.split_by(parent, codes, |code| code.wrapping_sub(low) <= high - low)
            }
            (Codes::Wide(codes), Selector::Set(set)) => {
                self.split_by(parent, codes, |code| set.contains(code as usize))
            }
        }
    }

    /// Divides `parent` by raw values, which are padded like codes.
    pub fn split_values(&mut self, parent: Mask, values: &[f64], rule: &Rule) -> Halves {
        match (&rule.test, rule.missing_left) {
            (&Test::AtMost(top), true) => {
                self.split_by(parent, values, |v| v.is_nan() | (v <= top))
            }
            (&Test::AtMost(top), false) => self.split_by(parent, values, |v| v <= top),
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
                |values| {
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

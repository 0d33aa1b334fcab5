//! The question that a split asks of a row.

use smallvec::SmallVec;

/// A set of small numbers, one bit each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LevelSet(pub SmallVec<[u64; 2]>);

impl LevelSet {
    #[inline]
    pub fn contains(&self, level: usize) -> bool {
        self.0.get(level / 64).is_some_and(|word| word >> (level % 64) & 1 == 1)
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn insert(&mut self, level: usize) {
        if self.0.len() <= level / 64 {
            self.0.resize(level / 64 + 1, 0);
        }
        self.0[level / 64] |= 1 << (level % 64);
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        let bits = |word| {
            std::iter::successors(Some(word), |&rest: &u64| Some(rest & rest.wrapping_sub(1)))
                .take_while(|&rest| rest != 0)
        };
        let words = self.0.iter().enumerate();
        words.flat_map(move |(index, &word)| {
            bits(word).map(move |rest| 64 * index + rest.trailing_zeros() as usize)
        })
    }
}

impl FromIterator<usize> for LevelSet {
    fn from_iter<I: IntoIterator<Item = usize>>(levels: I) -> Self {
        let mut set = Self::default();
        levels.into_iter().for_each(|level| set.insert(level));
        set
    }
}

/// Which observed values go left.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    AtMost(f64),
    Among(LevelSet),
}

/// A split on raw values. `AtMost(-inf)` with `missing_left` asks only whether a value is missing.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub column: u32,
    pub test: Test,
    pub missing_left: bool,
}

impl Rule {
    #[inline]
    pub fn goes_left(&self, value: f64) -> bool {
        if value.is_nan() {
            return self.missing_left;
        }
        match &self.test {
            Test::AtMost(threshold) => value <= *threshold,
            Test::Among(levels) => levels.contains(value as usize),
        }
    }
}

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
        let occupied = (0..self.0.len()).filter(|&word| self.0[word] != 0);
        occupied.flat_map(|word| 64 * word..64 * word + 64).filter(|&level| self.contains(level))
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

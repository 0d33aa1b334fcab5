//! How many rows go left at each split of some trees.
//!
//! Rows go a block at a time, as bits. Each distinct rule is answered once for the block, and a
//! split is then the intersection of its answer with the rows of its node.

use std::collections::BTreeMap;

use super::thresholds::Thresholds;
use crate::{
    Result,
    data::Strided,
    run::Control,
    simd::{Masks, Simd},
    sort::{Item, Sorter},
    split::{CodeTest, Codes, LevelSet, MISSING, Rule, Split, Test},
    tree::Node,
};

const WORDS: usize = 32;
const BLOCK: usize = 64 * WORDS;
/// The answer that holds no row.
const NONE: usize = 0;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Rows([u64; WORDS]);

const NO_ROWS: Rows = Rows([0; WORDS]);

/// The rows of one column's rules on thresholds.
struct Ordered {
    thresholds: Thresholds,
    /// Its answers: the missing rows, those at most each threshold, and those above all.
    first: usize,
}

/// One column's rules on levels, and where each one's answer goes.
#[derive(Default)]
struct Unordered {
    /// Levels from this one on are in no set, and share a code.
    n_levels: usize,
    splits: Vec<(Split, usize)>,
}

/// A split of the rows in the slot `from`, whose two sides go to the slots from `to`.
struct Fork {
    from: usize,
    to: usize,
    /// Rows go left if they are in either answer.
    answers: [usize; 2],
}

#[derive(Default)]
struct Plan {
    ordered: BTreeMap<u32, Ordered>,
    unordered: BTreeMap<u32, Unordered>,
    n_answers: usize,
    forks: Vec<Fork>,
}

impl Plan {
    fn new(
        shapes: &[&[Node]],
        n_columns: usize,
        varied: [u32; 2],
        control: &Control,
    ) -> Result<Self> {
        let mut asked = vec![Vec::new(); n_columns];
        for node in shapes.iter().copied().flatten() {
            if let Node::Split { rule: Rule { column, test: Test::AtMost(top), .. }, .. } = node
                && !varied.contains(column)
            {
                asked[*column as usize].push(*top);
            }
        }
        let mut sorter = Sorter::default();
        let mut plan = Self { n_answers: NONE + 1, ..Self::default() };
        for (column, tops) in (0..).zip(asked).filter(|(_, tops)| !tops.is_empty()) {
            let sorted = sorter.sort(&tops, control)?.iter().map(Item::value).collect();
            let (thresholds, first) = (Thresholds::new(sorted), plan.n_answers);
            plan.n_answers += thresholds.count + 2;
            plan.ordered.insert(column, Ordered { thresholds, first });
        }
        let mut pending = Vec::new();
        for node in shapes.iter().copied().flatten() {
            // A node's slot, and the first slot that nothing above it uses.
            let (from, to) = pending.pop().unwrap_or((0, 1));
            let Node::Split { rule, .. } = node else { continue };
            if varied.contains(&rule.column) {
                pending.extend([(from, to); 2]);
            } else {
                let answers = plan.ask(rule);
                plan.forks.push(Fork { from, to, answers });
                pending.extend([(to + 1, to + 2), (to, to + 2)]);
            }
        }
        Ok(plan)
    }

    fn ask(&mut self, rule: &Rule) -> [usize; 2] {
        match &rule.test {
            &Test::AtMost(top) => {
                let Ordered { thresholds, first } = &self.ordered[&rule.column];
                let missing = if rule.missing_left { *first } else { NONE };
                [first + thresholds.code(top) as usize, missing]
            }
            Test::Among(levels) => {
                let answer = self.n_answers;
                self.n_answers += 1;
                self.unordered.entry(rule.column).or_default().push(rule, levels, answer);
                [answer, NONE]
            }
        }
    }
}

impl Ordered {
    /// Each row joins the answer of the least threshold that admits it, and then all later ones.
    #[inline(always)]
    fn answer(&self, values: &[f64], answers: &mut [Rows]) {
        let answers = &mut answers[self.first..][..self.thresholds.count + 2];
        answers.fill(NO_ROWS);
        for (word, values) in (0..WORDS).zip(values.chunks(64)) {
            let mut codes = [MISSING; 64];
            self.thresholds.code_all(values, &mut codes);
            for (bit, &code) in codes.iter().enumerate() {
                answers[code as usize].0[word] |= 1 << bit;
            }
        }
        let mut so_far = NO_ROWS;
        for answer in &mut answers[1..] {
            (0..WORDS).for_each(|word| so_far.0[word] |= answer.0[word]);
            *answer = so_far;
        }
    }
}

impl Unordered {
    fn push(&mut self, rule: &Rule, levels: &LevelSet, answer: usize) {
        self.n_levels = self.n_levels.max(64 * levels.0.len());
        let test = CodeTest::Among(levels.clone());
        self.splits
            .push((Split { column: rule.column, test, missing_left: rule.missing_left }, answer));
    }

    fn answer(&self, values: &[f64], answers: &mut [Rows]) -> Result<()> {
        let mut codes = Codes::missing(values.len(), self.n_levels + 1)?;
        let code = |value: f64| match value.is_nan() {
            true => MISSING,
            false => (value as u32).min(self.n_levels as u32) + 1,
        };
        codes.set(values.iter().copied().map(code).enumerate());
        let mut masks = Masks::new(Simd::best(), values.len());
        for (split, answer) in &self.splits {
            let halves = masks.split(Masks::ALL, &codes, split);
            let words = answers[*answer].0.iter_mut().zip(masks.words(halves.left));
            words.for_each(|(word, bytes)| *word = u64::from_le_bytes(*bytes));
            [halves.left, halves.right].into_iter().for_each(|half| masks.release(half));
        }
        Ok(())
    }
}

/// For each split of `shapes` in order, the rows that reach it and go left. Splits on the `varied`
/// columns have no count, and send their rows both ways.
pub(super) fn lefts(
    shapes: &[&[Node]],
    table: Strided,
    varied: [u32; 2],
    control: &Control,
) -> Result<Vec<u32>> {
    let plan = Plan::new(shapes, table.n_columns(), varied, control)?;
    let n_slots = plan.forks.iter().map(|fork| fork.to + 2).max().unwrap_or(1);
    let (mut answers, mut slots) = (vec![NO_ROWS; plan.n_answers], vec![NO_ROWS; n_slots]);
    let (mut counts, mut values) = (vec![0; plan.forks.len()], Vec::new());
    for first in (0..table.n_rows()).step_by(BLOCK) {
        control.check()?;
        let rows = first..table.n_rows().min(first + BLOCK);
        for (&column, ordered) in &plan.ordered {
            values.clear();
            table.read(rows.clone(), column as usize, &mut values);
            Simd::best().vectorise(
                #[inline(always)]
                || ordered.answer(&values, &mut answers),
            );
        }
        for (&column, unordered) in &plan.unordered {
            values.clear();
            table.read(rows.clone(), column as usize, &mut values);
            unordered.answer(&values, &mut answers)?;
        }
        let n_bits = |word: usize| rows.len().saturating_sub(64 * word).min(64);
        slots[0] = Rows(std::array::from_fn(|word| ((1_u128 << n_bits(word)) - 1) as u64));
        Simd::best().vectorise(
            #[inline(always)]
            || divide(&plan.forks, &answers, &mut slots, &mut counts),
        );
    }
    Ok(counts)
}

#[inline(always)]
fn divide(forks: &[Fork], answers: &[Rows], slots: &mut [Rows], counts: &mut [u32]) {
    for (fork, count) in forks.iter().zip(counts) {
        let (above, below) = slots.split_at_mut(fork.to);
        let [left, right, ..] = below else { continue };
        let [first, second] = [&answers[fork.answers[0]], &answers[fork.answers[1]]];
        *count += intersect(&above[fork.from], first, second, left, right);
    }
}

#[inline(always)]
fn intersect(rows: &Rows, first: &Rows, second: &Rows, left: &mut Rows, right: &mut Rows) -> u32 {
    let mut count = 0;
    for word in 0..WORDS {
        let chosen = rows.0[word] & (first.0[word] | second.0[word]);
        (left.0[word], right.0[word]) = (chosen, rows.0[word] ^ chosen);
        count += u64::from(chosen.count_ones());
    }
    count as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        data::Table,
        random::{below, stream},
        tree::Ensemble,
    };

    /// The plain twin: counts the subtree at `position`, and returns where it ends.
    fn count(nodes: &[Node], position: usize, rows: &[[f64; 3]], counts: &mut Vec<u32>) -> usize {
        let Node::Split { rule, .. } = &nodes[position] else { return position + 1 };
        let (mut left, mut right) = (rows.to_vec(), rows.to_vec());
        if rule.column != 1 {
            (left, right) = rows.iter().partition(|row| rule.goes_left(row[rule.column as usize]));
            counts.push(left.len() as u32);
        }
        let middle = count(nodes, position + 1, &left, counts);
        count(nodes, middle, &right, counts)
    }

    #[test]
    fn counts_are_those_of_sending_each_row_down() {
        let (rng, mut trees) = (&mut stream(0, 0), Ensemble::new(3, 20, 1).unwrap());
        for _ in 0..20 {
            let node = |position: usize| {
                let test = match below(rng, 10) {
                    0..2 => Test::Among((0..300).filter(|_| below(rng, 2) == 0).collect()),
                    2 => Test::AtMost(f64::NEG_INFINITY),
                    _ => Test::AtMost(below(rng, 400) as f64),
                };
                let (column, missing_left) = (below(rng, 3) as u32, below(rng, 2) == 0);
                (position < 40 && below(rng, 5) < 3).then_some(Rule { column, test, missing_left })
            };
            trees.push_shape((0..).map(node)).unwrap();
        }
        let shapes: Vec<_> = (0..20).map(|shape| trees.shape(shape)).collect();
        for n_rows in [1, 63, 64, 65, BLOCK - 1, BLOCK, 2 * BLOCK + 70] {
            let mut cell = |()| if below(rng, 9) == 0 { f64::NAN } else { below(rng, 420) as f64 };
            let rows: Vec<_> = (0..n_rows).map(|_| [(); 3].map(&mut cell)).collect();
            let table = Strided::from(Table::new(rows.as_flattened(), 3, n_rows).unwrap());
            let mut expected = Vec::new();
            shapes.iter().for_each(|nodes| _ = count(nodes, 0, &rows, &mut expected));
            let found = lefts(&shapes, table.transposed(), [1, u32::MAX], &Control::new(1));
            assert_eq!(found.unwrap(), expected);
        }
    }
}

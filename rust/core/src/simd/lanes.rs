//! The few operations that an instruction set supplies, and their plain twins.

use std::array::from_fn;

use bytemuck::Pod;

use super::masks::Word;

/// Operations on runs of 64 rows, whose bits are one [`Word`].
pub trait Lanes: Copy {
    /// How many [`Self::F64`] a kernel keeps in registers: 4 or 16.
    const F64_HELD: usize;
    /// A value for each row of a run.
    type Run: Pod;
    /// Thirty-two running sums.
    type Sums: Pod;
    /// Eight doubles.
    type F64: Pod;

    fn multiply(self, run: &mut Self::Run, by: &Self::Run);
    fn add_where(self, bits: &Word, run: &mut Self::Run, by: f32);
    fn multiply_where(self, bits: &Word, run: &mut Self::Run, by: f32);
    /// To sum `i`, adds rows `i` and `i + 32` in turn, where they are chosen.
    fn sum_where(self, bits: &Word, run: &Self::Run, sums: &mut Self::Sums);
    /// Adds the upper half to the lower until one sum is left.
    fn total(self, sums: Self::Sums) -> f32;
    fn add_where_f64(self, bits: u8, a: Self::F64, b: f64) -> Self::F64;
    /// The bits of the codes from `low` to `low + width`.
    fn in_range(self, codes: &[u8; 64], low: u8, width: u8) -> u64;
    /// The bits of the codes whose own bit is set in `set`.
    fn in_set(self, codes: &[u8; 64], set: &[u8; 32]) -> u64;
}

/// Byte `i` holds bit `i`.
pub(super) const POWERS: u64 = 0x8040_2010_0804_0201;

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Expanded(pub [u32; 8]);

/// For each byte, eight lanes that are all ones where its bit is set.
pub(super) static EXPANDED: [Expanded; 256] = {
    let mut table = [Expanded([0; 8]); 256];
    let mut cell = 0;
    while cell < 256 * 8 {
        let (byte, lane) = (cell / 8, cell % 8);
        table[byte].0[lane] = ((byte >> lane & 1) as u32).wrapping_neg();
        cell += 1;
    }
    table
};

#[derive(Clone, Copy)]
pub struct Portable;

/// Gathers 64 bytes, each 0 or 1, into bits.
#[inline(always)]
fn pack(flags: [u8; 64]) -> u64 {
    let byte = |eight| (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    u64::from_le_bytes(bytemuck::cast::<_, [[u8; 8]; 8]>(flags).map(byte))
}

/// `value` in the lanes whose bit is set, and `other` elsewhere.
#[inline(always)]
fn choose(bits: u8, value: [f32; 8], other: f32) -> [f32; 8] {
    let (set, mut chosen) = (&EXPANDED[usize::from(bits)].0, value);
    for (lane, set) in chosen.iter_mut().zip(set) {
        *lane = f32::from_bits(lane.to_bits() & set | other.to_bits() & !set);
    }
    chosen
}

#[inline(always)]
fn add(mut a: [f32; 8], b: [f32; 8]) -> [f32; 8] {
    a.iter_mut().zip(b).for_each(|(a, b)| *a += b);
    a
}

impl Lanes for Portable {
    const F64_HELD: usize = 4;
    type Run = [[f32; 8]; 8];
    type Sums = [[f32; 8]; 4];
    type F64 = [f64; 8];

    #[inline(always)]
    fn multiply(self, run: &mut Self::Run, by: &Self::Run) {
        run.as_flattened_mut().iter_mut().zip(by.as_flattened()).for_each(|(row, by)| *row *= by);
    }

    #[inline(always)]
    fn add_where(self, bits: &Word, run: &mut Self::Run, by: f32) {
        for (rows, &bits) in run.iter_mut().zip(bits) {
            *rows = add(*rows, choose(bits, [by; 8], 0.0));
        }
    }

    #[inline(always)]
    fn multiply_where(self, bits: &Word, run: &mut Self::Run, by: f32) {
        for (rows, &bits) in run.iter_mut().zip(bits) {
            rows.iter_mut().zip(choose(bits, [by; 8], 1.0)).for_each(|(row, by)| *row *= by);
        }
    }

    #[inline(always)]
    fn sum_where(self, bits: &Word, run: &Self::Run, sums: &mut Self::Sums) {
        for (i, (&rows, &bits)) in run.iter().zip(bits).enumerate() {
            sums[i % 4] = add(sums[i % 4], choose(bits, rows, 0.0));
        }
    }

    #[inline(always)]
    fn total(self, [a, b, c, d]: Self::Sums) -> f32 {
        let eight = add(add(a, c), add(b, d));
        let four: [f32; 4] = from_fn(|i| eight[i] + eight[i + 4]);
        (four[0] + four[2]) + (four[1] + four[3])
    }

    #[inline(always)]
    fn add_where_f64(self, bits: u8, a: Self::F64, b: f64) -> Self::F64 {
        let set = &EXPANDED[usize::from(bits)].0;
        from_fn(|i| a[i] + f64::from_bits(b.to_bits() & i64::from(set[i] as i32) as u64))
    }

    #[inline(always)]
    fn in_range(self, codes: &[u8; 64], low: u8, width: u8) -> u64 {
        pack(from_fn(|i| u8::from(codes[i].wrapping_sub(low) <= width)))
    }

    #[inline(always)]
    fn in_set(self, codes: &[u8; 64], set: &[u8; 32]) -> u64 {
        pack(from_fn(|i| set[usize::from(codes[i] / 8)] >> (codes[i] % 8) & 1))
    }
}

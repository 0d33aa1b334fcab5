//! The few operations that an instruction set supplies, and their plain twins.

use std::array::from_fn;

use bytemuck::Pod;

/// Operations on vectors. `bits` has one bit for each lane, first lane lowest.
pub trait Lanes: Copy {
    /// The lanes of [`Self::F32`]: 8 or 16.
    const WIDTH: usize;
    /// How many vectors a kernel keeps in registers: 8 or 16.
    const HELD: usize;
    type F32: Pod;
    /// Eight lanes.
    type F64: Pod;

    fn splat(self, value: f32) -> Self::F32;
    fn multiply(self, a: Self::F32, b: Self::F32) -> Self::F32;
    /// `a + b` where the bit is set, and `a` elsewhere.
    fn add_where(self, bits: &[u8], a: Self::F32, b: Self::F32) -> Self::F32;
    /// `a * b` where the bit is set, and `a` elsewhere.
    fn multiply_where(self, bits: &[u8], a: Self::F32, b: Self::F32) -> Self::F32;
    fn add_where_f64(self, bits: u8, a: Self::F64, b: f64) -> Self::F64;
    /// Adds the upper half to the lower until one lane is left.
    fn total(self, values: &[f32; 32]) -> f32;
    /// The bits of the codes from `low` to `low + width`.
    fn in_range(self, codes: &[u8; 64], low: u8, width: u8) -> u64;
    /// The bits of the codes whose own bit is set in `set`.
    fn in_set(self, codes: &[u8; 64], set: &[u8; 32]) -> u64;
}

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

impl Lanes for Portable {
    const WIDTH: usize = 8;
    const HELD: usize = 8;
    type F32 = [f32; 8];
    type F64 = [f64; 8];

    #[inline(always)]
    fn splat(self, value: f32) -> Self::F32 {
        [value; 8]
    }

    #[inline(always)]
    fn multiply(self, a: Self::F32, b: Self::F32) -> Self::F32 {
        from_fn(|i| a[i] * b[i])
    }

    #[inline(always)]
    fn add_where(self, bits: &[u8], a: Self::F32, b: Self::F32) -> Self::F32 {
        let set = &EXPANDED[usize::from(bits[0])].0;
        from_fn(|i| a[i] + f32::from_bits(b[i].to_bits() & set[i]))
    }

    #[inline(always)]
    fn multiply_where(self, bits: &[u8], a: Self::F32, b: Self::F32) -> Self::F32 {
        let set = &EXPANDED[usize::from(bits[0])].0;
        from_fn(|i| a[i] * f32::from_bits(b[i].to_bits() & set[i] | 1_f32.to_bits() & !set[i]))
    }

    #[inline(always)]
    fn add_where_f64(self, bits: u8, a: Self::F64, b: f64) -> Self::F64 {
        let set = &EXPANDED[usize::from(bits)].0;
        from_fn(|i| a[i] + f64::from_bits(b.to_bits() & i64::from(set[i] as i32) as u64))
    }

    #[inline(always)]
    fn total(self, values: &[f32; 32]) -> f32 {
        let a: [f32; 16] = from_fn(|i| values[i] + values[i + 16]);
        let b: [f32; 8] = from_fn(|i| a[i] + a[i + 8]);
        let c: [f32; 4] = from_fn(|i| b[i] + b[i + 4]);
        (c[0] + c[2]) + (c[1] + c[3])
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

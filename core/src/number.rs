use core::ops::{Add, Div, Mul, Sub};

/// A whole number in a safety rule, where constants have the type `C`. The rules run on plain
/// integers, and `quorate prove` runs the same code on symbolic ones.
pub trait Number<C = u32>:
    Copy
    + Ord
    + PartialOrd<C>
    + Add<C, Output = Self>
    + Sub<C, Output = Self>
    + Mul<C, Output = Self>
    + Div<C, Output = Self>
{
}

impl Number for u32 {}
impl Number<u64> for u64 {}
impl Number<u128> for u128 {}
impl Number<usize> for usize {}

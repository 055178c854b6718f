//! A set of small numbers. Boxes are tested into it with no branch, which a processor could not predict.

/// As an iterator, it gives its numbers in ascending order.
#[derive(Clone, Copy)]
pub struct Bits(u64);

impl Bits {
    /// The numbers below `count`, which is at most 64, that pass a `test`.
    #[inline]
    pub fn of(count: usize, test: impl Fn(usize) -> bool) -> Self {
        Self((0..count).fold(0, |bits, number| bits | u64::from(test(number)) << number))
    }

    #[inline]
    pub fn among(self, test: impl Fn(usize) -> bool) -> Self {
        Self(self.fold(0, |bits, number| bits | u64::from(test(number)) << number))
    }
}

impl Iterator for Bits {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let number = (self.0 != 0).then_some(self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        number
    }
}

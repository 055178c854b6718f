//! A set of small numbers. Boxes are tested into it with no branch, which a processor could not predict.

/// As an iterator, it gives its numbers in ascending order.
#[derive(Clone, Copy)]
pub struct Bits(pub u64);

impl Bits {
    /// The places of those `verdicts` that are true. There are at most 64.
    #[inline]
    pub fn of(verdicts: impl DoubleEndedIterator<Item = bool>) -> Self {
        Self(verdicts.rev().fold(0, |bits, verdict| 2 * bits + u64::from(verdict)))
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

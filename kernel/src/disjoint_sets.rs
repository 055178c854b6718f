//! A union-find, with path halving.

/// Sets of the numbers below some count. Each set is known by one of its numbers, its root.
#[derive(Default)]
pub struct DisjointSets {
    parents: Vec<u32>,
}

impl DisjointSets {
    /// Each number is alone.
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect() }
    }

    /// How many numbers there are.
    pub fn count(&self) -> usize {
        self.parents.len()
    }

    /// Adds the next number, alone.
    pub fn push(&mut self) {
        self.parents.push(self.parents.len() as u32);
    }

    pub fn is_root(&self, number: u32) -> bool {
        self.parents[number as usize] == number
    }

    #[inline]
    pub fn root(&mut self, mut number: u32) -> u32 {
        while !self.is_root(number) {
            let grandparent = self.parents[self.parents[number as usize] as usize];
            self.parents[number as usize] = grandparent;
            number = grandparent;
        }
        number
    }

    /// Makes one set of those of two numbers, under the lesser of their roots.
    #[inline]
    pub fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.root(a), self.root(b));
        self.attach(a.max(b), a.min(b));
    }

    /// Puts the set of one `root` under that of a `taker`.
    #[inline]
    pub fn attach(&mut self, root: u32, taker: u32) {
        self.parents[root as usize] = taker;
    }
}

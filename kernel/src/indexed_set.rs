//! Several indexed shapes, of which only those near a place are wanted at a time.

use super::{BoxTree, Indexed, Rect};

/// Up to this many, a scan beats a tree.
const FEW: usize = 16;

pub struct IndexedSet<'a> {
    pub all: &'a [&'a Indexed<'a>],
    tree: Option<BoxTree>,
}

impl<'a> IndexedSet<'a> {
    pub fn new(all: &'a [&'a Indexed<'a>]) -> Self {
        Self { all, tree: (all.len() > FEW).then(|| BoxTree::new(all.iter().map(|shape| *shape.bounds()).zip(0..))) }
    }

    /// Calls `found` for those whose box meets `near`, until it returns true.
    pub fn any(&self, near: &Rect, mut found: impl FnMut(&'a Indexed<'a>) -> bool) -> bool {
        match &self.tree {
            Some(tree) => tree.any(near, |at| found(self.all[at])),
            None => self.all.iter().any(|shape| shape.bounds().meets(near) && found(shape)),
        }
    }

    /// Those whose box meets `near`, in their order.
    pub fn near(&self, near: &Rect) -> Vec<&'a Indexed<'a>> {
        match &self.tree {
            Some(tree) => tree.near(near).into_iter().map(|at| self.all[at]).collect(),
            None => self.all.iter().copied().filter(|shape| shape.bounds().meets(near)).collect(),
        }
    }
}

//! The edges that have land on one side only.

use super::linework::Label;
use crate::Xy;

/// An edge with empty land on its left, and its owner's on its right.
#[derive(Clone, Copy)]
pub struct BoundaryEdge {
    pub from: Xy,
    pub to: Xy,
    pub owner: Label,
}

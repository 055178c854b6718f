//! The edges that have land on one side only.

use super::linework::Label;
use crate::geom::Xy;

/// An edge with empty land on its left, and its owner's on its right.
#[derive(Clone, Copy)]
pub struct Border {
    pub from: Xy,
    pub to: Xy,
    pub owner: Label,
}

//! What the indexes of a linework hand out.

use super::linework::{EdgeId, VertexId};
use crate::{Rect, Xy};

/// A live edge, as the search has it at hand.
#[derive(Clone, Copy)]
pub struct NearEdge {
    pub id: EdgeId,
    pub ends: [VertexId; 2],
    pub points: [Xy; 2],
    pub bounds: Rect,
}

//! Shapes whose edges may be indexed only when a cut needs that. Most cuts of two short rings do not.

use super::small_rings::is_short_ring;
use crate::parallel::Lazy;
use crate::{Indexed, Rect, Shape, winding};

/// A valid shape that is ready to be cut, or to cut.
pub trait Prepared {
    fn shape(&self) -> &Shape;

    fn bounds(&self) -> &Rect;

    fn indexed(&self) -> &Indexed<'_>;

    /// Whether its first ring runs counter-clockwise.
    fn turns_left(&self) -> bool;
}

impl Prepared for Indexed<'_> {
    #[inline]
    fn shape(&self) -> &Shape {
        &self.shape
    }

    #[inline]
    fn bounds(&self) -> &Rect {
        Indexed::bounds(self)
    }

    #[inline]
    fn indexed(&self) -> &Indexed<'_> {
        self
    }

    #[inline]
    fn turns_left(&self) -> bool {
        self.is_counter_clockwise(0)
    }
}

/// A valid polygon of one short ring, which costs no more to make than a copy.
#[derive(Clone)]
pub struct ShortRing {
    shape: Shape,
    bounds: Rect,
    index: Lazy<std::sync::Arc<Indexed<'static>>>,
}

impl ShortRing {
    #[inline]
    pub fn new(shape: Shape, bounds: Rect) -> Self {
        debug_assert!(is_short_ring(&shape));
        Self { shape, bounds, index: Lazy::default() }
    }

    pub fn index(&self) -> &Indexed<'static> {
        self.index.get(|| Indexed::owning(self.shape.clone()).into())
    }
}

impl Prepared for ShortRing {
    #[inline]
    fn shape(&self) -> &Shape {
        &self.shape
    }

    #[inline]
    fn bounds(&self) -> &Rect {
        &self.bounds
    }

    fn indexed(&self) -> &Indexed<'_> {
        self.index()
    }

    #[inline]
    fn turns_left(&self) -> bool {
        winding::turns_left_within(&self.shape.xy, &self.bounds)
    }
}

//! A feature of an indexed layer, as a search gives it.

use std::ops::Deref;
use std::sync::Arc;

use ogrcut_kernel::clip::prepared::{Prepared, ShortRing};
use ogrcut_kernel::{Indexed, Rect, Shape};

/// A feature's valid shape, indexed. It is empty if the feature is not used.
#[derive(Clone)]
pub enum Polygons<'a> {
    InMemory(&'a Indexed<'static>),
    Fetched(Arc<Indexed<'static>>),
    /// A copy for one cut, which is indexed only if that needs it.
    Ring(Box<ShortRing>),
}

impl Deref for Polygons<'_> {
    type Target = Indexed<'static>;

    #[inline]
    fn deref(&self) -> &Indexed<'static> {
        match self {
            Self::InMemory(index) => index,
            Self::Fetched(index) => index,
            Self::Ring(ring) => ring.index(),
        }
    }
}

impl Prepared for Polygons<'_> {
    #[inline]
    fn shape(&self) -> &Shape {
        if let Self::Ring(ring) = self { ring.shape() } else { &self.deref().shape }
    }

    #[inline]
    fn bounds(&self) -> &Rect {
        if let Self::Ring(ring) = self { ring.bounds() } else { self.deref().bounds() }
    }

    #[inline]
    fn indexed(&self) -> &Indexed<'_> {
        self
    }

    #[inline]
    fn turns_left(&self) -> bool {
        if let Self::Ring(ring) = self { ring.turns_left() } else { self.is_counter_clockwise(0) }
    }
}

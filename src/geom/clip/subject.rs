//! One input feature, set against overlay features.

use std::cell::OnceCell;

use super::{Keep, overlay};
use crate::geom::heights::Heights;
use crate::geom::relate::{Relation, relate};
use crate::geom::{Fault, Form, Indexed, Kind, Rect, Shape};

/// From this many vertices, a feature is worth an index of its own.
const LARGE: usize = 4096;

/// A valid feature. A large one that meets small overlay features changes places with them: it is indexed and
/// windowed, so that each costs what its own surroundings cost and not the whole feature.
pub struct Subject<'a> {
    pub shape: &'a Shape,
    pub bounds: Rect,
    index: OnceCell<Box<(Indexed<'a>, Option<Heights<'a>>)>>,
}

impl<'a> Subject<'a> {
    #[inline]
    pub fn new(shape: &'a Shape) -> Self {
        Self { shape, bounds: shape.bounds(), index: OnceCell::new() }
    }

    #[inline]
    fn dwarfs(&self, overlay: &Indexed) -> Option<&(Indexed<'a>, Option<Heights<'a>>)> {
        let ours = self.shape.xy.len();
        let theirs = overlay.shape.xy.len();
        let dwarfs = ours >= LARGE
            && ours >= 8 * theirs
            && theirs > 0
            && self.shape.form != Form::Collection
            && self.shape.kind(0) == Kind::Polygon;
        dwarfs.then(|| &**self.index.get_or_init(|| Box::new((Indexed::of(self.shape), Heights::of(self.shape)))))
    }

    #[inline]
    pub fn relate(&self, overlay: &Indexed) -> Relation {
        let Some((index, _)) = self.dwarfs(overlay) else { return relate(self.shape, &self.bounds, overlay) };
        match overlay.shape.bounds() {
            theirs if theirs.covers(&self.bounds) => relate(self.shape, &self.bounds, overlay),
            theirs => match relate(&overlay.shape, &theirs, index) {
                Relation::Inside => Relation::Overlaps,
                relation => relation,
            },
        }
    }

    pub fn clip(&self, overlay: &Indexed) -> Result<Shape, Fault> {
        let Some((index, heights)) = self.dwarfs(overlay) else {
            return overlay::clip(self.shape, &[overlay], Keep::Inside);
        };
        let is_inside = relate(&overlay.shape, &overlay.shape.bounds(), index) == Relation::Inside;
        let mut pieces = if is_inside {
            overlay.shape.polygons()
        } else {
            overlay::clip_polygons(&overlay.shape, &[index], Keep::Inside)?
        };
        pieces.orient(index.is_counter_clockwise(0));
        if let Some(heights) = heights {
            heights.apply(&mut pieces);
        }
        Ok(pieces)
    }

    /// A box around all that the feature can have in common with an overlay feature.
    pub fn common_box(&self, overlay: &Indexed) -> Rect {
        let theirs = overlay
            .paths_near(&self.bounds)
            .into_iter()
            .fold(Rect::EMPTY, |all, path| all.union(overlay.path_bounds(path)));
        Rect::spanning(self.bounds.clamp(theirs.min), self.bounds.clamp(theirs.max))
    }

    /// [`Self::relate`], with `Touches` settled.
    #[inline]
    pub fn settle(&self, overlay: &Indexed) -> Result<Relation, Fault> {
        Ok(match self.relate(overlay) {
            Relation::Touches if self.clip(overlay)?.is_empty() => Relation::Outside,
            Relation::Touches => Relation::Overlaps,
            relation => relation,
        })
    }
}

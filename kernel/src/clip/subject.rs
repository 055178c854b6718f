//! One input feature, prepared for tests and cuts against many overlay features. Its index is built when first needed,
//! and whichever of the two shapes is much smaller is the one that is read whole.

use std::cell::OnceCell;

use super::common_area::common_area;
use super::edge_grid::EdgeGrid;
use super::prepared::Prepared;
use super::small_rings::{self, Crossings, is_short_ring};
use super::{Keep, overlay};
use crate::heights::Heights;
use crate::relate::{Relation, relate, relate_nearby};
use crate::{Form, GeometryError, Indexed, Kind, Rect, Shape, segment, winding};

/// From this many vertices, a polygon changes places with a small overlay feature in a cut; and from this many, in a test.
const LARGE_FOR_CUTS: usize = 4096;
const LARGE_FOR_TESTS: usize = 64;
/// From this many vertices, lines and points are worth an index of their own.
const LONG: usize = 256;

/// A valid feature. A large one that meets small overlay features changes places with them: it is indexed and
/// windowed, so that each costs what its own surroundings cost and not the whole feature.
pub struct Subject<'a> {
    pub shape: &'a Shape,
    pub bounds: Rect,
    is_long: bool,
    index: OnceCell<Box<Indexed<'a>>>,
    grid: OnceCell<Box<EdgeGrid<'a>>>,
    turns_left: OnceCell<bool>,
    heights: OnceCell<Option<Box<Heights<'a>>>>,
}

impl<'a> Subject<'a> {
    #[inline]
    pub fn new(shape: &'a Shape, bounds: Rect) -> Self {
        let is_long = shape.xy.len() >= LONG && !shape.has(Kind::Polygon);
        let (index, grid, turns_left, heights) = Default::default();
        Self { shape, bounds, is_long, index, grid, turns_left, heights }
    }

    fn index(&self) -> &Indexed<'a> {
        self.index.get_or_init(|| Box::new(Indexed::of(self.shape)))
    }

    #[inline]
    fn dwarfs(&self, overlay: &Indexed, large: usize) -> Option<&Indexed<'a>> {
        let ours = self.shape.xy.len();
        let theirs = overlay.shape.xy.len();
        let dwarfs = ours >= large
            && ours >= 8 * theirs
            && theirs > 0
            && self.shape.form != Form::Collection
            && self.shape.kind(0) == Kind::Polygon;
        dwarfs.then(|| self.index())
    }

    #[inline]
    pub fn relate(&self, overlay: &Indexed) -> Relation {
        if self.is_long && !overlay.bounds().covers(&self.bounds) {
            return relate_nearby(self.index(), overlay);
        }
        let reaches_out = !overlay.bounds().covers(&self.bounds);
        match reaches_out.then(|| self.dwarfs(overlay, LARGE_FOR_TESTS)).flatten() {
            None => relate(self.shape, &self.bounds, overlay),
            Some(index) => match relate(&overlay.shape, overlay.bounds(), index) {
                Relation::Inside => Relation::Overlaps,
                relation => relation,
            },
        }
    }

    /// [`Self::relate`], with the crossings of two short rings, which spare a second search if they are cut.
    #[inline]
    pub fn relate_for_cutting(&self, overlay: &impl Prepared) -> (Relation, Option<Crossings>) {
        let are_short = is_short_ring(self.shape) && is_short_ring(overlay.shape());
        let grid = || self.grid.get_or_init(|| Box::new(EdgeGrid::new(&self.shape.xy, self.bounds)));
        let found = are_short.then(|| small_rings::relate(grid(), overlay)).flatten();
        found.unwrap_or_else(|| (self.relate(overlay.indexed()), None))
    }

    /// [`Self::clip`], with any `crossings` that [`Self::relate_for_cutting`] found.
    #[inline]
    pub fn clip_at(&self, overlay: &impl Prepared, crossings: Option<Crossings>) -> Result<Shape, GeometryError> {
        let crossings = crossings.filter(|_| self.shape.dims.is_flat());
        crossings.and_then(|crossings| crossings.piece(self, overlay)).map_or_else(|| self.clip(overlay.indexed()), Ok)
    }

    pub fn clip(&self, overlay: &Indexed) -> Result<Shape, GeometryError> {
        if self.is_long {
            return Ok(overlay::clip_points_and_lines(self.index(), &[overlay], Keep::Inside));
        }
        let Some(index) = self.dwarfs(overlay, LARGE_FOR_CUTS) else {
            return overlay::clip(self.index(), &[overlay], Keep::Inside);
        };
        let is_inside = relate(&overlay.shape, overlay.bounds(), index) == Relation::Inside;
        let mut pieces =
            if is_inside { overlay.shape.polygons() } else { overlay::clip_polygons(overlay, &[index], Keep::Inside)? };
        pieces.orient(index.is_counter_clockwise(0));
        if let Some(heights) = self.heights.get_or_init(|| Heights::of(self.shape).map(Box::new)) {
            heights.apply(&mut pieces);
        }
        Ok(pieces)
    }

    /// The area in the plane that polygons have in common with an overlay feature. `None` if their piece is quicker found.
    pub fn common_area(&self, overlay: &impl Prepared, crossings: Option<Crossings>) -> Option<f64> {
        if let Some(crossings) = crossings {
            return Some(crossings.common_area(self, overlay).max(0.0));
        }
        let (fewer, more) = segment::sorted(self.shape.xy.len(), overlay.shape().xy.len());
        let are_alike = more < LONG.max(16 * fewer);
        (are_alike && self.shape.top_kind() == Some(Kind::Polygon) && self.shape.form != Form::Collection)
            .then(|| common_area(self.index(), overlay.indexed()).max(0.0))
    }

    /// A box around all that the feature can have in common with an overlay feature.
    pub fn common_box(&self, overlay: &Indexed) -> Rect {
        let theirs = overlay
            .paths_near(&self.bounds)
            .into_iter()
            .fold(Rect::EMPTY, |all, path| all.union(overlay.path_bounds(path)));
        Rect::spanning(self.bounds.clamp(theirs.min), self.bounds.clamp(theirs.max))
    }
}

impl Prepared for Subject<'_> {
    #[inline]
    fn shape(&self) -> &Shape {
        self.shape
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
        *self.turns_left.get_or_init(|| winding::turns_left_within(self.shape.path(0), &self.bounds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure;

    #[test]
    fn a_long_ring_relates_to_a_small_one_as_their_cut_shows() {
        for seed in 0..100 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let teeth = (0..LARGE_FOR_TESTS).rev().map(|x| [x as f64, f64::from(rng.u8(2..8))]);
            let ring: Vec<_> = [[0.0; 2], [63.0, 0.0]].into_iter().chain(teeth).chain([[0.0; 2]]).collect();
            let comb = Shape::of_path(Kind::Polygon, &ring);
            let subject = Subject::new(&comb, comb.bounds());
            for _ in 0..100 {
                let [x, y] = [rng.i8(-3..65), rng.i8(-3..9)].map(f64::from);
                let corner = Rect::spanning([x, y], [x + f64::from(rng.u8(1..4)), y + f64::from(rng.u8(1..4))]);
                let small = Indexed::owning(Shape::quadrilateral(corner.corners()));
                let has_piece = measure::area(&subject.clip(&small).unwrap()) > 0.0;
                match subject.relate(&small) {
                    Relation::Touches => {}
                    found => assert_eq!(found, if has_piece { Relation::Overlaps } else { Relation::Outside }),
                }
            }
        }
    }
}

//! Taking polygons to a grid's CRS for their cells, and not to be brought back.

use super::foreign::GridCrs;
use crate::crs::{Densifier, LONGEST_SEARCHED_EDGE, PointCache};
use crate::error::Result;
use ogrcut_kernel::cells::grid::AffineGrid;
use ogrcut_kernel::cells::polygon::PolygonCutter;
use ogrcut_kernel::cells::walk::LineCutter;
use ogrcut_kernel::densify::densify;
use ogrcut_kernel::{Kind, Rect, Shape, Xy, segment};

/// An edge may stray from its course by this share of a cell.
const MAX_STRAY: f64 = 1e-4;
/// An edge of up to this many short steps, about 30 km, bends as a parabola does.
const PARABOLIC: f64 = 300.0;
/// What cannot go whole is cut into squares of this share of the world, and those that cannot go are cut finer.
const SQUARES: [f64; 3] = [1.0 / 120.0, 1.0 / 1920.0, 1.0 / 30720.0];

/// Is offered a piece. False refuses it.
type Take<'a> = &'a mut dyn FnMut(&Shape) -> Result<bool>;

impl GridCrs {
    /// The polygons of a shape in the CRS of `lattice`, unless they cannot go there in one piece.
    pub fn polygons_in_grid_crs(&self, shape: &Shape, lattice: &AffineGrid, cache: &mut PointCache) -> Option<Shape> {
        if shape.parts_of(Kind::Polygon).any(|part| self.is_cut_open(&shape.part_bounds(part))) {
            return None;
        }
        self.carried(shape, lattice, cache)
    }

    fn carried(&self, shape: &Shape, lattice: &AffineGrid, cache: &mut PointCache) -> Option<Shape> {
        let max_stray = MAX_STRAY * lattice.signed_cell_area().abs().sqrt();
        self.by_parabolas(shape, max_stray, cache).or_else(|| {
            // Towards the far pole of a polar map the scale has no bound, and nor would the vertices that an edge needs.
            let mut ends = shape.xy.clone();
            let world = Rect::at([0.0; 2]).grown(2.0 * self.there.to.world_width());
            (self.there.points(&mut ends) && (self.there.to.is_geographic() || world.covers(&Rect::around(&ends))))
                .then_some(())?;
            let dense = Densifier { max_stray, ..Densifier::new(&self.there) }.densify(&shape.polygons());
            self.there.in_one_piece(&densify(
                &dense,
                LONGEST_SEARCHED_EDGE * self.there.from.short_step(),
                &dense.bounds(),
            ))
        })
    }

    /// Only the ends and the middle of each edge are reprojected. `None` if an edge is too long or too bent for that.
    fn by_parabolas(&self, shape: &Shape, max_stray: f64, cache: &mut PointCache) -> Option<Shape> {
        let step = self.there.from.short_step();
        let rings =
            || shape.parts_of(Kind::Polygon).flat_map(|part| shape.paths_of(part).map(move |ring| (part, ring)));
        let mut points: Vec<Xy> = Vec::with_capacity(2 * shape.xy.len());
        for edge in rings().flat_map(|(_, ring)| shape.path(ring).windows(2)) {
            let length = segment::distance(edge[0], edge[1]);
            (length <= PARABOLIC * step).then_some(())?;
            points.push(edge[0]);
            points.extend((length > step).then(|| [0, 1].map(|axis| (edge[0][axis] + edge[1][axis]) / 2.0)));
        }
        cache.points(&self.there, &mut points).then_some(())?;
        let mut moved = Shape::default();
        moved.xy.reserve(2 * points.len());
        let mut next = 0;
        for (part, ring) in rings() {
            let (first, path) = (points[next], shape.path(ring));
            for (at, edge) in path.windows(2).enumerate() {
                let has_middle = segment::distance(edge[0], edge[1]) > step;
                let (from, middle) = (points[next], has_middle.then(|| points[next + 1]));
                next += 1 + usize::from(has_middle);
                let to = if at + 2 == path.len() { first } else { points[next] };
                (has_middle || self.there.is_plainly_whole([edge[0], edge[1]], [from, to])).then_some(())?;
                moved.xy.push(from);
                middle.map_or(Some(()), |middle| add_bend([from, middle, to], max_stray, &mut moved.xy))?;
            }
            moved.push_path(&[first]);
            if ring + 1 == shape.paths_of(part).end {
                moved.end_part(Kind::Polygon);
            }
        }
        Some(moved)
    }

    /// Cuts the parts of one `kind` into squares, and calls `take` with each. One that it refuses is cut finer, and in the
    /// end left out.
    pub fn piecemeal(&self, shape: &Shape, kind: Kind, take: Take) -> Result<()> {
        shape.parts_of(kind).try_for_each(|part| self.in_squares(&shape.part(part).flat(), &SQUARES, take))
    }

    fn in_squares(&self, part: &Shape, shares: &[f64], take: Take) -> Result<()> {
        /// More squares than this are not on the Earth.
        const MAX_SQUARES: f64 = 1e5;
        let [share, finer @ ..] = shares else { return Ok(()) };
        let lattice = AffineGrid::covering(&part.bounds(), share * self.there.from.world_width(), true);
        let Some(lattice) = lattice.ok().filter(|lattice| lattice.estimate(part) < MAX_SQUARES) else { return Ok(()) };
        let mut offer = |_, piece: &Shape| {
            let has_a_place =
                || piece.xy.iter().step_by(piece.xy.len().div_ceil(16)).any(|&vertex| self.comes_back(vertex));
            if !self.is_near(piece) || !has_a_place() || take(piece)? {
                Ok(())
            } else {
                self.in_squares(piece, finer, take)
            }
        };
        match part.kind(0) {
            Kind::Polygon => PolygonCutter::default().cut(&lattice, part, &mut offer),
            _ => LineCutter::default().cut(&lattice, part, 0, &mut offer),
        }
    }

    /// Whether a position has a place in the grid's CRS that is its own. Far from their centres, some projections fold over.
    fn comes_back(&self, point: Xy) -> bool {
        let mut moved = [point];
        let near = 100.0 * self.there.from.short_step();
        self.there.points(&mut moved)
            && self.back.points(&mut moved)
            && (moved[0][1] - point[1]).abs() < near
            && (moved[0][0]
                + self.there.from.period().map_or(0.0, |period| period.shift_towards(moved[0][0], point[0]))
                - point[0])
                .abs()
                < near
    }

    /// Whether those corners of a square that have a place in the grid's CRS lie well away from the grid.
    fn is_far_from(&self, lattice: &AffineGrid, square: &Rect) -> bool {
        let placed = square.corners().into_iter().filter_map(|corner| {
            let mut moved = [corner];
            self.there.points(&mut moved).then_some(moved[0])
        });
        let bounds = Rect::around(&placed.collect::<Vec<_>>());
        let margin = 2.0 * SQUARES[0] * self.there.to.world_width();
        !bounds.is_empty() && !lattice.meets(&bounds.grown(margin))
    }

    /// As much of a shape's polygons as has a place near `lattice`, in its projected CRS and in pieces that touch.
    pub fn pieces_in_grid_crs(&self, shape: &Shape, lattice: &AffineGrid) -> Result<Shape> {
        let (mut all, cache) = (Shape::default(), &mut PointCache::default());
        let is_small = |moved: &Shape| moved.bounds().longest_side() < self.there.to.world_width() / 8.0;
        self.piecemeal(shape, Kind::Polygon, &mut |piece| {
            if self.is_far_from(lattice, &piece.bounds()) {
                return Ok(true);
            }
            if let Some(moved) = self.carried(piece, lattice, cache).filter(is_small) {
                all.append(&moved);
                return Ok(true);
            }
            let Some(continuous_parts) = self.there.continuous_parts(piece)? else { return Ok(false) };
            let carried = continuous_parts
                .iter()
                .map(|continuous_part| self.carried(&continuous_part.clear, lattice, cache).filter(is_small));
            let moved = carried.collect::<Option<Vec<Shape>>>();
            Ok(moved.map(|moved| moved.iter().for_each(|side| all.append(side))).is_some())
        })?;
        Ok(all)
    }
}

/// Adds the vertices between the ends of a parabola through three points. They lie a little outside it, so that the chords
/// enclose what it does. `None` if it bends too much to be trusted.
fn add_bend([from, middle, to]: [Xy; 3], max_stray: f64, out: &mut Vec<Xy>) -> Option<()> {
    let bend = segment::step(segment::along(from, to, 0.5), middle);
    let depth = segment::distance([0.0; 2], bend);
    (depth <= segment::distance(from, to) / 200.0).then_some(())?;
    let steps = (depth / max_stray).sqrt().ceil().clamp(2.0, 1000.0);
    let outwards = steps * steps / (steps * steps - 1.0);
    let at = |t: f64| segment::moved(segment::along(from, to, t), bend, 4.0 * t * (1.0 - t) * outwards);
    out.extend((1..steps as u32).map(|step| at(f64::from(step) / steps)));
    Some(())
}

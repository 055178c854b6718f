//! Reprojecting one shape so that it is still the same land, and valid. It is densified, moved, and split where the
//! target's map is not continuous.

use std::borrow::Cow;

use ogrcut_kernel::OVERSHOOT;
use std::collections::HashSet;

use super::{Densifier, Reprojection, close_seam};
use ogrcut_kernel::clip::wrap;
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::{Form, GeometryError, Kind, LongitudePeriod, Rect, Shape, Xy, segment, valid};

impl Reprojection {
    /// A valid shape in the target CRS: valid there, with the vertices that its edges need to keep their course, and split
    /// where it crosses the side of the map. `None` if it has no place there.
    pub fn placed(&self, shape: &Shape) -> Result<Option<Shape>, GeometryError> {
        if let Some(placed) = self.placed_whole(shape)? {
            return Ok(Some(placed));
        }
        if let Some(period) = self.from.period().filter(|period| period.is_on_globe(&shape.bounds()))
            && let Some(placed) =
                self.placed_whole(&wrap::into_world(shape.clone(), &period.world_of(&Rect::at([0.0; 2])))?)?
        {
            return Ok(Some(placed));
        }
        self.placed_in_parts(shape)?.map_or_else(|| self.placed_through_angles(shape), |placed| Ok(Some(placed)))
    }

    /// A pole is one point on a polar map, and a whole side of a world map. It becomes that side in longitude and latitude.
    fn placed_through_angles(&self, shape: &Shape) -> Result<Option<Shape>, GeometryError> {
        let Some([to_angles, onwards]) = self.in_two_steps() else { return Ok(None) };
        let mut shape = Cow::Borrowed(shape);
        // The two steps leave Z as it is, so it is converted first.
        if shape.dims.z && self.converts_heights() {
            let mut moved = Shape::clone(&shape);
            if !self.vertices(&mut moved) {
                return Ok(None);
            }
            shape.to_mut().zm = moved.zm;
        }
        to_angles.placed(&shape)?.map_or(Ok(None), |in_angles| onwards.placed(&in_angles))
    }

    /// With a part on each side of every discontinuity.
    fn placed_in_parts(&self, shape: &Shape) -> Result<Option<Shape>, GeometryError> {
        let mut all = Shape::with_dims(shape.dims);
        for part in shape.parts().map(|part| shape.part(part)) {
            let sides = match (self.placed_whole(&part)?, part.kind(0)) {
                (None, Kind::Polygon)
                    if let Some(slit) = self.slit_open(&part)?
                        && let Some(placed) = self.placed_whole(&slit)? =>
                {
                    vec![Some(placed)]
                }
                (None, Kind::Polygon) => {
                    let Some(continuous_parts) = self.continuous_parts(&part)? else { return Ok(None) };
                    continuous_parts
                        .iter()
                        .map(|continuous_part| self.placed_whole(&continuous_part.clear))
                        .collect::<Result<_, _>>()?
                }
                (None, Kind::Line) if !self.to.is_geographic() => {
                    vec![self.split_line(&Densifier::new(self).loosely().densify(&part))]
                }
                (placed, _) => vec![placed],
            };
            for side in sides {
                let Some(side) = side else { return Ok(None) };
                all.append(&side);
            }
        }
        all.form = if shape.form == Form::Collection { Form::Collection } else { Form::Multi };
        valid::valid_anew(all).map(Some)
    }

    fn placed_whole(&self, shape: &Shape) -> Result<Option<Shape>, GeometryError> {
        let mut moved = Densifier::new(self).loosely().densify(shape);
        if shape.has(Kind::Polygon) {
            let dense = moved;
            moved = close_seam(dense.flat(), self);
            Heights::restore_from_edges(&dense, &mut moved);
        }
        let mut before = moved.xy.clone();
        // A neighbour that is split at the antimeridian has these very longitudes, and PROJ would round them otherwise.
        if let Some(LongitudePeriod(world)) =
            self.from.period().filter(|period| !self.to.is_geographic() && period.is_on_globe(&moved.bounds()))
        {
            for [x, _] in moved.xy.iter_mut().filter(|[x, _]| x.abs() > world * (0.5 + OVERSHOOT)) {
                *x -= world.copysign(*x);
            }
        }
        if !self.vertices(&mut moved) {
            let Some(within) = self.within_the_domain(&before) else { return Ok(None) };
            before = within;
            moved.xy.clone_from(&before);
            if !self.vertices(&mut moved) {
                return Ok(None);
            }
        }
        if let Some(period) = self.to.period().filter(|_| !self.from.is_geographic()) {
            onto_the_antimeridian(&mut moved, period);
        }
        if self.discontinuities(&before, &moved).next().is_some() {
            return Ok(None);
        }
        let mut jumps = HashSet::new();
        if moved.bounds().width() > self.to.world_width() / 2.0 {
            for path in moved.paths() {
                let wraps = self.wraps(&before[moved.vertices_of(path)], moved.path(path));
                let edges = moved.path(path).windows(2).zip(wraps.windows(2)).filter(|(_, wraps)| wraps[0] != wraps[1]);
                jumps.extend(edges.map(|(edge, _)| [edge[0], edge[1]].map(segment::bits)));
            }
        }
        if !jumps.is_empty() {
            let Some(period) = self.to.period() else { return Ok(None) };
            let is_jump = |a, b| jumps.contains(&[a, b].map(segment::bits));
            moved = wrap::cut_where_it_jumps(&moved, &period.world_of(&Rect::at([0.0; 2])), &is_jump)?;
        }
        let mut placed = valid::valid_anew(moved)?;
        placed.form = if placed.parts().len() > 1 && shape.parts().len() == 1 { Form::Multi } else { shape.form };
        Ok(Some(placed))
    }

    /// Each vertex if it has a place, or else the nearest that has on the way to the middle of the map. PROJ cannot take
    /// back all that it puts on the edge of a projection's domain.
    pub(super) fn within_the_domain(&self, vertices: &[Xy]) -> Option<Vec<Xy>> {
        /// The last is up to 200 m.
        const SHARES: [f64; 6] = [0.0, 1e-13, 1e-11, 1e-9, 1e-7, 1e-5];
        let placed = |&vertex: &Xy| {
            SHARES.map(|share| segment::along(vertex, [0.0; 2], share)).into_iter().find(|&at| self.points(&mut [at]))
        };
        (!self.from.is_geographic()).then(|| vertices.iter().map(placed).collect()).flatten()
    }
}

/// Rounding puts a vertex of the antimeridian on either side. It goes to the side of the vertex before it.
fn onto_the_antimeridian(shape: &mut Shape, LongitudePeriod(world): LongitudePeriod) {
    /// A share of the world: about a decimetre.
    const NEAR: f64 = 3e-9;
    let is_on_it = |&[x, _]: &Xy| (x.abs() - world / 2.0).abs() <= NEAR * world;
    for path in shape.paths() {
        let vertices = shape.vertices_of(path);
        let vertices = &mut shape.xy[vertices];
        let is_ring = vertices.first() == vertices.last();
        let mut others = vertices.iter().filter(|vertex| !is_on_it(vertex));
        let Some(&[mut side, _]) = (if is_ring { others.next_back() } else { others.next() }) else { continue };
        for vertex in vertices {
            if is_on_it(vertex) {
                vertex[0] = (world / 2.0).copysign(side);
            }
            side = vertex[0];
        }
    }
}

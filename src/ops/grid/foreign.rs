//! The way to a grid's CRS and back.

use crate::crs::Reprojection;
use crate::error::{Context, Result};
use ogrcut_kernel::densify::densify;
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::{Dims, Kind, LongitudePeriod, Rect, Shape, Xy, segment, valid};

pub struct GridCrs {
    pub there: Reprojection,
    pub back: Reprojection,
    /// Boxes around the grid in the features' CRS, if it has a place there.
    surroundings: Option<Vec<Rect>>,
}

impl GridCrs {
    /// `footprint` is the grid's box, in its own CRS.
    pub fn new(there: Reprojection, footprint: &Rect) -> Result<Self> {
        let back = Reprojection::new(&there.to, &there.from)?;
        // The box of a large grid, reprojected, can miss ground that it covers.
        let is_small = footprint.longest_side() < there.to.world_width() / 8.0;
        let shifts = there.from.period().map_or(vec![0.0], |period| period.shifts().into());
        let on_each_period =
            |area: Rect| shifts.iter().map(move |&shift| area.grown(0.05 * area.longest_side()).shifted(shift));
        let boxes = is_small.then(|| back.boxes(footprint)).flatten();
        Ok(Self { surroundings: boxes.map(|boxes| boxes.into_iter().flat_map(on_each_period).collect()), there, back })
    }

    pub fn is_near(&self, shape: &Shape) -> bool {
        let bounds = shape.bounds();
        self.surroundings.as_ref().is_none_or(|areas| areas.iter().any(|area| area.meets(&bounds)))
    }

    /// Whether a polygon of those `bounds` may have edges that are none on the globe: along a pole, or the seam.
    pub fn is_cut_open(&self, bounds: &Rect) -> bool {
        let Some(LongitudePeriod(world)) = self.there.from.period() else { return false };
        let bounds = bounds.grown(self.there.from.short_step());
        bounds.width() >= world || bounds.min[1] <= -world / 4.0 || bounds.max[1] >= world / 4.0
    }

    /// `part` in the grid's CRS, with short edges. Z says where on `part` each vertex is: a vertex number and a fraction.
    pub fn carry_over(&self, part: &Shape) -> Option<Shape> {
        let mut numbered = part.clone();
        numbered.dims = Dims { z: true, m: false };
        numbered.zm = (0..part.xy.len()).map(|vertex| [vertex as f64, 0.0]).collect();
        let step = self.there.from.short_step();
        let dense = densify(&numbered, step, &part.bounds().grown(step));
        if part.kind(0) == Kind::Line && !self.there.to.is_geographic() {
            return self.there.split_line(&dense);
        }
        self.there.in_one_piece(&dense)
    }

    /// A piece of `moved` in the CRS of `part`. The vertices of `part` come back bit for bit, cuts lie on its own
    /// edges, and the vertices that were added on the way are left behind.
    pub fn bring_back(
        &self,
        piece: &Shape,
        is_on_a_line: impl Fn(Xy) -> bool,
        part: &Shape,
        origins: Option<&Heights>,
    ) -> Result<Shape> {
        let mut out = Shape::with_dims(if origins.is_some() { Dims::default() } else { part.dims });
        for vertices in piece.paths().map(|path| piece.vertices_of(path)) {
            let ends = [vertices.start, vertices.end - 1];
            for vertex in vertices {
                let mut xy = [piece.xy[vertex]];
                let origin = origins.map_or(Some(piece.zm_at(vertex)), |origins| origins.on_boundary(xy[0]));
                match origin.map(|[origin, _]| (origin as usize, origin.fract())) {
                    Some((from, 0.0)) => out.push(part.xy[from], part.zm_at(from)),
                    Some((from, t)) if ends.contains(&vertex) || (origins.is_some() && is_on_a_line(xy[0])) => {
                        out.push(segment::along(part.xy[from], part.xy[from + 1], t), part.zm_along(from, t));
                    }
                    Some(_) => {}
                    None if self.back.points(&mut xy) => {
                        let [x, y] = xy[0];
                        let shift = self.back.to.period().map_or(0.0, |period| period.shift_towards(x, part.xy[0][0]));
                        out.push([x + shift, y], [0.0; 2]);
                    }
                    None => return Err(format!("a cell's corner cannot be reprojected to {}", self.back.to)).or_fail(),
                }
            }
            out.end_path();
        }
        out.end_part(piece.kind(0));
        valid::valid_anew(out).or_fail()
    }
}

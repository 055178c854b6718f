//! Buffers of single points, lines and polygons, by offset curves as in JTS's `BufferOp`.
//!
//! A closed path is moved to its right by the distance, with an arc at each convex corner. At a concave corner the curve takes
//! the mitre if both edges have room for it, and otherwise goes back through the vertex. The buffer is where such curves wind
//! positively, which the topology kernel finds unless the curve is simple. Each vertex is moved by the scale that holds there,
//! so one call serves a long river in degrees. The outline is within 0.4% of the distance.

use std::f64::consts::{PI, TAU};

use crate::segment::{self, orient};
use crate::{GeometryError, Kind, Scale, Shape, Xy, topology, valid, winding};

/// A chord of this angle stays within 0.26% of its arc.
pub const FINE_ARC: f64 = TAU / 44.0;
/// Concave vertices under a chord of this share of the distance move the outline by no more than 0.1% of it.
const BRIDGED: f64 = 0.09;
/// Vertices that are nearer each other than this share of the distance are one.
const REPEATED: f64 = 1e-4;
/// The cosine of the sharpest turn that may take a mitre.
const SHARPEST_MITRE: f64 = -0.2;

/// How a line's buffer ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cap {
    /// In a half circle.
    #[default]
    Round,
    /// Square, at the end of the line.
    Flat,
}

/// The buffer of one part. Its scale must be about even along each edge, and within the distance of each vertex.
#[derive(Clone, Copy)]
pub struct OffsetCurves<'a> {
    /// Above 0.
    pub distance: f64,
    /// The greatest angle that one edge of an arc spans.
    pub arc_step: f64,
    pub scale_at: &'a dyn Fn(Xy) -> Scale,
}

#[derive(Clone, Copy)]
struct Vertex {
    at: Xy,
    scale: Scale,
    is_flat_end: bool,
}

/// How a path turns at a vertex, in the true plane there.
struct Corner {
    /// The unit normals to the right of the edges that arrive and leave, and the lengths of those.
    normals: [Xy; 2],
    lengths: [f64; 2],
    is_concave: bool,
    sine: f64,
    cosine: f64,
}

impl Corner {
    fn at(before: Xy, vertex: &Vertex, after: Xy) -> Self {
        let steps =
            [segment::step(before, vertex.at), segment::step(vertex.at, after)].map(|step| vertex.scale.apply(step));
        let lengths = steps.map(|step| segment::dot(step, step).sqrt());
        let [a, b] = [0, 1].map(|side| [steps[side][1] / lengths[side], -steps[side][0] / lengths[side]]);
        let is_concave = orient(before, vertex.at, after) < 0.0;
        Self {
            normals: [a, b],
            lengths,
            is_concave,
            sine: (a[0] * b[1] - a[1] * b[0]).abs(),
            cosine: segment::dot(a, b),
        }
    }

    /// How much of each edge its mitre would take, for a distance of 1.
    fn mitre_length(&self) -> Option<f64> {
        (self.is_concave && self.cosine >= SHARPEST_MITRE).then(|| self.sine.max(self.sine / (1.0 + self.cosine)))
    }
}

impl OffsetCurves<'_> {
    /// The buffer of a point or a line, with those `caps` at its start and its end.
    pub fn around_path(&self, path: &[Xy], caps: [Cap; 2]) -> Result<Shape, GeometryError> {
        let mut there = self.vertices(path);
        let last = there.len() - 1;
        if last == 0 {
            return Ok(self.circle(&there[0]));
        }
        let is_open = there[0].at != there[last].at;
        there[0].is_flat_end = is_open && caps[0] == Cap::Flat;
        there[last].is_flat_end = is_open && caps[1] == Cap::Flat;
        let mut ring = self.bridged(there.iter().copied(), &there);
        ring.pop();
        ring.extend(self.bridged(there.iter().rev().copied(), &there));
        ring.pop();
        let mut curves = Shape::default();
        self.add_curve(&ring, &mut curves);
        resolved(curves)
    }

    /// One polygon of a valid shape, grown by the distance, or else shrunk by it.
    pub fn around_polygon(&self, shape: &Shape, part: usize, grows: bool) -> Result<Shape, GeometryError> {
        let mut curves = Shape::default();
        for path in shape.paths_of(part) {
            let is_shell = path == shape.paths_of(part).start;
            let mut ring = self.vertices(shape.path(path));
            // To shrink a polygon is to grow all that is outside it.
            if winding::is_counter_clockwise(shape.path(path)) != (is_shell == grows) {
                ring.reverse();
            }
            let mut ring = self.bridged(ring.into_iter(), &[]);
            if ring.len() < 3 {
                curves.append(&self.circle(&ring[0]));
            } else {
                ring.pop();
                self.add_curve(&ring, &mut curves);
            }
        }
        if !grows {
            curves.reverse();
        }
        resolved(curves)
    }

    /// Those of a path, without repeats. Its last position is kept exactly.
    fn vertices(&self, path: &[Xy]) -> Vec<Vertex> {
        let mut vertices: Vec<Vertex> = Vec::with_capacity(path.len());
        for (number, &at) in path.iter().enumerate() {
            let is_repeat = |last: &Vertex| last.scale.length(segment::step(last.at, at)) <= REPEATED * self.distance;
            if number + 1 == path.len() {
                while vertices.len() > 1 && vertices.pop_if(|last| is_repeat(last)).is_some() {}
                if vertices.last().is_some_and(|last| last.at == at) {
                    break;
                }
            } else if vertices.last().is_some_and(is_repeat) {
                continue;
            }
            vertices.push(Vertex { at, scale: (self.scale_at)(at), is_flat_end: false });
        }
        vertices
    }

    /// The vertices without the concave ones that the buffer's outline cannot reach. That keeps a dense path's curve from crossing
    /// itself all the time. Those near a flat end of the `line` stay.
    fn bridged(&self, vertices: impl Iterator<Item = Vertex>, line: &[Vertex]) -> Vec<Vertex> {
        let flat_ends = || line.first().into_iter().chain(line.last()).filter(|end| end.is_flat_end);
        let is_free = |at: Xy| flat_ends().all(|end| end.scale.length(segment::step(end.at, at)) > 2.0 * self.distance);
        let mut kept: Vec<Vertex> = Vec::with_capacity(2 * vertices.size_hint().0);
        for next in vertices {
            while let [.., before, last] = kept[..]
                && last.scale.length(segment::step(before.at, next.at)) <= BRIDGED * self.distance
                && orient(before.at, last.at, next.at) < 0.0
                && is_free(next.at)
            {
                kept.pop();
            }
            kept.push(next);
        }
        kept
    }

    fn circle(&self, centre: &Vertex) -> Shape {
        let mut circle = Shape::default();
        self.add_arc(centre, [1.0, 0.0], TAU, &mut circle.xy);
        circle.xy.push(circle.xy[0]);
        circle.end_path();
        circle.end_part(Kind::Polygon);
        circle
    }

    /// Adds an arc that turns left from a `normal`, without its last point.
    fn add_arc(&self, centre: &Vertex, mut normal: Xy, angle: f64, out: &mut Vec<Xy>) {
        let steps = (angle / self.arc_step - 1e-9).ceil().max(1.0);
        let ((sin, cos), back) = ((angle / steps).sin_cos(), centre.scale.inverse());
        for _ in 0..steps as usize {
            out.push(segment::moved(centre.at, back.apply(normal), self.distance));
            normal = [normal[0] * cos - normal[1] * sin, normal[0] * sin + normal[1] * cos];
        }
    }

    /// Adds the offset curve of a `ring`, whose last vertex is not its first, as a polygon.
    fn add_curve(&self, ring: &[Vertex], curves: &mut Shape) {
        let around = |at: usize| [(at + ring.len() - 1) % ring.len(), (at + 1) % ring.len()];
        let corner_at = |at: usize| Corner::at(ring[around(at)[0]].at, &ring[at], ring[around(at)[1]].at);
        let corners: Vec<Corner> = (0..ring.len()).map(corner_at).collect();
        let (first, out) = (curves.xy.len(), &mut curves.xy);
        for (at, (vertex, corner)) in ring.iter().zip(&corners).enumerate() {
            let back = vertex.scale.inverse();
            let offset = |normal: Xy, by: f64| segment::moved(vertex.at, back.apply(normal), by * self.distance);
            let [arriving, leaving] = corner.normals;
            let between = segment::moved(arriving, leaving, 1.0);
            let has_room = |own: f64| {
                let taken = around(at).map(|other| own + corners[other].mitre_length().unwrap_or(0.0));
                (0..2).all(|side| taken[side] * self.distance <= corner.lengths[side])
            };
            if vertex.is_flat_end {
                out.extend([offset(arriving, 1.0), offset(leaving, 1.0)]);
            } else if corner.mitre_length().is_some_and(has_room) {
                out.push(offset(between, 1.0 / (1.0 + corner.cosine)));
            } else if corner.is_concave {
                out.extend([offset(arriving, 1.0), vertex.at, offset(leaving, 1.0)]);
            } else {
                let angle = corner.sine.atan2(corner.cosine).min(PI);
                if angle <= self.arc_step / 2.0 {
                    out.push(offset(between, (2.0 + 2.0 * corner.cosine).sqrt().recip()));
                } else {
                    self.add_arc(vertex, arriving, angle, out);
                    out.push(offset(leaving, 1.0));
                }
            }
        }
        out.push(out[first]);
        curves.end_path();
        curves.end_part(Kind::Polygon);
    }
}

/// The valid polygons where `curves` wind positively.
fn resolved(curves: Shape) -> Result<Shape, GeometryError> {
    let is_one_ring = curves.paths().len() == 1 && valid::malformation(&curves).is_none();
    if is_one_ring && valid::is_plainly_valid(&curves) && winding::is_counter_clockwise(&curves.xy) {
        return Ok(curves);
    }
    topology::enclosed(&curves)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, polygon, shape, star};
    use crate::{Indexed, Location, measure};

    fn by(distance: f64) -> OffsetCurves<'static> {
        OffsetCurves { distance, arc_step: FINE_ARC, scale_at: &|_| Scale::ONE }
    }

    #[test]
    fn a_flat_cap_ends_at_the_line() {
        let line = shape("LINESTRING (0 0, 10 0)");
        assert_same(
            &by(1.0).around_path(&line.xy, [Cap::Flat; 2]).unwrap(),
            "POLYGON ((0 -1, 10 -1, 10 1, 0 1, 0 -1))",
        );
    }

    #[test]
    fn a_polygon_shrinks_to_its_core_and_then_to_nothing() {
        let square = shape("POLYGON ((0 0, 10 0, 10 10, 0 10, 0 0))");
        assert_same(&by(2.0).around_polygon(&square, 0, false).unwrap(), "POLYGON ((2 2, 8 2, 8 8, 2 8, 2 2))");
        for distance in [5.1, 7.0, 30.0, 1e6] {
            assert!(by(distance).around_polygon(&square, 0, false).unwrap().is_empty(), "{distance}");
        }
    }

    #[test]
    fn a_hole_closes() {
        let frame = shape("POLYGON ((0 0, 10 0, 10 10, 0 10, 0 0), (4 4, 6 4, 6 6, 4 6, 4 4))");
        let rings = [0.5, 1.5].map(|distance| by(distance).around_polygon(&frame, 0, true).unwrap().paths().len());
        assert_eq!(rings, [2, 1]);
    }

    #[test]
    fn a_point_is_in_the_buffer_if_it_is_within_the_distance() {
        for seed in 0..150 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let count = rng.usize(3..200);
            let mut corners = star(rng, [0.0; 2], 10.0, 0.8, count);
            let distance = 10_f64.powf(4.0 * rng.f64() - 1.5);
            let (source, buffer) = match seed % 3 {
                0 => {
                    rng.shuffle(&mut corners[..count.min(12)]);
                    (Shape::of_path(Kind::Line, &corners), by(distance).around_path(&corners, [Cap::Round; 2]))
                }
                way => (polygon(&corners), by(distance).around_polygon(&polygon(&corners), 0, way == 1)),
            };
            let buffer = buffer.unwrap();
            assert_eq!(valid::problem(&buffer).unwrap(), None, "seed {seed}");
            let (source, index) = (Indexed::of(&source), Indexed::of(&buffer));
            let depth = |point: Xy| {
                let away = source.nearest_edge(point, f64::INFINITY).0;
                let away = if source.locate(point) == Location::Inside { -away } else { away };
                if seed % 3 == 2 { -away / distance - 1.0 } else { 1.0 - away / distance }
            };
            assert!(buffer.xy.iter().all(|&vertex| depth(vertex).abs() < 0.004), "seed {seed}");
            for _ in 0..300 {
                let point = [0; 2].map(|_| (2.0 * rng.f64() - 1.0) * (10.0 + distance));
                let is_inside = index.locate(point) != Location::Outside;
                assert!(depth(point).abs() < 0.004 || is_inside == (depth(point) > 0.0), "seed {seed}");
            }
            assert!(seed % 3 == 2 || measure::area(&buffer) > 3.1 * distance * distance, "seed {seed}");
        }
    }
}

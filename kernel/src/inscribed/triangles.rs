//! The search for the largest circle over a constrained Delaunay triangulation of the polygons.
//!
//! The distance to one edge is convex, so within a triangle it stays below the plane through its values at the corners. Each
//! corner names its nearest edge, and the least of those three planes bounds the depth of every point. Along a strip of any
//! length that bound is exact. A triangle that could hold a better centre is cut in two across its longest side.

use std::collections::BinaryHeap;

use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation};

use super::Circle;
use crate::space::{self, Xyz};
use crate::tolerances::CIRCLE_PRECISION;
use crate::{Indexed, Rect, Xy, segment};

#[derive(Clone, Copy)]
struct Corner {
    point: Xy,
    /// The first vertex of the nearest edge.
    edge: usize,
}

#[derive(Clone, Copy)]
struct Triangle {
    corners: [Corner; 3],
    /// No circle with its centre here is larger. This centre is where the bound is reached.
    bound: Circle,
}

impl Triangle {
    fn longest_side(&self) -> (usize, f64) {
        let side = |at: usize| (at, segment::distance(self.corners[at].point, self.corners[(at + 1) % 3].point));
        [side(1), side(2)].into_iter().fold(side(0), |best, next| if next.1 > best.1 { next } else { best })
    }
}

pub struct Triangles<'a> {
    polygons: &'a Indexed<'a>,
    all: Vec<Triangle>,
    /// Distances are off by up to this. With less slack, the search would chase that noise along the whole of a hairline.
    rounding: f64,
}

/// Triangles that wait, the one of the greatest priority first.
#[derive(Default)]
struct Queue(BinaryHeap<(u64, usize)>, Vec<Triangle>);

impl Queue {
    /// The `priority` is not negative.
    fn push(&mut self, priority: f64, triangle: Triangle) {
        self.0.push((priority.to_bits(), self.1.len()));
        self.1.push(triangle);
    }

    fn pop(&mut self) -> Option<Triangle> {
        self.0.pop().map(|(_, place)| self.1[place])
    }
}

impl<'a> Triangles<'a> {
    pub fn of(polygons: &'a Indexed<'a>) -> Self {
        let mut this = Self { polygons, all: Vec::new(), rounding: polygons.bounds().rounding() };
        this.all = triangulate(polygons).into_iter().map(|corners| this.triangle(corners)).collect();
        this
    }

    /// The largest circle, given one that lies inside.
    pub fn improve(&self, best: Circle) -> Circle {
        self.search(best, |best| best.radius)
    }

    /// Whether a circle of more than that radius fits. It costs far less than the largest circle does.
    pub fn hold_more_than(&self, radius: f64) -> bool {
        self.search(Circle::default(), |best| if best.radius > radius { f64::INFINITY } else { radius }).radius > radius
    }

    /// Improves on `best`, wherever a circle could be larger than the radius that is then `to_beat`.
    fn search(&self, mut best: Circle, to_beat: impl Fn(Circle) -> f64) -> Circle {
        let mut queue = Queue::default();
        let could_beat = |triangle: &Triangle, best: Circle| {
            triangle.bound.radius > to_beat(best) * (1.0 + CIRCLE_PRECISION) + self.rounding
        };
        self.all
            .iter()
            .filter(|triangle| could_beat(triangle, best))
            .for_each(|triangle| queue.push(triangle.bound.radius, *triangle));
        while let Some(triangle) = queue.pop().filter(|triangle| could_beat(triangle, best)) {
            let depth = self.polygons.nearest_edge(triangle.bound.centre, f64::INFINITY).0;
            if depth > best.radius {
                let circle = Circle::about(triangle.bound.centre, self.polygons);
                if circle.radius > 0.0 {
                    best = circle;
                } else if depth > self.rounding {
                    // The triangle is outside, where rounding has made edges cross.
                    continue;
                }
            }
            for half in could_beat(&triangle, best).then(|| self.halves(&triangle)).flatten().into_iter().flatten() {
                queue.push(half.bound.radius, half);
            }
        }
        best
    }

    /// The circle of at least that radius which is about the nearest to a `target`, if it is well nearer than the `known` one.
    pub fn nearer(&self, known: Circle, least: f64, target: Xy) -> Option<Circle> {
        let farthest = segment::distance(known.centre, target) - known.radius;
        // A hairline would take more steps than any label is worth.
        let fine = (known.radius / 2.0).max(farthest / 1000.0);
        let mut queue = Queue::default();
        let offer = |queue: &mut Queue, triangle: Triangle| {
            let bounds = Rect::around(&triangle.corners.map(|corner| corner.point));
            let gain = farthest - segment::distance(bounds.clamp(target), target);
            if gain > 0.0 && triangle.bound.radius >= least.max(self.rounding) {
                queue.push(gain, triangle);
            }
        };
        self.all.iter().for_each(|triangle| offer(&mut queue, *triangle));
        while let Some(triangle) = queue.pop() {
            if triangle.longest_side().1 > fine {
                self.halves(&triangle).into_iter().flatten().for_each(|half| offer(&mut queue, half));
                continue;
            }
            let circle = Circle::about(triangle.bound.centre, self.polygons);
            if circle.radius >= least {
                return Some(circle);
            }
        }
        None
    }

    /// `None` if it is too small to be halved.
    fn halves(&self, triangle: &Triangle) -> Option<[Triangle; 2]> {
        let (first, length) = triangle.longest_side();
        let [a, b, c] = [0, 1, 2].map(|step| triangle.corners[(first + step) % 3]);
        let point = segment::along(a.point, b.point, self.cut_of_needle([a, b, c], length).unwrap_or(0.5));
        (length > 2.0 * self.rounding).then(|| {
            let middle = Corner { point, edge: self.polygons.nearest_edge(point, f64::INFINITY).1 };
            [self.triangle([a, middle, c]), self.triangle([middle, b, c])]
        })
    }

    /// Where a needle's longest side, which is its first, passes an end of one of its edges: as a fraction, and the nearest to the
    /// middle. Past that end the edge's plane is far too high, and cuts at the middle would leave ever more needles across it.
    fn cut_of_needle(&self, corners @ [a, b, c]: [Corner; 3], length: f64) -> Option<f64> {
        const SLENDER: f64 = 16.0;
        /// To pass an end by this share of the distance from it adds less than the precision.
        const HARMLESS: f64 = 1.0 / 64.0;
        let offset_of = |point: Xy| segment::orient(a.point, b.point, point).abs() / length;
        let passing = |end: Xy| {
            let (offset, fraction) = (offset_of(end), segment::nearest_fraction(a.point, b.point, end));
            let is_well_within = fraction.min(1.0 - fraction) * length > HARMLESS * offset + self.rounding;
            (SLENDER * offset < length && is_well_within).then_some(fraction)
        };
        let is_needle = SLENDER * offset_of(c.point) < length;
        let ends = corners.iter().filter(|_| is_needle).flat_map(|corner| &self.polygons.shape.xy[corner.edge..][..2]);
        ends.filter_map(|&end| passing(end)).min_by(|one, other| (one - 0.5).abs().total_cmp(&(other - 0.5).abs()))
    }

    fn triangle(&self, corners: [Corner; 3]) -> Triangle {
        let (xy, points) = (&self.polygons.shape.xy, corners.map(|corner| corner.point));
        let plane =
            |edge: usize| points.map(|point| segment::distance_squared_to_edge(xy[edge], xy[edge + 1], point).sqrt());
        let (radius, weights) = highest_point(corners.map(|corner| plane(corner.edge)));
        let towards =
            |from: Xy, corner: usize| segment::moved(from, segment::step(points[0], points[corner]), weights[corner]);
        Triangle { corners, bound: Circle { centre: towards(towards(points[0], 1), 2), radius } }
    }
}

/// The greatest height of the least of three `planes` over a triangle, and its barycentric coordinates. A plane is given by its
/// heights at the corners. The top is at a corner, where two planes cross on a side, or where all three meet.
fn highest_point(planes: [Xyz; 3]) -> (f64, Xyz) {
    const CORNERS: [Xyz; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let differences = [0, 1, 2].map(|at| space::step(planes[at], planes[(at + 1) % 3]));
    let mut best = (0.0, CORNERS[0]);
    let mut consider = |weights: Xyz| {
        let height = planes.iter().map(|&plane| space::dot(plane, weights)).fold(f64::INFINITY, f64::min);
        if height > best.0 {
            best = (height, weights);
        }
    };
    for (from, to) in [(0, 1), (1, 2), (2, 0)] {
        consider(CORNERS[from]);
        for difference in differences.iter().filter(|difference| difference[from] * difference[to] < 0.0) {
            consider(space::along(CORNERS[from], CORNERS[to], difference[from] / (difference[from] - difference[to])));
        }
    }
    let meeting = space::cross(differences[0], differences[1]);
    let weights = meeting.map(|weight| weight / meeting.iter().sum::<f64>());
    if weights.iter().all(|weight| (0.0..=1.0).contains(weight)) {
        consider(weights);
    }
    best
}

/// The triangles inside the polygons. If edges cross, some that are outside may be among them.
fn triangulate(polygons: &Indexed) -> Vec<[Corner; 3]> {
    let shape = &*polygons.shape;
    // The triangulation takes only numbers of a moderate size, and scaling by a power of two is exact.
    let unit = polygons.bounds().rounding().log2().ceil().exp2();
    let mut delaunay = ConstrainedDelaunayTriangulation::<Point2<f64>>::new();
    let (mut corners, mut constraints) = (Vec::new(), Vec::new());
    let mut handles = vec![None; shape.xy.len()];
    // In the order of a ring, each new vertex of a smooth curve would undo most of the triangles before it.
    let mut edges: Vec<usize> =
        shape.paths().flat_map(|ring| shape.vertices_of(ring).skip(1)).map(|end| end - 1).collect();
    edges.sort_by_key(|edge| std::cmp::Reverse(edge.trailing_zeros()));
    for edge in edges {
        let point = shape.xy[edge];
        handles[edge] = delaunay.insert(spade::mitigate_underflow(point.map(|ordinate| ordinate / unit).into())).ok();
        corners.resize(delaunay.num_vertices(), Corner { point, edge });
    }
    for ring in shape.paths() {
        let (vertices, is_on_left) = (shape.vertices_of(ring), polygons.has_interior_on_left(ring));
        handles[vertices.end - 1] = handles[vertices.start];
        for pair in handles[vertices].windows(2) {
            if let [Some(from), Some(to)] = *pair
                && from != to
            {
                let pieces = delaunay.try_add_constraint(from, to);
                constraints.extend(pieces.into_iter().map(|edge| if is_on_left { edge } else { edge.rev() }));
            }
        }
    }
    let mut is_seen = vec![false; delaunay.num_all_faces()];
    let mut triangles = Vec::new();
    while let Some(edge) = constraints.pop() {
        let Some(face) = delaunay.directed_edge(edge).face().as_inner() else { continue };
        if !std::mem::replace(&mut is_seen[face.index()], true) {
            triangles.push(face.vertices().map(|vertex| corners[vertex.index()]));
            constraints.extend(
                face.adjacent_edges()
                    .into_iter()
                    .filter(|side| !side.is_constraint_edge())
                    .map(|side| side.rev().fix()),
            );
        }
    }
    triangles
}

//! Whether a polygon comes within a distance of some others, on the ground. Stretches of their rings are bounded by
//! balls in space, which are halved until the answer is plain.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::Geodesy;
use ogrcut_kernel::index::locate_in;
use ogrcut_kernel::space::{self, Xyz};
use ogrcut_kernel::{BoxTree, Location, Rect, Shape, Xy, segment};

/// The search ends where it knows a distance to this share.
const PRECISION: f64 = 0.002;
/// A box's edges may bulge past its corners, in space.
const BULGE: f64 = 1.2;

/// Some edges of a ring, or a stretch of one edge.
#[derive(Clone, Copy)]
enum Stretch<'a> {
    Edges(&'a [Xy]),
    Within([Xy; 2]),
}

/// A stretch, all of which is within `radius` of its `start`.
#[derive(Clone, Copy)]
struct Ball<'a> {
    stretch: Stretch<'a>,
    start: Xyz,
    radius: f64,
}

pub struct Vicinity<'a> {
    geodesy: &'a Geodesy,
    /// The distance, as a straight line in space.
    chord: f64,
    shapes: &'a [&'a Shape],
    boxes: BoxTree,
    rings: RTree<GeomWithData<Rectangle<Xyz>, Ball<'a>>>,
}

impl<'a> Vicinity<'a> {
    pub fn new(shapes: &'a [&'a Shape], distance: f64, geodesy: &'a Geodesy) -> Self {
        let rings = shapes.iter().flat_map(|shape| shape.paths().map(|path| shape.path(path)));
        let balls = rings.filter_map(|ring| ball(Stretch::Edges(ring), geodesy));
        let leaves = balls.map(|ball| GeomWithData::new(around(&ball, 0.0).into(), ball)).collect();
        let boxes = BoxTree::new(shapes.iter().map(|shape| shape.bounds()).zip(0..));
        Self { geodesy, chord: geodesy.chord(distance), shapes, boxes, rings: RTree::bulk_load(leaves) }
    }

    /// Whether any of polygon `part` of a shape is within the distance.
    pub fn reaches(&self, polygons: &Shape, part: usize) -> bool {
        let is_near = |ring: usize| {
            let Some(theirs) = ball(Stretch::Edges(polygons.path(ring)), self.geodesy) else { return false };
            let near = || self.rings.locate_in_envelope_intersecting(around(&theirs, self.chord)).map(|leaf| leaf.data);
            near().any(|ours| space::distance(ours.start, theirs.start) <= self.chord)
                || near().any(|ours| self.come_near(ours, theirs))
        };
        let start = polygons.outline(part)[0];
        let is_within = |shape: &Shape| shape.parts().any(|own| holds(shape, own, start));
        let has_a_start_there = |shape: &Shape| shape.parts().any(|own| holds(polygons, part, shape.outline(own)[0]));
        polygons.paths_of(part).any(is_near)
            || self.boxes.any(&Rect::at(start), |at| is_within(self.shapes[at]))
            || self.boxes.any(&polygons.part_bounds(part), |at| has_a_start_there(self.shapes[at]))
    }

    fn come_near(&self, a: Ball, b: Ball) -> bool {
        let apart = space::distance(a.start, b.start);
        let spread = a.radius + b.radius;
        if apart <= self.chord || apart > self.chord + spread {
            return apart <= self.chord;
        }
        if spread <= (PRECISION * self.chord).max(1e-12 * space::length(a.start)) {
            return true;
        }
        let (larger, other) = if a.radius >= b.radius { (a, b) } else { (b, a) };
        halves(larger.stretch)
            .into_iter()
            .filter_map(|half| ball(half, self.geodesy))
            .any(|half| self.come_near(half, other))
    }
}

fn holds(polygons: &Shape, part: usize, point: Xy) -> bool {
    let rings = polygons.paths_of(part);
    rings.clone().all(|ring| (locate_in(polygons.path(ring), point) == Location::Outside) == (ring != rings.start))
}

fn around(ball: &Ball, margin: f64) -> AABB<Xyz> {
    let [low, high] = [-1.0, 1.0].map(|side| ball.start.map(|ordinate| ordinate + side * (ball.radius + margin)));
    AABB::from_corners(low, high)
}

/// `None` for a stretch that has no place on the ground.
fn ball<'a>(stretch: Stretch<'a>, geodesy: &Geodesy) -> Option<Ball<'a>> {
    let path = match &stretch {
        Stretch::Edges(path) => path,
        Stretch::Within(ends) => &ends[..],
    };
    let start = geodesy.in_space(path[0])?;
    let bounds = Rect::around(path);
    let places = bounds.corners().into_iter().chain([bounds.centre()]).filter_map(|place| geodesy.in_space(place));
    let radius = BULGE * places.map(|place| space::distance(start, place)).fold(0.0, f64::max);
    Some(Ball { stretch, start, radius })
}

fn halves(stretch: Stretch) -> [Stretch; 2] {
    match stretch {
        Stretch::Edges(&[a, b]) | Stretch::Within([a, b]) => {
            let middle = segment::along(a, b, 0.5);
            [Stretch::Within([a, middle]), Stretch::Within([b, middle])]
        }
        Stretch::Edges(path) => [Stretch::Edges(&path[..=path.len() / 2]), Stretch::Edges(&path[path.len() / 2..])],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crs::Crs;
    use ogrcut_kernel::testing::shape;

    #[test]
    fn a_distance_is_between_edges_and_goes_on_across_the_antimeridian() {
        let geodesy = Geodesy::of(Some(&Crs::wgs84().unwrap()));
        let land = shape("POLYGON ((170 55, 179.9 55, 179.9 65, 170 65, 170 55))");
        let islets = shape(
            "MULTIPOLYGON (((-179.8 60.1, -179.9 60, -179.8 59.9, -179.8 60.1)), ((175 60, 175.1 60, 175 60.1, 175 60)))",
        );
        // A fifth of a degree is 11,160 m at 60°.
        let reaches = |metres, part| Vicinity::new(&[&land], metres, &geodesy).reaches(&islets, part);
        assert!(reaches(11_200.0, 0) && !reaches(11_100.0, 0) && reaches(1.0, 1));
    }
}

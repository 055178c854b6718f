//! The buffer's outline of all that is within a distance of an outer boundary.
//!
//! That is a disc around each vertex and a strip along each edge. An edge that is shorter than the distance gets discs along
//! it instead, and the Delaunay triangles of their centres show which arcs of their discs lie bare. So the work follows the buffer's outline,
//! and not the fjords behind it.

use std::f64::consts::{PI, TAU};

use foldhash::HashMap;
use spade::Triangulation;

use super::chords::Chord;
use super::projector::{LabelledLine, LineProjector};
use super::surface::Surface;
use super::thinning;
use super::voronoi::{DelaunayEdge, Voronoi};
use crate::GeometryError;
use crate::space::{self, Xyz};
use crate::topology::boundary_edge::BoundaryEdge;
use crate::topology::linework::NONE;

const SOUTH_POLE: Xyz = [0.0, 0.0, -1.0];

/// Lines that enclose, as label 0, all empty land within `distance` of a `outer_boundary`, to within `tolerance`. Both are in the
/// surface's units.
pub fn outline(
    surface: Surface,
    outer_boundary: &[BoundaryEdge],
    distance: f64,
    tolerance: f64,
) -> Result<Vec<LabelledLine>, GeometryError> {
    let is_round = matches!(surface, Surface::Round(_));
    let mut buffer =
        BufferOutline { surface, distance, tolerance, projector: LineProjector::new(surface, tolerance / 4.0) };
    if is_round && distance >= 0.99 * PI {
        buffer.projector.add_sheet(0);
        return buffer.projector.into_lines();
    }
    // Between two discs this far apart, the buffer's outline dips by a quarter of the tolerance.
    let spacing = (2.0 * distance.min(1.0) * tolerance).sqrt();
    let mut centres = Vec::new();
    let mut long = Vec::new();
    for chord in surface.chords(outer_boundary, tolerance / 8.0)? {
        let length = chord.length();
        // A strip must not hold the south pole, or the projector could not tell how many do.
        let is_polar = is_round && space::distance(chord.from, SOUTH_POLE) < 1.1 * distance + length;
        if length > spacing.max(distance) && !is_polar {
            long.push(chord);
        } else {
            let steps = (length / spacing).ceil();
            let along = |step: u32| surface.settle(space::along(chord.from, chord.to, f64::from(step) / steps));
            centres.extend((centres.last() != Some(&chord.from)).then_some(chord.from));
            centres.extend((1..steps as u32).map(along).chain([chord.to]));
        }
    }
    let next = successors(&long, &mut centres);
    buffer.draw_discs(&thinning::outermost(&centres, spacing / 1.5, |point| surface.up(point)))?;
    buffer.draw_strips(&long, &next);
    buffer.projector.into_lines()
}

/// For each of the `long` chords, the one that goes on from its end, if just one does. Every other end is added to `centres`.
fn successors(long: &[Chord], centres: &mut Vec<Xyz>) -> Vec<Option<usize>> {
    let mut meetings = HashMap::<[u64; 3], ([u32; 2], usize)>::default();
    for (at, chord) in long.iter().enumerate() {
        let starting = meetings.entry(space::bits(chord.from)).or_default();
        *starting = ([starting.0[0] + 1, starting.0[1]], at);
        meetings.entry(space::bits(chord.to)).or_default().0[1] += 1;
    }
    let onward =
        |end: Xyz| meetings.get(&space::bits(end)).filter(|meeting| meeting.0 == [1, 1]).map(|meeting| meeting.1);
    centres.extend(long.iter().flat_map(|chord| [chord.from, chord.to]).filter(|&end| onward(end).is_none()));
    long.iter().map(|chord| onward(chord.to)).collect()
}

struct BufferOutline<'a> {
    surface: Surface<'a>,
    distance: f64,
    tolerance: f64,
    projector: LineProjector<'a>,
}

impl BufferOutline<'_> {
    /// The angle from one direction at a `centre` to another, counter-clockwise and from -π to π.
    fn turn(&self, centre: Xyz, from: Xyz, to: Xyz) -> f64 {
        space::dot(space::cross(from, to), self.surface.up(centre)).atan2(space::dot(from, to))
    }

    /// The point of the circle about a `centre` that is at an `angle` from a direction.
    fn on_circle(&self, centre: Xyz, direction: Xyz, angle: f64) -> Xyz {
        let (sin, cos) = angle.sin_cos();
        let direction =
            space::moved(direction.map(|part| part * cos), space::cross(self.surface.up(centre), direction), sin);
        self.surface.walk_truly(centre, direction, self.distance)
    }

    /// Draws the circle about a `centre` from one of its `ends` to the other, which are at those `angles` from a direction.
    fn draw_arc(&mut self, centre: Xyz, direction: Xyz, angles: [f64; 2], ends: [Xyz; 2]) {
        let sweep = (angles[1] - angles[0]).max(0.0);
        let steps = (sweep / (2.0 * self.tolerance / self.distance).sqrt()).ceil();
        let between = (1..steps as u32)
            .map(|step| self.on_circle(centre, direction, angles[0] + sweep * f64::from(step) / steps));
        let path: Vec<Xyz> = [ends[0]].into_iter().chain(between).chain([ends[1]]).collect();
        self.projector.draw(path, 0);
    }

    /// Each strip reaches a little way inland too, so that no crack is left along the outer boundary.
    fn draw_strips(&mut self, long: &[Chord], next: &[Option<usize>]) {
        let surface = self.surface;
        let normal = |chord: &Chord| surface.left_of(chord.from, chord.to);
        let offset = |chord: &Chord, end: Xyz, distance: f64| surface.walk_truly(end, normal(chord), distance);
        let wedge =
            |at: usize| next[at].filter(|&next| self.turn(long[at].to, normal(&long[next]), normal(&long[at])) > 0.0);
        let wedges: Vec<Option<usize>> = (0..long.len()).map(wedge).collect();
        let mut starts_with_wedge = vec![false; long.len()];
        wedges.iter().flatten().for_each(|&next| starts_with_wedge[next] = true);
        for (at, chord) in long.iter().enumerate() {
            let [inner, outer] =
                [-self.tolerance, self.distance].map(|by| [chord.from, chord.to].map(|end| offset(chord, end, by)));
            self.projector.draw([chord.from, inner[0], inner[1], chord.to], 0);
            match wedges[at].map(|next| &long[next]) {
                Some(next) => {
                    let angles = [0.0, self.turn(chord.to, normal(next), normal(chord))];
                    self.draw_arc(chord.to, normal(next), angles, [offset(next, next.from, self.distance), outer[1]]);
                }
                None => self.projector.draw([chord.to, outer[1]], 0),
            }
            self.projector.draw([outer[1], outer[0]], 0);
            if !starts_with_wedge[at] {
                self.projector.draw([outer[0], chord.from], 0);
            }
        }
    }

    fn draw_discs(&mut self, centres: &[Xyz]) -> Result<(), GeometryError> {
        let Some(&anchor) = centres.first() else { return Ok(()) };
        let surface = self.surface;
        let voronoi =
            Voronoi::new(surface, centres.iter().map(|&centre| (centre, 0)), (anchor, 0), self.tolerance / 16.0)?;
        let discs = Discs::new(&voronoi, self.distance);
        let mut links = Vec::new();
        for site in voronoi.delaunay.vertices().filter(|site| site.data().owner != NONE) {
            let centre = site.data().point;
            links.clear();
            links.extend(site.out_edges().filter(|&edge| discs.links(edge)));
            if links.is_empty() {
                let direction = space::perpendicular(surface.up(centre));
                self.draw_arc(centre, direction, [0.0, TAU], [self.on_circle(centre, direction, 0.0); 2]);
            }
            for (at, &link) in links.iter().enumerate().filter(|&(_, &link)| !discs.fill_left_of(link)) {
                let next = links[(at + 1) % links.len()];
                let ([towards, onward], [opening, closing]) =
                    ([link, next].map(|edge| discs.heading(edge)), [link, next].map(|edge| discs.spread(edge)));
                let between = if next == link { TAU } else { self.turn(centre, towards, onward).rem_euclid(TAU) };
                let crossing = |edge: DelaunayEdge| {
                    self.on_circle(edge.from().data().point, discs.heading(edge), discs.spread(edge))
                };
                self.draw_arc(centre, towards, [opening, between - closing], [crossing(link), crossing(next.rev())]);
            }
        }
        if self.projector.areas().get(&0).is_none_or(|&area| area < 0.0) {
            self.projector.add_sheet(0);
        }
        Ok(())
    }
}

/// Equal discs about the sites of a triangulation.
struct Discs<'a> {
    voronoi: &'a Voronoi<'a>,
    radius: f64,
    /// The radius as a straight line in space.
    chord: f64,
    /// For each triangle, whether the discs of its corners cover it.
    is_filled: Vec<bool>,
}

impl<'a> Discs<'a> {
    fn new(voronoi: &'a Voronoi<'a>, radius: f64) -> Self {
        let chord = if let Surface::Round(_) = voronoi.surface { 2.0 * (radius / 2.0).sin() } else { radius };
        let is_filled = |edge: DelaunayEdge| {
            voronoi
                .centre_left_of(edge)
                .is_some_and(|centre| space::distance(centre, edge.from().data().point) <= chord)
                && [edge, edge.next(), edge.prev()].iter().all(|side| side.from().data().owner != NONE)
        };
        let is_filled = voronoi.delaunay.all_faces().map(|face| face.adjacent_edge().is_some_and(is_filled)).collect();
        Self { voronoi, radius, chord, is_filled }
    }

    fn fill_left_of(&self, edge: DelaunayEdge) -> bool {
        self.is_filled[edge.face().index()]
    }

    /// Whether the discs at an edge's ends meet, anywhere that no other site is nearer to.
    fn links(&self, edge: DelaunayEdge) -> bool {
        let edge = edge.as_undirected().as_directed();
        let [from, to] = edge.vertices().map(|site| *site.data());
        let meet_halfway = |bisector: super::voronoi::Bisector| {
            bisector.span[0] <= 0.0
                && 0.0 <= bisector.span[1]
                && space::distance(bisector.middle, from.point) <= self.chord
        };
        self.fill_left_of(edge)
            || self.fill_left_of(edge.rev())
            || (from.owner != NONE && to.owner != NONE && self.voronoi.bisector(edge).is_some_and(meet_halfway))
    }

    /// The direction in which an edge starts.
    fn heading(&self, edge: DelaunayEdge) -> Xyz {
        let [from, to] = edge.vertices().map(|site| site.data().point);
        space::cross(self.voronoi.surface.left_of(from, to), self.voronoi.surface.up(from))
    }

    /// The angle between an edge and the way from its start to where the two circles cross.
    fn spread(&self, edge: DelaunayEdge) -> f64 {
        let [from, to] = edge.vertices().map(|site| site.data().point);
        let cosine = match self.voronoi.surface {
            Surface::Round(_) => (space::angle(from, to) / 2.0).tan() / self.radius.tan(),
            Surface::Flat(_) => space::distance(from, to) / 2.0 / self.radius,
        };
        cosine.clamp(-1.0, 1.0).acos()
    }
}

//! The path cutter: where a line meets other edges, and the arcs between.
//!
//! A line is a path. It keeps its direction and its retraced stretches, is cut on every pass over an
//! edge, and is never cut by itself.

use std::ops::Range;

use super::passes::Pass;
use crate::index::Edge;
use crate::segment::{self, Meeting};
use crate::tolerances::ALONG;
use crate::{Indexed, IndexedSet, Kind, Location, Rect, Shape, Tolerance, Xy};

/// A place on a path: fraction `t` of the edge that starts at `vertex`, with `t` below 1.
#[derive(Clone, Copy, Debug)]
pub struct Station {
    vertex: usize,
    t: f64,
    pub xy: Xy,
}

impl Station {
    fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.vertex.cmp(&other.vertex).then(self.t.total_cmp(&other.t)).then(segment::compare(&self.xy, &other.xy))
    }

    fn is_before(&self, other: &Self) -> bool {
        (self.vertex, self.t) < (other.vertex, other.t)
    }
}

/// One path of a shape, with the places where blades meet it.
pub struct PathCutter<'a> {
    shape: &'a Shape,
    vertices: Range<usize>,
    /// Meetings nearer than this to each other, or to a vertex, differ only by rounding.
    slack: f64,
    /// A vertex that is this near the other's edge ends a stretch.
    hairline: f64,
    /// Crossings, touches and the ends of shared stretches, in order along the path.
    meetings: Vec<Station>,
    /// The stretches that run along a blade, in order and apart.
    shared: Vec<(Station, Station)>,
    /// The places where it meets a blade only to within rounding, in no order.
    grazes: Vec<Station>,
}

impl<'a> PathCutter<'a> {
    /// Finds where path number `path` of `line` meets the lines and rings of `blades`.
    pub fn new(line: &'a Indexed, path: usize, blades: &[&Indexed]) -> Self {
        let (shape, bounds) = (&*line.shape, line.path_bounds(path));
        let vertices = shape.vertices_of(path);
        let xy = shape.path(path);
        let (slack, hairline) = (bounds.rounding(), bounds.hairline());
        let mut cutter =
            Self { shape, vertices, slack, hairline, meetings: Vec::new(), shared: Vec::new(), grazes: Vec::new() };
        for blade in blades {
            blade.any_pair_with(line, path, hairline, |number, edge| {
                let a = xy[number];
                let b = xy[number + 1];
                cutter.add_grazes(cutter.vertices.start + number, edge);
                let station = |point| cutter.station(cutter.vertices.start + number, point);
                match segment::meet(a, b, edge.a, edge.b) {
                    _ if a == b || edge.a == edge.b => {}
                    Meeting::Cross => cutter.meetings.push(station(segment::crossing(a, b, edge.a, edge.b))),
                    Meeting::Touch(point) if !runs_along_next_door(xy, number, point, edge.a, edge.b) => {
                        cutter.meetings.push(station(point))
                    }
                    Meeting::Overlap(p, q) => {
                        let p = station(p);
                        let q = station(q);
                        cutter.shared.push(if p.is_before(&q) { (p, q) } else { (q, p) });
                    }
                    _ => {}
                }
                false
            });
        }
        cutter.shared.sort_by(|a, b| a.0.order(&b.0));
        cutter.shared.dedup_by(|next, stretch| {
            let joins = !stretch.1.is_before(&next.0);
            if joins && stretch.1.is_before(&next.1) {
                stretch.1 = next.1;
            }
            joins
        });
        cutter.meetings.extend(cutter.shared.iter().flat_map(|stretch| [stretch.0, stretch.1]));
        cutter.tidy();
        cutter
    }

    /// Notes where the edge that starts at `vertex`, and a blade's `edge`, pass each other's ends.
    fn add_grazes(&mut self, vertex: usize, edge: Edge) {
        let [a, b] = [self.shape.xy[vertex], self.shape.xy[vertex + 1]];
        for (end, at) in [(a, vertex), (b, vertex + 1)] {
            if segment::passes_within(edge.a, edge.b, end, self.hairline) {
                self.grazes.push(self.at_vertex(at));
            }
        }
        for end in [edge.a, edge.b] {
            if segment::passes_within(a, b, end, self.hairline) {
                let is_on_it = segment::passes_within(a, b, end, self.slack);
                self.grazes.push(self.station(vertex, if is_on_it { end } else { segment::nearest_point(a, b, end) }));
            }
        }
    }

    /// Adds a meeting at the nearest place of each pass. Returns the points of those that are not at the path's own ends.
    pub fn add_points(&mut self, passes: &[Pass]) -> Vec<Xy> {
        let stations: Vec<Station> =
            passes.iter().map(|pass| self.station(self.vertices.start + pass.edge, pass.at)).collect();
        let cutting = passes.iter().zip(&stations).filter(|(_, station)| self.is_between_ends(station));
        let cutting = cutting.map(|(pass, _)| pass.point).collect();
        self.meetings.extend(stations);
        self.tidy();
        cutting
    }

    /// Leads the path through each blade's end that it passes, so that the two share a vertex. That takes the place of
    /// the meetings within `tolerance` of it, such as where the blade overshoots.
    pub fn add_ends(&mut self, passes: &[Pass], tolerance: Tolerance) {
        let mut junctions = Vec::new();
        let mut is_replaced = vec![false; self.meetings.len()];
        for pass in passes {
            let nearest = self.station(self.vertices.start + pass.edge, pass.at);
            if !self.is_between_ends(&nearest) {
                continue;
            }
            let next = self.meetings.partition_point(|meeting| meeting.is_before(&nearest));
            let is_near = |at: &usize| self.is_near(self.meetings[*at].xy, pass.point, tolerance);
            for at in (0..next).rev().take_while(is_near).chain((next..self.meetings.len()).take_while(is_near)) {
                is_replaced[at] = true;
            }
            // An end beside a vertex comes just after it.
            let t = if nearest.t == 0.0 && nearest.xy != pass.point { f64::MIN_POSITIVE } else { nearest.t };
            junctions.push(Station { t, xy: pass.point, ..nearest });
        }
        let mut replaced = is_replaced.into_iter();
        self.meetings.retain(|_| replaced.next() == Some(false));
        self.meetings.append(&mut junctions);
        self.meetings.sort_by(Station::order);
        self.meetings.dedup_by(|next, kept| next.vertex == kept.vertex && next.xy == kept.xy);
    }

    /// Drops the meetings that the path's own ends overshoot by no more than `tolerance`.
    pub fn spare_ends(&mut self, tolerance: Tolerance) {
        let Range { start, end } = self.vertices;
        let xy = &self.shape.xy;
        let is_near = |point: Xy, vertex: usize| self.is_near(point, xy[vertex], tolerance);
        let head_end = (start..end).take_while(|&vertex| is_near(xy[vertex], start)).last().unwrap_or(start);
        let tail_start =
            (start..end).rev().take_while(|&vertex| is_near(xy[vertex], end - 1)).last().unwrap_or(end - 1);
        let is_overshot = |meeting: &Station| {
            (meeting.vertex <= head_end && is_near(meeting.xy, start))
                || (meeting.vertex + 1 >= tail_start && is_near(meeting.xy, end - 1))
        };
        self.meetings = self.meetings.iter().copied().filter(|meeting| !is_overshot(meeting)).collect();
    }

    fn is_near(&self, a: Xy, b: Xy, tolerance: Tolerance) -> bool {
        segment::distance(a, b) <= self.hairline || tolerance.joins(a, b)
    }

    fn is_between_ends(&self, station: &Station) -> bool {
        self.at_vertex(self.vertices.start).is_before(station)
            && station.is_before(&self.at_vertex(self.vertices.end - 1))
    }

    fn at_vertex(&self, mut vertex: usize) -> Station {
        // Repeats of a vertex are one place.
        while vertex > self.vertices.start && self.shape.xy[vertex - 1] == self.shape.xy[vertex] {
            vertex -= 1;
        }
        Station { vertex, t: 0.0, xy: self.shape.xy[vertex] }
    }

    fn station(&self, vertex: usize, point: Xy) -> Station {
        let a = self.shape.xy[vertex];
        let b = self.shape.xy[vertex + 1];
        let from_a = segment::distance(a, point);
        let from_b = segment::distance(b, point);
        if from_a.min(from_b) <= self.slack {
            return self.at_vertex(vertex + usize::from(from_b < from_a));
        }
        Station { vertex, t: from_a / (from_a + from_b), xy: point }
    }

    fn tidy(&mut self) {
        self.meetings.sort_by(Station::order);
        self.meetings
            .dedup_by(|next, kept| next.vertex == kept.vertex && segment::distance(next.xy, kept.xy) <= self.slack);
    }

    /// Every meeting, with its Z and M.
    pub fn meetings(&self) -> impl Iterator<Item = (Xy, [f64; 2])> + '_ {
        self.meetings.iter().map(|station| (station.xy, self.shape.zm_along(station.vertex, station.t)))
    }

    /// Makes the path a ring, whose start is no end: a shared stretch may run on through it.
    pub fn close(&mut self) {
        let start = self.at_vertex(self.vertices.start);
        let end = self.at_vertex(self.vertices.end - 1);
        if let (Some(first), Some(last)) = (self.shared.first(), self.shared.last())
            && !start.is_before(&first.0)
            && !last.1.is_before(&end)
            && self.shared.len() > 1
        {
            self.meetings.retain(|station| station.xy != start.xy);
        }
    }

    /// The path's ends and the meetings between them.
    fn stops(&self) -> Vec<Station> {
        let start = self.at_vertex(self.vertices.start);
        let end = self.at_vertex(self.vertices.end - 1);
        let between = self.meetings.iter().filter(|station| self.is_between_ends(station));
        [start].into_iter().chain(between.copied()).chain([Station { vertex: self.vertices.end - 1, ..end }]).collect()
    }

    fn add_arc(&self, from: Station, to: Station, out: &mut Shape) {
        out.push(from.xy, self.shape.zm_along(from.vertex, from.t));
        out.extend_from(self.shape, from.vertex + 1..to.vertex + 1);
        if to.t > 0.0 {
            out.push(to.xy, self.shape.zm_along(to.vertex, to.t));
        }
        out.end_path();
        out.end_part(Kind::Line);
    }

    /// Adds each arc between meetings to `out`, as a part.
    pub fn split(&self, out: &mut Shape) {
        for arc in self.stops().windows(2) {
            self.add_arc(arc[0], arc[1], out);
        }
    }

    /// Adds to `out` the arcs that are inside `areas`, or those that are outside; those that follow each other stay one
    /// part. `areas` are the blades. An arc along their boundary, to within rounding, is inside.
    pub fn keep(mut self, areas: &IndexedSet, inside: bool, out: &mut Shape) {
        self.meetings.append(&mut self.grazes);
        self.tidy();
        let stops = self.stops();
        let mut open = None;
        for arc in stops.windows(2) {
            if self.is_inside(arc[0], arc[1], areas) == inside {
                open.get_or_insert(arc[0]);
            } else if let Some(from) = open.take() {
                self.add_arc(from, arc[0], out);
            }
        }
        if let Some(from) = open {
            self.add_arc(from, stops[stops.len() - 1], out);
        }
    }

    fn is_inside(&self, from: Station, to: Station, areas: &IndexedSet) -> bool {
        let started = self.shared.partition_point(|stretch| !from.is_before(&stretch.0));
        // A stretch whose ends are within rounding of each other has lost one end as a stop, so an arc may start on it and
        // run far beyond.
        if started > 0 && !self.shared[started - 1].1.is_before(&to) {
            return true;
        }
        // Any vertex within the arc is clear of the boundary, or it would have ended the arc.
        let mut vertices = self.shape.xy[from.vertex + 1..to.vertex + 1].iter().copied();
        let probe = vertices
            .find(|&vertex| vertex != from.xy && vertex != to.xy)
            .unwrap_or(segment::along(from.xy, to.xy, 0.5));
        let reach = ALONG * self.slack;
        let is_along = |edge: Edge| segment::passes_within(edge.a, edge.b, probe, reach);
        let near = Rect::at(probe).grown(reach);
        areas.any(&near, |area| area.locate(probe) != Location::Outside || area.any_edge(&near, is_along))
    }
}

/// Whether the blade edge `c`-`d`, which touches edge `number` at a vertex, overlaps the edge on the other
/// side of that vertex. Such a touch is a bend within a shared stretch, or its end, and no meeting of its own.
fn runs_along_next_door(path: &[Xy], number: usize, point: Xy, c: Xy, d: Xy) -> bool {
    let beyond = if point == path[number] {
        path[..number].iter().rfind(|vertex| **vertex != point)
    } else if point == path[number + 1] {
        path[number + 2..].iter().find(|vertex| **vertex != point)
    } else {
        None
    };
    beyond.is_some_and(|&vertex| matches!(segment::meet(point, vertex, c, d), Meeting::Overlap(..)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{indexed, shape, without_geos, wkt_of};

    fn arcs(line: &str, blade: &str) -> String {
        let line = shape(line);
        let mut out = Shape::with_dims(line.dims);
        without_geos(|| PathCutter::new(&Indexed::of(&line), 0, &[&indexed(blade)]).split(&mut out));
        wkt_of(&out)
    }

    #[test]
    fn a_line_is_cut_on_every_pass_and_keeps_its_direction() {
        assert_eq!(
            arcs("LINESTRING (0 0, 4 0, 0 0)", "LINESTRING (1 -1, 1 1)"),
            "MULTILINESTRING ((0 0,1 0),(1 0,4 0,1 0),(1 0,0 0))"
        );
    }

    #[test]
    fn a_shared_stretch_is_cut_only_at_its_ends() {
        assert_eq!(
            arcs("LINESTRING (0 0, 2 0, 4 0)", "LINESTRING (1 0, 2.5 0, 3 0)"),
            "MULTILINESTRING ((0 0,1 0),(1 0,2 0,3 0),(3 0,4 0))"
        );
    }

    #[test]
    fn a_line_along_an_edge_of_a_rounding_is_outside_beyond_it() {
        let area = indexed("POLYGON ((10.65 50.35, 10.649999999999997 50.35, 10.6 50.4, 10.64 50.4, 10.65 50.35))");
        for line in ["LINESTRING (10.25 50.35, 10.7 50.35)", "LINESTRING (10.7 50.35, 10.25 50.35)"].map(shape) {
            for (inside, wanted) in [(true, 0.0), (false, 0.45)] {
                let mut out = Shape::default();
                PathCutter::new(&Indexed::of(&line), 0, &[&area]).keep(&IndexedSet::new(&[&area]), inside, &mut out);
                let length: f64 = out.parts().map(|part| crate::measure::part_length(&out, part)).sum();
                assert!((length - wanted).abs() < 1e-12, "{}", wkt_of(&out));
            }
        }
    }

    #[test]
    fn z_and_m_are_interpolated_at_a_cut() {
        assert_eq!(
            arcs("LINESTRING ZM (0 0 0 8, 4 0 8 0)", "LINESTRING Z (1 -1 99, 1 1 99)"),
            "MULTILINESTRING ZM ((0 0 0 8,1 0 2 6),(1 0 2 6,4 0 8 0))"
        );
    }
}

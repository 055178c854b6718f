//! Finding each place where a line passes within a tolerance of a point, such as a station or the end of another line.
//! `split` cuts there.

use crate::{Indexed, Kind, Rect, Shape, Tolerance, Xy, segment};

/// Where a path comes nearest to a point, on one of the times that it passes it.
#[derive(Clone, Copy)]
pub struct Pass {
    pub point: Xy,
    /// The number of the edge in the path.
    pub edge: usize,
    pub at: Xy,
    pub distance: f64,
}

/// The points of a blade that lie in a box, each with its part.
pub fn points_of(blade: &Indexed, near: &Rect) -> Vec<(Xy, usize)> {
    let paths = if blade.has_points() { blade.paths_near(near) } else { Vec::new() };
    let points = paths.into_iter().filter(|&path| blade.kind_of(path) == Kind::Point);
    points.map(|path| (blade.shape.path(path)[0], blade.part_of(path))).collect()
}

/// The ends of the blades' lines that lie in a box.
pub fn ends_of(blades: &[&Indexed], near: &Rect) -> Vec<Xy> {
    let mut ends = Vec::new();
    for blade in blades.iter().filter(|blade| blade.has_lines()) {
        blade.any_path(near, |path| {
            if let (Kind::Line, &[first, .., last]) = (blade.kind_of(path), blade.shape.path(path)) {
                ends.extend([first, last].into_iter().filter(|&end| near.holds(end)));
            }
            false
        });
    }
    ends
}

/// Each time that `path` passes within `tolerance` of one of `points`, in no order.
pub fn passes(path: &[Xy], mut points: Vec<Xy>, tolerance: Tolerance) -> Vec<Pass> {
    if points.is_empty() {
        return Vec::new();
    }
    points.sort_by(segment::compare);
    points.dedup();
    let mut line = Shape::default();
    line.push_path(path);
    line.end_part(Kind::Line);
    let line = Indexed::of(&line);
    let rounding = line.path_bounds(0).rounding();
    let mut near_edges = Vec::new();
    for point in points {
        let place = Rect::at(point);
        line.each_edge(&place.grown(tolerance.margin(&place).max(rounding)), |edge| {
            let nearest = tolerance.nearest(edge.a, edge.b, point);
            near_edges.extend(nearest.map(|(at, distance)| Pass { point, edge: edge.vertex, at, distance }));
        });
    }
    let is_one_pass =
        |a: &Pass, b: &Pass| a.point == b.point && b.edge == a.edge + 1 && tolerance.joins(path[b.edge], b.point);
    let nearest = |edges: &[Pass]| edges.iter().copied().min_by(|a, b| a.distance.total_cmp(&b.distance));
    near_edges.chunk_by(is_one_pass).filter_map(nearest).collect()
}

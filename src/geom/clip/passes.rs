//! The places where a path passes near points: those of a blade, or the ends of its lines.

use super::tolerance::Tolerance;
use crate::geom::{Indexed, Kind, Rect, Xy, segment};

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
    const STRIDE: usize = 16;
    if points.is_empty() {
        return Vec::new();
    }
    points.sort_by(segment::compare);
    points.dedup();
    let reach = tolerance.reach.max(Rect::around(path).rounding());
    let mut near_edges = Vec::new();
    for first in (0..path.len()).step_by(STRIDE) {
        let last = (first + STRIDE).min(path.len() - 1);
        let near = Rect::around(&path[first..=last]).grown(reach);
        let in_strip = points[points.partition_point(|point| point[0] < near.min[0])..]
            .iter()
            .take_while(|point| point[0] <= near.max[0]);
        for &point in in_strip.filter(|&&point| near.holds(point)) {
            for edge in first..last {
                let nearest = tolerance.nearest(path[edge], path[edge + 1], point);
                near_edges.extend(nearest.map(|(at, distance)| Pass { point, edge, at, distance }));
            }
        }
    }
    near_edges.sort_by(|a, b| segment::compare(&a.point, &b.point).then(a.edge.cmp(&b.edge)));
    let is_one_pass =
        |a: &Pass, b: &Pass| a.point == b.point && b.edge == a.edge + 1 && tolerance.joins(path[b.edge], b.point);
    let nearest = |edges: &[Pass]| edges.iter().copied().min_by(|a, b| a.distance.total_cmp(&b.distance));
    near_edges.chunk_by(is_one_pass).filter_map(nearest).collect()
}

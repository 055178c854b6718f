//! One feature against the blades near it.

use std::collections::HashSet;

use ogrcut_kernel::clip::faces;
use ogrcut_kernel::clip::passes::{Pass, ends_of, passes};
use ogrcut_kernel::clip::path::PathCutter;
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::{BoxTree, GeometryError, Indexed, IndexedSet, Kind, Rect, Shape, Tolerance, Xy, segment};

/// What is near one feature.
pub struct Blades<'a> {
    pub features: IndexedSet<'a>,
    /// Those of their points that may cut it.
    pub points: &'a [Xy],
    pub point_tree: Option<BoxTree>,
    pub tolerance: Tolerance<'a>,
}

impl Blades<'_> {
    /// Each time that a path passes one of the points.
    pub fn passes(&self, path: &[Xy]) -> Vec<Pass> {
        let bounds = Rect::around(path);
        let near = self.point_tree.iter().flat_map(|tree| tree.near(&bounds.grown(self.tolerance.margin(&bounds))));
        passes(path, near.map(|at| self.points[at]).collect(), self.tolerance)
    }

    /// Adds to `used` the points that cut the path.
    fn cutter<'a>(&self, feature: &'a Indexed, path: usize, spares_ends: bool, used: &mut Vec<Xy>) -> PathCutter<'a> {
        let xy = feature.shape.path(path);
        let bounds = feature.path_bounds(path);
        let reach = bounds.grown(self.tolerance.margin(bounds).max(bounds.hairline()));
        let near = self.features.near(&reach);
        let mut cutter = PathCutter::new(feature, path, &near);
        if spares_ends {
            cutter.spare_ends(self.tolerance);
        }
        if !self.points.is_empty() {
            used.extend(cutter.add_points(&self.passes(xy)));
        }
        let ends = ends_of(&near, &reach);
        if !ends.is_empty() {
            cutter.add_ends(&passes(xy, ends, self.tolerance), self.tolerance);
        }
        cutter
    }
}

/// The faces and arcs of a feature, each as a part, with its points. `None` if nothing is cut.
/// The blade's points that cut it are added to `used`.
pub fn pieces(feature: &Shape, blades: &Blades, used: &mut Vec<Xy>) -> Result<Option<Shape>, GeometryError> {
    if blades.features.all.is_empty() {
        return Ok(None);
    }
    let mut out = Shape::with_dims(feature.dims);
    let mut index = None;
    for part in feature.parts() {
        match feature.kind(part) {
            Kind::Point => out.append_part(feature, part),
            Kind::Line => {
                let index = index.get_or_insert_with(|| Indexed::of(feature));
                blades.cutter(index, feature.paths_of(part).start, true, used).split(&mut out)
            }
            Kind::Polygon => {
                let (polygon, bounds) = (feature.part(part), feature.part_bounds(part));
                let mut faces = faces::faces(&polygon, &blades.features.near(&bounds.grown(bounds.hairline())))?;
                if let Some(faces) = &mut faces {
                    Heights::restore(&polygon, faces);
                }
                out.append(faces.as_ref().unwrap_or(&polygon));
            }
        }
    }
    Ok((out.parts().len() > feature.parts().len()).then_some(out))
}

/// The distinct points where a feature, or a polygon's boundary, meets the blades, in order along it.
pub fn meeting_points(feature: &Shape, blades: &Blades) -> Shape {
    let mut out = Shape::with_dims(feature.dims);
    let mut seen = HashSet::new();
    let index = Indexed::of(feature);
    let mut add = |xy: Xy, zm| {
        if seen.insert(segment::bits(xy)) {
            out.push(xy, zm);
            out.end_path();
            out.end_part(Kind::Point);
        }
    };
    for part in feature.parts().filter(|_| !blades.features.all.is_empty()) {
        for path in feature.paths_of(part) {
            if feature.kind(part) == Kind::Point {
                let vertex = feature.vertices_of(path).start;
                let place = Rect::at(feature.xy[vertex]);
                let near = place.grown(blades.tolerance.margin(&place));
                if blades.features.any(&near, |blade| is_on(blade, place.min, &near, blades.tolerance)) {
                    add(feature.xy[vertex], feature.zm_at(vertex));
                }
                continue;
            }
            let mut cutter = blades.cutter(&index, path, false, &mut Vec::new());
            if feature.kind(part) == Kind::Polygon {
                cutter.close();
            }
            for (xy, zm) in cutter.meetings() {
                add(xy, zm);
            }
        }
    }
    out
}

fn is_on(blade: &Indexed, point: Xy, near: &Rect, tolerance: Tolerance) -> bool {
    blade.any_edge(near, |edge| match blade.kind_of(edge.path) {
        Kind::Point => tolerance.joins(point, edge.a),
        _ => Rect::spanning(edge.a, edge.b).holds(point) && segment::orient(edge.a, edge.b, point) == 0.0,
    })
}

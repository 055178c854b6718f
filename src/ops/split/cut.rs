//! One feature against the blades near it.

use std::collections::HashSet;

use crate::geom::clip::faces;
use crate::geom::clip::passes::{ends_of, passes};
use crate::geom::clip::path::PathCutter;
use crate::geom::clip::tolerance::Tolerance;
use crate::geom::heights::Heights;
use crate::geom::{Fault, Indexed, Kind, Rect, Shape, Xy, segment};

/// What is near one feature.
pub struct Blades<'a> {
    pub features: Vec<&'a Indexed<'a>>,
    /// Those of their points that may cut it.
    pub points: Vec<Xy>,
    pub tolerance: Tolerance<'a>,
}

impl Blades<'_> {
    /// Adds to `used` the points that cut the path.
    fn cutter<'a>(&self, shape: &'a Shape, path: usize, spares_ends: bool, used: &mut Vec<Xy>) -> PathCutter<'a> {
        let xy = shape.path(path);
        let bounds = Rect::around(xy);
        let mut cutter = PathCutter::new(shape, path, &self.features);
        if spares_ends {
            cutter.spare_ends(self.tolerance);
        }
        if !self.points.is_empty() {
            used.extend(cutter.add_points(&passes(xy, self.points.clone(), self.tolerance)));
        }
        let ends = ends_of(&self.features, &bounds.grown(self.tolerance.reach.max(bounds.rounding())));
        if !ends.is_empty() {
            cutter.add_ends(&passes(xy, ends, self.tolerance), self.tolerance);
        }
        cutter
    }
}

/// The faces and arcs of a feature, each as a part, with its points. `None` if nothing is cut.
/// The blade's points that cut it are added to `used`.
pub fn pieces(feature: &Shape, blades: &Blades, used: &mut Vec<Xy>) -> Result<Option<Shape>, Fault> {
    if blades.features.is_empty() {
        return Ok(None);
    }
    let mut out = Shape::with_dims(feature.dims);
    for part in feature.parts() {
        match feature.kind(part) {
            Kind::Point => out.append_part(feature, part),
            Kind::Line => blades.cutter(feature, feature.paths_of(part).start, true, used).split(&mut out),
            Kind::Polygon => {
                let polygon = feature.part(part);
                let mut faces = faces::faces(&polygon, &blades.features)?;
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
    let mut add = |xy: Xy, zm| {
        if seen.insert(segment::bits(xy)) {
            out.push(xy, zm);
            out.end_path();
            out.end_part(Kind::Point);
        }
    };
    for part in feature.parts().filter(|_| !blades.features.is_empty()) {
        for path in feature.paths_of(part) {
            if feature.kind(part) == Kind::Point {
                let vertex = feature.vertices_of(path).start;
                if blades.features.iter().any(|blade| is_on(blade, feature.xy[vertex], blades.tolerance)) {
                    add(feature.xy[vertex], feature.zm_at(vertex));
                }
                continue;
            }
            let mut cutter = blades.cutter(feature, path, false, &mut Vec::new());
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

fn is_on(blade: &Indexed, point: Xy, tolerance: Tolerance) -> bool {
    blade.any_edge(&Rect::at(point).grown(tolerance.reach), |edge| match blade.kind_of(edge.path) {
        Kind::Point => tolerance.joins(point, edge.a),
        _ => Rect::spanning(edge.a, edge.b).holds(point) && segment::orient(edge.a, edge.b, point) == 0.0,
    })
}

//! One feature against the blades near it.

use std::collections::HashSet;

use crate::geom::clip::faces;
use crate::geom::clip::path::PathCutter;
use crate::geom::clip::tolerance::Tolerance;
use crate::geom::heights::Heights;
use crate::geom::{Fault, Indexed, Kind, Rect, Shape, Xy, segment};

fn cutter<'a>(shape: &'a Shape, path: usize, blades: &[&Indexed], tolerance: Tolerance) -> PathCutter<'a> {
    let mut cutter = PathCutter::new(shape, path, blades);
    let with_points: Vec<&Indexed> = blades.iter().copied().filter(|blade| blade.has_points()).collect();
    if !with_points.is_empty() {
        cutter.add_points(&with_points, tolerance);
    }
    cutter
}

/// The faces and arcs of a feature, each as a part, with its points. `None` if nothing is cut.
pub fn pieces(feature: &Shape, blades: &[&Indexed], tolerance: Tolerance) -> Result<Option<Shape>, Fault> {
    if blades.is_empty() {
        return Ok(None);
    }
    let mut out = Shape::with_dims(feature.dims);
    for part in feature.parts() {
        match feature.kind(part) {
            Kind::Point => out.append_part(feature, part),
            Kind::Line => cutter(feature, feature.paths_of(part).start, blades, tolerance).split(&mut out),
            Kind::Polygon => {
                let polygon = feature.part(part);
                let mut faces = faces::faces(&polygon, blades)?;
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
pub fn meeting_points(feature: &Shape, blades: &[&Indexed], tolerance: Tolerance) -> Shape {
    let mut out = Shape::with_dims(feature.dims);
    let mut seen = HashSet::new();
    let mut add = |xy: Xy, zm| {
        if seen.insert(segment::bits(xy)) {
            out.push(xy, zm);
            out.end_path();
            out.end_part(Kind::Point);
        }
    };
    for part in feature.parts().filter(|_| !blades.is_empty()) {
        for path in feature.paths_of(part) {
            if feature.kind(part) == Kind::Point {
                let vertex = feature.vertices_of(path).start;
                if blades.iter().any(|blade| is_on(blade, feature.xy[vertex], tolerance)) {
                    add(feature.xy[vertex], feature.zm_at(vertex));
                }
                continue;
            }
            let mut cutter = cutter(feature, path, blades, tolerance);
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
        Kind::Point => tolerance.nearest(point, point, edge.a).is_some(),
        _ => Rect::spanning(edge.a, edge.b).holds(point) && segment::orient(edge.a, edge.b, point) == 0.0,
    })
}

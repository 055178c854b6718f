//! Shapes from WKT and back, for unit tests.

use super::Xy;
use super::{BaseType, Dims, Form, GeometryType, Kind};
use geos::{Geom, Geometry};

use super::{Indexed, Shape, engine, wkb};

/// It takes the usual types, with Z or M. The paths of a shape are its innermost lists.
pub fn shape(wkt: &str) -> Shape {
    let spaced = wkt.replace('(', " ( ").replace(')', " ) ").replace(',', " , ");
    let (mut shape, mut ordinates) = (Shape::default(), Vec::new());
    // The kind in hand, and the depth at which a list is one whole part of it.
    let (mut depth, mut kind, mut part_depth) = (0, Kind::Point, 0);
    for word in spaced.split_whitespace() {
        match word {
            "Z" | "M" | "ZM" => shape.dims = Dims { z: word.contains('Z'), m: word.contains('M') },
            "(" => depth += 1,
            "," | ")" => {
                if let [x, y, rest @ ..] = &std::mem::take(&mut ordinates)[..] {
                    shape.dims.z |= !rest.is_empty() && shape.dims.is_flat();
                    let [z, m] = [(shape.dims.z, rest.first()), (shape.dims.m, rest.last())]
                        .map(|(has, value)| *value.filter(|_| has).unwrap_or(&0.0));
                    shape.push([*x, *y], [z, m]);
                }
                if word == ")" || kind == Kind::Point {
                    shape.end_path();
                }
                if kind == Kind::Point || (word == ")" && depth == part_depth) {
                    shape.end_part(kind);
                }
                depth -= usize::from(word == ")");
            }
            _ => match BaseType::from_name(word) {
                Some(base) => {
                    if depth == 0 {
                        shape.form = base
                            .kind()
                            .map_or(Form::Collection, |_| if base.is_single() { Form::Single } else { Form::Multi });
                    }
                    (kind, part_depth) = (base.kind().unwrap_or(kind), depth + 2 - usize::from(base.is_single()));
                }
                None => ordinates.extend((word != "EMPTY").then(|| word.parse::<f64>().unwrap())),
            },
        }
    }
    shape
}

pub fn indexed(wkt: &str) -> Indexed<'static> {
    Indexed::owning(shape(wkt))
}

/// As GDAL spells it, which keeps the order of vertices, and Z and M.
pub fn wkt_of(shape: &Shape) -> String {
    let list = |members: Vec<String>| format!("({})", members.join(","));
    let vertex = |at: usize| {
        let ([x, y], [z, m]) = (shape.xy[at], shape.zm_at(at));
        let ordinates = [Some(x), Some(y), shape.dims.z.then_some(z), shape.dims.m.then_some(m)].into_iter().flatten();
        ordinates
            .map(|ordinate| (format!("{ordinate:.14e}").parse::<f64>().unwrap() + 0.0).to_string())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let path = |path: usize| list(shape.vertices_of(path).map(vertex).collect());
    let part = |part: usize| {
        if shape.kind(part) == Kind::Polygon {
            list(shape.paths_of(part).map(path).collect())
        } else {
            path(shape.paths_of(part).start)
        }
    };
    let name = |base| GeometryType { base, dims: shape.dims }.name().to_uppercase();
    let base = wkb::write(shape, shape.parts(), shape.form, &mut Vec::new()).base;
    let body = match base.kind() {
        _ if shape.is_empty() => "EMPTY".into(),
        _ if base.is_single() => part(0),
        Some(_) => list(shape.parts().map(part).collect()),
        None => {
            list(shape.parts().map(|at| format!("{} {}", name(BaseType::single(shape.kind(at))), part(at))).collect())
        }
    };
    format!("{} {body}", name(base))
}

pub fn in_geos(shape: &Shape) -> Geometry {
    Geometry::new_from_wkb(&wkb::to_bytes(shape)).unwrap()
}

/// The same parts with the same vertices, whatever their order, winding and starts.
#[track_caller]
pub fn assert_same(got: &Shape, wanted: &str) {
    let normal = |shape: &Shape| {
        let mut multi = Shape::default();
        multi.append(shape);
        let mut geometry = in_geos(&multi);
        geometry.normalize().unwrap();
        wkt_of(&wkb::from_bytes(&geometry.to_wkb().unwrap()).unwrap())
    };
    assert_eq!(normal(got), normal(&shape(wanted)));
}

/// The result of `work`, which must not have needed GEOS.
#[track_caller]
pub fn without_geos<T>(work: impl FnOnce() -> T) -> T {
    let before = engine::CALLS.get();
    let result = work();
    assert_eq!(engine::CALLS.get(), before, "the fast path did not run");
    result
}

/// The corners of a ragged ring about a `centre`. Each is nearer to it than `radius` by up to the share `raggedness`.
pub fn star(rng: &mut fastrand::Rng, centre: Xy, radius: f64, raggedness: f64, vertices: usize) -> Vec<Xy> {
    let corner = |step: usize| {
        let (sin, cos) = (std::f64::consts::TAU * step as f64 / vertices as f64).sin_cos();
        super::segment::moved(centre, [cos, sin], radius * (1.0 - raggedness * rng.f64()))
    };
    (0..vertices).map(corner).collect()
}

/// The polygon of those corners.
pub fn polygon(corners: &[Xy]) -> Shape {
    Shape::of_path(Kind::Polygon, &[corners, &corners[..1]].concat())
}

//! Shapes from WKT and back, for unit tests.

use super::Xy;
use geos::{Geom, Geometry};

use super::{Indexed, Shape, engine, wkb};

pub fn shape(wkt: &str) -> Shape {
    wkb::from_bytes(&gdal::vector::Geometry::from_wkt(wkt).unwrap().iso_wkb().unwrap()).unwrap()
}

pub fn indexed(wkt: &str) -> Indexed<'static> {
    Indexed::owning(shape(wkt))
}

/// As GDAL spells it, which keeps the order of vertices, and Z and M.
pub fn wkt_of(shape: &Shape) -> String {
    gdal::vector::Geometry::from_wkb(&wkb::to_bytes(shape)).unwrap().iso_wkt().unwrap()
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
    Shape::of_path(super::Kind::Polygon, &[corners, &corners[..1]].concat())
}

//! The calls into GEOS: intersection, difference, union and repair of polygons. Shapes go in and come out without Z and
//! M, and GEOS objects never leave the calling thread.

use crate::predicate::Predicate;
use geos::{CoordSeq, CoordType, Geom, Geometry, GeometryTypes, MakeValidMethod, MakeValidParams};

use super::{GeometryError, Kind, Shape, Xy};

type Result<T> = std::result::Result<T, GeometryError>;

#[cfg(any(test, feature = "testing"))]
thread_local! {
    /// Counts what this thread hands to GEOS, so that a test can show that a fast path ran.
    pub static CALLS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

#[inline]
pub fn count_call() {
    #[cfg(any(test, feature = "testing"))]
    CALLS.set(CALLS.get() + 1);
}

/// The release of GEOS that is in use.
pub fn version() -> Option<String> {
    geos::version().ok()
}

fn sequence(path: &[Xy]) -> Result<CoordSeq> {
    count_call();
    Ok(CoordSeq::new_from_buffer(path.as_flattened(), path.len(), CoordType::XY)?)
}

fn polygon(shape: &Shape, part: usize) -> Result<Geometry> {
    let ring = |path| Ok(Geometry::create_linear_ring(sequence(shape.path(path))?)?);
    let paths = shape.paths_of(part);
    Ok(Geometry::create_polygon(ring(paths.start)?, paths.skip(1).map(ring).collect::<Result<_>>()?)?)
}

fn area(shape: &Shape) -> Result<Geometry> {
    let polygons = shape.parts_of(Kind::Polygon).map(|part| polygon(shape, part));
    Ok(Geometry::create_multipolygon(polygons.collect::<Result<_>>()?)?)
}

fn add_polygons(geometry: &impl Geom, out: &mut Shape) -> Result<()> {
    fn add_ring(ring: &impl Geom, out: &mut Shape) -> Result<()> {
        out.push_path(ring.get_coord_seq()?.as_buffer(Some(CoordType::XY))?.as_chunks().0);
        Ok(())
    }
    match geometry.geometry_type()? {
        GeometryTypes::Polygon if !geometry.is_empty()? => {
            add_ring(&geometry.get_exterior_ring()?, out)?;
            for hole in 0..geometry.get_num_interior_rings()? {
                add_ring(&geometry.get_interior_ring_n(hole)?, out)?;
            }
            out.end_part(Kind::Polygon);
        }
        GeometryTypes::MultiPolygon | GeometryTypes::GeometryCollection => {
            for member in 0..geometry.get_num_geometries()? {
                add_polygons(&geometry.get_geometry_n(member)?, out)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// The polygons of a result; scraps of lower dimension are left behind.
fn polygons(geometry: &Geometry) -> Result<Shape> {
    let mut out = Shape::default();
    add_polygons(geometry, &mut out).map(|()| out)
}

pub fn intersection(a: &Shape, b: &Shape) -> Result<Shape> {
    polygons(&area(a)?.intersection(&area(b)?)?)
}

pub fn difference(a: &Shape, b: &Shape) -> Result<Shape> {
    polygons(&area(a)?.difference(&area(b)?)?)
}

/// Valid polygons that keep every lobe, and count overlapping ground once.
pub fn make_valid(shape: &Shape) -> Result<Shape> {
    let how = MakeValidParams::builder().method(MakeValidMethod::Structure).keep_collapsed(false).build()?;
    polygons(&area(shape)?.make_valid_with_params(&how)?)
}

/// A shape of any kind. GEOS relates no collection, so the members of one are united.
fn geometry(shape: &Shape) -> Result<Geometry> {
    count_call();
    let geometry = Geometry::new_from_wkb(&crate::wkb::to_bytes(&shape.flat()))?;
    Ok(if shape.form == crate::Form::Collection { geometry.unary_union()? } else { geometry })
}

/// Whether `a` stands so to `b`.
pub fn holds(predicate: Predicate, a: &Shape, b: &Shape) -> Result<bool> {
    let (a, b) = (geometry(a)?, geometry(b)?);
    Ok(match predicate {
        Predicate::Intersects => a.intersects(&b),
        Predicate::Within => a.within(&b),
        Predicate::Contains => a.contains(&b),
        Predicate::Touches => a.touches(&b),
        Predicate::Overlaps => a.overlaps(&b),
    }?)
}

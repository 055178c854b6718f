//! Validity and repair.
//!
//! A polygon whose rings neither cross nor nest wrongly is valid, and the edge index shows that
//! many times faster than GEOS. Only the parts that this test cannot clear go to GEOS.

use super::heights::Heights;
use super::rings::{doubtful_parts, is_small_simple_ring};
use super::{Fault, Form, Indexed, Kind, Shape, Xy, engine};

/// What is wrong with a shape, if anything. Its coordinates must be finite.
pub fn problem(shape: &Shape) -> Result<Option<String>, Fault> {
    if let Some(problem) = malformation(shape) {
        return Ok(Some(problem.into()));
    }
    if !shape.has(Kind::Polygon) || (shape.paths().len() == 1 && is_small_simple_ring(&shape.xy)) {
        return Ok(None);
    }
    if shape.parts().len() > 1
        && (shape.form == Form::Collection || shape.parts_of(Kind::Polygon).count() < shape.parts().len())
    {
        return shape.parts().find_map(|part| problem(&shape.part(part)).transpose()).transpose();
    }
    polygon_problem(&Indexed::of(shape))
}

/// [`problem`], for a well-formed shape of polygons that already has an index.
pub fn polygon_problem(polygons: &Indexed) -> Result<Option<String>, Fault> {
    let doubted = doubtful_parts(polygons);
    if doubted.is_empty() { Ok(None) } else { engine::invalidity(&polygons.shape.select(doubted)) }
}

/// Where a problem is, if its text ends in a position as GEOS writes it: `Self-intersection[2 2]`.
pub fn place_of(problem: &str) -> Option<Xy> {
    let mut ordinates = problem.rsplit_once('[')?.1.trim_end_matches(']').split(' ').map(|text| text.parse().ok());
    Some([ordinates.next()??, ordinates.next()??])
}

/// Whether well-formed polygons are valid beyond doubt, without asking GEOS.
pub fn is_plainly_valid(polygons: &Shape) -> bool {
    doubtful_parts(&Indexed::of(polygons)).is_empty()
}

/// A fault in the paths themselves, which GEOS would refuse to load.
pub fn malformation(shape: &Shape) -> Option<&'static str> {
    shape.parts().find_map(|part| {
        shape.paths_of(part).map(|path| shape.path(path)).find_map(|path| match shape.kind(part) {
            Kind::Line if has_no_length(path) => Some("a line has no length"),
            Kind::Polygon if path.first() != path.last() => Some("a ring is not closed"),
            Kind::Polygon if path.len() < 4 => Some("a ring has fewer than four points"),
            _ => None,
        })
    })
}

fn has_no_length(path: &[Xy]) -> bool {
    path.iter().all(|vertex| *vertex == path[0])
}

/// A valid shape with every lobe, and its Z and M. Parts with no length or area are left out.
pub fn repair(shape: &Shape) -> Result<Shape, Fault> {
    let closed = well_formed(shape);
    let mut repaired = Shape::with_dims(shape.dims);
    let mut add_polygons = |polygons: &Shape| -> Result<(), Fault> {
        let mut mended = repair_polygons(polygons)?;
        Heights::restore(polygons, &mut mended);
        repaired.append(&mended);
        Ok(())
    };
    if shape.form == Form::Collection {
        closed.parts_of(Kind::Polygon).try_for_each(|part| add_polygons(&closed.part(part)))?;
    } else if closed.has(Kind::Polygon) {
        add_polygons(&closed.polygons())?;
    }
    closed
        .parts()
        .filter(|&part| closed.kind(part) != Kind::Polygon)
        .for_each(|part| repaired.append_part(&closed, part));
    repaired.form = shape.form;
    Ok(repaired)
}

/// Closes rings, and leaves out paths too short to be what they claim.
fn well_formed(shape: &Shape) -> Shape {
    let mut out = Shape::with_dims(shape.dims);
    for part in shape.parts() {
        let kind = shape.kind(part);
        for path in shape.paths_of(part) {
            let (vertices, xy) = (shape.vertices_of(path), shape.path(path));
            let open = kind == Kind::Polygon && xy.first() != xy.last();
            if (kind == Kind::Line && has_no_length(xy)) || (kind == Kind::Polygon && xy.len() + usize::from(open) < 4)
            {
                continue;
            }
            out.extend_from(shape, vertices.clone());
            if open {
                out.push(xy[0], shape.zm_at(vertices.start));
            }
            out.end_path();
        }
        out.end_part(kind);
    }
    out
}

/// Repairs the doubtful parts alone where that is enough: one bad islet need not cost a continent.
fn repair_polygons(polygons: &Shape) -> Result<Shape, Fault> {
    let doubted = doubtful_parts(&Indexed::of(polygons));
    let mut repaired = engine::make_valid(&polygons.select(doubted.iter().copied()))?;
    if doubted.len() == polygons.parts().len() {
        return Ok(repaired);
    }
    polygons
        .parts()
        .filter(|part| doubted.binary_search(part).is_err())
        .for_each(|part| repaired.append_part(polygons, part));
    if problem(&repaired)?.is_some() { engine::make_valid(polygons) } else { Ok(repaired) }
}

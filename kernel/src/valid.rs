//! Validity and repair.
//!
//! A polygon whose rings neither cross nor nest wrongly is valid, and the edge index shows that
//! many times faster than GEOS. Only the parts that this test cannot clear go to GEOS.

use std::fmt;

use super::heights::Heights;
use super::rings::{doubtful_parts, is_plainly_simple};
use super::{Form, GeometryError, Indexed, Kind, Shape, Xy, engine, invalidity};

/// What is wrong with a shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub reason: String,
    pub place: Option<Xy>,
}

impl Problem {
    /// One that has no particular place.
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), place: None }
    }
}

impl fmt::Display for Problem {
    /// As GEOS writes it, to fifteen digits: `Self-intersection[2 2]`.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.reason)?;
        let Some(place) = self.place else { return Ok(()) };
        let [x, y] = place.map(|ordinate| format!("{ordinate:.14e}").parse().unwrap_or(ordinate));
        write!(out, "[{x} {y}]")
    }
}

/// What is wrong with a shape, if anything. Its coordinates must be finite.
pub fn problem(shape: &Shape) -> Result<Option<Problem>, GeometryError> {
    if let Some(reason) = malformation(shape) {
        return Ok(Some(Problem::new(reason)));
    }
    if !shape.has(Kind::Polygon) || (shape.paths().len() == 1 && is_plainly_simple(&shape.xy)) {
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
pub fn polygon_problem(polygons: &Indexed) -> Result<Option<Problem>, GeometryError> {
    let doubted = doubtful_parts(polygons);
    if doubted.is_empty() {
        return Ok(None);
    }
    engine::count_call();
    let found = invalidity::find(&polygons.shape.select(doubted))?;
    Ok(found.map(|(reason, place)| Problem { reason, place: Some(place) }))
}

/// [`problem`], which spares building an index again where the shape is one area.
pub fn indexed_problem(index: &Indexed) -> Result<Option<Problem>, GeometryError> {
    let shape = &*index.shape;
    let is_one_area = shape.form != Form::Collection && shape.parts().all(|part| shape.kind(part) == Kind::Polygon);
    if is_one_area && malformation(shape).is_none() { polygon_problem(index) } else { problem(shape) }
}

/// Rounding can make a valid shape invalid. That is none of the user's doing, so it is mended without a report.
pub fn valid_anew(shape: Shape) -> Result<Shape, GeometryError> {
    if problem(&shape)?.is_some() { repair(&shape) } else { Ok(shape) }
}

/// Whether well-formed polygons are valid beyond doubt, without asking GEOS.
pub fn is_plainly_valid(polygons: &Shape) -> bool {
    (polygons.paths().len() == 1 && is_plainly_simple(&polygons.xy)) || is_valid_by_index(polygons)
}

/// [`is_plainly_valid`], for a caller that has tried the tests that need no index.
pub fn is_valid_by_index(polygons: &Shape) -> bool {
    doubtful_parts(&Indexed::of(polygons)).is_empty()
}

/// A fault in the paths themselves, which GEOS would refuse to load.
pub fn malformation(shape: &Shape) -> Option<&'static str> {
    shape.parts().find_map(|part| {
        shape.paths_of(part).map(|number| (number, shape.path(number))).find_map(|(number, path)| {
            match shape.kind(part) {
                Kind::Line if has_no_length(shape, number) => Some("a line has no length"),
                Kind::Polygon if path.first() != path.last() => Some("a ring is not closed"),
                Kind::Polygon if path.len() < 4 => Some("a ring has fewer than four points"),
                _ => None,
            }
        })
    })
}

/// A vertical line, such as a borehole, has a length though it is one place in the plane.
fn has_no_length(shape: &Shape, path: usize) -> bool {
    let (xy, first) = (shape.path(path), shape.vertices_of(path).start);
    let rises = |vertex: usize| (shape.zm_at(vertex)[0] - shape.zm_at(first)[0]).abs() > 0.0;
    xy.iter().all(|vertex| *vertex == xy[0]) && !(shape.dims.z && shape.vertices_of(path).any(rises))
}

/// A flat copy in which each vertical line is a point, as it would be invalid without its Z. `None` if there is no such line.
#[inline]
pub fn vertical_lines_as_points(shape: &Shape) -> Option<Shape> {
    let is_vertical = |part: usize| {
        shape.kind(part) == Kind::Line
            && shape.only_place(part).is_some()
            && !has_no_length(shape, shape.paths_of(part).start)
    };
    if !shape.dims.z || !shape.parts().any(is_vertical) {
        return None;
    }
    let mut flat = Shape::default();
    for part in shape.parts() {
        flat.append(&if is_vertical(part) { Shape::point(shape.outline(part)[0]) } else { shape.part(part).flat() });
    }
    let is_mixed = flat.parts().any(|part| flat.kind(part) != flat.kind(0));
    flat.form = if is_mixed { Form::Collection } else { shape.form };
    Some(flat)
}

/// A valid shape with every lobe, and its Z and M. Parts with no length or area are left out.
pub fn repair(shape: &Shape) -> Result<Shape, GeometryError> {
    let closed = well_formed(shape);
    let mut repaired = Shape::with_dims(shape.dims);
    let mut add_polygons = |polygons: &Shape| -> Result<(), GeometryError> {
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
    for part in closed.parts().filter(|&part| closed.kind(part) != Kind::Polygon) {
        repaired.append_part(&closed, part);
    }
    repaired.form = if shape.form == Form::Single && repaired.parts().len() > 1 { Form::Multi } else { shape.form };
    Ok(repaired)
}

/// Closes rings, and leaves out paths too short to be what they claim.
fn well_formed(shape: &Shape) -> Shape {
    let mut out = Shape::with_dims(shape.dims);
    for part in shape.parts() {
        let kind = shape.kind(part);
        for path in shape.paths_of(part) {
            let vertices = shape.vertices_of(path);
            let xy = shape.path(path);
            let open = kind == Kind::Polygon && xy.first() != xy.last();
            if (kind == Kind::Line && has_no_length(shape, path))
                || (kind == Kind::Polygon && xy.len() + usize::from(open) < 4)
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
fn repair_polygons(polygons: &Shape) -> Result<Shape, GeometryError> {
    let doubted = doubtful_parts(&Indexed::of(polygons));
    let mut repaired = engine::make_valid(&polygons.select(doubted.iter().copied()))?;
    if doubted.len() == polygons.parts().len() {
        return Ok(repaired);
    }
    for part in polygons.parts().filter(|part| doubted.binary_search(part).is_err()) {
        repaired.append_part(polygons, part);
    }
    if problem(&repaired)?.is_some() { engine::make_valid(polygons) } else { Ok(repaired) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, polygon, shape, star, without_geos};

    #[test]
    fn valid_polygons_are_cleared_without_geos() {
        for wkt in [
            "POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0), (0 4, 3 3, 3 5, 0 4))",
            "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)), ((1 1, 2 1, 2 2, 1 1)))",
            "MULTIPOLYGON (((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 8 1, 8 8, 1 8, 1 1)), ((2 2, 3 2, 3 3, 2 2)))",
        ] {
            assert_eq!(without_geos(|| problem(&shape(wkt))).unwrap(), None, "{wkt}");
        }
    }

    #[test]
    fn long_rings_that_are_nearly_stars_are_valid_as_geos_says() {
        let mut stars = 0;
        for seed in 0..3000 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let corners = rng.usize(25..200);
            let mut ring = star(rng, [4e6, 5e6], 100.0, 0.5, corners);
            let at = rng.usize(..ring.len() - 2);
            match seed % 5 {
                0 => ring.swap(at, at + 1),
                1 => ring.insert(at + 2, ring[at].map(f64::next_up)),
                2 => ring.extend(star(rng, [4e6, 5e6], 90.0, 0.5, corners)),
                3 => ring.reverse(),
                _ => {}
            }
            let shape = polygon(&ring);
            stars += usize::from(is_plainly_simple(&shape.xy));
            assert_eq!(problem(&shape).unwrap().is_none(), invalidity::find(&shape).unwrap().is_none(), "seed {seed}");
        }
        assert!((600..2400).contains(&stars), "{stars}");
    }

    #[test]
    fn a_bow_tie_has_its_place_and_keeps_both_lobes() {
        let bow_tie = shape("POLYGON ((0 0, 4 4, 4 0, 0 4, 0 0))");
        let found = problem(&bow_tie).unwrap().unwrap();
        assert_eq!(found.place, Some([2.0, 2.0]));
        assert_eq!(found.to_string(), "Self-intersection[2 2]");
        assert_same(&repair(&bow_tie).unwrap(), "MULTIPOLYGON (((0 0, 2 2, 0 4, 0 0)), ((4 0, 4 4, 2 2, 4 0)))");
    }

    #[test]
    fn a_heap_of_parts_is_invalid_and_a_deep_nest_is_not() {
        let (rng, mut heap, mut nest) = (&mut fastrand::Rng::with_seed(1), Shape::default(), Shape::default());
        for number in 0..4000 {
            let centre = [rng.f64(), rng.f64()];
            heap.append(&polygon(&star(rng, centre, 5.0, 0.0, 32)));
            for side in [2.0 * f64::from(number) + 2.0, 2.0 * f64::from(number) + 1.0] {
                nest.push_path(&Shape::quadrilateral(crate::Rect::at([0.0; 2]).grown(side).corners()).xy);
            }
            nest.end_part(Kind::Polygon);
        }
        assert_eq!(problem(&heap).unwrap().unwrap().reason, "Self-intersection");
        assert_eq!(without_geos(|| problem(&nest)).unwrap(), None);
    }

    #[test]
    fn faults_between_rings_are_found() {
        for (wkt, reason) in [
            ("POLYGON ((0 0, 4 0, 0 4, 0 0), (5 5, 6 5, 5 6, 5 5))", "Hole lies outside shell"),
            ("MULTIPOLYGON (((0 0, 9 0, 0 9, 0 0)), ((1 1, 2 1, 1 2, 1 1)))", "Nested shells"),
            ("POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0), (0 2, 2 1, 4 2, 2 3, 0 2))", "Interior is disconnected"),
        ] {
            assert_eq!(problem(&shape(wkt)).unwrap().unwrap().reason, reason);
        }
    }
}

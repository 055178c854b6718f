//! Validity and repair.
//!
//! A polygon whose rings neither touch nor nest wrongly is valid, and the edge index shows that
//! many times faster than GEOS. Only the parts that this test cannot clear go to GEOS.

use super::heights::Heights;
use super::index::Run;
use super::segment::{self, Meeting};
use super::{Fault, Form, Indexed, Kind, Place, Rect, Shape, Xy, engine};

/// Rings of up to this many vertices are tested pair by pair, with no index.
const SMALL_RING: usize = 16;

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

pub fn touches_another_ring(polygons: &Indexed, ring: usize) -> bool {
    let touches = |other| other != ring && runs_touch(polygons, polygons.root(ring), polygons.root(other), None);
    polygons.any_path(polygons.path_bounds(ring), touches)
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

fn is_small_simple_ring(ring: &[Xy]) -> bool {
    let edges = ring.len() - 1;
    if edges == 3 {
        return segment::orient(ring[0], ring[1], ring[2]) != 0.0;
    }
    let apart = |i: usize, j: usize| segment::meet(ring[i], ring[i + 1], ring[j], ring[j + 1]) == Meeting::Apart;
    edges <= SMALL_RING && (0..edges).all(|i| (i + 2..edges - usize::from(i == 0)).all(|j| apart(i, j)))
}

/// The parts, ascending, with a ring that touches a ring or lies where it should not.
fn doubtful_parts(polygons: &Indexed) -> Vec<usize> {
    let shape = &*polygons.shape;
    let mut doubted = vec![false; shape.parts().len()];
    for path in shape.paths() {
        let (part, ring, root) = (polygons.part_of(path), shape.path(path), polygons.root(path));
        let is_hole = polygons.is_hole(path);
        let ends = (root.first, root.last - 1);
        doubted[part] = doubted[part]
            || if ring.len() <= SMALL_RING {
                !is_small_simple_ring(ring)
            } else {
                touches_itself(polygons, root, ends)
            };
        let mut in_own_shell = false;
        // The other parts that hold this ring: +1 for a shell around it, -1 for a hole.
        let mut holders: Vec<(usize, i32)> = Vec::new();
        let bounds = polygons.path_bounds(path);
        polygons.any_path(bounds, |other| {
            let other_part = polygons.part_of(other);
            if other > path
                && !(doubted[part] && doubted[other_part])
                && runs_touch(polygons, root, polygons.root(other), None)
            {
                (doubted[part], doubted[other_part]) = (true, true);
            }
            let matters = other != path && (other_part == part) == is_hole;
            if matters
                && polygons.path_bounds(other).covers(bounds)
                && polygons.locate_in_ring(other, ring[0]) == Place::Inside
            {
                match (is_hole, polygons.is_hole(other)) {
                    (true, true) => doubted[part] = true,
                    (true, false) => in_own_shell = true,
                    (false, in_hole) => holders.push((other_part, if in_hole { -1 } else { 1 })),
                }
            }
            false
        });
        doubted[part] |= is_hole && !in_own_shell;
        for &(holder, _) in &holders {
            if holders.iter().filter(|other| other.0 == holder).map(|other| other.1).sum::<i32>() != 0 {
                (doubted[part], doubted[holder]) = (true, true);
            }
        }
    }
    shape.parts().filter(|&part| doubted[part]).collect()
}

/// `ends` are the ring's first and last edge, which are neighbours too.
fn touches_itself(polygons: &Indexed, run: Run, ends: (usize, usize)) -> bool {
    if let Some((left, right)) = run.halves() {
        return touches_itself(polygons, left, ends)
            || touches_itself(polygons, right, ends)
            || runs_touch(polygons, left, right, Some(ends));
    }
    let xy = &polygons.shape.xy;
    let leaf = &xy[run.first..=run.last];
    let monotone =
        |axis: usize| leaf.is_sorted_by(|a, b| a[axis] < b[axis]) || leaf.is_sorted_by(|a, b| a[axis] > b[axis]);
    !monotone(0) && !monotone(1) && (run.first..run.last).any(|i| (i + 2..run.last).any(|j| edges_touch(xy, i, j)))
}

#[inline]
fn edges_touch(xy: &[Xy], i: usize, j: usize) -> bool {
    segment::meet(xy[i], xy[i + 1], xy[j], xy[j + 1]) != Meeting::Apart
}

/// Whether an edge of `a` meets one of the later run `b`. Within one ring, neighbours do not count.
fn runs_touch(polygons: &Indexed, a: Run, b: Run, ring_ends: Option<(usize, usize)>) -> bool {
    let near = polygons.run_bounds(b);
    if !polygons.run_bounds(a).meets(near) {
        return false;
    }
    let touch = |a, b| runs_touch(polygons, a, b, ring_ends);
    match (a.halves(), b.halves()) {
        (Some((left, right)), _) if a.last - a.first >= b.last - b.first => touch(left, b) || touch(right, b),
        (_, Some((left, right))) => touch(a, left) || touch(a, right),
        _ => {
            let xy = &polygons.shape.xy;
            let neighbours = |i, j| ring_ends.is_some_and(|ends| i + 1 == j || (i, j) == ends);
            (a.first..a.last).any(|i| {
                Rect::spanning(xy[i], xy[i + 1]).meets(near)
                    && (b.first..b.last).any(|j| !neighbours(i, j) && edges_touch(xy, i, j))
            })
        }
    }
}

//! The quick half of the validity test. From the edge index it finds the rings that cross, touch themselves or nest
//! wrongly. Polygons with none are valid, and only the others go to GEOS.

use std::collections::HashMap;

use super::bits::Bits;
use super::index::EdgeRun;
use super::packed_tree::FewBoxes;
use super::segment::{self, Meeting};
use super::{Indexed, Location, Rect, Shape, Xy, topology};

/// Rings of up to this many vertices are tested pair by pair, with no index.
const SMALL_RING: usize = 24;

/// Whether a ring is simple, if that can be told with no index: it is short, or star-shaped.
pub fn is_plainly_simple(ring: &[Xy]) -> bool {
    (ring.len() > 4 && turn_of_star(ring).is_some()) || is_short_and_simple(ring)
}

/// Whether a ring is short enough to be tested pair by pair, and is simple.
pub fn is_short_and_simple(ring: &[Xy]) -> bool {
    let edges = ring.len() - 1;
    if edges == 3 {
        return segment::orient(ring[0], ring[1], ring[2]) != 0.0;
    }
    if edges > SMALL_RING {
        return false;
    }
    let mut boxes = [Rect::EMPTY; SMALL_RING];
    (0..edges).all(|i| {
        boxes[i] = Rect::spanning(ring[i], ring[i + 1]);
        let mut earlier = Bits::of(boxes[..i.saturating_sub(1)].iter().map(|other| other.meets(&boxes[i])));
        earlier.all(|j| (j == 0 && i + 1 == edges) || meeting(ring, i, j) == Meeting::Apart)
    })
}

/// Whether a ring runs counter-clockwise, if it is plain that it goes once round the mean of some of its vertices and never turns
/// back. It is then simple.
#[inline]
pub fn turn_of_star(ring: &[Xy]) -> Option<bool> {
    let some = ring[1..].iter().step_by(ring.len().div_ceil(2 * SMALL_RING));
    let count = some.len() as f64;
    let centre = some.fold([0.0; 2], |sum, vertex| [sum[0] + vertex[0], sum[1] + vertex[1]]).map(|sum| sum / count);
    let (mut keeps_left, mut keeps_right, mut passes) = (true, true, 0);
    for &[a, b] in ring.array_windows() {
        let (side, error) = segment::rounded_orient(a, b, centre);
        keeps_left &= side > error;
        keeps_right &= side < -error;
        if !(keeps_left | keeps_right) {
            return None;
        }
        passes += usize::from((a[1] > centre[1]) != (b[1] > centre[1]));
    }
    (passes == 2).then_some(keeps_left)
}

pub fn touches_another(polygons: &Indexed, ring: usize) -> bool {
    let mut touch = |i, j| meeting(&polygons.shape.xy, i, j) != Meeting::Apart;
    polygons.any_path(polygons.path_bounds(ring), |other| {
        other != ring && any_pair(polygons, polygons.root(ring), polygons.root(other), &mut touch)
    })
}

/// The parts, ascending, with a ring that touches itself, crosses or runs along a ring, helps to cut the interior in
/// two, or lies where it should not.
pub fn doubtful_parts(polygons: &Indexed) -> Vec<usize> {
    let shape = &*polygons.shape;
    if is_deeply_nested(polygons) && topology::has_rings_apart(shape) {
        return Vec::new();
    }
    let mut doubted = vec![false; shape.parts().len()];
    // Each ring that touches another of its own polygon, and where.
    let mut touches: Vec<(usize, [u64; 2])> = Vec::new();
    for path in shape.paths() {
        let part = polygons.part_of(path);
        let ring = shape.path(path);
        let root = polygons.root(path);
        let is_hole = polygons.is_hole(path);
        doubted[part] = doubted[part]
            || if ring.len() <= SMALL_RING {
                !is_plainly_simple(ring)
            } else {
                touches_itself(polygons, root, (root.first, root.last - 1))
            };
        let mut in_own_shell = false;
        // The other parts that hold this ring: +1 for a shell around it, -1 for a hole.
        let mut holders: Vec<(usize, i32)> = Vec::new();
        let bounds = polygons.path_bounds(path);
        polygons.any_path(bounds, |other| {
            let other_part = polygons.part_of(other);
            if doubted[part] && doubted[other_part] {
                return false;
            }
            let mut clash = |i, j| match meeting(&shape.xy, i, j) {
                Meeting::Apart => false,
                Meeting::Touch(at) if !passes_through(at, around(shape, path, i, at), around(shape, other, j, at)) => {
                    touches.extend(
                        [path, other].into_iter().filter(|_| part == other_part).map(|ring| (ring, segment::bits(at))),
                    );
                    false
                }
                _ => true,
            };
            let mut is_doubtful = other > path && any_pair(polygons, root, polygons.root(other), &mut clash);
            if other != path && (other_part == part) == is_hole && polygons.path_bounds(other).covers(bounds) {
                let mut places = ring.iter().take(SMALL_RING).map(|&vertex| polygons.locate_in_ring(other, vertex));
                match (places.find(|&place| place != Location::Boundary), is_hole, polygons.is_hole(other)) {
                    (Some(Location::Outside), ..) => {}
                    (None, ..) | (_, true, true) => is_doubtful = true,
                    (_, true, false) => in_own_shell = true,
                    (_, false, in_hole) => holders.push((other_part, if in_hole { -1 } else { 1 })),
                }
            }
            if is_doubtful {
                doubted[part] = true;
                doubted[other_part] = true;
            }
            false
        });
        doubted[part] |= is_hole && !in_own_shell;
        holders.sort_unstable();
        for of_holder in holders.chunk_by(|a, b| a.0 == b.0) {
            if of_holder.iter().map(|(_, depth)| depth).sum::<i32>() != 0 {
                doubted[part] = true;
                doubted[of_holder[0].0] = true;
            }
        }
    }
    for ring in rings_on_a_loop(polygons, touches) {
        doubted[polygons.part_of(ring)] = true;
    }
    shape.parts().filter(|&part| doubted[part]).collect()
}

/// Whether so many rings lie in each other's boxes that comparing them in pairs would be slow. A sample tells.
fn is_deeply_nested(polygons: &Indexed) -> bool {
    const DEEP: usize = 64;
    let (paths, mut met) = (polygons.shape.paths(), 0);
    if paths.len() <= 2 * DEEP {
        return false;
    }
    for path in paths.clone().skip(DEEP / 2).step_by(DEEP) {
        polygons.any_path(&Rect::at(polygons.shape.path(path)[0]), |_| {
            met += DEEP;
            false
        });
    }
    met > DEEP * paths.len()
}

/// The rings that close a loop of touches within a polygon. Such a loop cuts its interior in two.
fn rings_on_a_loop(polygons: &Indexed, mut touches: Vec<(usize, [u64; 2])>) -> impl Iterator<Item = usize> {
    touches.sort_unstable();
    touches.dedup();
    // Rings that touch are one group, known by the ring at the end of this chain.
    let mut joined = HashMap::<usize, usize>::new();
    let mut first_at = HashMap::new();
    touches.into_iter().filter_map(move |(ring, at)| {
        let first = *first_at.entry((polygons.part_of(ring), at)).or_insert(ring);
        let [ours, theirs] = [ring, first].map(|start| {
            let group = std::iter::successors(Some(start), |ring| joined.get(ring).copied()).last().unwrap_or(start);
            joined.entry(start).and_modify(|next| *next = group);
            group
        });
        if ours != theirs {
            joined.insert(ours.max(theirs), ours.min(theirs));
        }
        (first != ring && ours == theirs).then_some(ring)
    })
}

/// The nearest other vertices before and after a point on the edge that starts at `vertex` of a ring.
pub fn around(shape: &Shape, ring: usize, vertex: usize, at: Xy) -> [Xy; 2] {
    let (before, after) = shape.path(ring).split_at(vertex + 1 - shape.vertices_of(ring).start);
    let is_other = |xy: &&Xy| **xy != at;
    [before.iter().rev().chain(after.iter().rev()).find(is_other), after.iter().chain(before).find(is_other)]
        .map(|xy| xy.copied().unwrap_or(at))
}

/// Whether a ring that touches another `at` a point comes from one side of it and leaves on the other.
fn passes_through(at: Xy, [from, to]: [Xy; 2], theirs: [Xy; 2]) -> bool {
    let (from, to) = if segment::orient(at, from, to) > 0.0 { (from, to) } else { (to, from) };
    let [before, after] = theirs.map(|end| segment::orient(at, from, end) > 0.0 && segment::orient(at, end, to) > 0.0);
    before != after
}

/// `ends` are the ring's first and last edge, which are neighbours too.
fn touches_itself(polygons: &Indexed, run: EdgeRun, ends: (usize, usize)) -> bool {
    let xy = &polygons.shape.xy;
    let mut touch = |i, j| i + 1 != j && (i, j) != ends && meeting(xy, i, j) != Meeting::Apart;
    if let Some((left, right)) = run.halves() {
        return touches_itself(polygons, left, ends)
            || touches_itself(polygons, right, ends)
            || any_pair(polygons, left, right, &mut touch);
    }
    let leaf = &xy[run.first..=run.last];
    let is_monotone = |axis: usize| {
        let step = |(rises, falls), &[a, b]: &[Xy; 2]| (rises & (a[axis] < b[axis]), falls & (a[axis] > b[axis]));
        leaf.array_windows().fold((true, true), step) != (false, false)
    };
    if is_monotone(0) | is_monotone(1) {
        return false;
    }
    let boxes = FewBoxes::new(leaf.array_windows().map(|&[a, b]| Rect::spanning(a, b)));
    leaf.array_windows().enumerate().any(|(i, &[a, b])| {
        let later = Bits(boxes.meeting(&Rect::spanning(a, b)).0 >> (i + 2) << (i + 2));
        later.into_iter().any(|j| touch(run.first + i, run.first + j))
    })
}

#[inline]
fn meeting(xy: &[Xy], i: usize, j: usize) -> Meeting {
    segment::meet(xy[i], xy[i + 1], xy[j], xy[j + 1])
}

/// Calls `found` with the first vertices of an edge of `a` and one of `b` that may meet, until it returns true.
fn any_pair(polygons: &Indexed, a: EdgeRun, b: EdgeRun, found: &mut impl FnMut(usize, usize) -> bool) -> bool {
    let near = polygons.run_bounds(b);
    if !polygons.run_bounds(a).meets(near) {
        return false;
    }
    match (a.halves(), b.halves()) {
        (Some((left, right)), _) if a.last - a.first >= b.last - b.first => {
            any_pair(polygons, left, b, found) || any_pair(polygons, right, b, found)
        }
        (_, Some((left, right))) => any_pair(polygons, a, left, found) || any_pair(polygons, a, right, found),
        _ => {
            let xy = &polygons.shape.xy;
            let edges_near = |run: EdgeRun, near: &Rect| {
                let edges = xy[run.first..=run.last].array_windows();
                Bits::of(edges.map(|&[from, to]| Rect::spanning(from, to).meets(near))).map(move |at| run.first + at)
            };
            edges_near(a, near).any(|i| edges_near(b, &Rect::spanning(xy[i], xy[i + 1])).any(|j| found(i, j)))
        }
    }
}

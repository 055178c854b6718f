//! The edge index: an R-tree over a shape's paths, and over each path a tree of boxes around
//! runs of consecutive edges. Neighbouring edges lie together, so the second needs no sorting
//! and is built in one pass.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::bits::Bits;
use super::segment::{self, Meeting};
use super::{Kind, PackedIndex, Rect, Shape, Xy};
use crate::parallel::Lazy;

const LEAF_EDGES: usize = super::packing::FANOUT;
/// Up to this many edges, a scan with no branch beats going further down their tree.
const SCANNED_EDGES: usize = 24;
/// Up to this many paths, a scan beats a tree.
const FEW_PATHS: usize = 12;

/// Where a point lies with respect to an area.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Inside,
    Boundary,
    Outside,
}

/// An edge of an indexed shape. A point is an edge of no length.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub path: usize,
    /// Where `a` is in the shape's vertices.
    pub vertex: usize,
    pub a: Xy,
    pub b: Xy,
}

/// Those of a parcel or a building need no allocation.
type Boxes = SmallVec<[Rect; 5]>;

/// A shape with its edge index.
pub struct Indexed<'a> {
    pub shape: Cow<'a, Shape>,
    /// Each path's binary tree, in pre-order.
    boxes: Boxes,
    /// For each path: its root in `boxes`, and its part.
    paths: SmallVec<[(u32, u32); 2]>,
    path_tree: Option<Box<PackedIndex>>,
    bounds: Rect,
    has_points: bool,
    has_lines: bool,
    /// Whether the first path runs counter-clockwise. Most shapes have no other.
    first_turn: Lazy<bool>,
}

/// A node of one path's tree, over the edges that start at vertices `first..last`.
#[derive(Clone, Copy)]
pub(super) struct EdgeRun {
    node: usize,
    pub first: usize,
    pub last: usize,
}

impl EdgeRun {
    #[inline]
    pub fn halves(self) -> Option<(Self, Self)> {
        let leaves = (self.last - self.first).div_ceil(LEAF_EDGES);
        let left = leaves / 2;
        let middle = self.first + left * LEAF_EDGES;
        (leaves > 1).then_some((
            Self { node: self.node + 1, first: self.first, last: middle },
            Self { node: self.node + 2 * left, first: middle, last: self.last },
        ))
    }
}

fn build(run: EdgeRun, xy: &[Xy], boxes: &mut Boxes) -> Rect {
    boxes.push(Rect::EMPTY);
    boxes[run.node] = match run.halves() {
        Some((left, right)) => build(left, xy, boxes).union(&build(right, xy, boxes)),
        None => Rect::around(&xy[run.first..=run.last]),
    };
    boxes[run.node]
}

impl<'a> Indexed<'a> {
    pub fn of(shape: &'a Shape) -> Self {
        Self::new(Cow::Borrowed(shape))
    }

    pub fn owning(shape: Shape) -> Self {
        Self::new(Cow::Owned(shape))
    }

    fn new(shape: Cow<'a, Shape>) -> Self {
        let mut boxes = Boxes::with_capacity(2 * (shape.xy.len() / LEAF_EDGES) + shape.paths().len());
        let mut paths = SmallVec::with_capacity(shape.paths().len());
        for part in shape.parts() {
            for path in shape.paths_of(part) {
                let vertices = shape.vertices_of(path);
                paths.push((boxes.len() as u32, part as u32));
                build(
                    EdgeRun { node: boxes.len(), first: vertices.start, last: vertices.end - 1 },
                    &shape.xy,
                    &mut boxes,
                );
            }
        }
        let roots = paths.iter().map(|&(root, _)| boxes[root as usize]);
        let bounds = roots.clone().fold(Rect::EMPTY, |all, root| all.union(&root));
        let path_tree = (paths.len() > FEW_PATHS).then(|| Box::new(PackedIndex::new(&roots.collect::<Vec<_>>())));
        Self {
            has_points: shape.has(Kind::Point),
            has_lines: shape.has(Kind::Line),
            shape,
            boxes,
            paths,
            path_tree,
            bounds,
            first_turn: Lazy::default(),
        }
    }

    #[inline]
    pub fn bounds(&self) -> &Rect {
        &self.bounds
    }

    pub fn has_lines(&self) -> bool {
        self.has_lines
    }

    pub fn has_points(&self) -> bool {
        self.has_points
    }

    #[inline]
    pub(super) fn root(&self, path: usize) -> EdgeRun {
        let vertices = self.shape.vertices_of(path);
        EdgeRun { node: self.paths[path].0 as usize, first: vertices.start, last: vertices.end - 1 }
    }

    #[inline]
    pub(super) fn run_bounds(&self, run: EdgeRun) -> &Rect {
        &self.boxes[run.node]
    }

    #[inline]
    pub fn path_bounds(&self, path: usize) -> &Rect {
        &self.boxes[self.paths[path].0 as usize]
    }

    #[inline]
    pub fn part_of(&self, path: usize) -> usize {
        self.paths[path].1 as usize
    }

    #[inline]
    pub fn kind_of(&self, path: usize) -> Kind {
        self.shape.kind(self.part_of(path))
    }

    #[inline]
    pub fn is_hole(&self, path: usize) -> bool {
        path > 0 && self.paths[path - 1].1 == self.paths[path].1
    }

    /// Calls `found` for paths whose box meets `near`, in no set order, until it returns true.
    #[inline]
    pub fn any_path(&self, near: &Rect, mut found: impl FnMut(usize) -> bool) -> bool {
        match &self.path_tree {
            Some(tree) => tree.any(near, found),
            None => (0..self.paths.len()).any(|path| self.path_bounds(path).meets(near) && found(path)),
        }
    }

    /// The paths whose box meets `near`, ascending.
    pub fn paths_near(&self, near: &Rect) -> Vec<usize> {
        let mut paths = Vec::new();
        self.any_path(near, |path| {
            paths.push(path);
            false
        });
        paths.sort_unstable();
        paths
    }

    fn any_in_run(&self, path: usize, run: EdgeRun, near: &Rect, found: &mut impl FnMut(Edge) -> bool) -> bool {
        if let Some((left, right)) = run.halves().filter(|_| run.last - run.first > SCANNED_EDGES) {
            return (self.run_bounds(left).meets(near) && self.any_in_run(path, left, near, found))
                || (self.run_bounds(right).meets(near) && self.any_in_run(path, right, near, found));
        }
        let xy = &self.shape.xy[run.first..=run.last];
        if let [point] = *xy {
            return near.holds(point) && found(Edge { path, vertex: run.first, a: point, b: point });
        }
        Bits::of(xy.array_windows().map(|&[a, b]| Rect::spanning(a, b).meets(near)))
            .any(|at| found(Edge { path, vertex: run.first + at, a: xy[at], b: xy[at + 1] }))
    }

    /// Calls `found` for edges whose box meets `near`, until it returns true.
    #[inline]
    pub fn any_edge(&self, near: &Rect, mut found: impl FnMut(Edge) -> bool) -> bool {
        self.any_path(near, |path| self.any_in_run(path, self.root(path), near, &mut found))
    }

    /// Visits every edge whose box meets `near`.
    pub fn each_edge(&self, near: &Rect, mut visit: impl FnMut(Edge)) {
        self.any_path(near, |path| {
            self.each_edge_of(path, near, &mut visit);
            false
        });
    }

    /// Visits the edges of one path whose box meets `near`, in order.
    pub fn each_edge_of(&self, path: usize, near: &Rect, mut visit: impl FnMut(Edge)) {
        self.any_in_run(path, self.root(path), near, &mut |edge| {
            visit(edge);
            false
        });
    }

    /// Where `point` lies with respect to the area that one ring encloses.
    pub fn locate_in_ring(&self, path: usize, point: Xy) -> Location {
        let (root, Rect { min, max }) = (self.root(path), *self.path_bounds(path));
        let [east, west, north, south] = [max[0] - point[0], point[0] - min[0], max[1] - point[1], point[1] - min[1]];
        // In a long ring, the shortest ray meets the fewest edges.
        if root.last - root.first <= SCANNED_EDGES || east <= west.min(north).min(south) {
            self.locate_by_ray(path, point, [max[0], point[1]], |xy| xy)
        } else if west <= north.min(south) {
            self.locate_by_ray(path, point, [min[0], point[1]], |[x, y]| [-x, y])
        } else if north <= south {
            self.locate_by_ray(path, point, [point[0], max[1]], |[x, y]| [y, x])
        } else {
            self.locate_by_ray(path, point, [point[0], min[1]], |[x, y]| [-y, x])
        }
    }

    /// Counts a ring's crossings of the ray from `point` to an `end` on its box. `turn` makes that ray one towards +x.
    #[inline]
    fn locate_by_ray(&self, path: usize, point: Xy, end: Xy, turn: impl Fn(Xy) -> Xy) -> Location {
        let mut inside = false;
        let mut is_on = |edge: Edge| crosses_ray(turn(edge.a), turn(edge.b), turn(point), &mut inside);
        let on_ring = self.any_in_run(path, self.root(path), &Rect::spanning(point, end), &mut is_on);
        place(on_ring, inside)
    }

    /// Where `point` lies with respect to the shape's polygons.
    pub fn locate(&self, point: Xy) -> Location {
        let mut depth = 0;
        let on_boundary = self.any_path(&Rect::at(point), |path| {
            let place =
                if self.kind_of(path) == Kind::Polygon { self.locate_in_ring(path, point) } else { Location::Outside };
            if place == Location::Inside {
                depth += if self.is_hole(path) { -1 } else { 1 };
            }
            place == Location::Boundary
        });
        place(on_boundary, depth > 0)
    }

    /// Where a box lies with respect to the shape's polygons. It is on the boundary if the box of any edge meets it.
    pub fn locate_box(&self, bounds: &Rect) -> Location {
        if self.any_edge(bounds, |_| true) { Location::Boundary } else { self.locate(bounds.min) }
    }

    /// Whether a simple ring runs counter-clockwise.
    #[inline]
    pub fn is_counter_clockwise(&self, path: usize) -> bool {
        if path == 0 { *self.first_turn.get(|| self.turns_left(0)) } else { self.turns_left(path) }
    }

    /// At a ring's leftmost, then lowest, vertex.
    fn turns_left(&self, path: usize) -> bool {
        let ring = self.shape.path(path);
        let bounds = self.path_bounds(path);
        let first = self.shape.vertices_of(path).start;
        let mut corner = (Rect::EMPTY.min, 0);
        self.each_edge_of(path, &Rect { min: bounds.min, max: [bounds.min[0], bounds.max[1]] }, |edge| {
            if edge.a < corner.0 {
                corner = (edge.a, edge.vertex - first);
            }
        });
        let (before, after) = ring.split_at(corner.1);
        let previous = before.iter().rev().chain(after.iter().rev()).find(|vertex| **vertex != corner.0);
        let next = after.iter().chain(before).find(|vertex| **vertex != corner.0);
        previous.zip(next).is_some_and(|(&previous, &next)| segment::orient(previous, corner.0, next) > 0.0)
    }

    /// Whether a ring of valid polygons has their interior on its left.
    pub fn has_interior_on_left(&self, ring: usize) -> bool {
        self.is_counter_clockwise(ring) != self.is_hole(ring)
    }

    /// The distance from `point` to the nearest edge, and the vertex at which that starts. It is known to be `at_most` that far.
    pub fn nearest_edge(&self, point: Xy, at_most: f64) -> (f64, usize) {
        // The first path is a shell, which narrows the search among the others.
        let first = self.shape.paths().next();
        let mut best = first
            .into_iter()
            .fold((at_most * at_most, 0), |best, path| self.nearest_in_run(self.root(path), point, best));
        if self.paths.len() > 1 {
            // Among many paths, a small box is tried first.
            let mut reach = if self.path_tree.is_some() {
                self.bounds.longest_side() / (self.paths.len() as f64).sqrt()
            } else {
                f64::INFINITY
            };
            loop {
                self.any_path(&Rect::at(point).grown(best.0.sqrt().min(reach)), |path| {
                    best = if path > 0 { self.nearest_in_run(self.root(path), point, best) } else { best };
                    false
                });
                if best.0.sqrt() <= reach || reach == 0.0 {
                    break;
                }
                reach *= 4.0;
            }
        }
        (best.0.sqrt(), best.1)
    }

    /// `best` is the square of the least distance so far, and the vertex of its edge.
    fn nearest_in_run(&self, run: EdgeRun, point: Xy, best: (f64, usize)) -> (f64, usize) {
        let reach = |run| segment::distance_squared(self.run_bounds(run).clamp(point), point);
        if reach(run) >= best.0 {
            return best;
        }
        match run.halves() {
            Some((left, right)) => {
                let (near, far) = if reach(left) <= reach(right) { (left, right) } else { (right, left) };
                self.nearest_in_run(far, point, self.nearest_in_run(near, point, best))
            }
            None => {
                self.shape.xy[run.first..=run.last].windows(2).zip(run.first..).fold(best, |best, (edge, vertex)| {
                    let distance = segment::distance_squared_to_edge(edge[0], edge[1], point);
                    if distance < best.0 { (distance, vertex) } else { best }
                })
            }
        }
    }

    /// The polygon that holds `point`, or else the one with the nearest edge.
    pub fn polygon_at(&self, point: Xy) -> usize {
        let mut around = self.paths_near(&Rect::at(point));
        around.retain(|&ring| {
            self.kind_of(ring) == Kind::Polygon && self.locate_in_ring(ring, point) == Location::Inside
        });
        let is_bare =
            |shell: usize| !around.iter().any(|&ring| ring != shell && self.part_of(ring) == self.part_of(shell));
        let shell = around.iter().copied().find(|&ring| !self.is_hole(ring) && is_bare(ring));
        self.part_of(shell.unwrap_or_else(|| self.shape.path_of(self.nearest_edge(point, f64::INFINITY).1)))
    }

    /// The share of the directions around `point` that lead into the polygons: 1 inside, a half on an edge, and a quarter at a
    /// square corner. Within `reach` of the boundary is on it. The shares of polygons that tile the plane add up to 1.
    pub fn interior_share(&self, point: Xy, reach: f64) -> f64 {
        let mut turns = None;
        self.each_edge(&Rect::at(point).grown(reach), |Edge { path, a, b, .. }| {
            if segment::passes_within(a, b, point, reach) {
                // The interior runs counter-clockwise from where the boundary leaves to where it comes from.
                let heading = |end: Xy| {
                    if segment::distance(end, point) > reach {
                        (end[1] - point[1]).atan2(end[0] - point[0])
                    } else {
                        0.0
                    }
                };
                *turns.get_or_insert(0.0) += (heading(a) - heading(b)) / std::f64::consts::TAU
                    * if self.has_interior_on_left(path) { 1.0 } else { -1.0 };
            }
        });
        turns.map_or_else(|| f64::from(self.locate(point) == Location::Inside), |turns: f64| turns.rem_euclid(1.0))
    }

    /// Calls `found` for each meeting of an edge of `path` (by its number there) with an edge of this
    /// shape, until it returns true.
    pub fn any_meeting(&self, path: &[Xy], mut found: impl FnMut(usize, Edge, Meeting) -> bool) -> bool {
        self.any_pair(path, 0.0, |number, edge| match segment::meet(path[number], path[number + 1], edge.a, edge.b) {
            Meeting::Apart => false,
            meeting => found(number, edge, meeting),
        })
    }

    /// [`Self::any_meeting`], for each pair of edges whose boxes come within `reach`.
    pub fn any_pair(&self, path: &[Xy], reach: f64, mut found: impl FnMut(usize, Edge) -> bool) -> bool {
        self.any_pair_within(path, 0, reach, &mut found)
    }

    /// [`Self::any_pair`] for path number `path` of `other`. Only its stretches that come near cost anything.
    pub fn any_pair_with(
        &self,
        other: &Indexed,
        path: usize,
        reach: f64,
        mut found: impl FnMut(usize, Edge) -> bool,
    ) -> bool {
        let root = other.root(path);
        self.any_pair_in_run(other, root, root.first, reach, &mut found)
    }

    fn any_pair_in_run(
        &self,
        other: &Indexed,
        run: EdgeRun,
        start: usize,
        reach: f64,
        found: &mut impl FnMut(usize, Edge) -> bool,
    ) -> bool {
        let Some((left, right)) = run.halves() else {
            return self.any_pair_within(&other.shape.xy[run.first..=run.last], run.first - start, reach, found);
        };
        self.any_edge(&other.run_bounds(run).grown(reach), |_| true)
            && (self.any_pair_in_run(other, left, start, reach, found)
                || self.any_pair_in_run(other, right, start, reach, found))
    }

    fn any_pair_within(
        &self,
        path: &[Xy],
        offset: usize,
        reach: f64,
        found: &mut impl FnMut(usize, Edge) -> bool,
    ) -> bool {
        const SHORT: usize = 33;
        if path.len() > SHORT {
            // Long paths are skipped in large strides where nothing is near.
            let stride = (path.len() / 8).max(SHORT / 2);
            return self.any_edge(&Rect::around(path).grown(reach), |_| true)
                && (0..path.len() - 1).step_by(stride).any(|start| {
                    self.any_pair_within(&path[start..path.len().min(start + stride + 1)], offset + start, reach, found)
                });
        }
        let within = self.bounds.grown(reach);
        let (mut near, mut candidates) = (Rect::EMPTY, SmallVec::<[(Rect, usize); 32]>::new());
        for number in Bits::of(path.array_windows().map(|&[a, b]| Rect::spanning(a, b).meets(&within))) {
            let bounds = Rect::spanning(path[number], path[number + 1]).grown(reach);
            near = near.union(&bounds);
            candidates.push((bounds, offset + number));
        }
        let candidates = &candidates[..];
        self.any_edge(&near, |edge| {
            let theirs = Rect::spanning(edge.a, edge.b);
            Bits::of(candidates.iter().map(|(ours, _)| ours.meets(&theirs))).any(|at| found(candidates[at].1, edge))
        })
    }
}

fn place(on_boundary: bool, inside: bool) -> Location {
    match (on_boundary, inside) {
        (true, _) => Location::Boundary,
        (false, true) => Location::Inside,
        (false, false) => Location::Outside,
    }
}

/// Flips `inside` if the edge crosses the ray from `point` towards +x. True if `point` is on the edge.
#[inline]
fn crosses_ray(a: Xy, b: Xy, point: Xy, inside: &mut bool) -> bool {
    if (a[1] > point[1]) == (b[1] > point[1]) {
        return a == point || b == point || (a[1] == b[1] && Rect::spanning(a, b).holds(point));
    }
    let side = segment::orient(a, b, point);
    *inside ^= (side > 0.0) == (b[1] > a[1]);
    side == 0.0
}

/// Where `point` lies with respect to a closed ring that has no index.
pub fn locate_in(ring: &[Xy], point: Xy) -> Location {
    let mut inside = false;
    let on_ring = ring.windows(2).any(|edge| crosses_ray(edge[0], edge[1], point, &mut inside));
    place(on_ring, inside)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::indexed;

    const FRAME: &str = "POLYGON ((0 0, 10 0, 10 10, 0 10, 0 0), (4 4, 4 6, 6 6, 6 4, 4 4))";

    #[test]
    fn points_are_located_against_shells_and_holes() {
        let frame = indexed(FRAME);
        let located = [[1.0, 1.0], [5.0, 5.0], [4.0, 5.0], [10.0, 10.0], [-1.0, 4.0]].map(|point| frame.locate(point));
        assert_eq!(
            located,
            [Location::Inside, Location::Outside, Location::Boundary, Location::Boundary, Location::Outside]
        );
        assert!(frame.is_counter_clockwise(0) && !frame.is_counter_clockwise(1) && frame.is_hole(1));
        assert_eq!(frame.nearest_edge([5.0, 1.0], f64::INFINITY).0, 1.0);
    }

    #[test]
    fn a_ray_to_the_nearest_side_locates_as_a_scan_of_the_ring_does() {
        for seed in 0..300 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let mut ring: Vec<Xy> = (0..rng.usize(3..90)).map(|_| [0; 2].map(|_| f64::from(rng.u8(..12)))).collect();
            ring.push(ring[0]);
            let index = Indexed::owning(Shape::of_path(Kind::Polygon, &ring));
            for _ in 0..200 {
                let point =
                    [0; 2].map(|_| f64::from(rng.i8(-4..50)) / 4.0).map(|at| [at, at.next_up()][rng.usize(..2)]);
                assert_eq!(index.locate_in_ring(0, point), locate_in(&ring, point), "seed {seed}, {point:?}");
            }
        }
    }

    #[test]
    fn a_long_path_gives_just_the_edges_near_a_box() {
        let zigzag: Vec<String> = (0..100).map(|x| format!("{x} {}", x % 2)).collect();
        let line = indexed(&format!("LINESTRING ({})", zigzag.join(", ")));
        let mut found = Vec::new();
        line.each_edge(&Rect::from_sides([40.5, 0.0, 41.5, 1.0]), |edge| found.push([edge.a, edge.b]));
        assert_eq!(found, [[[40.0, 0.0], [41.0, 1.0]], [[41.0, 1.0], [42.0, 0.0]]]);
    }

    #[test]
    fn meetings_tell_crossing_from_touching_and_overlapping() {
        let meetings = |path: &[Xy]| {
            let mut found = Vec::new();
            indexed(FRAME).any_meeting(path, |_, _, meeting| {
                found.push(meeting);
                false
            });
            found
        };
        assert_eq!(meetings(&[[-1.0, 1.0], [1.0, 1.0]]), [Meeting::Cross]);
        assert_eq!(meetings(&[[-1.0, 1.0], [0.0, 1.0]]), [Meeting::Touch([0.0, 1.0])]);
        assert_eq!(meetings(&[[0.0, 1.0], [0.0, 2.0]]), [Meeting::Overlap([0.0, 1.0], [0.0, 2.0])]);
    }
}

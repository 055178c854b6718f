//! Sharing a gap of few edges along its medial axis, with no triangulation.
//!
//! The axis is a tree. A disc slides between two sides of the gap until it touches a third, and there the axis forks. A reflex
//! corner counts as a fan of sides with no length, so every branch is straight, and is true to within the precision.

use super::Pieces;
use super::SIMPLIFY;
use super::surface::Frame;
use crate::segment::{self, dot, moved, step};
use crate::topology::boundary_edge::BoundaryEdge;
use crate::topology::linework::Label;
use crate::{Kind, Shape, Xy, valid, winding};

/// Each fork is sought among all sides, so a gap of more edges is quicker to triangulate.
const MAX_EDGES: usize = 128;
/// How far past its end a side may be touched, for rounding. The whole gap lies within a unit of the origin.
const SLACK: f64 = 1e-9;
/// Forks that are nearer each other than this share of the precision are one.
const SAME_FORK: f64 = 1.0 / 1024.0;

/// The land that is nearest each stretch of one owner's `borders`, to within that share of the gap's width. They must be one
/// ring, in order. `None` if they are too many, or if rounding has spoilt the result.
pub fn share(borders: &[BoundaryEdge], frame: &Frame, precision: f64) -> Option<Pieces> {
    if borders.len() > MAX_EDGES || with_next(borders).any(|(border, next)| border.to != next.from) {
        return None;
    }
    let mut sides = sides_of(borders, frame, precision);
    // The axis is traced from the sharpest corner, which is convex.
    let turns = with_next(&sides).map(|(side, next)| side.turn_to(next));
    let (sharpest, _) = turns.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    sides.rotate_left(sharpest + 1);
    let mut axis =
        MedialAxis { sides: &sides, frame, precision, branches: Vec::new(), largest_radius: 0.0, error: 0.0 };
    axis.trace([0, sides.len() - 1], sides[0].start())?;
    let allowed = precision * 2.0 * axis.largest_radius;
    // Where the gap is thin, a simplified line can leave it.
    (axis.error <= allowed).then(|| axis.pieces(SIMPLIFY * allowed).or_else(|| axis.pieces(0.0)))?
}

/// Each of a ring, and the one that follows it.
fn with_next<T>(ring: &[T]) -> impl Iterator<Item = (&T, &T)> {
    ring.iter().zip(ring.iter().cycle().skip(1))
}

/// An edge of the gap, or one of the fan at a reflex corner. The gap is on its left.
struct GapEdge {
    /// Where it starts, in the layer.
    vertex: Xy,
    from: Xy,
    to: Xy,
    direction: Xy,
    owner: Label,
}

impl GapEdge {
    fn start(&self) -> Node {
        Node { point: self.from, in_layer: self.vertex }
    }

    fn normal(&self) -> Xy {
        [-self.direction[1], self.direction[0]]
    }

    /// How far a point is on the left of its line.
    fn offset_of(&self, point: Xy) -> f64 {
        dot(step(self.from, point), self.normal())
    }

    fn distance_to(&self, point: Xy) -> f64 {
        segment::distance_squared_to_edge(self.from, self.to, point).sqrt()
    }

    /// In radians, to the left.
    fn turn_to(&self, next: &Self) -> f64 {
        dot(self.normal(), next.direction).atan2(dot(self.direction, next.direction))
    }

    /// The normal of the line that halves its corner with the `next` side. It points onward.
    fn mitre(&self, next: &Self) -> Xy {
        // The two are parallel. The first vanishes at a sharp corner, and the second at a flat one.
        moved(moved(self.direction, next.direction, 1.0), step(next.normal(), self.normal()), 1.0)
    }

    /// The same for the line that parts the land which faces it from that which faces the `next`, if the corner is reflex.
    fn reflex_mitre(&self, next: &Self) -> Option<Xy> {
        (dot(self.normal(), next.direction) < 0.0).then(|| self.mitre(next))
    }
}

fn sides_of(ring: &[BoundaryEdge], frame: &Frame, precision: f64) -> Vec<GapEdge> {
    // A fan that turns by this at a time is nearer than its corner by at most half the precision.
    let max_turn = 2.0 * (1.0 - precision).acos();
    let side_along = |border: &BoundaryEdge| {
        let (from, to) = (frame.local(border.from), frame.local(border.to));
        GapEdge { vertex: border.from, from, to, direction: segment::direction(from, to), owner: border.owner }
    };
    let mut sides = Vec::new();
    for (border, next) in with_next(ring) {
        let (edge, next) = (side_along(border), side_along(next));
        let (turn, direction, normal) = (edge.turn_to(&next), edge.direction, edge.normal());
        // An odd number of turns gives each of the two owners half of the fan.
        let turns = (-turn / max_turn).ceil() as usize | 1;
        sides.push(edge);
        sides.extend((1..turns).map(|number| {
            let (sine, cosine) = (turn * number as f64 / turns as f64).sin_cos();
            let owner = if 2 * number < turns { border.owner } else { next.owner };
            GapEdge {
                to: next.from,
                direction: moved(direction.map(|part| part * cosine), normal, sine),
                owner,
                ..next
            }
        }));
    }
    sides
}

/// A point of the axis.
#[derive(Clone, Copy)]
struct Node {
    point: Xy,
    in_layer: Xy,
}

/// A stretch of the axis, taken in one direction.
struct Branch {
    /// The sides on its right and left.
    sides: [usize; 2],
    from: Node,
    to: Node,
}

struct MedialAxis<'a> {
    sides: &'a [GapEdge],
    frame: &'a Frame,
    precision: f64,
    /// A walk round the tree. It has each side on its right in turn, from the start of that side to its end.
    branches: Vec<Branch>,
    largest_radius: f64,
    /// By how much a fork is at worst farther from one of its sides than from the nearest.
    error: f64,
}

impl MedialAxis<'_> {
    /// Walks round all of the axis that lies ahead of a node, where the sides between the `right` and the `left` one are.
    fn trace(&mut self, [right, left]: [usize; 2], from: Node) -> Option<()> {
        let fork = if left == right + 1 { None } else { Some(self.next_fork([right, left], from.point)?) };
        let to = fork.map_or(self.sides[left].start(), |(third, point)| {
            let radius = self.measure_fork(point, [right, third, left]);
            let is_same = segment::distance(from.point, point) <= SAME_FORK * self.precision * radius;
            Node { point, in_layer: if is_same { from.in_layer } else { self.frame.in_layer(point) } }
        });
        self.branches.push(Branch { sides: [right, left], from, to });
        if let Some((third, _)) = fork {
            self.trace([right, third], to)?;
            self.trace([third, left], to)?;
        }
        self.branches.push(Branch { sides: [left, right], from: to, to: from });
        Some(())
    }

    /// The first side that a disc touches as it slides between two others, and where its centre then is.
    fn next_fork(&self, [right, left]: [usize; 2], centre: Xy) -> Option<(usize, Xy)> {
        let sides = self.sides;
        let heading = segment::direction(sides[left].direction, sides[right].direction);
        let (radius, growth) = (sides[right].offset_of(centre), dot(sides[right].normal(), heading));
        let touch = |third: usize| {
            let side = &sides[third];
            // Each is how far off the touch is, and how fast it nears. A neighbour is as near as a side on the bisector of their
            // corner, which is still well defined when the two are in line.
            let to_mitre = |corner: Xy, mitre: Xy| (dot(step(centre, corner), mitre), dot(heading, mitre));
            let on_right = || to_mitre(side.from, sides[right].mitre(side));
            let on_left = || to_mitre(side.to, side.mitre(&sides[left]).map(|part| -part));
            let (distance, approach) = match (third == right + 1, third + 1 == left) {
                (true, true) => std::cmp::max_by(on_right(), on_left(), |a, b| a.1.total_cmp(&b.1)),
                (true, false) => on_right(),
                (false, true) => on_left(),
                (false, false) => Some((side.offset_of(centre) - radius, growth - dot(heading, side.normal())))
                    .filter(|&(distance, _)| distance > -SLACK * radius)?,
            };
            let way = (distance / approach).max(0.0);
            (approach > 0.0 && self.faces(third, moved(centre, heading, way))).then_some((third, way))
        };
        let (third, way) = (right + 1..left).filter_map(touch).min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((third, moved(centre, heading, way)))
    }

    /// Whether a point lies before a side that is neither the first nor the last, and not past either of its ends.
    fn faces(&self, number: usize, point: Xy) -> bool {
        let (before, side, after) = (&self.sides[number - 1], &self.sides[number], &self.sides[number + 1]);
        dot(step(side.from, point), before.reflex_mitre(side).unwrap_or(side.direction)) >= -SLACK
            && dot(step(side.to, point), side.reflex_mitre(after).unwrap_or(side.direction)) <= SLACK
    }

    /// Notes how true a fork between three sides is, and returns its distance from the nearest of all.
    fn measure_fork(&mut self, point: Xy, three: [usize; 3]) -> f64 {
        let radius = self.sides.iter().map(|side| side.distance_to(point)).fold(f64::INFINITY, f64::min);
        let farthest = three.into_iter().map(|side| self.sides[side].distance_to(point)).fold(0.0, f64::max);
        self.largest_radius = self.largest_radius.max(radius);
        self.error = self.error.max(farthest - radius);
        radius
    }

    /// `None` unless each is simple and counter-clockwise. They then fill the gap exactly, since they share their inner edges.
    fn pieces(&self, tolerance: f64) -> Option<Pieces> {
        let stretches = || self.sides.chunk_by(|a, b| a.owner == b.owner).zip(0_usize..);
        let stretch_of: Vec<usize> =
            stretches().flat_map(|(sides, number)| sides.iter().map(move |_| number)).collect();
        let beside = |branch: &Branch| branch.sides.map(|side| stretch_of[side]);
        let borders: Vec<&Branch> =
            self.branches.iter().filter(|branch| beside(branch)[0] != beside(branch)[1]).collect();
        let mut pieces = Vec::new();
        for ((sides, _), own) in stretches().zip(borders.chunk_by(|a, b| beside(a)[0] == beside(b)[0])) {
            let mut ring: Vec<Xy> = sides.iter().map(|side| side.vertex).collect();
            for border in own.chunk_by(|a, b| beside(a) == beside(b)).rev() {
                let nodes = [border[0].from].into_iter().chain(border.iter().map(|branch| branch.to));
                // Both neighbours simplify their border in one direction, and so alike.
                if beside(border[0]).is_sorted() {
                    ring.extend(simplified(nodes, tolerance).into_iter().rev());
                } else {
                    ring.extend(simplified(nodes.rev(), tolerance));
                }
            }
            ring.dedup();
            let piece = Shape::of_path(Kind::Polygon, &ring);
            if ring.len() < 4 || !winding::turns_left(&ring) || !valid::is_plainly_valid(&piece) {
                return None;
            }
            pieces.push((sides[0].owner, piece));
        }
        Some(pieces).filter(|pieces| !pieces.is_empty())
    }
}

/// The places in the layer of those `nodes` of a line that a `tolerance` needs. The ends always stay.
fn simplified(nodes: impl Iterator<Item = Node>, tolerance: f64) -> Vec<Xy> {
    let (points, in_layer): (Vec<Xy>, Vec<Xy>) = nodes.map(|node| (node.point, node.in_layer)).unzip();
    let mut kept = segment::simplified(&points, tolerance).into_iter().peekable();
    // Two vertices of the layer can be one point here, so the last is not known by its point.
    let stays = |&at: &usize| kept.next_if_eq(&points[at]).is_some() || at + 1 == points.len();
    (0..points.len()).filter(stays).map(|at| in_layer[at]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{polygon, shape, star};
    use crate::{Indexed, Location, Rect, inscribed, measure};

    const PRECISION: f64 = 0.01;

    fn borders_of(gap: &Shape, owners: impl IntoIterator<Item = Label>) -> Vec<BoundaryEdge> {
        gap.xy.array_windows().zip(owners).map(|(&[from, to], owner)| BoundaryEdge { from, to, owner }).collect()
    }

    fn shared(gap: &Shape, borders: &[BoundaryEdge]) -> Option<Pieces> {
        share(borders, &Frame::around(&gap.bounds(), None), PRECISION)
    }

    /// The area that each of three owners gets.
    fn areas(wkt: &str, owners: &[Label]) -> [f64; 3] {
        let (gap, mut areas) = (shape(wkt), [0.0; 3]);
        for (owner, piece) in shared(&gap, &borders_of(&gap, owners.iter().copied())).unwrap() {
            areas[owner as usize] += measure::area(&piece);
        }
        areas.map(|area| (area * 1e9).round() / 1e9)
    }

    #[test]
    fn a_square_and_a_side_of_two_owners_are_shared_at_their_bisectors() {
        assert_eq!(areas("POLYGON ((0 0, 2 0, 2 2, 0 2, 0 0))", &[0, 1, 2, 1]), [1.0, 2.0, 1.0]);
        assert_eq!(areas("POLYGON ((0 0, 4 0, 8 0, 8 2, 0 2, 0 0))", &[0, 1, 1, 2, 2]), [3.5, 4.5, 8.0]);
    }

    #[test]
    fn two_owners_halve_the_land_before_their_reflex_corner() {
        let [east, _, west] = areas("POLYGON ((0 0, 4 -3, 0 9, -4 -3, 0 0))", &[0, 1, 1, 2]);
        assert_eq!(east, west);
    }

    /// A blob or a sliver, far from the origin. Some have corners in a row, an ulp apart, or on a lattice.
    fn random_gap(rng: &mut fastrand::Rng) -> Shape {
        let (raggedness, vertices) = ([0.0, 0.3, 0.95][rng.usize(..3)], rng.usize(3..30));
        let mut corners = star(rng, [0.0; 2], 10.0, raggedness, vertices);
        let (flatness, (sine, cosine)) = (10_f64.powi(-rng.i32(0..7)), (7.0 * rng.f64()).sin_cos());
        let is_on_lattice = rng.u8(..5) == 0;
        for corner in &mut corners {
            let [x, y] = [corner[0], corner[1] * flatness];
            let placed = [500.0 + x * cosine - y * sine, 40.0 + x * sine + y * cosine];
            *corner = if is_on_lattice { corner.map(f64::round) } else { placed };
        }
        match rng.u8(..6) {
            0 | 1 => corners.insert(1, segment::along(corners[0], corners[1], rng.f64())),
            2 => corners.insert(1, corners[0].map(f64::next_up)),
            _ => {}
        }
        corners.dedup();
        polygon(&corners)
    }

    #[test]
    fn the_pieces_fill_a_gap_and_each_point_goes_to_the_nearest() {
        for seed in 0..3000 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let gap = random_gap(rng);
            if valid::problem(&gap).unwrap().is_some() || !winding::turns_left(&gap.xy) {
                continue;
            }
            let borders = borders_of(&gap, [0, 1].into_iter().chain(std::iter::repeat_with(|| rng.u32(..3))));
            let Some(pieces) = shared(&gap, &borders) else {
                let is_tiny = |border: &BoundaryEdge| segment::distance(border.from, border.to) < 1e-12;
                assert!(borders.iter().any(is_tiny), "seed {seed}");
                continue;
            };
            let area: f64 = pieces.iter().map(|(_, piece)| measure::area(piece)).sum();
            assert!((area / measure::area(&gap) - 1.0).abs() < 1e-6, "seed {seed}");
            let allowed = PRECISION * inscribed::max_width(&gap) + Rect::around(&gap.xy).rounding();
            let whole = Indexed::of(&gap);
            for (owner, piece) in &pieces {
                assert_eq!(valid::problem(piece).unwrap(), None, "seed {seed}");
                let along = |&[from, to]: &[Xy; 2]| [0.0, 0.25, 0.5, 0.75].map(|share| segment::along(from, to, share));
                let inner = measure::deep_point(piece, 0);
                for point in piece.xy.array_windows().flat_map(along).chain([inner]) {
                    let distance_to = |only: Option<Label>| {
                        let own = borders.iter().filter(|border| only.is_none_or(|only| border.owner == only));
                        let squares =
                            own.map(|border| segment::distance_squared_to_edge(border.from, border.to, point));
                        squares.fold(f64::INFINITY, f64::min).sqrt()
                    };
                    assert!(distance_to(Some(*owner)) - distance_to(None) <= allowed, "seed {seed}");
                    assert!(whole.locate(point) != Location::Outside || distance_to(None) < 1e-11, "seed {seed}");
                }
            }
        }
    }
}

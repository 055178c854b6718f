//! The commonest pair in an overlay of two coverages: two polygons of one short ring each, whose boundaries only cross.
//!
//! One search tells both how they relate and where they cross. Mostly that is twice, and their piece is one chain of each ring.

use std::hint::select_unpredictable;

use smallvec::SmallVec;

use super::chains;
use super::crossing::clean_crossing;
use super::edge_grid::{EdgeGrid, MAX_EDGES};
use super::prepared::Prepared;
use crate::bits::Bits;
use crate::index::locate_in;
use crate::relate::Relation;
use crate::segment::{self, Meeting};
use crate::{Form, Kind, Location, Shape, Xy, rings, valid, winding};

/// The most crossings that are remembered.
const MAX_CROSSINGS: u32 = 8;

type Few<T> = SmallVec<[T; MAX_CROSSINGS as usize]>;

/// The edges at which two rings cross.
#[derive(Clone, Copy, Debug, Default)]
pub struct Crossings {
    count: u32,
    /// For the feature and for the overlay, a byte for each crossing with the number of its edge. As words, they stay in registers.
    edges: [u64; 2],
}

#[inline]
pub fn is_short_ring(shape: &Shape) -> bool {
    shape.xy.len() <= MAX_EDGES + 1
        && shape.paths().len() == 1
        && shape.kind(0) == Kind::Polygon
        && shape.form != Form::Collection
}

/// How the short ring of a `grid` stands to another. `None` if they touch.
#[inline]
pub fn relate(grid: &EdgeGrid, overlay: &impl Prepared) -> Option<(Relation, Option<Crossings>)> {
    let (ours, bounds, theirs) = (grid.ring, &grid.bounds, &overlay.shape().xy[..]);
    let crossings = Crossings::of(grid, theirs)?;
    let relation = match crossings.count {
        1..=MAX_CROSSINGS => return Some((Relation::Overlaps, Some(crossings))),
        count if count > 0 => Relation::Overlaps,
        _ if overlay.bounds().covers(bounds) && locate_in(theirs, ours[0]) == Location::Inside => Relation::Inside,
        _ if bounds.covers(overlay.bounds()) && locate_in(ours, theirs[0]) == Location::Inside => Relation::Overlaps,
        _ => Relation::Outside,
    };
    Some((relation, None))
}

/// Whether two edges cross. `None` if they touch.
#[inline]
fn cross([a, b]: [Xy; 2], [c, d]: [Xy; 2]) -> Option<bool> {
    let sides =
        [(a, b, c), (a, b, d), (c, d, a), (c, d, b)].map(|(from, to, end)| segment::rounded_orient(from, to, end));
    if sides.iter().fold(true, |are_sure, (side, error)| are_sure & (side.abs() > *error)) {
        let is_left = sides.map(|(side, _)| side > 0.0);
        return Some((is_left[0] != is_left[1]) & (is_left[2] != is_left[3]));
    }
    match segment::meet(a, b, c, d) {
        Meeting::Apart => Some(false),
        Meeting::Cross => Some(true),
        Meeting::Touch(_) | Meeting::Overlap(..) => None,
    }
}

impl Crossings {
    /// Of the ring of a `grid` and another. All are counted, and the last few remembered. `None` if any edges touch.
    #[inline]
    fn of(grid: &EdgeGrid, theirs: &[Xy]) -> Option<Self> {
        // All candidates are found first, which takes no branch: for each of their edges, ours that are near it.
        let (mut near, mut with_any) = ([0; MAX_EDGES], Bits(0));
        for ((other, slot), ours) in near.iter_mut().enumerate().zip(grid.edges_along(theirs)) {
            *slot = ours;
            with_any.0 |= u64::from(ours != 0) << other;
        }
        let (ours, mut found) = (grid.ring, Self::default());
        for other in with_any {
            for own in Bits(near[other].into()) {
                let crosses = cross([ours[own], ours[own + 1]], [theirs[other], theirs[other + 1]])?;
                let add = |known: u64, edge: usize| select_unpredictable(crosses, known << 8 | edge as u64, known);
                found.edges = [add(found.edges[0], own), add(found.edges[1], other)];
                found.count += u32::from(crosses);
            }
        }
        Some(found)
    }

    /// The numbers of the two edges of one crossing.
    #[inline]
    fn get(self, place: u32) -> [usize; 2] {
        self.edges.map(|numbers| usize::from((numbers >> (8 * place)) as u8))
    }

    /// The flat, valid polygons that the two have in common, wound like the feature. `None` if rounding leaves those in doubt.
    pub fn piece(self, feature: &impl Prepared, overlay: &impl Prepared) -> Option<Shape> {
        let turns_left = feature.turns_left();
        if !self.leave_one_chain_each() {
            let mut pieces = chains::intersect_rings(feature.indexed(), overlay.indexed(), self.in_order())?;
            if !turns_left {
                pieces.reverse();
            }
            return Some(pieces);
        }
        let mut piece = Shape::default();
        piece.xy = self.ring([&feature.shape().xy, &overlay.shape().xy], [turns_left, overlay.turns_left()])?;
        // Most pieces are star-shaped, and one test then shows that they have no repeats, are simple and are wound rightly.
        let is_plain = rings::turn_of_star(&piece.xy) == Some(turns_left);
        if !is_plain {
            piece.xy.dedup();
        }
        piece.end_path();
        piece.end_part(Kind::Polygon);
        let is_sound = is_plain
            || (piece.xy.len() > 3
                && winding::is_counter_clockwise(&piece.xy) == turns_left
                && (rings::is_short_and_simple(&piece.xy) || valid::is_valid_by_index(&piece)));
        is_sound.then_some(piece)
    }

    /// The area of that piece, which is what the chains of each ring sweep while they are inside the other.
    pub fn common_area(self, feature: &impl Prepared, overlay: &impl Prepared) -> f64 {
        let rings @ [ours, theirs] = [&feature.shape().xy[..], &overlay.shape().xy[..]];
        let are_counter_clockwise = [feature.turns_left(), overlay.turns_left()];
        let position = |[own, other]: [usize; 2]| {
            let ([a, b], [c, d]) = ([ours[own], ours[own + 1]], [theirs[other], theirs[other + 1]]);
            let [before, after] = [segment::orient(c, d, a), segment::orient(c, d, b)];
            segment::along(a, b, before / (before - after))
        };
        let [by_ours, by_theirs] = if self.leave_one_chain_each() {
            let [entry, exit] =
                self.entry_and_exit(rings, are_counter_clockwise[1]).map(|edges| (edges, position(edges)));
            let [theirs_in, theirs_out] =
                if are_counter_clockwise[0] == are_counter_clockwise[1] { [exit, entry] } else { [entry, exit] };
            let swept = |side: usize, (from, start): ([usize; 2], Xy), (to, end): ([usize; 2], Xy)| {
                swept_by(start, chain(rings[side], from[side], to[side], to[side] < from[side]), end, entry.1)
            };
            [swept(0, entry, exit), swept(1, theirs_in, theirs_out)]
        } else {
            let all: Few<_> =
                (0..self.count).map(|place| self.get(place)).map(|edges| (edges, position(edges))).collect();
            [0, 1].map(|side| {
                let mut crossings: Few<_> = all.iter().map(|&(edges, at)| (edges[side], at)).collect();
                swept_inside(rings[side], rings[1 - side], &mut crossings, all[0].1)
            })
        };
        (if are_counter_clockwise[0] { by_ours } else { -by_ours })
            + (if are_counter_clockwise[1] { by_theirs } else { -by_theirs })
    }

    /// The numbers of the two edges of each, along the feature's ring.
    fn in_order(self) -> impl Iterator<Item = [usize; 2]> {
        let mut all: Few<_> = (0..self.count).map(|place| self.get(place)).collect();
        all.sort_unstable();
        all.into_iter()
    }

    /// Whether there are two, and not on one edge, where only their rounded positions could tell their order.
    #[inline]
    fn leave_one_chain_each(self) -> bool {
        let [first, second] = [self.get(0), self.get(1)];
        self.count == 2 && first[0] != second[0] && first[1] != second[1]
    }

    /// Of two, that at which the feature's ring goes into the overlay, and the other.
    #[inline]
    fn entry_and_exit(self, [ours, theirs]: [&[Xy]; 2], overlay_turns_left: bool) -> [[usize; 2]; 2] {
        let [first, second] = [self.get(0), self.get(1)];
        let goes_left = segment::orient(theirs[first[1]], theirs[first[1] + 1], ours[first[0] + 1]) > 0.0;
        select_unpredictable(goes_left == overlay_turns_left, [first, second], [second, first])
    }

    #[inline]
    fn ring(self, rings @ [ours, theirs]: [&[Xy]; 2], are_counter_clockwise: [bool; 2]) -> Option<Vec<Xy>> {
        let [entry, exit] = self.entry_and_exit(rings, are_counter_clockwise[1]);
        let position =
            |[own, other]: [usize; 2]| clean_crossing([ours[own], ours[own + 1]], [theirs[other], theirs[other + 1]]);
        let between = |ring, from, to| chain(ring, from, to, to < from);
        let mut ring = Vec::with_capacity(ours.len() + theirs.len());
        ring.push(position(entry)?);
        ring.extend(between(ours, entry[0], exit[0]));
        ring.push(position(exit)?);
        if are_counter_clockwise[0] == are_counter_clockwise[1] {
            ring.extend(between(theirs, exit[1], entry[1]));
        } else {
            ring.extend(between(theirs, entry[1], exit[1]).rev());
        }
        ring.push(ring[0]);
        Some(ring)
    }
}

/// The vertices of a ring from the end of one edge onwards, to the start of another. It `wraps` if it passes the ring's start.
#[inline]
fn chain(ring: &[Xy], from: usize, to: usize, wraps: bool) -> impl DoubleEndedIterator<Item = Xy> {
    let edges = ring.len() - 1;
    let end = if wraps { to + edges } else { to };
    (from + 1..end + 1).map(move |at| ring[if at > edges { at - edges } else { at }])
}

/// The area that a path sweeps about `origin`, counter-clockwise.
#[inline]
fn swept_by(start: Xy, between: impl Iterator<Item = Xy>, end: Xy, origin: Xy) -> f64 {
    let (mut from, mut sum) = (start, 0.0);
    let mut go = |to: Xy| {
        let [radius, step] = [segment::step(origin, from), segment::step(from, to)];
        sum += radius[0] * step[1] - radius[1] * step[0];
        from = to;
    };
    between.for_each(&mut go);
    go(end);
    sum / 2.0
}

/// The area that a `ring` sweeps about `origin` while it is inside an `other`. Each of the `crossings` is an edge and a position.
fn swept_inside(ring: &[Xy], other: &[Xy], crossings: &mut [(usize, Xy)], origin: Xy) -> f64 {
    let progress = |&(edge, at): &(usize, Xy)| segment::distance_squared(ring[edge], at);
    crossings.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| progress(a).total_cmp(&progress(b))));
    let first_entry = usize::from(locate_in(other, ring[0]) == Location::Inside);
    let swept = |entry: usize| {
        let wraps = entry + 1 == crossings.len();
        let ((from, start), (to, end)) = (crossings[entry], crossings[if wraps { 0 } else { entry + 1 }]);
        swept_by(start, chain(ring, from, to, wraps), end, origin)
    };
    (first_entry..crossings.len()).step_by(2).map(swept).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use geos::Geom;

    use crate::Indexed;
    use crate::clip::prepared::ShortRing;
    use crate::clip::{Keep, overlay};
    use crate::testing::{assert_same, in_geos, indexed, polygon, star, wkt_of};

    #[test]
    fn a_corner_is_cut_off_whichever_way_the_rings_are_wound() {
        for ours in ["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))", "POLYGON ((4 4, 4 0, 0 0, 0 4, 4 4))"].map(indexed) {
            for theirs in ["POLYGON ((3 2, 9 2, 9 9, 3 9, 3 2))", "POLYGON ((9 9, 9 2, 3 2, 3 9, 9 9))"].map(indexed) {
                let crossings = relate(&EdgeGrid::new(&ours.shape.xy, *ours.bounds()), &theirs).unwrap().1.unwrap();
                assert_same(&crossings.piece(&ours, &theirs).unwrap(), "POLYGON ((3 2, 4 2, 4 4, 3 4, 3 2))");
                assert_eq!(crossings.common_area(&ours, &theirs), 2.0);
            }
        }
    }

    #[test]
    fn several_crossings_may_lie_on_one_edge() {
        let fork = indexed("POLYGON ((1 -2, 2 -2, 2 5, 3 5, 3 -2, 5 -2, 5 6, 1 6, 1 -2))");
        for (bar, area) in
            [("0 0, 9 0, 9 1, 0 1, 0 0", 3.0), ("0 -3, 0 -1, 9 -1, 9 -3, 0 -3", 3.0), ("0 4, 9 4, 9 9, 0 9, 0 4", 7.0)]
        {
            let bar = indexed(&format!("POLYGON (({bar}))"));
            for [ours, theirs] in [[&fork, &bar], [&bar, &fork]] {
                let crossings = relate(&EdgeGrid::new(&ours.shape.xy, *ours.bounds()), theirs).unwrap().1.unwrap();
                assert!((crossings.common_area(ours, theirs) - area).abs() < 1e-12, "{}", wkt_of(&bar.shape));
            }
        }
    }

    #[test]
    fn short_rings_get_what_any_polygons_would() {
        let mut pieces = 0;
        for seed in 0..6000 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            // On a coarse grid, corners and edges often coincide. Far from the origin, they do to within rounding.
            let (step, shift) = [(1e-9, 0.0), (1.0, 0.0), (0.7, 4e6)][seed as usize % 3];
            let [ours, theirs] = [(); 2].map(|()| {
                let (centre, radius, corners) =
                    ([0; 2].map(|_| 9.0 * rng.f64()), 1.0 + 7.0 * rng.f64(), rng.usize(3..20));
                let mut shape = polygon(&star(rng, centre, radius, 0.5, corners));
                shape.xy.as_flattened_mut().iter_mut().for_each(|at| *at = (*at / step).round() * step + shift);
                shape.orient(rng.bool());
                Indexed::owning(shape)
            });
            if [&ours, &theirs].iter().any(|index| valid::problem(&index.shape).unwrap().is_some()) {
                continue;
            }
            let grid = EdgeGrid::new(&ours.shape.xy, *ours.bounds());
            let ring = ShortRing::new(theirs.shape.clone().into_owned(), *theirs.bounds());
            let Some((relation, crossings)) = relate(&grid, &ring) else { continue };
            assert_eq!(relation, crate::relate::relate(&ours.shape, ours.bounds(), &theirs), "seed {seed}");
            if let Some(area) = crossings.map(|crossings| crossings.common_area(&ours, &ring)) {
                let by_geos = in_geos(&ours.shape).intersection(&in_geos(&theirs.shape)).unwrap().area().unwrap();
                assert!((area - by_geos).abs() < 1e-7, "seed {seed}");
            }
            if let Some(piece) = crossings.and_then(|crossings| crossings.piece(&ours, &ring)) {
                assert_same(&piece, &wkt_of(&overlay::clip(&ours, &[&theirs], Keep::Inside).unwrap()));
                let is_wound_alike = |part| winding::turns_left(piece.outline(part)) == ours.is_counter_clockwise(0);
                assert!(piece.parts().all(is_wound_alike), "seed {seed}");
                pieces += 1;
            }
        }
        assert!(pieces > 500, "{pieces}");
    }
}

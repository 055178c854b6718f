//! The commonest pair in an overlay of two coverages: two polygons of one short ring each, whose boundaries only cross.
//!
//! One search tells both how they relate and where they cross. Mostly that is twice, and their piece is one chain of each ring.

use smallvec::SmallVec;

use super::chains;
use super::crossing::clean_crossing;
use crate::bits::Bits;
use crate::index::locate_in;
use crate::relate::Relation;
use crate::segment::{self, Meeting};
use crate::{Form, Indexed, Kind, Location, Rect, Shape, Xy, valid, winding};

/// The most edges of a short ring.
const MAX_EDGES: usize = 32;

/// The most crossings that are remembered.
const MAX_CROSSINGS: usize = 7;

/// The edges at which two rings cross: for each crossing, the number of the feature's and of the overlay's.
#[derive(Clone, Copy, Debug)]
pub struct Crossings {
    count: u8,
    edges: [[u8; 2]; MAX_CROSSINGS + 1],
}

#[inline]
pub fn is_short_ring(shape: &Shape) -> bool {
    shape.xy.len() <= MAX_EDGES + 1
        && shape.paths().len() == 1
        && shape.kind(0) == Kind::Polygon
        && shape.form != Form::Collection
}

/// How a short ring with those `bounds` stands to another. `None` if they touch.
pub fn relate(ours: &[Xy], bounds: &Rect, overlay: &Indexed) -> Option<(Relation, Option<Crossings>)> {
    let theirs = &overlay.shape.xy[..];
    let relation = match crossing_edges(ours, bounds, theirs)? {
        (count @ 1..=MAX_CROSSINGS, edges) => {
            return Some((Relation::Overlaps, Some(Crossings { count: count as u8, edges })));
        }
        (1.., _) => Relation::Overlaps,
        _ if overlay.bounds().covers(bounds) && locate_in(theirs, ours[0]) == Location::Inside => Relation::Inside,
        _ if bounds.covers(overlay.bounds()) && locate_in(ours, theirs[0]) == Location::Inside => Relation::Overlaps,
        _ => Relation::Outside,
    };
    Some((relation, None))
}

#[inline]
fn edges_near(ring: &[Xy], near: &Rect) -> Bits {
    Bits::of(ring.array_windows().map(|&[a, b]| Rect::spanning(a, b).meets(near)))
}

/// How many pairs of edges cross, and the numbers of the first few. `None` if any touch.
fn crossing_edges(ours: &[Xy], bounds: &Rect, theirs: &[Xy]) -> Option<(usize, [[u8; 2]; MAX_CROSSINGS + 1])> {
    let (mut near, mut others) = (Rect::EMPTY, SmallVec::<[(Rect, u8); MAX_EDGES]>::new());
    others.extend(edges_near(theirs, bounds).map(|number| {
        let bounds = Rect::spanning(theirs[number], theirs[number + 1]);
        near = near.union(&bounds);
        (bounds, number as u8)
    }));
    let others = &others[..];
    // All boxes are compared first, which takes no branch: for each of our edges, the places of the others that it meets.
    let (mut met, mut meeting) = ([Bits(0); MAX_EDGES], Bits(0));
    for own in edges_near(ours, &near) {
        let bounds = Rect::spanning(ours[own], ours[own + 1]);
        met[own] = Bits::of(others.iter().map(|(other, _)| other.meets(&bounds)));
        meeting.0 |= u64::from(met[own].0 != 0) << own;
    }
    let (mut crossings, mut count) = ([[0; 2]; MAX_CROSSINGS + 1], 0);
    for own in meeting {
        for other in met[own].map(|place| usize::from(others[place].1)) {
            crossings[count.min(MAX_CROSSINGS)] = [own as u8, other as u8];
            count += usize::from(cross([ours[own], ours[own + 1]], [theirs[other], theirs[other + 1]])?);
        }
    }
    Some((count, crossings))
}

/// Whether two edges cross. `None` if they touch.
#[inline]
fn cross([a, b]: [Xy; 2], [c, d]: [Xy; 2]) -> Option<bool> {
    let sides =
        [segment::orient(a, b, c), segment::orient(a, b, d), segment::orient(c, d, a), segment::orient(c, d, b)];
    if sides.contains(&0.0) {
        return (segment::meet(a, b, c, d) == Meeting::Apart).then_some(false);
    }
    Some(((sides[0] > 0.0) != (sides[1] > 0.0)) & ((sides[2] > 0.0) != (sides[3] > 0.0)))
}

impl Crossings {
    /// The flat, valid polygons that the two have in common, wound like the feature. `None` if rounding leaves those in doubt.
    pub fn piece(self, feature: &Indexed, overlay: &Indexed) -> Option<Shape> {
        if !self.leave_one_chain_each() {
            let edges = self.edges[..self.count.into()].iter().map(|edges| edges.map(usize::from));
            let mut pieces = chains::intersect_rings(feature, overlay, edges)?;
            if !feature.is_counter_clockwise(0) {
                pieces.reverse();
            }
            return Some(pieces);
        }
        let mut piece = Shape::default();
        piece.xy = self.ring(feature, overlay, clean_crossing)?;
        piece.xy.dedup();

        piece.end_path();
        piece.end_part(Kind::Polygon);
        let is_sound = piece.xy.len() > 3
            && winding::is_counter_clockwise(&piece.xy) == feature.is_counter_clockwise(0)
            && valid::is_plainly_valid(&piece);
        is_sound.then_some(piece)
    }

    /// The area of that piece, if it is one chain of each ring.
    pub fn common_area(self, feature: &Indexed, overlay: &Indexed) -> Option<f64> {
        let crossing_of = |[a, b]: [Xy; 2], [c, d]: [Xy; 2]| {
            let [before, after] = [segment::orient(c, d, a), segment::orient(c, d, b)];
            Some(segment::along(a, b, before / (before - after)))
        };
        let ring = self.leave_one_chain_each().then(|| self.ring(feature, overlay, crossing_of))??;
        Some(winding::signed_area(&ring) * if feature.is_counter_clockwise(0) { 1.0 } else { -1.0 })
    }

    /// Whether there are two, and not on one edge, where only their rounded positions could tell their order.
    #[inline]
    fn leave_one_chain_each(&self) -> bool {
        let [first, second, ..] = self.edges;
        self.count == 2 && first[0] != second[0] && first[1] != second[1]
    }

    #[inline]
    fn ring(
        self,
        feature: &Indexed,
        overlay: &Indexed,
        crossing_of: impl Fn([Xy; 2], [Xy; 2]) -> Option<Xy>,
    ) -> Option<Vec<Xy>> {
        let (ours, theirs) = (&feature.shape.xy[..], &overlay.shape.xy[..]);
        let [first, second] = [self.edges[0], self.edges[1]].map(|edges| edges.map(usize::from));
        let goes_left = segment::orient(theirs[first[1]], theirs[first[1] + 1], ours[first[0] + 1]) > 0.0;
        let [entry, exit] =
            if goes_left == overlay.is_counter_clockwise(0) { [first, second] } else { [second, first] };
        let place =
            |[own, other]: [usize; 2]| crossing_of([ours[own], ours[own + 1]], [theirs[other], theirs[other + 1]]);
        let mut ring = Vec::with_capacity(ours.len() + theirs.len());
        ring.push(place(entry)?);
        push_chain(ours, entry[0], exit[0], &mut ring);
        ring.push(place(exit)?);
        if feature.is_counter_clockwise(0) == overlay.is_counter_clockwise(0) {
            push_chain(theirs, exit[1], entry[1], &mut ring);
        } else {
            let start = ring.len();
            push_chain(theirs, entry[1], exit[1], &mut ring);
            ring[start..].reverse();
        }
        ring.push(ring[0]);
        Some(ring)
    }
}

/// Adds the vertices of a ring from the end of one edge onwards, to the start of another.
#[inline]
fn push_chain(ring: &[Xy], from: usize, to: usize, out: &mut Vec<Xy>) {
    let edges = ring.len() - 1;
    let end = if to > from { to } else { to + edges };
    out.extend((from + 1..end + 1).map(|at| ring[if at > edges { at - edges } else { at }]));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clip::{Keep, common_area::common_area, overlay};
    use crate::testing::{assert_same, indexed, polygon, star, wkt_of};

    #[test]
    fn a_corner_is_cut_off_whichever_way_the_rings_are_wound() {
        for ours in ["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))", "POLYGON ((4 4, 4 0, 0 0, 0 4, 4 4))"].map(indexed) {
            for theirs in ["POLYGON ((3 2, 9 2, 9 9, 3 9, 3 2))", "POLYGON ((9 9, 9 2, 3 2, 3 9, 9 9))"].map(indexed) {
                let crossings = relate(&ours.shape.xy, ours.bounds(), &theirs).unwrap().1.unwrap();
                assert_same(&crossings.piece(&ours, &theirs).unwrap(), "POLYGON ((3 2, 4 2, 4 4, 3 4, 3 2))");
                assert_eq!(crossings.common_area(&ours, &theirs), Some(2.0));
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
            let Some((relation, crossings)) = relate(&ours.shape.xy, ours.bounds(), &theirs) else { continue };
            assert_eq!(relation, crate::relate::relate(&ours.shape, ours.bounds(), &theirs), "seed {seed}");
            if let Some(area) = crossings.and_then(|crossings| crossings.common_area(&ours, &theirs)) {
                assert!((area - common_area(&ours, &theirs)).abs() < 1e-7, "seed {seed}");
            }
            if let Some(piece) = crossings.and_then(|crossings| crossings.piece(&ours, &theirs)) {
                assert_same(&piece, &wkt_of(&overlay::clip(&ours, &[&theirs], Keep::Inside).unwrap()));
                let is_wound_alike = |part| winding::turns_left(piece.outline(part)) == ours.is_counter_clockwise(0);
                assert!(piece.parts().all(is_wound_alike), "seed {seed}");
                pieces += 1;
            }
        }
        assert!(pieces > 500, "{pieces}");
    }
}

//! Showing, with no new search, that a linework is noded once its edges have been split at their crossings.
//!
//! A rounded crossing bends its edges a little. If each piece still goes the way that its edge went, along both axes, then it lies
//! in that edge's box and in the same monotone chains. It can therefore clash only with what is left of the edges whose boxes met
//! that edge's, and the search for the crossings has listed those.

use std::ops::Range;

use super::linework::{EdgeId, Linework};
use super::near_edge::NearEdge;
use crate::Xy;
use crate::segment::directions;

/// Long edges that are cut many times make so many pairs of pieces that a search is quicker. This is the most for each pair.
const MAX_PIECE_PAIRS: usize = 16;

/// An edge that has been replaced, and the new edges in its place.
pub type SplitEdge = (EdgeId, Range<EdgeId>);

/// Whether it is plain that no two edges clash. `neighbours` are the pairs whose boxes met before some were `split`, but for those of
/// one monotone chain. Of each pair that clashed, an edge must have been split.
pub fn are_noded(linework: &Linework, split: &[SplitEdge], neighbours: &[[EdgeId; 2]]) -> bool {
    let keeps_course = |(edge, pieces): &SplitEdge| {
        let own @ [start, end] = linework.ends_of(*edge);
        let onward = |reached: Xy, piece: [Xy; 2]| {
            (piece[0] == reached && directions(piece) == directions(own)).then_some(piece[1])
        };
        pieces.clone().map(|piece| linework.ends_of(piece)).try_fold(start, onward) == Some(end)
    };
    if !split.iter().all(keeps_course) {
        return false;
    }
    let mut pieces_of: Vec<Range<EdgeId>> = (0..linework.edges.len() as EdgeId).map(|edge| edge..edge + 1).collect();
    for (edge, pieces) in split {
        pieces_of[*edge as usize] = pieces.clone();
    }
    let changed = neighbours.iter().filter(|pair| pair.iter().any(|&edge| !linework.edges[edge as usize].is_live()));
    let mut allowance = MAX_PIECE_PAIRS * neighbours.len();
    for [ours, theirs] in changed.map(|pair| pair.map(|edge| pieces_of[edge as usize].clone())) {
        let Some(left) = allowance.checked_sub(ours.len() * theirs.len()) else { return false };
        allowance = left;
        for own in ours.map(|piece| NearEdge::of(linework, piece)) {
            if theirs.clone().any(|piece| own.clashes_with(&NearEdge::of(linework, piece))) {
                return false;
            }
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::super::linework::Side;
    use super::super::noding::node;
    use super::*;
    use crate::Tolerance;

    /// From here on, floats are whole numbers.
    const COARSE: f64 = (1_u64 << 52) as f64;

    /// Whether an edge from (0, 0) to (8, 2) is plainly noded beside a path, once it has been bent through a point.
    fn is_noded_through(point: Xy, path: &[Xy]) -> bool {
        let mut linework = Linework::default();
        linework.add_path(&[[0.0, 0.0], [8.0, 2.0]], Side { label: 0, winding: 0 });
        linework.add_path(path, Side { label: 1, winding: 0 });
        let route = vec![0, linework.vertex(point), 1];
        let split = linework.reroute(&[(0, route)]);
        are_noded(&linework, &split, &[[0, 1]])
    }

    #[test]
    fn a_piece_may_neither_reach_a_neighbour_nor_change_course() {
        let neighbour = [[4.0, 1.4], [4.0, 9.0]];
        assert!(is_noded_through([4.0, 1.2], &neighbour));
        assert!(is_noded_through(neighbour[0], &neighbour));
        assert!(!is_noded_through([4.0, 1.5], &neighbour));
        assert!(!is_noded_through([3.0, 1.5], &neighbour));
        assert!(!is_noded_through([4.0, 0.0], &neighbour));
    }

    #[test]
    fn no_two_edges_clash_after_noding_where_rounding_is_coarse() {
        let mut only_crossed = 0;
        for seed in 0..20_000 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (mut linework, side) = (Linework::default(), [200, 2000][seed as usize % 2]);
            // Edges that pass near one place cross within a few steps of each other.
            let mut offset = |most: i32| [0; 2].map(|_| f64::from(rng.i32(-most..=most)));
            for label in 0..4 {
                let (arm, shift, tail) = (offset(side), offset(8), offset(side));
                let path = [tail, arm, arm.map(|step| -step)];
                let path = path.map(|point| [0, 1].map(|axis| 1.5 * COARSE + point[axis] + shift[axis]));
                linework.add_path(&path, Side { label, winding: 0 });
            }
            only_crossed += usize::from(node(&mut linework, Tolerance::NONE).unwrap().has_only_crossings);
            let edges: Vec<_> = NearEdge::live(&linework, 0..linework.edges.len() as EdgeId).collect();
            for (place, edge) in edges.iter().enumerate() {
                assert!(!edges[..place].iter().any(|other| edge.clashes_with(other)), "seed {seed}");
            }
        }
        assert!(only_crossed > 1000, "{only_crossed}");
    }
}

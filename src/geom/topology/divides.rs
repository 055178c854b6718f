//! The lines between the Voronoi cells of different owners.

use foldhash::HashMap;
use spade::Triangulation;

use super::linework::{Label, NONE};
use super::sites::{DelaunayEdge, Sites, centre_left_of};
use crate::geom::{BoxTree, Rect, Xy, segment};

// Shares of the precision. Moving a divide by some distance changes its error by up to twice that.
const SIMPLIFY: f64 = 1.0 / 4.0;
const JUNCTION_REACH: f64 = 1.0 / 16.0;

/// A line with one owner's cells on its left and another's on its right. Either may be [`NONE`].
pub struct Divide {
    pub left: Label,
    pub right: Label,
    pub points: Vec<Xy>,
}

/// The divides, which close into rings around each owner's cells. Each passes exactly through the junctions that it
/// starts from, and has no more vertices than `precision` needs.
pub fn trace(sites: &Sites, precision: f64) -> Vec<Divide> {
    let edges: Vec<DelaunayEdge> =
        sites.delaunay.directed_edges().filter(|&edge| owners(edge)[0] < owners(edge)[1]).collect();
    let junctions = junctions_on(&edges, &sites.junctions, JUNCTION_REACH * precision);
    let mut is_traced = vec![false; sites.delaunay.num_directed_edges()];
    let mut divides = Vec::new();
    // Lines that start where three owners meet go first. What is then left are loops.
    let starts = edges.iter().filter(|edge| onward(edge.rev()).is_none());
    for &first in starts.chain(&edges) {
        let Some(start) = centre_left_of(first.rev()).filter(|_| !is_traced[first.index()]) else { continue };
        let mut points = vec![start];
        let mut stretch = vec![start];
        let mut end_stretch = |stretch: &mut Vec<Xy>| {
            points.extend(&segment::simplified(stretch, SIMPLIFY * precision)[1..]);
            stretch.drain(..stretch.len() - 1);
        };
        let mut next = Some(first);
        while let Some(edge) = next.filter(|edge| !std::mem::replace(&mut is_traced[edge.index()], true)) {
            for &junction in junctions.get(&edge.index()).into_iter().flatten() {
                stretch.push(junction);
                end_stretch(&mut stretch);
            }
            stretch.extend(centre_left_of(edge));
            next = onward(edge);
        }
        end_stretch(&mut stretch);
        let [left, right] = owners(first);
        divides.push(Divide { left, right, points });
    }
    divides
}

/// The owners on the left and right of a divide that crosses an edge from its right to its left.
fn owners(edge: DelaunayEdge) -> [Label; 2] {
    edge.vertices().map(|vertex| vertex.data().owner)
}

/// The edge by which a divide leaves the triangle on the left of `edge`, unless a third owner ends it there.
fn onward(edge: DelaunayEdge) -> Option<DelaunayEdge> {
    [edge.next().rev(), edge.prev().rev()].into_iter().find(|&other| owners(other) == owners(edge))
}

/// For each edge by its index, the junctions within `reach` that its Voronoi edge is the nearest to, in order along it.
fn junctions_on(edges: &[DelaunayEdge], junctions: &[Xy], reach: f64) -> HashMap<usize, Vec<Xy>> {
    let tree = BoxTree::new(junctions.iter().map(|&junction| Rect::at(junction)).zip(0..));
    let mut nearest: Vec<Option<(f64, usize, f64)>> = vec![None; junctions.len()];
    for &edge in edges.iter().filter(|&&edge| owners(edge)[1] != NONE) {
        let (Some(from), Some(to)) = (centre_left_of(edge.rev()), centre_left_of(edge)) else { continue };
        tree.any(&Rect::spanning(from, to).grown(reach), |number| {
            let apart = segment::distance_squared_to_edge(from, to, junctions[number]).sqrt();
            if apart <= nearest[number].map_or(reach, |known| known.0) {
                nearest[number] = Some((apart, edge.index(), segment::nearest_fraction(from, to, junctions[number])));
            }
            false
        });
    }
    let mut found: Vec<_> =
        nearest.into_iter().zip(junctions).filter_map(|(nearest, &junction)| Some((nearest?, junction))).collect();
    found.sort_by(|((_, _, a), _), ((_, _, b), _)| a.total_cmp(b));
    let mut on_edges = HashMap::<usize, Vec<Xy>>::default();
    for ((_, edge, _), junction) in found {
        on_edges.entry(edge).or_default().push(junction);
    }
    on_edges
}

//! The lines between the Voronoi cells of different owners.

use foldhash::HashMap;
use rstar::primitives::GeomWithData;
use rstar::{AABB, RTree};
use spade::Triangulation;

use super::pen::{Pen, Stroke};
use super::sites::{Junction, Sites};
use super::surface::Surface;
use super::voronoi::{DelaunayEdge, Voronoi};
use crate::geom::Fault;
use crate::geom::space;
use crate::geom::topology::linework::{Label, NONE};

// Shares of the precision. Moving a divide by some distance changes its error by up to twice that.
const SIMPLIFY: f64 = 1.0 / 4.0;
const JUNCTION_REACH: f64 = 1.0 / 16.0;

/// The divides, in the layer's coordinates. They close into rings around each owner's cells. Each passes exactly through
/// the junctions that it starts from, and has no more vertices than `precision` needs.
pub fn trace(sites: &Sites, precision: f64) -> Result<Vec<Stroke>, Fault> {
    let voronoi = &sites.voronoi;
    let edges: Vec<DelaunayEdge> =
        voronoi.delaunay.directed_edges().filter(|&edge| owners(edge)[0] < owners(edge)[1]).collect();
    let junctions = junctions_on(voronoi, &edges, &sites.junctions, JUNCTION_REACH * precision);
    let mut is_traced = vec![false; voronoi.delaunay.num_directed_edges()];
    let mut pen = Pen::new(voronoi.surface, SIMPLIFY * precision);
    // Lines that start where three owners meet go first. What is then left are loops.
    let starts = edges.iter().filter(|edge| onward(edge.rev()).is_none());
    for &first in starts.chain(&edges) {
        let Some(start) = voronoi.centre_left_of(first.rev()).filter(|_| !is_traced[first.index()]) else { continue };
        pen.start(start);
        let mut next = Some(first);
        while let Some(edge) = next.filter(|edge| !std::mem::replace(&mut is_traced[edge.index()], true)) {
            draw_edge(voronoi, edge, junctions.get(&edge.index()).map_or(&[], Vec::as_slice), &mut pen);
            next = onward(edge);
        }
        let [left, right] = owners(first);
        pen.finish(left, right);
    }
    let least = pen.areas().into_iter().min_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
    least.into_iter().for_each(|(owner, _)| pen.add_sheet(owner));
    pen.into_strokes()
}

/// Draws the Voronoi edge that crosses `edge`, through the `junctions` on it.
fn draw_edge(voronoi: &Voronoi, edge: DelaunayEdge, junctions: &[(f64, Junction)], pen: &mut Pen) {
    let mut junctions = junctions.iter().peekable();
    // On the globe it may go more than half way round, so it is held to its course at each whole radian.
    if let (Surface::Round(_), Some(bisector)) = (voronoi.surface, voronoi.bisector(edge)) {
        for reach in [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5]
            .into_iter()
            .filter(|reach| (bisector.span[0]..bisector.span[1]).contains(reach))
        {
            while let Some((_, junction)) = junctions.next_if(|(at, _)| *at < reach) {
                pen.line_through(junction.place, junction.vertex);
            }
            pen.line_to(voronoi.point_on(&bisector, reach));
        }
    }
    junctions.for_each(|(_, junction)| pen.line_through(junction.place, junction.vertex));
    voronoi.centre_left_of(edge).into_iter().for_each(|end| pen.line_to(end));
}

/// The owners on the left and right of a divide that crosses an edge from its right to its left.
fn owners(edge: DelaunayEdge) -> [Label; 2] {
    [edge.from().data().owner, edge.to().data().owner]
}

/// The edge by which a divide leaves the triangle on the left of `edge`, unless a third owner ends it there.
fn onward(edge: DelaunayEdge) -> Option<DelaunayEdge> {
    [edge.next().rev(), edge.prev().rev()].into_iter().find(|&other| owners(other) == owners(edge))
}

/// For each edge by its index, the junctions within `reach` that its Voronoi edge is the nearest to, in order along it.
fn junctions_on(
    voronoi: &Voronoi,
    edges: &[DelaunayEdge],
    junctions: &[Junction],
    reach: f64,
) -> HashMap<usize, Vec<(f64, Junction)>> {
    /// A junction's own sites are within this many times the reach of it.
    const OWN_SITES: f64 = 8.0;
    let tree = RTree::bulk_load(
        junctions.iter().zip(0..).map(|(junction, at)| GeomWithData::new(junction.place, at)).collect(),
    );
    let mut nearest: Vec<Option<(f64, usize, f64)>> = vec![None; junctions.len()];
    for &edge in edges.iter().filter(|&&edge| owners(edge)[1] != NONE) {
        let middle = voronoi.surface.settle(space::along(edge.from().data().point, edge.to().data().point, 0.5));
        let corner = |side: f64| space::moved(middle, [side; 3], OWN_SITES * reach);
        for &GeomWithData { data: number, .. } in tree.locate_in_envelope(AABB::from_corners(corner(-1.0), corner(1.0)))
        {
            let Some(bisector) = voronoi.bisector(edge) else { continue };
            let place = junctions[number as usize].place;
            let along = space::dot(space::step(bisector.middle, place), bisector.leftwards);
            let along = along.max(bisector.span[0]).min(bisector.span[1]);
            let apart = space::distance(voronoi.point_on(&bisector, along), place);
            if apart <= nearest[number as usize].map_or(reach, |known| known.0) {
                nearest[number as usize] = Some((apart, edge.index(), along));
            }
        }
    }
    let mut on_edges = HashMap::<usize, Vec<(f64, Junction)>>::default();
    for (nearest, &junction) in nearest.into_iter().zip(junctions) {
        nearest.into_iter().for_each(|(_, edge, along)| on_edges.entry(edge).or_default().push((along, junction)));
    }
    on_edges.values_mut().for_each(|on_edge| on_edge.sort_by(|a, b| a.0.total_cmp(&b.0)));
    on_edges
}

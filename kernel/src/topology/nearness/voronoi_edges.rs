//! Tracing the Voronoi edges between the sites of different owners into lines, which close around each owner's region.
//! Edges between sites of one owner are never drawn.

use foldhash::HashMap;
use rstar::primitives::GeomWithData;
use rstar::{AABB, RTree};
use spade::Triangulation;

use super::SIMPLIFY;
use super::projector::{LabelledLine, LineProjector};
use super::sites::{Junction, Sites};
use super::surface::Surface;
use super::voronoi::{DelaunayEdge, Voronoi};
use crate::parallel;
use crate::space::{self, Xyz};
use crate::topology::linework::{Label, NONE};
use crate::{GeometryError, Xy};

// Shares of the precision. Moving a Voronoi edge by some distance changes its error by up to twice that.
const JUNCTION_REACH: f64 = 1.0 / 16.0;

/// The Voronoi edges, in the layer's coordinates. They close into rings around each owner's cells. Each passes exactly through
/// the junctions that it starts from, and has no more vertices than `precision` needs.
pub fn trace(sites: &Sites, precision: f64) -> Result<Vec<LabelledLine>, GeometryError> {
    let voronoi = &sites.voronoi;
    let edges: Vec<DelaunayEdge> =
        voronoi.delaunay.directed_edges().filter(|&edge| owners(edge)[0] < owners(edge)[1]).collect();
    let junctions = junctions_on(voronoi, &edges, &sites.junctions, JUNCTION_REACH * precision);
    let mut is_traced = vec![false; voronoi.delaunay.num_directed_edges()];
    let mut projector = LineProjector::new(voronoi.surface, SIMPLIFY * precision);
    let ends = parallel::map_each(&edges, 4096, |&edge| EdgeEnd::of(voronoi, edge, &projector));
    let mut place_of = vec![0; is_traced.len()];
    edges.iter().zip(0_u32..).for_each(|(edge, place)| place_of[edge.index()] = place);
    // Lines that start where three owners meet go first. What is then left are loops.
    let starts = edges.iter().filter(|edge| onward(edge.rev()).is_none());
    for &first in starts.chain(&edges) {
        let Some(start) = (!is_traced[first.index()]).then(|| voronoi.centre_left_of(first.rev())).flatten() else {
            continue;
        };
        projector.start(start);
        let mut next = Some(first);
        while let Some(edge) = next.filter(|edge| !std::mem::replace(&mut is_traced[edge.index()], true)) {
            let on_it = junctions.get(&edge.index()).map_or(&[][..], Vec::as_slice);
            ends[place_of[edge.index()] as usize].draw(voronoi, edge, on_it, &mut projector);
            next = onward(edge);
        }
        let [left, right] = owners(first);
        projector.finish(left, right);
    }
    let least = projector.areas().into_iter().min_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
    least.into_iter().for_each(|(owner, _)| projector.add_sheet(owner));
    projector.into_lines()
}

/// Where the Voronoi edge goes that crosses an edge.
struct EdgeEnd {
    /// In space, and on the projector's sheet.
    end: Option<(Xyz, Xy)>,
    /// Whether it is on the globe and goes far from its sites, perhaps more than half way round.
    goes_far: bool,
}

impl EdgeEnd {
    fn of(voronoi: &Voronoi, edge: DelaunayEdge, projector: &LineProjector) -> Self {
        /// The cosine of a little under half a radian.
        const NEAR: f64 = 0.9;
        let end = voronoi.centre_left_of(edge);
        let is_near = |centre: Option<Xyz>| centre.is_some_and(|at| space::dot(at, edge.from().data().point) > NEAR);
        let is_round = matches!(voronoi.surface, Surface::Round(_));
        let goes_far = is_round && !(is_near(end) && is_near(voronoi.centre_left_of(edge.rev())));
        Self { end: end.map(|end| (end, projector.on_sheet(end))), goes_far }
    }

    /// Through the `junctions` on it. One that goes far is held to its course at each whole radian.
    fn draw(
        &self,
        voronoi: &Voronoi,
        edge: DelaunayEdge,
        junctions: &[(f64, Junction)],
        projector: &mut LineProjector,
    ) {
        let mut junctions = junctions.iter().peekable();
        if let Some(bisector) = self.goes_far.then(|| voronoi.bisector(edge)).flatten() {
            for reach in [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5]
                .into_iter()
                .filter(|reach| (bisector.span[0]..bisector.span[1]).contains(reach))
            {
                while let Some((_, junction)) = junctions.next_if(|(at, _)| *at < reach) {
                    projector.line_through(junction.place, junction.vertex);
                }
                projector.line_to(voronoi.point_on(&bisector, reach));
            }
        }
        junctions.for_each(|(_, junction)| projector.line_through(junction.place, junction.vertex));
        self.end.into_iter().for_each(|(end, on_sheet)| projector.line_to_known(end, on_sheet));
    }
}

/// The owners on the left and right of a Voronoi edge that crosses an edge from its right to its left.
fn owners(edge: DelaunayEdge) -> [Label; 2] {
    [edge.from().data().owner, edge.to().data().owner]
}

/// The edge by which a Voronoi edge leaves the triangle on the left of `edge`, unless a third owner ends it there.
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

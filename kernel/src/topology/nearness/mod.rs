//! The Voronoi partition of empty land among the features around it, in the plane or on the globe. It takes their
//! boundary edges, and gives each owner polygons in which no point is nearer another by more than the precision. Edges
//! are stood in for by `sites`, which are added only where they matter.

mod buffer;
mod chords;
mod globe;
mod medial_axis;
mod projector;
mod sites;
mod surface;
mod thinning;
mod voronoi;
mod voronoi_edges;

use chords::Chords;
use projector::LabelledLine;
use sites::{Demand, Sites};
use surface::{Frame, Surface};

use super::boundary_edge::BoundaryEdge;
use super::covers::Covers;
use super::linework::{Label, Linework, Side};
use super::outline;
use super::subdivision::Subdivision;
use crate::parallel;
use crate::{GeometryError, Metric, Rect, Scale, Shape, Tolerance, Xy, inscribed, measure, segment};

pub use globe::{Globe, Projection};

/// Labels in the linework. The owners follow these.
const LAND: Label = 0;
const LIMIT: Label = 1;
const WITHIN_REACH: Label = 2;
const FIRST_OWNER: Label = 3;

/// The share of the precision by which new borders are simplified. That changes their error by up to twice as much.
const SIMPLIFY: f64 = 1.0 / 4.0;

/// A gap may take this many sites for each of its edges. One that needs more is far too thin for it to show.
const GAP_SITES_PER_BORDER: usize = 2000;
/// Each takes about 250 bytes.
pub const MAX_SITES: usize = 20_000_000;
/// The buffer's outline is within half the precision, but no finer and no coarser than these shares of its distance.
const BUFFER_PRECISION: [f64; 2] = [0.0005, 0.002];

/// What each owner gets. An owner may get several polygons, which may touch.
pub type Pieces = Vec<(Label, Shape)>;

/// How far features grow.
#[derive(Clone, Copy)]
pub struct Growth<'a> {
    pub extent: Rect,
    /// No farther than this from the layer, on the globe if one is given. It is then in metres.
    pub distance: Option<(f64, Option<Globe<'a>>)>,
    /// Where nearness is measured, if not in the plane.
    pub globe: Option<Globe<'a>>,
    /// With no globe and no distance: the one scale that does for all of the land and the extent, if there is one.
    pub scale: Option<Scale>,
    /// No added point is more than this nearer another feature than its owner: in the layer's units, and in metres.
    pub precision: [f64; 2],
}

/// Shares out an enclosed gap, to within that share of its width.
pub fn share_gap(
    gap: &Shape,
    borders: &[BoundaryEdge],
    precision: f64,
    metric: Option<&dyn Metric>,
) -> Result<Pieces, GeometryError> {
    let bounds = gap.bounds();
    let frame = Frame::around(&bounds, metric.and_then(|metric| metric.scale_at(bounds.centre())));
    let along_axis = (gap.paths().len() == 1).then(|| medial_axis::share(borders, &frame, precision)).flatten();
    along_axis.map_or_else(|| share_by_sites(gap, borders, precision, frame), Ok)
}

/// [`share_gap`] for any gap, whatever its holes, its length, and the borders that it lacks.
fn share_by_sites(
    gap: &Shape,
    borders: &[BoundaryEdge],
    precision: f64,
    frame: Frame,
) -> Result<Pieces, GeometryError> {
    let bounds = gap.bounds();
    let mut local = gap.clone();
    local.xy.iter_mut().for_each(|vertex| *vertex = frame.local(*vertex));
    let circle = inscribed::largest_circle(&local);
    let width = (2.0 * circle.radius)
        .max(2.0 * measure::area(&local) / measure::part_length(&local, 0) / gap.paths().len() as f64);
    let demand = Demand {
        precision: (precision * width).max(64.0 * bounds.rounding() / bounds.longest_side()),
        is_enclosed: borders.len() == gap.xy.len() - gap.paths().len(),
        width: 1.1 * width,
        max_sites: GAP_SITES_PER_BORDER * borders.len(),
    };
    let scrap = precision * inscribed::max_width(gap) / 2.0;
    Nearness::new(Surface::Flat(frame), borders, &demand, scrap)?.pieces(&[], gap, None)
}

/// Shares out among the owners of the `growing` borders what is beyond the whole `outer_boundary`. `None` if the precision takes too
/// many sites.
pub fn share_open_land(
    outer_boundary: &[BoundaryEdge],
    growing: &[BoundaryEdge],
    growth: &Growth,
) -> Result<Option<Pieces>, GeometryError> {
    let land = growing.iter().fold(Rect::EMPTY, |bounds, border| bounds.union(&Rect::at(border.from)));
    let area = land.union(&growth.extent);
    let finest = 64.0 * area.rounding() / area.longest_side();
    // The globe's coordinates cannot tell apart what is much under a micrometre; and there the plane is as true.
    let globe = growth.globe.filter(|&globe| Surface::Round(globe).units(growth.precision[1]) > 1e-14);
    let surface_of = |globe: Option<_>, area: &Rect| match globe {
        Some(globe) => (Surface::Round(globe), Surface::Round(globe).units(growth.precision[1]).max(1e-13)),
        None => {
            let flat = Surface::Flat(Frame::around(area, growth.scale));
            (flat, flat.units(growth.precision[usize::from(growth.scale.is_some())]).max(finest))
        }
    };
    let (surface, precision) = surface_of(globe, &area);
    let demand =
        Demand { precision, is_enclosed: growing.len() == outer_boundary.len(), width: 0.0, max_sites: MAX_SITES };
    let buffer = growth.distance.map(|(distance, globe)| {
        let distance = if globe.is_some() { distance } else { distance.min(2.0 * area.longest_side()) };
        let (surface, precision) = surface_of(globe, &land.grown(distance));
        let distance = surface.units(distance);
        let [finest, coarsest] = BUFFER_PRECISION.map(|share| share * distance);
        buffer::outline(surface, growing, distance, (precision / 2.0).clamp(finest, coarsest))
    });
    let buffer = buffer.transpose()?;
    let nearness = Nearness::new(surface, growing, &demand, growth.precision[0] / 2.0)?;
    let extent = Shape::quadrilateral(growth.extent.corners());
    nearness.is_precise.then(|| nearness.pieces(outer_boundary, &extent, buffer)).transpose()
}

/// Who is nearest to each point.
struct Nearness<'a> {
    surface: Surface<'a>,
    /// `None` if all is the `first_owner`'s.
    chords: Option<Chords>,
    first_owner: Label,
    voronoi_edges: Vec<LabelledLine>,
    /// In the layer's units: a face no wider than this is within the precision.
    scrap: f64,
    precision: f64,
    is_precise: bool,
}

impl<'a> Nearness<'a> {
    fn new(surface: Surface<'a>, borders: &[BoundaryEdge], demand: &Demand, scrap: f64) -> Result<Self, GeometryError> {
        let (first_owner, precision) = (borders[0].owner, demand.precision);
        let mut this =
            Self { surface, chords: None, first_owner, voronoi_edges: Vec::new(), scrap, precision, is_precise: true };
        if borders.iter().all(|border| border.owner == first_owner) {
            return Ok(this);
        }
        let chords = surface.chords(borders, precision / 16.0)?;
        if chords.is_empty() {
            return Ok(this);
        }
        let chords = Chords::new(chords);
        let mut sites = Sites::new(surface, &chords, demand)?;
        this.is_precise = sites.refine()?;
        this.voronoi_edges = voronoi_edges::trace(&sites, precision)?;
        drop(sites);
        Ok(Self { chords: Some(chords), ..this })
    }

    /// The faces that the Voronoi edges cut from what is beyond the `outer_boundary`, within the `limit` and within any `buffer`.
    fn pieces(
        &self,
        outer_boundary: &[BoundaryEdge],
        limit: &Shape,
        buffer: Option<Vec<LabelledLine>>,
    ) -> Result<Pieces, GeometryError> {
        let mut linework = Linework::with_capacity(outer_boundary.len());
        for run in outer_boundary.chunk_by(|a, b| a.to == b.from) {
            let path: Vec<Xy> = [run[0].from].into_iter().chain(run.iter().map(|border| border.to)).collect();
            linework.add_path(&path, Side { label: LAND, winding: -1 });
        }
        linework.add_polygons(limit, LIMIT);
        let wanted: &[Label] = if buffer.is_some() { &[LIMIT, WITHIN_REACH] } else { &[LIMIT] };
        buffer.into_iter().flatten().for_each(|line| line.add_to(&mut linework, WITHIN_REACH));
        self.voronoi_edges.iter().for_each(|voronoi_edge| voronoi_edge.add_to(&mut linework, FIRST_OWNER));
        let subdivision = Subdivision::new(linework, Tolerance::NONE)?;
        let covers = Covers::of(&subdivision);
        let piece = |&face: &u32| {
            let cells = covers.of_face(face).strip_prefix(wanted)?;
            let polygon = outline::face_polygon(&subdivision, face);
            let owner = match *cells {
                [cell] => self.attached_owner(&polygon, cell - FIRST_OWNER),
                // There is only one owner, or rounding has tangled the Voronoi edges here.
                _ => self.nearest(polygon.xy[0]).map_or(self.first_owner, |nearest| nearest.0),
            };
            Some((owner, polygon))
        };
        Ok(parallel::map_each(&subdivision.bounded_faces().collect::<Vec<_>>(), 256, piece)
            .into_iter()
            .flatten()
            .collect())
    }

    /// The nearest owner, and how far it is.
    fn nearest(&self, point: Xy) -> Option<(Label, f64)> {
        let chords = self.chords.as_ref()?;
        chords.nearest(self.surface.place(point)?).map(|foot| (chords.all[foot.chord].owner, foot.distance))
    }

    /// A Voronoi edge can graze a border, within the precision. The scrap between them goes to the land that it lies against.
    fn attached_owner(&self, polygon: &Shape, owner: Label) -> Label {
        if !inscribed::is_narrower(polygon, 0, self.scrap) {
            return owner;
        }
        let mut nearest: Option<(Label, f64)> = None;
        for edge in polygon.outline(0).windows(2) {
            let found = self.nearest(segment::along(edge[0], edge[1], 0.5));
            match found.filter(|(_, distance)| *distance <= self.on_border()) {
                Some((against, _)) if against == owner => return owner,
                found => nearest = nearest.or(found),
            }
        }
        nearest.map_or(owner, |nearest| nearest.0)
    }

    /// How far from its chord a point of a border can be.
    fn on_border(&self) -> f64 {
        if let Surface::Round(_) = self.surface { self.precision / 16.0 } else { self.precision / 1024.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::shape;

    /// The gap within a counter-clockwise ring, each of whose edges has an owner: along its medial axis, and by sites.
    fn shares(ring: &str, owners: &[Label]) -> [Vec<f64>; 2] {
        let gap = shape(&format!("POLYGON (({ring}))"));
        let borders: Vec<_> = gap
            .xy
            .windows(2)
            .zip(owners)
            .map(|(edge, &owner)| BoundaryEdge { from: edge[0], to: edge[1], owner })
            .collect();
        let frame = Frame::around(&gap.bounds(), None);
        [medial_axis::share(&borders, &frame, 0.01), share_by_sites(&gap, &borders, 0.01, frame).ok()].map(|pieces| {
            let mut areas = vec![0.0; 3];
            for (owner, piece) in pieces.unwrap() {
                areas[owner as usize] += measure::area(&piece) / measure::area(&gap);
            }
            areas
        })
    }

    #[track_caller]
    fn assert_near(both: [Vec<f64>; 2], wanted: [f64; 3]) {
        for got in both {
            assert!(got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() < 0.005), "{got:?}");
        }
    }

    #[test]
    fn a_triangle_is_shared_at_its_incentre() {
        assert_near(shares("0 0, 4 0, 0 3, 0 0", &[0, 1, 2]), [4.0 / 12.0, 5.0 / 12.0, 3.0 / 12.0]);
    }

    #[test]
    fn a_sliver_a_million_times_longer_than_wide_is_shared_along_its_middle() {
        assert_near(shares("0 0, 1000 0, 250 0.001, 0 0", &[0, 1, 2]), [0.5, 0.375, 0.125]);
        assert_near(
            shares("0 0, 300 0, 1000 0, 900 0.001, 500 0.001, 100 0.001, 0 0", &[0, 0, 1, 1, 2, 2]),
            [0.5, 0.25, 0.25],
        );
    }
}
